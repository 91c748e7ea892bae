"""A filter for OpusFilter. Put this folder on PYTHONPATH; docs/opusfilter.md has a configuration."""

from itertools import islice, tee

import opusfilter

import vaealign


class VaealignFilter(opusfilter.FilterABC):
    """Scores each pair by its probability of being noise, which is learnt from the pairs themselves."""

    score_direction = opusfilter.CLEAN_LOW
    accept_threshold, reject_threshold = 1, -1

    def __init__(self, threshold=0.5, **kwargs):
        self.threshold, self._earlier = threshold, []
        super().__init__(**kwargs)

    def score(self, pairs):
        # OpusFilter may score a file in chunks, and its last may be too small to learn from alone.
        earlier, text = len(self._earlier), [*self._earlier, *pairs]
        self._earlier = text[-1000:]
        return (verdict.noise for verdict in islice(vaealign.filter(text), earlier, None))

    def accept(self, score):
        return score <= self.threshold

    # OpusFilter's own two would score each pair alone, and nothing can be learnt from one pair.

    def filter(self, pairs):
        return self._select(pairs, True)

    def filterfalse(self, pairs):
        return self._select(pairs, False)

    def _select(self, pairs, wanted):
        pairs, scored = tee(pairs)
        return (pair for accepted, pair in zip(self.decisions(scored), pairs) if accepted == wanted)
