"""Where a model's training text came from."""

import os
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta

from vaealign.corpus.corpus import Corpus, as_corpus
from vaealign.errors import UsageError, VaealignError
from vaealign.formats.bitext import FastAlignBitext, Files
from vaealign.formats.text import is_stream
from vaealign.runtime.job import Job
from vaealign.settings import Reading


@dataclass(frozen=True)
class Origin:
    """How to find and recognise the training text. The text itself is not kept."""

    paths: Annotated[list[str], Meta(max_length=2)]  # a bitext, or its two sides; none for a pipe
    encoding: str
    skip_long: bool
    lines: int
    fingerprint: str
    subwords: str | None = None
    glossary_entries: int = 0
    bad_lines: Literal["refuse", "skip", "fast_align"] = "refuse"
    cut: bool = True  # otherwise its tokens are its words, as up to format 4
    fingerprint_keeps_marks: bool = False  # as up to format 4
    languages: tuple[str, ...] | None = None  # as in `Files`
    columns: tuple[int, ...] | None = None

    @classmethod
    def of(cls, corpus: Corpus, glossary: Corpus | None) -> Origin:
        entries, files = glossary.pairs if glossary else 0, corpus.files
        text = corpus.lines, corpus.fingerprint, corpus.subwords
        origin = cls([], "utf-8", corpus.reading.skip_long, *text, entries, cut=corpus.reading.cut)
        if not files:
            return origin
        paths = [] if any(map(is_stream, files.paths)) else list(map(os.path.realpath, files.paths))
        if isinstance(files, FastAlignBitext) or files.skip_bad_lines:
            origin = replace(origin, bad_lines="skip" if files.skip_bad_lines else "fast_align")
        languages = tuple(files.languages) if files.languages else None
        columns = tuple(files.columns) if files.columns else None
        return replace(origin, paths=paths, encoding=files.encoding, languages=languages, columns=columns)

    def adapt(self, reading: Reading) -> Reading:
        """Fill in what the options leave open, so that a text is read as the training text was."""
        return replace(reading, subwords=reading.subwords or self.subwords, cut=self.cut)

    def read(self, reading: Reading, job: Job) -> Corpus:
        """Read the training corpus again, and refuse it if it has changed."""
        remedy = "name the text to align with -s and -t, or -i"
        if reading.subwords and (reading.subwords == "none") != (self.subwords is None):
            raise UsageError(f"--subwords cannot change the training corpus's words; {remedy}")
        if not self.lines:
            raise UsageError(f"with no trained model there is no training corpus; {remedy}")
        if not self.paths:
            raise VaealignError(f"the training corpus came from a pipe or a program, not a file; {remedy}")
        for path in self.paths:
            if not os.path.isfile(path):
                raise VaealignError(f"the training corpus has moved: {path} is missing; {remedy}")
        source, target, bitext = (None, None, *self.paths) if len(self.paths) == 1 else (*self.paths, None)
        kind, skip = FastAlignBitext if self.bad_lines == "fast_align" else Files, self.bad_lines == "skip"
        files = kind(source, target, bitext, self.encoding, skip, self.languages, self.columns)
        reading = replace(self.adapt(reading), skip_long=self.skip_long)
        try:
            corpus = as_corpus(files, reading, job)
        except VaealignError as error:
            if isinstance(error.__cause__, OSError):  # a full disk or a denied read is no change of the text
                raise
            raise VaealignError(f"the training corpus has changed since training: {error}") from error
        found = corpus.fingerprint
        if found != self.fingerprint and self.fingerprint_keeps_marks:
            found = as_corpus(files, replace(reading, keep_marks=True), job).fingerprint
        if found != self.fingerprint:
            raise VaealignError(f"the training corpus, {files}, has changed since training; {remedy}")
        return corpus
