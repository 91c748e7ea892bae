"""A command's model, its text and its gold, each as one value made from the options."""

import logging
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from typing import TYPE_CHECKING, cast

import click
from click.core import ParameterSource

import vaealign
from vaealign.cli.refusals import refuse
from vaealign.errors import UsageError, VaealignError
from vaealign.formats.alignments import over_text, read_links
from vaealign.formats.bitext import Files, read_pairs
from vaealign.formats.gold import stream_gold
from vaealign.formats.text import STDIN, PathLike, check_one_stdin, display_name, split_tokens, zip_lines
from vaealign.links import Gold, Link, check_range
from vaealign.runtime.job import Progress
from vaealign.runtime.processes import SINGLE_PROCESS, ProcessGroup
from vaealign.settings import Decoding, Reading

if TYPE_CHECKING:
    from vaealign import Aligner, Corpus

log = logging.getLogger(__name__)


@dataclass
class ModelOptions:
    folder: str
    threads: int | None
    device: str
    encoder: str | None = None
    no_encoder: bool = False

    def __post_init__(self) -> None:
        if self.encoder is not None and self.no_encoder:
            raise UsageError("give --encoder or --no-encoder, not both")

    def load(
        self, progress: Progress, decoding: Decoding, processes: ProcessGroup = SINGLE_PROCESS
    ) -> Aligner:
        """Open the model. An encoder stands alone only if no model is named, so that a typo is an error."""
        named = click.get_current_context().get_parameter_source("folder") is not ParameterSource.DEFAULT
        if alone := self.encoder is not None and not named and not os.path.lexists(self.folder):
            log.info("there is no model in %s, so the encoder aligns alone", self.folder)
        folder, encoder = (
            None if alone else self.folder,
            not self.no_encoder if self.encoder is None else self.encoder,
        )
        aligner = vaealign.load(
            folder,
            encoder=encoder,
            threads=self.threads,
            device=self.device,
            progress=progress,
            processes=processes,
        )
        if aligner.model.tuned_on_gold and decoding.decoder is None and decoding != Decoding():
            log.warning("these options decode posteriors, so the tuning on gold is not used")
        return aligner


@dataclass
class TextOptions:
    """The text is the one that is named, or standard input, or else the model's training corpus."""

    source: str | None
    target: str | None
    bitext: str | None
    encoding: str
    skip_bad_lines: bool
    languages: tuple[str, ...] | None
    columns: tuple[int, ...] | None
    training_corpus: bool = False

    def __post_init__(self) -> None:
        self.files = None
        if not self.source is self.target is self.bitext is None:
            refuse("cannot go with -s, -t or -i", training_corpus=self.training_corpus)
            self.files = self.named()

    def named(self) -> Files:
        options = self.encoding, self.skip_bad_lines, self.languages, self.columns
        return Files(self.source, self.target, self.bitext, *options)

    def use_stdin(self, waiting: bool = False) -> None:
        """Take standard input if no text is named and it has some, or if `waiting` for it to have some."""
        if self.files is None and not self.training_corpus and (waiting or _stdin_has_text()):
            self.bitext = STDIN
            self.files = self.named()
            log.info("aligning standard input")

    def paths(self, aligner: Aligner) -> list[PathLike]:
        return list((self.files or aligner.model.origin).paths)

    def read(self, aligner: Aligner, reading: Reading, swap: bool | None, verb: str = "aligning") -> Corpus:
        if self.files:
            return aligner.read(self.files, reading)
        origin = aligner.model.origin
        refuse(
            "cannot change how the training corpus is read",
            swap=swap,
            skip_long=reading.skip_long and not origin.skip_long,
            skip_bad_lines=self.skip_bad_lines and origin.bad_lines == "refuse",
            languages=self.languages not in (None, origin.languages),
            columns=self.columns not in (None, origin.columns),
            encoding=self.encoding not in ("utf-8", origin.encoding),
        )
        if origin.paths:
            log.info("%s the training corpus, %s", verb, " and ".join(origin.paths))
        return origin.read(reading, aligner.job)

    def for_links(
        self, model: ModelOptions, reading: Reading, decoding: Decoding, swap: bool | None
    ) -> Files:
        """Return the text of links that are given and not made, for which no model is read."""
        if self.files is None:
            raise UsageError("--links needs its text: give -s and -t, or -i")
        flags = swap, self.skip_bad_lines, model.encoder, model.no_encoder
        if any(flags) or reading != Reading() or decoding != Decoding():
            raise UsageError("with --links nothing is aligned, so the options for aligning cannot apply")
        return self.files


@dataclass
class GoldOptions:
    path: str | None
    one_based: bool
    zero_based: bool
    first: bool = False
    last: bool = False

    def __post_init__(self) -> None:
        if self.path is None:
            refuse("needs --gold", **vars(self))
        if self.one_based and self.zero_based:
            raise UsageError("give --one-based or --zero-based, not both")
        if self.first and self.last:
            raise UsageError("give --first or --last, not both")
        self.name = display_name(self.path or "")
        self.base = self.one_based if self.one_based or self.zero_based else None
        self.which = "first" if self.first else "last" if self.last else None

    def read(self, encoding: str) -> Iterator[Gold]:
        return stream_gold(self.path or "", self.base, encoding, self.which)


def linked_text(files: Files, path: PathLike) -> Iterator[tuple[list[str], list[str], set[Link]]]:
    """Yield each pair's tokens, and its links from a file, which are checked against them."""
    check_one_stdin(path, *files.paths)
    rows = zip_lines(
        read_pairs(files, Reading(cut=False)), read_links(path, files.encoding), files.paths[0], path
    )
    for number, (pair, links) in enumerate(rows, 1):
        source, target = map(split_tokens, pair)
        links = over_text(links, pair, f"{display_name(path)}, line {number}")
        check_range([(number, links)], [(len(source), len(target))], f"{display_name(path)}, for line")
        yield source, target, links


def _stdin_has_text() -> bool:
    """Decide by its kind, never by timing: a pipe or socket is waited for until it has a byte or closes."""
    if sys.stdin is None or stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode):
        return False
    if not cast(BufferedReader, sys.stdin.buffer).peek(1):
        raise VaealignError(
            "standard input is empty; pass -i - if it is the text, or --training-corpus for the model's own"
        )
    return True
