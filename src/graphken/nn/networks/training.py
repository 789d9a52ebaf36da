"""The one training loop, and a network's weights as arrays that can be saved."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from graphken.nn.networks.adam import Adam
from graphken.nn.ops.seeds import generators_kept
from graphken.runtime import cluster, progress, threads
from graphken.runtime.checkpoints import Checkpoint

CHECKPOINT_SECONDS = 60  # between checkpoints: about the most work that an interrupted run loses

Network = TypeVar("Network", bound=nn.Module)
Weights = dict[str, np.ndarray]


class _Best(NamedTuple):
    """The best epoch so far. Until merit is first checked, it is the last epoch and has no weights."""

    merit: float
    epoch: int
    weights: Weights | None


def share_buffers(network: nn.Module) -> nn.Module:
    """Each process keeps its own running statistics. Here all take the first one's."""
    if cluster.size() == 1:
        return network
    for buffer in network.buffers():
        buffer.copy_(torch.as_tensor(cluster.broadcast(buffer.numpy(force=True))))
    return network


def train(
    network: nn.Module,
    loss_at: Callable[[int], Tensor | Iterator[Tensor]],
    *,
    epochs: int,
    learning_rate: float,
    weight_decay: float,
    merit: Callable[[], float] | None = None,
    check_every: int = 1,
    patience: float = np.inf,
    warm_up: int = 0,
    anneal: bool = False,
    checkpoint: Checkpoint | None = None,
    resumable_every: int = 1,
) -> int:
    """Run Adam, a step per loss. Leave the network in evaluation mode, and return the epochs behind its weights.

    With `merit`, it is checked at intervals from `warm_up` on, the best weights are kept, and training stops after
    `patience` checks without a gain. `anneal` lowers the rate to 0 over the last half, for batches.
    A `checkpoint` is saved now and then, before a multiple of `resumable_every` epochs, and at the end.
    """
    optimiser = Adam(network, weight_decay)
    best = _Best(merit=-np.inf, epoch=epochs - 1, weights=None)
    first_epoch = 0
    next_save = time.monotonic() + CHECKPOINT_SECONDS
    if checkpoint and (saved := checkpoint.load()):
        load_weights(network, saved["weights"])
        optimiser.restore(saved["moments"])
        first_epoch = saved["epoch"]
        best = _Best(*saved["best"])

    for epoch in progress.steps(range(first_epoch, epochs), "Training"):
        threads.stop_if_unwanted()
        if checkpoint and epoch % resumable_every == 0 and _has_passed(next_save):
            _save(checkpoint, epoch, network, optimiser, best)
            next_save = time.monotonic() + CHECKPOINT_SECONDS

        network.train()
        rate = _annealed(learning_rate, epoch, epochs) if anneal else learning_rate
        _take_steps(optimiser, loss_at(epoch), rate)

        if merit is None or epoch < warm_up or epoch % check_every != 0:
            continue
        network.eval()
        with torch.no_grad():
            current_merit = merit()
        if current_merit > best.merit or best.weights is None:
            best = _Best(current_merit, epoch, weights_of(network))
        elif epoch - best.epoch >= patience * check_every:
            break

    if checkpoint:
        _save(checkpoint, epochs, network, optimiser, best)
    if best.weights is not None:
        load_weights(network, best.weights)
    network.eval()
    return best.epoch + 1


def _annealed(learning_rate: float, epoch: int, epochs: int) -> float:
    """The full rate for the first half, and then a straight line down to 0."""
    return learning_rate * min(1, 2 - 2 * epoch / epochs)


def _take_steps(optimiser: Adam, losses: Tensor | Iterator[Tensor], learning_rate: float) -> None:
    if isinstance(losses, Tensor):
        losses = iter([losses])
    for loss in losses:
        loss.backward()
        optimiser.step(learning_rate)


def _has_passed(moment: float) -> bool:
    """By the first process's clock, so that all processes save at the same epoch."""
    return bool(cluster.broadcast(np.array([time.monotonic() >= moment]))[0])


def _save(checkpoint: Checkpoint, next_epoch: int, network: nn.Module, optimiser: Adam, best: _Best) -> None:
    if not checkpoint.folder:
        return
    share_buffers(network)  # Processes must save the same.
    checkpoint.save(
        {"epoch": next_epoch, "best": list(best), "weights": weights_of(network), "moments": optimiser.saved()}
    )


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.numpy(force=True).copy() for name, tensor in network.state_dict().items()}


def restored(build: Callable[[], Network], weights: Weights) -> Network:
    """A fitted network, frozen."""
    with generators_kept():  # Building a network draws its starting weights.
        network = build()
    load_weights(network, weights)
    return network.eval().requires_grad_(False)


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
