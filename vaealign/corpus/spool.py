"""Arrays kept on disk, so that memory does not grow with the corpus."""

import tempfile
import threading
import weakref
from typing import Any

import numpy as np

from vaealign.arrays import Array
from vaealign.formats.output import writing

_IN_MEMORY = 1 << 24


class Spool:
    """A list of tuples of arrays. Its file has no name, so it goes when the process does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._records: list[tuple[int, list[tuple[tuple[int, ...], np.dtype[Any]]]]] = []

    def __len__(self) -> int:
        return len(self._records)

    def append(self, *arrays: Array) -> None:
        with self._lock, writing("a temporary file (TMPDIR names their folder)"):
            self._records.append((self._file.seek(0, 2), [(array.shape, array.dtype) for array in arrays]))
            for array in arrays:
                self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()

    def __getitem__(self, index: int) -> list[Array]:
        offset, layout = self._records[index]
        arrays = [np.empty(shape, dtype) for shape, dtype in layout]
        with self._lock:
            self._file.seek(offset)
            for array in arrays:
                self._file.readinto(array.data)
        return arrays
