"""Putting real terms before punctuation, function words and fragments, with no knowledge of any language."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.corpus.vocabulary import Vocabulary, each_word, fold
from vaealign.decoding.phrases.extraction import COUNT, LOOSE, WORDS
from vaealign.formats.words import is_punctuation

_COMMON, _VERY_COMMON, _LEAST_USES = 0.001, 0.004, 5  # shares of a side's words, and a count
_SHORT, _FIRST_CJK = 3, "\u2e80"  # a CJK character counts as this many letters
_LEAST_STEADY = 0.4  # a content word that is common has one translation this often
_WEAK_EDGE, _MARKED = 0.1, 0.001  # the worth of a phrase with a function word at an edge, or with punctuation
_LOOSE_COST, _LENGTH_BONUS = 0.6, 0.2


class Ranked(NamedTuple):
    """Entries, in the order to print them."""

    sources: Ints  # (entry, word): the ids of their usual spelling, padded with 0
    targets: Ints
    forward: Array
    reverse: Array
    counts: Array


class _Side:
    """One side of the entries. `words` are as spelt, and id 0 is the padding."""

    def __init__(self, phrases: Ints, words: Vocabulary) -> None:
        folded = each_word(fold, words.words)
        self.words = Vocabulary(list(dict.fromkeys(folded)), words.counts)
        ids = self.words.find(folded)
        self.words.counts = np.bincount(ids, words.counts)
        self.keys, places = _distinct(_keys(phrases := ids[phrases]))
        self.phrases, self.of_rows = phrases[places[0]], places[1]
        self.lengths = np.count_nonzero(self.phrases, axis=1)

    def function_words(self, uses: Array) -> Array:
        """Mark the function words, given how often each phrase has its commonest translation.

        They are very short and very common, or else short, common and translated in many ways.
        """
        words, single = self.words, self.lengths == 1
        (steady := np.zeros(len(words)))[self.phrases[single, 0]] = uses[single]
        sizes = np.array([len(word) * (1 if word < _FIRST_CJK else _SHORT) for word in words.words])
        shares = words.counts / words.counts.sum() * (words.counts >= _LEAST_USES)
        unsteady = (sizes <= 2 * _SHORT) & (steady < _LEAST_STEADY * words.counts) & (shares >= _COMMON)
        return np.asarray(((sizes <= _SHORT) & (shares >= _VERY_COMMON)) | unsteady)

    def edges(self, marks: Array) -> Array:
        """Count how many of each phrase's two edges are marked words."""
        last = self.phrases[np.arange(len(self.phrases)), self.lengths - 1]
        return np.asarray(marks[self.phrases[:, 0]].astype(np.int8) + marks[last])

    def marks(self) -> Array:
        """Count each phrase's punctuation marks, except for hyphens and the like inside it."""
        marks = np.array([False, *map(is_punctuation, self.words.words[1:])])
        joining = np.isin(np.arange(len(marks)), self.words.find(["-", "/", "&", "'", "\u2019"]))
        return np.asarray((marks & ~joining)[self.phrases].sum(1) + self.edges(joining))

    def inside_longer(self, uses: Array) -> Array:
        """For each phrase, return the most `uses` of any longer phrase that begins or ends with it."""
        most, width = np.zeros(len(uses)), self.phrases.shape[1]
        for length in range(1, width):
            longer = np.flatnonzero((self.lengths > length) & (uses > 1))
            for starts in (np.zeros(len(longer), int), self.lengths[longer] - length):
                keys = _keys(self.phrases[longer[:, None], starts[:, None] + np.arange(length)])
                at = np.searchsorted(self.keys, keys).clip(max=len(most) - 1)
                np.maximum.at(most, at, uses[longer] * (self.keys[at] == keys))
        return most


def ranked(rows: Ints, words: tuple[Vocabulary, Vocabulary]) -> Ranked:
    """Merge the cases and Unicode forms of the counted pairs, and sort them by source and then by target."""
    rows = rows[
        np.argsort(-rows[:, COUNT], kind="stable")
    ]  # so that an entry's first row is its usual spelling
    spelt = np.split(rows[:, WORDS:], 2, 1)
    source, target = map(_Side, spelt, words)
    _, (usual, entries) = _distinct(source.of_rows.astype(np.int64) * len(target.keys) + target.of_rows)
    counts, loose = (np.bincount(entries, rows[:, column]) for column in (COUNT, LOOSE))
    one, other = source.of_rows[usual], target.of_rows[usual]
    forward, reverse = (counts / np.bincount(side, counts)[side] for side in (one, other))
    function = [side.function_words(_most(of, counts)) for side, of in ((source, one), (target, other))]
    weak = [side.edges(marks) for side, marks in zip((source, target), function)]
    marks = source.marks(), target.marks()
    # A word with no link that is always beside a translation is part of it, but once it is more likely not.
    content = np.count_nonzero(~function[1][target.phrases] & (target.phrases > 0), axis=1)[other]
    fit = (counts - _LOOSE_COST * loose / counts) * (1 + _LENGTH_BONUS * content)
    fit *= _WEAK_EDGE ** ((weak[1][other] - weak[0][one]).clip(0) + (marks[1][other] - marks[0][one]).clip(0))
    # As in the C-value, the uses of a phrase inside a longer term are not its own.
    worth = _WEAK_EDGE ** weak[0].astype(float) * _MARKED ** marks[0].clip(max=2)
    uses = _most(one, counts)
    own = (uses - source.inside_longer(uses * (worth == 1))).clip(0) + 0.01 * uses
    termhood = np.log1p(own) * worth**2 * _most(one, fit * np.sqrt(forward * reverse)) / uses
    order = np.lexsort((usual, -fit, one, -termhood[one]))
    return Ranked(
        spelt[0][usual[order]],
        spelt[1][usual[order]],
        forward[order],
        reverse[order],
        counts[order].astype(int),
    )


def _keys(phrases: Ints) -> Array:
    """Hash each phrase. Padding does not change its key."""
    keys, factors = (
        np.zeros(len(phrases), np.uint64),
        np.random.default_rng(0).integers(2**63, size=64, dtype=np.uint64),
    )
    for column, factor in zip(phrases.T, 2 * factors + 1):
        mixed = column.astype(np.uint64) * factor
        keys += mixed ^ (mixed >> np.uint64(31))
    return keys


def _distinct(keys: Array) -> tuple[Array, tuple[Array, Array]]:
    """Return the sorted distinct keys, where each first stands, and which of them each key is."""
    distinct, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return distinct, (first, which.astype(np.int32))


def _most(groups: Array, values: Array) -> Array:
    np.maximum.at(most := np.zeros(groups.max() + 1), groups, values)
    return most
