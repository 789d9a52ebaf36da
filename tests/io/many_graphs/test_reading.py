import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader, DynamicBatchSampler
from torch_geometric.transforms import ToSparseTensor

import graphken as gk
from graphken.core.packed import joined
from graphken.features.graphs.shapes import statistics
from graphken.features.graphs.subtrees import signatures
from graphken.io.chemistry import molecules
from tests.samples import shapes, smiles

# A triangle, an empty graph, and an edge beside a lone node.
TU = {
    "A": "1, 2\n2, 1\n2, 3\n3, 1\n3, 1\n4, 5\n5, 5\n",
    "graph_indicator": "1\n1\n1\n3\n3\n3\n",
    "graph_labels": "1\n-1\n1\n",
    "node_labels": "0\n0\n7\n0\n7\n7\n",
    "node_attributes": "0.5, 1\n1.5, 1\n2.5, 1\n3.5, 1\n4.5, 1\n5.5, 2\n",
}
NODES = "graph,id,kind,size,label\na,1,C,0.5,x\nb,1,C,1.5,\na,2,N,2.5,x\nb,2,N,3.5,\na,3,C,4.5,\n"
EDGES = "graph,source,target,bond\na,1,2,single\na,3,2,double\nb,1,2,single\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tu_zip(**changes):
    with zipfile.ZipFile("set.zip", "w") as archive:
        for part, text in (TU | changes).items():
            archive.writestr(f"SET/SET_{part}.txt", text)
    return "set.zip"


def tables(nodes=NODES, edges=EDGES):
    Path("nodes.csv").write_text(nodes)
    Path("edges.csv").write_text(edges)
    return "nodes.csv", "edges.csv"


def same(first, second):
    return np.array_equal(signatures(first.packed), signatures(second.packed))


def test_a_tu_zip_and_its_folder():
    graphs = gk.read_graphs(tu_zip())
    assert graphs.ids.tolist() == [1, 2, 3]
    assert graphs.labels.given.tolist() == [1, -1, 1]
    assert graphs.packed.sizes.tolist() == [3, 0, 3]
    assert graphs.packed.degrees.tolist() == [2, 2, 2, 1, 1, 0]
    assert graphs.account()["graphs"] == {"nodes": 6, "edges": 4, "empty": 1, "unreadable": 0, "self_loops_dropped": 1}
    zipfile.ZipFile("set.zip").extractall("unpacked")
    assert same(graphs, gk.read_graphs("unpacked"))
    assert gk.read_graphs("set.zip", ignore="Node attribute 1").packed.names["attributes"] == ["node attribute 2"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1, 9\n"}, "SET_A.txt, line 1: nodes are numbered from 1 to 6"),
        ({"A": "1, 2\n3, 4\n"}, "line 2: this edge joins two different graphs"),
        ({"A": "1, x\n"}, "must hold whole numbers"),
        ({"graph_indicator": "1\n1\n1\n3\n3\n99999999999\n"}, "line 6: graphs are numbered"),
        ({"node_labels": "1\n"}, "needs 6 lines"),
        ({"graph_labels": "0\n-1\n1\n"}, "may mean unlabelled"),
    ],
)
def test_a_broken_tu_file_is_named(changes, message):
    with pytest.raises(gk.InputError, match=message):
        gk.read_graphs(tu_zip(**changes))


def test_node_and_edge_tables():
    graphs = gk.read_graphs(*tables())
    assert (graphs.ids.tolist(), graphs.labels.given.tolist()) == (["a", "b"], ["x", None])
    assert graphs.packed.degrees.tolist() == [1, 2, 1, 1, 1]
    assert graphs.packed.names == {"kinds": ["kind"], "attributes": ["size"], "edge kinds": ["bond"]}
    Path("graphs.csv").write_text("Graph,label\nc,z\na,y\nb,\n")
    listed = gk.read_graphs(".")
    assert (listed.packed.sizes.tolist(), listed.labels.given.tolist()) == ([0, 3, 2], ["z", "y", None])
    assert listed.packed.names == graphs.packed.names


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES, EDGES + "b,1,3,single\n", "edges.csv, row 5: nodes.csv has no node '3' in that graph"),
        (NODES, "source,target\n1,2\n", "Give edges.csv a column 'graph' too"),
        (NODES + "a,4,C,1,y\n", EDGES, "row 7: this graph's nodes differ in 'label'"),
        (NODES.replace("graph", "which"), EDGES, "--graph"),
    ],
)
def test_tables_that_do_not_fit_together(nodes, edges, message):
    with pytest.raises(gk.InputError, match=message):
        gk.read_graphs(*tables(nodes, edges))


def test_molecules_keep_their_rows_and_salts_lose_their_ions():
    listed = [
        "CC(=O)O",
        "CC(=O)[O-].[Na+]",
        "[H]OC(C)=O",
        "C(C)(C)(C)(C)C",
        "CC O",
        None,
        "CN.Cc1ccc(cc1)S(=O)(=O)O",
        "CN",
    ]
    graphs = gk.read_graphs(pd.DataFrame({"SMILES": listed, "note": "x"}))
    found = signatures(graphs.packed)
    assert found[0] == found[1] == found[2] != found[6] == found[7]
    assert graphs.facts == {"salts_reduced": 2}
    assert "valence" in graphs.problems[3]
    assert (graphs.problems[4], graphs.problems[5]) == ("not a valid SMILES", "blank")
    assert graphs.roles["graphs"] == {"SMILES": "smiles", "note": "not used"}
    assert gk.read_graphs(listed, keep_salts=True).packed.sizes[1] == 5


@pytest.mark.parametrize(
    ("typed", "parent"),
    [
        ("CC(=O)[O-]", "CC(=O)O"),
        ("[NH3+]CC(=O)[O-]", "NCC(=O)O"),
        ("[H][N+]([H])([H])CC(=O)[O-]", "NCC(=O)O"),
        ("C[NH3+].[O-]C(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(O)=O)c1O", "CN"),
        ("[Zn+2].[O-]C(=O)CC(O)(CC([O-])=O)C(O)=O", "OC(=O)CC(O)(CC(O)=O)C(O)=O"),
        ("[Na+].c1cc[cH-]c1", "c1cc[cH-]c1"),
    ],
)
def test_ions_and_salts_become_their_parent(typed, parent):
    assert len(set(signatures(gk.read_graphs([typed, parent]).packed))) == 1
    assert len(set(signatures(gk.read_graphs([typed, parent], keep_salts=True).packed))) == 2


@pytest.mark.parametrize(
    ("text", "ids", "labels"),
    [
        ("smiles\tname\tweight\tlabel\nCC\tan ethane\t30\ta\nCO\tb\t32\n", ["an ethane", "b"], ["a", None]),
        ("smiles zinc_id label\nCC z1 a\nCO z2 b\n", ["z1", "z2"], ["a", "b"]),
        ("smiles,name,label\nCC,,a\nCO,x,b\nCN,y z,\n", ["#1", "x", "y z"], ["a", "b", None]),
        ("smiles compound name\nCC an ethane\nCO an alcohol\n", ["an ethane", "an alcohol"], [None, None]),
        ("smiles\t\tname\nCC\t\tx\nCO\ty\n", ["x", "y"], [None, None]),
        ('smiles,name,label\nCC,"1,2-x",a\n# note\nCO,y,b\n', ["1,2-x", "y"], ["a", "b"]),
        ("# note\n" * 40 + "smiles,id,label\nCC,x,a\nCO,y,b\n", ["x", "y"], ["a", "b"]),
        ("smiles,name\nCC,1,2-x\nCO,y\n", ["1,2-x", "y"], [None, None]),
        ("smiles label\nCC a\nCO b\n", [1, 2], ["a", "b"]),
        ("CC\tx\t30\nCO\ty\t32\n", ["x", "y"], [None, None]),
        ("702\tCC\n887\tCO\n", ["702", "887"], [None, None]),
        ("CC x\nCO x\nCN y\n", ["x", "x #2", "y"], [None] * 3),
    ],
)
def test_the_columns_of_a_smi_file(text, ids, labels):
    Path("some.smi").write_text(text)
    graphs = gk.read_graphs("some.smi")
    assert (graphs.ids.tolist(), graphs.labels.given.tolist(), graphs.problems) == (ids, labels, {})


@pytest.mark.parametrize("text", ["CC\nCO\nC[C@H](N)O |&1:1|\nC[C@H](N)F |&1:1|\n", "CC,\nCO\nCN,a\nCF,b\n"])
def test_without_a_header_a_short_first_row_is_data(text):
    Path("some.txt").write_text(text)
    assert gk.read_graphs("some.txt", no_header=True).smiles.tolist()[:2] == ["CC", "CO"]


def test_sdf_records_with_gaps_and_long_properties():
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    Path("two.sdf").write_text(f"{block}> <use>\nkinase\ninhibitor\n\n$$$$\n\n{block}> <use>\n\n> <x>\n1\n\n$$$$\n\n")
    graphs = gk.read_graphs("two.sdf", label="use")
    assert (graphs.labels.given.tolist(), graphs.problems) == (["kinase\ninhibitor", None], {})
    Path("joined.mol").write_text(block * 2)
    with pytest.raises(gk.InputError, match="no line"):
        gk.read_graphs("joined.mol")


def test_a_loader_gives_what_its_sampler_picks():
    graphs = [Data(x=torch.ones(size, 1, dtype=torch.bfloat16)) for size in range(1, 7)]
    for picking in ({"sampler": torch.utils.data.SubsetRandomSampler([4, 1])}, {"batch_sampler": [[4], [1]]}):
        assert gk.read_graphs(DataLoader(graphs, **picking)).packed.sizes.tolist() == [2, 5]
    assert len(gk.read_graphs(DataLoader(graphs, batch_sampler=DynamicBatchSampler(graphs, 10)))) == 6


@pytest.mark.filterwarnings("ignore:Sparse")
def test_edges_kept_as_a_sparse_matrix_are_read():
    data = ToSparseTensor(layout=torch.sparse_csr)(Data(torch.eye(3), torch.tensor([[0, 0], [1, 2]])))
    assert gk.read_graphs([data]).packed.degrees.tolist() == [2, 1, 1]
    assert gk.read_graph(data, directed=True).edges.sources.tolist() == [0, 0]
    assert "edge_index" not in data


def test_atoms_and_bonds_are_rdkits():
    listed = ["c1ccccc1C#N", "C[N+](C)(C)CC([O-])=O", "[13CH4]", "c1cc[nH]c1"]
    graphs, parsed = gk.read_graphs(listed).packed, [Chem.MolFromSmiles(text) for text in listed]
    atoms = [atom for molecule in parsed for atom in molecule.GetAtoms()]
    assert graphs.kinds.tolist() == [
        [a.GetAtomicNum(), a.GetFormalCharge(), a.GetTotalNumHs(), a.IsInRing()] for a in atoms
    ]
    assert graphs.adjacency.sum(1).tolist() == [
        sum(2 * bond.GetBondTypeAsDouble() for bond in a.GetBonds()) for a in atoms
    ]


def test_every_form_of_a_list_of_molecules_gives_the_same_graphs(monkeypatch):
    listed = [*smiles("arene", 9), "CC#N"]
    expected = gk.read_graphs(listed)
    Path("bare.smi").write_text("\n".join(listed))
    Path("named.smi").write_text("SMILES Name\n" + "".join(f"{text}\tm {row}\n" for row, text in enumerate(listed)))
    Path("one.csv").write_text("\n".join(["Canonical_SMILES", *listed]))
    blocks = (Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(text))) + "> <label>\na\n\n$$$$\n" for text in listed)
    Path("all.sdf").write_text("".join(blocks), newline="\r\n")
    for name in ("bare.smi", "named.smi", "one.csv", "all.sdf"):
        assert same(gk.read_graphs(name), expected), name
    assert gk.read_graphs("bare.smi").ids.tolist() == list(range(1, 11))
    assert gk.read_graphs("named.smi").ids[1] == "m 1"
    monkeypatch.setattr(molecules, "AT_ONCE", 3)
    monkeypatch.setattr(molecules, "WORTH_PROCESSES", 0)
    assert same(gk.read_graphs(listed), expected)


def test_a_broken_sdf_record_keeps_its_label():
    good = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    Path("two.sdf").write_text(f"first{good}> <use>\na\n\n$$$$\nsecond\nrubbish\n>  <use>  (2)\nb\n\n$$$$\n")
    graphs = gk.read_graphs("two.sdf", label="use")
    assert (graphs.ids.tolist(), graphs.labels.given.tolist()) == (["first", "second"], ["a", "b"])
    assert graphs.problems == {1: "not a valid mol block"}


def test_the_wrong_column_is_not_taken_for_unreadable_molecules():
    with pytest.raises(gk.InputError, match="Is 'name' the SMILES column"):
        gk.read_graphs(pd.DataFrame({"name": ["aspirin", "water"]}), smiles="name")


def test_pyg_lists_loaders_and_batches():
    graphs = [
        Data(x=torch.rand(3, 2), edge_index=torch.tensor([[0, 1], [1, 2]]), y=torch.tensor([4])),
        Data(x=torch.rand(1, 2), edge_index=torch.zeros(2, 0, dtype=torch.long), y=torch.tensor([-1])),
    ]
    read = gk.read_graphs(graphs)
    assert (read.ids.tolist(), read.labels.given.tolist(), read.packed.degrees.tolist()) == (
        [0, 1],
        [4, None],
        [1, 2, 1, 0],
    )
    assert same(read, gk.read_graphs(DataLoader(graphs, shuffle=True)))
    assert same(read, gk.read_graphs(Batch.from_data_list(graphs)))
    with pytest.raises(gk.InputError, match="index 2 needs x with 2 rows, as wide as"):
        gk.read_graphs([*graphs, Data(x=torch.rand(2, 5))])
    with pytest.raises(gk.InputError, match="values below 2"):
        gk.read_graphs([Data(x=torch.rand(2, 5), edge_index=torch.tensor([[0], [2]]))])


def test_taking_and_joining_keep_each_graph_whole():
    graphs = gk.read_graphs([*shapes(5).graphs, nx.Graph()]).packed
    order = np.random.default_rng(0).permutation(len(graphs))
    again = joined([graphs.take(order[:7]), *graphs.take(order[7:]).blocks(40)])
    assert np.array_equal(signatures(again), signatures(graphs)[order])
    assert len(np.unique(signatures(graphs))) == len(graphs)


def test_statistics_agree_with_networkx():
    listed = [nx.gnm_random_graph(20, 10 * seed, seed) for seed in range(1, 6)]
    found = statistics(gk.read_graphs(listed).packed)
    assert np.expm1(found[:, 3]) == pytest.approx([nx.number_connected_components(graph) for graph in listed], abs=1e-3)
    assert found[:, -1] == pytest.approx([nx.transitivity(graph) for graph in listed], abs=1e-5)


def test_dative_and_unspecified_bonds_count_as_single():
    graphs = gk.read_graphs(["N->[Pt](Cl)(Cl)<-N", "CN(C)(C)[Cu]"]).packed
    assert graphs.checked.degrees.tolist() == [1, 4, 1, 1, 1, 1, 4, 1, 1, 1]
    assert gk.read_graphs(["C=C~O"]).packed.adjacency.toarray().tolist() == [[0, 4, 0], [4, 0, 2], [0, 2, 0]]
