"""The peers for whole graphs. Each yields (name, probabilities or votes, score) for its variants, named in brackets."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC
from torch.nn import functional

from benchmarks.data import graph_sets
from graphken.evidence.logits import msp
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.methods.graphs.plain import Plain
from graphken.nn.networks.batch import Batches, batch_size
from graphken.nn.networks.contrastive import pretrain
from graphken.nn.networks.graph_encoders import EmbeddingGIN, two_layers
from graphken.nn.networks.training import train
from graphken.nn.ops.seeds import seeded

PRETRAINING_STEPS = 400
PATH_SOURCES = 64  # In a larger graph, paths start from a sample of the nodes.


def _numbered(*columns):
    return pd.MultiIndex.from_arrays(columns).factorize()[0]


def _node_labels(graphs):
    """Kernels need discrete labels: the kinds, attributes cut into 24 cells by k-means, or else the degree."""
    columns = list(graphs.kinds.T)
    if graphs.attributes.size:
        points = StandardScaler().fit_transform(np.nan_to_num(graphs.attributes))
        distinct = len(np.unique(points[:: len(points) // 20_000 + 1], axis=0))
        columns.append(KMeans(min(24, distinct), random_state=0).fit_predict(points))
    return _numbered(*(columns or [np.ceil(2 * np.log2(graphs.degrees + 1))]))


def _counts(owners, keys, count):
    return sparse.csr_array((np.ones(len(keys)), (owners, keys)), (count, keys.max() + 1))


@lru_cache(maxsize=1)
def subtree_features(name):
    graphs = graph_sets.load(name).packed
    rng = np.random.default_rng(0)
    labels = _node_labels(graphs)
    rounds = []
    for _ in range(5):
        rounds.append(_counts(graphs.owners, labels, len(graphs)))
        labels = _numbered(labels, graphs.links.astype(np.int64) @ rng.integers(2**40, size=labels.max() + 1)[labels])
    return [sparse.hstack(rounds[:depth], format="csr") for depth in (1, 2, 3, 5)]


@lru_cache(maxsize=1)
def path_features(name):
    graphs = graph_sets.load(name).packed
    rng = np.random.default_rng(0)
    labels = _node_labels(graphs)
    rows = []
    for graph, (first, last) in enumerate(zip(graphs.starts, graphs.starts[1:], strict=False)):
        sources = rng.permutation(last - first)[:PATH_SOURCES]
        ends = labels[first:last]
        if len(sources):
            hops = dijkstra(graphs.links[first:last, first:last], indices=sources, unweighted=True).clip(0, 63)
            keys, counts = np.unique((ends[sources, None] * 2**20 + ends) * 64 + hops.astype(int), return_counts=True)
            rows.append((np.full(len(keys), graph), keys, counts * len(ends) / len(sources)))
    owners, keys, counts = map(np.concatenate, zip(*rows, strict=True))
    keys = pd.factorize(keys)[0]
    return [sparse.csr_array((counts, (owners, keys)), (len(graphs), keys.max() + 1))]


def _kernels(features, rows):
    """Against the labelled graphs: the cosine of the counts and of their roots, and a Gaussian of the roots."""
    for counts in features:
        for form in (counts, counts.sqrt()):
            yield (normalize(form) @ normalize(form[rows]).T).toarray()
        lengths = counts.sum(1)
        squares = (lengths[:, None] + lengths[rows] - 2 * (form @ form[rows].T).toarray()).clip(0)
        yield np.exp(-squares / np.median(squares[rows]))


def svm(title, features_of, name, task, rng):
    """The kernel and C are chosen by cross-validation on the labels."""
    rows, classes, _ = task.training
    parts = list(StratifiedKFold(3, shuffle=True, random_state=0).split(rows, classes))

    def accuracy(choice):
        for_all, c = choice
        kernel = for_all[rows]
        fits = (SVC(C=c, kernel="precomputed").fit(kernel[seen][:, seen], classes[seen]) for seen, _ in parts)
        return sum(
            fit.score(kernel[held][:, seen], classes[held]) for fit, (seen, held) in zip(fits, parts, strict=True)
        )

    kernel, c = max(((kernel, c) for kernel in _kernels(features_of(name), rows) for c in (1, 10, 1000)), key=accuracy)
    votes = SVC(C=c, kernel="precomputed").fit(kernel[rows], classes).decision_function(kernel)
    votes = np.column_stack([-votes, votes]) if votes.ndim == 1 else votes
    each = [SVC(C=c, kernel="precomputed").fit(kernel[rows], classes == number) for number in range(votes.shape[1])]
    yield f"{title} (margin)", votes, -np.max([fit.decision_function(kernel) for fit in each], axis=0)
    yield f"{title} (nearest label)", votes, -kernel.max(1)


@lru_cache(maxsize=1)
def fingerprints(name):
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return np.array(
        [generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in graph_sets.load(name).smiles],
        np.float32,
    )


def forest(name, task, rng):
    if task.graphs.smiles is None:
        return
    counts = fingerprints(name)
    rows, classes, _ = task.training
    probabilities = (
        RandomForestClassifier(500, random_state=int(rng.integers(2**31)))
        .fit(counts[rows], classes)
        .predict_proba(counts)
    )
    bits = np.minimum(counts, 1)
    shared = bits @ bits[rows].T
    yield "fingerprints, forest (msp)", probabilities, -probabilities.max(1)
    yield (
        "fingerprints, forest (Tanimoto)",
        probabilities,
        -(shared / (bits.sum(1)[:, None] + bits[rows].sum(1) - shared)).max(1),
    )


def plain(backbone, name, task, rng):
    method = Plain(backbone, "energy")
    prepared = method.prepare(task.graphs.packed)
    state = method.fit(prepared, task.training, rng)
    probabilities, energy, hidden = method.apply(state, prepared, np.arange(len(task.truth)))
    yield f"{backbone} (msp)", probabilities, msp(np.log(probabilities.clip(1e-30)))
    yield f"{backbone} (energy)", probabilities, energy
    yield f"{backbone} (mahalanobis)", probabilities, state.mahalanobis.score(hidden)


def _infograph(network, draw):
    """Tell a graph's own nodes from the others', by the Jensen-Shannon estimate (Sun et al., ICLR 2020)."""
    local = two_layers(network.stack.width, network.stack.width)

    def loss(_):
        batch = draw()
        nodes, graphs = network.embed(batch)
        logits = local(nodes) @ graphs.T
        belongs = functional.one_hot(batch.owners, len(batch)).float()
        apart = (functional.softplus(logits) * (1 - belongs)).sum() / (1 - belongs).sum()
        return functional.softplus(-(logits * belongs).sum(1)).mean() + apart

    train(torch.nn.ModuleList([network, local]), loss, epochs=PRETRAINING_STEPS, learning_rate=1e-3, weight_decay=0)


@lru_cache(maxsize=16)
def pretrained(title, name):
    """It sees no labels, so one serves all draws."""
    batches = Batches.of(graph_sets.load(name).packed, None)
    rng = np.random.default_rng(0)
    count = batch_size(batches.graphs.sizes, 128, 2**14)

    def draw():
        return batches.take(rng.choice(len(batches.graphs), count, replace=False))

    def embed(rows):
        batch = batches.take(rows)
        sums = batch.sums(network.stack(batch))
        return (torch.cat([sums, sums / batch.sizes], 1),)

    with seeded(rng):
        network = EmbeddingGIN(batches.width)
        if title == "GraphCL":
            pretrain(network, draw, PRETRAINING_STEPS, rng)
        else:
            _infograph(network, draw)
    return StandardScaler().fit_transform(batches.outputs(embed, np.arange(len(batches.graphs)))[0].astype(float))


def probe(title, name, task, rng):
    points = pretrained(title, name)
    rows, classes, _ = task.training
    parts = list(StratifiedKFold(3, shuffle=True, random_state=0).split(rows, classes))

    def fit(c, seen):
        return LogisticRegression(C=c, max_iter=300).fit(points[rows[seen]], classes[seen])

    c = max(
        (0.1, 1, 10), key=lambda c: sum(fit(c, seen).score(points[rows[held]], classes[held]) for seen, held in parts)
    )
    probabilities = fit(c, slice(None)).predict_proba(points)
    yield f"{title} (msp)", probabilities, -probabilities.max(1)
    yield f"{title} (mahalanobis)", probabilities, Mahalanobis.fit(points, task.training).score(points)


PEERS = {
    "wl": partial(svm, "WL kernel", subtree_features),
    "paths": partial(svm, "shortest-path kernel", path_features),
    "forest": forest,
    **{backbone: partial(plain, backbone) for backbone in ("gin", "gcn", "sage")},
    "graphcl": partial(probe, "GraphCL"),
    "infograph": partial(probe, "InfoGraph"),
}
