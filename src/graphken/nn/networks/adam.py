from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

USUAL = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False, "fused": True}


class Adam:
    """Torch's fused step. Its optimiser class would first import the compiler, which takes a second."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.options: dict[str, Any] = USUAL | {"weight_decay": weight_decay}
        self.moments = [
            [torch.zeros_like(own), torch.zeros_like(own), own.new_zeros((), dtype=torch.float32)]
            for own in self.trained
        ]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """It uses up the gradients."""
        pairs = zip(self.trained, self.moments, strict=True)
        reached = [(own, own.grad, *moments) for own, moments in pairs if own.grad is not None]
        parameters, gradients, means, squares, counts = map(list, zip(*reached, strict=True))
        adam(parameters, gradients, means, squares, [], counts, lr=learning_rate, **self.options)
        for parameter in parameters:
            parameter.grad = None

    def saved(self) -> list[list[np.ndarray]]:
        return [[tensor.numpy(force=True) for tensor in own] for own in self.moments]

    def restore(self, saved: list[list[np.ndarray]]) -> None:
        self.moments = [[torch.tensor(array) for array in own] for own in saved]
