"""How long jobs report their progress."""

from typing import Any, Protocol

Record = dict[str, Any]  # one line of the training log; docs/formats.md has its keys


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int | None, /) -> None:
        """`done` pairs of `stage` are finished, out of `total` if that is known."""


def silent(stage: str, done: int, total: int | None, /) -> None:
    """Report nothing."""
