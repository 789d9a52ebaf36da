import json

import pytest

import graphken as gk
from graphken.core.size_plan import plan_for
from tests.cli.test_commands import run
from tests.pins.cases import STORED, measurements


@pytest.mark.parametrize(
    ("count", "name"),
    [(50_000, "small"), (50_001, "medium"), (199_999, "medium"), (200_000, "large"), (500_001, "huge")],
)
def test_the_size_chooses_the_plan(count, name):
    assert plan_for(count, count) == gk.SizePlan.named(name)


def test_few_classified_nodes_in_a_large_typed_graph_keep_five_folds():
    assert plan_for(600_000, 30_000).labels_for_one_fold is None


def test_a_model_that_meets_a_large_graph_changes_only_its_storage():
    small = gk.SizePlan.named("small")
    assert small.grown_to(100_000) == small
    assert vars(small.grown_to(10**6)) == vars(small) | {"half_precision": True}


def test_a_chosen_plan_is_shown_saved_and_followed(tmp_path, capsys):
    tables = STORED / "nodes.csv", STORED / "edges.csv"
    assert run("nodes", *tables, "-o", tmp_path, "--size-plan", "Huge", "--no-report") == 0
    assert "Size plan: huge" in capsys.readouterr().out
    assert json.loads((tmp_path / "summary.json").read_text())["size_plan"]["step_divisor"] == 2
    model = gk.load(tmp_path / "model.safetensors")
    assert model.predict(measurements()).facts.size_plan == gk.SizePlan.named("huge")
    assert run("nodes", *tables, "-o", tmp_path, "--size-plan", "vast") == 2
    assert "must be one of 'small'" in capsys.readouterr().err
