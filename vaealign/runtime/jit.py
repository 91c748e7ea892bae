"""The one way that kernels are compiled: at first use, cached on disk, free of the GIL."""

import logging
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def cached[Function: Callable[..., Any]](
    jit: Callable[..., Any], **options: Any
) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        try:
            compiled = jit(cache=True, **options)(function)
        except RuntimeError:  # no folder is writable, as in a read-only container
            return cast(Function, jit(**options)(function))
        if hasattr(compiled, "_cache"):  # a simulated kernel has none
            compiled._cache = _SafeCache(compiled._cache)
        return cast(Function, compiled)

    return decorate


class _SafeCache:
    """numba's cache of one kernel, which here is never stale and never stops a run."""

    def __init__(self, cache: Any) -> None:
        self._cache = cache
        # numba watches only the kernel's own file, and not those of the functions and types that it uses.
        cache._cache_file._source_stamp = _package_checksum()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return self._cache.load_overload(*arguments)
        except Exception:  # a file that was cut short, or names a class that is gone
            with suppress(OSError):
                self._cache.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # as on a full disk; the kernel is compiled again next time
            self._cache.save_overload(*arguments)


@cache
def _package_checksum() -> int:
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))))


kernel = cached(numba.njit, **_OPTIONS)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a part of a kernel that runs too often to be worth a call."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def kernel_with_parts[Function: Callable[..., Any]](
    function: Function, parts: Iterable[Callable[..., Any]]
) -> Function:
    """Compile a function that calls plain functions, and leave those as they are for Python."""
    for part in parts:
        register_jitable(forceinline=True, **_OPTIONS)(part)
    return kernel(function)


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
