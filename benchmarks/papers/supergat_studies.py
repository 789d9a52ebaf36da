"""What SuperGAT's attention learns: agreement with labels, link prediction, and resistance to random edges."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.metrics import roc_auc_score

from benchmarks.data import datasets, draws
from benchmarks.harness.jobs import Job
from benchmarks.papers import supergat_paper
from graphken import NodeClassifier
from graphken.core.encoded import EncodedGraph
from graphken.kernels import pairs
from graphken.kernels.rows import ends_of
from graphken.methods.nodes.plain import Plain
from graphken.nn.layers.supergat_conv import FORMS
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges

LOSS_WEIGHTS = (1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0, 1000.0)
NOISE = (0.0, 0.25, 0.5, 1.0, 2.0)
PERCENTILES = {"whislo": 5, "q1": 25, "med": 50, "q3": 75, "whishi": 95}
EPOCHS = 200


def fitted(dataset, method, rng, adjacency=None):
    data = datasets.load(dataset)
    graph = supergat_paper.paper_graph(dataset)
    graph = graph if adjacency is None else EncodedGraph(graph.blocks, adjacency)
    return supergat_paper.fit(replace(method, epochs=EPOCHS), graph, data.classes, supergat_paper.split(data, rng), rng)


def non_edges(adjacency, count, rng):
    edges = Edges.with_loops(adjacency)
    return np.array(pairs.draw_non_edges(edges.by_target, edges.by_source, count, rng))


def divergence(attention, targets, agrees):
    """Per node, KL(attention || label agreement), averaged over heads."""
    wanted = np.where(agrees, 1, 1e-11)
    wanted /= np.bincount(targets, wanted)[targets]
    return np.bincount(targets, (attention * np.log(attention.clip(1e-30) / wanted[:, None])).mean(1))


def label_agreement(dataset, form, layers):
    method = replace(supergat_paper.settings(dataset, form), edge_loss=0.0, layers=layers, weight_decay=5e-4)
    state, prepared, _ = fitted(dataset, method, np.random.default_rng(0))
    network, result = method.run(state, prepared)
    rows = prepared.edges.by_target
    classes = datasets.load(dataset).classes
    targets = ends_of(rows)
    edges = Edges(rows._replace(edge_ids=np.arange(len(rows.others))))
    attentions = [1 / np.bincount(targets)[targets, None]] + [
        attend(layer, FORMS[form.upper()].score, operands, edges, with_attention=True)[1].numpy()
        for layer, operands in zip(network.layers, result.operands, strict=True)
    ]
    spreads = (divergence(attention, targets, classes[targets] == classes[rows.others]) for attention in attentions)
    return [
        {"layer": layer, "mean": values.mean(), **{name: np.percentile(values, at) for name, at in PERCENTILES.items()}}
        for layer, values in enumerate(spreads)
    ]


def link_prediction(dataset, form, weight, seed):
    """15% of the edges leave the graph, and two thirds of those are tested against as many non-edges."""
    rng = np.random.default_rng(seed)
    whole = datasets.load(dataset).adjacency
    linked = rng.permutation(np.array(sparse.triu(whole).nonzero()), axis=1)
    tested = linked.shape[1] // 10
    removed = linked.shape[1] * 15 // 100
    method = replace(supergat_paper.settings(dataset, form), edge_loss=weight)
    state, prepared, row = fitted(dataset, method, rng, datasets.symmetric(*linked[:, removed:], whole.shape[0]))
    network, result = method.run(state, prepared)
    candidates = np.hstack([linked[:, :tested], non_edges(whole, tested, rng)])
    with torch.no_grad():
        logits = network.layers[-1].edge_logits(result.operands[-1], *candidates).numpy()
    return {"accuracy": row["accuracy"], "auc": roc_auc_score(np.arange(len(logits)) < tested, logits)}


def with_noise(adjacency, share, rng):
    added = non_edges(adjacency, round(share * adjacency.nnz / 2), rng)
    return datasets.symmetric(*np.hstack([adjacency.nonzero(), added]), adjacency.shape[0])


def noisy_accuracy(dataset, form, noise, seed):
    rng = np.random.default_rng(seed)
    method = Plain("gcn", width=64, weight_decay=5e-3) if form == "gcn" else supergat_paper.settings(dataset, form)
    return fitted(dataset, method, rng, with_noise(datasets.load(dataset).adjacency, noise, rng))[2]


def planted_edges(dataset, form, seed):
    """How well the product's edge score finds a quarter more edges added at random."""
    rng = np.random.default_rng(seed)
    data = datasets.load(dataset)
    graph = draws.graph_of(data._replace(adjacency=with_noise(data.adjacency, 0.25, rng)))
    labels = np.full(len(graph), -1)
    rows = supergat_paper.split(data, rng)[0]
    labels[rows] = data.classes[rows]
    edges = NodeClassifier(form, score_edges=True, seed=seed).fit_predict(graph, labels).edges
    return {
        "auc": roc_auc_score(
            data.adjacency[edges["source"].to_numpy(), edges["target"].to_numpy()] == 0, edges["score"].to_numpy()
        )
    }


def jobs(options):
    usual_graphs = ["cora", "citeseer", "pubmed"] if options.full else ["cora", "citeseer"]
    graphs = options.datasets or usual_graphs
    seeds = range(options.draws or 2)
    studies = {
        label_agreement: {"form": ("go", "dp"), "layers": (2, 4)},
        link_prediction: {"form": ("go", "dp", "sd", "mx"), "weight": LOSS_WEIGHTS, "seed": seeds},
        noisy_accuracy: {"form": ("gcn", "gat", "sd", "mx"), "noise": NOISE, "seed": seeds},
        planted_edges: {"form": ("auto", "supergat"), "seed": seeds},
    }
    for study, axes in studies.items():
        for values in product(graphs, *axes.values()):
            key = dict(zip(("dataset", *axes), values, strict=True))
            yield Job({"study": study.__name__} | key, partial(study, **key))


def tables(frame):
    planted = frame[frame["study"] == "planted_edges"]
    return {"planted-edges": planted.pivot_table("auc", "dataset", "form", sort=False) * 100} if len(planted) else {}


def _lines(runs, across, panels, xlabel, scale):
    graphs = runs["dataset"].unique()
    figure = Figure((9, 3.2 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), len(graphs), squeeze=False)
    for axes, ((column, title), dataset) in zip(grid.flat, product(panels.items(), graphs), strict=True):
        for form, values in runs[runs["dataset"] == dataset].groupby("form", sort=False):
            axes.plot(values.groupby(across)[column].mean() * 100, marker="o", label=form.upper())
        axes.set(title=dataset, xlabel=xlabel, ylabel=title, xscale=scale)
    grid[0, 0].legend()
    return figure


def _boxes(runs):
    groups = runs.groupby(["dataset", "layers"], sort=False)
    figure = Figure((10, 6), layout="constrained")
    for axes, ((dataset, layers), rows) in zip(
        figure.subplots(len(groups) // 2, 2, sharey=True).flat, groups, strict=True
    ):
        rows = rows[(rows["layer"] > 0) | (rows["form"] == "go")]
        names = [f"{row.form.upper()} {row.layer:.0f}" if row.layer else "even" for row in rows.itertuples()]
        boxes = [box | {"label": name} for box, name in zip(rows.to_dict("records"), names, strict=True)]
        axes.bxp(boxes, showfliers=False, showmeans=True)
        axes.set(title=f"{dataset}, {layers:.0f} layers", xlabel="Form and layer", ylabel="KL from label agreement")
    return figure


def figures(frame):
    plots = {
        "label_agreement": _boxes,
        "link_prediction": lambda runs: _lines(
            runs, "weight", {"auc": "Link AUC", "accuracy": "Node accuracy"}, "Weight of the edge loss", "log"
        ),
        "noisy_accuracy": lambda runs: _lines(
            runs, "noise", {"accuracy": "Node accuracy"}, "Random edges added per real edge", "linear"
        ),
    }
    return {study.replace("_", "-"): plots[study](runs) for study, runs in frame.groupby("study") if study in plots}
