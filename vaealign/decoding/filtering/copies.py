"""Telling an untranslated copy from one that is right, such as a name or a number alone."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from vaealign.arrays import Array
from vaealign.formats.words import words_of

_MOST_CHANGED = 0.15  # of a copy's words
_LONGEST_NAME, _LEAST_IN_A_SENTENCE = 5, 4  # words
_RARER = 5  # a word that gets translated is this many times rarer on the other side


def are_copies(words: list[Array], own: list[Array]) -> Array:
    """Mark the pairs whose two sides have nearly the same words and numbers, from the masks of `Words`."""
    source, target = (some.sum(1) <= _MOST_CHANGED * every.sum(1) for every, some in zip(words, own))
    return np.asarray(source & target)


class CopyJudge:
    """`translated` are some pairs of the text that are not copies. They are read only if they are needed."""

    def __init__(self, translated: Iterable[tuple[str, str]]) -> None:
        self._translated = translated

    @cached_property
    def _uses(self) -> list[Counter[str]]:
        return [Counter(words_of(" ".join(side))) for side in zip(("", ""), *self._translated)]

    def _is_ordinary(self, word: str) -> bool:
        """Say whether the corpus writes a word in small letters, and translates it."""
        fewer, more = sorted(side[word.lower()] for side in self._uses)
        return more > _RARER * fewer

    def is_untranslated(self, line: str) -> bool:
        words = [word for word in words_of(line) if word.isalpha()]
        small = [word == word.lower() for word in words]
        if sum(small) >= _LEAST_IN_A_SENTENCE or not words:
            return bool(words)
        ordinary = sum(map(self._is_ordinary, words))
        if len(words) <= _LONGEST_NAME and not small[0] and not small[-1]:
            return ordinary == len(words)
        return 3 * ordinary >= len(words)
