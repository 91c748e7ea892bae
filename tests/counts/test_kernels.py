"""Each kernel of the count stage against plain Python."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vaealign
from tests.conftest import PAIRS
from vaealign import Corpus
from vaealign.corpus.batches import Sentences
from vaealign.links import Gold
from vaealign.metrics import score
from vaealign.stages.counts import sparse, spelling, table
from vaealign.stages.counts.sparse import Entries


def as_dict(entries):
    return dict(zip(zip(entries.source.tolist(), entries.target.tolist()), entries.value.tolist()))


def random_entries(size, sources, targets, seed):
    random = np.random.default_rng(seed)
    ids = (random.integers(limit, size=size, dtype=np.int32) for limit in (sources, targets))
    return Entries(*ids, random.integers(1, 9, size).astype(np.float32))


@given(st.lists(st.integers(0, 60)))
def test_sparse_counts(sizes):
    running, expected = sparse.SparseCounts(7, 9, 63), Counter()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "_LEAST_MERGE", 20)
        for seed, size in enumerate(sizes):
            running.add(part := random_entries(size, 7, 9, seed))
            for source, target, count in zip(*part):
                expected[source, target] += count
    total = running.total()
    assert as_dict(total) == expected and len(total.value) == len(expected)


@given(st.integers(0, 300), st.integers(1, 80), st.integers(0, 99))
def test_pruning_keeps_the_largest_counts(size, budget, seed):
    entries = sparse.merged([random_entries(size, 7, 20, seed)], 7, 20)
    before, after = as_dict(entries), as_dict(sparse.pruned(entries, budget))
    assert after.items() <= before.items() and sorted(after.values()) == sorted(before.values())[-budget:]


def test_a_model_keeps_to_its_budget_and_still_aligns():
    noise = [(f"p{n} q{n} r{n}", f"x{n} y{n} z{n}") for n in range(200)]
    whole, small = (vaealign.train(PAIRS + noise, "fast", table_entries=n) for n in (None, 1000))
    assert (
        len(whole.model.stages["counts"].counts[0].value)
        > len(small.model.stages["counts"].counts[0].value)
        == 1000
    )
    found, wanted = (each.align(PAIRS, vaealign.Decoding("posterior")) for each in (small, whole))
    assert score(found, [Gold(set(links), set(links)) for links in wanted]).aer < 0.05


def test_a_word_jumps_by_its_own_table_and_its_neighbours(fast):
    jumps_and_null, ids = (
        fast.model.stages["counts"].jumps_and_null[0],
        np.array([[0, 1, 2], [3, 4, 0]], np.int32),
    )
    band = jumps_and_null.jumps_from(Sentences(ids, np.array([3, 2], np.int32))).band
    for found, words in zip(band, ([0, 1, 2], [3, 4])):
        rows = [-1, *jumps_and_null.jump_rows[words], -1]
        for at, (before, own, after) in enumerate(zip(rows, rows[1:], rows[2:])):
            expected = (
                jumps_and_null.jumps[own]
                * jumps_and_null.neighbours[0, before]
                * jumps_and_null.neighbours[1, after]
            )
            np.testing.assert_allclose(found[at], expected, rtol=1e-6)


def test_the_next_word_has_a_say_in_a_jump():
    """The translation of "swap" comes last, so the word before it jumps over it."""
    text = []
    for a, b, c in np.random.default_rng(0).integers(20, size=(400, 3)).tolist():
        text += [(f"a{a} swap b{b} c{c}", f"x{a} y{b} z{c} w"), (f"a{a} keep b{b} c{c}", f"x{a} v y{b} z{c}")]
    model = vaealign.train(text, "fast").model
    jumps_and_null, edge = model.stages["counts"].jumps_and_null[0], model.stages["counts"].settings.max_jump
    swap, keep = jumps_and_null.neighbours[
        1, jumps_and_null.jump_rows[model.source.find(["swap", "keep"])], edge + 2
    ]
    assert swap > 5 * keep


@pytest.mark.parametrize(("size", "sources", "targets"), [(0, 2, 3), (2000, 500, 20), (5000, 2, 3000)])
def test_table(size, sources, targets):
    entries = sparse.merged([random_entries(size, sources, targets, 0)], sources, targets)
    built, expected = table.build(entries, sources), np.zeros((sources, targets), np.float32)
    expected[entries.source, entries.target] = entries.value
    keys, found = np.arange(targets, dtype=np.uint64), np.full_like(expected, np.nan)
    scrambled = np.array([table.scramble(key) for key in keys], np.uint64)
    for source in range(sources):
        table.look_up(built, np.uint64(source), keys, scrambled, targets, found.view(np.uint32), source, 0)
    assert np.array_equal(found, expected)


@cache
def subsequence(one, other):
    if not one or not other:
        return 0
    if one[0] == other[0]:
        return 1 + subsequence(one[1:], other[1:])
    return max(subsequence(one[1:], other), subsequence(one, other[1:]))


def similarity(one, other):
    one, other = (word.replace("é", "e")[: spelling.LETTERS] for word in (one, other))
    if one == other:
        return 0.3 if len(one) <= 2 and one[0].isalpha() else 1
    common = subsequence(one, other) / max(len(one), len(other))
    return (max(common - 0.45, 0) / 0.55) ** 1.5 * (min(len(one), len(other)) >= 4)


sentences = st.lists(st.text("aeé1語", min_size=1, max_size=18), min_size=1, max_size=10)


@given(sentences, sentences)
def test_spelling(source, target):
    text = Corpus([(source, target)], cut=False)
    found = spelling.ratios(
        text.batch(0), *(spelling.spell(spelling.without_accents(side.words)) for side in text.sides), 9.0
    )
    np.testing.assert_allclose(
        found[0], [[1 + 9 * similarity(a, b) for b in target] for a in source], rtol=1e-5
    )


@pytest.mark.parametrize("hiding", [False, True])
def test_emissions_follow_the_formula(fast, hiding):
    model = replace(
        fast.model.stages["counts"], settings=replace(fast.model.stages["counts"].settings, copies=False)
    )
    backoff = model.settings.backoff
    source, target = (" ".join(side).lower() + " unheard" for side in zip(*PAIRS[:3]))
    text = Corpus([(source, target)], cut=False)
    batch, scorer = text.batch(0), model.scorer(text.source, text.target)
    own = (
        hiding
        * np.random.default_rng(0).random((1, len(source.split()), len(target.split())), np.float32)
        / 20
    )
    found = scorer.score(batch, own) if hiding else scorer(batch)

    forward = reverse = spelling.ratios(batch, *scorer.words.letters, model.settings.spelling)[0]
    for length in (*model.settings.prefixes, None):
        counts, totals, uses = Counter(), [Counter(), Counter()], [Counter(), Counter()]
        vocabularies = fast.model.source, fast.model.target
        for ids, count in as_dict(*model.counts).items():
            stems = tuple(vocabulary.words[index][:length] for vocabulary, index in zip(vocabularies, ids))
            counts[stems] += count
            for side in (0, 1):
                totals[side][stems[side]] += count
        for side, vocabulary in enumerate(vocabularies):
            for word, count in zip(vocabulary.words, vocabulary.counts):
                uses[side][word[:length]] += count / vocabulary.counts.sum()
        stems = [[word[:length] for word in side.split()] for side in (source, target)]
        n = np.maximum(np.array([[counts[a, b] for b in stems[1]] for a in stems[0]]) - own[0], 0)
        n = n * n / (n + model.settings.discount)
        share = [np.array([uses[side][stem] or 1 for stem in stems[side]]) for side in (0, 1)]
        total = [
            np.maximum([totals[side][s] for s in stems[side]] - own[0].sum(1 - side), 0) for side in (0, 1)
        ]
        forward = (n / share[1] + backoff * forward) / (total[0][:, None] + backoff)
        reverse = (n / share[0][:, None] + backoff * reverse) / (total[1] + backoff)
    np.testing.assert_allclose(found[0].emission[0], forward.T, rtol=1e-3)
    np.testing.assert_allclose(found[1].emission[0], reverse, rtol=1e-3)
