"""Logistic regression with few inputs."""

import numpy as np

from vaealign.arrays import Array

_NEWTON_STEPS = 20


def logistic_regression(inputs: Array, truths: Array, start: Array, pull: float) -> Array:
    """Fit weights by Newton's method, with a Gaussian prior around `start`. einsum sums in a fixed order."""

    def cost(weights: Array) -> float:
        odds = np.einsum("lf,f->l", inputs, weights)
        prior = pull / 2 * np.square(weights - start).sum()
        return float((np.logaddexp(0, odds) - truths * odds).sum() + prior)

    weights = start
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(np.einsum("lf,f->l", inputs, weights) / 2)) / 2
        slope = np.einsum("lf,l->f", inputs, chance - truths) + pull * (weights - start)
        curvature = np.einsum("lf,lg->fg", inputs * (chance * (1 - chance))[:, None], inputs)
        step = np.linalg.solve(curvature + pull * np.eye(len(start)), slope)
        if abs(step).max() < 1e-4:
            break
        before = cost(weights)
        tried = (weights - step / 2**halvings for halvings in range(8))
        weights = next((each for each in tried if cost(each) <= before), weights)
    return weights
