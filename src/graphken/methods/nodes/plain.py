"""A plain classifier, and a score read off it afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.method import Output, TrainingLabels
from graphken.errors import InputError
from graphken.evidence.logits import LOGIT_SCORES, energy, msp
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.evidence.propagated import gnnsafe
from graphken.methods.nodes.neural import NetworkFit, NetworkInput, NetworkMethod
from graphken.methods.settings import Amount, Count, Share
from graphken.nn.networks.backbones import backbone
from graphken.nn.networks.training import weights_of

MOST_DENSE_CELLS = 2**28  # a gibibyte of float32


@dataclass(frozen=True, eq=False)
class PlainFit(NetworkFit):
    mahalanobis: Mahalanobis  # of the hidden layer


@dataclass(frozen=True)
class Plain(NetworkMethod[PlainFit]):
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

    fit_type = PlainFit

    def network(self, inputs: int, classes: int) -> nn.Module:
        return backbone(self.backbone, inputs, classes, self.width, self.heads, self.dropout, self.attention_dropout)

    def fit(
        self,
        prepared: NetworkInput,
        training_labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[tuple[Tensor, Tensor]], float] | None = None,
    ) -> PlainFit:
        rows, classes, class_count = training_labels
        inputs = (prepared.features, prepared.graph_for(self.backbone))

        def loss(network: nn.Module, _epoch: int) -> Tensor:
            logits, _ = network(*inputs)
            return functional.cross_entropy(logits[rows], torch.as_tensor(classes))

        network, _ = self.trained(inputs, class_count, rng, loss, merit)
        _, hidden = network(*inputs)
        return PlainFit(weights_of(network), class_count, Mahalanobis.fit(hidden.numpy(force=True), training_labels))

    def apply_to_all(self, state: PlainFit, prepared: NetworkInput) -> Output:
        network = self.restored(state, prepared)
        logits, hidden = network(prepared.features, prepared.graph_for(self.backbone))
        embedding = hidden.numpy(force=True)
        if self.score == "mahalanobis":
            score = state.mahalanobis.score(embedding)
        elif self.score == "gnnsafe":
            score = gnnsafe(energy(logits.numpy(force=True)), prepared.graph.adjacency, self.steps, self.keep)
        elif self.score == "odin":
            score = self._odin(network, prepared, logits)
        else:
            score = LOGIT_SCORES[self.score](logits.numpy(force=True))
        return Output(logits.softmax(1).numpy(force=True), score, embedding)

    def _odin(self, network: nn.Module, prepared: NetworkInput, logits: Tensor) -> np.ndarray:
        """ODIN (Liang et al., ICLR 2018): move the features toward each node's class, and soften the logits."""
        if self.perturbation:
            graph = prepared.graph_for(self.backbone)
            x = torch.tensor(_dense(prepared.graph.features), requires_grad=True)
            softened = network(x, graph)[0] / self.temperature
            (gradient,) = torch.autograd.grad(functional.cross_entropy(softened, logits.argmax(1), reduction="sum"), x)
            logits, _ = network(x.detach() - self.perturbation * gradient.sign(), graph)
        return msp(logits.double().numpy(force=True) / self.temperature)


def _dense(features: np.ndarray | sparse.csr_array) -> np.ndarray:
    if isinstance(features, np.ndarray):
        return features
    if features.shape[0] * features.shape[1] > MOST_DENSE_CELLS:
        raise InputError("These features are too many to make dense, as a perturbation needs. Set perturbation=0.")
    return features.toarray()
