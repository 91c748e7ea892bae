"""Carrying a batch's results from the model's words to the tokens that the user gave."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.runtime.jit import kernel


class TokenMap(NamedTuple):
    """One side of a batch."""

    ranges: Array  # (batch, word, 2): the tokens that a word overlaps; none for attached punctuation
    lengths: Ints  # in tokens

    @classmethod
    def of_words(cls, mask: Array) -> TokenMap:
        """Make the map under which each word is its own token."""
        places = np.arange(mask.shape[1])[:, None] + [0, 1]
        return cls((places * mask[..., None]).astype(np.int16), mask.sum(1, np.int32))

    @classmethod
    def joined(cls, parts: Sequence[TokenMap]) -> TokenMap:
        if len(parts) == 1:
            return parts[0]
        width = max(part.ranges.shape[1] for part in parts)
        padded = [np.pad(ranges, ((0, 0), (0, width - ranges.shape[1]), (0, 0))) for ranges, _ in parts]
        return cls(np.concatenate(padded), np.concatenate([part.lengths for part in parts]))

    def take(self, rows: Array | list[int]) -> TokenMap:
        return TokenMap(self.ranges[rows], self.lengths[rows])

    @property
    def counted(self) -> Array:
        """(batch, word): true at the words that some token's links follow."""
        return np.asarray(self.ranges[..., 0] < self.ranges[..., 1])


TokenMaps = tuple[TokenMap, TokenMap]  # source, then target


def over_tokens(matrix: Array, maps: TokenMaps) -> Array:
    """Give two tokens the most that a (batch, source, target) matrix has for any two of their words."""
    result = np.zeros((len(matrix), maps[0].lengths.max(), maps[1].lengths.max()), matrix.dtype)
    _pool(np.ascontiguousarray(matrix), maps[0].ranges, maps[1].ranges, result)
    return result


@kernel
def _pool(matrix: Array, source: Array, target: Array, result: Array) -> None:
    for pair in range(len(matrix)):
        for i in range(matrix.shape[1]):
            for row in range(source[pair, i, 0], source[pair, i, 1]):
                for j in range(matrix.shape[2]):
                    if matrix[pair, i, j]:
                        for column in range(target[pair, j, 0], target[pair, j, 1]):
                            result[pair, row, column] = max(result[pair, row, column], matrix[pair, i, j])


@kernel
def best_words(confidence: Array, ranges: Array, kept: Array) -> None:
    """Of the words that begin in one token, mark only the most confident. Arrays are (batch, word)."""
    for pair in range(len(kept)):
        best = -1
        for word in range(kept.shape[1]):
            if ranges[pair, word, 0] < ranges[pair, word, 1]:
                if best >= 0 and ranges[pair, best, 0] == ranges[pair, word, 0]:
                    if confidence[pair, word] <= confidence[pair, best]:
                        continue
                    kept[pair, best] = False
                kept[pair, word], best = True, word
