"""Large generated graphs, from Parquet files to answer: time, memory, disk, and propagation against its peers."""

import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from sklearn.metrics import roc_auc_score

from benchmarks.data import datasets
from benchmarks.harness.jobs import Job
from benchmarks.harness.processes import timed
from benchmarks.harness.timing import seconds

CLASSES, KNOWN, FEATURES = 47, 33, 100
# nodes, edges, and labels in all
SIZES = {
    "a tenth of products": (240_000, 6_200_000, 990),
    "a million nodes": (1_000_000, 10_000_000, 990),
    "products": (2_400_000, 62_000_000, 990),
    "products, 8% labelled": (2_400_000, 62_000_000, 192_000),
}
PEER = """
import numpy as np, pandas as pd, torch
from scipy import sparse
x = torch.tensor(pd.read_parquet("nodes.parquet").drop(columns=["id", "label"]).to_numpy()).contiguous()
edges = pd.read_parquet("edges.parquet")
one_way = sparse.csr_array((np.ones(len(edges), np.float32), (edges["target"], edges["source"])), (len(x), len(x)))
both = one_way + one_way.T
both.data = np.repeat(1 / np.diff(both.indptr).clip(1), np.diff(both.indptr)).astype(np.float32)
matrix, hops = torch.sparse_csr_tensor(*map(torch.from_numpy, (both.indptr, both.indices, both.data))), [x]
for _ in range(5):
    hops.append(matrix @ hops[-1])
"""
# Arrow's own allocator reserves a GiB that it does not use, which this kind of limit would count.
LIMITED = """
import os, resource
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
resource.setrlimit(resource.RLIMIT_DATA, ({0}, {0}))
from graphken.cli import main
main()
"""


def write_graph(folder, nodes, edges, labels, features=FEATURES):
    """Degrees have a tail of exponent 2.5, and 60% of edges stay in their class. Returns the classes."""
    rng = np.random.default_rng(0)
    order, ranks = rng.permutation(nodes), np.arange(nodes)
    classes = np.empty(nodes, int)
    classes[order] = ranks % CLASSES
    with pyarrow.parquet.ParquetWriter(
        folder / "edges.parquet", pa.schema({"source": "int64", "target": "int64"})
    ) as file:
        for start in range(0, edges, 2**22):
            first, second = (nodes * rng.random((2, min(2**22, edges - start))) ** 3).astype(int)
            alike = (second // CLASSES * CLASSES + first % CLASSES) % nodes
            file.write_table(
                pa.table(
                    {"source": order[first], "target": order[np.where(rng.random(len(first)) < 0.6, alike, second)]}
                )
            )
    given = pd.Series(pd.NA, ranks, "Int64")
    for number in range(KNOWN):
        given.iloc[rng.choice(np.flatnonzero(classes == number), labels // KNOWN, replace=False)] = number
    centres = 0.15 * rng.standard_normal((features, CLASSES), np.float32) * (FEATURES / features) ** 0.5
    columns = {f"x{place}": own[classes] + rng.standard_normal(nodes, np.float32) for place, own in enumerate(centres)}
    pyarrow.parquet.write_table(
        pa.table({"id": ranks, "label": given, **columns}), folder / "nodes.parquet", use_dictionary=False
    )
    return classes


def run_command(folder, *options, start=("-m", "graphken")):
    """Seconds, peak memory and peak disk, and the answer."""
    done, disk = threading.Event(), [0]

    def watch():
        while not done.wait(0.5):
            with suppress(FileNotFoundError):
                files = {path.stat().st_ino: path.stat().st_blocks for path in (folder / "work").rglob("*")}
                disk.append(512 * sum(files.values()))

    threading.Thread(target=watch).start()
    try:
        taken, mib = timed(
            [*start, "nodes", "nodes.parquet", "edges.parquet", "-o", "out", "--work", "work", *options], folder
        )
    finally:
        done.set()
    answer = pd.read_csv(folder / "out" / "predictions.csv", usecols=["unknown", "closest", "score", "given"])
    return {"Seconds": taken, "Peak GiB": mib / 1024, "Disk GiB": max(disk) / 2**30}, answer


def quality(answer, classes):
    known = (classes < KNOWN) & answer["given"].isna()
    found = {
        "AUROC": roc_auc_score(classes >= KNOWN, answer["score"].to_numpy()),
        "Accuracy": (answer["closest"] == classes)[known].mean(),
        "False flags": answer["unknown"][known].mean(),
    }
    return {name: 100 * value for name, value in found.items()}


def whole(case, folder):
    size, _, method = case.partition(": ")
    classes = write_graph(folder, *SIZES[size])
    row, answer = run_command(folder, *(["--method", method] if method else []))
    if size == "a million nodes":
        row["Report, MB"] = (folder / "out" / "report.html").stat().st_size / 1e6
        row["Again, s"] = run_command(folder)[0]["Seconds"]
        row["Again, no report, s"] = run_command(folder, "--no-report")[0]["Seconds"]
    peer = (
        {}
        if method or "8%" in size
        else dict(zip(("Peer, s", "Peer, GiB"), np.divide(timed(["-c", PEER], folder), [1, 1024]), strict=True))
    )
    return row | quality(answer, classes) | peer


def limited(case, folder):
    """The features are 2.2 GiB, and the process may allocate 1.5."""
    write_graph(folder, 400_000, 4_000_000, 990, features=1500)
    free, expected = run_command(folder, "--memory", "64G")
    row, answer = run_command(folder, "--memory", "256M", start=("-c", LIMITED.format(3 * 2**29)))
    return [{"run": "In memory", **free}, {"run": "Limited to 1.5 GiB", **row, "Same answer": answer.equals(expected)}]


def propagation(case, _):
    """One hop of 100 features. Ours reads and writes half precision, as it does in a run."""
    import torch

    from graphken.core import operators
    from graphken.features.nodes.stored import Stored
    from graphken.features.nodes.walks import Walk
    from graphken.runtime import workspace

    nodes, edges, _ = SIZES[case]
    adjacency = datasets.power_law(nodes, 2 * edges)
    mean = operators.row_normalised(adjacency)
    x = np.random.default_rng(0).standard_normal((nodes, FEATURES), np.float32)
    matrix = torch.sparse_csr_tensor(*map(torch.from_numpy, (mean.indptr, mean.indices, mean.data)))
    with workspace.opened("64G", None):
        walk, halves = Walk(adjacency, False, 10**9), Stored.of(x.__getitem__, nodes, FEATURES, half=True)
        row = {"Ours, ms": seconds(walk.step, halves, repeats=3)}
    row |= {
        "SciPy, ms": seconds(mean.__matmul__, x),
        "torch.sparse, ms": seconds(matrix.__matmul__, torch.from_numpy(x), repeats=2),
    }
    return {name: value * 1000 for name, value in row.items()} | {
        "Ratio": min(row["SciPy, ms"], row["torch.sparse, ms"]) / row["Ours, ms"]
    }


CASES = {
    whole: list(SIZES),
    limited: ["wide"],
    propagation: ["a tenth of products", "products"],
}


def run(study, case):
    with tempfile.TemporaryDirectory(dir=".") as folder:  # The usual place may be memory.
        return study(case, Path(folder).absolute())


def jobs(options):
    for study, cases in CASES.items():
        for case in cases + ["products, 8% labelled: scr"] * (options.full and study is whole):
            if study.__name__ in (options.methods or [study.__name__]) and case in (options.datasets or [case]):
                yield Job({"study": study.__name__, "case": case}, partial(run, study, case))


def tables(frame):
    studies = {study: rows.drop(columns="study").dropna(axis=1, how="all") for study, rows in frame.groupby("study")}
    return {
        f"scale-{study}": rows.drop(columns="case").set_index("run") if "run" in rows else rows.set_index("case")
        for study, rows in studies.items()
    }
