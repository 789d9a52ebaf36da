"""A plain classifier of whole graphs, trained on the labels alone, and a score read off it afterwards."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from graphken.core.method import Output, State, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence import logits as logit_scores
from graphken.evidence import mahalanobis
from graphken.methods.settings import Amount, Count, Share
from graphken.nn.networks.batch import Batch, Batches, balanced_loss, batch_size
from graphken.nn.networks.graph_encoders import Norm, Stack
from graphken.nn.networks.training import restored, train, weights_of
from graphken.nn.ops.dropout import Dropout
from graphken.nn.ops.seeds import seeded_network


class Classifier(nn.Module):
    """Pools by the mean and by the sum, since only a sum can count. Returns logits and its hidden layer."""

    def __init__(self, stack: Stack, width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.stack = stack
        self.hidden = nn.Sequential(Norm(2 * stack.width), nn.Linear(2 * stack.width, width))
        self.head = nn.Sequential(nn.ReLU(), Dropout(dropout), nn.Linear(width, classes))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        sums = batch.sums(self.stack(batch))
        hidden = self.hidden(torch.cat([sums, sums / batch.sizes], 1))
        return self.head(hidden), hidden


@dataclass(frozen=True)
class Plain:
    backbone: Literal["gin", "gcn", "sage"] = "gin"
    score: Literal["msp", "entropy", "energy", "mahalanobis"] = "mahalanobis"
    width: Count = 64
    layers: Count = 3
    dropout: Share = 0.2
    learning_rate: Amount = 0.005
    weight_decay: Amount = 1e-4
    steps: Count = 300
    batch: Count = 64
    batch_nodes: Count = 8192

    def fits_in_threads(self, prepared: Batches) -> bool:
        return True

    def prepare(self, data: PackedGraphs, learned: State | None = None) -> Batches:
        return Batches.of(data, learned)

    def network(self, inputs: int, classes: int) -> Classifier:
        return Classifier(Stack(self.backbone, inputs, self.width, self.layers), self.width, classes, self.dropout)

    def fit(self, prepared: Batches, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        rows, classes, class_count = training_labels
        count = batch_size(prepared.graphs.sizes, self.batch, self.batch_nodes)

        def loss(_: int) -> Tensor:
            return balanced_loss(lambda drawn: network(prepared.take(drawn))[0], training_labels, count, rng)

        with seeded_network(rng, lambda: self.network(prepared.width, class_count)) as network:
            train(
                network,
                loss,
                epochs=self.steps,
                learning_rate=self.learning_rate,
                weight_decay=self.weight_decay,
                anneal=True,
            )
        _, hidden = prepared.outputs(lambda run: network(prepared.take(run)), rows)
        return {"weights": weights_of(network), "classes": class_count, "spread": mahalanobis.fit(hidden, classes)}

    def apply(self, state: State, prepared: Batches, rows: np.ndarray) -> Output:
        network = restored(lambda: self.network(prepared.width, state["classes"]), state["weights"])
        logits, hidden = prepared.outputs(lambda run: network(prepared.take(run)), rows)
        if self.score == "mahalanobis":
            return Output(softmax(logits, axis=1), np.log1p(mahalanobis.score(state["spread"], hidden)), hidden)
        return Output(softmax(logits, axis=1), getattr(logit_scores, self.score)(logits), hidden)
