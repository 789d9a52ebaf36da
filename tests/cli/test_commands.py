import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import graphken as gk
from graphken.cli import main
from tests.samples import planted

NODES = ["nodes", "nodes.csv", "edges.csv", "-o", "out"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = planted()
    sample.nodes.to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)
    return sample


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code


def append(name, line):
    Path(name).write_text(Path(name).read_text() + line + "\n")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_command_agrees_with_python(data, capsys):
    assert run(*NODES, "--no-report", "--threads", 1, "--fdr", 0.2, "--set", "steps=5") == 0
    assert set(contents("out")) == {"predictions.csv", "summary.json", "model.safetensors", "label_next.csv"}
    expected = gk.NodeClassifier(fdr=0.2, method_options={"steps": 5}, threads=1).fit_predict(data.graph()).table
    written, summary = pd.read_csv("out/predictions.csv", dtype=str), json.loads(Path("out/summary.json").read_text())
    assert written["prediction"].tolist() == expected["prediction"].tolist()
    assert set(written["unknown"]) == {"true", "false"}
    assert (summary["settings"]["steps"], summary["fdr"], summary["columns"]["nodes"]["x0"]) == (5, 0.2, "number")
    assert f"\n{summary['flagged']} of 540" in capsys.readouterr().out


BAD_INPUTS = {
    "no column 'topic'": (lambda: None, ["--label", "topic"]),
    "no column 'id'": (lambda: Path("nodes.csv").write_text("name,label\na,b\n"), []),
    "--missing-nodes": (lambda: append("edges.csv", "n0,stranger"), []),
    "'twin' has two labels": (lambda: append("nodes.csv", "twin,c0\ntwin,c1"), []),
    "'n1' has two labels": (lambda: Path("l.csv").write_text("id,label\nn1,a\nn1,b\n"), ["--labels", "l.csv"]),
    "edges.csv is empty": (lambda: Path("edges.csv").write_text(""), []),
    "No such file": (lambda: Path("nodes.csv").unlink(), []),
    "needs two classes. Use --method auto": (
        lambda: Path("l.csv").write_text("id,label\nn1,a\nn2,a\n"),
        ["--labels", "l.csv", "--method", "gcn"],
    ),
    "NaN or infinite value at row 0": (lambda: np.save("x.npy", np.full((600, 2), np.nan)), ["--features", "x.npy"]),
    "NaN or infinite": (lambda: sparse.save_npz("x.npz", sparse.eye_array(600) * np.inf), ["--features", "x.npz"]),
    "599 rows but there are 600": (lambda: np.save("x.npy", np.ones((599, 2))), ["--features", "x.npy"]),
    "no method 'best'": (lambda: None, ["--method", "best"]),
    "is not available": (lambda: None, ["--device", "cuda:99"]),
    "KEY=VALUE": (lambda: None, ["--set", "steps"]),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_gets_one_message_and_status_2(message, data, capsys):
    spoil, options = BAD_INPUTS[message]
    spoil()
    assert run(*NODES, *options) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("out").exists()


def test_a_failed_write_leaves_the_earlier_output(data, monkeypatch):
    assert run(*NODES) == 0
    before, write = contents("out"), Path.write_bytes

    def fills_up(path, content):
        if path.name == "model.safetensors":
            raise OSError(28, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    assert run(*NODES, "--seed", 1) == 2
    assert contents("out") == before


def test_a_new_run_removes_our_stale_file_and_keeps_the_users(data):
    assert run(*NODES, "--score-edges") == 0
    assert len(pd.read_csv("out/edge_scores.csv")) == len(data.edges)
    assert run(*NODES) == 0
    assert "edge_scores.csv" not in contents("out")
    Path("out/edge_scores.csv").write_text("mine")
    assert run(*NODES) == 0
    assert contents("out")["edge_scores.csv"] == b"mine"


def test_ids_return_as_typed_and_formulas_stay_text(data):
    append("nodes.csv", '007\n1e5\nNA\n-3.5e-2\n@ada\n=1+1\n@SUM(A1)\n"a, ""b"""')
    assert run(*NODES) == 0
    ids = pd.read_csv("out/predictions.csv", dtype=str, keep_default_na=False)["id"].tolist()
    assert ids[600:] == ["007", "1e5", "NA", "-3.5e-2", "@ada", "'=1+1", "'@SUM(A1)", 'a, "b"']


def test_evaluate(data, capsys):
    assert run("evaluate", "nodes.csv", "edges.csv", "--hide", "c2", "-o", "out") == 0
    assert json.loads(Path("out/evaluation.json").read_text())[0]["unknown_classes"] == "c2"
    assert "AUROC" in capsys.readouterr().out


def test_the_truth_is_read_with_the_same_options(data):
    names = {"id": "customer", "label": "segment"}
    pd.read_csv("nodes.csv").rename(columns=names).to_csv("own.csv", index=False)
    truth = pd.DataFrame({"customer": data.nodes["id"], "segment": data.truth})
    truth.mask((truth == "c0").assign(customer=False)).to_csv("truth.csv", index=False, na_rep="NA")
    options = ("--id", "customer", "--label", "segment", "--unlabelled", "NA", "--truth", "truth.csv", "-o", "out")
    assert run("evaluate", "own.csv", "edges.csv", *options) == 0
    assert json.loads(Path("out/evaluation.json").read_text())[0]["unknown_classes"] == "c3"


def test_demo_writes_its_inputs_but_never_over_the_users(data, capsys):
    assert run("demo", "-o", ".") == 2
    assert run("demo", "-o", "demo") == run("demo", "-o", "demo") == 0
    assert "of the sevens, eights and nines" in capsys.readouterr().out
    assert run("evaluate", "demo/nodes.csv", "demo/edges.csv", "--truth", "demo/truth.csv", "-o", "out") == 0
    assert json.loads(Path("out/evaluation.json").read_text())[0]["auroc"] > 0.9


def test_paper_titles_with_hidden_fields(real_data, tmp_path):
    folder = real_data / "text" / "citeseer_m10"
    nodes = pd.read_csv(folder / "nodes.csv")
    nodes[nodes["label"] < 5].groupby("label").sample(30, random_state=0).to_csv(tmp_path / "labels.csv", index=False)
    assert (
        run("nodes", folder / "nodes.csv", folder / "edges.csv", "--labels", tmp_path / "labels.csv", "-o", tmp_path)
        == 0
    )
    assert (
        roc_auc_score((nodes["label"] >= 5).to_numpy(), pd.read_csv(tmp_path / "predictions.csv")["score"].to_numpy())
        > 0.8
    )
