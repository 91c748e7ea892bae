"""8-bit layers against exact ones, adapters, and tuning an encoder on gold."""

import logging
import shutil
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import safetensors
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import vaealign
from tests.conftest import PAIRS, stored
from vaealign import VaealignError, metrics
from vaealign.links import SURE
from vaealign.model import store
from vaealign.runtime.job import Job
from vaealign.stages.encoder import adapters
from vaealign.stages.encoder.adapting import LabelledPair, train_adapters
from vaealign.stages.encoder.linear import Frozen, linear_layers
from vaealign.stages.encoder.model import Encoder
from vaealign.tasks import adapt


def layer(inputs, outputs, bias=True):
    return torch.nn.Linear(inputs, outputs, bias).requires_grad_(False)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 9), st.booleans())
def test_a_frozen_layer_gives_nearly_the_exact_product_and_gradient(inputs, outputs, rows, bias):
    with torch.random.fork_rng():
        torch.manual_seed(inputs * outputs)
        plain, change, pull = layer(inputs, outputs, bias), torch.randn(outputs, inputs), torch.randn(outputs)
        values = (torch.randn(2, rows, inputs) * 10.0 ** torch.arange(-4, rows - 4)[:, None]).requires_grad_()
    weight, frozen = plain.weight + change, Frozen(plain, change)
    found, expected = frozen(values), torch.nn.functional.linear(values, weight, plain.bias)
    scale = values.norm(dim=2, keepdim=True) * weight.norm(dim=1) / inputs**0.5
    assert ((found - expected).abs() <= 0.08 * scale + 1e-6).all()
    ours, exact = (torch.autograd.grad((each @ pull).sum(), values)[0] for each in (found, expected))
    assert (ours - exact).abs().max() <= 0.08 * (pull * weight.abs().amax(1)).norm()
    torch.testing.assert_close(frozen(values[1:, -1:]), found[1:, -1:])  # whatever else is in the batch


@pytest.mark.parametrize("value", [0.0, 1.0, -1.0])
def test_the_largest_products_do_not_overflow(value):
    (plain := layer(768, 4, bias=False)).weight.copy_(torch.tensor([[1.0], [-1], [3], [0]]))
    values = torch.full((3, 768), value)
    torch.testing.assert_close(Frozen(plain, None)(values), plain(values))


def test_adapters_add_up():
    random = np.random.default_rng(0)
    parts = [{"a.up": random.random((3, rank)), "a.down": random.random((rank, 4))} for rank in (1, 2)]
    expected = sum(part["a.up"] @ part["a.down"] for part in parts)
    for found, share in ((adapters.summed([{}, *parts]), 1), (adapters.averaged(parts), 0.5)):
        np.testing.assert_allclose(found["a.up"] @ found["a.down"], share * expected)


def test_the_packages_adapters_are_for_labse_alone(toy):
    path = files("vaealign.stages.encoder") / adapters.GENERAL_FILE
    with safetensors.safe_open(path, "numpy") as opened:
        arrays, layers = adapters.general_adapters(opened.metadata()["checksum"])
    with torch.device("meta"):
        labse = linear_layers(transformers.BertModel(transformers.BertConfig(num_hidden_layers=layers)))
    adapters.check_fit(arrays, {name: each.weight.shape for name, each in labse.items()})
    assert len(arrays) == 2 * len(labse) and path.stat().st_size <= 2_000_000
    other = Encoder.named(toy, "cpu")
    assert not other.general and other.settings.layers is None


def test_a_matching_encoder_gets_the_adapters_and_the_layers(toy, tmp_path, monkeypatch):
    plain, name = Encoder.named(toy, "cpu"), "encoder.layer.0.output.dense"
    arrays = {f"{name}.up": np.eye(32, 8, dtype=np.float16), f"{name}.down": np.eye(8, 32, dtype=np.float16)}
    safetensors.numpy.save_file(
        arrays, tmp_path / "own", {"checksum": plain.settings.checksum, "layers": "1"}
    )
    monkeypatch.setattr(adapters, "GENERAL_FILE", tmp_path / "own")
    found = Encoder.named(toy, "cpu")
    assert found.general.keys() == arrays.keys() and len(found.open("cpu").network.encoder.layer) == 1
    assert len(plain.open("cpu").network.encoder.layer) == 2


def test_adapters_learn_the_links(toy):
    network = Encoder.named(toy, "cpu").open("cpu")
    spelt = [[network.spell(side.split()) for side in pair] for pair in PAIRS[:2]]
    # No encoder would guess that each word goes with its mirror image.
    pairs = [
        LabelledPair(*sides, SURE * np.eye(*map(len, sides), dtype=np.int8)[::-1].copy()) for sides in spelt
    ]
    too_long = LabelledPair([[5] * 500], [[5]], np.full((1, 1), SURE))
    found, nothing = train_adapters(network, [pairs * 10, [too_long]], 100, 10**6, 0, Job(2))

    def right(encoder):
        best = (encoder.cosines([source], [target])[0].argmax(1) for source, target, _ in pairs)
        return np.mean(
            np.hstack([pair.labels[range(len(own)), own] == SURE for pair, own in zip(pairs, best)])
        )

    assert (
        right(network) == right(network.adapted([nothing])) < 0.5 and right(network.adapted([found])) > 0.75
    )


@pytest.fixture(scope="module")
def with_encoder(toy, fast):
    return vaealign.Aligner(fast.model.with_stages(encoder=Encoder.named(toy, "cpu")), Job(2))


@pytest.fixture(scope="module")
def tuned(with_encoder, styled_gold):
    aligner, estimate = vaealign.tune_on_gold(with_encoder, PAIRS[:50], styled_gold[:50])
    assert estimate.kept
    return aligner


def test_tuning_adapts_the_encoder_and_stores_it(with_encoder, tuned, styled_gold, toy, tmp_path):
    before, after = (
        metrics.score(each.align(PAIRS[50:]), styled_gold[50:]).aer for each in (with_encoder, tuned)
    )
    assert after < before / 2 and tuned.model.encoder.tuned and not with_encoder.model.encoder.tuned
    # Neither the threads nor an earlier tuning make a difference.
    again, _ = vaealign.tune_on_gold(vaealign.Aligner(tuned.model, Job(1)), PAIRS[:50], styled_gold[:50])
    assert stored(tuned, tmp_path / "a") == stored(again, tmp_path / "b")
    expected, moved = list(tuned.posteriors(PAIRS[:5])), shutil.copytree(toy, tmp_path / "moved")
    for encoder in (True, moved):
        found = vaealign.load(tmp_path / "a", encoder=encoder).posteriors(PAIRS[:5])
        assert all(map(np.array_equal, found, expected))
    assert not any(map(np.allclose, with_encoder.posteriors(PAIRS[:5]), expected))


def test_no_pair_is_judged_by_adapters_that_learnt_from_it(with_encoder, styled_gold, monkeypatch):
    learnt, judged, train, annotated = [], [], adapt.train_adapters, type(with_encoder.model).annotated

    def training(network, golds, *others):
        learnt.extend({repr(pair[:2]) for pair in gold} for gold in golds)
        return train(network, golds, 1, 1, *others[2:])

    def judging(model, text, batches, job):
        judged.append({repr(pair[:2]) for pair in adapt.labelled_pairs(model.encoder, text, batches)})
        return annotated(model, text, batches, job)

    monkeypatch.setattr(adapt, "train_adapters", training)
    monkeypatch.setattr(type(with_encoder.model), "annotated", judging)
    vaealign.tune_on_gold(with_encoder, PAIRS[:12] * 2, styled_gold[:12] * 2)
    every, *folds = judged
    assert len(folds) == 4 and [every - fold for fold in folds] == learnt


def test_without_its_encoder_a_tuning_is_not_used(tuned, fast, tmp_path, caplog):
    tuned.save(tmp_path)
    with caplog.at_level(logging.WARNING):
        without = vaealign.load(tmp_path, encoder=False)
    assert "needs the encoder" in caplog.text and without.align(PAIRS) == fast.align(PAIRS)
    with pytest.raises(VaealignError, match="tuned on gold"):
        without.save(tmp_path)


def test_a_model_whose_parts_do_not_fit_is_refused(tuned, tmp_path):
    encoder = tuned.model.encoder
    cropped = replace(encoder, tuned={key: array[1:] for key, array in encoder.tuned.items()})
    for stage, message in ((None, "needs an encoder"), (cropped, "do not fit its encoder")):
        store.save(tuned.model.with_stages(encoder=stage), tmp_path)
        with pytest.raises(VaealignError, match=message):
            vaealign.load(tmp_path)
