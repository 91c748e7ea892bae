"""The state of an unfinished training, from which `--resume` goes on to the very same model."""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from vaealign import __version__
from vaealign.arrays import Tensors, joined, json_array, named, part
from vaealign.errors import VaealignError
from vaealign.formats.model_files import CHECKPOINT, MANIFEST
from vaealign.formats.output import replacing, writing
from vaealign.formats.text import PathLike
from vaealign.runtime.processes import ProcessGroup

log = logging.getLogger(__name__)

LEAST_SECONDS = 5.0  # between two checkpoints
_REST = 50  # and this many times as long as the last one took


class Checkpoint:
    """Stages say what to `keep`, and `offer` moments at which it is whole. Without a folder it does nothing.

    `identity` has everything that decides the model, under the names that a message should give.
    """

    def __init__(self, folder: PathLike | None, identity: dict[str, Any], processes: ProcessGroup) -> None:
        self._path, self._processes = None if folder is None else Path(folder, CHECKPOINT), processes
        identity = {"version": __version__, "number of processes": processes.size} | identity
        self._identity = json.loads(json.dumps(identity))
        self._states: dict[str, Callable[[], Tensors]] = {}
        self._restored: Tensors = {}
        self._due = time.monotonic() + LEAST_SECONDS

    def resume(self) -> bool:
        """Read the checkpoint, and say whether there was one."""
        assert self._path is not None
        stored = self._processes.all_gather(self._read(self._path) if self._processes.is_main else {})[0]
        self._restored = part(stored, "0") | part(stored, str(self._processes.rank))
        return bool(stored)

    def restored(self, stage: str) -> Tensors:
        """Return a stage's saved state, which is empty unless training resumes in or after that stage."""
        found = part(self._restored, stage)
        self._restored = {key: array for key, array in self._restored.items() if key.split(".")[0] != stage}
        return found

    def keep(self, stage: str, state: Callable[[], Tensors] | None) -> None:
        self._states[stage] = state or dict

    def offer(self) -> None:
        begin = time.monotonic()
        if self._path is None or not self._processes.all_gather(begin >= self._due)[0]:
            return
        mine = joined({name: state() for name, state in self._states.items()})
        if states := self._processes.gather(mine):
            tensors = {"job": json_array(self._identity)}
            for rank, state in enumerate(states):
                own = {key: a for key, a in state.items() if not (rank and np.array_equal(a, mine[key]))}
                tensors |= named(str(rank), own)
            with writing(self._path.parent):
                self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path, in_folder=True, like=self._path.with_name(MANIFEST)) as stream:
                stream.write(safetensors.numpy.save(tensors | {"sha256": json_array(_checksum(tensors))}))
        self._due = time.monotonic() + max(LEAST_SECONDS, _REST * (time.monotonic() - begin))

    def _read(self, path: Path) -> Tensors:
        if not path.exists():
            return {}
        remedy = "leave out --resume to start again"
        try:
            tensors = safetensors.numpy.load(path.read_bytes())
            if json.loads(tensors.pop("sha256").tobytes()) != _checksum(tensors):
                raise ValueError
            job = json.loads(tensors["job"].tobytes())
        except SafetensorError, KeyError, ValueError:
            raise VaealignError(f"{path} is damaged; {remedy}") from None
        for name, value in self._identity.items():
            if job.get(name) != value:
                raise VaealignError(f"{path} is from a training that differs in its {name}; {remedy}")
        log.info("resuming from %s", path)
        return tensors


def _checksum(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for key, array in sorted(tensors.items()):
        digest.update(f"{key} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
