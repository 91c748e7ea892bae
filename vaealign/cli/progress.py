"""Progress on standard error: bars on a terminal, and one line a stage in a log."""

import logging
import sys
from typing import Any

log = logging.getLogger(__name__)


class ProgressDisplay:
    def __init__(self) -> None:
        self._stage = ""
        self._bar: Any = None

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __call__(self, stage: str, done: int, total: int | None, /) -> None:
        if stage != self._stage:
            self._close()
            self._stage = stage
            if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
                from tqdm import tqdm

                self._bar = tqdm(desc=stage, total=total, unit=" pairs", unit_scale=True, leave=False)
            elif total is not None:
                log.info("%s: %s pairs", stage, f"{total:,}")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done == total:
                self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
