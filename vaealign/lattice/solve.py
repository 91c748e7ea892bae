"""A batch's posteriors and best paths as numpy arrays, whichever device finds them."""

from functools import cached_property
from types import ModuleType

import numpy as np

from vaealign.arrays import Floats, Ints, on_host
from vaealign.lattice import cpu
from vaealign.lattice.scores import Scores
from vaealign.settings import CPU


def kernels(device: str) -> ModuleType:
    """Return the module `cpu` or `cuda`, which have the same calls."""
    if device == CPU:
        return cpu
    from vaealign.lattice import cuda

    return cuda


class Lattice:
    """One direction of a batch, whose posteriors are computed at most once."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores

    @cached_property
    def posteriors(self) -> cpu.Posteriors:
        total, links, unlinked = map(on_host, kernels(self.scores.device).posteriors(self.scores)[:3])
        return cpu.Posteriors(total, links, unlinked, None)

    def viterbi(self) -> Ints:
        """Return each word's given position on the likeliest path, or UNLINKED, as (batch, generated)."""
        if self.scores.jumps is None:
            return self.best_links(self.posteriors.unlinked)
        return on_host(kernels(self.scores.device).hmm_viterbi(self.scores))

    def best_links(self, to_beat: Floats | float) -> Ints:
        """Return each word's likeliest link if its posterior exceeds `to_beat`, and otherwise UNLINKED."""
        best = self.posteriors.links.argmax(2)
        posterior = np.take_along_axis(self.posteriors.links, best[..., None], 2)[..., 0]
        return np.where(posterior > to_beat, best, cpu.UNLINKED).astype(np.int32)
