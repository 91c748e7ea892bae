"""Training the two directions' VAEs together.

Each direction keeps to one thread, because autograd orders its sums by a counter that each thread has. The
two meet only in the decoders' gradients, and a sum of two has no order, so timing cannot change the model.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
import torch

from vaealign.corpus.batches import Batch, Ragged, Sentences
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.subwords import Subwords
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.progress import Progress
from vaealign.scores import Scorer, Scores
from vaealign.settings import VaeSettings
from vaealign.vae.adam import Adam
from vaealign.vae.model import Side, VaeModel, one_torch_thread
from vaealign.vae.network import Language, Spelt
from vaealign.vae.objective import Terms, terms

Result = TypeVar("Result")

_WARM_UP = 0.05  # of the steps
_MAX_GRADIENT = 4.0
_TYPICAL_TOKENS = 40  # in a pair; it only sets the scale of the gradient against its cap


def step_budget(pairs: int, settings: VaeSettings) -> int:
    """Small corpora need steps, not epochs, and the ceiling bounds the time on large ones."""
    return settings.steps or min(max(pairs // settings.batch_pairs, settings.min_steps), settings.max_steps)


def train_vae(
    corpus: Corpus, teacher: Scorer, settings: VaeSettings, seed: int, threads: int, progress: Progress
) -> VaeModel:
    random, steps = np.random.default_rng(seed), step_budget(corpus.pairs, settings)
    vocabularies = corpus.source, corpus.target
    sides = [_untrained(words, settings, random) for words in vocabularies]
    bags = [side.bags(words) for side, words in zip(sides, vocabularies)]
    networks = sides[0].network, sides[1].network
    learners = [_Learner(networks, settings, random), _Learner(networks[::-1], settings, random)]
    batches = (
        (tuple(map(Spelt.of, batch, bags)), teacher(batch))
        for batch in _batches(corpus, steps, settings, random)
    )
    with one_torch_thread(), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        workers = first, second if threads > 1 else first

        def both(method: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
            running = [worker.submit(method, *given) for worker, *given in zip(workers, learners, *arguments)]
            return map(Future.result, running)

        upcoming = next(batches)
        for step in range(1, steps + 1):
            (words, taught), done = upcoming, step / steps
            scoring = both(_Learner.score, (words, words[::-1]), taught, repeat(min(done, settings.share)))
            upcoming = next(batches)
            found = list(scoring)
            list(both(_Learner.differentiate, found, found[::-1]))
            cycle = min(done / _WARM_UP, (1 - done + 1 / steps) / (1 - _WARM_UP), 1)
            list(both(_Learner.update, repeat(cycle * settings.learning_rate)))
            progress("VAE", step * settings.batch_pairs, steps * settings.batch_pairs)
    return VaeModel(settings, sides, corpus.tokens / (corpus.tokens + settings.half_trust_tokens))


class _Learner:
    """Scores one direction, and updates the network of its given language, which comes first."""

    def __init__(
        self, networks: tuple[Language, Language], settings: VaeSettings, random: np.random.Generator
    ) -> None:
        self._networks, self._settings = networks, settings
        self._noise = torch.Generator().manual_seed(int(random.integers(2**63)))
        self._parameters = list(networks[0].parameters())
        self._optimiser = Adam(self._parameters)

    def score(self, words: tuple[Spelt, Spelt], teacher: Scores, share: float) -> Terms:
        return terms(self._networks, words, teacher, share, self._settings, self._noise)

    def differentiate(self, found: Terms, opposite: Terms) -> None:
        loss = found.loss(opposite.links, self._settings)
        torch.autograd.backward(loss / (_TYPICAL_TOKENS * self._settings.batch_pairs))

    def update(self, rate: float) -> None:
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT, foreach=True)
        self._optimiser.step(rate)


def _untrained(vocabulary: Vocabulary, settings: VaeSettings, random: np.random.Generator) -> Side:
    subwords = Subwords.learn(vocabulary, settings.pieces)
    draws = random.multinomial(settings.rivals, vocabulary.counts / vocabulary.counts.sum())
    drawn = np.flatnonzero(draws)
    bags = torch.from_numpy(subwords.bags([vocabulary.words[index] for index in drawn]))
    log_share = torch.from_numpy(np.log(draws[drawn] / settings.rivals)).float()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(random.integers(2**63)))
        return Side(subwords, Language(len(subwords), settings), bags, log_share)


def _batches(
    corpus: Corpus, steps: int, settings: VaeSettings, random: np.random.Generator
) -> Iterator[Batch]:
    """Endless random batches of similar lengths, from only as much of the corpus as the steps can use."""
    size = settings.batch_pairs
    stored = map(corpus.batch, corpus.sample(steps * size / corpus.pairs, random))
    source, target = (_joined(side) for side in zip(*stored))
    longest = np.maximum(source.lengths, target.lengths)
    usable = np.flatnonzero(longest <= max(settings.max_length, np.median(longest)))
    while True:
        rows = random.permutation(usable)[: max(len(usable) // size, 1) * size]
        rows = rows[np.argsort(longest[rows] + 2 * random.random(len(rows)))]
        for start in random.permutation(range(0, len(rows), size)):
            group = rows[start : start + size]
            room = min(len(group), max(1, settings.batch_tokens // longest[group].max()))
            group = group[: room - room % settings.rival_pairs or room]
            yield Batch(source.take(group), target.take(group))


def _joined(parts: tuple[Sentences, ...]) -> Ragged:
    ids = np.concatenate([part.ids[part.mask] for part in parts])
    return Ragged(ids, np.concatenate([part.lengths for part in parts]))
