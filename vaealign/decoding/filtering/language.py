"""Finding sentences that are not in the language of their side, by their spelling.

The corpus itself says how each side is spelt, so no language has to be known. Words that stand on both sides
of a pair are left out, as names are spelt in any way.
"""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.runtime.jit import kernel

_SLOT_BITS, _ROUNDS, _LONG = 20, 4, 20
# In standard deviations from the median sentence: too odd to learn from, and as likely foreign as not.
_ODD, _FOREIGN = 2.5, 4.2


class Words:
    """Tells which words of a batch are not punctuation, and which of those are not on the other side."""

    def __init__(self, text: tuple[Vocabulary, Vocabulary]) -> None:
        self._same_in_target, self._marks = text[1].find(text[0].words), [side.punctuation for side in text]

    def __call__(self, batch: Batch) -> tuple[list[Array], list[Array]]:
        """Return both kinds of mask, for each side."""
        words = [~marks.take(side.ids) & side.mask for marks, side in zip(self._marks, batch)]
        source = np.where(words[0], self._same_in_target.take(batch.source.ids), -1)
        same = source[:, :, None] == np.where(words[1], batch.target.ids, -2)[:, None]
        return words, [words[0] & ~same.any(2), words[1] & ~same.any(1)]


class Spelling(NamedTuple):
    """Of one side."""

    usualness: Array  # of each word: the mean log count of its letter trigrams, less the median sentence's
    spread: float
    spelt: Array  # whether each word begins with a letter; the others do not count

    @classmethod
    def learn(cls, words: Vocabulary, sample: list[tuple[Array, Array]]) -> Spelling:
        """Learn from some sentences' ids, each with a mask of the words that count."""
        spelt = np.strings.isalpha(np.array(words.words, "U1"))
        sample = [(ids, mask & spelt.take(ids)) for ids, mask in sample]
        ids = np.concatenate([ids[mask] for ids, mask in sample])
        counts = np.concatenate([mask.sum(1) for _, mask in sample])
        counts, sizes = counts[counts > 0], np.fromiter(map(len, words.words), np.int64)
        letters = np.frombuffer("".join(words.words).encode("utf-32-le", "replace"), np.uint32)
        found, usual = cls(np.zeros(len(words)), 1, spelt), np.ones(len(counts))
        for _ in range(_ROUNDS if len(ids) else 0):  # foreign sentences would make their own spelling usual
            uses, usualness = np.bincount(ids, usual.repeat(counts), len(words)), np.zeros(len(words))
            _score_trigrams(letters, sizes, uses, np.zeros(1 << _SLOT_BITS), usualness)
            means = np.add.reduceat(usualness[ids], counts.cumsum() - counts) / counts
            oddness = _oddness(means - np.median(means), counts)
            found = cls(usualness - np.median(means), max(1.48 * float(np.median(abs(oddness))), 1), spelt)
            usual[:] = oddness < _ODD * found.spread
        return found

    def chance_foreign(self, ids: Array, mask: Array) -> Array:
        counts = (mask := mask & self.spelt.take(ids)).sum(1)
        oddness = _oddness((self.usualness.take(ids) * mask).sum(1) / counts.clip(1), counts) / self.spread
        return np.asarray((1 + np.tanh(oddness - _FOREIGN)) / 2)


def _oddness(means: Array, counts: Array) -> Array:
    return np.asarray(-means * np.sqrt(counts.clip(max=_LONG)))


@kernel
def _score_trigrams(letters: Array, sizes: Array, uses: Array, counted: Array, scores: Array) -> None:
    """Count the trigrams of the words in use, and then score every word, without one use of its own."""
    for scoring in range(2):
        end = 0
        for word in range(len(sizes)):
            code = np.uint64(0)
            for at in range(end, end + sizes[word] + 1):
                letter = np.uint64(letters[at] if at < end + sizes[word] else 0)
                code = (code << np.uint64(21) | letter) & np.uint64(2**63 - 1)
                slot = code * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS)
                if scoring:
                    scores[word] += np.log(max(counted[slot] - 1, 0) + 0.5) / (sizes[word] + 1)
                else:
                    counted[slot] += uses[word]
            end += sizes[word]
