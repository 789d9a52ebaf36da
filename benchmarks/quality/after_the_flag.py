"""Groups against the hidden classes, suggestions against random picks, and a saved model against a refit."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

import graphken as gk
from benchmarks.data import datasets, draws, graph_sets
from benchmarks.harness.jobs import Job
from graphken.estimators.evaluation import measures
from graphken.io.labels import from_outside

DATASETS = ["cora", "amazon_photo", "coauthor_cs", "flickr", "Letter-high"]
MOST_ROUNDS = 6


def start(name, seed):
    """The estimator, the data with 30 labels in each of half its classes, and every item's class."""
    rng = np.random.default_rng(seed)
    if name in datasets.PYG_SOURCES:
        model, data, classes = gk.NodeClassifier(seed=seed), draws.whole_graph(name), datasets.load(name).classes
    else:
        model, data = gk.GraphClassifier(seed=seed), graph_sets.load(name)
        classes = data.labels.codes
    large, labels = np.flatnonzero(np.bincount(classes) >= draws.SMALLEST_CLASS), np.full(len(classes), -1)
    for number in rng.choice(large, len(large) // 2, replace=False):
        labels[rng.choice(np.flatnonzero(classes == number), draws.LABELS_PER_CLASS, replace=False)] = number
    return model, replace(data, labels=from_outside(labels, data.keys)), classes


def groups(name, seed):
    """Rightly flagged items that are in no group count as one more group."""
    model, data, classes = start(name, seed)
    table, hidden = model.fit_predict(data).table, ~np.isin(classes, data.labels.classes)
    right, wrong = table["unknown"] & hidden, table["unknown"] & ~hidden
    return {
        "NMI": 100 * normalized_mutual_info_score(classes[right], table["group"][right].fillna(0)),
        "Hidden classes": len(set(classes[hidden])),
        "Groups": table["group"].nunique(),
        "Right flags grouped": 100 * table["group"][right].notna().mean(),
        "False flags grouped": 100 * table["group"][wrong].notna().mean(),
    }


def labels_to_find(picks, hidden):
    return max(np.flatnonzero(picks == number)[0] for number in hidden) + 1 if hidden <= set(picks) else np.nan


def suggestions(name, seed):
    """Each round labels the whole list, from the top. Finding is counted up to the label that shows the last class."""
    model, data, classes = start(name, seed)
    hidden, pool, picks, row = set(classes) - set(data.labels.classes), classes[data.labels.codes < 0], [], {}
    for done in range(MOST_ROUNDS + 1):
        result = model.fit_predict(data)
        if done == 2:
            table, found = result.table, measures(result, classes.astype(object))
            inside = table["given"].isna() & table["in_promise"] & np.isin(classes, model.classes_)
            row = {
                "False flags": 100 * found["false_flags"],
                "False flags, in_promise": 100 * table["unknown"][inside].mean(),
                "Accuracy": 100 * found["accuracy"],
            }
        if done >= 2 and hidden <= set(picks):
            break
        listed = result.label_next
        asked = listed["label"].isna()
        answers = classes[pd.Index(result.table["id"]).get_indexer(listed["id"][asked])]
        listed.loc[asked, "label"] = answers
        data, picks = replace(data, labels=from_outside(listed, data.keys)), [*picks, *answers]
    rng = np.random.default_rng(seed)
    random = np.mean([labels_to_find(rng.permutation(pool), hidden) for _ in range(200)])
    found = labels_to_find(np.array(picks), hidden)
    return {
        "Labels, suggested": len(picks) if np.isnan(found) else found,
        "Labels, at random": random,
        "All found": 100.0 * (found == found),
        **row,
    }


def growth(name, seed):
    """A random fifth of the items is absent at fitting. The figures are for those items."""
    model, data, classes = start(name, seed)
    unlabelled = np.flatnonzero(data.labels.codes < 0)
    new = np.isin(
        np.arange(len(classes)), np.random.default_rng(seed).choice(unlabelled, len(classes) // 5, replace=False)
    )
    old, labels = np.flatnonzero(~new), data.labels.of(np.flatnonzero(~new))
    if isinstance(data, gk.Graph):
        earlier = datasets.load(name).keep(old)
        edges = pd.DataFrame(
            old[np.column_stack(sparse.triu(earlier.adjacency).nonzero())], columns=["source", "target"]
        )
        before = replace(gk.read_graph(pd.DataFrame({"id": old}), edges, features=earlier.features), labels=labels)
    else:
        before = gk.GraphSet(data.ids[old].reset_index(drop=True), data.packed.take(old), labels)
    truth = np.where(new, classes, None)
    saved, refit = measures(model.fit(before).predict(data), truth), measures(model.fit_predict(data), truth)
    found = {
        "AUROC, predict": saved["auroc"],
        "AUROC, refit": refit["auroc"],
        "False flags, predict": saved["false_flags"],
    }
    return {title: 100 * value for title, value in found.items()}


def jobs(options):
    for study in (groups, suggestions, growth):
        for name in (options.datasets or DATASETS) if study.__name__ in (options.methods or [study.__name__]) else ():
            for seed in range(options.draws or 5):
                yield Job({"study": study.__name__, "dataset": name, "seed": seed}, partial(study, name, seed))


def tables(frame):
    made = {}
    for study, rows in frame.groupby("study"):
        table = made[study] = (
            rows.drop(columns=["study", "seed"]).dropna(axis=1, how="all").groupby("dataset", sort=False).mean()
        )
        table.loc["Mean"] = table.mean()
    return made
