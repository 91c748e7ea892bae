"""From one side's tokens to the ids of the model's words. Each distinct token is cut and folded once."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.corpus.tokenize import TokenTable
from vaealign.corpus.vocabulary import Vocabulary, each_word, fold, fold_case
from vaealign.formats.pieces import join_pieces
from vaealign.formats.text import split_tokens
from vaealign.formats.words import cut_tokens, is_punctuation, locate, overlaps
from vaealign.runtime.jit import kernel
from vaealign.settings import Reading

_MOST_REMEMBERED = 1 << 20  # words; in text without spaces, nearly every token is new


class Numbered(NamedTuple):
    """Some lines of one side, or some distinct tokens. Words are laid end to end."""

    ids: Ints
    lengths: Ints  # in words
    ranges: Array  # (word, 2): the tokens or pieces of its line that each word overlaps
    sizes: Ints  # in tokens or pieces
    codes: Array  # a checksum of each folded token, which does not depend on how it was cut


_NONE = np.zeros(0, np.int32)
_NOTHING = Numbered(_NONE, _NONE, np.zeros((0, 2), np.int16), _NONE, _NONE)


class Numberer:
    """Numbers the folded words of a text, in order of first use."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._fold = reading, fold_case if reading.keep_marks else fold
        self._words: dict[str, int] = {}
        self._counts: Array = np.zeros(0, np.int64)
        self._tokens, self._table = TokenTable(), _NOTHING  # the table has a row for each token as written

    def add(self, lines: Sequence[str]) -> tuple[Numbered, Ints]:
        """Number and count the words of these lines. Also return how many tokens each line has."""
        if len(self._table.ids) > _MOST_REMEMBERED:
            self._tokens, self._table = TokenTable(), _NOTHING
        new, rows, tokens = self._tokens.add(lines)
        if new:
            self._table = Numbered(*map(np.concatenate, zip(self._table, self._read(new))))
        table = self._table
        words, (lengths, sizes) = table.lengths.take(rows).sum(), np.zeros((2, len(tokens)), np.int32)
        found = Numbered(
            np.empty(words, np.int32), lengths, np.empty((words, 2), np.int16), sizes, table.codes.take(rows)
        )
        if len(self._words) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self._words)))
        _expand(table, table.lengths.cumsum(), rows, tokens, found, self._counts)
        return found, tokens

    def finish(self) -> Vocabulary:
        return Vocabulary(list(self._words), self._counts[: len(self._words)])

    def _read(self, tokens: list[str]) -> Numbered:
        """Make the table's rows for new tokens."""
        reading, known = self._reading, self._words
        if reading.subwords:
            tokens, pieces = map(list, zip(*(join_pieces(token, reading.cut) for token in tokens)))
        cut = cut_tokens(tokens) if reading.cut else tokens
        distinct, places, lengths = TokenTable().add(cut)
        ids = np.array(
            [known.setdefault(word, len(known)) for word in each_word(self._fold, distinct)], np.int32
        )
        ranges, sizes = np.zeros((len(places), 2), np.int16), np.ones(len(tokens), np.int32)
        if reading.subwords == "pieces":
            spans = (locate(split_tokens(words), token) for words, token in zip(cut, tokens))
            ranges[:] = [each for found in map(overlaps, tokens, spans, pieces) for each in found]
            sizes[:] = list(map(len, pieces))
        else:  # what `overlaps` gives for one token, in bulk
            marks = np.fromiter(map(is_punctuation, distinct), np.bool_).take(places)
            ranges[:, 1] = ~marks | np.logical_and.reduceat(marks, lengths.cumsum() - lengths).repeat(lengths)
        codes = np.fromiter(map(zlib.crc32, map(str.encode, each_word(self._fold, tokens))), np.uint32)
        return Numbered(ids.take(places), lengths, ranges, sizes, codes.view(np.int32))


@kernel
def _expand(table: Numbered, ends: Array, rows: Ints, tokens: Ints, found: Numbered, counts: Array) -> None:
    """Copy each token's row of the table into `found`. `tokens` says how many each line has."""
    token = word = 0
    for line in range(len(tokens)):
        first, size = word, 0
        for row in rows[token : token + tokens[line]]:
            for at in range(ends[row] - table.lengths[row], ends[row]):
                found.ids[word] = table.ids[at]
                found.ranges[word, 0], found.ranges[word, 1] = (
                    table.ranges[at, 0] + size,
                    table.ranges[at, 1] + size,
                )
                counts[table.ids[at]] += 1
                word += 1
            size += table.sizes[row]
        found.lengths[line], found.sizes[line] = word - first, size
        token += tokens[line]
