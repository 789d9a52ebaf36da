"""SuperGAT's forms against GAT on real graphs, under its paper's protocol: validation labels choose the epoch."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.decomposition import PCA

from benchmarks.data import datasets
from benchmarks.harness.jobs import Job
from graphken.core import operators
from graphken.core.encoded import EncodedGraph
from graphken.core.method import TrainingLabels
from graphken.methods.nodes.supergat import SuperGAT, recipe


def published(learning_rate, epochs, weight_decay, edge_loss, negative_ratio=0.5, **others):
    return SuperGAT(
        learning_rate=learning_rate,
        epochs=epochs,
        weight_decay=weight_decay,
        edge_loss=edge_loss,
        negative_ratio=negative_ratio,
        **others,
    )


# The authors' settings for MX, and for SD where we know them. GAT, and SD elsewhere, take those of MX.
MX = {
    "cora": published(0.005, 490, 8.2e-3, 11.35),
    "citeseer": published(0.005, 223, 4.2e-2, 0.013),
    "pubmed": published(0.01, 479, 2.2e-4, 10.45, edge_share=0.6),
    "coauthor_cs": published(0.01, 199, 7.1e-3, 7.73),
    "amazon_photo": published(0.01, 324, 1.4e-3, 1.6e-5, 0.9),
    "amazon_computers": published(0.01, 470, 1.7e-3, 2.4e-6),
    "wiki_cs": published(0.01, 489, 1.1e-5, 0.032, 0.3),
}
SD = {
    "cora": published(0.005, 491, 7.8e-3, 10.88),
    "citeseer": published(0.005, 237, 4.8e-2, 0.091, 0.3),
    "pubmed": published(0.01, 495, 2.0e-4, 18.83, 0.7, edge_share=0.6),
}
# Ours: without an edge loss to keep them small, SD's dot products saturate on these features and it does not learn.
SD |= {name: replace(MX[name], edge_loss=1.0) for name in ("amazon_photo", "amazon_computers")}
OTHERS = published(0.01, 200, 5e-3, 1.0)
SEEDS = {
    **{"cora": 10, "citeseer": 5, "pubmed": 3, "coauthor_cs": 3, "amazon_photo": 3, "amazon_computers": 2},
    **{"citeseer_full": 5, "facebook": 2, "flickr": 2, "actor": 3, "chameleon_filtered": 5, "squirrel_filtered": 3},
    **{"texas": 5, "wisconsin": 5, "cornell": 5},
}
TO_DOWNLOAD = ["wiki_cs", "cora_ml", "cora_full", "dblp", "coauthor_physics", "chameleon", "flickr_saint"]
REDUCED = ("coauthor_cs", "coauthor_physics", "cora_full")
FORMS = ("gat", "sd", "mx")


def settings(name, form):
    if form == "sd" and name in SD:
        return replace(SD[name], form=form)
    return replace(MX.get(name, OTHERS), form=form)


@lru_cache(maxsize=1)
def paper_graph(name):
    """Features are not normalised, and the widest are cut to 500 by PCA."""
    dataset = datasets.load(name)
    features = dataset.features
    if name in REDUCED:
        features = PCA(500, svd_solver="randomized", random_state=0).fit_transform(
            sparse.csr_array(features > 0, dtype=np.float32).toarray()
        )
    return EncodedGraph({"features": features}, dataset.adjacency)


def split(dataset, rng, sizes=(20, 30, None)):
    """The public split if there is one, else so many training, validation and test nodes per class."""
    if dataset.public_split:
        return dataset.public_split
    members = [rng.permutation(np.flatnonzero(dataset.classes == name)) for name in np.unique(dataset.classes)]
    training, validation, test = sizes
    test_start = training + validation
    test_stop = None if test is None else test_start + test
    parts = slice(training), slice(training, test_start), slice(test_start, test_stop)
    return tuple(np.concatenate([rows[part] for rows in members]) for part in parts)


def homophily(dataset):
    same = operators.row_normalised(dataset.adjacency) @ np.eye(dataset.classes.max() + 1)[dataset.classes]
    return same[np.arange(len(same)), dataset.classes][same.any(1)].mean()


def fit(method, graph, classes, parts, rng):
    """The state at the last epoch with the best validation accuracy, the prepared graph, and the accuracies."""
    training, validation, test = parts
    prepared = method.prepare(graph)
    checks = []

    def merit(result):
        checks.append(np.mean(result[0].numpy()[validation].argmax(1) == classes[validation]))
        return checks[-1] + 1e-9 * len(checks)

    state = method.fit(prepared, TrainingLabels(training, classes[training], classes.max() + 1), rng, merit)
    right = method.apply(state, prepared, test).probabilities.argmax(1) == classes[test]
    return state, prepared, {"validation": max(checks), "accuracy": right.mean()}


def measure(dataset, form, seed):
    data = datasets.load(dataset)
    rng = np.random.default_rng(seed)
    state, _, row = fit(settings(dataset, form), paper_graph(dataset), data.classes, split(data, rng), rng)
    return row | {
        "homophily": homophily(data),
        "average_degree": state.average_degree,
        "estimated_homophily": state.estimated_homophily,
    }


def jobs(options):
    graphs = [*SEEDS, *TO_DOWNLOAD] if options.full else list(SEEDS)
    for dataset in options.datasets or graphs:
        for seed in range(options.draws or (10 if options.full else SEEDS.get(dataset, 3))):
            for form in options.methods or FORMS:
                key = {"dataset": dataset, "form": form, "seed": seed}
                yield Job(key, partial(measure, **key))


def verdict(accuracies, chosen):
    """Whether the chosen form has the best mean; if not, whether a t-test at 0.05 says that it is worse."""
    best = max(accuracies, key=lambda form: accuracies[form].mean())
    if chosen not in accuracies:
        return ""
    if best == chosen:
        return "won"
    return "lost" if stats.ttest_ind(accuracies[best], accuracies[chosen]).pvalue < 0.05 else "behind, within noise"


def tables(frame):
    rows = {}
    for dataset, runs in frame.groupby("dataset", sort=False):
        accuracies = {form: 100 * group["accuracy"] for form, group in runs.groupby("form", sort=False)}
        degree, true, estimate = runs[["average_degree", "homophily", "estimated_homophily"]].mean()
        chosen = recipe(degree, estimate)
        rows[dataset] = {
            "Seeds": str(runs["seed"].nunique()),
            "Degree": degree,
            "Homophily (estimate)": f"{true:.2f} ({estimate:.2f})",
            **{form.upper(): f"{values.mean():.1f} ± {values.sem():.1f}" for form, values in accuracies.items()},
            "Recipe": chosen.upper(),
            "Its choice": verdict(accuracies, chosen),
        }
    return {"supergat-paper": pd.DataFrame(rows).T.rename_axis("dataset")}
