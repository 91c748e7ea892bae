"""Aligning text with a trained model."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import TypeVar

import numpy as np

from vaealign import store
from vaealign.arrays import Floats
from vaealign.batch_aligner import BatchAligner
from vaealign.checkpoint import CHECKPOINT
from vaealign.corpus.batches import Batch
from vaealign.corpus.corpus import PART_LINES, Corpus, as_corpus, in_parts
from vaealign.corpus.lines import map_lines
from vaealign.corpus.swaps import SwapWatch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.devices import choose_device
from vaealign.encoder.evidence import Encoder
from vaealign.errors import UsageError
from vaealign.formats.bitext import Pairs, excerpts
from vaealign.formats.pieces import join_pieces, over_pieces
from vaealign.formats.text import PathLike, split_tokens
from vaealign.links import NOT_ALIGNED, Aligned, Links
from vaealign.model import Model
from vaealign.progress import Progress, silent
from vaealign.settings import CPU, DEFAULT_MODEL, Decoding
from vaealign.team import ALONE, Team
from vaealign.threads import thread_count

Result = TypeVar("Result")

_DEFAULT_DECODING = Decoding()
_GPU_BATCH_TOKENS = 1 << 16
_SWAP_REMEDY = "pass --swap if that is so, or --no-swap if it is not"


class Aligner:
    """Made by `train` or `load`.

    A text is `Files`, (source, target) pairs of strings or of token lists, or a `Corpus`. Unless it is a pipe
    or an iterator, it is read and checked in full before the first result. `swap` says whether its sides are
    the opposite of the model's; left out, text that clearly fits better swapped is an error. Results always
    follow the text as given.
    """

    def __init__(
        self, model: Model, threads: int | None = None, progress: Progress = silent, team: Team = ALONE
    ) -> None:
        self.model, self.threads, self.progress, self.team = model, thread_count(threads), progress, team
        self.checkpoint: PathLike | None = None  # the folder of one that saving should remove
        self.warned: set[str] = set()  # so that a server is told of each doubt once

    def save(self, folder: PathLike = DEFAULT_MODEL, *, force: bool = False) -> None:
        """Replace any model in `folder`, once the new one is whole. Losing a tuning on gold needs `force`."""
        if self.team.collect(None):  # the leader, once it has heard from all the others
            store.save(self.model, folder, force)
            if self.checkpoint is not None:
                Path(self.checkpoint, CHECKPOINT).unlink(missing_ok=True)

    def training_corpus(self, *, subwords: str | None = None, keep_text: bool = False) -> Corpus:
        """Read the training files again; an error if they moved or changed."""
        return self.model.origin.read(self.threads, self.progress, subwords, keep_text)

    def align(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> list[Links]:
        """Each pair's sorted (source, target) links."""
        return list(self.stream(text, decoding, swap=swap))

    def stream(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> Iterator[Links]:
        """Like `align`, in memory that does not grow with the number of pairs."""
        for corpus in self._parts(text):
            results = (links or [] for links in self._map(BatchAligner.links, corpus, decoding, swap))
            if corpus.subwords == "pieces":
                spread = (over_pieces(dict.fromkeys(a), *pair) for a, pair in zip(results, corpus.texts()))
                results = (list(links) for links in spread)
            yield from results

    def details(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> Iterator[Aligned]:
        """Like `stream`, with each pair's tokens, a confidence for each link, and scores."""
        for corpus in self._parts(text, keep_text=True):
            pairs = corpus.texts()
            for found, pair in zip(self._map(BatchAligner.details, corpus, decoding, swap), pairs):
                yield _with_tokens(
                    found or NOT_ALIGNED._replace(links=[], confidences=[]), pair, corpus.subwords
                )

    def answer(
        self, text: Pairs, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None,
        skip_long: bool = False, subwords: str | None = None,
    ) -> Iterator[Aligned]:  # fmt: skip
        """Like `details`, but each pair is answered before the next is read, as a server needs."""
        alone, watch = Aligner(self.model, 1), SwapWatch(self.model.languages)
        list(alone.details([("a", "a")], decoding, swap=False))  # loads the kernels before anyone waits
        for line in excerpts(text, 1, skip_long):
            corpus = Corpus(line, subwords=subwords or self.model.origin.subwords, keep_text=True, threads=1)
            if swap is None:
                watch.add(corpus.sides).check(corpus.name, _SWAP_REMEDY)
            yield from alone.details(corpus, decoding, swap=bool(swap))

    def posteriors(
        self, text: Pairs | Corpus, direction: str = "both", *, swap: bool | None = None
    ) -> Iterator[Floats]:
        """Each pair's (source, target) matrix of link probabilities; 0 by 0 if a side is empty."""
        matrices = partial(self._posteriors, decoding=Decoding("posterior", direction), swap=swap)
        return chain.from_iterable(map(matrices, self._parts(text)))

    def _posteriors(self, corpus: Corpus, decoding: Decoding, swap: bool | None) -> Iterator[Floats]:
        pairs = corpus.texts() if corpus.subwords == "pieces" else repeat(())
        for matrix, pair in zip(self._map(BatchAligner.posteriors, corpus, decoding, swap), pairs):
            if matrix is None:
                yield np.zeros((0, 0), np.float32)
                continue
            for axis, line in enumerate(pair):
                matrix = matrix.repeat(join_pieces(line)[1], axis)
            yield matrix

    def read(self, text: Pairs | Corpus, keep_text: bool = False) -> Corpus:
        """As the training text was read, with regard to subwords."""
        return as_corpus(text, self.threads, self.progress, self.model.origin.subwords, keep_text)

    def sides(self, corpus: Corpus, swap: bool | None) -> tuple[Vocabulary, Vocabulary]:
        """The corpus's vocabularies in the model's order, after the checks of its words."""
        if swap is None:
            SwapWatch(self.model.languages).add(corpus.sides).check(corpus.name, _SWAP_REMEDY)
        corpus.warn(self.warned)
        return corpus.sides[::-1] if swap else corpus.sides

    def is_backwards(self, corpus: Corpus, swap: bool | None) -> bool:
        """Where `swap` is said of a gold, the words show whether it is also true of the gold's text."""
        self.sides(corpus, swap)
        return bool(swap) and SwapWatch(self.model.languages).add(corpus.sides).swapped

    def _parts(self, text: Pairs | Corpus, keep_text: bool = False) -> Iterator[Corpus]:
        subwords = self.model.origin.subwords
        return in_parts(text, self.progress, subwords=subwords, keep_text=keep_text, threads=self.threads)

    def _map(
        self, method: Callable[[BatchAligner, Batch], list[Result]], corpus: Corpus, decoding: Decoding,
        swap: bool | None,
    ) -> Iterator[Result | None]:  # fmt: skip
        job = partial(method, BatchAligner(self.model, self.sides(corpus, swap), bool(swap), decoding))
        corpus.check_shared(self.team)
        tokens = 0 if self.model.device == CPU else _GPU_BATCH_TOKENS
        whole = not corpus.first_line and corpus.lines != PART_LINES

        def report(done: int) -> None:
            self.progress("aligning", corpus.first_line + done, corpus.lines if whole else None)

        with self.model.threaded():
            yield from map_lines(corpus, job, self.threads, self.team, tokens, report)


def _with_tokens(found: Aligned, pair: tuple[str, str], subwords: str | None) -> Aligned:
    if subwords == "pieces":
        spread = over_pieces(dict(zip(found.links, found.confidences)), *pair)
        found = found._replace(links=list(spread), confidences=list(spread.values()))
    source, target = (join_pieces(line)[0] if subwords == "words" else split_tokens(line) for line in pair)
    return Aligned(source, target, *found[2:])


def load(
    folder: PathLike | None = DEFAULT_MODEL, *, encoder: PathLike | bool = True, threads: int | None = None,
    device: str = "auto", progress: Progress = silent, team: Team = ALONE,
) -> Aligner:  # fmt: skip
    """Open a stored model. `threads` defaults to one for each core.

    `encoder` is True for the one that the model was trained with, if any, False for none, or a name. With a
    name, `folder` may be None: the encoder then aligns with no trained model.
    """
    if folder is None and isinstance(encoder, bool):
        raise UsageError("give a model's folder, or an encoder's name")
    model = Model.untrained() if folder is None else store.load(folder)
    if encoder is not True and bool(encoder) != bool(model.encoder) and not model.tuned_on_gold:
        model.loglinear = None  # the general weights differ with an encoder, and a tuning stays near them
    if encoder is False:
        model.encoder = None
    elif encoder is not True and model.vae and model.vae.settings.units == "bpe":
        raise UsageError("--encoder scores words, so it cannot apply to a model with --units bpe")
    model.move(choose_device(device, model.has_network or not isinstance(encoder, bool)))
    if not isinstance(encoder, bool):
        model.encoder = Encoder.named(encoder, model.device)
    elif model.encoder:
        model.encoder.open(model.device)
    return Aligner(model, threads, progress, team)
