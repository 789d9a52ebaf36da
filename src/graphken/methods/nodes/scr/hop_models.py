"""Networks on features that were averaged over 0 to K hops beforehand, so that a batch is just some rows.

SIGN (Frasca et al., 2020), SAGN (Sun et al., 2021) and GAMLP (Zhang et al., 2022), as the SCR paper sets them up.
`hops` is (hops, rows, features) and `labels` is (label hops, rows, classes). Each returns logits and a hidden layer.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphken.nn.networks.graph_encoders import Norm
from graphken.nn.ops.dropout import Dropout
from graphken.nn.ops.linear import Linear

LABEL_LAYERS = 4


class Sizes(NamedTuple):
    inputs: int
    classes: int
    hops: int  # counting hop 0
    label_hops: int  # that the network sees
    width: int
    layers: int
    dropout: float
    input_dropout: float
    hop_dropout: float
    label_dropout: float


def _before_norm(inputs: int, outputs: int) -> Linear:
    """Normalisation cancels the bias. Trained, it would only wander, and the running mean would lag behind it."""
    layer = Linear(inputs, outputs)
    nn.init.zeros_(layer.bias).requires_grad_(False)
    return layer


def mlp(
    inputs: int, width: int, outputs: int, layers: int, dropout: float, activation: type = nn.PReLU
) -> nn.Sequential:
    shared, sizes = activation(), [inputs] + [width] * (layers - 1)
    hidden = (
        step for size in sizes[:-1] for step in (_before_norm(size, width), Norm(width), shared, Dropout(dropout))
    )
    return nn.Sequential(*hidden, Linear(sizes[-1], outputs))


def _encoded(encoders: nn.ModuleList, hops: Tensor) -> Tensor:
    return torch.stack([encoder(hop) for encoder, hop in zip(encoders, hops, strict=True)])


def _weighted(weights: Tensor, encoded: Tensor) -> Tensor:
    return (weights * encoded).sum(0)


class MLP(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.drop = Dropout(sizes.input_dropout)
        self.layers = mlp(sizes.inputs, sizes.width, sizes.classes, sizes.layers + 1, sizes.dropout)

    def forward(self, hops: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.layers[:-2](self.drop(hops[0]))
        return self.layers[-2:](hidden), hidden


class SIGN(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        inputs, classes, hops, _, width, layers, dropout, input_dropout, *_ = sizes
        self.drop = Dropout(input_dropout)
        self.encoders = nn.ModuleList(mlp(inputs, width, width, layers, dropout) for _ in range(hops))
        self.head = nn.Sequential(nn.PReLU(), Dropout(dropout), *mlp(hops * width, width, classes, 2, dropout))

    def forward(self, hops: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.head[:-2](torch.cat([*_encoded(self.encoders, self.drop(hops))], 1))
        return self.head[-2:](hidden), hidden


class SAGN(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        inputs, classes, hops, label_hops, width, layers, dropout, input_dropout, hop_dropout, label_dropout = sizes
        self.drop, self.drop_hops = Dropout(input_dropout), Dropout(hop_dropout)
        self.encoders = nn.ModuleList(mlp(inputs, width, width, layers, dropout, nn.ReLU) for _ in range(hops))
        self.attention, self.residual = nn.Parameter(torch.zeros(2, width, 1)), Linear(inputs, width, bias=False)
        self.norm = Norm(width)
        self.head = nn.Sequential(nn.ReLU(), Dropout(dropout), *mlp(width, width, classes, layers, dropout, nn.ReLU))
        self.labels = (
            mlp(classes, width, classes, LABEL_LAYERS, max(dropout, label_dropout), nn.ReLU) if label_hops else None
        )

    def hop_weights(self, encoded: Tensor) -> Tensor:
        return functional.leaky_relu(encoded @ self.attention[0] + encoded[0] @ self.attention[1], 0.2).softmax(0)

    def forward(self, hops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        encoded = _encoded(self.encoders, hops := self.drop(hops))
        hidden = self.norm(_weighted(self.drop_hops(self.hop_weights(encoded)), encoded) + self.residual(hops[0]))
        return self.head(hidden) + (0 if self.labels is None else self.labels(labels[-1])), hidden


class Head(nn.Module):
    """GAMLP's: a middle layer takes the mean of its input and the first layer's output, and adds its input."""

    def __init__(self, inputs: int, width: int, outputs: int, layers: int, dropout: float) -> None:
        super().__init__()
        shapes = zip([inputs] + [width] * (layers - 1), [width] * (layers - 1) + [outputs], strict=True)
        self.layers = nn.ModuleList(nn.Sequential(Linear(*shape, bias=False), Norm(shape[1])) for shape in shapes)
        self.between = nn.Sequential(nn.PReLU(), Dropout(dropout))

    def forward(self, x: Tensor) -> Tensor:
        def layer(place: int, mixed: Tensor, given: Tensor) -> Tensor:
            out = self.layers[place](mixed)
            return out + given if out.shape == given.shape else out

        first = x = layer(0, x, x)
        for place in range(1, len(self.layers)):
            x = self.between(x)
            x = layer(place, (x + first) / 2 if place < len(self.layers) - 1 else x, x)
        return x


class HopAttention(nn.Module):
    """Encodes each hop and weighs it against a reference: the hops before it ("recursive"), or all of them."""

    def __init__(self, form: str, inputs: int, hops: int, sizes: Sizes) -> None:
        super().__init__()
        width, dropout = sizes.width, sizes.dropout
        self.encoders = nn.ModuleList(mlp(inputs, width, width, sizes.layers, dropout) for _ in range(hops))
        self.score, self.drop = Linear(2 * width, 1), Dropout(sizes.hop_dropout)
        self.activation = nn.Sigmoid() if form == "deep" else nn.LeakyReLU(0.2)
        self.reference = None
        if form != "recursive":
            self.reference = nn.Sequential(Head(hops * width, width, width, 4, dropout), nn.PReLU(), Dropout(dropout))

    def hop_weights(self, encoded: Tensor) -> Tensor:
        # The score is linear in the reference, so the reference's part can be summed as one number per row.
        of_reference, of_hop = self.score.weight.view(2, -1, 1)
        own = encoded @ of_hop + self.score.bias
        if self.reference is not None:
            return self.activation(own + self.reference(torch.cat([*encoded], 1)) @ of_reference).softmax(0)
        earlier = encoded @ of_reference
        scores = self.activation(own[:1] + earlier[:1])
        for hop in range(1, len(encoded)):
            scores = torch.cat([scores, self.activation(own[hop] + _weighted(scores.softmax(0), earlier[:hop]))[None]])
        return scores.softmax(0)

    def forward(self, hops: Tensor) -> Tensor:
        encoded = _encoded(self.encoders, hops)
        return _weighted(self.drop(self.hop_weights(encoded)), encoded)


class GAMLP(nn.Module):
    """The form is "recursive", "jk", or "deep": that for papers100M, which attends over label hops too."""

    def __init__(self, sizes: Sizes, form: str) -> None:
        super().__init__()
        inputs, classes, hops, label_hops, width, _, dropout, input_dropout, _, label_dropout = sizes
        deep = form == "deep"
        self.drop, self.drop_labels = Dropout(input_dropout), Dropout(label_dropout)
        self.attention = HopAttention(form, inputs, hops, sizes)
        self.residual = None if deep else Linear(inputs, width)
        self.head = nn.Sequential(nn.PReLU(), Dropout(dropout), Head(width, width, classes, 6 if deep else 4, dropout))
        self.label_attention = HopAttention(form, classes, label_hops, sizes) if deep and label_hops else None
        self.labels = mlp(width if deep else classes, width, classes, LABEL_LAYERS, dropout) if label_hops else None

    def forward(self, hops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.attention(hops := self.drop(hops))
        hidden = hidden if self.residual is None else hidden + self.residual(hops[0])
        if self.labels is None:
            return self.head(hidden), hidden
        if self.label_attention is None:
            return self.head(hidden) + self.labels(self.drop_labels(labels[-1])), hidden
        toward_last = torch.cos(math.pi * torch.arange(len(labels)) / (2 * len(labels))) * (
            torch.arange(len(labels)) > 0
        )
        mixed = torch.lerp(labels, labels[-1], toward_last[:, None, None])
        return self.head(hidden) + self.labels(self.label_attention(self.drop_labels(mixed))), hidden


class OverSubsets(nn.Module):
    """NARS (Yu et al., 2020): a learned weight per subset of relations, hop and feature. `hops` has subsets first."""

    def __init__(self, network: nn.Module, subsets: int, sizes: Sizes) -> None:
        super().__init__()
        self.network = network
        self.weights = (
            nn.Parameter(torch.full((subsets, sizes.hops, 1, sizes.inputs), 1 / subsets)) if subsets > 1 else None
        )

    def forward(self, hops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(hops[0] if self.weights is None else _weighted(self.weights, hops), labels)


def hop_model(name: str, sizes: Sizes, subsets: int = 1) -> nn.Module:
    forms = {"gamlp": "recursive", "gamlp-jk": "jk", "gamlp-deep": "deep"}
    network = GAMLP(sizes, forms[name]) if name in forms else {"mlp": MLP, "sign": SIGN, "sagn": SAGN}[name](sizes)
    return OverSubsets(network, subsets, sizes)
