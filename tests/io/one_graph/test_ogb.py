from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import graphken as gk
from benchmarks.papers import ogb_protocols
from graphken.io.one_graph import ogb
from tests.cli.test_commands import run

rng = np.random.default_rng(0)
CLASSES = np.arange(240) % 3
FEATURES = (rng.standard_normal((3, 40))[CLASSES] + rng.standard_normal((240, 40))).astype(np.float32)
EDGES = np.column_stack([np.arange(240).repeat(2), rng.integers(80, size=480) * 3 + CLASSES.repeat(2)])


def write(path, values, header=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(values).to_csv(f"{path}.csv.gz", header=header, index=False)


def folder_of(root, name, edges=EDGES):
    raw, split = root / name / "raw", root / name / "split" / "time"
    if name == "products":
        for file, values in {
            "edge": edges,
            "num-node-list": [240],
            "num-edge-list": [480],
            "node-feat": FEATURES,
            "node-label": CLASSES,
        }.items():
            write(raw / file, values)
    elif name == "papers100M":
        raw.mkdir(parents=True)
        np.savez_compressed(
            raw / "data.npz", edge_index=edges.T, node_feat=FEATURES, num_nodes_list=[240], num_edges_list=[480]
        )
        np.savez(raw / "node-label.npz", node_label=np.where(np.arange(240) < 230, CLASSES, np.nan)[:, None])
    else:
        relations = {("paper", "cites", "paper"): edges, ("author", "writes", "paper"): edges[:, ::-1] % [30, 240]}
        split = split / "paper"
        write(raw / "num-node-dict", {"author": [30], "paper": [240]}, header=True)
        write(raw / "nodetype-has-label", {"author": [False], "paper": [True]}, header=True)
        write(raw / "triplet-type-list", list(relations))
        for key, values in relations.items():
            write(raw / "relations" / "___".join(key) / "edge", values)
            write(raw / "relations" / "___".join(key) / "num-edge-list", [480])
        write(raw / "node-feat" / "paper" / "node-feat", FEATURES)
        write(raw / "node-label" / "paper" / "node-label", CLASSES)
    for part, rows in {"train": range(60), "valid": range(60, 120), "test": range(120, 230)}.items():
        write(split / part, rows)
    return root / name


@pytest.mark.parametrize("name", ogb_protocols.PROTOCOLS)
def test_each_layout_is_read_with_its_training_labels_only(name, tmp_path, monkeypatch):
    monkeypatch.setattr(ogb, "BYTES_AT_ONCE", 4000)
    graph = gk.read_graph(folder_of(tmp_path, name), memory="4K")
    assert graph.labels.codes.tolist() == [*CLASSES[:60], *[-1] * 180]
    assert np.array_equal(graph.nodes.matrix, FEATURES)
    assert np.array_equal(np.column_stack([graph.relations[0].sources, graph.relations[0].targets]), EDGES)
    assert run("nodes", tmp_path / name, "-o", tmp_path / "out") == 0
    assert (pd.read_csv(tmp_path / "out" / "predictions.csv")["closest"] == CLASSES).mean() > 0.95


@pytest.mark.parametrize("name", ogb_protocols.PROTOCOLS)
@pytest.mark.slow
def test_the_published_protocols_run_at_a_small_width(name, tmp_path):
    folder = folder_of(tmp_path, name)
    for method in ogb_protocols.PROTOCOLS[name].values():
        small = replace(method, width=16, epochs=40, stage_epochs=40, stages=min(method.stages, 2), learning_rate=0.03)
        assert ogb_protocols.measure(folder, small, 20, 0)["test"] > 0.8


@pytest.mark.parametrize("name", ogb_protocols.PROTOCOLS)
def test_broken_folders_are_refused(name, tmp_path):
    with pytest.raises(gk.InputError, match="names a node outside 0 to 239"):
        gk.read_graph(folder_of(tmp_path / "far", name, EDGES + 1))
    with pytest.raises(gk.InputError, match="not a whole OGB node dataset"):
        gk.read_graph(folder_of(tmp_path / "short", name, EDGES[:-1]))
