"""Parallel text, read and checked once, then held as batches of word ids on disk."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import batched, chain, compress, count, islice, repeat
from typing import Any, NamedTuple, get_args

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.corpus.batches import Batch, Ragged, Sentences, group_by_length
from vaealign.corpus.numbered import NumberedText
from vaealign.corpus.numbering import Numbered, Numberer
from vaealign.corpus.out_of_step import LengthFit
from vaealign.corpus.spool import Spool
from vaealign.corpus.token_map import TokenMap, TokenMaps
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.errors import UsageError
from vaealign.formats.bitext import Excerpt, Files, Pairs, excerpts, may_be_endless, read_pairs, text_name
from vaealign.formats.pieces import glue_pieces
from vaealign.formats.text import SPACES
from vaealign.formats.tokens import as_text
from vaealign.runtime.job import Job, Progress, silent
from vaealign.settings import Reading, Subwords, check_choice

# Pairs are sorted by length within a window. Its size is fixed so that sums always run in one order.
WINDOW_PAIRS = 8192
PART_LINES = 8 * WINDOW_PAIRS
BLOCK_CHARACTERS = 1 << 21
# Each batch holds the GIL for about a millisecond, so a long text goes on in larger ones.
_EARLY_WINDOWS, _LATER_SCALE = 16, 4
_PAIRS_AT_ONCE = 64  # few enough to hold even if each is as long as it may be
_KEPT_PAIRS, _APART = 256, b"\xff"  # no UTF-8 has that byte


class _Block(NamedTuple):
    lines: list[int]
    sources: list[str]
    targets: list[str]


_NumberedBlock = tuple[Array, tuple[Numbered, Ints], tuple[Numbered, Ints]]  # the lines, and each side


class Corpus(NumberedText):
    """A text that has been read. `options` change the `reading`, and have the names of its fields.

    A pair with an empty side keeps its line but is in no batch, so it cannot change a model.
    """

    def __init__(
        self,
        pairs: Pairs,
        reading: Reading | None = None,
        *,
        threads: int | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        # A user's corpus keeps its text, as it may be given to a model that does not cut words.
        keep_text = reading is None or options.get("keep_text", reading.keep_text)
        job, reading = Job.of(threads, progress), replace(reading or Reading(), **options)
        check_choice("--subwords", reading.subwords or "none", get_args(Subwords))
        self.reading, self.subwords = reading, None if reading.subwords == "none" else reading.subwords
        self.name, self.files = text_name(pairs), pairs if isinstance(pairs, Files) else None
        self.first_line = pairs.first if isinstance(pairs, Excerpt) else 0
        self.lengths = LengthFit()
        self.lines, self.cells, self.batch_sizes = 0, 0, []
        self.batch_widths: list[int] = []
        self.windows: list[range] = []  # of batches
        self._batches, self._maps, self._text = Spool(), Spool(), Spool() if keep_text else None
        self._digests = [hashlib.sha256() for _ in range(5)]
        self.source, self.target = self._read(read_pairs(pairs, reading), job)

    def _read(self, pairs: Iterator[tuple[str, str]], job: Job) -> tuple[Vocabulary, Vocabulary]:
        """Store the pairs as batches, and return the vocabularies."""
        source, target = (Numberer(replace(self.reading, subwords=self.subwords)) for _ in range(2))
        if self._text is not None:
            pairs = _kept(pairs, self._text)
        if self.subwords:
            pairs = ((glue_pieces(one), glue_pieces(other)) for one, other in pairs)
        # Four threads can work at once: this one reads, one numbers each side, and one stores the batches.
        half_done = job.in_turn(
            lambda block: (np.array(block.lines, np.int64), source.add(block.sources), block.targets),
            self._blocks(pairs),
        )
        numbered = job.in_turn(lambda done: (*done[:2], target.add(done[2])), half_done)
        for lines in job.in_turn(self._add_window, _windows(numbered)):
            job.progress("reading", lines, None)
        return source.finish(), target.finish()

    def _blocks(self, pairs: Iterator[tuple[str, str]]) -> Iterator[_Block]:
        """Yield numbered pairs, as many as are worth tokenising at once. None spans two windows."""
        (lines, sources, targets), room, characters = _Block([], [], []), WINDOW_PAIRS, 0
        while some := list(islice(pairs, min(room, _PAIRS_AT_ONCE))):
            sides = list(zip(*some))
            kept = list(map(all, zip(*(map(str.strip, side, repeat(SPACES)) for side in sides))))
            lines += compress(count(self.lines), kept)
            sources += compress(sides[0], kept)
            targets += compress(sides[1], kept)
            self.lines, room = self.lines + len(some), room - sum(kept)
            characters += sum(map(len, sides[0] + sides[1]))
            if lines and (not room or characters > BLOCK_CHARACTERS):
                yield _Block(lines, sources, targets)
                (lines, sources, targets), room, characters = _Block([], [], []), room or WINDOW_PAIRS, 0
        if lines:
            yield _Block(lines, sources, targets)

    def _add_window(self, blocks: list[_NumberedBlock]) -> int:
        """Store a window's pairs, and return the number of lines up to its end."""
        for numbers, (one, source_tokens), (other, target_tokens) in blocks:
            # The fingerprint is of tokens, so that no new version of Unicode or of ICU can change it.
            codes = (one.codes, other.codes) if self.reading.cut else (one.ids, other.ids)
            columns = numbers, codes[0], source_tokens, codes[1], target_tokens
            for digest, column in zip(self._digests, columns):
                digest.update(column.data)
        lines = np.concatenate([block[0] for block in blocks])
        parts = ([block[side][0] for block in blocks] for side in (1, 2))
        sides = [Numbered(*map(np.concatenate, zip(*part))) for part in parts]
        source, target = (Ragged(side.ids, side.lengths) for side in sides)
        # A range is two 16-bit numbers, which travel as one id.
        ranges = [Ragged(side.ranges.view(np.int32)[:, 0], side.lengths) for side in sides]
        self.cells += int(source.lengths.astype(np.int64) @ target.lengths)
        self.lengths.add(lines, source.lengths, target.lengths)
        scale = 1 if len(self.windows) < _EARLY_WINDOWS else _LATER_SCALE
        groups = list(group_by_length(source.lengths, target.lengths, scale))
        self.windows.append(range(len(self._batches), len(self._batches) + len(groups)))
        for rows in groups:
            self._batches.append(lines[rows], *source.take(rows), *target.take(rows))
            sizes = (side.sizes[rows] for side in sides)
            self._maps.append(*(each.take(rows).ids for each in ranges), *sizes)
            self.batch_sizes.append(len(rows))
            self.batch_widths.append(int(max(source.lengths[rows[-1]], target.lengths[rows[-1]])))
        return int(lines[-1]) + 1

    def texts(self) -> Iterator[tuple[str, str]]:
        """Yield every line's source and target, as written."""
        return ((as_text(source), as_text(target)) for source, target in self.lines_read())

    def lines_read(self) -> Iterator[tuple[str, str]]:
        """Like `texts`, but `tokens_of` gives back from these lines any tokens that were listed."""
        if (spool := self._text) is None:
            raise UsageError("this needs the text as it was written; read it with keep_text=True")
        blocks = (spool[index][0].tobytes().split(_APART) for index in range(len(spool)))
        lines = map(bytes.decode, chain.from_iterable(blocks))
        return zip(lines, lines)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the words or their lines, but not with how the files were saved."""
        words = [] if self.reading.cut else [self.source.words, self.target.words]
        parts = [self.lines, *words, *(digest.hexdigest() for digest in self._digests)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def numbered_batch(self, index: int) -> tuple[Array, Batch]:
        lines, *arrays = self._batches[index]
        return lines, Batch(Sentences(*arrays[:2]), Sentences(*arrays[2:]))

    def token_maps(self, index: int) -> TokenMaps:
        """Return the tokens, or the pieces, that the words of a batch overlap."""
        source, target, *lengths = self._maps[index]
        one, other = (ranges[..., None].view(np.int16) for ranges in (source, target))
        return TokenMap(one, lengths[0]), TokenMap(other, lengths[1])


def as_corpus(text: Pairs | Corpus, reading: Reading, job: Job) -> Corpus:
    """Read a text, unless it has been read already, with its words cut or not as is wanted."""
    if not isinstance(text, Corpus):
        return Corpus(text, reading, threads=job.threads, progress=job.progress)
    if text.reading.cut == reading.cut:
        return text
    again = Excerpt(text.name, text.first_line, text.lines_read())
    return Corpus(again, text.reading, cut=reading.cut, keep_text=True, threads=job.threads)


def in_parts(text: Pairs | Corpus, reading: Reading, job: Job) -> Iterator[Corpus]:
    """Yield the whole text, so that it is all checked first, or parts of a text that may have no end."""
    if isinstance(text, Corpus) or not may_be_endless(text):
        yield as_corpus(text, reading, job)
    else:
        for excerpt in excerpts(text, PART_LINES, reading):
            yield Corpus(excerpt, reading, threads=job.threads)


def _windows(blocks: Iterator[_NumberedBlock]) -> Iterator[list[_NumberedBlock]]:
    window: list[_NumberedBlock] = []
    for block in blocks:
        window.append(block)
        if sum(len(lines) for lines, _, _ in window) == WINDOW_PAIRS:
            yield window
            window = []
    if window:
        yield window


def _kept(pairs: Iterator[tuple[str, str]], spool: Spool) -> Iterator[tuple[str, str]]:
    for block in batched(pairs, _KEPT_PAIRS):
        spool.append(np.frombuffer(_APART.join(map(str.encode, chain.from_iterable(block))), np.uint8))
        yield from block
