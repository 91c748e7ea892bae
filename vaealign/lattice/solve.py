"""A batch's posteriors and best paths as numpy arrays, whichever device finds them."""

from types import ModuleType

import numpy as np

from vaealign.arrays import Floats, Ints, on_host
from vaealign.lattice import cpu
from vaealign.scores import Scores
from vaealign.settings import CPU


def kernels(device: str) -> ModuleType:
    """`cpu` or `cuda`, which have the same calls."""
    if device == CPU:
        return cpu
    from vaealign.lattice import cuda

    return cuda


class Lattice:
    """One direction of a batch, whose posteriors are computed at most once."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self._found: cpu.Posteriors | None = None

    @property
    def found(self) -> cpu.Posteriors:
        # Python 3.11's cached_property has one lock for all instances, so threads would take turns.
        if self._found is None:
            log_likelihood, links, unlinked, _ = kernels(self.scores.device).posteriors(self.scores)
            self._found = cpu.Posteriors(on_host(log_likelihood), on_host(links), on_host(unlinked), None)
        return self._found

    def viterbi(self) -> Ints:
        """(batch, generated): the given position of each word on the likeliest path, or UNLINKED."""
        if self.scores.jumps is None:
            return self.best_links(self.found.unlinked)
        return on_host(kernels(self.scores.device).hmm_viterbi(self.scores))

    def best_links(self, to_beat: Floats | float) -> Ints:
        """(batch, generated): each word's likeliest link if its posterior exceeds `to_beat`, or UNLINKED."""
        best = self.found.links.argmax(2)
        posterior = np.take_along_axis(self.found.links, best[..., None], 2)[..., 0]
        return np.where(posterior > to_beat, best, cpu.UNLINKED).astype(np.int32)
