"""A training step's gradients: from the two directions' threads, or from a team of processes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import repeat
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from vaealign.distributed import talking
from vaealign.vae.learner import Gradients, Learner
from vaealign.vae.lessons import Lesson

Result = TypeVar("Result")


class Directions:
    """Each keeps to one thread, because autograd orders its sums by a counter that each thread has.

    Their gradients are added in a fixed order, so timing cannot change the model.
    """

    def __init__(self, learners: list[Learner], workers: tuple[Executor, Executor]) -> None:
        self._learners, self._workers = learners, workers

    def start(self, lessons: list[Lesson], done: float) -> Callable[[], list[Gradients]]:
        """Begins on the gradients, and returns the call that finishes them."""
        scoring = self._both(Learner.score, lessons, repeat(done))

        def finish() -> list[Gradients]:
            found = list(scoring)
            return list(self._both(Learner.differentiate, lessons, found, found[::-1]))

        return finish

    def update(self, gradients: list[Gradients], rate: float) -> None:
        list(self._both(Learner.update, repeat(gradients), repeat(rate)))

    def _both(self, method: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
        calls = zip(self._workers, self._learners, *arguments)
        return map(Future.result, [worker.submit(method, *given) for worker, *given in calls])


class DistributedDirections(Directions):
    """Each process has a part of every batch, and DistributedDataParallel adds up their gradients."""

    def __init__(self, learners: list[Learner], workers: tuple[Executor, Executor]) -> None:
        super().__init__(learners, workers)
        loss = _Loss(learners)
        self._weights = list(loss.parameters())
        sparse = any(getattr(part, "sparse", False) for part in loss.modules())
        # NCCL takes only dense gradients, and a card for each process.
        apart = self._weights[0].is_cuda and _cards_suffice(self._weights[0].device) and not sparse
        with talking():
            group = distributed.new_group(backend="nccl") if apart else None
            self._loss = nn.parallel.DistributedDataParallel(loss, process_group=group)

    def start(self, lessons: list[Lesson], done: float) -> Callable[[], list[Gradients]]:
        return self._workers[0].submit(self._differentiate, lessons, done).result

    def _differentiate(self, lessons: list[Lesson], done: float) -> list[Gradients]:
        self._loss.zero_grad()
        idle = {weight for learner in self._learners for weight in learner.idle_weights(done)}
        with talking():
            (self._loss(lessons, done, idle) * distributed.get_world_size()).backward()  # it takes their mean
        return [
            {
                weight: weight.grad
                for weight in self._weights
                if weight.grad is not None and weight not in idle
            }
        ]


class _Loss(nn.Module):
    def __init__(self, learners: list[Learner]) -> None:
        super().__init__()
        self._learners = learners
        self.networks = nn.ModuleList(learner.objective.encoder for learner in learners)

    def forward(self, lessons: list[Lesson], done: float, idle: set[Tensor]) -> Tensor:
        found = list(map(Learner.score, self._learners, lessons, repeat(done)))
        forward, reverse = map(Learner.loss, self._learners, lessons, found, found[::-1])
        return forward + reverse + 0 * sum(weight.sum() for weight in idle)  # every weight must report


def _cards_suffice(device: torch.device) -> bool:
    cards: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(cards, str(torch.cuda.get_device_properties(device).uuid))
    return distributed.is_nccl_available() and len(set(cards)) == len(cards)
