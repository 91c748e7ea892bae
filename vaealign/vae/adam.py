"""Adam. torch.optim would import torch's compiler, which costs a second and up to 150 MB."""

from collections.abc import Iterable

import torch
from torch import nn

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self._moments = {
            weight: (torch.zeros_like(weight), torch.zeros_like(weight)) for weight in parameters
        }
        self._steps = 0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients, and clear them."""
        self._steps += 1
        correction = (1 - _SQUARE_DECAY**self._steps) ** 0.5
        size = rate * correction / (1 - _MEAN_DECAY**self._steps)
        for weight, (mean, square) in self._moments.items():
            if (gradient := weight.grad) is not None:
                mean.lerp_(gradient, 1 - _MEAN_DECAY)
                square.lerp_(gradient.square_(), 1 - _SQUARE_DECAY)
                weight.addcdiv_(
                    mean, torch.sqrt(square, out=gradient).add_(_EPSILON * correction), value=-size
                )
                weight.grad = None
