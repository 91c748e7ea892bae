"""A training step's gradients: from the two directions' threads, or from a group of processes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import repeat
from typing import Any

import torch
from torch import Tensor, distributed, nn

from vaealign.runtime.distributed import talking
from vaealign.stages.vae.direction_trainer import DirectionTrainer, Gradients
from vaealign.stages.vae.training_batches import TrainingBatch


class Directions:
    """Each keeps to one thread, because autograd orders its sums by a counter that each thread has.

    Their gradients are added in a fixed order, so timing cannot change the model.
    """

    def __init__(self, trainers: list[DirectionTrainer], workers: tuple[Executor, Executor]) -> None:
        self._trainers, self._workers = trainers, workers

    def start(self, training_batches: list[TrainingBatch], done: float) -> Callable[[], list[Gradients]]:
        """Begin on the gradients, and return the call that finishes them."""
        scoring = self._both(DirectionTrainer.score, training_batches, repeat(done))

        def finish() -> list[Gradients]:
            found = list(scoring)
            return list(self._both(DirectionTrainer.differentiate, training_batches, found, found[::-1]))

        return finish

    def update(self, gradients: list[Gradients], rate: float) -> None:
        list(self._both(DirectionTrainer.update, repeat(gradients), repeat(rate)))

    def _both[Result](self, method: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
        calls = zip(self._workers, self._trainers, *arguments)
        return map(Future.result, [worker.submit(method, *given) for worker, *given in calls])


class DistributedDirections(Directions):
    """Each process has a part of every batch, and DistributedDataParallel adds up their gradients."""

    def __init__(self, trainers: list[DirectionTrainer], workers: tuple[Executor, Executor]) -> None:
        super().__init__(trainers, workers)
        loss = _Loss(trainers)
        self._weights = list(loss.parameters())
        sparse = any(getattr(part, "sparse", False) for part in loss.modules())
        # NCCL takes only dense gradients, and a card for each process.
        use_nccl = self._weights[0].is_cuda and _cards_suffice(self._weights[0].device) and not sparse
        with talking():
            group = distributed.new_group(backend="nccl") if use_nccl else None
            self._loss = nn.parallel.DistributedDataParallel(loss, process_group=group)

    def start(self, training_batches: list[TrainingBatch], done: float) -> Callable[[], list[Gradients]]:
        return self._workers[0].submit(self._differentiate, training_batches, done).result

    def _differentiate(self, training_batches: list[TrainingBatch], done: float) -> list[Gradients]:
        self._loss.zero_grad()
        unused = {weight for trainer in self._trainers for weight in trainer.unused_weights(done)}
        with talking():
            # DistributedDataParallel takes the mean of the gradients, and we want their sum.
            (self._loss(training_batches, done, unused) * distributed.get_world_size()).backward()
        used = (weight for weight in self._weights if weight not in unused)
        return [{weight: weight.grad for weight in used if weight.grad is not None}]


class _Loss(nn.Module):
    def __init__(self, trainers: list[DirectionTrainer]) -> None:
        super().__init__()
        self._trainers = trainers
        self.networks = nn.ModuleList(trainer.objective.encoder for trainer in trainers)

    def forward(self, training_batches: list[TrainingBatch], done: float, unused: set[Tensor]) -> Tensor:
        found = list(map(DirectionTrainer.score, self._trainers, training_batches, repeat(done)))
        forward, reverse = map(DirectionTrainer.loss, self._trainers, training_batches, found, found[::-1])
        return forward + reverse + 0 * sum(weight.sum() for weight in unused)  # every weight must report


def _cards_suffice(device: torch.device) -> bool:
    cards: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(cards, str(torch.cuda.get_device_properties(device).uuid))
    return distributed.is_nccl_available() and len(set(cards)) == len(cards)
