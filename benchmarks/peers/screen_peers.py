"""Detectors trained on familiar graphs alone. Each takes (name, training batch, rng) and returns batch -> scores."""

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from torch import nn
from torch.nn import functional

from graphken.nn.networks.batch import Batch, sum_by
from graphken.nn.networks.contrastive import TEMPERATURE
from graphken.nn.networks.graph_encoders import EmbeddingGIN, Norm, two_layers
from graphken.nn.networks.training import train

# The authors' epochs, clusters and alpha for each familiar set.
GOOD_D = {
    "BZR": (400, 2, 0.0),
    "PTC_MR": (400, 2, 0.8),
    "AIDS": (400, 10, 0.2),
    "ENZYMES": (150, 15, 0.2),
    "IMDB-MULTI": (20, 5, 0.8),
    "Tox21": (400, 5, 0.2),
    "FreeSolv": (400, 2, 0.6),
    "BBBP": (400, 30, 0.2),
    "ClinTox": (300, 30, 1.0),
    "ESOL": (400, 20, 0.4),
}


def _shuffled(count, size, rng):
    return np.array_split(rng.permutation(count), -(-count // size))


def _train_on(network, graphs, errors, epochs, size, rng, learning_rate, weight_decay=0.0):
    order = [rows for _ in range(epochs) for rows in _shuffled(len(graphs), size, rng)]
    rates = {"learning_rate": learning_rate, "weight_decay": weight_decay}
    train(network, lambda step: errors(graphs.take(order[step])).mean(), epochs=len(order), **rates)


def structure_code(graphs):
    """The chances of being back after 1 to 16 random steps, and the degree one-hot up to 15."""
    step = graphs.links @ sparse.diags_array(1 / graphs.degrees.clip(1))
    walk, returns = step, []
    for _ in range(16):
        returns.append(walk.diagonal())
        walk = walk @ step
    return torch.tensor(np.column_stack([*returns, np.eye(16)[graphs.degrees.clip(0, 15)]])).float()


def paired_errors(first, second, real):
    """GOOD-D's contrastive error for each row of padded (groups, rows, width) views."""
    raised = torch.exp(functional.normalize(first, dim=2) @ functional.normalize(second, dim=2).mT / TEMPERATURE)
    own = raised.diagonal(0, 1, 2)
    raised = raised * (real[:, None] & real[:, :, None] & ~torch.eye(real.shape[1], dtype=bool))
    errors = 0.5 * ((raised.sum(1) + 1e-12).log() + (raised.sum(2) + 1e-12).log()) - own.log()
    return errors * (real & (real.sum(1, keepdim=True) > 1))


class GoodD(nn.Module):
    """Its input is the features and then the structure code."""

    def __init__(self, features):
        super().__init__()
        self.stacks = nn.ModuleList(
            nn.ModuleList(two_layers(n, 16) for n in [size] + [16] * 4) for size in (features, 32)
        )
        self.node_heads, self.graph_heads = (nn.ModuleList(two_layers(80, 80) for _ in range(2)) for _ in range(2))
        self.joint = two_layers(160, 80)

    def encode(self, batch):
        views = []
        for x, stack in zip(batch.x.tensor_split([-32], 1), self.stacks, strict=True):
            views.append(torch.cat([x := layer(x + batch.neighbour_sum(x)).relu() for layer in stack], 1))
        sums = [batch.sums(view) for view in views]
        return views, sums, self.joint(torch.cat(sums, 1))

    def forward(self, batch):
        """Node errors, graph errors and the joint embedding."""
        views, sums, joint = self.encode(batch)
        nodes = [head(view) for head, view in zip(self.node_heads, views, strict=True)]
        graphs = [head(view)[None] for head, view in zip(self.graph_heads, sums, strict=True)]
        sizes, node_errors = batch.graphs.sizes, torch.zeros(len(batch))
        for rows in np.split(np.argsort(sizes), [len(sizes) * 2 // 3, len(sizes) * 15 // 16]):  # to pad less
            real = np.arange(sizes[rows].max(initial=1)) < sizes[rows, None]
            places = torch.from_numpy((batch.graphs.starts[rows, None] + np.arange(real.shape[1])) * real)
            padded = (view.index_select(0, places.ravel()).view(*places.shape, 80) for view in nodes)
            node_errors[rows] = paired_errors(*padded, torch.from_numpy(real)).sum(1) / batch.sizes[rows, 0]
        return node_errors, paired_errors(*graphs, torch.ones(1, len(batch), dtype=bool))[0], joint


def _clusters(points, count):
    found = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(points)
    sizes = np.bincount(found.labels_, minlength=count)
    distances = np.linalg.norm(points - found.cluster_centers_[found.labels_], axis=1)
    spread = np.bincount(found.labels_, distances, count) / sizes.clip(1) / np.log(sizes + 10) + 1e-9
    spread = spread.clip(*np.percentile(spread, [30, 70]))
    return (
        torch.tensor(found.labels_).long(),
        torch.tensor(found.cluster_centers_),
        torch.tensor(spread / spread.mean() + 0.5).float(),
    )


def good_d(name, training, rng, epochs=None):
    def coded(batch):
        return Batch(
            batch.graphs,
            torch.cat([batch.x, *[torch.cat([structure_code(part) for part in batch.graphs.blocks(2048)])]], 1),
        )

    def closeness(joint):
        return torch.exp(functional.normalize(joint) @ functional.normalize(centres).T / (TEMPERATURE * spread))

    published, count, alpha = GOOD_D[name]
    network, training, weights = GoodD(training.x.shape[1]), coded(training), torch.ones(3)
    optimiser = torch.optim.Adam(network.parameters(), 1e-4, fused=True)
    in_order = [training.take(rows) for rows in np.array_split(np.arange(len(training)), -(-len(training) // 256))]
    for _ in range(epochs or published):
        with torch.no_grad():
            own, centres, spread = _clusters(torch.cat([network.encode(batch)[2] for batch in in_order]).numpy(), count)
        seen = []
        for rows in _shuffled(len(training), 128, rng):
            node, graph, joint = network(training.take(rows))
            near = closeness(joint)
            mine = near.gather(1, own[rows, None])[:, 0]
            seen.append(torch.stack([node, graph, (near.sum(1) - mine + 1e-9).log() - mine.log()], 1))
            optimiser.zero_grad()
            (seen[-1].mean(0) @ weights).backward()
            optimiser.step()
        deviation, mean = torch.std_mean(torch.cat(seen).detach(), 0)
        weights = deviation**alpha / (deviation**alpha).mean()

    def scores(batch):
        batch, found = coded(batch), torch.zeros(len(batch))
        for rows in _shuffled(len(batch), 128 if len(batch) > 300 else 300, rng):
            node, graph, joint = network(batch.take(rows))
            found[rows] = ((torch.stack([node, graph, closeness(joint).amin(1)], 1) - mean) / deviation).sum(1)
        return found

    return scores


def ocgin(name, training, rng):
    """Zhao and Akoglu, 2021: the squared distance from the untrained network's mean."""

    def layer():
        return nn.Sequential(nn.Linear(128, 128, False), nn.ReLU(), nn.Linear(128, 128, False), nn.ReLU(), Norm(128))

    first = nn.Sequential(nn.Linear(training.x.shape[1], 128), Norm(128))
    network = nn.ModuleList([first, *(layer() for _ in range(5))])

    def embed(batch):
        total = x = first(batch.x)
        for step in network[1:]:
            total = total + (x := step(x + batch.neighbour_sum(x)))
        return batch.sums(total) / batch.sizes

    def errors(batch):
        return (embed(batch) - centre).square().sum(1)

    with torch.no_grad():
        centre = torch.cat([embed(training.take(rows)) for rows in _shuffled(len(training), 32, rng)]).mean(0)
    _train_on(network, training, errors, 25, 32, rng, 1e-3, 5e-4)
    return errors


def glocal_kd(name, training, rng, widths=(256, 256, 128), epochs=50):
    """Ma et al., WSDM 2022: a student's error in copying a teacher. Half the width, a third of the epochs."""
    sizes = [training.x.shape[1], *widths]
    teacher, student = (nn.ModuleList(map(nn.Linear, sizes, widths)) for _ in range(2))
    teacher.requires_grad_(False)

    def embed(layers, batch):
        x = batch.x
        for layer in layers:
            x = functional.normalize(layer(x + batch.neighbour_sum(x)))
            x = x if layer is layers[-1] else functional.layer_norm(x.relu(), x.shape[1:])
        owners = batch.owners[:, None].expand_as(x)
        return x, x.new_zeros(len(batch), x.shape[1]).scatter_reduce(0, owners, x, "amax", include_self=False)

    def errors(batch):
        (nodes, graphs), (wanted_nodes, wanted_graphs) = embed(student, batch), embed(teacher, batch)
        local = sum_by(batch.owners, (nodes - wanted_nodes).square().mean(1), len(batch)) / batch.sizes[:, 0]
        return local + (graphs - wanted_graphs).square().mean(1)

    _train_on(student, training, errors, epochs, 100, rng, 1e-4)  # A third of their batch, so as many steps.
    return errors


def untrained(name, training, rng):
    """A control: the Mahalanobis distance in a GIN with random weights."""
    network = EmbeddingGIN(training.x.shape[1]).eval().requires_grad_(False)
    known = network.embed(training)[1].double()
    covariance = known.T.cov()
    precision = torch.linalg.inv(covariance + 1e-3 * covariance.diagonal().mean() * torch.eye(len(covariance)))
    return lambda batch: ((gap := network.embed(batch)[1] - known.mean(0)) @ precision * gap).sum(1)


def size(name, training, rng):
    """A control that knows with hindsight that the strangers are the larger."""
    return lambda batch: batch.sizes[:, 0]


def unusual_size(name, training, rng):
    return lambda batch: (batch.sizes[:, 0] / training.sizes.median()).log().abs()


PEERS = {
    "GOOD-D": good_d,
    "OCGIN": ocgin,
    "GLocalKD": glocal_kd,
    "untrained GIN": untrained,
    "larger size": size,
    "unusual size": unusual_size,
}
SLOW = ("GOOD-D", "OCGIN", "GLocalKD")
