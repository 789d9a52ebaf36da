"""SuperGAT (Kim and Oh, ICLR 2021): attention that must also tell edges from non-edges."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from graphken.core import operators
from graphken.core.method import Output, State, TrainingLabels
from graphken.evidence import logits as logit_scores
from graphken.evidence.propagated import gnnsafe
from graphken.kernels.edge_scores import Operands
from graphken.methods.nodes.neural import NetworkInput, NetworkMethod
from graphken.methods.settings import Amount, Count, Portion, Positive, Share
from graphken.nn.layers.supergat_conv import SuperGATConv
from graphken.nn.networks.training import weights_of
from graphken.nn.ops.dropout import dropout
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.elu import elu_
from graphken.nn.ops.pairs import pair_products

Form = Literal["go", "dp", "sd", "mx"]
ENOUGH_LINKS = 10  # The estimate from paths of two edges counts as this many edges between labelled nodes.


def recipe(degree: float, homophily: float) -> Form | Literal["gat"]:
    """The form that won in the paper's experiments, by a rule fitted to them. Plain GAT has no edge loss."""
    return "sd" if homophily <= 0.2 else "mx" if 3 <= degree <= 30 else "gat"


def estimated_homophily(adjacency: sparse.csr_array, labels: TrainingLabels) -> float:
    """The share of a node's neighbours that have its class, from the labelled nodes alone.

    Few labelled nodes are neighbours, so paths of two edges help. If edges keep the class with probability h
    and otherwise lead anywhere, the excess over chance after two steps is the square of that after one.
    """
    step = operators.row_normalised(adjacency)
    out, back = step[labels.rows], step[:, labels.rows]
    counts = np.bincount(labels.classes)
    chance = counts @ (counts - 1) / (counts.sum() * (counts.sum() - 1))

    def agreeing(paths: sparse.csr_array) -> tuple[float, int]:
        found = paths.tocoo()
        apart = found.row != found.col
        same = labels.classes[found.row[apart]] == labels.classes[found.col[apart]]
        return (np.average(same, weights=found.data[apart]) if apart.any() else chance), apart.sum() // 2

    (direct, links), (indirect, _) = agreeing(out[:, labels.rows]), agreeing(out @ back)
    from_paths = chance + np.sqrt(max(indirect - chance, 0) * (1 - chance)) * (1 if direct >= chance else -1)
    return float(np.clip((links * direct + ENOUGH_LINKS * from_paths) / (links + ENOUGH_LINKS), 0, 1))


class Pass(NamedTuple):
    logits: Tensor
    hidden: Tensor
    operands: list[Operands]  # each layer's, for its edge logits


class Network(nn.Module):
    def __init__(self, inputs: int, classes: int, settings: "SuperGAT") -> None:
        super().__init__()
        self.dropout, widths = settings.dropout, [inputs] + [settings.heads * settings.width] * (settings.layers - 1)
        self.layers: Any = nn.ModuleList(
            SuperGATConv(
                width,
                classes if depth == settings.layers else settings.width,
                settings.heads,
                concat=depth < settings.layers,
                dropout=settings.dropout,
                attention_type="GO" if settings.form == "gat" else settings.form.upper(),
                neg_sample_ratio=settings.negative_ratio,
                edge_sample_ratio=settings.edge_share,
            )
            for depth, width in enumerate(widths, 1)
        )
        layer: Any
        for layer in self.layers:  # The paper draws both halves as one Glorot vector; PyG draws each on its own.
            bound = (6 / (layer.heads + 2 * layer.out_channels)) ** 0.5
            for half in () if layer.att_l is None else (layer.att_l, layer.att_r):
                nn.init.uniform_(half, -bound, bound)

    def forward(self, x: Any, edges: Edges) -> Pass:
        used: list[Operands] = []
        for layer in self.layers:
            hidden = elu_(x) if used else x
            used.append(layer.operands(dropout(hidden, self.dropout, self.training), edges)[0])
            x = layer.attend(used[-1], edges)
        return Pass(x, hidden, used)


@dataclass(frozen=True)
class SuperGAT(NetworkMethod):
    form: Literal["recipe", "gat", "go", "dp", "sd", "mx"] = "recipe"
    score: Literal["msp", "entropy", "energy", "gnnsafe"] = "gnnsafe"
    layers: Literal[2, 3, 4] = 2
    heads: Count = 8
    width: Count = 8
    dropout: Share = 0.6
    edge_loss: Amount = 1.0
    edge_share: Portion = 0.8
    negative_ratio: Positive = 0.5
    learning_rate: Amount = 0.01
    weight_decay: Amount = 5e-4
    epochs: Count = 200

    def network(self, inputs: int, classes: int) -> Network:
        return Network(inputs, classes, self)

    def loss(self, network: Network, prepared: NetworkInput, labels: TrainingLabels) -> Tensor:
        result = network(prepared.features, prepared.edges)
        loss = functional.cross_entropy(result.logits[labels.rows], torch.as_tensor(labels.classes))
        if self.form != "gat" and self.edge_loss:
            for layer, operands in zip(network.layers, result.operands, strict=True):
                loss = loss + self.edge_loss * layer.edge_loss(operands, prepared.edges)
        return loss

    def fit(
        self,
        prepared: NetworkInput,
        training_labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[Pass], float] | None = None,
    ) -> State:
        adjacency = prepared.graph.undirected
        degree, homophily = adjacency.nnz / adjacency.shape[0], estimated_homophily(adjacency, training_labels)
        method = replace(self, form=recipe(degree, homophily)) if self.form == "recipe" else self
        network, _ = method.trained(
            (prepared.features, prepared.edges),
            training_labels.class_count,
            rng,
            lambda network, _: method.loss(network, prepared, training_labels),
            merit,
        )
        chosen = {"form": method.form, "average_degree": round(degree, 2), "estimated_homophily": round(homophily, 2)}
        return {"weights": weights_of(network), "classes": training_labels.class_count, "chosen": chosen}

    def run(self, state: State, prepared: NetworkInput) -> tuple[Any, Pass]:
        network = replace(self, form=state["chosen"]["form"]).restored(state, prepared)
        return network, network(prepared.features, prepared.edges)

    def apply_to_all(self, state: State, prepared: NetworkInput) -> Output:
        logits, hidden, _ = self.run(state, prepared)[1]
        if self.score == "gnnsafe":
            score = gnnsafe(logit_scores.energy(logits.numpy(force=True)), prepared.graph.adjacency)
        else:
            score = getattr(logit_scores, self.score)(logits.numpy(force=True))
        return Output(logits.softmax(1).numpy(force=True), score, hidden.numpy(force=True))

    def score_edges(self, state: State, prepared: NetworkInput, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Minus the last layer's edge logit. GO's logit cannot compare two nodes, so dot products stand in for it."""
        rows = self.run(state, prepared)[1].operands[-1].source_rows
        return -pair_products(rows.flatten(1), sources, targets).numpy(force=True)
