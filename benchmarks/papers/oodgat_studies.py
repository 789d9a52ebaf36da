"""The OODGAT paper's loss ablation and edge-removal study, under its protocol. Both use true labels as oracles."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

from benchmarks.data import oodgat_protocol
from benchmarks.harness.jobs import Job
from benchmarks.papers import oodgat_paper
from graphken.core.encoded import EncodedGraph
from graphken.methods.nodes.plain import Plain

REGULARISERS = ("consistency", "entropy", "discrepancy")
LOSSES = [(), *((name,) for name in REGULARISERS), REGULARISERS[:2], REGULARISERS[::2], REGULARISERS]
# The share removed of the edges with no, one and two unknown ends.
REMOVALS = {
    "none": (0, 0, 0),
    "half of known-unknown": (0, 0.5, 0),
    "all known-unknown": (0, 1, 0),
    "known-unknown and known-known": (1, 1, 0),
    "known-unknown and unknown-unknown": (0, 1, 1),
    "all (an MLP)": (1, 1, 1),
}


def ablate(dataset, kept, seed):
    row = oodgat_paper.measure(dataset, seed, **{name: 0.0 for name in REGULARISERS if name not in kept})
    return {"Accuracy": row["accuracy"], "AUROC": row["auroc_att"]}


def remove_edges(dataset, shares, seed):
    rng = np.random.default_rng(seed)
    graph = oodgat_protocol.paper_graph(dataset)
    truth, training, _, test = oodgat_protocol.split(dataset, rng)
    edges = sparse.triu(graph.adjacency).tocoo()
    unknown_ends = (truth[edges.row] < 0).astype(int) + (truth[edges.col] < 0)
    edges.data *= rng.random(edges.nnz) >= np.array(shares)[unknown_ends]
    method = Plain("gcn", "entropy")
    prepared = method.prepare(EncodedGraph(graph.blocks, sparse.csr_array(edges + edges.T)))
    output = method.apply(method.fit(prepared, training, rng), prepared, test)
    return {
        "Accuracy": oodgat_paper.accuracy(truth[test], output.probabilities),
        "AUROC": roc_auc_score(truth[test] < 0, output.score),
    }


def jobs(options):
    for dataset in options.datasets or ["cora"]:
        for name, shares in REMOVALS.items():
            for seed in range(options.draws or 5):
                key = {"study": "edge-removal", "dataset": dataset, "variant": name, "seed": seed}
                yield Job(key, partial(remove_edges, dataset, shares, seed))
    for dataset in options.datasets or ["amazon_computers"]:
        for seed in range(options.draws or (5 if options.full else 1)):
            for kept in LOSSES:
                key = {"study": "loss-ablation", "dataset": dataset, "variant": " + ".join(("CE", *kept)), "seed": seed}
                yield Job(key, partial(ablate, dataset, kept, seed))


def tables(frame):
    return {
        study: rows.groupby(["dataset", "variant"], sort=False)[["Accuracy", "AUROC"]].mean() * 100
        for study, rows in frame.groupby("study")
    }
