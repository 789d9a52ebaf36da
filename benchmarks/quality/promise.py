"""Does the default keep its error rates? Twenty draws of labels, in three ways, with and without unknowns."""

import copy
from dataclasses import replace
from functools import partial

import pandas as pd

import graphken as gk
from benchmarks.data import draws
from benchmarks.harness.detectors import method_named
from benchmarks.harness.jobs import Job
from graphken.calibrate.calibration_set import ROUNDING
from graphken.calibrate.promise import Promise
from graphken.calibrate.unknown_share import known_share
from graphken.estimators.evaluation import measures
from graphken.methods.nodes import METHODS
from graphken.methods.settings import configured

GRAPHS = [*draws.PAPER_GRAPHS, "citeseer_full", "cora_abstracts"]
RATE, FDR = 0.05, 0.1


def prepared_once(method):
    """A copy of a method that prepares only the first graph it is given, and is the same in all else.

    The draws of one job share a graph, and preparing sees no labels.
    """
    prepared = []

    def prepare(data, learned=None):
        if not prepared:
            prepared.append(method.prepare(data))
        return prepared[0]

    sharing = copy.copy(method)
    object.__setattr__(sharing, "prepare", prepare)  # Our methods are frozen.
    return sharing


def flags_at_fdr(table, rate):
    """The flags that the same fit would have given with `fdr=rate`."""
    p_values = table["p_value"].to_numpy()
    # Nodes with too few edges to be judged are outside the promise, have a p-value of 1, and are not in the pool.
    in_pool = table["given"].isna().to_numpy() & (table["in_promise"].to_numpy() | (p_values < 1))
    threshold = Promise("fdr", rate).threshold(p_values[in_pool], known_share(p_values[in_pool]))
    return in_pool & (p_values <= threshold + ROUNDING)


def measure(dataset, unknowns, labelling, method, count):
    method = configured(method_named(method), None, METHODS)
    shared = prepared_once(method)
    rows = []
    for seed in range(count):
        task = draws.draw(dataset, "paper" if unknowns == "present" else "absent", seed, labelling)
        if dataset not in draws.PAPER_CLASSES and unknowns == "absent":
            shared = method  # Other classes are known in each draw, so other nodes are left.
        result = gk.NodeClassifier(shared, false_flags=RATE, seed=seed).fit_predict(task.graph, task.labels)
        by_rate = measures(result, task.true_names)
        at_fdr = result.table.assign(unknown=flags_at_fdr(result.table, FDR))
        by_fdr = measures(replace(result, table=at_fdr), task.true_names)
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
