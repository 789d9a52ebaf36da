import contextlib
import gzip
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import graphken as gk
from graphken.io import archives
from graphken.persistence import model_file
from tests.io.many_graphs.test_reading import TU
from tests.io.one_graph.test_ogb import folder_of
from tests.persistence.test_stored_models import STORED, data_of
from tests.samples import planted, shapes

CELLS = st.one_of(
    st.none(),
    st.sampled_from(["a", "b", "", " ", "NA", "1,5", "2024-01-01", "=1", "é b c"]),
    st.integers(-2, 3),
    st.floats(width=32),
)


def assert_alike(first, second):
    assert np.corrcoef(first["score"], second["score"])[0, 1] > 0.97
    assert np.mean(first["unknown"].to_numpy() == second["unknown"].to_numpy()) > 0.93


@settings(max_examples=4)
@given(st.integers(0, 999))
def test_names_and_order_do_not_matter_for_nodes(seed):
    sample, rng = planted(labels=30), np.random.default_rng(seed)
    expected = gk.NodeClassifier().fit_predict(sample.graph()).table
    ids, names = dict(zip(sample.nodes["id"], rng.permutation(600) * 3, strict=True)), {"c0": "z", "c1": "m", "c2": "a"}
    nodes = sample.nodes.assign(id=sample.nodes["id"].map(ids), label=sample.nodes["label"].map(names)).sample(
        frac=1, random_state=rng
    )
    edges = (
        sample.edges.map(ids.get)
        .sample(frac=1, random_state=rng)
        .rename(columns={"source": "target", "target": "source"})
    )
    found = gk.NodeClassifier().fit_predict(gk.read_graph(nodes, edges)).table.set_axis(nodes.index).sort_index()
    assert_alike(found, expected)
    assert np.mean((found["closest"] == expected["closest"].map(names))[sample.truth != "c3"]) > 0.98


@settings(max_examples=3)
@given(st.integers(0, 999))
def test_order_does_not_matter_for_whole_graphs(seed):
    sample, rng = shapes(labels=25), np.random.default_rng(seed)
    order, shuffled = rng.permutation(240), []
    for row in order:
        shuffled.append(graph := nx.Graph())
        graph.add_nodes_from(
            (node, sample.graphs[row].nodes[node]) for node in rng.permutation(list(sample.graphs[row]))
        )
        graph.add_edges_from(sample.graphs[row].edges)
    found = gk.GraphClassifier().fit_predict(shuffled, [sample.labels[row] for row in order]).table
    assert_alike(found, gk.GraphClassifier().fit_predict(*sample[:2]).table.iloc[order])
    guard = gk.Guard().fit(sample.graphs[:180:2])
    assert_alike(guard.predict(shuffled).table, guard.predict(sample.graphs).table.iloc[order])


@settings(max_examples=60)
@given(st.data())
def test_any_small_tables_give_an_answer_or_a_message(data):
    count = data.draw(st.integers(2, 14))
    columns = {
        f"c{place}": data.draw(st.lists(CELLS, min_size=count, max_size=count))
        for place in range(data.draw(st.integers(0, 2)))
    }
    labels = data.draw(st.lists(st.sampled_from(["p", "q", None]), min_size=count, max_size=count))
    edges = pd.DataFrame(
        data.draw(st.lists(st.tuples(*[st.integers(0, count - 1)] * 2), max_size=20)), columns=["source", "target"]
    )
    with contextlib.suppress(gk.InputError):
        graph = gk.read_graph(
            pd.DataFrame({"id": range(count), "label": labels, **columns}), edges, directed=data.draw(st.booleans())
        )
        result = gk.NodeClassifier().fit_predict(graph)
        assert np.isfinite(result.table[["score", "p_value", "confidence"]]).all(axis=None)
        assert "<h1>" in result.report()


def mutated(text, data):
    at = data.draw(st.integers(0, len(text)))
    piece = data.draw(
        st.sampled_from(["", "-", "9" * 25, "99999999999", "\n", ",", "nan", "inf", "1e9", "x", "\0", "0", ".5", '"'])
    )
    return text[:at] + piece + text[at + data.draw(st.sampled_from([0, 1, 5, 10**6])) :]


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_tu_folder_is_read_or_refused(tmp_path_factory, data):
    folder, damaged = tmp_path_factory.mktemp("tu"), data.draw(st.sampled_from(list(TU)))
    for part, text in TU.items():
        (folder / f"S_{part}.txt").write_text(mutated(text, data) if part == damaged else text)
    with contextlib.suppress(gk.InputError):
        assert gk.read_graphs(folder).packed.checked


@settings(max_examples=100)
@given(st.sampled_from(["products", "mag"]), st.data())
def test_a_damaged_ogb_folder_is_read_or_refused(tmp_path_factory, name, data):
    folder = folder_of(tmp_path_factory.mktemp("ogb"), name)
    path = data.draw(st.sampled_from(sorted(folder.rglob("*.gz"))))
    path.write_bytes(gzip.compress(mutated(gzip.decompress(path.read_bytes()).decode(), data).encode()))
    with contextlib.suppress(gk.InputError):
        graph = gk.read_graph(folder)
        assert len(graph.labels.codes) == len(graph)
        assert all(own.sources.max() < len(graph.node_sets[own.source_set]) for own in graph.relations)


def leaves(state):
    for key, value in state.items() if isinstance(state, dict) else enumerate(state[:1]):
        yield state, key
        yield from leaves(value) if isinstance(value, dict | list) else ()


def forged(name, data, lies_for, folder):
    """A stored model with one value changed. The checksum is made anew, as by someone who means it."""
    tree = model_file.read(STORED / f"{name}.safetensors")
    holder, key = data.draw(st.sampled_from(list(leaves(tree))))
    holder[key] = data.draw(st.sampled_from(lies_for(holder[key])))
    (folder / "model").write_bytes(model_file.to_bytes(tree))
    return folder / "model"


def kind_of(value):
    if isinstance(value, np.ndarray):
        return value.ndim
    return next(kind for kind in (dict, list, str, int | float, object) if isinstance(value, kind))


def of_another_type(value):
    lies = [None, -1, "x", [], {}, np.array([10**9]), np.zeros((2, 2), np.float32)]
    return [lie for lie in lies if kind_of(lie) != kind_of(value)]


def of_another_size(value):
    if isinstance(value, np.ndarray):
        return [value[:1], np.full_like(value, 10**4 if value.dtype.kind in "if" else 1)]
    return [type(value)()] if isinstance(value, list | dict | str) else [-1, 0, 99]


MODELS = st.sampled_from(["1-nodes-auto", "1-graphs-auto", "1-screen-auto"])


@settings(max_examples=100)
@given(MODELS | st.just("1-nodes-gcn"), st.data())
def test_a_model_whose_header_lies_is_used_or_refused(tmp_path_factory, name, data):
    path = forged(name, data, of_another_type, tmp_path_factory.mktemp("model"))
    with contextlib.suppress(gk.InputError):
        model = gk.load(path)
        assert np.isfinite(model.predict(data_of(model.job)).table["p_value"]).all()


@settings(max_examples=60)
@given(MODELS, st.data())
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_model_whose_sizes_lie_reaches_no_unchecked_code(tmp_path_factory, name, data):
    """Such a fault cannot be told from one of our own, so NumPy's error may pass. The process must not crash."""
    path = forged(name, data, of_another_size, tmp_path_factory.mktemp("model"))
    with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
        model = gk.load(path)
        assert np.isfinite(model.predict(data_of(model.job)).table["p_value"]).all()


def test_packed_graphs_are_checked_before_compiled_code_runs():
    graphs = gk.read_graphs([nx.path_graph(3)] * 2).packed
    for damaged in (
        replace(graphs, starts=np.array([0, 2, 6])),
        replace(graphs, adjacency=sparse.triu(graphs.adjacency, format="csr")),
    ):
        with pytest.raises(gk.InputError, match="damaged"):
            gk.coding_trees(damaged)


def test_input_past_the_limits_is_refused(tmp_path, monkeypatch):
    nodes, edges = pd.DataFrame({"id": [1]}), pd.DataFrame({"source": [], "target": []})
    sparse.save_npz(tmp_path / "wide.npz", sparse.csr_array((1, 10**12)))
    with pytest.raises(gk.InputError, match="columns, and the limit is"):
        gk.read_graph(nodes, edges, features=tmp_path / "wide.npz")
    monkeypatch.setattr(archives, "MAX_UNPACKED", 10**5)
    for name, read in (("a.zip", gk.read_graphs), ("a.xlsx", gk.read_graphs), ("a.npz", gk.read_graph)):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("S_graph_indicator.txt", "1\n" * 10**5)
        with pytest.raises(gk.InputError, match="unpacks to more than"):
            read(tmp_path / name)


@pytest.mark.parametrize("estimator", [gk.NodeClassifier, gk.GraphClassifier, gk.Guard])
def test_estimators_follow_scikit_learn(estimator):
    copy = clone(estimator(fdr=0.1, method_options={"a": 1})).set_params(seed=3)
    assert copy.get_params() == estimator(fdr=0.1, method_options={"a": 1}, seed=3).get_params()
