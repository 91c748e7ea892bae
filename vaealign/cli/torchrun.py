"""Joining the other processes of a job, when torchrun started this one."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vaealign.errors import UsageError
from vaealign.formats.text import PathLike, display_name, is_stream
from vaealign.runtime.processes import SINGLE_PROCESS, ProcessGroup


@contextmanager
def joined() -> Iterator[ProcessGroup]:
    if not launched():
        yield SINGLE_PROCESS
        return
    from vaealign.runtime.distributed import DistributedGroup

    processes = DistributedGroup()
    if not processes.is_main:
        logging.getLogger("vaealign").setLevel(logging.ERROR)
    logging.getLogger(__name__).info("sharing the work among %d processes", processes.size)
    yield processes
    processes.leave()


def check_files(processes: ProcessGroup, *paths: PathLike) -> None:
    for path in paths if processes.size > 1 else ():
        if is_stream(path) and (path == "-" or os.path.exists(path)):
            raise UsageError(
                f"under torchrun every process reads the text, so {display_name(path)} must be a file"
            )


def launched() -> bool:
    """Say whether torchrun started this very process, and not another program that called it."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or not os.environ.keys() >= {"RANK", "MASTER_ADDR"}:
        return False
    with suppress(OSError):
        inherited = Path(f"/proc/{os.getppid()}/environ").read_bytes().split(b"\0")
        return not any(variable.startswith(b"TORCHELASTIC_RUN_ID=") for variable in inherited)
    return True
