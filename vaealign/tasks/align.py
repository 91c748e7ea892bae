"""Aligning text with a trained model."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np

from vaealign.arrays import Floats
from vaealign.corpus.batches import Batch
from vaealign.corpus.checks import check_languages, check_pieces, check_shared, check_suspects_in_step
from vaealign.corpus.corpus import PART_LINES, Corpus, as_corpus, in_parts
from vaealign.corpus.languages import check_order, is_swapped
from vaealign.corpus.lines import map_lines
from vaealign.corpus.numbered import NumberedText, Swapped
from vaealign.corpus.token_map import TokenMap, TokenMaps
from vaealign.corpus.written import Locator
from vaealign.errors import UsageError, check_type
from vaealign.formats.bitext import Excerpt, Pairs, excerpts
from vaealign.formats.blocks import AlignedBlock, Splitter, split_into_tokens
from vaealign.formats.model_files import CHECKPOINT
from vaealign.formats.pieces import joined_line
from vaealign.formats.text import PathLike
from vaealign.formats.words import words_of_each
from vaealign.lattice.devices import choose_device
from vaealign.links import Aligned, AlignedSpans, Links
from vaealign.model import store
from vaealign.model.model import Model
from vaealign.runtime.job import Job, Progress, silent
from vaealign.runtime.processes import SINGLE_PROCESS, ProcessGroup
from vaealign.settings import CPU, DEFAULT_MODEL, Decoding, Reading
from vaealign.stages.encoder.model import Encoder
from vaealign.tasks.batch_aligner import BatchAligner

log = logging.getLogger(__name__)

type _Method[Result] = Callable[[BatchAligner, Batch, TokenMaps], list[Result]]

_DEFAULT_DECODING, _DEFAULT_READING = Decoding(), Reading()
_BLOCK_PAIRS = 2048
_GPU_BATCH_TOKENS = 1 << 16
_GPU_THREADS = 3  # each holds a batch on the card, of up to 1.6 GB with LaBSE
_SWAP_REMEDY = "pass --swap if that is so, or --no-swap if it is not"
_LINES_TO_TELL_LANGUAGE = 50  # when each is answered by itself


class Aligner:
    """Made by `train` or `load`.

    A text is `Files`, (source, target) pairs of strings or of token lists, or a `Corpus`. Unless it is a pipe
    or an iterator, it is read and checked in full before the first result. `swap` says whether its sides are
    the opposite of the model's; left out, text that clearly fits better swapped is an error. Results always
    follow the text as given.
    """

    def __init__(self, model: Model, job: Job | None = None) -> None:
        self.model, self.job = model, job or Job.of(None, silent)
        self.checkpoint: PathLike | None = None  # the folder of one that saving should remove
        self.warned: set[str] = set()  # so that a server gives each warning once

    def save(self, folder: PathLike = DEFAULT_MODEL, *, force: bool = False) -> None:
        """Replace any model in `folder`, once the new one is whole. Losing a tuning on gold needs `force`."""
        check_type("the folder", folder, str | os.PathLike, "a path")
        if self.job.processes.gather(None):  # the main process, once it has heard from all the others
            store.save(self.model, folder, force)
            if self.checkpoint is not None:
                Path(self.checkpoint, CHECKPOINT).unlink(missing_ok=True)

    def training_corpus(self, *, subwords: str | None = None, keep_text: bool = False) -> Corpus:
        """Read the training files again; an error if they moved or changed."""
        return self.model.origin.read(Reading(subwords=subwords, keep_text=keep_text), self.job)

    def align(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> list[Links]:
        """Return each pair's sorted (source, target) links."""
        return list(self.stream(text, decoding, swap=swap))

    def stream(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> Iterator[Links]:
        """Like `align`, in memory that does not grow with the number of pairs."""
        for corpus in self.parts(text):
            yield from (links or [] for links in self.map(BatchAligner.links, corpus, decoding, swap))

    def lines(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> Iterator[str]:
        """Like `stream`, with each pair's links as a Pharaoh line, which is quicker."""
        for corpus in self.parts(text):
            yield from (line or "\n" for line in self.map(BatchAligner.lines, corpus, decoding, swap))

    def details(
        self,
        text: Pairs | Corpus,
        decoding: Decoding = _DEFAULT_DECODING,
        *,
        swap: bool | None = None,
        words: bool = False,
    ) -> Iterator[Aligned]:
        """Like `stream`, with each pair's tokens, a confidence for each link, and scores.

        With `words`, the results are over the model's own words, and not over the tokens as given. An
        apostrophe between two words is written with the shorter.
        """
        for block in self.blocks(text, decoding, swap=swap, words=words):
            yield from block.details(self.splitter(words))

    def spans(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> Iterator[AlignedSpans]:
        """Like `stream`, where each link joins two of the model's words, as ranges of characters."""
        for block in self.blocks(text, decoding, swap=swap, spans=True):
            yield from block.spans()

    def blocks(
        self,
        text: Pairs | Corpus,
        decoding: Decoding,
        *,
        swap: bool | None,
        words: bool = False,
        spans: bool = False,
    ) -> Iterator[AlignedBlock]:
        """Yield what `details` or `spans` would, as arrays for many pairs at a time."""
        words, locator = words or spans, Locator(self.model.origin.cut) if spans else None
        for corpus in self.parts(text, Reading(keep_text=True)):
            pairs = batched(_pairs(corpus, joined=words or corpus.subwords == "words"), _BLOCK_PAIRS)
            records = batched(self.map(BatchAligner.records, corpus, decoding, swap, words), _BLOCK_PAIRS)
            blocks = map(AlignedBlock.of, records, pairs)
            yield from map(locator, blocks) if locator else blocks

    def splitter(self, words: bool) -> Splitter:
        """Return the function that finds the words or the tokens of `details`."""
        return (
            partial(words_of_each, cut=self.model.origin.cut, apostrophes=True)
            if words
            else split_into_tokens
        )

    def answer(
        self,
        text: Pairs,
        decoding: Decoding = _DEFAULT_DECODING,
        *,
        swap: bool | None = None,
        spans: bool = False,
        **reading: Any,
    ) -> Iterator[Any]:
        """Like `details`, or `spans`, but each pair is answered before the next is read, as a server needs.

        One odd line must not stop a server, so unless `swap` is given, a pair that clearly fits better
        swapped is aligned that way. `reading` has the options of a `Corpus`.
        """
        for block in self.answer_blocks(text, decoding, swap, spans, Reading(**reading)):
            yield from block.spans() if spans else block.details()

    def answer_blocks(
        self, text: Pairs, decoding: Decoding, swap: bool | None, spans: bool, reading: Reading
    ) -> Iterator[AlignedBlock]:
        """Yield what `answer` would, as a block for each pair."""
        alone, opening = Aligner(self.model, Job(1)), list[tuple[str, str]]()
        list(alone.details([("a", "a")], decoding, swap=False))  # loads the kernels before anyone waits
        options = replace(self.model.origin.adapt(reading), keep_text=True)
        for line in excerpts(text, 1, options):
            corpus = Corpus(line, options, skip_checks=True, threads=1)
            backwards = is_swapped(self.model.languages, corpus.sides) if swap is None else swap
            if backwards and swap is None and "swap" not in alone.warned:
                alone.warned.add("swap")
                place = f"{line}, line {line.first + 1}"
                log.warning("%s: its sides seem exchanged, so it is aligned as such", place)
            if line.first < _LINES_TO_TELL_LANGUAGE:
                opening += [(other, one) if backwards else (one, other) for one, other in corpus.texts()]
            elif line.first == _LINES_TO_TELL_LANGUAGE:
                alone.oriented(Corpus(Excerpt(line.name, 0, iter(opening)), options, threads=1), swap=False)
            yield from alone.blocks(corpus, decoding, swap=backwards, spans=spans)

    def posteriors(
        self, text: Pairs | Corpus, direction: str = "both", *, swap: bool | None = None, words: bool = False
    ) -> Iterator[Floats]:
        """Yield each pair's (source, target) matrix of link probabilities; 0 by 0 if a side is empty."""
        decoding = Decoding("posterior", direction)
        found = (self.map(BatchAligner.posteriors, part, decoding, swap, words) for part in self.parts(text))
        return (np.zeros((0, 0), np.float32) if each is None else each for each in chain.from_iterable(found))

    def read(self, text: Pairs | Corpus, reading: Reading = _DEFAULT_READING) -> Corpus:
        """Read a text as the training text was read."""
        return as_corpus(text, self.model.origin.adapt(reading), self.job)

    def parts(self, text: Pairs | Corpus, reading: Reading = _DEFAULT_READING) -> Iterator[Corpus]:
        """Like `read`, but a text that may have no end comes a part at a time."""
        return in_parts(text, self.model.origin.adapt(reading), self.job)

    def oriented(self, corpus: Corpus, swap: bool | None) -> NumberedText:
        """Check a text's words, and return it with its sides in the model's order."""
        if swap is None:
            check_order(self.model.languages, corpus.sides, corpus.name, _SWAP_REMEDY)
        check_pieces(corpus, self.warned)
        # An encoder knows other languages too.
        if "encoder" not in self.model.stages and not self.was_trained_on(corpus):
            check_languages(corpus, self.model.languages[:: -1 if swap else 1], self.warned)
        return Swapped(corpus) if swap else corpus

    def is_backwards(self, corpus: Corpus, swap: bool | None) -> bool:
        """Say whether a gold's text is swapped. If `swap` is said of the gold, the text's words decide."""
        backwards = bool(swap) and is_swapped(self.model.languages, corpus.sides)
        self.oriented(corpus, backwards if swap else swap)
        return backwards

    def was_trained_on(self, corpus: Corpus) -> bool:
        return corpus.lines == self.model.origin.lines and corpus.fingerprint == self.model.origin.fingerprint

    def map[Result](
        self,
        method: _Method[Result],
        corpus: Corpus,
        decoding: Decoding,
        swap: bool | None,
        words: bool = False,
    ) -> Iterator[Result | None]:
        """Run a method on every batch, and yield each line's result, over its tokens or its `words`."""
        check_type("decoding", decoding, Decoding, "a Decoding")
        check_type("swap", swap, bool | np.bool_ | None, "True, False or None")
        aligner = BatchAligner(self.model, self.oriented(corpus, swap).sides, bool(swap), decoding)
        check_shared(corpus, self.job.processes)
        if not self.was_trained_on(corpus):
            with self.model.threaded():
                check_suspects_in_step(corpus, aligner.pair_scores)
        job, tokens = self.job, 0
        if self.model.device != CPU:
            job, tokens = job.at_most(_GPU_THREADS), _GPU_BATCH_TOKENS
        whole = not corpus.first_line and corpus.lines != PART_LINES

        def report(done: int) -> None:
            job.progress("aligning", corpus.first_line + done, corpus.lines if whole else None)

        def run(batch: Batch, maps: TokenMaps) -> list[Result]:
            own = (
                (TokenMap.of_words(batch.source.mask), TokenMap.of_words(batch.target.mask))
                if words
                else maps
            )
            return method(aligner, batch, own)

        yield from map_lines(corpus, run, job, tokens, report, self.model.threaded)


def _pairs(corpus: Corpus, joined: bool) -> Iterator[tuple[str, str]]:
    """Yield the text of each pair, perhaps with any subwords joined."""
    pairs, cut = corpus.lines_read(), corpus.reading.cut
    if joined and corpus.subwords:
        return ((joined_line(source, cut), joined_line(target, cut)) for source, target in pairs)
    return pairs


def load(
    folder: PathLike | None = DEFAULT_MODEL,
    *,
    encoder: PathLike | bool = True,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    processes: ProcessGroup = SINGLE_PROCESS,
) -> Aligner:
    """Open a stored model. `threads` defaults to one for each core.

    `encoder` is True for the one that the model was trained with, if any, False for none, or a name. With a
    name, `folder` may be None: the encoder then aligns with no trained model.
    """
    check_type("the folder", folder, str | os.PathLike | None, "a path")
    check_type("encoder", encoder, str | os.PathLike | bool, "True, False or a name")
    check_type("device", device, str, "a name")
    if folder is None and isinstance(encoder, bool):
        raise UsageError("give a model's folder, or an encoder's name")
    job = Job.of(threads, progress, processes)
    model = Model.untrained() if folder is None else store.load(folder)
    if encoder is False:
        if model.tuned_with_encoder:
            log.warning("the tuning on gold needs the encoder, so it is not used")
            model = replace(model, loglinear=None)
        model = model.with_stages(encoder=None)
    if not isinstance(encoder, bool):
        if "vae" in model.stages and model.stages["vae"].settings.units == "bpe":
            raise UsageError("--encoder scores words, so it cannot apply to a model with --units bpe")
        named = Encoder.named(encoder, choose_device(device, has_network=True), model.encoder)
        model = model.with_stages(encoder=named)
    return Aligner(model.on(choose_device(device, model.uses_torch)), job)
