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
from vaealign.formats.locks import held, remove_abandoned
from vaealign.formats.text import PathLike

_COMPRESSIONS = ("gz", "xz", "bz2", "zst")
_PARTIAL = ".vaealign-{}.partial"
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def writing(name: PathLike) -> Iterator[None]:
    """Names the place in a failure to write, such as a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise VaealignError(f"cannot write {name}: {error.strerror or error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block succeeds."""
    if os.fspath(path).startswith(_DESCRIPTORS) or (os.path.exists(path) and not os.path.isfile(path)):
        with writing(path), open(path, "ab") as stream:  # a stream or a device cannot be replaced
            yield stream
        return
    final = Path(os.path.realpath(path))
    partial = final.with_name(_PARTIAL.format(os.urandom(6).hex()))
    with writing(path):
        remove_leftovers(final.parent)
        with held(partial) as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(final, partial)
            with open(stream.fileno(), "wb", closefd=False) as own:  # the caller may close it
                yield own
            os.fsync(stream.fileno())
            partial.replace(final)


def remove_leftovers(folder: Path) -> None:
    """The partial files of runs that were killed."""
    remove_abandoned(folder, _PARTIAL.format("[0-9a-f]" * 12))


@contextmanager
def open_output(path: PathLike | None) -> Iterator[TextIO]:
    """A text file, compressed if its name says so. None and "-" are standard output."""
    if path is None or path == "-":
        yield sys.stdout
        return
    with replacing(path) as raw:
        if (suffix := Path(path).suffix[1:]) in _COMPRESSIONS:
            with xopen(raw, "wt", threads=0, format=suffix, newline="\n") as packed:
                yield packed
        else:
            text = io.TextIOWrapper(raw, "utf-8", newline="\n")
            yield text
            text.detach()
