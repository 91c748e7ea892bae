"""What a pair shows by itself: words that are copied exactly, and words that both sides repeat."""

import re
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import each_word
from vaealign.runtime.jit import inlined, kernel
from vaealign.stages.counts.emission import Level

_BETWEEN_DIGITS = re.compile(r"[.,' \u066b\u066c](?<=[0-9].)(?=[0-9])")
_DIGIT = re.compile("[0-9]")
_LEAST_LETTERS = 3  # a shorter word is often another word in the other language
_NO_COPY, _BLANK = 0, -1

# Factors for a link's ratios.
_RULED_OUT, _UNLIKELY, _LIKELY, _CERTAIN = np.float32(0), np.float32(0.5), np.float32(4), np.float32(30)


class Ratios(NamedTuple):
    """Matrices of (batch, source, target), which the functions here change in place."""

    forward: Floats
    reverse: Floats
    settled: Array  # true where later stages must leave the ratios as they are


class Copies(NamedTuple):
    """For the words of one text. Words that are copies of each other have the same number, above 0."""

    source: Ints
    target: Ints
    telling: Array  # by number: whether the copy can hardly be chance
    has_digit: Array

    @classmethod
    def between(cls, source: list[str], target: list[str]) -> Copies:
        """Match the two vocabularies, ignoring the separators within numbers."""
        sides = [each_word(partial(_BETWEEN_DIGITS.sub, ""), words) for words in (source, target)]
        common = ["", *sorted(set(sides[0]).intersection(sides[1]))]
        numbers = dict(zip(common, range(len(common)))) | {"": _BLANK}
        one, other = (np.fromiter(map(numbers.get, side, repeat(_NO_COPY)), np.int32) for side in sides)
        has_digit = np.array([bool(_DIGIT.search(word)) for word in common])
        return cls(one, other, has_digit | [len(word) >= _LEAST_LETTERS for word in common], has_digit)


class Known(NamedTuple):
    """What the model knows of a batch's words."""

    level: Level  # of whole words
    source: Ints  # the batch's words in that level
    target: Ints
    backoff: np.float32


def favour_copies(batch: Batch, copies: Copies, known: Known, spelling: Floats, ratios: Ratios) -> None:
    """Give each exact copy one more count, and rule out the links that compete with a telling one.

    A telling copy that has a digit, or is a rare word, is taken as certain. A token of nothing but invisible
    marks gets no link. `spelling` has the ratios that spelling alone gives.
    """
    numbers = copies.source.take(batch.source.ids), copies.target.take(batch.target.ids)
    copied = np.zeros((2, max(spelling.shape[1:])), np.bool_)
    _favour_copies(batch, numbers, copies, known, spelling, copied, ratios)
    for side, axes in zip(numbers, ((0, 1, 2), (0, 2, 1))):
        if side.min() == _BLANK:
            for matrix, value in zip(ratios, (0, 0, True)):
                matrix.transpose(axes)[side == _BLANK] = value


@kernel
def _favour_copies(
    batch: Batch, numbers: Any, copies: Copies, known: Known, spelling: Floats, copied: Array, ratios: Ratios
) -> None:
    (source, target), words, backoff = numbers, known.level, known.backoff
    for pair in range(len(spelling)):
        rows, columns, any_telling = batch.source.lengths[pair], batch.target.lengths[pair], False
        in_target = np.uint64(0)  # a bit for each number, which spares most words the search
        for j in range(columns):
            in_target |= _bit(target[pair, j])
        for i in range(rows):
            number = source[pair, i]
            for j in range(columns if number > _NO_COPY and in_target & _bit(number) else 0):
                if target[pair, j] != number:
                    continue
                one, other = known.source[pair, i], known.target[pair, j]
                totals = words.source.totals[one], words.target.totals[other]
                ratios.forward[pair, i, j] += words.target.rarity[other] / (totals[0] + backoff)
                ratios.reverse[pair, i, j] += words.source.rarity[one] / (totals[1] + backoff)
                if copies.telling[number]:
                    copied[0, i] = copied[1, j] = any_telling = True
                    if copies.has_digit[number] or max(totals) < backoff:
                        _scale(ratios, pair, i, j, _CERTAIN, True)
        if not any_telling:
            continue
        for i in range(rows):
            for j in range(columns if copied[0, i] else 0):
                if (copied[1, j] or spelling[pair, i, j] > 1) and source[pair, i] != target[pair, j]:
                    _scale(ratios, pair, i, j, _RULED_OUT, True)
        for j in range(columns):
            for i in range(rows if copied[1, j] else 0):
                if spelling[pair, i, j] > 1 and not copied[0, i]:
                    _scale(ratios, pair, i, j, _RULED_OUT, True)
        for at in range(copied.shape[1]):
            copied[0, at] = copied[1, at] = False


def keep_repeats_in_order(batch: Batch, ratios: Ratios) -> None:
    """Where two words are each used n times, favour linking their uses in order.

    The order is certain if both are in runs, with at most one word between two uses.
    """
    source, target = np.zeros((2, 4, max(ratios.forward.shape[1:])), np.int32)
    _keep_in_order(batch, source, target, ratios)


_PLACE, _RANK, _USES, _IN_RUN = range(4)


@kernel
def _keep_in_order(batch: Batch, source: Ints, target: Ints, ratios: Ratios) -> None:
    for pair in range(len(ratios.forward)):
        rows = _find_repeats(batch.source.ids, pair, batch.source.lengths[pair], source)
        columns = _find_repeats(batch.target.ids, pair, batch.target.lengths[pair], target) if rows else 0
        for row in range(rows):
            for column in range(columns):
                if source[_USES, row] != target[_USES, column]:
                    continue
                i, j = source[_PLACE, row], target[_PLACE, column]
                in_order = source[_RANK, row] == target[_RANK, column]
                if source[_IN_RUN, row] and target[_IN_RUN, column]:
                    _scale(ratios, pair, i, j, _LIKELY if in_order else _RULED_OUT, True)
                elif not in_order:
                    _scale(ratios, pair, i, j, _UNLIKELY, False)


@inlined
def _find_repeats(ids: Ints, pair: int, size: int, found: Ints) -> int:
    """Describe each use of a repeated word in a column of `found`, and return how many there are."""
    repeats, once, twice = 0, np.uint64(0), np.uint64(0)
    for at in range(size):
        twice |= once & _bit(ids[pair, at])
        once |= _bit(ids[pair, at])
    for at in range(size if twice else 0):
        word, before, after = ids[pair, at], 0, 0
        if not twice & _bit(word):
            continue
        for k in range(size):
            same = ids[pair, np.uint64(k)] == word
            before, after = before + (same & (k < at)), after + (same & (k > at))
        if before or after:
            near = 0
            for k in range(max(at - 2, 0), min(at + 3, size)):
                near += ids[pair, k] == word
            found[_PLACE, repeats], found[_RANK, repeats] = at, before
            found[_USES, repeats], found[_IN_RUN, repeats] = before + after + 1, near > 1
            repeats += 1
    return repeats


@inlined
def _scale(ratios: Ratios, pair: int, i: int, j: int, factor: np.float32, settles: bool) -> None:
    ratios.forward[pair, i, j] *= factor
    ratios.reverse[pair, i, j] *= factor
    ratios.settled[pair, i, j] |= settles


@inlined
def _bit(number: int) -> np.uint64:
    return np.uint64(1) << (np.uint64(number) & np.uint64(63))
