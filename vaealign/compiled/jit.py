"""The one way that kernels are compiled: at first use, cached on disk, free of the GIL."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def cached(jit: Callable[..., Any], **options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        try:
            return cast(Function, jit(cache=True, **options)(function))
        except RuntimeError:  # no folder is writable, as in a read-only container
            return cast(Function, jit(**options)(function))

    return decorate


kernel = cached(numba.njit, **_OPTIONS)


def inlined(function: Function) -> Function:
    """A part of a kernel that runs too often to be worth a call."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. A kernel found in the cache raises no event."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("vaealign"):
            self.given = True
            logging.getLogger(__name__).info("compiling kernels for this machine; later runs reuse them")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
