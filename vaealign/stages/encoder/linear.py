"""An encoder's linear layers, which are nearly all of its work, and replacing them."""

import copy
import platform
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vaealign.arrays import Array, Floats
from vaealign.runtime.jit import kernel
from vaealign.settings import CPU

# Weights have seven bits, as AVX2 adds two products of bytes in 16 bits, which eight would overflow.
_MOST_WEIGHT, _MOST_INPUT, _INPUT_ZERO = 63, 127, 128


def linear_layers(network: nn.Module) -> dict[str, Any]:
    """Return the linear layers that the words' states pass through, by name."""
    return {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and "pooler" not in name
    }


def with_layers(network: nn.Module, layers: dict[str, nn.Module]) -> nn.Module:
    """Return a copy of the network with these layers in place of their namesakes. It shares the rest."""
    kept: dict[int, Any] = {id(weight): weight for weight in network.parameters()}
    return copy.deepcopy(network, kept | {id(network.get_submodule(name)): layers[name] for name in layers})


def has_integers(device: str) -> bool:
    """Say whether the device has torch's kernels for products of bytes."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return device == CPU and is_x86 and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class Frozen(nn.Linear):
    """A layer with `change` added to its weights. Where the device has integers, it multiplies in 8 bits.

    Each piece's inputs have their own scale, so a sentence's states do not depend on its batch.
    """

    def __init__(self, plain: nn.Linear, change: Tensor | None) -> None:
        super().__init__(plain.in_features, plain.out_features, device="meta")
        weight = plain.weight if change is None else plain.weight + change
        self.integers = _Integers(weight) if has_integers(weight.device.type) else None
        self.weight = plain.weight if self.integers else nn.Parameter(weight, requires_grad=False)
        self.bias = plain.bias

    def forward(self, inputs: Tensor) -> Tensor:
        if self.integers is None:
            return super().forward(inputs)
        outputs: Tensor = _Product.apply(inputs, self.integers, self.bias)
        return outputs


class _Integers:
    """A matrix as small integers, with a scale for each output."""

    def __init__(self, weight: Tensor) -> None:
        self.scales = weight.abs().amax(1).clamp(min=1e-20) / _MOST_WEIGHT
        self._values = (weight / self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(self._values, None)

    @cached_property
    def packed_transposed(self) -> Tensor:
        packed: Tensor = torch.ops.onednn.qlinear_prepack(self._values.T.contiguous(), None)
        return packed


class _Product(torch.autograd.Function):
    """The gradient takes the rounding for exact, and is itself computed in 8 bits."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: _Integers, bias: Tensor | None) -> Tensor:
        ctx.weights = weights
        return _multiply(inputs, weights.packed, weights.scales, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        packed = ctx.weights.packed_transposed
        return _multiply(gradient * ctx.weights.scales, packed, torch.ones(packed.shape[1]), None), None, None


def _multiply(inputs: Tensor, packed: Tensor, scales: Tensor, bias: Tensor | None) -> Tensor:
    rows = inputs.detach().reshape(-1, inputs.shape[-1]).contiguous()
    integers, row_scales = torch.empty_like(rows, dtype=torch.uint8), torch.empty(len(rows), 1)
    _round_rows(rows.numpy(), integers.numpy(), row_scales.numpy())
    weights = packed, scales, torch.zeros(len(scales), dtype=torch.long)
    plain_floats: tuple[Any, ...] = 1.0, 0, torch.float32, "none", [], ""
    products = torch.ops.onednn.qlinear_pointwise(integers, 1.0, _INPUT_ZERO, *weights, None, *plain_floats)
    outputs = torch.addcmul(torch.zeros(()) if bias is None else bias, products, row_scales, out=products)
    return outputs.view(*inputs.shape[:-1], -1)


@kernel
def _round_rows(rows: Floats, integers: Array, scales: Floats) -> None:
    bits = rows.view(
        np.int32
    )  # magnitudes have the order of their bits, whose maximum the compiler vectorises
    for row in range(len(rows)):
        most = np.int32(1 << 23)
        for k in range(rows.shape[1]):
            most = max(most, np.int32(bits[row, k] & 0x7FFFFFFF))
        scales[row, 0] = np.int32(most).view(np.float32) / np.float32(_MOST_INPUT)
        inverse = np.float32(1) / max(scales[row, 0], np.float32(1e-30))
        for k in range(rows.shape[1]):
            integers[row, k] = np.int32(rows[row, k] * inverse + np.float32(_INPUT_ZERO + 0.5))
