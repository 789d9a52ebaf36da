import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphken as gk
from graphken.core.encoded import ACTIVITY
from graphken.estimators.schema import Schema
from graphken.features.nodes.encoding import encode

COUNT = 200
EDGES = pd.DataFrame({"source": range(COUNT - 1), "target": range(1, COUNT)})
IDS = pd.DataFrame({"id": range(COUNT)})


def mixed():
    rng = np.random.default_rng(0)
    return IDS.assign(
        amount=np.where(rng.random(COUNT) < 0.1, np.nan, rng.lognormal(0, 3, COUNT)),
        colour=rng.choice(["red", "Red", "blue", None], COUNT),
        town=rng.integers(40, size=COUNT).astype(str).astype(object) + "ville",
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=COUNT), "D"),
        title=[" ".join(rng.choice([f"word{n}" for n in range(30)], 5)) for _ in range(COUNT)],
        email=[f"user{n}@example.org" for n in range(COUNT)],
        row=np.arange(COUNT) + 5,
        account_id=np.arange(COUNT) ** 2,
        same=1,
        blank=None,
    )


def test_each_column_is_read_by_its_kind():
    encoded, encoding = encode(gk.read_graph(mixed(), EDGES))
    assert encoding.classified.columns == {
        **{"amount": "number", "colour": "category", "town": "category", "joined": "date", "title": "text"},
        **{"email": "not used: another id", "row": "not used: another id", "account_id": "not used: another id"},
        **{"same": "not used: the same in every row", "blank": "not used: empty"},
    }
    assert encoded.blocks["text title"].shape == (COUNT, 30)
    assert encoded.blocks["columns"].shape == (COUNT, 5)  # amount, date, two colours, and whether amount is missing
    assert np.abs(encoded.blocks["columns"]).max() < 3


def test_columns_that_show_who_is_labelled_are_left_out():
    labelled = np.arange(COUNT) % 4 == 0
    nodes = mixed().assign(
        label=np.where(labelled, np.arange(COUNT) % 3, None),
        split=np.where(labelled, "train", "test"),
        checked=labelled,
        reviewed=mixed()["joined"].where(labelled),
        reviewer=np.where(labelled & (np.arange(COUNT) > 20), "Ann", None),
        minutes=labelled * np.arange(COUNT),
    )
    kinds = encode(gk.read_graph(nodes, EDGES))[1].classified.columns
    marking = [name for name, kind in kinds.items() if "who is labelled" in kind]
    assert marking == ["split", "checked", "reviewed", "reviewer", "minutes"]


def test_a_split_column_is_still_left_out_after_more_labels():
    nodes = IDS.assign(label=np.where(IDS["id"] < 40, IDS["id"] % 2, None), split=["train"] * 40 + ["test"] * 160)
    nodes.loc[100:109, "label"] = 2
    assert "who is labelled" in encode(gk.read_graph(nodes, EDGES))[1].classified.columns["split"]


def test_a_column_that_tells_rare_classes_from_a_large_one_is_kept():
    classes = np.repeat([0, 1, 2], [30, 30, 1000])
    labelled = np.isin(np.arange(1060), np.r_[:20, 30:50, 60:80])
    nodes = pd.DataFrame({"id": range(1060), "label": np.where(labelled, classes, None), "rare": classes < 2})
    assert encode(gk.read_graph(nodes, EDGES))[1].classified.columns["rare"] == "number"


def test_a_column_that_tells_a_wholly_labelled_class_is_kept():
    nodes = IDS.assign(label=np.where(IDS["id"] < 40, IDS["id"] < 20, None), chargeback=IDS["id"] < 20)
    assert encode(gk.read_graph(nodes, EDGES))[1].classified.columns["chargeback"] == "number"


def test_dates_that_stand_for_never_are_read():
    nodes = IDS.assign(until=["9999-12-31", "0001-01-01", *["2024-01-01"] * (COUNT - 2)])
    encoded, _ = encode(gk.read_graph(nodes, EDGES.assign(until=nodes["until"])))
    assert all(np.isfinite(encoded.blocks[name]).all() for name in ("columns", ACTIVITY))
    assert encoded.blocks["columns"][:3, 0].argsort().tolist() == [1, 2, 0]


def test_the_unit_of_a_column_does_not_matter():
    first, second = (encode(gk.read_graph(mixed().eval(f"amount = amount * {unit}"), EDGES))[0] for unit in (1, 1e6))
    np.testing.assert_allclose(first.blocks["columns"], second.blocks["columns"], atol=1e-5)


def test_a_saved_encoding_treats_new_rows_like_the_old():
    graph = gk.read_graph(mixed(), EDGES)
    encoded, encoding = encode(graph)
    schema = Schema.of(graph, encoding)
    part = encoding.transform(gk.read_graph(mixed().head(50), EDGES.head(10)))
    np.testing.assert_allclose(part.features.toarray(), encoded.features[:50].toarray(), atol=1e-6)
    with pytest.raises(gk.InputError, match="needs the number column 'amount'"):
        schema.check(gk.read_graph(mixed().drop(columns="amount"), EDGES))
    with pytest.raises(gk.InputError, match="all blank"):
        schema.check(gk.read_graph(mixed().assign(amount=np.nan), EDGES))


def test_counts_stay_sparse_and_agree_however_they_arrive():
    counts = np.random.default_rng(0).poisson(0.2, (COUNT, 50))
    graphs = [gk.read_graph(IDS, EDGES, features=form) for form in (counts, sparse.csc_matrix(counts))]
    for graph in [*graphs, gk.read_graph(IDS.join(pd.DataFrame(counts)), EDGES)]:
        features = encode(graph)[0].features
        assert sparse.issparse(features)
        np.testing.assert_allclose(features.toarray(), encode(graphs[0])[0].features.toarray())


def test_a_graph_without_features_is_described_by_its_links():
    assert encode(gk.read_graph(IDS, EDGES))[0].features[[5]].indices.tolist() == [4, 5, 6]
