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

from graphken.core.method import Output, TrainingLabels
from graphken.core.packed import runs
from graphken.errors import InputError
from graphken.evidence.lof import LocalOutlierFactor
from graphken.methods.screen.base import sampled_rows
from graphken.methods.screen.encoder_method import EncoderMethod, Scorer, TrainedEncoder, output_of
from graphken.methods.screen.encoders import NODES_AT_ONCE, TRAINING_NODES, Encoded, Run, embeddings
from graphken.methods.settings import Amount, Count
from graphken.nn.networks.batch import batch_size
from graphken.nn.networks.training import Weights, restored, train, weights_of
from graphken.nn.ops.seeds import seeded
from graphken.persistence.codec import StateError

FEWEST_IN_BATCH = 2  # graphs, so that a scorer can be fitted on one batch


class Amplifier(nn.Module):
    """The generator: M = tanh(MLP([h_i ; h_j])) for each edge, from the frozen encoder's node embeddings."""

    scale: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, 2 * width)  # One half is for a node as a source, the other as a target.
        self.last = nn.Linear(width, 1)
        self.register_buffer("scale", torch.ones(()))  # A user's embeddings may have any size.
        nn.init.xavier_uniform_(self.first.weight)
        for parameter in (self.first.bias, *self.last.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, nodes: Tensor, ends: Tensor) -> Tensor:
        as_source, as_target = self.first(nodes.float() / self.scale).chunk(2, dim=1)
        hidden = as_source.index_select(0, ends[0]) + as_target.index_select(0, ends[1])
        return self.last(hidden.relu())[:, 0].tanh()

    def edge_weights(self, run: Run) -> Tensor:
        return 1 + self(run.node_embeddings(), run.ends)


def strategy_loss(
    amplified_scores: Tensor, alone_scores: Tensor, added: Tensor, unfamiliar_weight: float, size_weight: float
) -> Tensor:
    """The regularised learning strategy: A + M should score as familiar, M alone should not, and M should be small."""
    familiar = amplified_scores.mean()
    unfamiliar = unfamiliar_weight / alone_scores.mean().clamp(min=1e-6)
    small = size_weight * added.square().sum() / max(len(added), 1)
    return familiar + unfamiliar + small


@dataclass(frozen=True, eq=False)
class AAGODFit:
    encoder: TrainedEncoder | None
    amplifier: Weights
    scorer: Scorer

    def __post_init__(self) -> None:
        if "first.weight" not in self.amplifier:
            raise StateError("the amplifier has no first layer")


@dataclass(frozen=True)
class AAGOD(EncoderMethod[AAGODFit]):
    keep_plain: bool = True  # The scorer sees the plain embedding beside the amplified one.
    width: Count = 64
    unfamiliar_weight: Amount = 1.0
    size_weight: Amount = 1.0
    learning_rate: Amount = 0.01
    epochs: Count = 10
    batches: Count = 4  # in an epoch
    batch: Count = 256  # graphs

    fit_type = AAGODFit
    weighs_edges = True

    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> AAGODFit:
        if isinstance(prepared, np.ndarray):
            raise InputError(
                "aagod weighs edges, so it needs graphs. For ready embeddings use auto, mahalanobis or lof."
            )
        encoder = self.fit_encoder(prepared, training_labels, rng)
        encoded = self.encoded(encoder, prepared)
        amplifier = self.fit_amplifier(encoded, rng)
        rows = sampled_rows(len(encoded), self.references, rng)
        return AAGODFit(encoder, amplifier, self.fit_scorer(self.points(amplifier, encoded, rows)))

    def apply(self, state: AAGODFit, prepared: Any, rows: np.ndarray) -> Output:
        return output_of(state.scorer, self.points(state.amplifier, self.encoded(state.encoder, prepared), rows))

    def fit_amplifier(self, encoded: Encoded, rng: np.random.Generator) -> Weights:
        batches = self._fixed_batches(encoded, rng)
        with torch.no_grad():
            nodes = [run.node_embeddings() for run in batches]
        scorers: list[Scorer] = []

        @torch.no_grad()
        def amplified_points(number: int) -> np.ndarray:
            run = batches[number]
            return run.graph_embeddings(1 + amplifier(nodes[number], run.ends)).float().numpy(force=True)

        def loss(step: int) -> Tensor:
            nonlocal scorers
            number = step % len(batches)
            if number == 0:
                scorers = self._scorer_for_each([amplified_points(each) for each in range(len(batches))])
            run = batches[number]
            added = amplifier(nodes[number], run.ends)
            amplified_scores = _differentiable_scores(scorers[number], run.graph_embeddings(1 + added))
            alone_scores = _differentiable_scores(scorers[number], run.graph_embeddings(added))
            return strategy_loss(amplified_scores, alone_scores, added, self.unfamiliar_weight, self.size_weight)

        with seeded(rng):
            amplifier = Amplifier(nodes[0].shape[1], self.width)
            root_mean_square = torch.cat(nodes).square().mean().sqrt()
            amplifier.scale.fill_(root_mean_square.nan_to_num(1.0).clamp(min=1e-12))
            steps = self.epochs * len(batches)
            train(amplifier, loss, epochs=steps, learning_rate=self.learning_rate, weight_decay=0.0)
        return weights_of(amplifier)

    def points(self, amplifier: Weights, encoded: Encoded, rows: np.ndarray) -> np.ndarray:
        """What the scorer sees."""
        amplified = embeddings(encoded, rows, self._restored(amplifier).edge_weights)
        return np.hstack([amplified, embeddings(encoded, rows)]) if self.keep_plain else amplified

    def edge_weights(self, state: AAGODFit, prepared: Any) -> pd.DataFrame:
        """A row per edge: its graph's row, its ends within that graph, and its mean weight in both directions."""
        encoded = self.encoded(state.encoder, prepared)
        amplifier = self._restored(state.amplifier)
        tables = []
        for rows in runs(encoded.sizes, np.arange(len(encoded)), NODES_AT_ONCE):
            run = encoded.run(rows)
            with torch.no_grad():
                weights = amplifier.edge_weights(run).numpy(force=True)
            lower, higher = np.sort(run.ends.numpy(force=True), axis=0)
            owners = np.searchsorted(run.starts, lower, side="right") - 1
            first_node = run.starts[owners]
            directed = pd.DataFrame(
                {"row": rows[owners], "source": lower - first_node, "target": higher - first_node, "weight": weights}
            )
            tables.append(directed.groupby(["row", "source", "target"], as_index=False).mean())
        return pd.concat(tables, ignore_index=True)

    def _fixed_batches(self, encoded: Encoded, rng: np.random.Generator) -> list[Run]:
        graph_count = self.batches * batch_size(encoded.sizes, self.batch, TRAINING_NODES)
        rows = rng.permutation(len(encoded))[:graph_count]
        batch_count = max(1, min(self.batches, len(rows) // FEWEST_IN_BATCH))
        return [encoded.run(part) for part in np.array_split(rows, batch_count)]

    def _scorer_for_each(self, batches: list[np.ndarray]) -> list[Scorer]:
        if self.scorer == "mahalanobis" or len(batches) == 1:
            return [self.fit_scorer(np.vstack(batches))] * len(batches)
        # LOF would find each graph next to itself, so its references are the other batches.
        others = (batches[:number] + batches[number + 1 :] for number in range(len(batches)))
        return [self.fit_scorer(np.vstack(references)) for references in others]

    def _restored(self, amplifier: Weights) -> Amplifier:
        return restored(lambda: Amplifier(amplifier["first.weight"].shape[1], self.width), amplifier)


def _differentiable_scores(scorer: Scorer, points: Tensor) -> Tensor:
    """About 1 for a familiar graph. The scorer is held constant."""
    points = points.float()
    if isinstance(scorer, LocalOutlierFactor):
        return scorer.factor(points, scorer.nearest_references(points.numpy(force=True)), _as_tensor)
    return (points @ _as_tensor(scorer.whitening) - _as_tensor(scorer.means)).square().mean(dim=1)


def _as_tensor(array: np.ndarray) -> Tensor:
    return torch.as_tensor(array).float()
