import numpy as np
import pandas as pd
import pytest

import graphken as gk
from benchmarks.__main__ import parse
from benchmarks.data import datasets, draws, node_tasks, tables
from benchmarks.peers import answers
from benchmarks.peers.plain_baselines import BASELINES
from benchmarks.peers.plain_features import payment_aggregates
from benchmarks.quality import label_curve, promise, published_protocols, real_tables
from graphken.estimators.evaluation import measures
from graphken.methods.nodes import METHODS
from graphken.methods.settings import configured
from tests.samples import planted


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    data = planted(columns=40, apart=0.5)
    data.nodes.assign(label=data.truth).to_csv(folder / "nodes.csv", index=False)
    data.edges.to_csv(folder / "edges.csv", index=False)
    return str(folder)


@pytest.fixture(scope="module")
def task(dataset):
    return node_tasks.draw_share(dataset, node_tasks.classes_by_size(dataset)[:-1], 0.35, seed=0)


def test_the_suites_measure_as_evaluate_does(dataset, task):
    answer, _ = answers.ask(dataset, task, "auto", "default", seed=0)
    expected = measures(gk.NodeClassifier().fit_predict(task.graph, task.labels), task.truth)
    judged = answers.judge(task, answer)
    for name in ("auroc", "accuracy", "false_flags", "unknowns_found"):
        assert judged[name] == pytest.approx(expected[name])


@pytest.mark.parametrize("method", BASELINES)
def test_a_baseline_beats_chance(method, dataset, task):
    setting = next(iter(BASELINES[method].settings))
    answer, _ = answers.ask(dataset, task, method, setting, seed=0)
    assert answers.judge(task, answer)["auroc"] > 0.6


def test_payments_are_summed_up_by_direction():
    payments = pd.DataFrame({"source": 0, "target": [1, 1, 2], "amount": [10.0, 20.0, 60.0], "date": "2020-01-01"})
    money_out, money_in = np.hsplit(payment_aggregates(payments, 4), 2)
    assert money_out[0, :6].tolist() == [2, 3, 90, 30, 10, 60]
    assert money_in[1, :6].tolist() == [1, 2, 30, 15, 10, 20]
    assert not money_in[[0, 3]].any()


def test_the_error_ratio_is_to_the_best_complete_setting():
    aurocs = {
        ("auto", "default"): [0.94, 0.96],
        ("peer:svm", "weak"): [0.95, 0.65],
        ("peer:svm", "strong"): [0.9, 0.9],
        ("peer:nearest", "unfinished"): [0.99],
    }
    rows = [
        {"dataset": dataset, "method": method, "setting": setting, "auroc": auroc}
        for dataset in tables.TABLES
        for (method, setting), by_class in aurocs.items()
        for auroc in by_class
    ]
    table = real_tables.tables(pd.DataFrame(rows).assign(scenario="development", share=0.35, accuracy=1.0))
    mean = table["tables-development"].loc[("35%", "Mean")]
    assert mean.to_dict() == pytest.approx({"auto": 95, "Linear SVM": 90, "Error ratio, auto": "0.50"})


def test_development_jobs_hide_no_class_that_is_set_aside(real_data):
    options = parse(["real_tables", "--datasets", "flights_region", "--scenarios", "development", "--full"])
    hidden = {job.key["hidden"] for suite in (real_tables, label_curve) for job in suite.jobs(options)}
    assert hidden == set(tables.hidden_classes("flights_region").development)


def test_the_leave_out_split_of_cora(real_data):
    split = published_protocols.leave_out_split("cora", seed=0)
    assert len(split.training) == 60
    assert split.tested.sum() == 316 + 986  # known test nodes, and all of classes 0 to 2
    assert not split.tested[split.training].any()


@pytest.mark.parametrize("seed", range(published_protocols.DRAWS))
def test_minesweepers_labels_are_a_fair_half(seed, real_data):
    task = published_protocols.minesweeper_task(seed)
    features = datasets.load("minesweeper").features
    assert features[pd.notna(task.labels)].mean(axis=0) == pytest.approx(features.mean(axis=0), abs=0.03)
    assert np.sum(task.labels == published_protocols.MINE) == pytest.approx(1000, abs=100)


@pytest.mark.parametrize("labelling", ["equal", "degree"])
def test_flags_at_an_fdr_are_those_of_a_fit_with_it(labelling, dataset):
    task = draws.draw(dataset, "half", 0, labelling)
    method = configured("auto", None, METHODS)
    shared = promise.prepared_once(method)
    by_rate = gk.NodeClassifier(shared).fit_predict(task.graph, task.labels).table
    by_fdr = gk.NodeClassifier(fdr=0.2).fit_predict(task.graph, task.labels).table
    assert by_fdr["unknown"].any()
    np.testing.assert_array_equal(promise.flags_at_fdr(by_rate, 0.2), by_fdr["unknown"])
    assert shared.applies_in_threads == method.applies_in_threads
    assert shared.prepare(None) is shared.prepare(None)
