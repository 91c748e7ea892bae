"""Adapters: low-rank changes to an encoder's linear layers (Hu et al., 2022).

They are named arrays. A layer's weights change by `NAME.up @ NAME.down`.
"""

from collections.abc import Mapping, Sequence
from importlib.resources import as_file, files

import numpy as np
import safetensors

from vaealign.arrays import Tensors
from vaealign.errors import VaealignError

GENERAL_FILE = "labse.safetensors"


def general_adapters(checksum: str) -> tuple[Tensors, int | None]:
    """Return the package's adapters and the number of layers that they use, if they are for these weights.

    benchmarks/make_adapters.py makes them.
    """
    with as_file(files(__package__) / GENERAL_FILE) as path, safetensors.safe_open(path, "numpy") as stored:
        if (facts := stored.metadata())["checksum"] != checksum:
            return {}, None
        return {key: stored.get_tensor(key) for key in stored.keys()}, int(facts["layers"])  # noqa: SIM118


def check_fit(adapters: Tensors, shapes: Mapping[str, Sequence[int]]) -> None:
    """Refuse adapters that are not for linear layers of these names and shapes."""
    for name in {key.rpartition(".")[0] for key in adapters}:
        up, down = (np.shape(adapters.get(f"{name}.{end}", 0)) for end in ("up", "down"))
        outputs, inputs = shapes.get(name, (-1, -1))
        if (up, down) != ((outputs, *up[1:2]), (*up[1:2], inputs)) or len(up) != 2:
            raise VaealignError(
                "the model's adapters do not fit its encoder; restore the model or train again"
            )


def summed(parts: Sequence[Tensors]) -> Tensors:
    """Return the adapters that make all of these changes. Their rank is the sum of the parts'."""
    return {
        key: np.concatenate([part[key] for part in parts if key in part], int(key.endswith(".up")))
        for key in sorted({key for part in parts for key in part})
    }


def averaged(parts: Sequence[Tensors]) -> Tensors:
    """Return the adapters that make the mean of these changes."""
    return {key: array / len(parts) if key.endswith(".up") else array for key, array in summed(parts).items()}
