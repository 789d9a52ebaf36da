"""A plain classifier, and a score read off it afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.method import Output, State, TrainingLabels
from graphken.errors import InputError
from graphken.evidence import logits as logit_scores
from graphken.evidence import mahalanobis
from graphken.evidence.propagated import gnnsafe
from graphken.methods.nodes.neural import NetworkInput, NetworkMethod
from graphken.methods.settings import Amount, Count, Share
from graphken.nn.networks.backbones import backbone
from graphken.nn.networks.training import weights_of
from graphken.nn.ops.sparse import Features

MAX_DENSE_CELLS = 2**28
GRAPH_FORMS = {"gcn": "convolution", "sage": "neighbour_mean", "gat": "edges", "gatv2": "edges"}


@dataclass(frozen=True)
class Plain(NetworkMethod):
    backbone: Literal["mlp", "gcn", "sage", "gat", "gatv2"] = "gcn"
    score: Literal["msp", "entropy", "odin", "mahalanobis", "energy", "gnnsafe"] = "entropy"
    width: Count = 32
    heads: Count = 4
    dropout: Share = 0.5
    attention_dropout: Share = 0.6
    learning_rate: Amount = 0.01
    weight_decay: Amount = 5e-4
    epochs: Count = 200
    temperature: Count = 1000  # ODIN's
    perturbation: Amount = 0.0  # ODIN's; above 0 it makes sparse features dense
    steps: Count = 2  # GNNSafe's
    keep: Share = 0.5  # GNNSafe's

    def network(self, inputs: int, classes: int) -> nn.Module:
        return backbone(self.backbone, inputs, classes, self.width, self.heads, self.dropout, self.attention_dropout)

    def graph_form(self, prepared: NetworkInput) -> Any:
        return getattr(prepared, GRAPH_FORMS[self.backbone]) if self.backbone in GRAPH_FORMS else None

    def fit(
        self,
        prepared: NetworkInput,
        training_labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[tuple[Tensor, Tensor]], float] | None = None,
    ) -> State:
        inputs, (rows, classes, class_count) = (prepared.features, self.graph_form(prepared)), training_labels

        def loss(network: nn.Module, _: int) -> Tensor:
            return functional.cross_entropy(network(*inputs)[0][rows], torch.as_tensor(classes))

        network, _ = self.trained(inputs, class_count, rng, loss, merit)
        hidden = network(*inputs)[1].numpy(force=True)
        return {
            "weights": weights_of(network),
            "classes": class_count,
            "spread": mahalanobis.fit(hidden[rows], classes),
        }

    def apply_to_all(self, state: State, prepared: NetworkInput) -> Output:
        network, graph = self.restored(state, prepared), self.graph_form(prepared)
        logits, hidden = network(prepared.features, graph)
        if self.score == "mahalanobis":
            score = mahalanobis.score(state["spread"], hidden.numpy(force=True))
        elif self.score == "gnnsafe":
            score = gnnsafe(
                logit_scores.energy(logits.numpy(force=True)), prepared.graph.adjacency, self.steps, self.keep
            )
        elif self.score == "odin":
            nudged = network(self._nudged(network, prepared, logits), graph)[0] if self.perturbation else logits
            score = logit_scores.msp(nudged.double().numpy(force=True) / self.temperature)
        else:
            score = getattr(logit_scores, self.score)(logits.numpy(force=True))
        return Output(logits.softmax(1).numpy(force=True), score, hidden.numpy(force=True))

    def _nudged(self, network: nn.Module, prepared: NetworkInput, logits: Tensor) -> Features:
        """ODIN's step (Liang et al., ICLR 2018): move the features toward each node's predicted class."""
        matrix = prepared.graph.features
        if sparse.issparse(matrix) and matrix.shape[0] * matrix.shape[1] > MAX_DENSE_CELLS:
            raise InputError("These features are too many to make dense, as a perturbation needs. Set perturbation=0.")
        x = torch.tensor(matrix.toarray() if sparse.issparse(matrix) else matrix, requires_grad=True)
        softened = network(x, self.graph_form(prepared))[0] / self.temperature
        (gradient,) = torch.autograd.grad(functional.cross_entropy(softened, logits.argmax(1), reduction="sum"), x)
        return x.detach() - self.perturbation * gradient.sign()
