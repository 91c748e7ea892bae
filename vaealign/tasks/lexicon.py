"""Translation probabilities, as relative frequencies of links. An unlinked word counts once, with NULL."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.linked import AlignedText, Block, Linked, WordIds, in_blocks
from vaealign.corpus.vocabulary import fold

_ID_BITS = 32  # a key has the source's id above the target's, and the id 0 is NULL
_LEAST_MERGE, _ROWS_AT_ONCE = 1 << 21, 4096


class Entry(NamedTuple):
    source: str
    target: str
    forward: float  # p(target | source)
    reverse: float  # p(source | target)
    links: int


class Lexicon:
    def __init__(self, pairs: Iterable[Linked] | AlignedText) -> None:
        ids, parts, pending = (WordIds(), WordIds()), [(np.zeros(0, np.int64), np.zeros(0, np.int64))], 0
        for block in in_blocks(pairs, *ids):
            parts.append(np.unique(_keys(block), return_counts=True))
            if (pending := pending + len(parts[-1][0])) > max(_LEAST_MERGE, len(parts[0][0])):
                parts, pending = [_summed(*map(np.concatenate, zip(*parts)))], 0
        self._keys, self._counts = _summed(*map(np.concatenate, zip(*parts)))
        self._words = [["NULL", *list(side)[1:]] for side in ids]

    def moses_table(self, name: str) -> Iterator[str]:
        """Yield the lines of `lex.f2e` or `lex.e2f`, where f is the source. Tokens are as they were given."""
        keys, counts = _summed(self._merged(self._words), self._counts)
        for source, target, forward, reverse, _ in self._rows(keys, counts, keys, nulls=True):
            yield (
                f"{target} {source} {forward:.7f}\n"
                if name == "f2e"
                else f"{source} {target} {reverse:.7f}\n"
            )

    def dictionary(self) -> Iterator[Entry]:
        """Yield the dictionary.

        A word's cases and Unicode forms are one, and an entry is spelt as most of its own links are.
        """
        merged = self._merged([["", *(fold(word) or word for word in side[1:])] for side in self._words])
        order = np.argsort(-self._counts, kind="stable")
        spellings = self._keys[order[np.unique(merged[order], return_index=True)[1]]]
        return map(Entry._make, self._rows(*_summed(merged, self._counts), spellings, nulls=False))

    def _merged(self, names: list[list[str]]) -> Array:
        """Return the keys, with the first word of each name in place of the others."""
        sides = []
        for side, ids in zip(names, _split(self._keys)):
            first = dict(zip(reversed(side), reversed(range(len(side)))))
            sides.append(np.fromiter(map(first.__getitem__, side), np.int64)[ids])
        return np.asarray(sides[0] << _ID_BITS | sides[1])

    def _rows(self, keys: Array, counts: Array, spellings: Array, nulls: bool) -> Iterator[tuple[Any, ...]]:
        """Yield each entry's fields, by falling count of the source and then of the pair.

        Ties go by the words' first use.
        """
        source, target = _split(keys)
        totals = [np.bincount(ids, counts)[ids] for ids in (source, target)]
        order = np.lexsort((-counts, source, -totals[0]))
        order = order if nulls else order[((source > 0) & (target > 0))[order]]
        words = [np.array(side, object) for side in self._words]
        for rows in np.array_split(order, len(order) // _ROWS_AT_ONCE + 1):
            spelt = map(np.take, words, _split(spellings[rows]))
            columns = *spelt, *(counts[rows] / total[rows] for total in totals), counts[rows]
            yield from zip(*(column.tolist() for column in columns))


def _keys(block: Block) -> Array:
    """Return a key for each link, and for each word that has none."""
    places = (block.links + block.starts[:-1, :2].repeat(np.diff(block.starts[:, 2]), 0)).T
    source, target = block.source.astype(np.int64) << _ID_BITS, block.target.astype(np.int64)
    unlinked = map(np.delete, (source, target), places)
    return np.concatenate([source[places[0]] | target[places[1]], *unlinked])


def _split(keys: Array) -> Sequence[Array]:
    return keys >> _ID_BITS, keys & (1 << _ID_BITS) - 1


def _summed(keys: Array, counts: Array) -> tuple[Array, Array]:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)
