"""Training the two directions together.

Each direction keeps to one thread, because autograd orders its sums by a counter that each thread has.
Their gradients are added in a fixed order, so timing cannot change the model.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
import torch

from vaealign.corpus.corpus import Corpus
from vaealign.corpus.units import Units, learn_inventory
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.progress import Progress, Record
from vaealign.scores import Scorer
from vaealign.settings import VaeSettings
from vaealign.torch_threads import one_torch_thread
from vaealign.vae.learner import Learner
from vaealign.vae.lessons import Lessons
from vaealign.vae.measures import reconstruction_accuracy
from vaealign.vae.model import Side, VaeModel
from vaealign.vae.network import Language
from vaealign.vae.objective import Objective
from vaealign.vae.softmax import weighted_bags

Result = TypeVar("Result")

_WARM_UP = 0.05  # of the steps
_RECORDS, _CHECKS = 100, 10  # in a whole training


class Trainer:
    """`model` starts untrained, and `run` changes it in place. `monolingual` has the source's text first."""

    def __init__(
        self, corpus: Corpus, monolingual: Sequence[Corpus | None], teacher: Scorer | None,
        settings: VaeSettings, seed: int,
    ) -> None:  # fmt: skip
        random = np.random.default_rng(seed)
        # The corpus's words keep their ids, which the teacher reads.
        vocabularies = [
            words.joined(text.source) if text else words
            for words, text in zip((corpus.source, corpus.target), monolingual)
        ]
        sides, self._units = zip(*(_untrained(words, settings, random) for words in vocabularies))
        self._learners = [_learner(given, generated, random) for given, generated in (sides, sides[::-1])]
        self._lessons = Lessons(corpus, monolingual, self._units, teacher, settings, random)
        trust = corpus.tokens / (corpus.tokens + settings.half_trust_tokens) if teacher else 1.0
        self.model = VaeModel(settings, list(sides), trust)

    def run(self, threads: int, progress: Progress, watch: Callable[[Record, bool], None] | None) -> None:
        """`watch` gets up to a hundred records, and is told which ten of them are worth slower measures."""
        settings, steps, lessons = self.model.settings, self._lessons.steps, iter(self._lessons)
        stage = "VAE" if settings.variational else "network"
        with one_torch_thread(), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
            workers = first, second if threads > 1 else first

            def both(method: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
                calls = zip(workers, self._learners, *arguments)
                return map(Future.result, [worker.submit(method, *given) for worker, *given in calls])

            upcoming = next(lessons)
            for step in range(1, steps + 1):
                current, done = upcoming, step / steps
                scoring = both(Learner.score, current, repeat(done))
                upcoming = next(lessons)
                found = list(scoring)
                gradients = list(both(Learner.differentiate, current, found, found[::-1]))
                cycle = min(done / _WARM_UP, (1 - done + 1 / steps) / (1 - _WARM_UP), 1)
                rate = settings.learning_rate * (cycle if settings.cycle else 1)
                list(both(Learner.update, repeat(gradients), repeat(rate)))
                progress(stage, step * settings.batch_pairs, steps * settings.batch_pairs)
                if watch and step * _RECORDS % steps < _RECORDS:
                    checking = step * _CHECKS % steps < _CHECKS
                    watch(self._record(step, checking), checking)

    def _record(self, step: int, checking: bool) -> Record:
        record: Record = {"step": step, "epoch": step / self._lessons.steps_per_epoch}
        for given, direction in enumerate(("forward", "reverse")):
            record[direction] = self._learners[given].meter.flush()
            if checking and self.model.settings.variational:
                network, sample = self.model.sides[given].network, self._lessons.parallel.sample(given)
                accuracy = reconstruction_accuracy(network, self._units[given], sample)
                record[direction]["reconstruction_accuracy"] = accuracy
        return record


def _untrained(words: Vocabulary, settings: VaeSettings, random: np.random.Generator) -> tuple[Side, Units]:
    inventory = learn_inventory(words, settings)
    units = Units(settings.units, inventory, words)
    shares = units.shares
    if settings.softmax == "sampled":
        shares = random.multinomial(settings.rivals, shares) / settings.rivals
    # The last bits of an orthogonal matrix depend on how many threads made it.
    with torch.random.fork_rng(devices=[]), one_torch_thread():
        torch.default_generator.manual_seed(int(random.integers(2**63)))
        return Side(inventory, Language(len(inventory), settings), *weighted_bags(units.bags, shares)), units


def _learner(given: Side, generated: Side, random: np.random.Generator) -> Learner:
    noise = torch.Generator().manual_seed(int(random.integers(2**63)))
    stored = [(side.rival_bags, side.rival_log_share) for side in (given, generated)]
    return Learner(Objective(given.network, generated.network.decoder, noise, stored))
