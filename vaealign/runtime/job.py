"""How a job runs: its threads, its processes and its report of progress, as one value."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from vaealign.errors import UsageError, check_type
from vaealign.runtime.cores import usable_cores
from vaealign.runtime.processes import SINGLE_PROCESS, ProcessGroup

Record = dict[str, Any]  # one line of the training log; docs/formats.md has its keys
Progress = Callable[[str, int, int | None], None]  # is told a stage, the pairs done, and any known total


def silent(stage: str, done: int, total: int | None, /) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Job:
    threads: int = 1
    progress: Progress = silent
    processes: ProcessGroup = SINGLE_PROCESS

    @classmethod
    def of(cls, threads: int | None, progress: Progress, processes: ProcessGroup = SINGLE_PROCESS) -> Job:
        """Make a job from the API's arguments, after checking them. No `threads` means one for each core."""
        check_type("progress", progress, Callable, "a function")
        if threads is None:
            threads = max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)  # under torchrun
        if not isinstance(threads, Integral) or threads < 1:
            raise UsageError(f"--threads must be a whole number of at least 1, not {threads!r}")
        return cls(int(threads), progress, processes)

    def at_most(self, threads: int) -> Job:
        return replace(self, threads=max(min(self.threads, threads), 1))

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Apply a function that releases the GIL to each item, on the threads, and yield in order."""
        return self._map(function, items, self.threads, 3 * self.threads)

    def in_turn[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Like `map`, for a function with a state. It takes one item at a time, while the caller goes on."""
        return self._map(function, items, 1, 1)

    def _map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
    ) -> Iterator[Result]:
        if self.threads == 1:
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(threads)
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


class Worker:
    """Makes calls in order, on a thread of its own if the job has several. At most `backlog` are waiting."""

    def __init__(self, job: Job, backlog: int) -> None:
        self._pool = ThreadPoolExecutor(1) if job.threads > 1 else None
        self._backlog, self._pending = backlog, deque[Future[object]]()

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        if self._pool is None:
            function(*arguments)
        else:
            self._pending.append(self._pool.submit(function, *arguments))
            self.wait(self._backlog)

    def wait(self, left: int = 0) -> None:
        """Wait until no more than this many calls are left, and raise the error of any that failed."""
        while len(self._pending) > left:
            self._pending.popleft().result()
