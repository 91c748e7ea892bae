"""One of the link scorer's networks, which gives a cell's log odds of being a gold link.

    word   = its numbers, and after tuning, the sum of the embeddings of the word and of its ending
    window = the words before, at and after one end of the cell
    odds   = relu(relu(cell A + source window B + target window C + a) D + d) E + e

`training.py` has the same in PyTorch, which is the specification. Here a window's product is computed once
for each word, and torch is not needed.
"""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Floats, Ints
from vaealign.decoding.scorer.inputs import CELL_NUMBERS, WORD_NUMBERS, Inputs
from vaealign.decoding.scorer.similarities import SIMILARITY_NUMBERS
from vaealign.runtime.jit import kernel
from vaealign.runtime.layers import ROWS, multiply
from vaealign.runtime.simd import LANES, load, maximum, splat, store, total

_CHUNK = 6 * ROWS  # cells whose layers stay in the nearest cache


class Network(NamedTuple):
    embedding: Floats  # its last row, for unknown words, is zero
    cell: Floats
    windows: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    last_bias: Floats

    @classmethod
    def zeros(cls, keys: int, embedding: int, first: int, second: int, with_encoder: bool = False) -> Network:
        """Make a network for this many keys, with layers of these widths."""
        if first % LANES or second % LANES:
            raise ValueError("its link scorer has the wrong shape")
        numbers = CELL_NUMBERS + SIMILARITY_NUMBERS * with_encoder
        inputs = (keys + 1, embedding), (numbers, first), (2, 3, WORD_NUMBERS + embedding, first)
        shapes = *inputs, (first,), (first, second), (second,), (second,), (1,)
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    @property
    def with_encoder(self) -> bool:
        """Whether it reads an encoder's similarities."""
        return len(self.cell) > CELL_NUMBERS

    def widened(self, keys: int, embedding: int, first: int) -> Network:
        """Return a copy that gives the same odds, with embeddings and more units, all of them zero."""
        wider = self.zeros(keys, embedding, first, len(self.last), self.with_encoder)
        for own, room in zip(self, wider):
            room[*map(slice, own.shape)] = own
        return wider

    def check(self, keys: int) -> None:
        """Raise ValueError if the arrays would lead a kernel out of bounds."""
        first, second = self.second.shape
        model = self.zeros(keys, self.embedding.shape[1], first, second, self.with_encoder)
        if any(own.shape != other.shape or own.dtype != other.dtype for own, other in zip(self, model)):
            raise ValueError("its link scorer has the wrong shape")


def log_odds(network: Network, seen: Inputs, keys: Ints) -> Floats:
    """Score cells. `keys` (word, 2) has the rows of the embedding for the text's words and a blank."""
    words, (first, second) = seen.words, network.second.shape
    if network.embedding.size:
        rows = keys[seen.ids].T
        words = np.concatenate([words, network.embedding[rows[0]] + network.embedding[rows[1]]], 1)
    longest = np.diff(seen.starts[:, 1]).max()
    shapes = (longest + ROWS, first), (_CHUNK, first), (_CHUNK, second), len(seen.cells)
    windows, hidden, narrowed, odds = (np.empty(shape, np.float32) for shape in shapes)
    _run(network, seen._replace(words=words), windows, hidden, narrowed, odds)
    return odds


@kernel
def _run(
    network: Network, seen: Inputs, windows: Floats, first: Floats, second: Floats, odds: Floats
) -> None:
    _, cell_weights, window_weights, first_bias, second_weights, second_bias, last, last_bias = network
    (cells, ends, words, _, starts), (wide, narrow) = seen, second_weights.shape
    numbers, zero = words.shape[1], splat(0)
    source_weights, target_weights = window_weights[0].reshape(-1, wide), window_weights[1].reshape(-1, wide)
    for pair in range(len(starts) - 1):
        begin, end, top, middle = starts[pair, 0], starts[pair + 1, 0], starts[pair, 1], starts[pair, 2]
        if begin == end:
            continue
        targets = starts[pair + 1, 1] - middle - 1
        multiply(words, top - 1, numbers, middle - top - 1, source_weights, windows, 0)
        multiply(words, middle - 1, numbers, targets, target_weights, windows, middle - top)
        for chunk in range(begin, end, _CHUNK):
            size = min(_CHUNK, end - chunk)
            multiply(cells, chunk, cells.shape[1], size, cell_weights, first, 0)
            for row in range(size):
                source, target = (ends[chunk + row, 0] - top) * wide, (ends[chunk + row, 1] - top) * wide
                for k in range(0, wide, LANES):
                    summed = load(windows, source + k) + load(windows, target + k) + load(first_bias, k)
                    store(first, row * wide + k, maximum(load(first, row * wide + k) + summed, zero))
            multiply(first, 0, wide, size, second_weights, second, 0)
            for row in range(size):
                weighted = zero
                for k in range(0, narrow, LANES):
                    unit = maximum(load(second, row * narrow + k) + load(second_bias, k), zero)
                    weighted += unit * load(last, k)
                odds[chunk + row] = total(weighted) + last_bias[0]
