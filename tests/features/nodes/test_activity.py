import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.core.encoded import ACTIVITY
from graphken.estimators.schema import Schema
from graphken.features.nodes import edge_tallies
from graphken.features.nodes.activity import Activity
from graphken.features.nodes.edge_measures import MOST_LEVELS, Measure
from graphken.features.nodes.encoding import encode
from graphken.features.scaling import RobustScaler
from graphken.results.explain.of_nodes import NodeDescriber
from graphken.results.explain.traits import Background

COUNT = 60
NODES = pd.DataFrame({"id": range(COUNT)})


def payments(count=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "source": rng.integers(0, COUNT - 5, count),
            "target": rng.integers(3, COUNT, count),
            "amount": rng.normal(50, 40, count),
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, count), "D"),
            "way": rng.choice(["wire", "Wire", "card", None], count),
        }
    )
    table.loc[::7, ["amount", "date"]] = None
    return table


def described(edges, rows=None, **options):
    graph = gk.read_graph(NODES, edges, **options)
    rows = np.arange(COUNT) if rows is None else rows
    return pd.DataFrame(encode(graph)[1].activity.described(graph.edges, COUNT, rows), rows)


@pytest.mark.parametrize(
    ("end", "other", "sent", "to"), [("source", "target", "sent", "to"), ("target", "source", "received", "from")]
)
def test_each_measure_is_what_its_name_says(end, other, sent, to, monkeypatch):
    monkeypatch.setattr(edge_tallies, "EDGES_AT_ONCE", 64)
    edges = payments()
    age = (edges["date"].max() - edges["date"]).dt.days
    by_node = edges.assign(age=age, wire=edges["way"].str.lower() == "wire").groupby(end)
    zero_without_edges = {
        f"edges {sent}": by_node.size(),
        f"distinct nodes {sent} {to}": edges.query("source != target").groupby(end)[other].nunique(),
        f"total amount {sent}": by_node["amount"].sum(),
        f"share of edges {sent} with way = wire": by_node["wire"].mean(),
    }
    blank_without_edges = {
        f"mean amount {sent}": by_node["amount"].mean(),
        f"least amount {sent}": by_node["amount"].min(),
        f"greatest amount {sent}": by_node["amount"].max(),
        f"spread of amount {sent}": by_node["amount"].std(ddof=0),
        f"first date {sent}, days before the latest": by_node["age"].max(),
        f"last date {sent}, days before the latest": by_node["age"].min(),
        f"days from first to last date {sent}": by_node["age"].max() - by_node["age"].min(),
        f"spread of date {sent}, in days": by_node["age"].std(ddof=0),
    }
    table = described(edges)
    for expected, fill in ((zero_without_edges, 0), (blank_without_edges, np.nan)):
        for name, values in expected.items():
            np.testing.assert_allclose(table[name], values.reindex(range(COUNT), fill_value=fill), atol=1e-5)


def test_a_few_nodes_are_described_as_among_all():
    rows = np.array([59, 4, 4, 0])
    pd.testing.assert_frame_equal(described(payments(), rows), described(payments()).loc[rows])


def test_traits_name_a_large_payment_once_and_in_its_own_units():
    edges = payments()
    edges.loc[edges["target"] == 10, "amount"] = 9400
    graph = gk.read_graph(NODES, edges)
    encoded, encoding = encode(graph)
    traits = NodeDescriber.of(graph, encoding, encoded.undirected).traits(np.arange(COUNT))
    differences = Background(traits, np.arange(11, COUNT)).differences(np.array([10]), 5)
    (large,) = [trait for trait in differences if trait["here"] == 9400]
    assert large["name"].endswith(" amount received")


def test_edges_listed_both_ways_have_one_side():
    edges = payments()
    both_ways = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    names = list(described(both_ways))
    assert names[:3] == ["edges", "distinct nodes linked to", "total amount"]
    assert len(names) == len(described(edges).columns) / 2


def test_weights_are_amounts_and_plain_edges_have_no_activity():
    edges = payments()[["source", "target"]]
    assert encode(gk.read_graph(NODES, edges))[1].activity is None
    assert described(edges, directed=True).shape == (COUNT, 4)
    weighted = described(edges.assign(strength=2.0), weight="strength")
    assert weighted["total weight sent"].equals(2 * weighted["edges sent"])


def test_every_column_has_a_name_and_a_gap_is_marked_once():
    encoded, encoding = encode(gk.read_graph(NODES, payments()))
    names = encoding.activity.names
    assert len(set(names)) == encoded.blocks[ACTIVITY].shape[1]
    assert names[-2:] == ["has no mean amount sent", "has no mean amount received"]
    assert len(names) == len(encoding.activity.measures) + 2


def test_the_currency_does_not_matter():
    cents, euros = (encode(gk.read_graph(NODES, payments().eval(f"amount = amount * {unit}")))[0] for unit in (100, 1))
    np.testing.assert_allclose(cents.blocks[ACTIVITY], euros.blocks[ACTIVITY], atol=1e-5)


def test_text_and_ids_on_edges_are_not_categories():
    edges = payments()
    numbers = edges.index.astype(str)
    edges = edges.assign(code="t" + numbers, note="paid for item " + numbers, shop=[f"s{n % 40}" for n in edges.index])
    encoding = encode(gk.read_graph(NODES, edges))[1]
    assert encoding.edge_columns["code"] == "not used: another id"
    assert encoding.edge_columns["note"] == "not used: text on edges"
    assert sum(measure.column == "shop" for measure in encoding.activity.measures) == 2 * MOST_LEVELS


def test_later_edges_are_measured_as_at_fitting():
    graph = gk.read_graph(NODES, payments())
    encoded, encoding = encode(graph)
    np.testing.assert_array_equal(encoding.transform(graph).blocks[ACTIVITY], encoded.blocks[ACTIVITY])
    later = encoding.transform(gk.read_graph(NODES, payments().assign(way="cheque"))).blocks[ACTIVITY]
    assert later.shape == encoded.blocks[ACTIVITY].shape
    assert np.isfinite(later).all()
    with pytest.raises(gk.InputError, match="needs the category column 'way'"):
        Schema.of(graph, encoding).check(gk.read_graph(NODES, payments().drop(columns="way")))


def test_an_older_model_counts_an_undirected_edge_at_both_ends():
    edges = gk.read_graph(NODES.head(3), pd.DataFrame({"source": [0, 0, 1], "target": [1, 1, 2], "paid": [1, 2, 4]}))
    activity = Activity([Measure("both", "edges"), Measure("both", "sum", "paid")], RobustScaler.fit(np.eye(2)))
    table = activity.described(edges.edges, 3, np.arange(3))
    assert table["edges"].tolist() == [2, 3, 1]
    assert table["total paid"].tolist() == [3, 7, 4]
