"""The speed of whole-graph classification, coding trees and screening, each against a peer in the same run."""

import tempfile
import time
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import graphken as gk
from benchmarks.data import graph_sets, pairs
from benchmarks.harness.jobs import Job
from benchmarks.harness.processes import both_ways, timed
from benchmarks.harness.timing import seconds
from benchmarks.peers import pyg_gin
from benchmarks.peers.frozen_encoders import frozen
from benchmarks.peers.plain_trees import neighbour_lists, plain_tree
from benchmarks.peers.screen_peers import GOOD_D, good_d
from graphken.methods.screen.aagod import AAGOD
from graphken.methods.screen.encoders import NetworkEncoded

PARSE = "import sys; from rdkit import Chem\nfor line in open(sys.argv[1]): Chem.MolFromSmiles(line)"
TIMED_EPOCHS = 10


def classify(case, folder):
    """The drugs with 30 labels per known class, or MUV with 300 labels of a made-up class."""
    if case == "drugs":
        task = graph_sets.draw("drugs", 30, 0)
        table = pd.DataFrame({"smiles": task.graphs.smiles, "label": task.graphs.labels.given})
    else:
        table = pd.read_csv(graph_sets.path_of("MUV"))[["smiles"]].head(int(case.split()[1].replace(",", "")))
        table["label"] = table["smiles"].sample(300, random_state=0).str.count("[nN]").clip(1, 4).astype("Int64")
    table.to_csv(folder / "molecules.csv", index=False)
    row = both_ways(folder, ["graphs", "molecules.csv"], "gk.GraphClassifier().fit('molecules.csv')")
    if case != "drugs":
        return row
    drugs = graph_sets.load("drugs")
    list(map(pyg_gin.featurise, drugs.smiles))  # The peer's reading is not counted.
    peer = seconds(pyg_gin.trained, drugs.smiles, drugs.labels.codes, 100)
    return row | {"Peer, s": peer, "Peer / ours": peer / row["Command, s"]}


def screen(case, folder):
    """The library is MUV's molecules, each with several short chains put before it."""
    listed = pd.read_csv(graph_sets.path_of("MUV"))["smiles"]
    listed = listed[listed.str.match(r"C[CcONn]")]
    library = pd.concat(
        [prefix + listed for prefix in ["", "C", "O", "N", "F", "CC", "CO", "OC", "NC", "Cl", "CN", "S"]]
    )
    library = library.sample(int(case.split()[1].replace(",", "")), random_state=0)
    (folder / "library.smi").write_text("\n".join(library))
    known = str(graph_sets.path_of("Lipophilicity"))
    row = both_ways(folder, ["screen", known, "library.smi"], f"gk.Guard().fit({known!r}).predict('library.smi')")
    peer = timed(["-c", PARSE, "library.smi"], folder)[0]
    return row | {"Peer, s": peer, "Peer / ours": peer / row["Command, s"]}


def trees(case, _):
    if case.startswith("star"):
        star = gk.read_graphs([nx.star_graph(int(case.split()[1].replace(",", "")))]).packed
        return {"Ours, ms": 1000 * seconds(gk.coding_trees, star, repeats=3)}
    graphs = graph_sets.load(case).packed
    ours, lists = seconds(gk.coding_trees, graphs, repeats=5), neighbour_lists(graphs)
    peer = seconds(lambda: [plain_tree(own, 3).groups(3) for own in lists])
    return {"Ours, ms": 1000 * ours, "Plain Python, ms": 1000 * peer, "Ratio": peer / ours}


def fitting(case, _):
    """GOOD-D's time is that of ten epochs, scaled to its 400. `auto` also scores its calibration molecules."""
    part, rng = pairs.split(case, pairs.PAIRS[case], 0).training, np.random.default_rng(0)
    training, graphs = pairs.protocol_batch(part), pairs.graph_set(part)
    short, long = (seconds(good_d, case, training, rng, epochs) for epochs in (2, 2 + TIMED_EPOCHS))
    peer, start = (long - short) / TIMED_EPOCHS * GOOD_D[case][0], time.perf_counter()
    encoded = NetworkEncoded(frozen("graphcl", part, training, rng), training.graphs.sizes, training.take)
    row = {"GOOD-D, s": peer, "GraphCL encoder, s": time.perf_counter() - start}
    for name, fit in (
        ("AAGOD", lambda: AAGOD().fit(encoded, None, rng)),
        (
            "auto",
            lambda: gk.Guard(one_by_one=True).fit(graphs).predict(pairs.graph_set(part._replace(rows=part.rows[:1]))),
        ),
    ):
        row |= {f"{name}, s": (ours := seconds(fit, repeats=2)), f"GOOD-D / {name}": peer / ours}
    return row


CASES = {
    classify: ["drugs", "MUV 9,300", "MUV 93,127"],
    screen: ["library 500", "library 50,000", "library 500,000"],
    trees: [*graph_sets.DEVELOPED_ON, "star 100,000", "star 1,000,000"],
    fitting: ["BBBP", "Tox21"],
}


def run(study, case):
    with tempfile.TemporaryDirectory() as folder:
        return study(case, Path(folder))


def jobs(options):
    for study, cases in CASES.items():
        for case in cases:
            if study.__name__ in (options.methods or [study.__name__]) and case in (options.datasets or [case]):
                yield Job({"study": study.__name__, "case": case}, partial(run, study, case))


def tables(frame):
    studies = frame.set_index("case").groupby("study")
    return {f"speed-{study}": rows.drop(columns="study").dropna(axis=1, how="all") for study, rows in studies}
