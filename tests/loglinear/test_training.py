from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vaealign
from tests.conftest import PAIRS
from tests.loglinear.cases import random_candidates, random_weights
from vaealign.corpus.batches import Batch, Ragged
from vaealign.decoding.loglinear import sampling
from vaealign.decoding.loglinear.alignments import features_of
from vaealign.decoding.loglinear.candidates import Candidates, likely_cells
from vaealign.decoding.loglinear.contrastive import corrupt, starting_weights
from vaealign.decoding.loglinear.features import NAMES
from vaealign.decoding.loglinear.search import n_best
from vaealign.decoding.regression import logistic_regression
from vaealign.decoding.scorer.estimate import Estimate
from vaealign.decoding.scorer.examples import assign_folds
from vaealign.settings import Noise

NEW_WORDS = 5  # the sentences' own words are numbered from here


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=5),
    st.sampled_from(get_args(Noise)),
    st.integers(0, 2**32),
)
def test_noise_permutes_a_sentence_or_changes_one_word(lengths, kind, seed):
    ids = np.arange(sum(lengths), dtype=np.int32) + NEW_WORDS
    real = Ragged(ids, np.array(lengths, np.int32)).take(np.arange(len(lengths)))
    noisy = corrupt(real, kind, NEW_WORDS, np.random.default_rng(seed))
    assert noisy.ids.shape[1] == noisy.lengths.max() and not noisy.ids[~noisy.mask].any()
    assert noisy.ids.dtype == noisy.lengths.dtype == np.int32
    for row, length in enumerate(lengths):
        before, after = real.ids[row, :length].tolist(), noisy.ids[row, : noisy.lengths[row]].tolist()
        kept = [word for word in after if word >= NEW_WORDS]
        lost, gained = length - len(kept), len(after) - len(kept)
        changes = {"shuffle": (0, 0), "delete": (length > 1, 0), "insert": (0, 1), "replace": (1, 1)}
        assert (lost, gained) == changes[kind]
        assert (sorted(kept) if kind == "shuffle" else kept) == [word for word in before if word in kept]


@pytest.mark.parametrize(("kind", "outcomes"), [("shuffle", 6), ("delete", 3), ("insert", 4), ("replace", 3)])
def test_noise_reaches_every_place(kind, outcomes):
    real = Ragged(np.arange(1, 4, dtype=np.int32), np.array([3], np.int32)).take(np.zeros(200, int))
    assert len(np.unique(corrupt(real, kind, 1, np.random.default_rng(0)).ids, axis=0)) == outcomes


def test_the_expected_features_are_the_gradient_of_a_pairs_log_score():
    random = np.random.default_rng(0)
    pair, weights = random_candidates(random, [(3, 3)]), random_weights(random)
    [features] = features_of(pair, sampling.every_alignment(pair))
    up, down = (
        np.logaddexp.reduce((weights + s * np.eye(len(NAMES))) @ features.T, 1) for s in (1e-5, -1e-5)
    )
    np.testing.assert_allclose(sampling.exact(pair, weights)[0], (up - down) / 2e-5, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        *({"noise": noise} for noise in get_args(Noise)),
        {"sampler": "gibbs"},
        {"sampler": "exact"},
        {"recipe": "slides"},
    ],
    ids=str,
)
def test_contrastive_training_raises_its_objective_and_keeps_the_norm(fast, options):
    text, random = vaealign.Corpus(PAIRS), np.random.default_rng(1)
    extractor, real = fast.model.feature_extractor(text.source, text.target), text.batch(0)
    noise = options.get("noise", "shuffle")
    noisy = Batch(*(corrupt(side, noise, len(words), random) for side, words in zip(real, extractor.text)))
    twins = [
        Candidates.of(evidence, likely_cells(evidence, 0.01)) for evidence in map(extractor, (real, noisy))
    ]

    def objective(weights):
        return np.subtract(
            *(np.logaddexp.reduce(n_best(twin, weights, 50).scores, 1) for twin in twins)
        ).mean()

    start = starting_weights(options.get("recipe", "general"))
    tuned = vaealign.tune(fast, text, pull=0, **options).model.loglinear.weights
    assert objective(tuned) > objective(start) + 0.05
    assert abs(tuned).sum() == pytest.approx(abs(start).sum())


def test_the_pull_and_the_free_weights_limit_what_changes(fast):
    def tuned(*recipe, **settings):
        return vaealign.tune(fast, PAIRS, *recipe, **settings).model.loglinear.weights

    start = starting_weights("general")
    moved = [abs(tuned(pull=pull) - start).sum() for pull in (0, 3, 30, 10**9)]
    assert moved == sorted(moved, reverse=True) and moved[-1] < 1e-6 < moved[-2]
    few = tuned(pull=0, free="crossings,distance")
    changed = ~np.isclose(few / few[1], start / start[1])
    assert set(np.array(NAMES)[changed]) == {"crossings", "distance"}
    assert not tuned("slides")[starting_weights("slides") == 0].any()


def test_logistic_regression_reaches_its_optimum_from_a_poor_start():
    random = np.random.default_rng(0)
    inputs, start = random.normal(size=(4000, 3)) * [1, 3, 30], np.array([-2.0, 2, 2])
    truths = inputs @ [1, -1, 0] > random.logistic(size=len(inputs))
    weights = logistic_regression(inputs, truths, start, 300)
    slope = inputs.T @ (1 / (1 + np.exp(-inputs @ weights)) - truths)
    np.testing.assert_allclose(slope, 300 * (start - weights), atol=0.1)


def test_copies_of_a_pair_share_a_fold():
    text = vaealign.Corpus([*PAIRS[:20], *((source.upper(), target) for source, target in PAIRS[:20])])
    lines, batch = text.numbered_batch(0)
    folds = assign_folds([batch], np.random.default_rng(0), 5)[lines.argsort()]
    assert list(folds[:20]) == list(folds[20:]) and list(np.bincount(folds)) == [8] * 5


def test_the_standard_error_is_the_bootstraps_and_decides_what_is_kept():
    random = np.random.default_rng(0)
    links = random.integers(10, 60, (2, 200))
    untuned, tuned = (np.array([random.binomial(each, 0.8), each]) for each in links)
    drawn = random.integers(200, size=(4000, 200))
    gains = np.subtract(*(right[drawn].sum(1) / total[drawn].sum(1) for right, total in (tuned, untuned)))
    assert Estimate.of(untuned, tuned).standard_error == pytest.approx(gains.std(), rel=0.05)
    assert [Estimate(50, 0.2, tuned, 0.01).kept for tuned in (0.21, 0.2, 0.19, 0.18)] == [0, 0, 0, 1]
    assert not Estimate.of(untuned, untuned).kept
