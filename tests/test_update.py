"""Adding text to a trained model."""

import numpy as np
import pytest

import vaealign
from tests.conftest import EXAMPLE_SIDES, PAIRS, ROOT, pharaoh, stored
from vaealign import Aligner, UsageError, VaealignError
from vaealign.runtime.job import Job

NEW = [
    ("the zork is red .", "le plimb est rouge ."),
    ("a zork is here .", "un plimb est ici ."),
    ("my zork is big .", "mon plimb est grand ."),
]
ASKED = [("dog zork", "plimb chien")]


def test_new_words_are_learnt_and_old_ones_kept(aligner, tmp_path):
    before = stored(aligner, tmp_path / "before")
    vaealign.update(aligner, NEW).save(tmp_path / "new")
    updated = vaealign.load(tmp_path / "new")
    assert next(updated.posteriors(ASKED))[1, 0] > 0.9 > 0.7 > next(aligner.posteriors(ASKED))[1, 0]
    same = [old == new for old, new in zip(aligner.align(PAIRS), updated.align(PAIRS))]
    assert np.mean(same) > 0.9 and stored(aligner, tmp_path / "after") == before


@pytest.mark.parametrize("preset", ["ibm1", "hmm", "projection"])
def test_other_count_models_at_any_thread_count(preset, tmp_path):
    model = vaealign.train(PAIRS[:200], preset).model
    one, many = (vaealign.update(Aligner(model, Job(threads)), PAIRS[200:]) for threads in (1, 3))
    assert stored(one, tmp_path / "one") == stored(many, tmp_path / "many")
    assert vaealign.load(tmp_path / "one").model.source.counts.sum() > model.source.counts.sum()


def test_a_released_model_and_a_tuning_on_gold(taught, tmp_path):
    vaealign.update(vaealign.load(ROOT / "tests/models/format-1"), NEW).save(tmp_path)
    assert (1, 1) in vaealign.load(tmp_path).align(NEW)[0]
    assert vaealign.update(taught, NEW).model.tuned_on_gold


def test_what_cannot_be_added(fast):
    with pytest.raises(VaealignError, match="give the model's source first"):
        vaealign.update(fast, [pair[::-1] for pair in PAIRS])
    with pytest.raises(VaealignError, match="nothing to train on"):
        vaealign.update(fast, [])
    with pytest.raises(UsageError, match="count stage"):
        vaealign.update(vaealign.load(ROOT / "tests/models/format-2/hmm-vae"), NEW)


def test_it_wins_back_most_of_the_gap(spanish, spanish_fast):
    old = vaealign.train(spanish.pairs[350:], "fast")
    before, after = spanish.error(old), spanish.error(vaealign.update(old, spanish.pairs[:350]))
    assert before - after > 0.6 * (before - spanish.error(spanish_fast)) > 0


def test_the_command_keeps_the_old_model_until_the_new_one_is_whole(cli, fast):
    cli("train", *EXAMPLE_SIDES, "-m", "old")
    before, new = cli("info", "-m", "old"), cli.write("new", "".join(f"{a} ||| {b}\n" for a, b in NEW))
    assert "line 2" in cli.fails(
        "train", "--from", "old", "-m", "old", "-i", cli.write("bad", "a ||| b\nc\n")
    )
    assert "--preset cannot go with --from" in cli.fails(
        "train", "--from", "old", "-i", new, "--preset", "fast", status=2
    )
    assert "--from needs -m" in cli.fails("train", "--from", "old", "-i", new, status=2)
    links = cli("train", "--from", "old", "-m", "vaealign.model", "-i", new, "-o", "-")
    assert links == cli("align") == pharaoh(vaealign.update(fast, NEW).align(NEW))
    assert cli("info", "-m", "old") == before
    cli("train", "--from", "old", "-m", "old", "-i", new)
    assert cli("align", "-m", "old") == links
