"""AAGOD (Guo et al., KDD 2023): learn a weight for each edge that brings out what familiar graphs share.

This is the sound variant. The amplifier starts at zero, has no noise, and acts alike in training and screening. The
scorer is fitted anew each epoch and held constant within it, and the number of epochs is fixed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from graphken.core.method import State
from graphken.core.packed import runs
from graphken.errors import InputError
from graphken.evidence import lof
from graphken.methods.screen.encoders import Encoded, Run, embeddings
from graphken.methods.screen.plain import Plain
from graphken.methods.settings import Amount, Count
from graphken.nn.networks.batch import batch_size
from graphken.nn.networks.training import restored, train, weights_of
from graphken.nn.ops.seeds import seeded


class Amplifier(nn.Module):
    """The generator: M = tanh(MLP([h_i ; h_j])) for each edge, from the frozen encoder's node embeddings."""

    scale: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, 2 * width), nn.Linear(width, 1)
        self.register_buffer("scale", torch.ones(()))  # A user's embeddings may have any size.
        nn.init.xavier_uniform_(self.first.weight)
        for parameter in (self.first.bias, *self.last.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, nodes: Tensor, ends: Tensor) -> Tensor:
        source, target = self.first(nodes.float() / self.scale).chunk(2, 1)
        return self.last((source.index_select(0, ends[0]) + target.index_select(0, ends[1])).relu())[:, 0].tanh()

    def weights(self, run: Run) -> Tensor:
        return 1 + self(run.embed(None)[0], run.ends)


def strategy_loss(amplified: Tensor, alone: Tensor, amplifier: Tensor, unfamiliar: float, small: float) -> Tensor:
    """The regularised learning strategy: A + M should score as familiar, M alone should not, and M should be small."""
    return (
        amplified.mean()
        + unfamiliar / alone.mean().clamp(min=1e-6)
        + small * amplifier.square().sum() / max(len(amplifier), 1)
    )


@dataclass(frozen=True)
class AAGOD(Plain):
    keep_plain: bool = True  # The scorer sees the plain embedding beside the amplified one.
    width: Count = 64
    unfamiliar_weight: Amount = 1.0
    size_weight: Amount = 1.0
    learning_rate: Amount = 0.01
    epochs: Count = 10
    batches: Count = 4  # an epoch
    batch: Count = 256

    def adapt(self, encoded: Encoded | np.ndarray, rng: np.random.Generator) -> State:
        if isinstance(encoded, np.ndarray):
            raise InputError(
                "aagod weighs edges, so it needs graphs. For ready embeddings use auto, mahalanobis or lof."
            )
        rows = rng.permutation(len(encoded))[: self.batches * batch_size(encoded.sizes, self.batch, 2**13)]
        parts = np.array_split(rows, max(1, min(self.batches, len(rows) // 2)))
        batches = [encoded.run(part) for part in parts]
        with torch.no_grad():
            nodes = [run.embed(None)[0] for run in batches]
        scorers: list[State] = []

        def loss(step: int) -> Tensor:
            if not (turn := step % len(batches)):
                with torch.no_grad():
                    points = [
                        run.embed(1 + amplifier(own, run.ends))[1] for run, own in zip(batches, nodes, strict=True)
                    ]
                # LOF would find each graph next to itself, so its references are the other batches.
                scorers[:] = self._constant_scorers(points)
            run = batches[turn]
            added = amplifier(nodes[turn], run.ends)
            amplified, alone = (self._scores(scorers[turn], run.embed(weights)[1]) for weights in (1 + added, added))
            return strategy_loss(amplified, alone, added, self.unfamiliar_weight, self.size_weight)

        with seeded(rng):
            amplifier = Amplifier(nodes[0].shape[1], self.width)
            amplifier.scale.fill_(torch.cat(nodes).square().mean().sqrt().nan_to_num(1.0).clamp(min=1e-12))
            train(
                amplifier, loss, epochs=self.epochs * len(batches), learning_rate=self.learning_rate, weight_decay=0.0
            )
        return {"amplifier": weights_of(amplifier)}

    def embedded(self, state: State, encoded: Any, rows: np.ndarray) -> np.ndarray:
        amplified = embeddings(encoded, rows, self._amplifier(state).weights)
        return np.hstack([amplified, embeddings(encoded, rows)]) if self.keep_plain else amplified

    def edge_weights(self, state: State, prepared: Any) -> pd.DataFrame:
        """A row per edge: its graph's row, its ends within that graph, and its mean weight in both directions."""
        encoded, amplifier, parts = self.encoded(state, prepared), self._amplifier(state), []
        for rows in runs(encoded.sizes, np.arange(len(encoded)), 2**12):
            run = encoded.run(rows)
            ends = np.sort(run.ends.numpy(force=True), axis=0)
            owners = np.searchsorted(run.starts, ends[0], "right") - 1
            columns = {
                "row": rows[owners],
                "source": ends[0] - run.starts[owners],
                "target": ends[1] - run.starts[owners],
            }
            with torch.no_grad():
                weights = pd.DataFrame(columns | {"weight": amplifier.weights(run).numpy(force=True)})
            parts.append(weights.groupby(list(columns), as_index=False).mean())
        return pd.concat(parts, ignore_index=True)

    def _amplifier(self, state: State) -> Amplifier:
        return restored(lambda: Amplifier(state["amplifier"]["first.weight"].shape[1], self.width), state["amplifier"])

    def _constant_scorers(self, points: list[Tensor]) -> list[State]:
        arrays = [part.float().numpy(force=True) for part in points]
        if self.scorer == "mahalanobis" or len(arrays) == 1:
            return [self.fitted_scorer(np.vstack(arrays))] * len(arrays)
        return [self.fitted_scorer(np.vstack(arrays[:turn] + arrays[turn + 1 :])) for turn in range(len(arrays))]

    def _scores(self, scorer: State, points: Tensor) -> Tensor:
        """About 1 for a familiar graph."""
        tensors = {name: torch.as_tensor(value).float() for name, value in scorer.items()}
        if self.scorer == "lof":
            return lof.factor(tensors, points.float(), lof.references(scorer, points.float().numpy(force=True)))
        return (points.float() @ tensors["whitening"] - tensors["means"]).square().mean(1)
