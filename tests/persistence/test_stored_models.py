"""Model files of every format version keep opening. `tests/pins` writes them and checks their answers closely."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import graphken as gk
from tests.cli.test_commands import run
from tests.pins.cases import STORED
from tests.samples import planted, write_molecules


def data_of(job):
    """The inputs are stored too, so that they do not depend on a random generator."""
    if job == "nodes":
        return gk.read_graph(STORED / "nodes.csv", STORED / "edges.csv")
    return gk.read_graphs(STORED / "molecules.csv")


@pytest.mark.parametrize("path", sorted(STORED.glob("1-*.csv")), ids=lambda path: path.stem)
def test_a_stored_model_gives_the_answer_stored_at_its_release(path):
    model, expected = gk.load(path.with_suffix(".safetensors")), pd.read_csv(path)
    table = model.predict(data_of(model.job)).table
    assert np.corrcoef(table["score"], expected["score"])[0, 1] > 0.98
    assert np.mean(table["prediction"] == expected["prediction"]) > 0.9


@pytest.mark.parametrize(
    ("fit", "data"),
    [
        (["nodes", "nodes.csv", "edges.csv"], ["nodes.csv", "edges.csv"]),
        (["graphs", "molecules.csv", "--label", "use"], ["molecules.csv"]),
        (["screen", "molecules.csv", "library.smi"], ["library.smi"]),
    ],
)
@pytest.mark.slow
def test_a_new_process_predicts_the_same_table(fit, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_molecules()
    for name, table in zip(("nodes", "edges"), planted()[:2], strict=True):
        table.to_csv(f"{name}.csv", index=False)
    assert run(*fit, "-o", "first", "--no-report") == 0
    subprocess.run(
        [sys.executable, "-m", "graphken", "predict", "first/model.safetensors", *data, "-o", "second"], check=True
    )
    pd.testing.assert_frame_equal(
        pd.read_csv("second/predictions.csv"), pd.read_csv("first/predictions.csv"), atol=1e-5
    )
    assert run("predict", "first", *data, "-o", "third", "--false-flags", 0.2) == 0
    assert json.loads(Path("third/summary.json").read_text())["false_flags"] == 0.2


def test_files_that_are_cut_changed_foreign_or_newer(tmp_path, capsys):
    whole = (STORED / "1-nodes-auto.safetensors").read_bytes()
    newer = safetensors.numpy.save({}, {"graphken": json.dumps({"version": 99, "state": {}})})
    for content, message in (
        (whole[:-100], "damaged or cut short"),
        (whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "damaged or cut short"),
        (safetensors.numpy.save({"weight": np.zeros(3)}), "is not a graphken model"),
        (b"\x80\x04pickle", "is not a graphken model"),
        (newer, "has format 99 .* Upgrade it"),
    ):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(gk.InputError, match=message):
            gk.load(tmp_path / "model")
    assert run("predict", tmp_path / "model", "x.csv", "-o", tmp_path / "out") == 2
    assert "format 99" in capsys.readouterr().err


def test_molecules_must_be_read_as_they_were_at_fitting():
    with pytest.raises(gk.InputError, match="read without --keep-salts"):
        gk.load(STORED / "1-screen-auto.safetensors").predict(gk.read_graphs(["CCO"], keep_salts=True))
