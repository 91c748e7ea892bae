"""What the link scorer sees of an encoder: the cosines at a cell, beside it, and in its row and column."""

import numpy as np

from vaealign.arrays import Floats
from vaealign.decoding.evidence import Cells, Evidence

# Three numbers are the same with the sides exchanged, and the rest are twins.
SIMILARITY_NUMBERS = 13
SWAPPED_SIMILARITY = [0, 1, 2, *(3 + (twin ^ 1) for twin in range(SIMILARITY_NUMBERS - 3))]

_SHARPNESS, _FAR = 2.5, np.float32(-3)


def similarities(evidence: Evidence, cells: Cells) -> Floats:
    """Describe the cells, as (cell, SIMILARITY_NUMBERS). Most numbers are of standardised cosines."""
    assert evidence.cosines is not None
    cosines, (pair, i, j), batch = evidence.cosines, cells, evidence.batch
    real = batch.source.mask[:, :, None] & batch.target.mask[:, None]
    mean = cosines.mean((1, 2), where=real, keepdims=True)
    spread = cosines.std((1, 2), where=real, keepdims=True) + np.float32(0.02)
    scores = np.where(real, (cosines - mean) / spread, _FAR)
    own, weights = scores[cells], np.exp(np.float32(_SHARPNESS) * scores.clip(-20, 20)) * real
    framed = np.pad(scores, ((0, 0), (1, 1), (1, 1)), constant_values=_FAR).clip(min=0) / 2
    numbers = [
        4 * cosines[cells] - 2,
        4 * mean[pair, 0, 0] - 1,
        own / 2 - 1,
        *(np.maximum(own - scores.max(axis)[pair, at], _FAR) / 2 for axis, at in ((2, i), (1, j))),
        *(np.sqrt(weights[cells] / weights.sum(axis)[pair, at]) for axis, at in ((2, i), (1, j))),
        *(scores.max(axis)[pair, at] / 2 - 1 for axis, at in ((2, i), (1, j))),
        *(framed[pair, i + 1 + down, j + 1 + right] for down, right in ((-1, 0), (0, -1), (1, 0), (0, 1))),
    ]
    return np.stack(numbers, 1, dtype=np.float32)
