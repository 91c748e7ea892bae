"""Output files that are replaced only when whole."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from vaealign.errors import VaealignError
from vaealign.formats.text import PathLike

_COMPRESSIONS = ("gz", "xz", "bz2", "zst")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device has nothing to lose
        with open(path, "wb") as stream:
            yield stream
        return
    final = Path(os.path.realpath(path))
    partial = final.with_name(f".vaealign-{os.urandom(6).hex()}.partial")
    try:
        stream = open(partial, "xb")  # noqa: SIM115
    except OSError as error:
        raise VaealignError(f"cannot write {path}: {error.strerror}") from error
    try:
        with stream:
            with suppress(FileNotFoundError):
                shutil.copymode(final, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def open_output(path: PathLike | None) -> Iterator[TextIO]:
    """A text file, compressed if its name says so. None and "-" are standard output."""
    if path in (None, "-", "/dev/stdout"):
        yield sys.stdout
        return
    assert path is not None
    with replacing(path) as raw:
        if (suffix := Path(path).suffix[1:]) in _COMPRESSIONS:
            with xopen(raw, "wt", threads=0, format=suffix, newline="\n") as packed:
                yield packed
        else:
            text = io.TextIOWrapper(raw, "utf-8", newline="\n")
            yield text
            text.detach()
