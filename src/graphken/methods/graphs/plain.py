"""A plain classifier of whole graphs, trained on the labels alone, and a score read off it afterwards."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from graphken.core.method import BaseMethod, Output, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence.logits import LOGIT_SCORES
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.features.graphs.node_inputs import NodeInputs
from graphken.methods.settings import Amount, Count, Share
from graphken.nn.networks.batch import Batch, Batches, balanced_loss, batch_size
from graphken.nn.networks.graph_encoders import Norm, Stack
from graphken.nn.networks.training import Weights, restored, train, weights_of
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


@dataclass(frozen=True, eq=False)
class PlainFit:
    weights: Weights
    class_count: int
    mahalanobis: Mahalanobis  # of the hidden layer


@dataclass(frozen=True)
class Plain(BaseMethod[NodeInputs, PlainFit]):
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

    learned_type = NodeInputs
    fit_type = PlainFit

    def network(self, inputs: int, classes: int) -> Classifier:
        return Classifier(Stack(self.backbone, inputs, self.width, self.layers), self.width, classes, self.dropout)

    def prepare(self, data: PackedGraphs, learned: NodeInputs | None = None) -> Batches:
        return Batches.of(data, learned)

    def fit(self, prepared: Batches, training_labels: TrainingLabels, rng: np.random.Generator) -> PlainFit:
        rows, _, class_count = training_labels
        count = batch_size(prepared.graphs.sizes, self.batch, self.batch_nodes)

        def logits_of(drawn: np.ndarray) -> Tensor:
            logits, _ = network(prepared.take(drawn))
            return logits

        with seeded_network(rng, lambda: self.network(prepared.width, class_count)) as network:
            train(
                network,
                lambda _step: balanced_loss(logits_of, training_labels, count, rng),
                epochs=self.steps,
                learning_rate=self.learning_rate,
                weight_decay=self.weight_decay,
                anneal=True,
            )
        _, hidden = prepared.outputs(lambda run: network(prepared.take(run)), rows)
        mahalanobis = Mahalanobis.fit(hidden, training_labels._replace(rows=np.arange(len(rows))))
        return PlainFit(weights_of(network), class_count, mahalanobis)

    def apply(self, state: PlainFit, prepared: Batches, rows: np.ndarray) -> Output:
        network = restored(lambda: self.network(prepared.width, state.class_count), state.weights)
        logits, hidden = prepared.outputs(lambda run: network(prepared.take(run)), rows)
        if self.score == "mahalanobis":
            score = np.log1p(state.mahalanobis.score(hidden))
        else:
            score = LOGIT_SCORES[self.score](logits)
        return Output(softmax(logits, axis=1), score, hidden)

    def learned_in(self, prepared: Batches) -> NodeInputs:
        return prepared.learned

    def fits_in_threads(self, prepared: Batches) -> bool:
        return True
