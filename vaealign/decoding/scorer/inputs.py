"""What the link scorer sees: the probabilities around a cell, and the words at and beside its two ends."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.corpus.batches import Batch
from vaealign.decoding.evidence import Cells, Evidence
from vaealign.decoding.scorer.profiles import PROFILE_NUMBERS
from vaealign.decoding.scorer.similarities import SWAPPED_SIMILARITY, similarities
from vaealign.runtime.jit import inlined, kernel
from vaealign.runtime.simd import LANES, load, load_first, maximum, root, splat, store, store_first

_NEAR = tuple(step for step in product(range(-2, 3), repeat=2) if abs(step[0]) + abs(step[1]) <= 2)
_MARGIN = 3  # around a pair's matrix, and the side of the square that is summed in each diagonal direction
_CORNERS = tuple(product((-_MARGIN, 1), repeat=2))
_POSSIBLE, _LIKELY = 0.01, 0.1

# A cell's numbers are those of `_NEAR` and `_CORNERS`, the first stage's posterior, and then four twins: the
# posteriors, their logarithms, the emissions' logarithms, and the places in the sentences.
_AROUND = len(_NEAR) + len(_CORNERS)
CELL_NUMBERS = _AROUND + 9
# A word's numbers are these, and then its profile.
_FORWARD_SUM, _REVERSE_SUM, _SUM, _MOST, _NULL, _PROFILE = range(6)
WORD_NUMBERS = _PROFILE + PROFILE_NUMBERS

# Where each number comes from once the sides are exchanged.
SWAPPED_CELL = [
    *(_NEAR.index(step[::-1]) for step in _NEAR),
    *(len(_NEAR) + _CORNERS.index(step[::-1]) for step in _CORNERS),
    _AROUND,
    *(_AROUND + 1 + (twin ^ 1) for twin in range(8)),
    *(CELL_NUMBERS + number for number in SWAPPED_SIMILARITY),
]
SWAPPED_WORD = [_REVERSE_SUM, _FORWARD_SUM, *range(_SUM, WORD_NUMBERS)]


class Inputs(NamedTuple):
    """For some cells. The sentences' words are rows of one table, with a blank row before and after each."""

    cells: Floats  # (cell, CELL_NUMBERS), and then any numbers of an encoder's
    ends: Ints  # (cell, 2): the rows of its source and target
    words: Floats  # (row, WORD_NUMBERS)
    ids: Ints  # (row,): each word's row of the text's profiles, or -1 in a blank
    starts: Array  # (pairs + 1, 3): each pair's first cell, and the rows of its first source and first target

    @classmethod
    def of(cls, evidence: Evidence, cells: Cells, with_encoder: bool = False) -> Inputs:
        batch, count = evidence.batch, len(cells[0])
        starts = np.empty((len(batch.source.lengths) + 1, 3), np.int64)
        rows = _lay_out(cells[0], batch.source.lengths, batch.target.lengths, starts)
        words = np.zeros((rows, WORD_NUMBERS), np.float32), np.full(rows, -1, np.int32)
        made = cls(
            np.empty((count, CELL_NUMBERS), np.float32), np.empty((count, 2), np.int32), *words, starts
        )
        # The forward matrices are made with the target first, so that this copies nothing.
        posteriors = evidence.mean, evidence.first_stage, evidence.forward.mT, evidence.reverse
        matrices = tuple(
            map(np.ascontiguousarray, (*posteriors, evidence.forward_ratio.mT, evidence.reverse_ratio))
        )
        _describe_cells(batch, matrices, cells[1], cells[2], _scratch(evidence.mean), made)
        for side, (each, first) in enumerate(zip(evidence[:2], evidence.profiles.firsts)):
            _describe_words(*each.sentences, each.null, evidence.profiles.table, first, side, made)
        if with_encoder:
            return made._replace(cells=np.hstack([made.cells, similarities(evidence, cells)]))
        return made

    @classmethod
    def joined(cls, parts: Sequence[Inputs]) -> Inputs:
        sizes = np.cumsum([(0, 0, 0), *((len(part.cells), *[len(part.words)] * 2) for part in parts)], 0)
        shifted = (
            part._replace(ends=part.ends + np.int32(before[1]), starts=part.starts + before)
            for part, before in zip(parts, sizes)
        )
        return cls(*map(np.concatenate, zip(*shifted)))


@kernel
def _lay_out(pairs: Ints, source_lengths: Ints, target_lengths: Ints, starts: Array) -> int:
    """Fill `starts`, given each cell's pair, and return the number of rows."""
    cell, row = 0, 1
    for pair in range(len(source_lengths)):
        starts[pair, 0], starts[pair, 1], starts[pair, 2] = cell, row, row + source_lengths[pair] + 1
        row += source_lengths[pair] + target_lengths[pair] + 2
        while cell < len(pairs) and pairs[cell] == pair:
            cell += 1
    starts[-1, 0], starts[-1, 1], starts[-1, 2] = cell, row, row
    return row


def nearby_cells(evidence: Evidence, reach: int) -> Cells:
    """Return the cells that are possible links, or within `reach` steps of a likely one.

    Gold often gives a word its neighbour's link, however low the posterior.
    """
    mean = np.ascontiguousarray(evidence.mean)
    scratch, found = _scratch(mean), np.empty((3, mean.size + 1), np.int32)
    steps = [down * scratch.shape[2] + right for down, right in _NEAR if abs(down) + abs(right) <= reach]
    count = _find_cells(evidence.batch, mean, np.array(steps), scratch, found)
    return tuple(found[:, :count].copy())


def _scratch(mean: Floats) -> Floats:
    """Make room for three matrices of one pair, each with a margin, and with room for a last whole vector."""
    return np.zeros((3, mean.shape[1] + 2 * _MARGIN + 1, mean.shape[2] + 2 * _MARGIN + LANES), np.float32)


@inlined
def _pad(mean: Floats, pair: int, rows: int, columns: int, scratch: Floats) -> None:
    """Copy a pair's matrix to the first of `scratch`, amid a margin of zeros."""
    (_, height, stride), width = mean.shape, scratch.shape[2]
    for i in range(rows + _MARGIN):
        for j in range(0, columns + _MARGIN, LANES):
            values = load_first(mean, (pair * height + i) * stride + j, (columns - j) * (i < rows))
            store(scratch, (i + _MARGIN) * width + _MARGIN + j, values)


@kernel
def _find_cells(batch: Batch, mean: Floats, steps: Array, scratch: Floats, found: Ints) -> int:
    flat, width, marks, count = scratch.ravel(), scratch.shape[2], scratch[0].size, 0
    source_lengths, target_lengths = batch.source.lengths, batch.target.lengths
    for pair in range(len(mean)):
        rows, columns = source_lengths[pair], target_lengths[pair]
        _pad(mean, pair, rows, columns, scratch)
        for i in range(rows):
            for j in range(0, columns, LANES):
                at = (i + _MARGIN) * width + _MARGIN + j
                most = load(scratch, at) * splat(_LIKELY / _POSSIBLE)
                for step in steps:
                    most = maximum(most, load(scratch, at + step))
                store(scratch, marks + i * width + j, most)
        for i in range(rows):
            first = count
            for j in range(columns):  # with no branch, as the processor could not predict it
                found[2, np.uint64(count)] = j
                count += flat[np.uint64(marks + i * width + j)] > np.float32(_LIKELY)
            for cell in range(first, count):
                found[0, np.uint64(cell)], found[1, np.uint64(cell)] = pair, i
    return count


@inlined
def _quarter_log(value: np.float32) -> np.float32:
    """Return log(value + 0.0001) / 4 to within 0.008, from a float's bits, which is many times quicker."""
    bits = np.float32(value + np.float32(1e-4)).view(np.int32)
    return np.float32(bits) * np.float32(np.log(2) / 2**25) - np.float32(126.957 * np.log(2) / 4)


@kernel
def _describe_cells(
    batch: Batch, matrices: tuple[Floats, ...], sources: Ints, targets: Ints, scratch: Floats, made: Inputs
) -> None:
    """Write the cells' numbers, and add their probabilities to those of their words."""
    mean, first_stage, forward, reverse, forward_ratio, reverse_ratio = matrices
    cells, ends, words, _, starts = made
    flat, width, roots, squares = scratch.ravel(), scratch.shape[2], scratch[0].size, 2 * scratch[0].size
    source_lengths, target_lengths, half = batch.source.lengths, batch.target.lengths, np.float32(0.5)
    for pair in range(len(mean)):
        rows, columns = source_lengths[pair], target_lengths[pair]
        _pad(mean, pair, rows, columns, scratch)
        for row in range(0, (rows + _MARGIN + 2) * width, width):
            for at in range(row, row + columns + _MARGIN + 2, LANES):
                square = splat(0)
                for down in range(_MARGIN):
                    for right in range(_MARGIN):
                        square += load(scratch, at + down * width + right)
                store(scratch, squares + at, square)
                store(scratch, roots + at, root(load(scratch, at)))
        per_row, per_column = np.float32(1 / rows), np.float32(1 / columns)
        for cell in range(np.uint64(starts[pair, 0]), np.uint64(starts[pair + 1, 0])):
            at = (sources[cell] + _MARGIN) * width + targets[cell] + _MARGIN
            for k in range(len(_NEAR)):
                cells[cell, k] = flat[np.uint64(roots + at + _NEAR[k][0] * width + _NEAR[k][1])]
            for k in range(len(_CORNERS)):
                corner = squares + at + _CORNERS[k][0] * width + _CORNERS[k][1]
                cells[cell, len(_NEAR) + k] = flat[np.uint64(corner)]
            i, j = np.uint64(sources[cell]), np.uint64(targets[cell])
            own, onward, back = mean[pair, i, j], forward[pair, j, i], reverse[pair, i, j]
            numbers = (
                first_stage[pair, i, j],
                onward,
                back,
                _quarter_log(onward) + np.float32(1),
                _quarter_log(back) + np.float32(1),
                _quarter_log(forward_ratio[pair, j, i]),
                _quarter_log(reverse_ratio[pair, i, j]),
                (np.float32(i) + half) * per_row - half,
                (np.float32(j) + half) * per_column - half,
            )
            for k in range(len(numbers)):
                cells[cell, _AROUND + k] = numbers[k]
            for side in range(2):
                ends[cell, side] = word = np.uint64(starts[pair, 1 + side]) + (i, j)[side]
                words[word, _FORWARD_SUM] += onward
                words[word, _REVERSE_SUM] += back
                words[word, _SUM] += own
                words[word, _MOST] = max(words[word, _MOST], own)


@kernel
def _describe_words(
    ids: Ints, lengths: Ints, null: Floats, profiles: Floats, first: int, side: int, made: Inputs
) -> None:
    _, _, words, row_ids, starts = made
    for pair in range(len(ids)):
        for at in range(lengths[pair]):
            row, word = np.uint64(starts[pair, 1 + side] + at), first + ids[pair, at]
            for k in range(_MOST):
                words[row, k] = min(words[row, k], np.float32(3))
            words[row, _NULL], row_ids[row] = null[pair, at] / np.float32(2), word
            profile = load_first(profiles, word * PROFILE_NUMBERS, PROFILE_NUMBERS)
            store_first(words, np.int64(row) * WORD_NUMBERS + _PROFILE, PROFILE_NUMBERS, profile)
