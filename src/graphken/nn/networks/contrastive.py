"""Training without labels: GraphCL (You et al., NeurIPS 2020) and JOAO (You et al., ICML 2021)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.packed import PackedGraphs, bounds
from graphken.nn.networks.batch import Batch
from graphken.nn.networks.training import train

TEMPERATURE = 0.2
CHANGED, SUBGRAPH = 0.1, 0.2  # shares of the nodes, edges or features
VIEWS = ("fewer nodes", "subgraph", "fewer edges", "masked features", "same")
STEPS_PER_CHOICE, PULL_TO_EVEN = 20, 0.1  # JOAO's


def similarities(first: Tensor, second: Tensor, temperature: float = TEMPERATURE) -> Tensor:
    return functional.normalize(first) @ functional.normalize(second).T / temperature


def contrast_loss(first: Tensor, second: Tensor) -> Tensor:
    """The mean of -ln(e_ii / sum over j != i of e_ij), where e = exp(cosine / temperature)."""
    logits = similarities(first, second)
    return (logits.masked_fill(torch.eye(len(logits), dtype=torch.bool), -1e4).logsumexp(1) - logits.diagonal()).mean()


def viewed(batch: Batch, views: np.ndarray, rng: np.random.Generator) -> Batch:
    """Each graph changed in the way that its entry of `views` names."""
    graphs, x = batch.graphs, batch.x
    view, draws = np.array(VIEWS)[views][graphs.owners], rng.random(len(x))
    kept, links = (view != "fewer nodes") | (draws > CHANGED), graphs.links
    if (growing := view == "subgraph").any():
        seeds = (graphs.starts[:-1] + rng.random(len(graphs)) * graphs.sizes).astype(int)[graphs.sizes > 0]
        hops = dijkstra(links, indices=seeds[growing[seeds]], unweighted=True, min_only=True)
        rank = np.lexsort((draws, hops, graphs.owners)).argsort() - graphs.starts[graphs.owners]
        kept &= ~growing | (rank < SUBGRAPH * graphs.sizes[graphs.owners])
    if (thinned := view == "fewer edges").any():
        half = sparse.triu(links, format="csr")
        half.data[np.repeat(thinned, np.diff(half.indptr)) & (rng.random(half.nnz) < CHANGED)] = 0
        links = half + half.T
    x = torch.where(torch.as_tensor((view == "masked features") & (draws < CHANGED))[:, None], 0.0, x)
    starts = bounds(np.bincount(graphs.owners[kept], minlength=len(graphs)))
    rest: PackedGraphs = replace(graphs, starts=starts, kinds=graphs.kinds[kept], attributes=graphs.attributes[kept])
    return Batch(replace(rest, adjacency=links[kept][:, kept]), x[kept])


def onto_simplex(values: np.ndarray) -> np.ndarray:
    """The nearest vector of chances."""
    ordered = np.sort(values)[::-1]
    return np.maximum(values - np.max((ordered.cumsum() - 1) / np.arange(1, len(values) + 1)), 0)


def pretrain(
    network: nn.Module, draw: Callable[[], Batch], steps: int, rng: np.random.Generator, learn_views: bool = False
) -> None:
    """Pull each graph toward a changed view of itself. JOAO moves the choice of view toward the harder ones."""
    chances = np.full(len(VIEWS), 1 / len(VIEWS)) if learn_views else np.array([0.5, 0.5, 0, 0, 0])

    def loss_under(batch: Batch, views: np.ndarray) -> Tensor:
        return contrast_loss(network(batch), network(viewed(batch, views, rng)))

    def loss(step: int) -> Tensor:
        batch = draw()
        if learn_views and step and not step % STEPS_PER_CHOICE:
            with torch.no_grad():
                losses = [float(loss_under(batch, np.full(len(batch), view))) for view in range(len(VIEWS))]
            chances[:] = onto_simplex(chances + losses - PULL_TO_EVEN * (chances - 1 / len(VIEWS)))
        return loss_under(batch, rng.choice(len(VIEWS), len(batch), p=chances))

    train(network, loss, epochs=steps, learning_rate=0.01, weight_decay=0.0)
