import json
from dataclasses import replace

import pandas as pd
import pytest

import graphken as gk
from graphken.results import wording
from tests.samples import planted


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    facts = gk.NodeClassifier().fit_predict(planted().graph()).summary
    (folder / "summary.json").write_text(json.dumps(facts))
    return gk.Summary.read(folder)


def test_one_run_is_promised_no_least_share_of_false_flags(summary):
    text = "\n".join(wording.sentences(replace(summary, false_flags_range=[0.02, 0.08])))
    assert "to calibrate, it may be as many as 8.0%." in text


def test_traits_whose_names_hold_commas_stay_apart(summary):
    traits = [{"name": "joined, days before the latest"}, {"name": "age"}]
    lines = wording.sentences(replace(summary, groups=[{"group": 1, "size": 20, "traits": traits}]))
    assert "Group 1: 20 nodes, set apart by joined, days before the latest; age" in lines


def test_a_single_isolated_node(summary):
    lines = wording.reading(replace(summary, edges=summary.edges | {"isolated_nodes": 1}))
    assert "; 1 node has none." in "\n".join(lines)


def test_views_are_named_only_where_there_are_edges(summary):
    assert "views:" in "\n".join(wording.reading(summary))
    text = "\n".join(wording.reading(replace(summary, edges=summary.edges | {"rows": 0})))
    assert "views:" not in text
    assert "linked" not in text


@pytest.mark.parametrize(("ages", "is_guess"), [(1, True), ([20, 30, 40, 50] * 15, False)])
def test_guesses_are_called_guesses(ages, is_guess):
    nodes = pd.DataFrame({"id": [f"n{row}" for row in range(60)], "label": ["a", "b", None] * 20, "age": ages})
    result = gk.NodeClassifier().fit_predict(gk.read_graph(nodes))
    assert ("classes are guesses" in repr(result)) == is_guess
