"""Every command and its Python twin, cold and warm, on small and large inputs that no other suite uses."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import graph_sets
from benchmarks.harness.jobs import Job
from benchmarks.harness.processes import both_ways, timed

DATA = Path(os.environ.get("GRAPHKEN_DATA", ""))


def few_labels(classes, per_class):
    return classes.sample(frac=1, random_state=0).groupby(classes).head(per_class)


def twitch(folder):
    published = DATA / "node" / "raw" / "twitch_engb"
    nodes = pd.read_csv(published / "ENGB_target.csv").assign(id=lambda nodes: nodes.pop("new_id"))
    nodes["label"] = nodes.pop("mature").map({True: "mature", False: "general"})
    nodes[["id", "label"]].to_csv(folder / "truth.csv", index=False)
    nodes.assign(label=few_labels(nodes["label"], 100)).to_csv(folder / "nodes.csv", index=False)
    shutil.copy(published / "ENGB_edges.csv", folder / "edges.csv")
    shutil.copy(published / "ENGB.json", folder / "features.json")


def accounts(count, folder):
    """Eight classes, six of them labelled. Each account has five payments, seven in ten within its class."""
    rng = np.random.default_rng(0)
    classes, ids = np.arange(count) % 8, pd.Series(rng.permutation(count)).map("A-{:07}".format)

    def dates(size):
        return np.datetime64("2020-01-01") + rng.integers(1500, size=size)

    def words():
        return pd.Series((rng.zipf(1.3, count) + 40 * classes * (rng.random(count) < 0.3)) % 5000).map("w{}".format)

    numbers = rng.standard_normal((count, 12)) + 0.5 * rng.standard_normal((8, 12))[classes]
    nodes = pd.DataFrame(numbers.round(3)).add_prefix("x")
    nodes = nodes.assign(id=ids, label=pd.Series(classes).map("kind {}".format), opened=dates(count))
    nodes["country"] = pd.Series((classes + rng.integers(20, size=count)) % 25).map("C{}".format)
    nodes["about"] = words().str.cat([words() for _ in range(7)], sep=" ")
    nodes[["id", "label"]].to_csv(folder / "truth.csv", index=False)
    nodes.assign(label=few_labels(nodes["label"][classes < 6], 30)).to_csv(folder / "nodes.csv", index=False)
    sources = rng.integers(count, size=5 * count)
    alike = rng.integers(count // 8, size=len(sources)) * 8 + classes[sources]
    targets = np.where(rng.random(len(sources)) < 0.7, alike, rng.integers(count, size=len(sources)))
    payments = {"amount": rng.lognormal(3, 1, len(sources)).round(2), "paid": dates(len(sources))}
    edges = pd.DataFrame({"source": ids.array[sources], "target": ids.array[targets], **payments})
    edges.to_csv(folder / "edges.csv", index=False)


def hiv(count, folder):
    """With up to 100 labels in each of the three classes. For screening, a tenth as many others are known."""
    table = pd.read_csv(graph_sets.path_of("HIV")).sample(frac=1, random_state=0).reset_index(names="id")
    table[["smiles"]].tail(max(count // 10, 200)).to_csv(folder / "known.csv", index=False)
    table = table.head(count)[["id", "smiles", "activity"]].rename(columns={"activity": "label"})
    table[["id", "label"]].to_csv(folder / "truth.csv", index=False)
    table.assign(label=few_labels(table["label"], min(100, count // 10))).to_csv(folder / "molecules.csv", index=False)


GRAPHS = {"Twitch, 7,126 nodes": twitch, **{f"{n:,} accounts": partial(accounts, n) for n in (70_000, 700_000)}}
MOLECULES = {f"{count:,} molecules": partial(hiv, count) for count in (500, 37_000)}
COMMANDS = {
    "demo": {"digits": lambda folder: None},
    "nodes": GRAPHS,
    **{f"nodes {method}": dict([*GRAPHS.items()][:2]) for method in ("oodgat", "supergat", "scr", "gcn")},
    **dict.fromkeys(["graphs", "graphs gin", "graphs secl", "screen", "screen aagod"], MOLECULES),
    **dict.fromkeys(["predict", "evaluate"], GRAPHS | MOLECULES),
}


def twins(name, folder):
    """A command's arguments, and the same in Python."""
    command, method, *_ = *name.split(), "auto"
    job, files, read, model = "graphs", ["molecules.csv"], "'molecules.csv'", f"gk.GraphClassifier({method!r})"
    if (folder / "nodes.csv").exists():
        features = "features.json" if (folder / "features.json").exists() else None
        job, files = "nodes", ["nodes.csv", "edges.csv", *(["--features", features] if features else [])]
        read, model = f"gk.read_graph(*{files[:2]}, features={features!r})", f"gk.NodeClassifier({method!r})"
    if command == "predict":
        timed(["-m", "graphken", job, *files, "-o", "first"], folder)
        shutil.rmtree(folder / "compiled", ignore_errors=True)
    arguments, python = {
        job: ([*files, "--method", method], f"{model}.fit({read})"),
        "demo": ([], "from graphken.io.demo import digits; gk.NodeClassifier().fit(gk.read_graph(*digits()[:2]))"),
        "screen": (
            ["known.csv", *files, "--method", method],
            f"gk.Guard(method={method!r}).fit('known.csv').predict({read})",
        ),
        "predict": (["first", *files], f"gk.load('first/model.safetensors').predict({read})"),
        "evaluate": ([*files, "--truth", "truth.csv"], f"gk.evaluate({model}, {read}, truth='truth.csv')"),
    }[command]
    return [command, *arguments], python


def run(name, write_input):
    with tempfile.TemporaryDirectory() as place:
        write_input(folder := Path(place))
        return both_ways(folder, *twins(name, folder))


def jobs(options):
    for name in options.methods or COMMANDS:
        for size, write_input in COMMANDS[name].items():
            if size in (options.datasets or [size]):
                yield Job({"command": name, "input": size}, partial(run, name, write_input))


def tables(frame):
    listed = [(name, size) for name, inputs in COMMANDS.items() for size in inputs]
    return {"every-command": frame.set_index(["command", "input"]).reindex(listed).dropna()}
