"""A group of the processes that torchrun starts."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from torch import distributed

from vaealign.errors import VaealignError
from vaealign.runtime.processes import ProcessGroup

_PATIENCE = timedelta(hours=6)  # a process that dies is noticed at once; this is for one that is slow


@contextmanager
def talking() -> Iterator[None]:
    """Turn the loss of another process into a clear error.

    gloo raises a plain RuntimeError, which only its text tells apart.
    """
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error):
            raise
        raise VaealignError(
            f"another process of this job has stopped or cannot be reached: {error}"
        ) from error


class DistributedGroup(ProcessGroup):
    """Counts and links are on the host, so they travel by gloo."""

    def __init__(self) -> None:
        with talking():
            distributed.init_process_group("gloo", timeout=_PATIENCE)
        self.rank, self.size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])

    def all_gather[Item](self, item: Item) -> list[Item]:
        items: list[Any] = [None] * self.size
        with talking():
            distributed.all_gather_object(items, item)
        return items

    def gather[Item](self, item: Item) -> list[Item]:
        items: list[Any] = [None] * self.size * self.is_main
        with talking():
            distributed.gather_object(item, items or None, dst=0)
        return items

    def leave(self) -> None:
        """Leave the group once all have finished, so that none reports success for a failed job."""
        self.all_gather(None)
        gc.collect()  # a trainer that held on to the group would leave its threads to abort the exit
        distributed.destroy_process_group()
