from dataclasses import replace

import numpy as np
import pytest

import vaealign
from tests.conftest import PAIRS, ROOT, stored
from vaealign import Aligner, Decoding, UsageError, VaealignError, metrics
from vaealign.decoding.loglinear.contrastive import starting_weights
from vaealign.decoding.loglinear.decoder import LogLinear, weights_from
from vaealign.links import Gold, swapped
from vaealign.presets import PRESETS
from vaealign.runtime.job import Job
from vaealign.tasks import tune as tuning

LOGLINEAR, POSTERIOR = Decoding("loglinear"), Decoding("posterior")
BACKWARDS = [pair[::-1] for pair in PAIRS]


@pytest.fixture(params=["untuned", "taught"])
def searcher(request):
    return request.getfixturevalue("taught" if request.param == "taught" else "standard")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_posterior_weights_give_the_posterior_links_with_every_preset(preset):
    aligner = vaealign.train(PAIRS[:40], preset, **({"steps": 30} if PRESETS[preset].vae else {}))
    model = replace(aligner.model, loglinear=LogLinear(starting_weights("posterior")))
    found = Aligner(model).align(PAIRS[:60], LOGLINEAR)
    plain = aligner.align(PAIRS[:60], Decoding("posterior"))
    if "vae" in preset:  # two words' best pieces may differ between the directions
        found = [sorted(set(links) & set(least)) for links, least in zip(found, plain)]
    assert found == plain and any(plain)


def test_the_untuned_estimate_is_that_of_posterior_decoding_with_pieces_too(styled_gold):
    aligner = vaealign.train(PAIRS[:40], "ibm1-vae", steps=30)
    _, estimate = vaealign.tune_on_gold(aligner, PAIRS[:60], styled_gold[:60])
    assert estimate.untuned_aer == pytest.approx(
        metrics.score(aligner.align(PAIRS[:60]), styled_gold[:60]).aer
    )


def test_the_first_stages_posteriors_are_the_count_stages(fast, standard):
    text = vaealign.Corpus(PAIRS[:9])
    counted, mixed = (
        each.model.feature_extractor(text.source, text.target)(text.batch(0)) for each in (fast, standard)
    )
    np.testing.assert_allclose(mixed.first_stage, counted.mean, atol=1e-6)
    assert abs(mixed.first_stage - mixed.mean).max() > 0.01


def test_a_pairs_links_depend_on_no_other_pair_nor_on_the_threads_or_the_order_of_sides(searcher):
    text = [*PAIRS[:30], ("", "vide"), ("Zq", "Wx"), ("a " * 70, "un")]
    links = Aligner(searcher.model, Job(3)).align(text, LOGLINEAR)
    assert links == [Aligner(searcher.model, Job(1)).align([pair], LOGLINEAR)[0] for pair in text]
    turned = searcher.align([pair[::-1] for pair in text], LOGLINEAR, swap=True)
    assert turned == [sorted(swapped(each)) for each in links]
    assert links[30] == [] and all(links[:30]) and links == [sorted(each) for each in links]


def test_two_long_passages_that_changed_places_keep_their_links(searcher):
    sources, targets = zip(*PAIRS[:100])
    text = [(" ".join(sources), " ".join(targets[50:] + targets[:50]))]
    [plain], [found] = searcher.align(text, POSTERIOR), searcher.align(text, LOGLINEAR)
    assert len(plain) > 400 and len(set(plain) & set(found)) > 0.9 * len(plain)


def test_a_text_with_no_candidates(fast):
    nothing = Aligner(replace(fast.model, loglinear=LogLinear(prune=1)))
    assert nothing.align([("Zq Zq", "Wx Wx Wx")], LOGLINEAR) == [[]]
    tuned = vaealign.tune(fast, [("Zq Zq", "Wx Wx Wx")], prune=1).model.loglinear
    np.testing.assert_allclose(tuned.weights, starting_weights("general"))


def test_tuning_without_gold_is_stored_but_is_not_the_default(aligner, tmp_path):
    tuned = vaealign.tune(aligner, recipe="slides")
    tuned.save(tmp_path)
    loaded = vaealign.load(tmp_path)
    assert loaded.align(PAIRS) == aligner.align(PAIRS) and aligner.model.loglinear is None
    assert loaded.align(PAIRS, LOGLINEAR) == tuned.align(PAIRS, LOGLINEAR) != aligner.align(PAIRS, LOGLINEAR)


def test_the_golds_style_is_learnt_and_becomes_the_default(fast, taught, styled_gold, tmp_path):
    taught.save(tmp_path)
    loaded = vaealign.load(tmp_path)
    before, after = (metrics.score(each.align(PAIRS[50:]), styled_gold[50:]).aer for each in (fast, loaded))
    assert after < before / 2
    assert loaded.align(PAIRS) == taught.align(PAIRS, LOGLINEAR)
    assert loaded.align(PAIRS, POSTERIOR) == fast.align(PAIRS, POSTERIOR)
    for decoding in (Decoding(threshold=0.3), Decoding(direction="forward"), Decoding(heuristic="union")):
        assert loaded.align(PAIRS, decoding) == fast.align(PAIRS, decoding)


def test_the_estimate_is_of_unseen_pairs_and_guards_the_model(fast):
    """Links at random cannot be predicted, though a network could learn them by heart."""
    random, plain = np.random.default_rng(0), fast.align(PAIRS[:30])
    extra = [{(i, max(j - 1, 0)) for i, j in links if random.random() < 0.2} for links in plain]
    gold = [Gold({*links, *more}, {*links, *more}) for links, more in zip(plain, extra)]
    same, estimate = vaealign.tune_on_gold(fast, PAIRS[:30], gold)
    assert same is fast and not estimate.kept and estimate.pairs == 30
    assert estimate.untuned_aer == pytest.approx(metrics.score(plain, gold).aer)


def test_possible_links_are_neither_rewarded_nor_punished(fast, styled_gold, monkeypatch):
    """A style holds in a third of the pairs. The others' links to the full stop decide if it is learnt."""
    plain = [set(links) for links in fast.align(PAIRS)]

    def share_made(mark):
        gold = [styled_gold[n] if n % 3 == 0 else mark(plain[n], styled_gold[n].sure) for n in range(60)]
        links = vaealign.tune_on_gold(fast, PAIRS[:60], gold)[0].align(PAIRS)
        return np.mean(
            [pair.sure - before <= set(made) for made, pair, before in zip(links, styled_gold, plain)]
        )

    only_possible = [Gold(before, pair.sure) for before, pair in zip(plain[:30], styled_gold)]
    assert vaealign.tune_on_gold(fast, PAIRS[:30], only_possible)[0] is fast
    monkeypatch.setattr(tuning.Estimate, "kept", True)  # to see what was learnt, however little it gains
    assert share_made(lambda plain, styled: Gold(plain, styled)) > 0.8
    assert share_made(lambda plain, styled: Gold(plain, plain)) < 0.4


def test_tuning_repeats_at_any_thread_count_and_follows_the_seed(fast, taught, styled_gold, tmp_path):
    def weights(threads, seed):
        return vaealign.tune(
            Aligner(fast.model, Job(threads)), seed=seed, sampler="gibbs"
        ).model.loglinear.weights

    assert list(weights(1, 0)) == list(weights(3, 0)) != list(weights(3, 1))
    again, _ = vaealign.tune_on_gold(Aligner(fast.model, Job(1)), PAIRS[:50], styled_gold[:50])
    assert stored(again, tmp_path / "again") == stored(taught, tmp_path / "first")


def test_only_force_loses_a_tuning_on_gold(fast, taught, tmp_path):
    with pytest.raises(VaealignError, match=r"tuned on gold.*--force"):
        vaealign.tune(taught)
    forced = vaealign.tune(taught, force=True)
    taught.save(tmp_path)
    for aligner in (fast, forced):
        with pytest.raises(VaealignError, match=r"tuned on gold.*--force"):
            aligner.save(tmp_path)
    assert vaealign.load(tmp_path).model.tuned_on_gold
    forced.save(tmp_path, force=True)
    assert vaealign.load(tmp_path).align(PAIRS) == fast.align(PAIRS)


@pytest.mark.parametrize("text", [PAIRS, BACKWARDS], ids=["gold", "gold and text"])
def test_swapped_gold_is_named_and_then_gives_the_same_model(fast, taught, styled_gold, text):
    gold = [pair.swapped() for pair in styled_gold[:50]]
    with pytest.raises(VaealignError, match=r"exchanged.*--swap.*--no-swap"):
        vaealign.tune_on_gold(fast, text[:50], gold)
    links = vaealign.tune_on_gold(fast, text[:50], gold, swap=True)[0].align(PAIRS)
    assert metrics.score(links, [Gold(set(each), set(each)) for each in taught.align(PAIRS)]).aer < 0.02


def test_a_swap_that_does_not_help_is_an_error(fast, styled_gold):
    for text, remedy in ((PAIRS, "; leave out --swap"), (BACKWARDS, "; exchange -s and -t")):
        with pytest.raises(VaealignError, match=remedy):
            vaealign.tune_on_gold(fast, text[:50], styled_gold[:50], swap=True)


def test_long_pairs_are_left_out_of_tuning_unless_all_are_long(fast):
    def pairs_seen(text, **settings):
        totals = []
        vaealign.tune(
            Aligner(fast.model, Job(1, lambda *report: totals.append(report[2]))), text, epochs=1, **settings
        )
        return totals[-1]

    text = [*PAIRS[:9], ("the " * 101, "le")]
    assert (pairs_seen(text), pairs_seen(text, max_length=101), pairs_seen(text, max_length=1)) == (9, 10, 10)


def test_swapped_text_without_gold(fast):
    with pytest.raises(VaealignError, match=r"--swap.*--no-swap"):
        vaealign.tune(fast, BACKWARDS)
    turned, straight = vaealign.tune(fast, BACKWARDS, swap=True), vaealign.tune(fast, PAIRS)
    assert list(turned.model.loglinear.weights) == list(straight.model.loglinear.weights)


def test_pairs_without_links_teach_nothing(fast, taught, styled_gold, caplog):
    text, gold = [*PAIRS[:200], ("", "")], styled_gold[:50] + [Gold(set(), set())] * 151
    aligner, estimate = vaealign.tune_on_gold(fast, vaealign.Corpus(text), gold)
    assert estimate.pairs == 50 and "no links for 150 of the pairs" in caplog.text
    assert metrics.score(aligner.align(PAIRS), styled_gold).aer < 0.03


def test_a_large_gold_is_sampled(fast, styled_gold, monkeypatch):
    monkeypatch.setattr("vaealign.corpus.batches.BATCH_TOKENS", 100)
    monkeypatch.setattr(tuning, "_MOST_GOLD_CELLS", 1500)
    assert 10 <= vaealign.tune_on_gold(fast, PAIRS, styled_gold)[1].pairs < 80


def test_gold_of_one_pair_repeated_cannot_be_cross_validated(fast, styled_gold):
    with pytest.raises(VaealignError, match="links for 1 different pairs; cross-validation needs 10"):
        vaealign.tune_on_gold(fast, PAIRS[:1] * 60, styled_gold[:1] * 60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "hum"}, "must be one of shuffle"),
        ({"recipe": "mine"}, "--recipe must be one of"),
        ({"pull": -1}, "pull is wrong: Expected `float` >= 0"),
        ({"free": "crossing"}, "free must be one of .*crossings"),
        ({"steps": 1}, "no setting 'steps'"),
        ({"sampler": "exact", "samples": 5}, "samples cannot apply"),
    ],
    ids=str,
)
def test_wrong_settings(fast, options, message):
    with pytest.raises(UsageError, match=message):
        vaealign.tune(fast, **options)


def test_a_preset_stores_its_decoder_and_a_tuning_without_gold_leaves_its_links_alone(standard, tmp_path):
    default, posterior = standard.align(PAIRS), standard.align(PAIRS, Decoding("posterior"))
    assert posterior != default == standard.align(PAIRS, Decoding("scorer"))
    vaealign.tune(standard, recipe="slides").save(tmp_path)
    tuned = vaealign.load(tmp_path)
    assert tuned.align(PAIRS, LOGLINEAR) != default == tuned.align(PAIRS)
    assert vaealign.load(ROOT / "tests/models/format-2/standard").model.default_decoder == "posterior"


def test_the_first_stage_is_solved_for_a_decoder_that_reads_it(standard, fast):
    weights = weights_from({"first_stage_posterior": 2, "links": -1})
    aligner = Aligner(replace(standard.model, loglinear=LogLinear(weights)))
    assert (
        aligner.align(PAIRS, LOGLINEAR)
        == fast.align(PAIRS, POSTERIOR)
        != standard.align(PAIRS, Decoding("posterior"))
    )
