import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import graphken as gk
from graphken.core.labels import Labels
from graphken.evidence.nearest_known import RIDGE, held_out_shape_distances
from graphken.features.scaling import ZScores
from graphken.methods.screen import METHODS
from graphken.persistence import model_file
from tests.samples import shapes, smiles

QUICK = {"encoder_steps": 15}
STRANGE = np.arange(90) >= 60


def guard(method="auto", options=(), **parameters):
    return gk.Guard(method=method, method_options=None if method == "auto" else QUICK | dict(options), **parameters)


@pytest.fixture(scope="module")
def known():
    sample = shapes(80, kinds=("ring", "ladder"))
    return gk.read_graphs(sample.graphs, labels=list(sample.truth))


@pytest.fixture(scope="module")
def new():
    return shapes(30, seed=1, kinds=("ring", "ladder", "wheel")).graphs


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {}) for name in METHODS),
        ("aagod", {"encoder": "joao"}),
        *(("aagod", {"encoder": name, "scorer": "lof"}) for name in ("gin", "ppgn")),
    ],
)
@pytest.mark.slow
def test_each_method_flags_strangers_and_reloads(method, options, known, new, tmp_path):
    fitted = guard(method, options).fit(known)
    result = fitted.predict(new)
    assert roc_auc_score(STRANGE, result.table["score"].to_numpy()) > 0.9
    assert result.table["unknown"][~STRANGE].mean() < 0.2
    assert list(result.table.columns[:8]) == [
        "id",
        "prediction",
        "unknown",
        "p_value",
        "score",
        "group",
        "nearest",
        "similarity",
    ]
    fitted.save(tmp_path / "guard.safetensors")
    pd.testing.assert_frame_equal(gk.load(tmp_path / "guard.safetensors").predict(new).table, result.table)


@pytest.mark.parametrize("method", ["auto", "aagod"])
def test_one_by_one_a_graph_is_judged_alone(method, known, new):
    fitted = guard(method, one_by_one=True).fit(known)
    together = fitted.predict(new).table.drop(columns="id")
    alone = pd.concat([fitted.predict(new[row]).table for row in range(0, 90, 9)]).drop(columns="id")
    pd.testing.assert_frame_equal(alone, together[::9].set_axis(alone.index), check_exact=method == "auto", atol=1e-3)


def test_one_by_one_refuses_fdr(known):
    with pytest.raises(gk.InputError, match="cannot go with --one-by-one"):
        guard(one_by_one=True, fdr=0.1).fit(known)


def test_the_batch_shows_strangers_that_are_ordinary_one_by_one():
    rng = np.random.default_rng(0)
    known, calibration, new = (rng.standard_normal((400, 20)) for _ in range(3))
    new[200:] = 0.7 * new[200:] + 0.6
    found = [gk.Guard(one_by_one=alone).fit(known, calibration).predict(new).table for alone in (False, True)]
    batch, alone = (roc_auc_score(np.arange(400) >= 200, table["score"].to_numpy()) for table in found)
    assert batch > 0.93 > 0.7 > alone


@pytest.mark.parametrize("one_by_one", [False, True])
def test_the_promise_holds_over_draws(one_by_one):
    rates = []
    for seed in range(8):
        listed = np.random.default_rng(seed).permutation(smiles("acid", 250, seed)).tolist()
        table = guard(one_by_one=one_by_one).fit(listed[:150]).predict(listed[150:] + smiles("amine", 30)).table
        rates.append(table["unknown"][:100].mean())
    assert 0.01 < np.mean(rates) < 0.07


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.slow
def test_the_promise_holds_with_few_known_graphs(one_by_one):
    rng, rates = np.random.default_rng(0), []
    graphs = gk.read_graphs([nx.gnp_random_graph(int(rng.integers(8, 25)), 0.2, seed) for seed in range(400)]).packed
    for _ in range(60):
        known, new = (
            gk.GraphSet(pd.Series(rows), graphs.take(rows), Labels.none(len(rows)))
            for rows in np.split(rng.permutation(400)[:220], [20])
        )
        rates.append(guard(one_by_one=one_by_one).fit(known).predict(new).table["unknown"].mean())
    assert 0.01 < np.mean(rates) < 0.06


def test_a_known_graphs_shape_is_measured_as_if_it_were_new():
    rows = np.random.default_rng(0).exponential(size=(12, 4)).astype(np.float32)
    rows[1:, 3] = 0
    counts = np.arange(12) % 3 + 1
    scaling = ZScores.fit(rows.repeat(counts, axis=0))
    distances = held_out_shape_distances(scaling.transform(rows), counts, scaling.deviation, RIDGE)
    for row, distance in enumerate(distances):
        others = np.delete(rows, row, axis=0)
        without = ZScores.fit(others.repeat(np.delete(counts, row), axis=0))
        scaled = without.transform(others)
        point = without.transform(rows[row])
        covariance = scaled.T @ scaled / len(others) + RIDGE * np.eye(4)
        assert distance == pytest.approx(point @ np.linalg.solve(covariance, point), 1e-3)


@pytest.mark.parametrize("method", ["auto", "mahalanobis"])
def test_replicates_among_the_known_do_not_raise_the_flags(method):
    listed = np.random.default_rng(0).permutation(smiles("acid", 400)).tolist()
    assert guard(method).fit(listed[:250] * 3).predict(listed[250:]).table["unknown"].mean() < 0.12


def test_calibration_graphs_that_are_also_known_do_not_calibrate():
    known, held_out, new = np.random.default_rng(0).standard_normal((3, 200, 8))
    with pytest.raises(gk.InputError, match="Keep the two apart"):
        gk.Guard().fit(known, known[:100])
    result = gk.Guard().fit(known, np.vstack([known, held_out])).predict(new)
    assert result.table["unknown"].mean() < 0.1
    assert "200 calibration graphs are also known" in repr(result)


def test_repeats_of_a_familiar_molecule_are_not_flagged():
    listed, strangers = smiles("acid", 300), smiles("sulfone", 30)
    fitted = guard().fit(listed[:200])
    once = fitted.predict(listed[200:] + strangers).table
    typical = listed[200 + once["p_value"][:100].argsort().iloc[50]]
    table = fitted.predict(listed[200:] + strangers + [typical] * 200).table
    assert table["unknown"][100:130].all()
    assert not table["unknown"][130:].any()
    assert table["p_value"][:130].tolist() == pytest.approx(once["p_value"].tolist(), abs=0.011)
    assert fitted.predict(strangers + [listed[7]] * 200).table.iloc[-1][
        ["nearest", "similarity", "p_value"]
    ].tolist() == [7, 1, 1]


def test_the_nearest_known_molecule_and_unreadable_rows():
    known = pd.DataFrame(
        {"id": [f"k{row}" for row in range(32)], "smiles": ["x", *smiles("acid", 30), "c1ccc2ccccc2c1CCO"]}
    )
    result = guard().fit(known).predict(["not one", "c1ccc2ccccc2c1CCCO"])
    assert result.table["nearest"][1] == "k31"
    assert 0.6 < result.table["similarity"][1] < 1
    assert result.table["problem"][0] == "unreadable: not a valid SMILES"
    assert "Known molecules: 1 of 32" in repr(result)


def test_ready_embeddings_only_rank_without_calibration():
    rng = np.random.default_rng(0)
    known, new = rng.standard_normal((200, 8)), rng.standard_normal((90, 8)) + 4 * STRANGE[:, None]
    for method in ("auto", "mahalanobis", "lof"):
        result = gk.Guard(method=method).fit(known).predict(new)
        assert roc_auc_score(STRANGE, result.table["score"].to_numpy()) > 0.98
        assert result.summary["flagged"] == 0
        assert "Pass calibration=" in repr(result)
        assert gk.Guard(method=method).fit(known[:100], known[100:]).predict(new).table["unknown"][STRANGE].all()
    with pytest.raises(gk.InputError, match="embeddings of 8 columns"):
        gk.Guard().fit(known).predict(new[:, :3])


@pytest.mark.parametrize("method", METHODS)
def test_odd_graphs_get_finite_scores(method):
    odd = [nx.Graph(), nx.empty_graph(1), nx.empty_graph(3), nx.path_graph(2)]
    for known in (odd * 8, [nx.empty_graph(1)] * 30):
        assert np.isfinite(clone(guard(method)).fit(known).predict([*odd, nx.complete_graph(9)]).table["score"]).all()


def test_too_few_known_graphs_are_said_to_be(new):
    assert "Too few known graphs to flag anything" in repr(guard().fit(new[:10]).predict(new))


def test_features_that_do_not_match_get_a_remedy(known):
    with pytest.raises(gk.InputError, match="--structure-only"):
        guard().fit(known).predict([nx.path_graph(4)])
    with pytest.raises(gk.InputError, match="needs known graphs with labels"):
        guard("aagod", {"encoder": "gin"}).fit(shapes(10).graphs)


class UnusualSize:
    """A user's own method."""

    def prepare(self, data):
        return data.sizes

    def fit(self, prepared, training_labels, rng):
        return {"usual": np.median(prepared)}

    def apply(self, state, prepared, rows):
        sizes = prepared[rows, None]
        return gk.Output(np.ones((len(rows), 1)), np.abs(sizes[:, 0] - state["usual"]), sizes)


def test_a_users_own_method_flags_and_reloads(tmp_path):
    fitted = gk.Guard(method=UnusualSize()).fit([nx.cycle_graph(size) for size in range(10, 60)])
    new = [nx.path_graph(35), nx.path_graph(200)]
    table = fitted.predict(new).table
    assert table["unknown"].tolist() == [False, True]
    fitted.save(path := tmp_path / "guard.safetensors")
    pd.testing.assert_frame_equal(gk.load(path, method=UnusualSize()).predict(new).table, table)


def test_parameters_that_change_after_fitting_leave_a_file_that_loads(known, new, tmp_path):
    fitted = guard().fit(known)
    fitted.set_params(method="lof", method_options={"encoder": "gin"}, model=object(), one_by_one=True)
    fitted.save(path := tmp_path / "guard.safetensors")
    loaded = gk.load(path)
    assert loaded.one_by_one
    pd.testing.assert_frame_equal(loaded.predict(new).table, fitted.predict(new).table)
    with pytest.raises(gk.InputError, match="cannot go with --one-by-one"):
        fitted.set_params(fdr=0.1).save(path)


@pytest.mark.parametrize("field", ["known_ids", "calibration_ids"])
def test_a_file_whose_parts_disagree_is_refused(field, known, tmp_path):
    guard().fit(known).save(path := tmp_path / "guard.safetensors")
    tree = model_file.read(path)
    tree["model"][field] = tree["model"][field][:3]
    path.write_bytes(model_file.to_bytes(tree))
    with pytest.raises(gk.InputError, match="damaged model file"):
        gk.load(path)
