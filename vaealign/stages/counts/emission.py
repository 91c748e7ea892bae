"""Emission ratios. At each back-off level, for a given stem g, a generated stem w and their count n:

    ratio(w | g) = (n' / p(w) + backoff * coarser ratio) / (total(g) + backoff),    n' = n^2 / (n + discount)

In training, the pair's own share of n and of total(g) is first taken away.
"""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.corpus.batches import Batch
from vaealign.runtime.jit import inlined, kernel
from vaealign.runtime.simd import LANES, load, load_first, maximum, splat, store, store_onward, total
from vaealign.stages.counts.table import Table, look_ahead, look_up, scramble


class Margin(NamedTuple):
    """One language's stems at one level."""

    totals: Floats  # of each stem's link counts
    rarity: Floats  # 1 / p(stem)


class Level(NamedTuple):
    table: Table
    source: Margin
    target: Margin


class _Scratch(NamedTuple):
    """For one pair. Rows have room for a last whole vector."""

    counts: Floats  # (level, source * target)
    count_bits: Array  # the same memory
    rarity: Floats  # (side, level, position)
    weight: Floats  # (side, level, position): 1 / (total + backoff)
    hidden: Floats  # (side, position): the pair's own share of the totals
    keys: Array
    scrambled: Array


class Tables(NamedTuple):
    """What the kernel needs of the count model, for one text."""

    levels: tuple[Level, ...]
    source_stems: Ints  # (level, word)
    target_stems: Ints
    backoff: float
    discount: float


def emissions(batch: Batch, tables: Tables, base: Floats, own: Floats) -> tuple[Floats, Floats]:
    """Return the forward and reverse ratios, from the `base` ratios beneath the coarsest level.

    All matrices are (batch, source, target), and `own` may be empty.
    """
    width = max(base.shape[1:]) + LANES
    counts = np.zeros((len(tables.levels), base[0].size + LANES), np.float32)
    margins = np.ones((2, 2, len(tables.levels), width), np.float32)
    hidden, keys = np.zeros((2, width), np.float32), np.empty((2, width), np.uint64)
    scratch = _Scratch(counts, counts.view(np.uint32), margins[0], margins[1], hidden, keys[0], keys[1])
    forward, reverse = np.empty_like(base), np.empty_like(base)
    _emissions(batch, tables, base, own, scratch, forward, reverse)
    return forward, reverse


@kernel
def _emissions(
    batch: Batch,
    tables: Tables,
    base: Floats,
    own: Floats,
    scratch: _Scratch,
    forward: Floats,
    reverse: Floats,
) -> None:
    levels, source_stems, target_stems, _, _ = tables
    backoff, discount = np.float32(tables.backoff), np.float32(max(tables.discount, 1e-20))  # never 0 / 0
    counts, count_bits, rarity, weight, hidden, keys, scrambled = scratch
    _, height, stride = base.shape
    width, depth, prior = hidden.shape[1], len(levels), splat(backoff)
    for pair in range(len(base)):
        rows, columns, corner = batch.source.lengths[pair], batch.target.lengths[pair], pair * height * stride
        if len(own):
            _sum_margins(own, corner, rows, columns, hidden)
        for k in range(depth):
            table, source, target = levels[k]
            for j in range(columns):
                keys[j] = stem = np.uint64(target_stems[k, np.uint64(batch.target.ids[pair, j])])
                scrambled[j], rarity[1, k, j] = scramble(stem), target.rarity[stem]
                weight[1, k, j] = _weight(target.totals[stem], hidden[1, j], backoff)
            for i in range(rows):
                stem = np.uint64(source_stems[k, np.uint64(batch.source.ids[pair, i])])
                rarity[0, k, i] = source.rarity[stem]
                weight[0, k, i] = _weight(source.totals[stem], hidden[0, i], backoff)
                look_ahead(table, stem, scrambled, columns)
            for i in range(rows):
                stem = np.uint64(source_stems[k, np.uint64(batch.source.ids[pair, i])])
                look_up(table, stem, keys, scrambled, columns, count_bits, k, i * columns)
        for i in range(rows):
            for j in range(0, columns, LANES):
                cell, left = corner + i * stride + j, columns - j
                onward = back = load_first(base, cell, left)
                mine = load_first(own, cell, left) if len(own) else splat(0)
                for k in range(depth):
                    count = maximum(load(counts, k * counts.shape[1] + i * columns + j) - mine, splat(0))
                    count, column = count * count / (count + splat(discount)), (depth + k) * width + j
                    onward = (count * load(rarity, column) + prior * onward) * splat(weight[0, k, i])
                    back = (count * splat(rarity[0, k, i]) + prior * back) * load(weight, column)
                store_onward(forward, cell, onward)
                store_onward(reverse, cell, back)


@inlined
def _weight(total: np.float32, hidden: np.float32, backoff: np.float32) -> np.float32:
    return np.float32(1) / (max(total - hidden, np.float32(0)) + backoff)


@inlined
def _sum_margins(own: Floats, corner: int, rows: int, columns: int, sums: Floats) -> None:
    for i in range(rows):
        sums[0, i] = 0
    for j in range(0, columns, LANES):
        down = splat(0)
        for i in range(rows):
            cells = load_first(own, corner + i * own.shape[2] + j, columns - j)
            sums[0, i] += total(cells)
            down += cells
        store(sums, sums.shape[1] + j, down)
