import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphken as gk
from tests.cli.test_commands import run
from tests.samples import write_molecules


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_molecules()


def test_graphs_agrees_with_python(capsys):
    assert run("graphs", "molecules.csv", "--label", "use", "-o", "out") == 0
    expected = gk.GraphClassifier().fit_predict(gk.read_graphs("molecules.csv", label="use")).table
    written = pd.read_csv("out/predictions.csv")
    assert written["prediction"].tolist() == expected["prediction"].tolist()
    assert np.allclose(written["p_value"], gk.load("out/model.safetensors").predict("molecules.csv").table["p_value"])
    assert "200 molecules, 75 of them labelled in 3 classes" in capsys.readouterr().out


def test_labels_by_row_number_are_refused_once_the_rows_have_moved(capsys):
    assert run("graphs", "molecules.csv", "--label", "use", "-o", "out") == 0
    again = ("graphs", "molecules.csv", "--labels", "out/label_next.csv", "-o", "again")
    assert run(*again) == 0
    pd.read_csv("molecules.csv").sort_values("smiles").to_csv("molecules.csv", index=False)
    assert run(*again) == 2
    assert "that row now holds another molecule" in capsys.readouterr().err
    assert run("predict", "out", "library.smi", "--label", "use", "-o", "later") == 0


def test_screen_takes_a_column_that_only_one_file_has():
    pd.read_csv("molecules.csv").dropna().rename(columns={"smiles": "structure"}).to_csv("known.csv", index=False)
    options = ["--smiles", "structure", "--ignore", "use", "--method", "aagod", "--set", "encoder_steps=5"]
    assert run("screen", "known.csv", "library.smi", "-o", "out", *options) == 0
    assert json.loads(Path("out/summary.json").read_text())["known"] == 75
    assert list(pd.read_csv("out/edge_scores.csv").columns) == ["id", "source", "target", "weight"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["graphs", "molecules.csv"], "No molecule has a label"),
        (["graphs", "absent.sdf"], "Cannot read absent.sdf"),
        (["screen", "molecules.csv", "library.smi", "--one-by-one", "--fdr", "0.1"], "cannot go with"),
        (["screen", "molecules.csv", "molecules.csv", "--smiles", "structure"], "has no column 'structure'"),
        (["screen", "molecules.csv", "library.smi", "--labels", "molecules.csv"], "uses no --labels"),
        (["evaluate", "molecules.csv", "--directed"], "does not apply to whole graphs"),
    ],
)
def test_bad_input_exits_with_2(arguments, message, capsys):
    assert run(*arguments, "-o", "out") == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_the_default_loads_no_network_library():
    code = (
        "import sys, graphken as gk; gk.GraphClassifier().fit(gk.read_graphs('molecules.csv', label='use'));"
        "gk.Guard().fit('molecules.csv').predict('library.smi');"
        "assert not {'torch', 'numba', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
