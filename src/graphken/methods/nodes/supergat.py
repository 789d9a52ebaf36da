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
from graphken.core.method import Output, TrainingLabels
from graphken.evidence import propagated
from graphken.evidence.logits import LOGIT_SCORES, energy
from graphken.kernels.edge_scores import Operands
from graphken.methods.nodes.neural import NetworkFit, NetworkInput, NetworkMethod
from graphken.methods.settings import Amount, Count, Portion, Positive, Share
from graphken.nn.layers.supergat_conv import SuperGATConv
from graphken.nn.networks.training import weights_of
from graphken.nn.ops.dropout import dropout
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.elu import elu_
from graphken.nn.ops.pairs import pair_products

Form = Literal["gat", "go", "dp", "sd", "mx"]  # Plain GAT is GO without the edge loss.

# Where each form won in the paper's experiments. The degrees are fitted to its results.
SD_UP_TO_HOMOPHILY = 0.2
MX_FROM_DEGREE = 3
MX_UP_TO_DEGREE = 30

ENOUGH_LINKS = 10  # The estimate from paths of two edges counts as this many edges between labelled nodes.


def recipe(degree: float, homophily: float) -> Form:
    """The paper's choice of a form for a graph."""
    if homophily <= SD_UP_TO_HOMOPHILY:
        return "sd"
    if MX_FROM_DEGREE <= degree <= MX_UP_TO_DEGREE:
        return "mx"
    return "gat"


def estimated_homophily(adjacency: sparse.csr_array, labels: TrainingLabels) -> float:
    """The share of a node's neighbours that have its class, from the labelled nodes alone.

    Few labelled nodes are neighbours, so paths of two edges help. If edges keep the class with probability h
    and otherwise lead anywhere, the excess over chance after two steps is the square of that after one.
    """
    counts = np.bincount(labels.classes)
    chance = counts @ (counts - 1) / (counts.sum() * (counts.sum() - 1))
    step = operators.row_normalised(adjacency)
    from_labels = step[labels.rows]
    after_one_step, links = _share_within_class(from_labels[:, labels.rows], labels.classes, chance)
    after_two_steps, _ = _share_within_class(from_labels @ step[:, labels.rows], labels.classes, chance)

    excess = np.sqrt(max(after_two_steps - chance, 0) * (1 - chance))
    from_paths = chance + excess if after_one_step >= chance else chance - excess
    estimate = (links * after_one_step + ENOUGH_LINKS * from_paths) / (links + ENOUGH_LINKS)
    return float(np.clip(estimate, 0, 1))


def _share_within_class(paths: sparse.csr_array, classes: np.ndarray, chance: float) -> tuple[float, int]:
    """The weighted share of paths between two labelled nodes that keep the class, and the number of such pairs."""
    entries = paths.tocoo()
    ends_differ = entries.row != entries.col
    if not ends_differ.any():
        return chance, 0
    same_class = classes[entries.row[ends_differ]] == classes[entries.col[ends_differ]]
    return np.average(same_class, weights=entries.data[ends_differ]), ends_differ.sum() // 2


class Pass(NamedTuple):
    logits: Tensor
    hidden: Tensor  # the last layer's input
    operands: list[Operands]  # each layer's, for its edge logits


class Network(nn.Module):
    def __init__(self, inputs: int, classes: int, settings: "SuperGAT") -> None:
        super().__init__()

        def layer(inputs: int, outputs: int, concat: bool) -> SuperGATConv:
            return SuperGATConv(
                inputs,
                outputs,
                settings.heads,
                concat=concat,
                dropout=settings.dropout,
                attention_type="GO" if settings.form == "gat" else settings.form.upper(),
                neg_sample_ratio=settings.negative_ratio,
                edge_sample_ratio=settings.edge_share,
            )

        hidden_width = settings.heads * settings.width
        layers = [layer(inputs, settings.width, concat=True)]
        layers += [layer(hidden_width, settings.width, concat=True) for _ in range(settings.layers - 2)]
        layers.append(layer(hidden_width, classes, concat=False))
        for each in layers:
            _draw_attention_as_one_vector(each)
        self.dropout = settings.dropout
        self.layers: Any = nn.ModuleList(layers)

    def forward(self, x: Any, edges: Edges) -> Pass:
        all_operands = []
        for depth, layer in enumerate(self.layers):
            hidden = x if depth == 0 else elu_(x)
            operands = layer.operands(dropout(hidden, self.dropout, self.training), edges)[0]
            x = layer.attend(operands, edges)
            all_operands.append(operands)
        return Pass(x, hidden, all_operands)


def _draw_attention_as_one_vector(layer: SuperGATConv) -> None:
    """The paper draws both halves as one Glorot vector, whereas PyG draws each on its own."""
    if layer.att_l is None:
        return
    bound = (6 / (layer.heads + 2 * layer.out_channels)) ** 0.5
    nn.init.uniform_(layer.att_l, -bound, bound)
    nn.init.uniform_(layer.att_r, -bound, bound)


@dataclass(frozen=True, eq=False)
class SuperGATFit(NetworkFit):
    form: Form
    average_degree: float
    estimated_homophily: float
    gnnsafe_steps: int = propagated.STEPS
    gnnsafe_keep: float = propagated.KEEP


@dataclass(frozen=True)
class SuperGAT(NetworkMethod[SuperGATFit]):
    form: Literal["recipe", Form] = "recipe"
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

    fit_type = SuperGATFit
    scores_edges = True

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
    ) -> SuperGATFit:
        adjacency = prepared.graph.undirected
        degree = adjacency.nnz / adjacency.shape[0]
        homophily = estimated_homophily(adjacency, training_labels)
        form = recipe(degree, homophily) if self.form == "recipe" else self.form
        method = replace(self, form=form)
        network, _ = method.trained(
            (prepared.features, prepared.edges),
            training_labels.class_count,
            rng,
            lambda network, _: method.loss(network, prepared, training_labels),
            merit,
        )
        return SuperGATFit(
            weights=weights_of(network),
            class_count=training_labels.class_count,
            form=form,
            average_degree=round(degree, 2),
            estimated_homophily=round(homophily, 2),
        )

    def chosen(self, state: SuperGATFit) -> dict[str, Any]:
        return {
            "form": state.form,
            "average_degree": state.average_degree,
            "estimated_homophily": state.estimated_homophily,
        }

    def run(self, state: SuperGATFit, prepared: NetworkInput) -> tuple[Any, Pass]:
        """The fitted network, and its pass over the graph."""
        network = replace(self, form=state.form).restored(state, prepared)
        return network, network(prepared.features, prepared.edges)

    def apply_to_all(self, state: SuperGATFit, prepared: NetworkInput) -> Output:
        _, result = self.run(state, prepared)
        logits = result.logits.numpy(force=True)
        if self.score == "gnnsafe":
            score = propagated.gnnsafe(
                energy(logits), prepared.graph.adjacency, state.gnnsafe_steps, state.gnnsafe_keep
            )
        else:
            score = LOGIT_SCORES[self.score](logits)
        return Output(result.logits.softmax(1).numpy(force=True), score, result.hidden.numpy(force=True))

    def score_edges(
        self, state: SuperGATFit, prepared: NetworkInput, sources: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """Minus the last layer's edge logit. GO's logit cannot compare two nodes, so dot products stand in for it."""
        _, result = self.run(state, prepared)
        rows = result.operands[-1].source_rows
        return -pair_products(rows.flatten(1), sources, targets).numpy(force=True)
