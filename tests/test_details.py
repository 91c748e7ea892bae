"""Confidences, pair scores, subwords and the glossary, through the API."""

import random
import subprocess
import sys

import numpy as np
import pytest

import vaealign
from tests.conftest import PAIRS
from vaealign import Corpus, Decoding, UsageError, VaealignError
from vaealign.lattice.cpu import posteriors

DECODINGS = [Decoding(), Decoding(direction="reverse"), Decoding("viterbi"), Decoding("loglinear")]


@pytest.mark.parametrize("decoding", [Decoding("posterior"), *DECODINGS[1:]], ids=range(4))
@pytest.mark.parametrize("swap", [False, True])
def test_details_hold_the_tokens_the_links_and_their_posteriors(aligner, decoding, swap):
    text = [pair[::-1] if swap else pair for pair in [*PAIRS[:9], ("Alone  here", "")]]
    matrices = aligner.posteriors(text, decoding.direction, swap=swap)
    results = aligner.details(text, decoding, swap=swap), aligner.align(text, decoding, swap=swap), matrices
    for pair, found, links, matrix in zip(text, *results, strict=True):
        assert (found.source, found.target, found.links) == (*map(str.split, pair), links)
        assert found.confidences == pytest.approx([matrix[link] for link in links], abs=1e-4)
    assert found.forward_score == found.reverse_score == 100


def test_scores_and_log_probabilities_follow_the_lattice(fast):
    text, model = Corpus(PAIRS[1:2], keep_text=True), fast.model
    gains = [posteriors(scores).log_likelihood[0] for scores in model.scorer(*text.sides)(text.batch(0))]
    [found], [turned] = fast.details(text), fast.details([PAIRS[1][::-1]], swap=True)
    assert [found.forward_score, found.reverse_score] == pytest.approx(
        [-gain / 8 for gain in gains], abs=1e-4
    )
    words = [model.target.log_likelihood(text.target), model.source.log_likelihood(text.source)]
    assert found.log_probabilities == pytest.approx(np.add(gains, words), abs=1e-3)
    assert (turned.reverse_score, turned.log_probabilities[::-1]) == (
        found.forward_score,
        found.log_probabilities,
    )


def test_a_tuning_on_gold_is_sure_of_the_links_that_it_learnt(fast, taught):
    plain = fast.align(PAIRS)
    learnt = [
        confidence
        for pair, before in zip(taught.details(PAIRS), plain)
        for link, confidence in zip(pair.links, pair.confidences)
        if link not in before
    ]
    assert len(learnt) > 200 and np.median(learnt) > 0.8


def test_scores_separate_good_pairs_from_bad_after_training_on_both(shared, tmp_path):
    subprocess.run([sys.executable, shared / "data/unpack", "en-cs", tmp_path, "--pairs", "8400"], check=True)
    pairs = list(vaealign.Files(tmp_path / "corpus.src", tmp_path / "corpus.tgt"))
    moved, noisy = random.Random(0).sample(range(len(pairs)), 2000), list(pairs)
    for line, other in zip(moved, moved[1:] + moved[:1]):
        noisy[line] = pairs[line][0], pairs[other][1]
    scores = np.array([pair[4:6] for pair in vaealign.train(noisy, "fast").details(noisy)])
    bad, good = scores[moved], np.delete(scores, moved, 0)
    assert len(good) == 8000 and all((bad[:, side, None] > good[:, side]).mean() > 0.98 for side in range(2))


def test_a_corpus_must_keep_its_text_for_details(fast):
    with pytest.raises(UsageError, match="keep_text=True"):
        list(fast.details(fast.training_corpus()))
    text = [*PAIRS, ("", " "), ("a\nb", "é")]
    assert list(Corpus(text, keep_text=True).texts()) == text


def test_answer_reads_no_pair_ahead(fast):
    answers = fast.answer(pairs := iter(PAIRS[:3]))
    assert next(answers) == next(fast.details(PAIRS[:1])) and next(pairs) == PAIRS[1]
    with pytest.raises(VaealignError, match="line 2: 4,001 tokens"):
        list(fast.answer([PAIRS[0], ("a " * 4001, "b")]))
    assert [pair.links for pair in fast.answer([("a " * 4001, "b")], skip_long=True)] == [[]]


def test_results_over_pieces_and_over_words(fast):
    split = [("▁the ▁ca r", "la voi@@ tu@@ re"), ("▁a", "")]
    [whole], [matrix] = (
        fast.details([("the car", "la voiture")]),
        fast.posteriors([("the car", "la voiture")]),
    )
    assert next(fast.details(Corpus(split, subwords="words", keep_text=True))) == whole
    pieces = Corpus(split, subwords="pieces")
    found, links = next(fast.details(pieces)), [(0, 0), *((i, j) for i in (1, 2) for j in (1, 2, 3))]
    assert fast.align(pieces) == [links, []] and (found.target, found.links) == (split[0][1].split(), links)
    assert found.confidences == [whole.confidences[0]] + [whole.confidences[1]] * 6
    assert np.array_equal(next(fast.posteriors(pieces)), matrix[np.ix_([0, 1, 1], [0, 1, 1, 1])])


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"preset": "ibm1"}, {"steps": 30}], ids=str)
def test_a_glossary_decides_what_the_text_cannot(options, tmp_path):
    """Nothing else says how these words pair up. The second pair's words are in no training pair."""
    seen, unseen = ("the zork blip .", "le quaf mund ."), ("the grue xyzzy .", "le vimp ploo .")
    terms = [
        ("Zork", "mund"),
        ("blip", "quaf"),
        ("grue", "ploo"),
        ("xyzzy", "vimp"),
        ("red wine", "vin rouge"),
    ]
    crossed = {(1, 2), (2, 1)}
    assert not crossed & set(vaealign.train([*PAIRS, seen], **options).align([seen])[0])
    vaealign.train([*PAIRS, seen], dictionary=terms, **options).save(tmp_path)
    guided = vaealign.load(tmp_path)
    assert all(crossed < set(links) for links in guided.align([seen, unseen]))
    assert guided.model.origin.glossary_entries == 5


def test_plenty_of_text_outweighs_a_wrong_entry(tmp_path):
    (tmp_path / "terms").write_text("the\tvoiture\n")
    guided = vaealign.train(PAIRS, "fast", dictionary=tmp_path / "terms")
    assert guided.align([("the car is red .", "la voiture est rouge .")]) == [[(n, n) for n in range(5)]]


def test_a_glossary_that_is_swapped_or_empty():
    backwards = [("la", "the"), ("voiture", "car"), ("est", "is"), ("rouge", "red")]
    for terms, message in ((backwards, "source term first"), ([], "input is empty")):
        with pytest.raises(VaealignError, match=message):
            vaealign.train(PAIRS, "fast", dictionary=terms)
