import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

import graphken as gk

NODES = pd.DataFrame({"id": ["a", "b", "c", "alone"], "label": ["x", "y", None, None]})
EDGES = pd.DataFrame({"source": ["a", "a", "b", "c", "c"], "target": ["b", "b", "a", "c", "b"], "w": [1, 2, 1, 9, 5]})


def adjacency(graph):
    return graph.adjacency().toarray().tolist()


def test_repeats_count_once_loops_go_and_edges_run_both_ways():
    assert adjacency(gk.read_graph(NODES, EDGES)) == [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0] * 4]


def test_weights_add_up_within_a_direction():
    assert adjacency(gk.read_graph(NODES, EDGES, weight="w", directed=True))[:2] == [[0, 1, 0, 0], [3, 0, 5, 0]]
    assert adjacency(gk.read_graph(NODES, EDGES, weight="w"))[0] == [0, 3, 0, 0]


def test_a_negative_weight_is_refused():
    with pytest.raises(gk.InputError, match="row 1: the weight '-1'"):
        gk.read_graph(NODES, EDGES.assign(w=-1), weight="w")


@pytest.mark.parametrize("header", ["", "from,to\n"])
@pytest.mark.parametrize("separator", ", \t")
def test_two_columns_need_no_names_and_lose_no_row(header, separator, tmp_path):
    (tmp_path / "edges.csv").write_text((header + "a,b\nb,c\n").replace(",", separator))
    edges = gk.read_graph(NODES, tmp_path / "edges.csv").edges
    assert (edges.sources.tolist(), edges.targets.tolist()) == ([0, 1], [1, 2])


def test_missing_nodes_are_added_or_dropped_with_a_note():
    edges = pd.DataFrame({"source": ["a", "new"], "target": ["b", "a"]})
    added = gk.read_graph(NODES, edges, missing_nodes="add", features=sparse.eye_array(4), labels={"new": "z"})
    assert (added.nodes.ids.tolist()[-1], added.labels.given[-1], added.nodes.matrix.shape) == ("new", "z", (5, 4))
    dropped = gk.read_graph(NODES, edges, missing_nodes="drop")
    assert (len(dropped), len(dropped.edges.sources)) == (4, 1)
    assert "Dropped 1 edges" in dropped.notes[0]


def test_whole_numbers_match_whatever_their_type():
    graph = gk.read_graph(
        pd.DataFrame({"id": [10**15, 7], "label": [1.0, np.nan]}),
        pd.DataFrame({"source": [7.0], "target": [str(10**15)]}),
    )
    assert (graph.edges.sources.tolist(), graph.labels.classes) == ([1], [1])


def test_a_labels_table_replaces_the_column_which_is_then_no_feature():
    labels = pd.DataFrame({"ID": ["c", "alone", "c"], "label": ["p", "q", "p"], "suggested": ["", "TRUE", ""]})
    graph = gk.read_graph(NODES.rename(columns={"label": "topic"}), EDGES, label="topic", labels=labels)
    assert graph.labels.given.tolist() == [None, None, "p", "q"]
    assert graph.labels.suggested.tolist() == [False, False, False, True]
    assert graph.nodes.columns.empty


@pytest.mark.parametrize("marker", ["?", "-1", "Unknown", "NA"])
def test_a_label_that_may_mean_unlabelled_is_not_guessed(marker):
    nodes = NODES.assign(label=["x", "y", marker, None])
    with pytest.raises(gk.InputError, match="--unlabelled"):
        gk.read_graph(nodes, EDGES)
    assert gk.read_graph(nodes, EDGES, unlabelled=marker).labels.classes == ["x", "y"]


def test_minus_one_can_be_a_class():
    assert gk.read_graph(NODES.assign(label=["-1", "1", "", ""]), EDGES, unlabelled="").labels.classes == ["1", "-1"]


def test_saying_what_one_label_means_leaves_the_others_in_doubt():
    nodes = NODES.assign(label=["?", "NA", "x", "y"])
    with pytest.raises(gk.InputError, match="'NA' may mean unlabelled"):
        gk.read_graph(nodes, EDGES, unlabelled="?")
    assert gk.read_graph(nodes, EDGES, unlabelled=["?", ""]).labels.classes == ["NA", "x", "y"]


def test_whole_numbers_saved_as_floats_match():
    nodes = pd.DataFrame({"id": ["1", "2.0", "3"], "label": ["1.0", "1", "2.0"]})
    graph = gk.read_graph(nodes, pd.DataFrame({"source": ["1.0"], "target": ["2"]}))
    assert (graph.labels.classes, graph.edges.sources[0], graph.edges.targets[0]) == (["1", "2"], 0, 1)
    versions = nodes.assign(label=["1.0", "1.1", ""])
    assert gk.read_graph(versions, EDGES.head(0)).labels.classes == ["1.0", "1.1"]


def test_an_index_that_may_count_rows_is_not_taken_for_ids():
    nodes, labels = pd.DataFrame({"id": [2, 0, 1]}), pd.Series(["x", "y", None], name="label")
    for doubtful in (labels, labels.dropna()):
        with pytest.raises(gk.InputError, match="ids or row numbers"):
            gk.read_graph(nodes, EDGES.head(0), labels=doubtful)
    assert gk.read_graph(nodes, EDGES.head(0), labels=labels.rename_axis("id")).labels.given.tolist() == [
        None,
        "x",
        "y",
    ]
    assert gk.read_graph(nodes + 1, EDGES.head(0), labels=labels).labels.given.tolist() == ["x", "y", None]


def test_letter_case_does_not_split_a_class():
    labels = gk.read_graph(NODES.assign(label=["Physics", "physics ", "Physics", "Art"]), EDGES).labels
    assert labels.classes == ["Art", "Physics"]
    assert labels.notes == ("The label 'physics' was read as 'Physics'.",)


def test_pyg_labels_outside_the_training_mask_are_not_used():
    data = Data(
        torch.eye(3), torch.tensor([[0], [1]]), y=torch.tensor([5, 6, 5]), train_mask=torch.tensor([1, 1, 0]).bool()
    )
    graph = gk.read_graph(data)
    assert (graph.labels.given.tolist(), graph.nodes.matrix.shape) == ([5, 6, None], (3, 3))
    assert gk.read_graph(data, labels=["a", None, "b"]).labels.given.tolist() == ["a", None, "b"]


@pytest.mark.parametrize(
    ("y", "mask"),
    [
        (torch.tensor([0, 1, 0], dtype=torch.uint8), torch.tensor([True, True, False])),
        (torch.tensor([[0.0], [1], [0]]), torch.tensor([[1, 1, 0], [0, 1, 1]]).bool()),
        (torch.tensor([0, 1, -100]), None),
        (np.array([[1, 0], [0, 1], [1, 0]]), np.array([1, 0])),
    ],
)
def test_pyg_labels_and_masks_in_other_forms(y, mask):
    assert gk.read_graph(Data(torch.eye(3), y=y, train_mask=mask)).labels.given.tolist() == [0, 1, None]


def test_a_networkx_node_without_its_vector_is_named():
    source = nx.path_graph(3)
    nx.set_node_attributes(source, {0: [1, 2], 2: [3, 4]}, "x")
    with pytest.raises(gk.InputError, match="node 1 needs a vector x of 2"):
        gk.read_graph(source)


def test_networkx_keeps_ids_attributes_weights_and_direction():
    source = nx.DiGraph([((0, 0), "b", {"weight": 2}), ("b", 7)])
    nx.set_node_attributes(source, {(0, 0): {"label": "x", "age": 3}, 7: {"label": "y"}})
    graph = gk.read_graph(source)
    assert (graph.nodes.ids.tolist(), graph.labels.given.tolist()) == ([(0, 0), "b", 7], ["x", None, "y"])
    assert adjacency(graph) == [[0, 0, 0], [2, 0, 0], [0, 1, 0]]
    assert list(graph.nodes.columns) == ["age"]


def test_a_pickled_matrix_is_never_opened(tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}] * 4, object))
    with pytest.raises(gk.InputError, match="not a matrix of numbers"):
        gk.read_graph(NODES, EDGES, features=tmp_path / "x.npy")
