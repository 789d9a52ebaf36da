"""Torch's fused Adam step, without its optimiser class."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

# The defaults of `torch.optim.Adam`.
MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


class Moments(NamedTuple):
    """What Adam remembers of one parameter's gradients."""

    mean: Tensor
    mean_square: Tensor
    steps: Tensor

    @classmethod
    def at_start(cls, parameter: Tensor) -> "Moments":
        steps = parameter.new_zeros((), dtype=torch.float32)
        return cls(torch.zeros_like(parameter), torch.zeros_like(parameter), steps)


class Adam:
    """Keeps the moments for torch's functional `adam`, which does all the arithmetic.

    The first use of `torch.optim.Adam` imports torch's compiler, and Triton with it. With torch 2.13 that takes
    1.0 s of CPU time in every process that trains, as long again as importing torch. Its step also takes 64 µs
    against 42 µs here, for twelve small parameters on one thread.
    """

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.moments = [Moments.at_start(parameter) for parameter in self.parameters]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update the parameters that have a gradient, and clear those gradients."""
        parameters: list[Tensor] = []
        gradients = []
        moments = []
        for parameter, its_moments in zip(self.parameters, self.moments, strict=True):
            if parameter.grad is not None:
                parameters.append(parameter)
                gradients.append(parameter.grad)
                moments.append(its_moments)
        adam(
            parameters,
            gradients,
            exp_avgs=[entry.mean for entry in moments],
            exp_avg_sqs=[entry.mean_square for entry in moments],
            max_exp_avg_sqs=[],
            state_steps=[entry.steps for entry in moments],
            lr=learning_rate,
            weight_decay=self.weight_decay,
            beta1=MEAN_DECAY,
            beta2=SQUARE_DECAY,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
        for updated in parameters:
            updated.grad = None

    def saved(self) -> list[list[np.ndarray]]:
        return [[tensor.numpy(force=True) for tensor in moments] for moments in self.moments]

    def restore(self, saved: list[list[np.ndarray]]) -> None:
        self.moments = [Moments(*map(torch.tensor, arrays)) for arrays in saved]
