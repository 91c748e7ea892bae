"""The words of one language, folded, with their counts."""

import json
import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from itertools import repeat

import numpy as np

from vaealign.arrays import Array, Ints, Tensors, json_array
from vaealign.formats.tokens import as_text

# Unicode's default ignorable code points: marks of direction, joiners, soft hyphens and the like.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")


def fold(token: str) -> str:
    """Give one spelling to all cases and Unicode forms of a token, with ASCII digits and no marks."""
    if token.isascii():
        return token.lower()
    return fold_case(_OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), _INVISIBLE.sub("", token)))


def fold_case(token: str) -> str:
    """Fold only the case and the Unicode form, as models up to format 4 did."""
    if token.isascii():
        return token.lower()
    # Upper case first, and no dot above, so that the Turkish i's meet too.
    caseless = unicodedata.normalize("NFKD", as_text(token).replace("\ufeff", "")).upper().casefold()
    return unicodedata.normalize("NFKC", caseless.replace("i\u0307", "i"))


def each_word(change: Callable[[str], str], words: list[str]) -> list[str]:
    """Apply a change of characters to all the words in one call, which is far quicker. No word has a tab."""
    return change("\t".join(words)).split("\t")[: len(words)]


class Vocabulary:
    def __init__(self, words: list[str], counts: Array) -> None:
        self.words, self.counts = words, counts

    def __len__(self) -> int:
        return len(self.words)

    def tensors(self) -> Tensors:
        return {"words": json_array(self.words), "counts": self.counts}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Vocabulary:
        return cls(json.loads(tensors["words"].tobytes()), tensors["counts"])

    def refolded(self) -> Vocabulary:
        """Respell the words as `fold` does. Of those that would become one, only the likeliest is respelt."""
        words, folded, taken = list(self.words), each_word(fold, self.words), set(self.words)
        for index in self.commonest(len(self)).tolist():
            if (word := folded[index]) not in taken:
                taken.add(word)
                words[index] = word
        return Vocabulary(words, self.counts)

    def commonest(self, limit: int) -> Array:
        """Return the ids of the words in use, by falling count. Ties keep their order."""
        return np.argsort(-self.counts, kind="stable")[: min(limit, np.count_nonzero(self.counts))]

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self))))

    def find(self, words: list[str]) -> Ints:
        """Return each word's id, or len(self) if it is unknown."""
        return np.fromiter(map(self._index.get, words, repeat(len(self))), np.int32, len(words))

    def joined(self, other: Vocabulary) -> Vocabulary:
        """Return a vocabulary with the words of both, in which this one's keep their ids."""
        words = list(dict.fromkeys(self.words + other.words))
        both = Vocabulary(words, np.pad(self.counts, (0, len(words) - len(self))))
        both.counts[both.find(other.words)] += other.counts
        return both

    @property
    def punctuation(self) -> Array:
        """True at each word that begins with neither a letter nor a digit."""
        return ~np.strings.isalnum(np.array(self.words, "U1"))

    def uses(self, ids: Ints) -> Array:
        """Return the counts of the ids that `find` gives."""
        return self._uses[ids]

    @cached_property
    def _uses(self) -> Array:
        return np.append(self.counts, 0)

    @cached_property
    def log_frequencies(self) -> Array:
        """Of each word, and last of an unknown one."""
        return np.asarray(np.log(self._uses / max(self.counts.sum(), 1) + 1e-6))

    def log_frequency(self, text: Vocabulary) -> Array:
        """Return the log frequency, in this vocabulary, of each word of another text."""
        return self.log_frequencies[self.find(text.words)]

    def log_likelihood(self, text: Vocabulary) -> float:
        """Return the log-likelihood of another text's tokens under this vocabulary's frequencies."""
        return float((text.counts * self.log_frequency(text)).sum())
