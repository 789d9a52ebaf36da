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

TEMPERATURE = 0.2  # divides the cosines; a lower one puts more of the loss on the nearest other graphs
LEARNING_RATE = 0.01
LEFT_OUT_LOGIT = -1e4  # adds nothing to a sum of exponentials, and unlike -inf keeps an empty sum finite

VIEWS = ("fewer nodes", "subgraph", "fewer edges", "masked features", "same")
GRAPHCL_PROBABILITIES = (0.5, 0.5, 0.0, 0.0, 0.0)  # of each view
CHANGED_SHARE = 0.1  # of the nodes or edges that a view drops or masks
SUBGRAPH_SHARE = 0.2  # of the nodes that a subgraph keeps

STEPS_PER_CHOICE = 20  # between JOAO's updates of the views' probabilities
PULL_TO_UNIFORM = 0.1  # how strongly each update draws them back toward equal ones


def similarities(first: Tensor, second: Tensor, temperature: float = TEMPERATURE) -> Tensor:
    """The cosine of each row of `first` with each row of `second`, over the temperature."""
    return functional.normalize(first) @ functional.normalize(second).T / temperature


def contrast_loss(first: Tensor, second: Tensor) -> Tensor:
    """The mean of -ln(e_ii / sum over j != i of e_ij), where e = exp(cosine / temperature)."""
    logits = similarities(first, second)
    same_graph = torch.eye(len(logits), dtype=torch.bool)
    negatives = logits.masked_fill(same_graph, LEFT_OUT_LOGIT).logsumexp(1)
    return (negatives - logits.diagonal()).mean()


def viewed(batch: Batch, views: np.ndarray, rng: np.random.Generator) -> Batch:
    """Each graph changed in the way that its entry of `views` names."""
    graphs = batch.graphs
    node_view = np.array(VIEWS)[views][graphs.owners]
    draws = rng.random(len(batch.x))

    kept = (node_view != "fewer nodes") | (draws > CHANGED_SHARE)
    wants_subgraph = node_view == "subgraph"
    if wants_subgraph.any():
        kept &= ~wants_subgraph | _near_a_random_node(graphs, wants_subgraph, draws, rng)

    links = graphs.links
    wants_fewer_edges = node_view == "fewer edges"
    if wants_fewer_edges.any():
        links = _with_fewer_edges(links, wants_fewer_edges, rng)

    masked = (node_view == "masked features") & (draws < CHANGED_SHARE)
    x = torch.where(torch.as_tensor(masked)[:, None], 0.0, batch.x)

    remaining = replace(
        graphs,
        starts=bounds(np.bincount(graphs.owners[kept], minlength=len(graphs))),
        kinds=graphs.kinds[kept],
        attributes=graphs.attributes[kept],
        adjacency=links[kept][:, kept],
    )
    return Batch(remaining, x[kept])


def _near_a_random_node(
    graphs: PackedGraphs, eligible: np.ndarray, tie_breaks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each eligible node, whether it is in the share of its graph that is nearest to one random node."""
    centres = (graphs.starts[:-1] + rng.random(len(graphs)) * graphs.sizes).astype(int)
    centres = centres[graphs.sizes > 0]
    hops = dijkstra(graphs.links, indices=centres[eligible[centres]], unweighted=True, min_only=True)
    nearest_first = np.lexsort((tie_breaks, hops, graphs.owners))
    rank_in_graph = nearest_first.argsort() - graphs.starts[graphs.owners]
    return rank_in_graph < SUBGRAPH_SHARE * graphs.sizes[graphs.owners]


def _with_fewer_edges(links: sparse.csr_array, eligible: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Drop a share of the eligible nodes' edges, each in both directions."""
    upper = sparse.triu(links, format="csr")
    eligible_edges = np.repeat(eligible, np.diff(upper.indptr))
    upper.data[eligible_edges & (rng.random(upper.nnz) < CHANGED_SHARE)] = 0
    return upper + upper.T


def onto_simplex(values: np.ndarray) -> np.ndarray:
    """The nearest vector of probabilities."""
    descending = np.sort(values)[::-1]
    threshold = np.max((descending.cumsum() - 1) / np.arange(1, len(values) + 1))
    return np.maximum(values - threshold, 0)


def pretrain(
    network: nn.Module, draw: Callable[[], Batch], steps: int, rng: np.random.Generator, learn_views: bool = False
) -> None:
    """Pull each graph toward a changed view of itself. JOAO moves the choice of view toward the harder ones."""
    uniform = np.full(len(VIEWS), 1 / len(VIEWS))
    probabilities = uniform if learn_views else np.array(GRAPHCL_PROBABILITIES)

    def loss_under(batch: Batch, views: np.ndarray) -> Tensor:
        return contrast_loss(network(batch), network(viewed(batch, views, rng)))

    def loss_at(step: int) -> Tensor:
        nonlocal probabilities
        batch = draw()
        if learn_views and step > 0 and step % STEPS_PER_CHOICE == 0:
            with torch.no_grad():
                losses = [float(loss_under(batch, np.full(len(batch), view))) for view in range(len(VIEWS))]
            probabilities = onto_simplex(probabilities + losses - PULL_TO_UNIFORM * (probabilities - uniform))
        return loss_under(batch, rng.choice(len(VIEWS), len(batch), p=probabilities))

    train(network, loss_at, epochs=steps, learning_rate=LEARNING_RATE, weight_decay=0.0)
