"""The one training loop, and a network's weights as a state that can be saved."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from graphken.nn.networks.adam import Adam
from graphken.nn.ops.seeds import generators_kept
from graphken.runtime import cluster, progress, threads
from graphken.runtime.checkpoints import Checkpoint

CHECKPOINT_SECONDS = 60
Network = TypeVar("Network", bound=nn.Module)
Weights = dict[str, np.ndarray]


def share_buffers(network: nn.Module) -> nn.Module:
    """Each process keeps its own running statistics. Here all take the first one's."""
    for buffer in network.buffers() if cluster.size() > 1 else ():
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
    best, best_epoch, best_weights = -np.inf, epochs - 1, None
    first, due = 0, time.monotonic() + CHECKPOINT_SECONDS
    if checkpoint and (saved := checkpoint.load()):
        load_weights(network, saved["weights"])
        optimiser.restore(saved["moments"])
        first, (best, best_epoch, best_weights) = saved["epoch"], saved["best"]

    def save(epoch: int) -> None:
        if checkpoint and checkpoint.folder:
            share_buffers(network)  # Processes must save the same.
            reached = {"epoch": epoch, "best": [best, best_epoch, best_weights]}
            checkpoint.save(reached | {"weights": weights_of(network), "moments": optimiser.saved()})

    for epoch in progress.steps(range(first, epochs), "Training"):
        threads.stop_if_unwanted()
        if checkpoint and not epoch % resumable_every and cluster.broadcast(np.array([time.monotonic() >= due]))[0]:
            save(epoch)
            due = time.monotonic() + CHECKPOINT_SECONDS
        network.train()
        losses = loss_at(epoch)
        for loss in [losses] if isinstance(losses, Tensor) else losses:
            loss.backward()
            optimiser.step(learning_rate * (min(1, 2 - 2 * epoch / epochs) if anneal else 1))
        if merit is None or epoch < warm_up or epoch % check_every:
            continue
        network.eval()
        with torch.no_grad():
            current = merit()
        if current > best or best_weights is None:
            best, best_epoch, best_weights = current, epoch, weights_of(network)
        elif epoch - best_epoch >= patience * check_every:
            break
    save(epochs)
    if best_weights is not None:
        load_weights(network, best_weights)
    network.eval()
    return best_epoch + 1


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
