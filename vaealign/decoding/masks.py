"""A (batch, source, target) mask of links, to and from each pair's links."""

from itertools import pairwise, repeat
from typing import Any

import numpy as np

from vaealign.arrays import Array
from vaealign.links import INDEX_BITS, INDEX_MASK, LinkBlock, Links, integers
from vaealign.runtime.jit import kernel


def listed(linked: Array) -> list[Links]:
    """List each pair's links.

    Pairs share their tuples, since making a tuple for every link would hold the GIL.
    """
    pairs, cells = np.divmod(np.flatnonzero(linked), linked[0].size)
    used = np.flatnonzero(linked.any(0))
    tuples = np.fromiter(map(divmod, used.tolist(), repeat(linked.shape[2])), object)
    links = tuples.take(np.searchsorted(used, cells)).tolist()
    bounds = np.searchsorted(pairs, np.arange(len(linked) + 1)).tolist()
    return [links[begin:end] for begin, end in pairwise(bounds)]


def as_block(linked: Array) -> LinkBlock:
    codes, ends = integers(int(np.count_nonzero(linked))), integers(len(linked))
    _encode(np.ascontiguousarray(linked), codes, ends)
    return LinkBlock(codes, ends, max(linked.shape[1:]))


def as_mask(block: LinkBlock, shape: tuple[int, ...]) -> Array:
    linked, codes = np.zeros(shape, np.bool_), np.asarray(block.codes)[: block.size]
    pairs = np.arange(len(linked)).repeat(np.diff(block.ends, prepend=0))
    linked[pairs, codes >> INDEX_BITS, codes & INDEX_MASK] = True
    return linked


@kernel
def _encode(linked: Array, codes: Any, ends: Any) -> None:
    size = 0
    for pair in range(len(linked)):
        for i in range(linked.shape[1]):
            for j in range(linked.shape[2]):
                if linked[pair, i, j]:
                    codes[size] = i << INDEX_BITS | j
                    size += 1
        ends[pair] = size
