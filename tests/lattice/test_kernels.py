"""The compiled lattice against the reference."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.lattice.cases import as_arrays, leaves, random_scores
from vaealign.lattice import cpu, reference
from vaealign.lattice.autograd import lattice
from vaealign.lattice.solve import Lattice

# Around the vector width and the band's edge; long before short, to expose stale scratch.
AWKWARD = [
    (70, 9),
    (1, 1),
    (33, 40),
    (12, 13),
    (32, 5),
    (13, 12),
    (31, 2),
    (16, 17),
    (17, 16),
    (15, 1),
    (1, 20),
]
EDGES = [None, 1, 3, 12, 16, 17, 150]
shapes = st.lists(st.tuples(st.integers(1, 50), st.integers(1, 20)), min_size=1, max_size=4)


def assert_matches_reference(scores, lattice=lattice):
    weights = torch.arange(1.0, len(scores.emission) + 1)
    link_weights = torch.randn(scores.emission.shape, generator=torch.Generator().manual_seed(0))

    def gradients(log_likelihood, links):
        one, other = (log_likelihood * weights).sum(), (links * link_weights).sum()
        options = {"materialize_grads": True, "retain_graph": True}
        return [torch.autograd.grad(value, leaves(scores), **options) for value in (one, other, one + other)]

    found, expected = lattice(scores), reference.lattice(scores)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-5)
    torch.testing.assert_close(gradients(*found), gradients(*expected), atol=2e-4, rtol=1e-4)


def assert_same_best_path(scores):
    assert Lattice(as_arrays(scores)).viterbi().tolist() == reference.viterbi(scores).tolist()


@pytest.mark.parametrize("edge", EDGES)
def test_awkward_sizes(edge):
    scores = random_scores(AWKWARD, edge)
    assert_matches_reference(scores)
    assert_same_best_path(scores)


def test_ibm1_with_null_as_one_more_position():
    scores = random_scores(AWKWARD, None, tension=0.0)._replace(null_probability=None)
    assert_matches_reference(scores)
    flat = as_arrays(scores)._replace(
        emission=np.ones(scores.emission.shape), null=np.ones(scores.null.shape)
    )
    np.testing.assert_allclose(cpu.posteriors(flat).unlinked[:, 0], 1 / (flat.given_lengths + 1), rtol=1e-5)


@given(shapes, st.sampled_from(EDGES), st.integers(0, 1000))
def test_any_sizes(shapes, edge, seed):
    scores = random_scores(shapes, edge, seed)
    assert_matches_reference(scores)
    assert_same_best_path(scores)


@pytest.mark.parametrize("edge", [None, 2])
def test_gradient_check(edge):
    scores = random_scores([(5, 3), (2, 4)], edge, padding=0.0, spread=1.0)
    # The kernel works in float32, so the differences take a wide step.
    assert torch.autograd.gradcheck(lambda *_: lattice(scores), leaves(scores), eps=1e-2, atol=2e-4)


@pytest.mark.parametrize("edge", EDGES)
def test_a_pair_ignores_its_batch(edge):
    scores = as_arrays(random_scores(AWKWARD, edge))
    together = cpu.posteriors(scores, count_jumps=True)
    for row, (size, steps) in enumerate(AWKWARD):
        pick = slice(row, row + 1)
        alone = scores._replace(
            emission=scores.emission[pick, :steps, :size],
            null=scores.null[pick, :steps],
            given_lengths=scores.given_lengths[pick],
            generated_lengths=scores.generated_lengths[pick],
            jumps=scores.jumps and scores.jumps._make(part[pick, :size] for part in scores.jumps),
        )
        assert np.array_equal(cpu.posteriors(alone).links[0], together.links[row, :steps, :size])


@pytest.mark.parametrize("edge", [None, 12])
def test_a_thousand_tokens(edge):
    scores = random_scores([(1000, 1000)], edge, spread=5.0)
    found = cpu.posteriors(as_arrays(scores), count_jumps=True)
    assert np.isfinite(found.log_likelihood).all()
    np.testing.assert_allclose(found.links.sum(2) + found.unlinked, 1, atol=1e-3)
    links, unlinked = torch.autograd.grad((lattice(scores)[1] - 0.5).abs().sum(), leaves(scores)[:2])
    assert abs(links).max() > 0.1
    np.testing.assert_allclose(links.sum(2) + unlinked, 0, atol=1e-3)


def test_scores_beyond_float32():
    scores = random_scores([(6, 5)], 2)
    assert_matches_reference(scores._replace(emission=scores.emission + 300, null=scores.null + 300))


@pytest.mark.parametrize("length", [0, 4])
def test_impossible_lengths_are_refused(length):
    scores = as_arrays(random_scores([(3, 3)], 2))
    with pytest.raises(ValueError, match="length"):
        cpu.posteriors(scores._replace(given_lengths=np.array([length])))
