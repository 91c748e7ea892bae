"""The scorer that comes with the package."""

from dataclasses import replace

import numpy as np
import pytest

import vaealign
from tests.conftest import PAIRS, ROOT
from vaealign import Aligner, Decoding, UsageError
from vaealign.decoding.evidence import Evidence
from vaealign.decoding.scorer.scorer import general_scorer
from vaealign.links import swapped

SCORER, POSTERIOR = Decoding("scorer"), Decoding("posterior")


def test_it_gives_the_same_probabilities_with_the_sides_exchanged(standard):
    text = vaealign.Corpus(PAIRS[:60])
    e = standard.model.feature_extractor(*text.sides)(text.batch(0))
    matrices = e.reverse, e.forward, e.mean, e.first_stage, e.reverse_ratio, e.forward_ratio
    profiles = e.profiles._replace(firsts=e.profiles.firsts[::-1])
    turned, judge = (
        Evidence(e.target, e.source, *(m.mT for m in matrices), profiles),
        general_scorer().reader([]),
    )
    np.testing.assert_allclose(judge(turned).probabilities.mT, judge(e).probabilities, atol=1e-4)


def test_a_model_of_the_exchanged_text_gives_the_same_links(fast):
    backwards = [pair[::-1] for pair in PAIRS]
    assert vaealign.train(backwards, "fast").align(backwards) == [
        sorted(swapped(x)) for x in fast.align(PAIRS)
    ]


def test_it_is_the_default_and_its_probability_is_the_confidence(aligner):
    assert aligner.align(PAIRS) == aligner.align(PAIRS, SCORER) != aligner.align(PAIRS, POSTERIOR)
    sure = aligner.align(PAIRS, Decoding("scorer", threshold=0.80005))
    kept = [[link for link, p in zip(x.links, x.confidences) if p > 0.8] for x in aligner.details(PAIRS)]
    assert sure == kept != aligner.align(PAIRS)
    with pytest.raises(UsageError, match="--decoder scorer has no directions"):
        Decoding("scorer", "forward")


def test_a_model_keeps_the_scorer_that_it_was_trained_with(fast, tmp_path):
    Aligner(replace(fast.model, link_scorer=replace(general_scorer(), threshold=0.9))).save(tmp_path)
    assert vaealign.load(tmp_path).align(PAIRS) == fast.align(PAIRS, Decoding("scorer", threshold=0.9))


def test_a_released_model_keeps_its_decoder_and_can_use_the_scorer():
    old = vaealign.load(ROOT / "tests/models/format-2/standard")
    assert old.align(PAIRS) == old.align(PAIRS, POSTERIOR) != old.align(PAIRS, SCORER)


def test_a_text_of_very_few_words_is_decoded_by_its_posteriors():
    assert vaealign.train(PAIRS[:5], "fast").model.default_decoder == "posterior"


def test_it_gains_on_a_language_that_it_never_saw_and_is_calibrated_there(spanish, spanish_fast):
    text = spanish.pairs[: len(spanish.gold)]
    plain = vaealign.metrics.score(spanish_fast.align(text, POSTERIOR), spanish.gold).aer
    assert spanish.error(spanish_fast) < 100 * plain - 1
    found = zip(spanish_fast.details(text), spanish.gold)
    sure, right = np.array(
        [(p, x in gold.sure) for pair, gold in found for x, p in zip(pair.links, pair.confidences)]
    ).T
    for band in (sure < 0.7, (sure >= 0.7) & (sure < 0.9), sure >= 0.9):
        assert right[band].mean() == pytest.approx(sure[band].mean(), abs=0.1)
