"""The fits whose answers are pinned, and whose model files are stored.

The inputs are files in `tests/stored_models`, so that they do not depend on a random generator.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

import graphken as gk

STORED = Path(__file__).parent.parent / "stored_models"
NARROW = {"width": 4}  # keeps the stored files small
NARROW_AUTO = NARROW | {"clusterings": 2}

# So that these few labels are enough for one fold.
LARGE = replace(gk.SizePlan.named("large"), labels_for_one_fold=100)


def measurements():
    return gk.read_graph(STORED / "nodes.csv", STORED / "edges.csv")


def mostly_labelled():
    """Two classes with enough labels for a large graph to calibrate on one fold."""
    nodes = pd.read_csv(STORED / "nodes.csv")
    nodes["label"] = np.where(nodes.index % 10 == 0, None, np.repeat(["c0", "c0", "c1", None], 40))
    return gk.read_graph(nodes, STORED / "edges.csv")


def accounts():
    """Text, categories, dates and gaps, with amounts and dates on one-way edges."""
    return gk.read_graph(STORED / "accounts.csv", STORED / "payments.csv", directed=True, text="title")


def few_columns():
    """So few features that the links describe the nodes."""
    nodes = pd.read_csv(STORED / "accounts.csv")[["id", "label", "x1"]]
    return gk.read_graph(nodes, pd.read_csv(STORED / "payments.csv")[["source", "target"]])


def accounts_in_towns():
    nodes = pd.read_csv(STORED / "accounts.csv")
    tables = {"account": nodes[["id", "label", "x0", "x1"]], "town": pd.DataFrame({"id": nodes["town"].unique()})}
    edges = {
        ("account", "account"): pd.read_csv(STORED / "payments.csv")[["source", "target"]],
        ("account", "town"): pd.DataFrame({"source": nodes["id"], "target": nodes["town"]}),
    }
    return gk.read_graph(tables, edges)


def molecules():
    return gk.read_graphs(STORED / "molecules.csv")


def first_molecules():
    return molecules().smiles[:40]


def shapes():
    return gk.read_graphs(STORED / "shape_nodes.csv", STORED / "shape_edges.csv")


def first_shapes():
    tables = [pd.read_csv(STORED / f"shape_{name}.csv") for name in ("nodes", "edges")]
    return gk.read_graphs(*(table[table["graph"].str[1:].astype(int) % 4 < 2] for table in tables))


def embeddings():
    """The values are spread off their grid, so that no two distances tie."""
    values = pd.read_csv(STORED / "nodes.csv").iloc[:, 2:10].to_numpy()
    return values + np.sin(np.arange(values.size)).reshape(values.shape) / 20


def known_embeddings():
    return embeddings()[:80:2]


def held_out_embeddings():
    return embeddings()[1:60:2]


class NearestLabel:
    """A user's own method, with every optional part that reaches the model file."""

    @dataclass
    class Prepared:
        points: np.ndarray
        learned: dict

    def prepare(self, data, learned=None):
        learned = learned or {"centre": data.features.mean(0)}
        return self.Prepared(data.features - learned["centre"], learned)

    def fit(self, prepared, training_labels, rng):
        rows, classes, _ = training_labels
        return {"rows": rows, "classes": classes, "chosen": {"labels": len(rows)}}

    def apply(self, state, prepared, rows):
        similarity = prepared.points[rows] @ prepared.points[state["rows"]].T
        best = np.column_stack([similarity[:, state["classes"] == name].max(1) for name in range(3)])
        return gk.Output(softmax(best, axis=1), -best.max(1), best)


@dataclass(frozen=True)
class Case:
    model: Callable
    data: Callable
    known: Callable | None = None  # what a guard is fitted on
    calibration: Callable | None = None
    load_with: dict = field(default_factory=dict)
    slack: float = 1  # times the usual tolerance, where ties or training magnify rounding

    def fitted(self):
        if self.calibration:
            return self.model().fit(self.known(), calibration=self.calibration())
        return self.model().fit((self.known or self.data)())

    def answer(self, model):
        return model.predict(self.data()).table


def nodes(method="auto", size_plan=None, **options):
    return lambda: gk.NodeClassifier(method, size_plan=size_plan, method_options=options)


def graphs(method="auto", **options):
    return lambda: gk.GraphClassifier(method, method_options=options)


def guard(method="auto", **options):
    return lambda: gk.Guard(method=method, method_options=options)


SMALL_SCR = NARROW | {"hops": 1, "layers": 1, "epochs": 60, "learning_rate": 0.05}

STORED_CASES = {
    "nodes-auto": Case(nodes(**NARROW_AUTO), measurements),
    "nodes-auto-accounts": Case(nodes(**NARROW_AUTO), accounts),
    "nodes-auto-few-columns": Case(nodes(**NARROW_AUTO), few_columns, slack=5),
    "nodes-auto-typed": Case(nodes(width=2, clusterings=2), accounts_in_towns, slack=5),
    "nodes-auto-medium": Case(nodes(size_plan="medium", **NARROW_AUTO), measurements),
    "nodes-auto-large": Case(nodes(size_plan=LARGE, **NARROW_AUTO), mostly_labelled),
    "nodes-auto-huge": Case(nodes(size_plan="huge", **NARROW_AUTO), measurements),
    "nodes-scr": Case(nodes("scr", **SMALL_SCR), measurements),
    "nodes-scr-stages": Case(nodes("scr", **SMALL_SCR, columns=8, stages=2, stage_epochs=20, label_hops=1), accounts),
    **{
        f"nodes-{name}": Case(nodes(name, **NARROW, heads=2), measurements)
        for name in ("oodgat", "supergat", "gcn", "gat")
    },
    "nodes-own": Case(nodes(NearestLabel()), measurements, load_with={"method": NearestLabel()}),
    "graphs-auto": Case(graphs(), molecules),
    "graphs-auto-shapes": Case(graphs(), shapes),
    "graphs-gin": Case(graphs("gin", **NARROW, layers=1), molecules),
    "graphs-gin-shapes": Case(graphs("gin", **NARROW, layers=1, steps=40), shapes),
    # SECL trains again in `predict`, which magnifies rounding.
    "graphs-secl": Case(graphs("secl", **NARROW, layers=1, tree_width=4, steps=20), molecules, slack=10),
    "screen-auto": Case(guard(), molecules, first_molecules),
    "screen-auto-shapes": Case(guard(), shapes, first_shapes),
    "screen-auto-embeddings": Case(guard(), embeddings, known_embeddings, held_out_embeddings),
    "screen-lof-embeddings": Case(guard("lof"), embeddings, known_embeddings, held_out_embeddings),
    "screen-aagod": Case(guard("aagod", **NARROW, scorer="lof", encoder_steps=20), molecules, first_molecules),
}

# The defaults as users meet them, fitted anew. Networks are left out, since training magnifies rounding.
FRESH_CASES = {
    "nodes": Case(nodes(), measurements),
    "nodes-accounts": Case(nodes(), accounts),
    "nodes-few-columns": Case(nodes(), few_columns, slack=5),
    "nodes-typed": Case(nodes(), accounts_in_towns, slack=5),
    "nodes-medium": Case(nodes(size_plan="medium", width=8), measurements),
    "nodes-large": Case(nodes(size_plan=LARGE, width=8), mostly_labelled),
    "nodes-huge": Case(nodes(size_plan="huge", width=8), measurements),
    "graphs": Case(graphs(), molecules),
    "graphs-shapes": Case(graphs(), shapes),
    "screen": Case(guard(), molecules, first_molecules),
    "screen-shapes": Case(guard(), shapes, first_shapes),
    "screen-one-by-one": Case(lambda: gk.Guard(one_by_one=True), molecules, first_molecules),
    "screen-embeddings": STORED_CASES["screen-auto-embeddings"],
}
