"""Answers do not change by accident.

Run this module as a program to write the model files of a new format, and any answer that is missing. A change that
means to move an answer deletes its file in `answers` first. A released model file is never written again.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.persistence.model_file import FORMAT_VERSION
from tests.pins.cases import FRESH_CASES, STORED, STORED_CASES

ANSWERS = Path(__file__).parent / "answers"
MODEL_FILES = sorted(STORED.glob("*.safetensors"))
# These are fitted again by today's default, and their answers are those of the default that wrote them.
OF_AN_EARLIER_DEFAULT = [path for path in MODEL_FILES if path.stem.startswith("1-nodes-auto")]
REPEATABLE = [path for path in MODEL_FILES if path not in OF_AN_EARLIER_DEFAULT]
LARGELY = 0.8  # of the nodes

# Rounding differs between processors. It moves a score by less than this, and may so swap two neighbouring ranks.
SCORE_TOLERANCE = 0.005
PROBABILITY_TOLERANCE = 0.002
P_VALUE_TOLERANCE = 0.04
MEAN_P_VALUE_TOLERANCE = 0.001


def pinned_columns(table):
    names = ["prediction", "unknown", "p_value", "score", *table.filter(like="prob_")]
    return table[names].round(4)


def assert_as_pinned(table, name, slack=1):
    expected = pd.read_csv(ANSWERS / f"{name}.csv")
    assert list(pinned_columns(table)) == list(expected)
    assert table["prediction"].tolist() == expected["prediction"].tolist()
    assert table["unknown"].tolist() == expected["unknown"].tolist()
    np.testing.assert_allclose(table["score"], expected["score"], rtol=0, atol=slack * SCORE_TOLERANCE)
    np.testing.assert_allclose(table["p_value"], expected["p_value"], rtol=0, atol=P_VALUE_TOLERANCE)
    assert (table["p_value"] - expected["p_value"]).abs().mean() < slack * MEAN_P_VALUE_TOLERANCE
    for column in expected.filter(like="prob_"):
        np.testing.assert_allclose(table[column], expected[column], rtol=0, atol=slack * PROBABILITY_TOLERANCE)


def case_of(path):
    return STORED_CASES[path.stem.partition("-")[2]]


def stored_answer(path):
    case = case_of(path)
    return case.answer(gk.load(path, **case.load_with))


def fresh_answer(name):
    case = FRESH_CASES[name]
    return case.answer(case.fitted())


@pytest.mark.parametrize("path", REPEATABLE, ids=lambda path: path.stem)
def test_a_stored_model_gives_its_pinned_answer(path):
    assert_as_pinned(stored_answer(path), path.stem, case_of(path).slack)


@pytest.mark.parametrize("path", OF_AN_EARLIER_DEFAULT, ids=lambda path: path.stem)
def test_a_model_of_an_earlier_default_largely_keeps_its_classes_and_flags(path):
    result = gk.load(path).predict(case_of(path).data())
    expected = pd.read_csv(ANSWERS / f"{path.stem}.csv")
    table = result.table
    unlabelled = table["given"].isna()
    classified = unlabelled & ~table["unknown"] & ~expected["unknown"]
    assert (table["prediction"] == expected["prediction"])[~unlabelled].all()
    assert (table["prediction"] == expected["prediction"])[classified].mean() > LARGELY
    assert (table["unknown"] == expected["unknown"])[unlabelled].mean() > LARGELY
    assert "fitted again on this graph" in repr(result)


@pytest.mark.parametrize("name", FRESH_CASES)
def test_a_default_gives_its_pinned_answer(name):
    assert_as_pinned(fresh_answer(name), f"fresh-{name}", FRESH_CASES[name].slack)


def test_the_current_format_has_a_file_for_every_case():
    assert {f"{FORMAT_VERSION}-{name}" for name in STORED_CASES} <= {path.stem for path in MODEL_FILES}


def write_what_is_missing():
    for name, case in STORED_CASES.items():
        if not (path := STORED / f"{FORMAT_VERSION}-{name}.safetensors").exists():
            case.fitted().save(path)
    for path in STORED.glob("*.safetensors"):
        if not (answer := ANSWERS / f"{path.stem}.csv").exists():
            pinned_columns(stored_answer(path)).to_csv(answer, index=False)
    for name in FRESH_CASES:
        if not (answer := ANSWERS / f"fresh-{name}.csv").exists():
            pinned_columns(fresh_answer(name)).to_csv(answer, index=False)


if __name__ == "__main__":
    write_what_is_missing()
