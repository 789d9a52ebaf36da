"""Does the default keep its error rates? Twenty draws of labels, in three ways, with and without unknowns."""

from functools import partial

import pandas as pd

import graphken as gk
from benchmarks.data import draws
from benchmarks.harness.detectors import method_named
from benchmarks.harness.jobs import Job
from graphken.estimators.evaluation import measures
from graphken.methods.nodes import METHODS
from graphken.methods.settings import configured

GRAPHS = [*draws.PAPER_GRAPHS, "citeseer_full", "cora_abstracts"]
RATE, FDR = 0.05, 0.1


class PreparedOnce:
    """The draws of one job share a graph, and preparing sees no labels."""

    def __init__(self, method):
        self.method, self.fit, self.apply, self.prepared = method, method.fit, method.apply, None

    def prepare(self, data, learned=None):
        self.prepared = self.method.prepare(data) if self.prepared is None else self.prepared
        return self.prepared


def measure(dataset, unknowns, labelling, method, count):
    shared, rows = PreparedOnce(configured(method_named(method), None, METHODS)), []
    for seed in range(count):
        task = draws.draw(dataset, "paper" if unknowns == "present" else "absent", seed, labelling)
        if dataset not in draws.PAPER_CLASSES and unknowns == "absent":
            shared.prepared = None  # Other classes are known in each draw, so other nodes are left.
        model = gk.NodeClassifier(shared, false_flags=RATE, seed=seed)
        by_rate = measures(model.fit_predict(task.graph, task.labels), task.true_names)
        by_fdr = measures(model.set_params(false_flags=None, fdr=FDR).predict(task.graph), task.true_names)
        rows.append(
            {
                "false_flags": by_rate["false_flags"],
                "found": by_rate["unknowns_found"],
                "fdr": by_fdr["fdr"],
                "found_at_fdr": by_fdr["unknowns_found"],
            }
        )
    return rows


def jobs(options):
    for method in options.methods or ["auto"]:
        for dataset in options.datasets or GRAPHS:
            for unknowns in ("present", "absent"):
                for labelling in ("equal", "random", "degree"):
                    key = {"dataset": dataset, "unknowns": unknowns, "labelling": labelling, "method": method}
                    yield Job(key, partial(measure, **key, count=options.draws or 20))


def tables(frame):
    rows = {}
    for key, group in frame.groupby(["method", "unknowns", "labelling"], sort=False):
        row, by_graph = {}, group.groupby("dataset")
        for title, column, nominal, found in (
            ("False flags", "false_flags", RATE, "found"),
            ("FDR", "fdr", FDR, "found_at_fdr"),
        ):
            means, errors = by_graph[column].mean(), by_graph[column].sem()
            row[title] = 100 * means.mean()
            row[f"{title}, worst graph"] = f"{100 * means.max():.1f} ± {100 * errors[means.idxmax()]:.1f}"
            row[f"{title} holds"] = (
                "yes" if means.mean() <= 1.1 * nominal and (means <= nominal + 3 * errors).all() else "no"
            )
            row[f"Found at {nominal:g}"] = 100 * group[found].astype(float).mean()
        rows[key] = row
    present = frame[(frame["unknowns"] == "present") & frame["dataset"].isin(draws.PAPER_GRAPHS)]
    found = present.pivot_table("found", ["method", "labelling"], "dataset", sort=False).astype(float) * 100
    return {
        "promise": pd.DataFrame(rows).T.rename_axis(["method", "unknowns", "labels"]),
        "found": found.assign(Mean=found.mean(axis=1)),
    }
