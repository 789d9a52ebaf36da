"""Networks on features that were averaged over 0 to K hops beforehand, so that a batch is just some rows.

SIGN (Frasca et al., 2020), SAGN (Sun et al., 2021) and GAMLP (Zhang et al., 2022), as the SCR paper sets them up.
`hops` is (hops, rows, features) and `labels` is (label hops, rows, classes). Each returns logits and a hidden layer.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphken.nn.networks.graph_encoders import Norm
from graphken.nn.ops.dropout import Dropout
from graphken.nn.ops.linear import Linear

# The papers' architectures.
LABEL_LAYERS = 4
SIGN_HEAD_LAYERS = 2
HEAD_LAYERS = 4  # GAMLP's
DEEP_HEAD_LAYERS = 6
NEGATIVE_SLOPE = 0.2  # of the attention over hops

GAMLPForm = Literal["recursive", "jk", "deep"]  # "deep" is that for papers100M, which attends over label hops too.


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


def mlp(
    inputs: int, width: int, outputs: int, layers: int, dropout: float, activation: type = nn.PReLU
) -> nn.Sequential:
    shared_activation = activation()
    steps = []
    for _ in range(layers - 1):
        steps += [_before_norm(inputs, width), Norm(width), shared_activation, Dropout(dropout)]
        inputs = width
    return nn.Sequential(*steps, Linear(inputs, outputs))


def _before_norm(inputs: int, outputs: int) -> Linear:
    """Normalisation cancels the bias. Trained, it would only wander, and the running mean would lag behind it."""
    layer = Linear(inputs, outputs)
    nn.init.zeros_(layer.bias).requires_grad_(False)
    return layer


def _hop_encoders(inputs: int, hops: int, sizes: Sizes, activation: type = nn.PReLU) -> nn.ModuleList:
    return nn.ModuleList(
        mlp(inputs, sizes.width, sizes.width, sizes.layers, sizes.dropout, activation) for _ in range(hops)
    )


def _encoded(encoders: nn.ModuleList, hops: Tensor) -> Tensor:
    return torch.stack([encoder(hop) for encoder, hop in zip(encoders, hops, strict=True)])


def _side_by_side(encoded: Tensor) -> Tensor:
    return torch.cat(encoded.unbind(), dim=1)


def _weighted(weights: Tensor, encoded: Tensor) -> Tensor:
    return (weights * encoded).sum(0)


def _logits_and_hidden(layers: nn.Sequential, x: Tensor) -> tuple[Tensor, Tensor]:
    """The hidden layer is taken before the last dropout and linear layer."""
    hidden = layers[:-2](x)
    return layers[-2:](hidden), hidden


class MLP(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.drop = Dropout(sizes.input_dropout)
        self.layers = mlp(sizes.inputs, sizes.width, sizes.classes, sizes.layers + 1, sizes.dropout)

    def forward(self, hops: Tensor, _labels: Tensor) -> tuple[Tensor, Tensor]:
        return _logits_and_hidden(self.layers, self.drop(hops[0]))


class SIGN(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.drop = Dropout(sizes.input_dropout)
        self.encoders = _hop_encoders(sizes.inputs, sizes.hops, sizes)
        classifier = mlp(sizes.hops * sizes.width, sizes.width, sizes.classes, SIGN_HEAD_LAYERS, sizes.dropout)
        self.head = nn.Sequential(nn.PReLU(), Dropout(sizes.dropout), *classifier)

    def forward(self, hops: Tensor, _labels: Tensor) -> tuple[Tensor, Tensor]:
        return _logits_and_hidden(self.head, _side_by_side(_encoded(self.encoders, self.drop(hops))))


class SAGN(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.width
        self.drop = Dropout(sizes.input_dropout)
        self.drop_hops = Dropout(sizes.hop_dropout)
        self.encoders = _hop_encoders(sizes.inputs, sizes.hops, sizes, nn.ReLU)
        self.attention = nn.Parameter(torch.zeros(2, width, 1))  # for the hop itself, and for hop 0
        self.residual = Linear(sizes.inputs, width, bias=False)
        self.norm = Norm(width)
        classifier = mlp(width, width, sizes.classes, sizes.layers, sizes.dropout, nn.ReLU)
        self.head = nn.Sequential(nn.ReLU(), Dropout(sizes.dropout), *classifier)
        self.labels = None
        if sizes.label_hops:
            dropout = max(sizes.dropout, sizes.label_dropout)
            self.labels = mlp(sizes.classes, width, sizes.classes, LABEL_LAYERS, dropout, nn.ReLU)

    def hop_weights(self, encoded: Tensor) -> Tensor:
        scores = encoded @ self.attention[0] + encoded[0] @ self.attention[1]
        return functional.leaky_relu(scores, NEGATIVE_SLOPE).softmax(0)

    def forward(self, hops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        hops = self.drop(hops)
        encoded = _encoded(self.encoders, hops)
        weights = self.drop_hops(self.hop_weights(encoded))
        hidden = self.norm(_weighted(weights, encoded) + self.residual(hops[0]))
        logits = self.head(hidden)
        if self.labels is not None:
            logits = logits + self.labels(labels[-1])
        return logits, hidden


class Head(nn.Module):
    """GAMLP's: a middle layer takes the mean of its input and the first layer's output, and adds its input."""

    def __init__(self, inputs: int, width: int, outputs: int, layers: int, dropout: float) -> None:
        super().__init__()
        widths = [inputs] + [width] * (layers - 1) + [outputs]
        self.layers = nn.ModuleList(
            nn.Sequential(Linear(before, after, bias=False), Norm(after)) for before, after in pairwise(widths)
        )
        self.between = nn.Sequential(nn.PReLU(), Dropout(dropout))

    def forward(self, x: Tensor) -> Tensor:
        first_layer, *middle_layers, last_layer = self.layers
        first_output = _plus_input(first_layer(x), x)
        x = self.between(first_output)
        for layer in middle_layers:
            x = self.between(_plus_input(layer((x + first_output) / 2), x))
        return _plus_input(last_layer(x), x)


def _plus_input(output: Tensor, x: Tensor) -> Tensor:
    """A residual connection, where the widths allow one."""
    return output + x if output.shape == x.shape else output


class HopAttention(nn.Module):
    """Encodes each hop and weighs it against a reference: the hops before it ("recursive"), or all of them."""

    def __init__(self, form: GAMLPForm, inputs: int, hops: int, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.width
        self.encoders = _hop_encoders(inputs, hops, sizes)
        self.score = Linear(2 * width, 1)
        self.drop = Dropout(sizes.hop_dropout)
        self.activation = nn.Sigmoid() if form == "deep" else nn.LeakyReLU(NEGATIVE_SLOPE)
        self.reference = None
        if form != "recursive":
            head = Head(hops * width, width, width, HEAD_LAYERS, sizes.dropout)
            self.reference = nn.Sequential(head, nn.PReLU(), Dropout(sizes.dropout))

    def hop_weights(self, encoded: Tensor) -> Tensor:
        # The score is linear in the reference, so the reference's part can be summed as one number per row.
        for_reference, for_hop = self.score.weight.view(2, -1, 1)
        hop_terms = encoded @ for_hop + self.score.bias
        if self.reference is not None:
            return self.activation(hop_terms + self.reference(_side_by_side(encoded)) @ for_reference).softmax(0)
        reference_terms = encoded @ for_reference
        scores = self.activation(hop_terms[:1] + reference_terms[:1])
        for hop in range(1, len(encoded)):
            score = self.activation(hop_terms[hop] + _weighted(scores.softmax(0), reference_terms[:hop]))
            scores = torch.cat([scores, score[None]])
        return scores.softmax(0)

    def forward(self, hops: Tensor) -> Tensor:
        encoded = _encoded(self.encoders, hops)
        return _weighted(self.drop(self.hop_weights(encoded)), encoded)


class GAMLP(nn.Module):
    def __init__(self, sizes: Sizes, form: GAMLPForm) -> None:
        super().__init__()
        width = sizes.width
        deep = form == "deep"
        self.drop = Dropout(sizes.input_dropout)
        self.drop_labels = Dropout(sizes.label_dropout)
        self.attention = HopAttention(form, sizes.inputs, sizes.hops, sizes)
        self.residual = None if deep else Linear(sizes.inputs, width)
        head = Head(width, width, sizes.classes, DEEP_HEAD_LAYERS if deep else HEAD_LAYERS, sizes.dropout)
        self.head = nn.Sequential(nn.PReLU(), Dropout(sizes.dropout), head)
        self.label_attention = None
        self.labels = None
        if sizes.label_hops:
            if deep:
                self.label_attention = HopAttention(form, sizes.classes, sizes.label_hops, sizes)
            self.labels = mlp(width if deep else sizes.classes, width, sizes.classes, LABEL_LAYERS, sizes.dropout)

    def forward(self, hops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        hops = self.drop(hops)
        hidden = self.attention(hops)
        if self.residual is not None:
            hidden = hidden + self.residual(hops[0])
        logits = self.head(hidden)
        if self.labels is None:
            return logits, hidden
        if self.label_attention is None:
            label_inputs = self.drop_labels(labels[-1])
        else:
            label_inputs = self.label_attention(self.drop_labels(_toward_last_hop(labels)))
        return logits + self.labels(label_inputs), hidden


def _toward_last_hop(labels: Tensor) -> Tensor:
    """GAMLP's last residual connection: each label hop but the first is mixed with the last, the early ones most."""
    count = len(labels)
    shares = torch.cos(math.pi * torch.arange(count) / (2 * count))
    shares[0] = 0
    return torch.lerp(labels, labels[-1], shares[:, None, None])


class OverSubsets(nn.Module):
    """NARS (Yu et al., 2020): a learned weight per subset of relations, hop and feature. `hops` has subsets first."""

    def __init__(self, network: nn.Module, subsets: int, sizes: Sizes) -> None:
        super().__init__()
        self.network = network
        self.weights = None
        if subsets > 1:
            self.weights = nn.Parameter(torch.full((subsets, sizes.hops, 1, sizes.inputs), 1 / subsets))

    def forward(self, hops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(hops[0] if self.weights is None else _weighted(self.weights, hops), labels)


HOP_MODELS: dict[str, Callable[[Sizes], nn.Module]] = {
    "mlp": MLP,
    "sign": SIGN,
    "sagn": SAGN,
    "gamlp": partial(GAMLP, form="recursive"),
    "gamlp-jk": partial(GAMLP, form="jk"),
    "gamlp-deep": partial(GAMLP, form="deep"),
}


def hop_model(name: str, sizes: Sizes, subsets: int = 1) -> nn.Module:
    return OverSubsets(HOP_MODELS[name](sizes), subsets, sizes)
