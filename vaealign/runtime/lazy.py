"""Kernels for the commands that must start at once on a small file, as loading numba takes half a second."""

import sys
import threading
from collections.abc import Callable
from typing import Any


class LazyKernel:
    """A function that runs as plain Python until it has had enough work to repay compiling it.

    Work is the length of the first argument, and `patience` is how much of it Python does. `parts` are the
    functions that it calls. Arrays are the standard library's, which both Python and numba index quickly.
    """

    def __init__(self, function: Callable[..., Any], patience: int, *parts: Callable[..., Any]) -> None:
        self._function, self._patience, self._parts = function, patience, parts
        self._compiled: Callable[..., Any] | None = None
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        self._patience -= len(arguments[0])
        return self.choose(self._patience < 0 or "numba" in sys.modules)(*arguments)

    def choose(self, compiled: bool) -> Callable[..., Any]:
        if not compiled:
            return self._function
        with self._lock:
            if self._compiled is None:
                from vaealign.runtime.jit import kernel_with_parts

                self._compiled = kernel_with_parts(self._function, self._parts)
        return self._compiled
