"""Joining the other processes of a job, when torchrun started this one."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vaealign.errors import UsageError
from vaealign.formats.text import PathLike, display_name, is_stream
from vaealign.team import ALONE, Team


@contextmanager
def joined() -> Iterator[Team]:
    if not _launched():
        yield ALONE
        return
    from vaealign.distributed import DistributedTeam

    team = DistributedTeam()
    if not team.leads:
        logging.getLogger("vaealign").setLevel(logging.ERROR)
    logging.getLogger(__name__).info("sharing the work among %d processes", team.size)
    yield team
    team.leave()


def check_files(team: Team, *paths: PathLike) -> None:
    for path in paths if team.size > 1 else ():
        if is_stream(path) and (path == "-" or os.path.exists(path)):
            raise UsageError(
                f"under torchrun every process reads the text, so {display_name(path)} must be a file"
            )


def _launched() -> bool:
    """Another program's worker hands its variables down to a vaealign that it calls, which works alone."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or not os.environ.keys() >= {"RANK", "MASTER_ADDR"}:
        return False
    with suppress(OSError):
        inherited = Path(f"/proc/{os.getppid()}/environ").read_bytes().split(b"\0")
        return not any(variable.startswith(b"TORCHELASTIC_RUN_ID=") for variable in inherited)
    return True
