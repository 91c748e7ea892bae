"""The link scorer's kernels, against their definitions."""

from itertools import product

import numpy as np
import pytest
import torch

import vaealign
from tests.conftest import PAIRS
from vaealign.decoding.scorer import training
from vaealign.decoding.scorer.inputs import Inputs, nearby_cells
from vaealign.decoding.scorer.network import Network, log_odds
from vaealign.decoding.scorer.profiles import neighbours_in
from vaealign.decoding.scorer.scorer import LinkScorer, keys_of
from vaealign.runtime.job import Job

# Lengths on both sides of a vector's, and a long pair before short ones, which must not see what it left.
LONG = [tuple(" ".join(" ".join(side).split()[:n]) for side in zip(*PAIRS)) for n in (33, 17, 16, 15, 13)]


@pytest.fixture(scope="module")
def case(standard):
    text = vaealign.Corpus([*LONG, *PAIRS[:9], ("cat", "chat"), ("Zq ?", "le Zq est là")])
    batch = text.batch(0).take(np.arange(16)[::-1])
    evidence = standard.model.feature_extractor(*text.sides)(batch)
    cells = nearby_cells(evidence, 2)
    return text.sides, evidence, cells, Inputs.of(evidence, cells)


@pytest.mark.parametrize("reach", range(3))
def test_cells_are_those_near_a_likely_link(case, reach):
    evidence = case[1]
    expected = [
        (pair, i, j)
        for pair, mean in enumerate(evidence.mean)
        for i, j in product(*(range(side.lengths[pair]) for side in evidence.batch))
        if mean[i, j] > 0.01 or any(abs(np.argwhere(mean > 0.1) - (i, j)).sum(1) <= reach)
    ]
    assert list(zip(*nearby_cells(evidence, reach))) == expected


def test_a_cell_has_its_own_numbers(case):
    _, evidence, cells, seen = case
    for cell, numbers in zip(zip(*cells), seen.cells):
        pair, row, column = cell
        around = np.pad(evidence.mean[pair], 3)[row : row + 7, column : column + 7]
        near = [around[3 + i, 3 + j] for i, j in product(range(-2, 3), repeat=2) if abs(i) + abs(j) <= 2]
        corners = [around[i : i + 3, j : j + 3].sum() for i, j in product((0, 4), repeat=2)]
        posteriors = [evidence.first_stage[cell], evidence.forward[cell], evidence.reverse[cell]]
        np.testing.assert_allclose(numbers[:20], [*np.sqrt(near), *corners, *posteriors], atol=1e-5)
        ratios = evidence.forward_ratio[cell], evidence.reverse_ratio[cell]
        logs = np.log(np.add([*posteriors[1:], *ratios], 1e-4)) / 4 + [1, 1, 0, 0]
        places = [(at + 0.5) / side.lengths[pair] - 0.5 for at, side in zip(cell[1:], evidence.batch)]
        np.testing.assert_allclose(numbers[20:], [*logs, *places], atol=0.008)


def test_a_cell_has_its_own_words(case):
    sides, evidence, cells, seen = case
    (judged := np.zeros(evidence.mean.shape))[cells] = 1
    for (pair, *ends), rows in zip(zip(*cells), seen.ends):
        for side, step in product(range(2), (-1, 0, 1)):
            (ids, lengths), at, row = evidence.batch[side], ends[side] + step, rows[side] + step
            if not 0 <= at < lengths[pair]:
                assert not seen.words[row].any() and seen.ids[row] == -1
                continue
            assert [*sides[0].words, *sides[1].words][seen.ids[row]] == sides[side].words[ids[pair, at]]
            lines = [(each[pair] * judged[pair]).take(at, side) for each in evidence[2:5]]
            own = *np.sum(lines, 1).clip(max=3), lines[2].max(), evidence[side].null[pair, at] / 2
            np.testing.assert_allclose(
                seen.words[row], [*own, *evidence.profiles.table[seen.ids[row]]], atol=1e-5
            )


def random_network(keys, embedding, first, seed=0):
    random, empty = np.random.default_rng(seed), Network.zeros(keys, embedding, first, 32)
    network = Network(*(random.normal(0, 0.2, part.shape).astype(np.float32) for part in empty))
    network.embedding[-1] = 0
    return network


@pytest.mark.parametrize(("embedding", "first"), [(0, 32), (16, 96)])
@pytest.mark.parametrize("share", [0, 0.01, 0.1, 1])
def test_the_kernel_gives_the_odds_that_torch_does(case, embedding, first, share):
    sides, evidence, cells, whole = case
    scorer = LinkScorer([], keys=keys_of(vaealign.Corpus(PAIRS[:5]).sides))
    network, keys = random_network(len(scorer.keys), embedding, first), scorer.key_rows(sides)
    kept = np.random.default_rng(0).random(len(cells[0])) < share
    seen = Inputs.joined([Inputs.of(evidence, tuple(index[kept] for index in cells)), whole])
    weights, every = list(map(torch.from_numpy, network)), torch.arange(len(seen.cells))
    expected = training.log_odds(weights, training.as_tensors(seen, keys), every).numpy()
    np.testing.assert_allclose(log_odds(network, seen, keys), expected, atol=1e-4)
    np.testing.assert_allclose(log_odds(network, whole, keys), expected[kept.sum() :], atol=1e-4)


def test_a_widened_network_gives_the_same_odds(case):
    sides, _, _, seen = case
    scorer, network = LinkScorer([], keys=keys_of(sides)), random_network(0, 0, 32)
    wider, keys = network.widened(len(scorer.keys), 16, 96), scorer.key_rows(sides)
    np.testing.assert_allclose(log_odds(wider, seen, keys), log_odds(network, seen, keys), atol=1e-5)


def test_an_unknown_word_has_no_embedding(taught):
    for network in taught.model.loglinear.scorer.rounds[-1].networks:
        assert network.embedding.any() and not network.embedding[-1].any()


def test_neighbours_show_which_way_a_word_leans():
    text = vaealign.Corpus([(f"the w{n} , v{n} of", "x") for n in range(50)])
    table = neighbours_in(text, text.sides, Job())[0]
    article, postposition = table[text.source.find(["the", "of"])]
    assert article[0] > 0 > article[1] and article[2] > 0 > article[3]
    np.testing.assert_allclose(np.sign(postposition), -np.sign(article))
    np.testing.assert_allclose(table[-1], 0, atol=1e-6)
