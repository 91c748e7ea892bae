"""The reference, and the kernel too, against a sum over every alignment."""

import itertools
import math

import numpy as np
import pytest
import torch

from tests.lattice.cases import as_arrays, leaves, random_scores
from vaealign.lattice import cpu, reference
from vaealign.lattice.solve import Lattice

TINY = [(1, 1), (1, 3), (3, 1), (2, 2), (4, 3), (5, 4)]


def hmm_paths(scores, size, steps):
    """Each (links, probability), once for every start position."""
    edge, idle = scores.jumps.band.shape[2] // 2, scores.null_probability
    band, start = scores.jumps.band[0].astype(float), scores.jumps.start[0].astype(float)

    def weight(origin, landing):
        buckets = [min(max(i - origin, -edge), edge) for i in range(size)]
        return band[origin, buckets[landing] + edge] / buckets.count(buckets[landing])

    for first, links in itertools.product(range(size), itertools.product(range(-1, size), repeat=steps)):
        if links[0] not in (-1, first):
            continue
        position, probability = first, start[first] / start.sum()
        for j, link in enumerate(links):
            if link == -1:
                probability *= idle * scores.null[0, j]
                continue
            probability *= (1 - idle) * scores.emission[0, j, link]
            if j:
                probability *= weight(position, link) / sum(weight(position, i) for i in range(size))
            position = link
        yield links, probability


def ibm1_paths(scores, size, steps):
    def choice(j, link):
        if link == -1:
            return scores.null_probability * float(scores.null[0, j])
        prior = [math.exp(-scores.tension * abs((i + 0.5) / size - (j + 0.5) / steps)) for i in range(size)]
        return (1 - scores.null_probability) * prior[link] / sum(prior) * float(scores.emission[0, j, link])

    for links in itertools.product(range(-1, size), repeat=steps):
        yield links, math.prod(choice(j, link) for j, link in enumerate(links))


@pytest.mark.parametrize("edge", [None, 1, 2, 12])
@pytest.mark.parametrize(("size", "steps"), TINY)
def test_matches_enumeration(size, steps, edge):
    scores = random_scores([(size, steps)], edge, seed=size + steps)
    arrays = as_arrays(scores)
    paths = list((hmm_paths if edge else ibm1_paths)(arrays, size, steps))
    evidence = sum(probability for _, probability in paths)
    expected = np.zeros((steps, size + 1))
    for links, probability in paths:
        expected[range(steps), links] += probability / evidence
    best = list(max(paths, key=lambda path: path[1])[0])

    log_likelihood = reference.log_likelihood(scores)
    links, unlinked = torch.autograd.grad(log_likelihood, [scores.emission, scores.null])
    plain = log_likelihood.item(), links.numpy(), unlinked.numpy(), reference.viterbi(scores)
    for found in (plain, (*cpu.posteriors(arrays)[:3], Lattice(arrays).viterbi())):
        assert found[0] == pytest.approx(math.log(evidence), abs=1e-5)
        np.testing.assert_allclose(np.c_[found[1][0], found[2][0]], expected, atol=1e-5)
        assert found[3][0].tolist() == best


@pytest.mark.parametrize("edge", [None, 2])
def test_gradient_check(edge):
    scores = random_scores([(4, 3), (2, 4)], edge, padding=0.0)
    assert torch.autograd.gradcheck(lambda *_: reference.log_likelihood(scores), leaves(scores))
