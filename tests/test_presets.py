"""The paper's presets and switches, through the Python API."""

import re
from dataclasses import asdict

import numpy as np
import pytest

import vaealign
from tests.conftest import EXAMPLE, EXAMPLE_GOLD, PAIRS, ROOT, stored
from vaealign import Decoding, UsageError, VaealignError
from vaealign.decoding.loglinear.features import FEATURES
from vaealign.formats.gold import read_gold
from vaealign.metrics import score
from vaealign.presets import PRESETS, RECIPES, SETTINGS, TUNE_SETTINGS, choose_preset
from vaealign.settings import flattened

GOLD = read_gold(EXAMPLE_GOLD)
SOURCES, TARGETS = zip(*PAIRS[::3], ("a gizmo", "un bidule"))
MONO = {"mono_source": SOURCES, "mono_target": TARGETS}
# So few pieces that most words have several.
SMALL = {"pieces": 150, "embedding": 32, "hidden": 24, "latent": 24, "batch_pairs": 20, "learning_rate": 0.01}


def name(value):
    return "+".join(value) if isinstance(value, dict) else None


def rate(aligner):
    return score(aligner.align(PAIRS[: len(GOLD)], Decoding("viterbi")), GOLD).aer


@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("ibm1", {}),
        ("hmm", {}),
        ("ibm1-nn", {}),
        ("hmm-nn", {"units": "bpe", "agreement": 1}),
        ("ibm1-vae", {"units": "word"}),
        ("ibm1-vae", {"share": True, "softmax": "full", "mono_source": EXAMPLE.source}),
        ("hmm-vae", {"share": True, "agreement": 1, "denoise": True, **MONO}),
        ("standard", {"share": False, "softmax": "full", "mono_target": TARGETS}),
        ("best", {}),
    ],
    ids=name,
)
def test_presets_learn_save_load_and_align(tmp_path, preset, options):
    size = SMALL | {"steps": 200} if PRESETS[preset].vae else {}
    trained = vaealign.train(PAIRS, preset, **size, **options)
    trained.save(tmp_path)
    loaded = vaealign.load(tmp_path)
    assert rate(loaded) < (0.4 if "ibm1" in preset else 0.2)
    pairs = [*PAIRS[:20], ("an unheard-of 字", "un inouï \u3000"), tuple(map(" ".join, zip(*PAIRS[:30])))]
    for pair, before, after in zip(pairs, trained.posteriors(pairs), loaded.posteriors(pairs), strict=True):
        assert np.array_equal(before, after) and after.shape == tuple(len(side.split(" ")) for side in pair)
        np.testing.assert_allclose(next(loaded.posteriors([pair])), after, atol=1e-4)
    backwards = loaded.posteriors([pair[::-1] for pair in pairs], swap=True)
    for one, other in zip(backwards, loaded.posteriors(pairs)):
        np.testing.assert_allclose(one.T, other, atol=1e-6)


CHANGES = {
    "units": "word",
    "share": True,
    "agreement": 2,
    "denoise": False,
    "softmax": "full",
    "steps": 5,
    "pieces": 90,
    "embedding": 9,
    "layers": 1,
    "hidden": 5,
    "latent": 7,
    "max_jump": 2,
    "null_probability": 0.5,
    "rivals": 9,
    "rival_pairs": 2,
    "dropout": 0.3,
    "word_drop": 0.5,
    "shuffle": 1,
    "reconstruction_weight": 1,
    "alignment_weight": 1,
    "kl_weight": 9,
    "ibm1_share": 0.7,
    "learning_rate": 0.02,
    "table_rate": 2,
    "cycle": False,
    "batch_pairs": 7,
    "batch_tokens": 50,
    "max_length": 5,
    "mono_source": None,
    "mono_target": None,
}


def test_every_switch_and_setting_changes_the_model(tmp_path):
    base = SMALL | MONO | {"steps": 4, "agreement": 1, "denoise": True}
    models = {}
    for key, value in [("", None), *CHANGES.items()]:
        aligner = vaealign.train(PAIRS[:40], "hmm-vae", **base | ({key: value} if key else {}))
        assert models.setdefault(stored(aligner, tmp_path), key) == key
        assert len(vaealign.load(tmp_path).align(PAIRS[:2])) == 2
    elsewhere = "common_uses neural_share large_share half_trust_tokens recount passes min_steps max_steps"
    assert SETTINGS.keys() - CHANGES.keys() == {
        *elsewhere.split(),
        "ngrams",
        "least_tokens",
        "tension",
        "table_entries",
    }


def test_threads_and_watching_do_not_change_the_model(tmp_path, torch_threads):
    options = MONO | {"steps": 6, "share": True, "agreement": 1, "denoise": True, "batch_pairs": 20}
    models = set()
    for threads, watched in enumerate([{}, {}, {"log": list, "dev": (PAIRS[: len(GOLD)], GOLD)}], 1):
        torch_threads(threads)
        models.add(stored(vaealign.train(PAIRS, "hmm-vae", threads=threads, **options, **watched), tmp_path))
    assert len(models) == 1


def test_the_log_follows_the_training():
    records = []
    dev = PAIRS[: len(GOLD)], EXAMPLE_GOLD
    options = SMALL | MONO | {"share": True, "agreement": 1, "epochs": 10, "max_length": 200}
    aligner = vaealign.train(PAIRS, "hmm-vae", dev=dev, log=records.append, **options)
    first, *_, last = checks = [record for record in records if "dev_aer" in record]
    assert len(records) == 100 and [record["epoch"] for record in checks] == list(range(1, 11))
    assert last["step"] == 10 * len(PAIRS) // 20
    assert last["dev_aer"] == score(aligner.align(dev[0]), GOLD).aer < first["dev_aer"]
    for direction in ("forward", "reverse"):
        early, late = records[0][direction], last[direction]
        assert late["dev_aer"] == score(aligner.align(dev[0], Decoding(direction=direction)), GOLD).aer
        assert late["reconstruction_accuracy"] > max(0.8, first[direction]["reconstruction_accuracy"])
        for cost in ("reconstruction", "alignment", "mono_reconstruction"):
            # An untrained network knows the unigram, so it does a little better than a uniform choice.
            assert 0 < late[cost] < early[cost] == pytest.approx(np.log(150) - 0.5, abs=0.7)
        assert min(late[cost] for cost in ("kl", "mono_kl", "agreement", "null_agreement")) > 0


def test_the_presets_own_epochs_are_raised_on_a_small_text_and_the_users_are_not():
    for options, steps in (({"min_steps": 30}, 30), ({"min_steps": 3}, 20), ({"epochs": 2}, 4)):
        records = []
        vaealign.train(PAIRS[:40], "ibm1-nn", log=records.append, **SMALL, **options)
        assert records[-1]["step"] == steps


@pytest.mark.parametrize("preset", ["ibm1", "hmm", "ibm1-nn", "hmm-vae"])
@pytest.mark.parametrize("pair", [("a", "b"), ("x " * 300, "y " * 200), ("\u3000", "\ufeff")], ids=range(3))
def test_the_smallest_and_oddest_corpora_train(preset, pair):
    [matrix] = vaealign.train([pair], preset, epochs=2).posteriors([pair])
    assert np.isfinite(matrix).all() and matrix.sum() > 0


@pytest.mark.parametrize(
    ("preset", "options", "message"),
    [
        ("fast", {"steps": 5}, "--steps .* trains no network"),
        ("fast", {"epochs": 5}, "--epochs .* fixed"),
        ("hmm", {"agreement": 1}, "--agreement .* trains no network"),
        ("hmm", {"log": print}, "--log .* trains no network"),
        ("hmm", {"epochs": 0}, "epochs is wrong: Expected `int` >= 1"),
        ("ibm1", {"max_jump": 3}, "--set max_jump .* no jumps"),
        ("ibm1", {"null_probability": 0.3}, "without tension"),
        ("standard", {"units": "bpe"}, "--units .* learns from the count stage"),
        ("standard", {"agreement": 1}, "--agreement .* learns from the count stage"),
        ("standard", {"denoise": True, **MONO}, "--denoise .* learns from the count stage"),
        ("hmm-nn", {"share": True}, "--share .* no latent variable"),
        ("ibm1-nn", MONO, "--mono-source .* reconstructs nothing"),
        ("ibm1-vae", {"max_jump": 3}, "in IBM-1"),
        ("hmm-vae", {"denoise": True}, "needs text from --mono-source"),
        ("hmm-vae", {"word_drop": 0.2, **MONO}, "noise of --denoise"),
        ("hmm-vae", {"epochs": 1, "steps": 1}, "--epochs .* --steps already"),
        ("hmm-vae", {"max_steps": 9}, "use --steps"),
        ("hmm-vae", {"softmax": "full", "rivals": 9}, "takes no sample"),
        ("hmm-vae", {"neural_share": 0.2}, "no count stage"),
        ("hmm-vae", {"tension": 4}, "for ibm1 and hmm"),
        ("hmm-vae", {"units": "bag"}, "units is wrong: Invalid enum value 'bag'"),
        ("hmm-vae", {"agreement": float("nan")}, "agreement is wrong"),
        ("hmm-vae", {"latent": 1.5}, "latent is wrong: Expected `int`"),
        ("hmm-vae", {"share": "yes"}, "share is wrong: Expected `bool`"),
        ("hmm-vae", {"taught": True}, "no setting 'taught'"),
    ],
    ids=name,
)
def test_senseless_options_are_refused_before_the_text_is_read(preset, options, message):
    with pytest.raises(UsageError, match=message):
        vaealign.train(vaealign.Files(bitext="missing"), preset, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mono_source": TARGETS}, "exchange --mono-source and --mono-target"),
        ({"mono_target": ["", " "]}, "monolingual text has no words"),
        ({"dev": (PAIRS[:5], GOLD)}, "gold for 40 lines but the dev text has 5"),
        ({"dev": ([("a", "b")], GOLD[:1])}, "the dev gold, for line 1: link .* is outside"),
        ({"dev": ([(f"{t} {t}", f"{s} {s}") for s, t in PAIRS[:40]], GOLD)}, "dev set's source first"),
    ],
    ids=name,
)
def test_extra_text_that_does_not_fit(options, message):
    with pytest.raises(VaealignError, match=message):
        vaealign.train(PAIRS, "hmm-vae", steps=1, **options)


def test_a_diverged_training_is_an_error(monkeypatch):
    monkeypatch.setattr("vaealign.stages.vae.direction_trainer._TYPICAL_TOKENS", 0)
    with pytest.raises(VaealignError, match="diverged"):
        vaealign.train(PAIRS[:9], "ibm1-nn", steps=1)


def settings_table(heading):
    section = (ROOT / "docs/settings.md").read_text("utf-8").split(f"## {heading}")[1].split("##")[0]
    return re.findall(r"^\| `(\w+)` \| ?(\S*) \| ?(\S*) \|", section, re.M)


def test_the_settings_page_has_each_recipes_values():
    rows = settings_table("Tuning")
    assert [row[0] for row in rows] == list(TUNE_SETTINGS)
    for key, *cells in rows:
        values = (str(getattr(recipe, key)).lower().removesuffix(".0") for recipe in RECIPES.values())
        assert [cell.replace(",", "") for cell in cells] == list(values), key


def test_the_settings_page_has_every_setting_with_its_values():
    rows = settings_table("Networks")
    assert {row[0] for row in rows} == SETTINGS.keys() - {"tension", "table_entries"}
    for key, *cells in rows:
        for preset, cell in zip(("standard", "hmm-vae"), cells):
            value = flattened(asdict(PRESETS[preset].vae)).get(key, 1)
            if cell == "–":
                with pytest.raises(UsageError):
                    choose_preset(preset, {key: value})
            else:
                assert cell.replace(",", "") == str(value).lower().removesuffix(".0"), key


def test_the_log_linear_page_has_every_feature_with_its_weight():
    rows = re.findall(
        r"^\| (`.*`) \| (\S?) \| (\S+) \|", (ROOT / "docs/loglinear.md").read_text("utf-8"), re.M
    )
    found = {
        name: (float(weight.replace("−", "-")), {"+": 1, "−": -1, "": 0}[sign])
        for names, sign, weight in rows
        for name in re.findall(r"\w+", names)
    }
    assert found == {feature.name: (feature.start, feature.sign) for feature in FEATURES}


@pytest.mark.parametrize("preset", ["standard", "best"])
def test_a_small_text_gets_a_network_only_if_one_is_asked_for(fast, preset):
    plain = vaealign.train(PAIRS, preset)
    assert list(plain.model.stages) == ["counts"] and plain.align(PAIRS) == fast.align(PAIRS)
    assert "vae" in vaealign.train(PAIRS, preset, steps=1).model.stages
    assert "vae" not in vaealign.train(PAIRS, preset, steps=1, least_tokens=10**5).model.stages
    assert [name for name, _ in PRESETS[preset].steps(100_000)][:2] == ["counts", "vae"]
