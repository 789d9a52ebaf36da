"""Every backbone with and without SCR and SCR-m, and what consistency training does to unknown nodes."""

import os
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphken as gk
from benchmarks.data import datasets, draws
from benchmarks.harness.jobs import Job
from graphken.estimators.evaluation import TITLES, measures
from graphken.features.nodes.encoding import encode
from graphken.methods.nodes.scr.method import SCR

TYPED = {"acm": ["split_20", "split_40", "split_60"], "imdb": ["genre", "title", "plot_keywords", "name"]}
GRAPHS = {
    "sagn": ("pubmed", "acm"),
    "gamlp": ("coauthor_cs", "imdb"),
    "gamlp-jk": ("amazon_computers", "acm"),
    "sign": ("facebook", "imdb"),
    "mlp": ("coauthor_cs", "facebook"),
    "sage": ("pubmed", "amazon_computers"),
    "cluster": ("coauthor_cs", "facebook"),
    "saint": ("pubmed", "amazon_computers"),
    "gcn": ("facebook", "acm"),
    "gat": ("pubmed", "imdb"),
    "gatv2": ("coauthor_cs", "acm"),
    "supergat": ("pubmed", "imdb"),
    "oodgat": ("amazon_computers", "acm"),
}
TRAININGS = {"Plain": {"consistency": 0}, "SCR": {}, "SCR-m": {"decay": 0.99}}
EXTRAS = {
    "SCR": {},
    "+ label inputs": {"label_hops": 9},
    "+ two views instead of a teacher": {"form": "views"},
    "+ two RLU stages": {"stages": 3, "stage_epochs": 100},
    "+ Correct & Smooth": {"correct": 0.4, "smooth": 0.5},
}
LABELS = 20


@lru_cache(maxsize=2)
def load(name):
    """The graph and every node's class."""
    if name not in TYPED:
        return draws.whole_graph(name), datasets.load(name).classes
    graph = gk.read_graph(Path(os.environ["GRAPHKEN_DATA"]) / "node" / "hetero" / name, ignore=TYPED[name])
    return graph, graph.labels.codes


@lru_cache(maxsize=1)
def prepared(name):
    return SCR().prepare(encode(load(name)[0])[0])


def drawn(classes, known, seed):
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.choice(np.flatnonzero(classes == number), LABELS, replace=False) for number in known])


def accuracy(dataset, settings, seed):
    _, classes = load(dataset)
    method = SCR(**settings)
    rows = drawn(classes, range(classes.max() + 1), seed)
    hops = prepared(dataset)
    state = method.fit(hops, gk.TrainingLabels(rows, classes[rows], classes.max() + 1), np.random.default_rng(seed))
    test = np.delete(np.arange(len(classes)), rows)
    return np.mean(method.apply(state, hops, test).probabilities.argmax(1) == classes[test])


def backbones(dataset, method, seed):
    return {name: accuracy(dataset, {"backbone": method, **settings}, seed) for name, settings in TRAININGS.items()}


def extras(dataset, method, seed):
    return {"accuracy": accuracy(dataset, EXTRAS[method], seed)}


def pull(dataset, method, seed):
    """Half the classes are unknown. One fit, scored from before consistency training and from after it."""
    task = draws.draw(dataset, "half", seed)
    hops = prepared(dataset)
    unknown = task.truth[task.test] < 0
    rows = []
    state = SCR().fit(hops, task.training, np.random.default_rng(seed))
    for source in ("warm-up", "final"):
        outputs = {
            score: SCR(score=score, score_from=source).apply(state, hops, task.test)
            for score in ("both", "entropy", "msp")
        }
        sure = np.mean(outputs["msp"].score[unknown] < 0.1)
        rows.append(
            {"network": source, "sure": sure}
            | {score: roc_auc_score(unknown, outputs[score].score) for score in ("both", "entropy")}
        )
    return rows


def flags(dataset, method, seed):
    """The whole product, with the last class unknown."""
    graph, classes = load(dataset)
    rows = drawn(classes, range(classes.max()), seed)
    labels = np.full(len(classes), -1)
    labels[rows] = classes[rows]
    measured = measures(gk.NodeClassifier(method, seed=seed).fit_predict(graph, labels), classes.astype(object))
    return {name: measured[name] for name in ("auroc", "accuracy", "false_flags", "unknowns_found")}


def jobs(options):
    cases = [(backbones, name, backbone) for backbone, names in GRAPHS.items() for name in names]
    cases += [(extras, name, extra) for name in ("pubmed", "amazon_computers") for extra in EXTRAS]
    cases += [(pull, name, "scr") for name in ("cora", "amazon_photo", "coauthor_cs", "facebook")]
    cases += [(flags, name, method) for name in ("pubmed", "acm", "imdb") for method in ("auto", "scr")]
    for study, name, method in sorted(cases, key=lambda case: case[1]):
        if name in (options.datasets or [name]) and {method, study.__name__} & set(options.methods or [method]):
            for seed in range(options.draws or 3):
                yield Job(
                    {"study": study.__name__, "dataset": name, "method": method, "seed": seed},
                    partial(study, name, method, seed),
                )


def tables(frame):
    made = {}
    for study, rows in frame.drop(columns="seed").groupby("study"):
        rows = rows.drop(columns="study").dropna(axis=1, how="all")
        if study == "backbones":
            table = rows.groupby(["method", "dataset"]).mean().reindex(list(GRAPHS), level=0) * 100
            table.loc[("Mean", ""), :] = table.mean()
        elif study == "extras":
            table = rows.pivot_table("accuracy", "method", "dataset", sort=False) * 100
        elif study == "pull":
            titles = {
                "sure": "Unknown nodes above 90% confidence",
                "both": "AUROC, default score",
                "entropy": "AUROC, entropy",
            }
            table = rows.groupby("network", sort=False)[list(titles)].mean().rename(columns=titles) * 100
        else:
            table = pd.DataFrame(rows.groupby(["dataset", "method"]).mean().rename(columns=TITLES) * 100)
        made[f"scr-{study}"] = table
    return made
