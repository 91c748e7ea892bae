"""What aligning on a CPU runs in place of torch's layers."""

import numpy as np
import pytest
import torch

from vaealign.corpus.batches import Sentences
from vaealign.runtime.jit import kernel
from vaealign.runtime.layers import sigmoid, tanh
from vaealign.runtime.simd import LANES, load, store
from vaealign.settings import VaeSettings
from vaealign.stages.vae.network import Language, SubwordBatch
from vaealign.stages.vae.subwords import NO_PIECE


@kernel
def squash(values, by_tanh, by_sigmoid):
    for at in range(0, len(values), LANES):
        store(by_tanh, at, tanh(load(values, at)))
        store(by_sigmoid, at, sigmoid(load(values, at)))


def test_tanh_and_sigmoid_are_right_to_a_millionth():
    values = np.float32([*np.linspace(-30, 30, 1000 * LANES - 4), -np.inf, -1e30, 1e30, np.inf])
    squash(values, *(found := np.empty((2, len(values)), np.float32)))
    np.testing.assert_allclose(found, [np.tanh(values), torch.tensor(values).sigmoid()], atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "hidden, layers, sentences", [(1, 1, 1), (5, 3, 6), (32, 1, 13), (40, 2, 7), (8, 0, 2)]
)
def test_aligning_encodes_as_training_does(hidden, layers, sentences):
    random = np.random.default_rng(hidden)
    torch.manual_seed(hidden)
    network = Language(30, VaeSettings(hidden=hidden, layers=layers, embedding=7))
    bags = np.where(random.random((12, 4)) < 0.5, random.integers(30, size=(12, 4)), NO_PIECE).astype(
        np.int32
    )
    bags[-1] = NO_PIECE
    lengths = random.integers(1, 21, sentences, np.int32)
    words = SubwordBatch.of(
        Sentences(random.integers(12, size=(sentences, 20), dtype=np.int32), lengths), bags
    )
    expected = network.encode(words), network.decoder.vectors(words)
    with torch.inference_mode():
        found = network.encode(words), network.decoder.vectors(words)
    for one, other in zip(found, expected):
        torch.testing.assert_close(one[words.mask], other[words.mask], atol=1e-5, rtol=0)
