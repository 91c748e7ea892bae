"""Aligning text with a trained model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from vaealign import store
from vaealign.arrays import Floats
from vaealign.corpus.batches import Batch
from vaealign.corpus.corpus import Corpus, as_corpus
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decode import decode, link_posteriors
from vaealign.errors import VaealignError
from vaealign.formats.bitext import Pairs
from vaealign.formats.text import PathLike
from vaealign.links import Links, swapped
from vaealign.loglinear.decoder import LogLinear
from vaealign.model import Model
from vaealign.progress import Progress, silent
from vaealign.scores import Scores
from vaealign.settings import DEFAULT_MODEL, DIRECTIONS, Decoding, check_choice
from vaealign.threads import thread_count

Result = TypeVar("Result")
_Job = Callable[[Batch], list[Result]]
_Sides = tuple[Vocabulary, Vocabulary]

_DEFAULT_DECODING = Decoding()

# Text counts as swapped if the other order fits better by this many nats a token, and in all.
_SWAP_GAIN, _SWAP_EVIDENCE = 1.0, 20.0


class Aligner:
    """Made by `train` or `load`.

    A text is `Files`, (source, target) pairs of strings or of token lists, or a `Corpus`. It is read and
    checked in full before the first result. `swap` says whether its sides are the opposite of the model's;
    left out, text that clearly fits better swapped is an error. Results always follow the text as given.
    """

    def __init__(self, model: Model, threads: int | None = None, progress: Progress = silent) -> None:
        self.model, self.threads, self.progress = model, thread_count(threads), progress

    def save(self, folder: PathLike = DEFAULT_MODEL, *, force: bool = False) -> None:
        """Replace any model in `folder`, once the new one is whole. Losing a tuning on gold needs `force`."""
        store.save(self.model, folder, force)

    def training_corpus(self) -> Corpus:
        """Read the training files again; an error if they moved or changed."""
        return self.model.origin.read(self.threads, self.progress)

    def align(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> list[Links]:
        """Each pair's sorted (source, target) links."""
        return list(self.stream(text, decoding, swap=swap))

    def stream(
        self, text: Pairs | Corpus, decoding: Decoding = _DEFAULT_DECODING, *, swap: bool | None = None
    ) -> Iterator[Links]:
        """Like `align`, in memory that does not grow with the number of pairs."""
        if decoding.decoder == "loglinear" or (decoding == _DEFAULT_DECODING and self.model.tuned_on_gold):
            results = self._map(self._searching, text, swap)
        else:
            results = self._map(partial(self._scoring, partial(decode, decoding=decoding)), text, swap)
        return (links or [] for links in results)

    def posteriors(
        self, text: Pairs | Corpus, direction: str = "both", *, swap: bool | None = None
    ) -> Iterator[Floats]:
        """Each pair's (source, target) matrix of link probabilities; 0 by 0 if a side is empty."""
        check_choice("direction", direction, DIRECTIONS)

        def matrices(forward: Scores, reverse: Scores) -> list[Floats]:
            padded = zip(
                link_posteriors(forward, reverse, direction), forward.given_words, reverse.given_words
            )
            return [matrix[:rows, :columns].copy() for matrix, rows, columns in padded]

        results = self._map(partial(self._scoring, matrices), text, swap)
        return (np.zeros((0, 0), np.float32) if matrix is None else matrix for matrix in results)

    def sides(self, corpus: Corpus, swap: bool | None) -> _Sides:
        """The corpus's vocabularies, in the model's order."""
        sides = corpus.source, corpus.target
        if swap is None:
            remedy = "pass --swap if that is so, or --no-swap if it is not"
            check_not_swapped((self.model.source, self.model.target), sides, corpus.name, remedy)
        return sides[::-1] if swap else sides

    def _scoring(
        self, function: Callable[[Scores, Scores], list[Result]], sides: _Sides, swap: bool
    ) -> _Job[Result]:
        scorer = self.model.scorer(*sides)
        return lambda batch: function(*(reversed(scorer(batch.swapped())) if swap else scorer(batch)))

    def _searching(self, sides: _Sides, swap: bool) -> _Job[Links]:
        search = (self.model.loglinear or LogLinear()).decoder(self.model.witness(*sides))
        return (
            (lambda batch: [sorted(swapped(links)) for links in search(batch.swapped())]) if swap else search
        )

    def _map(
        self, prepare: Callable[[_Sides, bool], _Job[Result]], text: Pairs | Corpus, swap: bool | None
    ) -> Iterator[Result | None]:
        corpus = as_corpus(text, self.threads, self.progress)
        job = prepare(self.sides(corpus, swap), bool(swap))
        with self.model.threaded():
            yield from corpus.map_lines(
                job, self.threads, lambda done: self.progress("aligning", done, corpus.lines)
            )


def seems_swapped(languages: _Sides, sides: tuple[Vocabulary, ...]) -> bool:
    """Whether the words of a text's one or two sides clearly belong to the opposite languages."""
    straight, crossed = (
        sum(map(Vocabulary.log_likelihood, order, sides)) for order in (languages, languages[::-1])
    )
    tokens = sum(side.counts.sum() for side in sides)
    return bool(crossed - straight > max(_SWAP_GAIN * tokens, _SWAP_EVIDENCE))


def check_not_swapped(languages: _Sides, sides: tuple[Vocabulary, ...], name: str, remedy: str) -> None:
    if seems_swapped(languages, sides):
        raise VaealignError(
            f"{name}: the words fit the model far better with source and target exchanged; {remedy}"
        )


def load(
    folder: PathLike = DEFAULT_MODEL, *, threads: int | None = None, progress: Progress = silent
) -> Aligner:
    """Open a stored model. `threads` defaults to one for each core."""
    return Aligner(store.load(folder), threads, progress)
