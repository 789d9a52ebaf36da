"""Other node detectors, on our kernels. Each yields (name, class probabilities, score) for all nodes.

A peer trains once on all the labels. Variants of a peer are separate rows, and the tables keep the best of
them by test results, which favours the peers.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch.distributions import Dirichlet, kl_divergence
from torch.nn import functional

from graphken.core import operators
from graphken.core.method import TrainingLabels
from graphken.evidence.logits import energy, msp
from graphken.methods.nodes.neural import NetworkInput
from graphken.methods.nodes.oodgat import OODGAT
from graphken.methods.nodes.plain import Plain
from graphken.nn.networks.backbones import backbone
from graphken.nn.networks.training import train
from graphken.nn.ops.seeds import seeded

SCORE_VARIANTS = {
    **{score: {"score": score} for score in ("msp", "entropy", "odin", "mahalanobis", "energy", "gnnsafe")},
    "odin (T = 10)": {"score": "odin", "temperature": 10},
    "gnnsafe (8 steps)": {"score": "gnnsafe", "steps": 8},
}


def plain(name, graph, training, rng):
    prepared = NetworkInput(graph)
    decays = {"": 5e-4}
    if "gat" not in name:
        decays[" (low decay)"] = 5e-5
    for note, decay in decays.items():
        method = Plain(name, weight_decay=decay)
        state = method.fit(prepared, training, rng)
        for title, changes in SCORE_VARIANTS.items():
            output = replace(method, **changes).apply_to_all(state, prepared)
            yield f"{name} + {title}{note}", output.probabilities, output.score
        logits = method.restored(state, prepared)(prepared.features, prepared.graph_for(name))[0].numpy()
        yield f"{name} + grasp{note}", output.probabilities, grasp(logits, graph.adjacency, training.rows)


def grasp(logits, adjacency, labelled, steps=8, boost=1.02):
    """GRASP (Ma et al., NeurIPS 2024): propagate energy with the most reliable labelled nodes joined in a clique."""
    pool = np.setdiff1d(np.arange(len(logits)), labelled)
    surest_first = pool[np.argsort(msp(logits[pool]))]
    tail = max(1, len(pool) // 20)
    sure = adjacency[labelled][:, surest_first[:tail]].sum(1)
    unsure = adjacency[labelled][:, surest_first[-tail:]].sum(1)
    clique = np.zeros(len(logits))
    clique[labelled[np.argsort(-sure / (1 + unsure), kind="stable")[: len(labelled) // 2]]] = 1
    degrees = adjacency.sum(1) + clique * clique.sum()
    value = -energy(logits).astype(float)
    for _ in range(steps):
        value = np.divide(adjacency @ value + boost * clique * (clique @ value), degrees, out=value, where=degrees > 0)
    return -value


def oodgat(graph, training, rng):
    method = OODGAT()
    prepared = NetworkInput(graph)
    state = method.fit(prepared, training, rng)
    for score in ("att", "ent"):
        output = replace(method, score=score).apply_to_all(state, prepared)
        yield f"oodgat + {score}", output.probabilities, output.score


def gcn_logits(prepared, training, rng):
    method = Plain("gcn")
    network = method.restored(method.fit(prepared, training, rng), prepared)
    logits, _ = network(prepared.features, prepared.convolution)
    return logits


def small_gcn(inputs, outputs):
    return backbone("gcn", inputs, outputs, width=16, heads=1, rate=0.5, attention_dropout=0)


def cagcn(graph, training, rng):
    """CaGCN (Wang et al., NeurIPS 2021): a second GCN sets each node's temperature, on a third of the labels."""
    prepared = NetworkInput(graph)
    held = np.zeros(len(training.rows), bool)
    held[np.argsort(training.classes, kind="stable")[2::3]] = True
    logits = gcn_logits(
        prepared, TrainingLabels(training.rows[~held], training.classes[~held], training.class_count), rng
    )
    rows = training.rows[held]
    classes = torch.from_numpy(training.classes[held])

    def scaled():
        return logits * torch.logaddexp(network(logits, prepared.convolution)[0], torch.tensor(1.1).log())

    def loss(_):
        chosen = scaled()[rows]
        first, second = chosen.softmax(1).topk(2).values.T
        doubt = torch.where(chosen.argmax(1) == classes, 1 - first + second, first - second)
        return functional.cross_entropy(chosen, classes) + 0.5 * doubt.mean()

    with seeded(rng):
        network = small_gcn(training.class_count, 1)
        train(network, loss, epochs=200, learning_rate=0.01, weight_decay=5e-3)
    final = scaled().detach().numpy()
    yield "cagcn", softmax(final, axis=1), msp(final)


def gkde_prior(adjacency, training, hops=5):
    """1 + a Gaussian of the hop distance, summed over each class's labelled nodes. Past 5 hops it is under 1e-8."""
    reached = np.zeros((adjacency.shape[0], len(training.rows)), np.float32)
    reached[training.rows, np.arange(len(training.rows))] = 1
    density = reached.copy()
    front = reached.copy()
    for hop in range(1, hops + 1):
        front = (adjacency @ front > 0) * (1 - reached)
        reached += front
        density += front * np.float32(np.exp(-(hop**2) / 2))
    return 1 + density @ np.eye(training.class_count)[training.classes] / np.sqrt(2 * np.pi)


def gkde(graph, training, rng):
    """GKDE (Zhao et al., NeurIPS 2020): a Dirichlet GCN with a graph-kernel prior and a teacher, scored by vacuity."""
    prepared = NetworkInput(graph)
    teacher = gcn_logits(prepared, training, rng).log_softmax(1)
    prior = Dirichlet(torch.from_numpy(gkde_prior(graph.adjacency, training)).float())
    wanted = torch.eye(training.class_count)[training.classes]

    def evidence():
        return 1 + network(prepared.features, prepared.convolution)[0].clamp(max=15).exp()

    def loss(epoch, reduce):
        alpha = evidence()
        total = alpha.sum(1, keepdim=True)
        mean = alpha / total
        labelled = mean[training.rows]
        fit = ((wanted - labelled) ** 2 + labelled * (1 - labelled) / (total[training.rows] + 1)).sum(1)
        near_prior = kl_divergence(Dirichlet(alpha, validate_args=False), prior)
        near_teacher = (mean * (mean.log() - teacher)).sum(1)
        return reduce(fit) + 0.001 * reduce(near_prior) + min(1, epoch / 200) * reduce(near_teacher)

    for name, reduce in (("gkde", torch.sum), ("gkde (mean losses)", torch.mean)):
        with seeded(rng):
            network = small_gcn(prepared.features.shape[1], training.class_count)
            train(network, partial(loss, reduce=reduce), epochs=200, learning_rate=0.01, weight_decay=5e-4)
        alpha = evidence().detach().numpy()
        yield name, alpha / alpha.sum(1, keepdims=True), training.class_count / alpha.sum(1)


def class_means(graph, training, rng):
    """Cosine distance to the nearest class mean, of features reduced to 128 columns and smoothed over edges."""
    features = graph.features
    if sparse.issparse(features) or features.shape[1] > 128:
        _, _, axes = randomized_svd(features, min(128, features.shape[1]), n_iter=3, random_state=0)
        features = features @ axes.T
    features = normalize(features - features.mean(0))
    smooth = features
    mean = operators.row_normalised(operators.with_loops(graph.adjacency))
    for _ in range(10):
        smooth = 0.85 * (mean @ smooth) + 0.15 * features
    points = normalize(np.hstack([normalize(smooth - smooth.mean(0)), 0.3 * features]))
    centres = normalize(np.eye(training.class_count)[training.classes].T @ points[training.rows])
    classifier = LogisticRegression(C=10, max_iter=500).fit(points[training.rows], training.classes)
    yield "class means", classifier.predict_proba(points), -(points @ centres.T).max(1)


PEERS = {
    **{f"peer:{name}": partial(plain, name) for name in ("mlp", "gcn", "sage", "gat", "gatv2")},
    **{f"peer:{peer.__name__}": peer for peer in (oodgat, cagcn, gkde, class_means)},
}
