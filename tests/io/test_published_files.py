"""Graphs in the forms that they are published in."""

import json
import struct
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphken as gk
from tests.cli.test_commands import run
from tests.samples import planted

NODES = pd.DataFrame({"id": ["a", "b", "007"], "size": [1.5, 2.0, 3.0], "label": ["x", None, "y"]})
EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "007"]})
RAW = {
    "cora": "cora/cora.content cora/cora.cites --no-header --label last",
    "facebook": "facebook/facebook_target.csv facebook/facebook_edges.csv --label page_type "
    "--features facebook/facebook.json",
    "twitch": "twitch_engb/ENGB_target.csv twitch_engb/ENGB_edges.csv --id new_id --label mature "
    "--features twitch_engb/ENGB.json",
    "lastfm": "lastfm_asia/lastfm_asia_target.csv lastfm_asia/lastfm_asia_edges.csv --label target",
    "polbooks": "polbooks/polbooks.gml --label value",
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_is_the_graph(graph, ids=("a", "b", "007")):
    assert graph.nodes.ids.tolist() == list(ids)
    assert graph.labels.given.tolist() == ["x", None, "y"]
    assert graph.nodes.columns.iloc[:, 0].tolist() == [1.5, 2, 3]
    assert graph.adjacency().toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_tables_without_headers():
    for name, table in (("nodes", NODES), ("edges", EDGES)):
        table.to_csv(name, sep="\t", header=False, index=False)
    assert_is_the_graph(gk.read_graph("nodes", "edges", no_header=True, label="last"))
    Path("list.txt").write_text("CCO\nCC#N\n")
    assert gk.read_graphs("list.txt", no_header=True).smiles.tolist() == ["CCO", "CC#N"]


@pytest.mark.parametrize(
    "text",
    [
        "# A graph, of 3 nodes\n#\n# From\tTo\na\tb\n# more\nb\t007\n",
        "% sym\n% 2 3\na b\nb 007\n",
        "# source,target\na,b\nb,007\n",
    ],
)
def test_edge_lists_with_comments(text):
    Path("edges.txt").write_text(text)
    assert_is_the_graph(gk.read_graph(NODES, "edges.txt"))


def test_a_hashtag_is_no_comment():
    Path("edges.csv").write_text("source,target\n#a,b\nb,007\n")
    assert_is_the_graph(gk.read_graph(NODES.replace("a", "#a"), "edges.csv"), ["#a", "b", "007"])


def test_workbooks():
    with pd.ExcelWriter("book.xlsx") as book:
        NODES.to_excel(book, sheet_name="Nodes", index=False, startrow=2, startcol=1)
        EDGES.to_excel(book, sheet_name="edges", index=False)
    assert_is_the_graph(gk.read_graph("book.xlsx", "book.xlsx"))
    with pytest.raises(gk.InputError, match="has the sheets 'Nodes', 'edges'"):
        gk.read_graphs("book.xlsx")
    pd.DataFrame({"id": [7, 8], "day": pd.to_datetime(["2024-02-01", "2024-03-25"])}).to_excel("one.xlsx", index=False)
    nodes = gk.read_graph("one.xlsx", pd.DataFrame({"source": [7], "target": [8]})).nodes
    assert nodes.columns["day"].tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-25")]


def test_a_workbook_with_a_stray_cell_far_away_is_refused():
    with pd.ExcelWriter("book.xlsx") as book:
        NODES.to_excel(book, sheet_name="nodes", index=False)
        book.sheets["nodes"]["XFD1048576"] = "x"
    with pytest.raises(gk.InputError, match="row 1,048,576 and column 16,384"):
        gk.read_graph("book.xlsx", EDGES)
    with zipfile.ZipFile("book.xlsb", "w") as book:
        book.writestr("xl/worksheets/sheet1.bin", b"\x81\x01\x00\x94\x01\x10" + struct.pack("<4I", 0, 899_999, 0, 99))
    with pytest.raises(gk.InputError, match="row 900,000 and column 100"):
        gk.read_graph("book.xlsb", EDGES)


def write_ods(rows):
    """Like a saved sheet, it ends in a vast run of empty cells."""

    def row(cells, repeats=1):
        written = (
            f'<table:table-cell table:number-columns-repeated="{cell}"/>'
            if isinstance(cell, int)
            else f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
            for cell in cells
        )
        return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(written)}</table:table-row>'

    sheet = "".join(row(*own) for own in [*rows, ([16_384], 10**6)])
    with zipfile.ZipFile("book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<office:body><table:table table:name="s">{sheet}</table:table></office:body>')


def test_an_opendocument_sheet_and_its_limit():
    rows = [(["smiles", "label", 16_382],), (["CCO", "alcohol"],)]
    write_ods(rows)
    assert gk.read_graphs("book.ods").labels.classes == ["alcohol"]
    write_ods([*rows, ([16_384], 8997), ([8999, "stray"],)])
    with pytest.raises(gk.InputError, match="row 9,000 and column 9,000"):
        gk.read_graphs("book.ods")


def test_gml_graphml_and_npz():
    graph = nx.MultiGraph()
    graph.add_nodes_from(
        (row.pop("id"), {name: value for name, value in row.items() if pd.notna(value)})
        for row in NODES.to_dict("records")
    )
    graph.add_edges_from(EDGES.to_numpy())
    nx.write_graphml(graph, "graph.graphml")
    assert_is_the_graph(gk.read_graph("graph.graphml"))
    nodes = 'node [ id 1 size 1.5 label "x" ] node [ id 2 size 2.0 ] node [ id 3 size 3.0 label "y" ]'
    Path("graph.gml").write_text(
        f"graph [ {nodes} edge [ source 1 target 2 ] edge [ source 2 target 1 ] edge [ source 2 target 3 ] ]"
    )
    assert_is_the_graph(gk.read_graph("graph.gml"), [1, 2, 3])
    edges = sparse.csr_array(np.eye(3, k=1))
    parts = {f"adj_{part}": getattr(edges, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez("graph.npz", **parts, attr_matrix=np.eye(3), labels=[0, 1, 1], train_mask=[True, False, True])
    assert gk.read_graph("graph.npz").labels.given.tolist() == [0, None, 1]
    for name in ("graph.graphml", "graph.gml", "graph.npz"):
        Path(name).write_bytes(Path(name).read_bytes()[:60])
        with pytest.raises(gk.InputError, match=f"Cannot read {name} as a graph"):
            gk.read_graph(name)


def test_features_as_json_lists():
    def read(lists):
        Path("features.json").write_text(json.dumps(lists))
        return gk.read_graph(NODES, EDGES, features="features.json").nodes.matrix

    assert read({"007": [2, 0], "a": [1]}).toarray().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 1]]
    assert read({"007": [3, 4], "a": [1, 2], "b": [0.5, 0]}).tolist() == [[1, 2], [0.5, 0], [3, 4]]
    for lists, message in (
        ({"z": [1]}, "the id 'z'"),
        ({"a": [10**12]}, "whole numbers below"),
        ([[1]], "a JSON object"),
    ):
        with pytest.raises(gk.InputError, match=message):
            read(lists)


def test_a_row_of_totals_is_not_taken_for_a_node():
    with pytest.raises(gk.InputError, match="row 4: 'Total' looks like a row of totals"):
        gk.read_graph(pd.concat([NODES, pd.DataFrame({"id": ["Total"], "size": [6.5]})]), EDGES)


def test_columns_that_give_the_label_away_or_are_ids_do_no_harm():
    sample = planted()
    extras = {
        "answer": sample.truth,
        "copy": sample.nodes["label"],
        "row": range(600),
        "code": [f"x{row * 7919:x}" for row in range(600)],
    }
    for name, values in extras.items():
        table = (
            gk.NodeClassifier().fit_predict(gk.read_graph(sample.nodes.assign(**{name: values}), sample.edges)).table
        )
        assert table["unknown"][sample.truth == "c3"].mean() > 0.9, name
        assert table["unknown"][sample.truth != "c3"].mean() < 0.1, name


@pytest.mark.parametrize("name", RAW)
@pytest.mark.slow
def test_real_files_run_as_published(name, real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(real_data / "raw")
    assert run("nodes", *RAW[name].split(), "-o", tmp_path / "out", "--no-report") == 0
    table = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert (table["closest"] == table["given"]).mean() > (0.58 if name == "twitch" else 0.8)
