"""Progress on standard error: bars on a terminal, and one line a stage in a log."""

import logging
import sys
from contextlib import ExitStack
from typing import Any

log = logging.getLogger(__name__)


class ProgressDisplay:
    def __init__(self) -> None:
        self._stage = ""
        self._bar: Any = None
        self._showing = ExitStack()

    def __enter__(self) -> ProgressDisplay:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __call__(self, stage: str, done: int, total: int | None, /) -> None:
        if stage != self._stage:
            self._close()
            self._stage = stage
            if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
                from tqdm.contrib.logging import tqdm_logging_redirect  # messages go above the bar

                bar = tqdm_logging_redirect(
                    desc=stage, total=total, unit=" pairs", unit_scale=True, leave=False
                )
                self._bar = self._showing.enter_context(bar)
            elif total is not None:
                log.info("%s: %s pairs", stage, f"{total:,}")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done == total:
                self._close()

    def _close(self) -> None:
        self._showing.close()
        self._bar = None
