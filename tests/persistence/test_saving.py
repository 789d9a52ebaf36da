import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors

import graphken as gk
from graphken.methods.nodes.auto.novelty import Novelty
from graphken.persistence import model_file
from tests.pins import cases
from tests.pins.cases import STORED


def header_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()[model_file.HEADER]


def test_ids_and_words_are_not_in_the_header(tmp_path):
    for model, secrets in (
        (gk.NodeClassifier().fit(cases.accounts()), ["n0", "prairie", "t19"]),
        (gk.NodeClassifier().fit(cases.few_columns()), ["n0", "n179"]),
        (gk.GraphClassifier().fit(cases.shapes()), ["g0", "g79"]),
        (gk.Guard().fit(cases.shapes()), ["g0", "g79"]),
    ):
        model.save(tmp_path / "model")
        assert not any(json.dumps(secret) in header_of(tmp_path / "model") for secret in secrets)


def test_more_ids_than_a_header_could_hold(tmp_path):
    ids = [f"{number:0100}" for number in range(1_100_000)]
    (tmp_path / "file").write_bytes(model_file.to_bytes({"ids": ids}))
    assert model_file.read(tmp_path / "file") == {"ids": ids}


@pytest.mark.parametrize(
    "change",
    [
        {"method": "gcn"},
        {"method": "nothing"},
        {"method": cases.NearestLabel()},
        {"method_options": {"width": 3, "nothing": 1}},
        {"text_encoder": "absent", "tune_text": 5},
        {"size_plan": "huge", "device": "cuda:9", "work": Path("elsewhere")},
    ],
    ids=lambda change: next(iter(change)),
)
def test_parameters_for_the_next_fit_do_not_reach_the_file(change, tmp_path):
    model = gk.NodeClassifier(method_options=cases.NARROW_AUTO).fit(cases.measurements())
    model.set_params(**change, false_flags=0.2).save(tmp_path / "model")
    result = gk.load(tmp_path / "model").predict(cases.measurements())
    assert (result.summary["method"], result.summary["false_flags"]) == ("auto", 0.2)
    np.testing.assert_allclose(result.table["score"], model.result_.table["score"], atol=1e-5)


@pytest.mark.parametrize("change", [{"false_flags": 7}, {"false_flags": 0.1, "fdr": 0.1}, {"seed": -1}])
def test_a_model_with_unsound_parameters_is_not_saved(change, tmp_path):
    model = gk.load(STORED / "1-nodes-auto.safetensors").set_params(**change)
    with pytest.raises(gk.InputError, match=r"--false-flags|--seed"):
        model.save(tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_model_is_not_opened_as_another_method():
    with pytest.raises(gk.InputError, match="fitted with the method 'auto'"):
        gk.load(STORED / "1-nodes-auto.safetensors", method="gcn")


def test_our_own_fault_is_not_blamed_on_the_file(monkeypatch):
    model = gk.load(STORED / "1-nodes-auto.safetensors")
    monkeypatch.setattr(Novelty, "score", lambda *_: {}["fault"])
    with pytest.raises(KeyError, match="fault"):
        model.predict(cases.measurements())


@pytest.mark.parametrize("version", [1, 2])
def test_a_missing_part_is_refused_and_not_learned_again(version, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "FORMAT_VERSION", version)
    tree = model_file.read(STORED / f"{version}-nodes-scr-stages.safetensors")
    reductions = tree["learned"] if version == 1 else tree["model"]["trained"]["learned"]["by_block"]
    del reductions["text title"]["basis"]
    (tmp_path / "model").write_bytes(model_file.to_bytes(tree))
    monkeypatch.undo()
    with pytest.raises(gk.InputError, match=r"damaged model file: .*lacks 'basis'"):
        gk.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["nodes-auto-accounts", "graphs-gin-shapes", "screen-auto"])
def test_a_migrated_model_is_saved_in_the_current_format(name, tmp_path):
    case = cases.STORED_CASES[name]
    migrated = gk.load(STORED / f"1-{name}.safetensors")
    migrated.save(tmp_path / "model")
    assert json.loads(header_of(tmp_path / "model"))["version"] == model_file.FORMAT_VERSION
    pd.testing.assert_frame_equal(case.answer(gk.load(tmp_path / "model")), case.answer(migrated))


def test_changing_a_constant_leaves_a_saved_model_alone(monkeypatch):
    def scores():
        return gk.load(STORED / "1-nodes-supergat.safetensors").predict(cases.measurements()).table["score"]

    before = scores()
    for name in ("STEPS", "KEEP"):
        monkeypatch.setattr(f"graphken.evidence.propagated.{name}", 1)
    pd.testing.assert_series_equal(scores(), before)
