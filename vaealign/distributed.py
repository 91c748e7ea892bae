"""A team of the processes that torchrun starts."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from torch import distributed

from vaealign.errors import VaealignError
from vaealign.team import Team

Item = TypeVar("Item")

_PATIENCE = timedelta(hours=6)  # a member that dies is noticed at once; this is for one that is slow


@contextmanager
def talking() -> Iterator[None]:
    """gloo reports a lost member as a plain RuntimeError, which only its text tells apart."""
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error):
            raise
        raise VaealignError(
            f"another process of this job has stopped or cannot be reached: {error}"
        ) from error


class DistributedTeam(Team):
    """Counts and links are on the host, so they travel by gloo."""

    def __init__(self) -> None:
        with talking():
            distributed.init_process_group("gloo", timeout=_PATIENCE)
        self.rank, self.size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])

    def exchange(self, item: Item) -> list[Item]:
        items: list[Any] = [None] * self.size
        with talking():
            distributed.all_gather_object(items, item)
        return items

    def collect(self, item: Item) -> list[Item]:
        items: list[Any] = [None] * self.size * self.leads
        with talking():
            distributed.gather_object(item, items or None, dst=0)
        return items

    def leave(self) -> None:
        """Once all have finished, so that no member reports success for a job that failed."""
        self.exchange(None)
        gc.collect()  # a trainer that held on to the group would leave its threads to abort the exit
        distributed.destroy_process_group()
