"""Training and aligning on a GPU, against the CPU."""

import logging

import numpy as np
import pytest
import torch

import vaealign
from tests.conftest import PAIRS
from tests.gpu.conftest import REAL
from vaealign.arrays import on_host
from vaealign.errors import VaealignError
from vaealign.lattice import devices
from vaealign.links import SURE
from vaealign.runtime.job import Job
from vaealign.stages.encoder.adapting import LabelledPair, train_adapters
from vaealign.stages.encoder.model import Encoder

SHORT = [pair for pair in PAIRS if max(len(side.split()) for side in pair) <= 5]
FEW = PAIRS if REAL else SHORT[:2]
TINY = {"steps": 2, "batch_pairs": 1, "hidden": 4, "embedding": 8, "latent": 4}
DECODINGS = [{}, {"decoder": "viterbi"}, {"decoder": "loglinear"}]


def assert_same_posteriors(one, other, tolerance=1e-3):
    for found, expected in zip(one.posteriors(FEW), other.posteriors(FEW), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance)


def test_a_model_from_the_cpu_aligns_on_the_gpu(fast, standard, gpu, tmp_path):
    for aligner in (fast, standard):
        aligner.save(tmp_path)
        there = vaealign.load(tmp_path, device="cuda")
        assert there.model.device == gpu
        assert_same_posteriors(there, aligner)
        for decoding in (vaealign.Decoding(**options) for options in DECODINGS):
            assert there.align(FEW[:20], decoding) == aligner.align(FEW[:20], decoding)


@pytest.mark.parametrize(
    "preset, switches",
    [
        ("standard", {"softmax": "full", "recount": True}),
        ("hmm-vae", {"agreement": 1.0, "ibm1_share": 0.5, "mono_source": ["a car"], "denoise": True}),
    ],
)
def test_a_model_from_the_gpu_is_the_cpus_and_aligns_there(gpu, tmp_path, preset, switches):
    records = []
    there, here = (
        vaealign.train(SHORT, preset, device=device, log=records.append, **TINY, **switches)
        for device in ("cuda", "cpu")
    )
    assert str(there.model.stages["vae"].sides[0].network.mean.weight.device) == gpu
    assert records[0]["forward"] == pytest.approx(records[2]["forward"], rel=1e-3, abs=1e-4)
    there.save(tmp_path)
    assert_same_posteriors(vaealign.load(tmp_path, device="cpu"), there)
    assert_same_posteriors(here, there, 0.02)


def test_an_encoder_runs_on_the_gpu(gpu, toy, monkeypatch):
    # The CPU would use 8 bits, which moves this untrained encoder's posteriors by 0.1.
    monkeypatch.setattr("vaealign.stages.encoder.linear.has_integers", lambda device: False)
    there, here = (vaealign.train(FEW, "fast", encoder=toy, device=device) for device in ("cuda", "cpu"))
    assert_same_posteriors(here, there, 0.01)


def test_adapters_are_trained_on_the_gpu(gpu, toy, monkeypatch):
    monkeypatch.setattr("vaealign.stages.encoder.linear.has_integers", lambda device: False)
    changes = []
    for network in (Encoder.named(toy, device).open(device) for device in (gpu, "cpu")):
        sides = [network.spell(side.split()) for side in SHORT[0]]
        pair = LabelledPair(*sides, SURE * np.eye(*map(len, sides), dtype=np.int8))
        [found] = train_adapters(network, [[pair]], 2, 1000, 0, Job())
        changes.append(on_host(network.adapted([found]).cosines(*zip(sides)) - network.cosines(*zip(sides))))
    assert abs(changes[1]).max() > 0.002
    np.testing.assert_allclose(*changes, atol=0.1 * abs(changes[1]).max())


def test_the_check_at_start_up_notices_wrong_results(gpu, monkeypatch):
    devices.check_kernels(gpu)
    monkeypatch.setattr("vaealign.lattice.cuda.launch", lambda *arguments: None)
    with pytest.raises(ArithmeticError):
        devices.check_kernels(gpu)


@pytest.fixture
def card(monkeypatch, caplog):
    """torch sees one, and the choice is made afresh."""
    for name, value in {"is_available": True, "current_device": 0, "device_count": 2}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Test Card")
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    caplog.set_level(logging.INFO, "vaealign")
    return devices.choose_device.__wrapped__


def test_auto_takes_a_gpu_for_a_network_and_says_so(card, monkeypatch, caplog):
    monkeypatch.setattr(devices, "check_kernels", lambda device: None)
    assert card("auto", False) == card("cpu", True) == "cpu" and not caplog.text
    assert card("auto", True) == card("cuda", False) == "cuda:0"
    assert "using the GPU, Test Card" in caplog.text
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert card("auto", True) == "cuda:1"


def test_unusable_kernels_name_the_cause_and_the_cure(card, monkeypatch, caplog):
    def fail(device):
        raise OSError("libnvvm.so is missing\nand more")

    monkeypatch.setattr(devices, "check_kernels", fail)
    assert card("auto", True) == "cpu"
    with pytest.raises(VaealignError) as error:
        card("cuda", True)
    for message in (caplog.text, str(error.value)):
        assert "libnvvm.so is missing)" in message and "pip install '.[cuda12]'" in message
