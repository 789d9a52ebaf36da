"""OODGAT (Song and Wang, KDD 2022): attention that parts known from unknown nodes, and three regularisers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphken.core.method import Output, TrainingLabels
from graphken.methods.nodes.neural import NetworkFit, NetworkInput, NetworkMethod
from graphken.methods.settings import Amount, Count, Share
from graphken.nn.layers.oodgat_conv import OODGATConv
from graphken.nn.networks.training import weights_of
from graphken.nn.ops.dropout import dropout
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.elu import elu_
from graphken.nn.ops.sparse import Features

WARM_UP = 100  # epochs; earlier, attention scores are near 0.5 everywhere and agree with anything
CHECK_EVERY = 10  # epochs, as in the paper
DECAY_BASE = 0.9  # The paper's regularisers fade by this factor
DECAY_RATE = 0.01  # to the power of this times the epoch.
TINY = 1e-16  # keeps a divisor above 0


class Pass(NamedTuple):
    """One pass of the network. Classes run down `log_probabilities`, as torch is slow along a short last axis."""

    log_probabilities: Tensor
    first_scores: Tensor  # each layer's raw scores, averaged over heads
    second_scores: Tensor
    hidden: Tensor

    @property
    def ent(self) -> Tensor:
        """The paper's score ENT: the entropy of the prediction."""
        return -(self.log_probabilities.exp() * self.log_probabilities).sum(0)

    @property
    def mean_scores(self) -> Tensor:
        return (self.first_scores + self.second_scores) / 2

    @property
    def att(self) -> Tensor:
        """The paper's score ATT."""
        return torch.sigmoid(self.mean_scores)


def cosine(first: Tensor, second: Tensor) -> Tensor:
    return first @ second / ((first @ first) * (second @ second)).clamp_min(TINY).sqrt()


def consistency_loss(result: Pass) -> Tensor:
    """Attention scores should agree with the entropy of the prediction."""
    entropy = result.ent
    target = torch.sigmoid((entropy - entropy.mean()) / (entropy.var() + TINY).sqrt())
    first_agreement = cosine(result.first_scores.sigmoid(), target)
    second_agreement = cosine(result.second_scores.sigmoid(), target)
    return -(first_agreement + second_agreement) / 2


def entropy_loss(result: Pass, margin: float) -> Tensor:
    """Nodes that attention takes for unknown should have uniform predictions."""
    seems_unknown = (result.att >= margin).to(result.log_probabilities.dtype)
    return -(result.log_probabilities @ seems_unknown).mean() / seems_unknown.sum().clamp_min(1)


def discrepancy_loss(result: Pass) -> Tensor:
    """The two layers should agree."""
    return -cosine(result.first_scores, result.second_scores)


def agreement(result: Pass) -> float:
    """The stopping rule, which needs no labels: how well the two scores agree, to three places."""
    return round(-consistency_loss(result).item(), 3)


def decay(epoch: int) -> float:
    return DECAY_BASE ** (DECAY_RATE * epoch)


class Network(nn.Module):
    def __init__(self, inputs: int, classes: int, settings: "OODGAT") -> None:
        super().__init__()
        heads = settings.heads
        self.dropout = settings.dropout
        self.first = OODGATConv(inputs, settings.width, heads, settings.attention_dropout)
        self.second = OODGATConv(heads * settings.width, classes, heads, settings.attention_dropout, concat=False)

    def forward(self, x: Features, edges: Edges) -> Pass:
        hidden, first_scores = self.first(dropout(x, self.dropout, self.training), edges, return_scores=True)
        hidden = elu_(hidden)
        logits, second_scores = self.second(dropout(hidden, self.dropout, self.training), edges, return_scores=True)
        return Pass(logits.T.contiguous().log_softmax(0), first_scores.mean(1), second_scores.mean(1), hidden)


@dataclass(frozen=True, eq=False)
class OODGATFit(NetworkFit):
    epochs: int  # behind the weights


@dataclass(frozen=True)
class OODGAT(NetworkMethod[OODGATFit]):
    score: Literal["att", "ent"] = "att"
    heads: Count = 4
    width: Count = 32
    dropout: Share = 0.5
    attention_dropout: Share = 0.6
    consistency: Amount = 2.0
    entropy: Amount = 0.05
    discrepancy: Amount = 0.005
    margin: Share = 0.5
    learning_rate: Amount = 0.01
    weight_decay: Amount = 1e-4
    epochs: Count = 500
    patience: Count = 6

    fit_type = OODGATFit

    def network(self, inputs: int, classes: int) -> nn.Module:
        return Network(inputs, classes, self)

    def loss(self, result: Pass, labels: TrainingLabels, epoch: int) -> Tensor:
        regularisers = (
            self.consistency * consistency_loss(result)
            + self.entropy * entropy_loss(result, self.margin)
            + self.discrepancy * discrepancy_loss(result)
        )
        return decay(epoch) * regularisers - result.log_probabilities[labels.classes, labels.rows].mean()

    def fit(
        self,
        prepared: NetworkInput,
        training_labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[Pass], float] = agreement,
        warm_up: int = WARM_UP,
    ) -> OODGATFit:
        inputs = (prepared.features, prepared.edges)
        network, epochs = self.trained(
            inputs,
            training_labels.class_count,
            rng,
            lambda network, epoch: self.loss(network(*inputs), training_labels, epoch),
            merit,
            check_every=CHECK_EVERY,
            patience=self.patience,
            warm_up=min(warm_up, self.epochs - 1),
        )
        return OODGATFit(weights_of(network), training_labels.class_count, epochs)

    def chosen(self, state: OODGATFit) -> dict[str, Any]:
        return {"epochs": state.epochs}

    def apply_to_all(self, state: OODGATFit, prepared: NetworkInput) -> Output:
        result = self.restored(state, prepared)(prepared.features, prepared.edges)
        # ATT before its sigmoid ranks the same, and does not round to 1 for the most unfamiliar nodes.
        score = result.ent if self.score == "ent" else result.mean_scores
        probabilities = result.log_probabilities.exp().T
        return Output(probabilities.numpy(force=True), score.numpy(force=True), result.hidden.numpy(force=True))
