"""An encoder's numbers and the gold's labels, against their definitions."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import vaealign
from tests.conftest import PAIRS
from vaealign.corpus.token_map import TokenMap
from vaealign.decoding.scorer.examples import link_labels
from vaealign.decoding.scorer.similarities import SWAPPED_SIMILARITY, similarities
from vaealign.links import POSSIBLE, SURE, Gold


def test_similarities_are_of_a_pairs_own_cosines(fast):
    text = vaealign.Corpus([*PAIRS[:5], ("cat", "chat")])
    evidence = fast.model.feature_extractor(*text.sides)(batch := text.batch(0))
    cosines = np.random.default_rng(0).uniform(-1, 1, evidence.mean.shape).astype(np.float32)
    cells = np.nonzero(batch.source.mask[:, :, None] & batch.target.mask[:, None])
    found = similarities(evidence._replace(cosines=cosines), cells)
    for (pair, i, j), numbers in zip(zip(*cells), found):
        own = cosines[pair, : batch.source.lengths[pair], : batch.target.lengths[pair]]
        z = (own - own.mean()) / (own.std() + 0.02)
        lines, around = (z[i], z[:, j]), np.pad(z, 1).clip(min=0)[i : i + 3, j : j + 3] / 2
        expected = [
            *(4 * own[i, j] - 2, 4 * own.mean() - 1, z[i, j] / 2 - 1),
            *(max(z[i, j] - line.max(), -3) / 2 for line in lines),
            *(np.exp(2.5 * (line - z[i, j])).sum() ** -0.5 for line in lines),
            *(line.max() / 2 - 1 for line in lines),
            *around[[0, 1, 2, 1], [1, 0, 1, 2]],
        ]
        np.testing.assert_allclose(numbers, expected, atol=1e-4)
    swapped = evidence._replace(source=evidence.target, target=evidence.source, cosines=cosines.mT)
    exchanged = similarities(swapped, (cells[0], cells[2], cells[1]))
    np.testing.assert_allclose(exchanged[:, SWAPPED_SIMILARITY], found, atol=1e-4)


ranges = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)).map(sorted), min_size=1, max_size=5)
links = st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3)))


@given(ranges, ranges, links, links)
def test_two_words_have_the_best_label_of_their_tokens(source, target, sure, more):
    maps = tuple(TokenMap(np.array([side]), np.array([4])) for side in (source, target))
    [found] = link_labels(maps, [Gold(sure, sure | more)])
    for (i, rows), (j, columns) in product(enumerate(source), enumerate(target)):
        own = set(product(range(*rows), range(*columns)))
        assert found[i, j] == (SURE if own & sure else POSSIBLE if own & more or not own else 0)
