"""A pair of torch's LSTMs, run over sentences from their two ends.

Where no gradient is wanted, a CPU runs them in a kernel. That is several times quicker than torch, as it
skips the padding, and multiplies each distinct input by its weights only once.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vaealign.arrays import Array, Floats, Ints
from vaealign.runtime.jit import kernel
from vaealign.runtime.layers import ROWS, multiply, sigmoid, tanh
from vaealign.runtime.simd import LANES, load, store

_GATES = 4  # input, forget, cell and output


def both_ways(
    rightward: nn.Module, leftward: nn.Module, inputs: Tensor, lengths: Tensor, mask: Tensor
) -> Tensor:
    """Return the states of the two LSTMs side by side, for inputs of (batch, position, size)."""
    # Each sentence is reversed within its own length, so that neither LSTM reads padding first.
    flat = torch.arange(mask.numel(), device=inputs.device).view_as(mask)
    mirror = (2 * flat[:, :1] + lengths[:, None] - 1 - flat).where(mask, flat)
    mirrored = leftward(functional.embedding(mirror, inputs.flatten(0, 1)))[0]
    backwards = functional.embedding(mirror, mirrored.flatten(0, 1))
    return torch.cat([rightward(inputs)[0], backwards], 2)


def compiled_both_ways(
    rightward: nn.Module, leftward: nn.Module, rows: Tensor, places: Tensor, lengths: Tensor
) -> Tensor:
    """Like `both_ways`, for the inputs `rows[places]`."""
    hidden = rightward.get_parameter("weight_hh_l0").shape[1]
    spare = -hidden % LANES  # units whose weights are zero, so that each gate is whole vectors

    def padded(weights: Tensor) -> Tensor:
        return (
            functional.pad(torch.unflatten(weights, -1, (_GATES, hidden)), (0, spare))
            .flatten(-2)
            .contiguous()
        )

    states = np.zeros((*places.shape, 2, hidden + spare), np.float32)
    for way, lstm in enumerate((rightward, leftward)):
        by_input, by_state, *biases = lstm.parameters()
        gates = torch.addmm(padded(torch.add(*biases)), rows, padded(by_input.T))
        recurrent = functional.pad(padded(by_state.T), (0, 0, 0, spare)).detach()
        _run(gates.numpy(), recurrent.numpy(), places.numpy(), lengths.numpy(), way, states)
    return torch.from_numpy(states)[..., :hidden].flatten(2)


@kernel
def _run(
    from_inputs: Floats, recurrent: Floats, places: Array, lengths: Ints, way: int, states: Floats
) -> None:
    """Fill `states[:, :, way]`, a few sentences at a time. The way is 1 if they are read from their ends."""
    hidden, gates = recurrent.shape
    from_states = np.empty((ROWS, gates), np.float32)
    state, cell = np.empty((ROWS, hidden), np.float32), np.empty((ROWS, hidden), np.float32)
    for first in range(0, len(places), ROWS):
        sentences = min(ROWS, len(places) - first)
        state.fill(0)
        cell.fill(0)
        for step in range(lengths[first : first + sentences].max()):
            multiply(state, 0, hidden, sentences, recurrent, from_states, 0)
            for row in range(sentences):
                left = lengths[first + row] - 1 - step
                if left < 0:
                    continue
                position = left if way else step
                given = places[first + row, position] * gates
                out = (((first + row) * places.shape[1] + position) * 2 + way) * hidden
                for k in range(0, hidden, LANES):
                    one, other, own = given + k, row * gates + k, row * hidden + k
                    admit = load(from_inputs, one) + load(from_states, other)
                    keep = load(from_inputs, one + hidden) + load(from_states, other + hidden)
                    new = load(from_inputs, one + 2 * hidden) + load(from_states, other + 2 * hidden)
                    show = load(from_inputs, one + 3 * hidden) + load(from_states, other + 3 * hidden)
                    memory = sigmoid(keep) * load(cell, own) + sigmoid(admit) * tanh(new)
                    output = sigmoid(show) * tanh(memory)
                    store(cell, own, memory)
                    store(state, own, output)
                    store(states, out + k, output)
