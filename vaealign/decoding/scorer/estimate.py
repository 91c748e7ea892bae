"""Whether a tuning on gold has shown itself better than posterior decoding."""

from typing import NamedTuple

from vaealign.arrays import Array

_CONFIDENCE = 1.645  # standard errors: one time in twenty, luck alone gains this much


class Estimate(NamedTuple):
    """Error rates on the gold's pairs, as fractions. A tuning decodes only pairs that it has not seen."""

    pairs: int
    untuned_aer: float
    tuned_aer: float
    standard_error: float  # of their difference

    @classmethod
    def of(cls, untuned: Array, tuned: Array) -> Estimate:
        """Compare two results.

        Each is (2, pair): every pair's part of the numerator and the denominator of 1 - AER.
        """
        rates, influences = [], []
        for right, links in (untuned, tuned):
            total = max(links.sum(), 1)
            rates.append(float(1 - right.sum() / total))
            influences.append((right - (1 - rates[-1]) * links) / total)
        pairs = untuned.shape[1]
        return cls(pairs, rates[0], rates[1], float((influences[0] - influences[1]).std(ddof=1) * pairs**0.5))

    @property
    def kept(self) -> bool:
        return self.untuned_aer - self.tuned_aer > _CONFIDENCE * self.standard_error
