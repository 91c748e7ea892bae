"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Tensors = dict[str, Array]
# A numpy array, or a torch tensor where it may be on a GPU. Code that takes one keeps to what both can do.
Anywhere = Any


def on_host(values: Anywhere) -> Array:
    return values if isinstance(values, np.ndarray) else values.cpu().numpy()
