"""Every method away from the CPU kernels: on a GPU if there is one, or else on a CPU that acts as another device."""

import numpy as np
import pytest
import torch

import graphken as gk
from benchmarks.speed import gpu_speed
from graphken.estimators.evaluation import measures
from graphken.runtime import devices
from tests.methods.screen.test_users_models import Net, as_data
from tests.samples import planted, shapes

NODES = {
    "auto": {},
    "oodgat": {"epochs": 30},
    "supergat": {"epochs": 30, "form": "mx"},
    "gcn": {"epochs": 30, "score": "odin", "perturbation": 0.01},
    "scr-m": {
        "epochs": 20,
        "top": 0.5,
        "down": 0.5,
        "stages": 2,
        "stage_epochs": 20,
        "backbone": "gamlp-deep",
        "label_hops": 2,
        "width": 16,
        "learning_rate": 0.03,
    },
    "scr": {"epochs": 20, "top": 0.5, "down": 0.5, "backbone": "sage"},
}


@pytest.fixture
def device(monkeypatch):
    if torch.cuda.is_available():
        return "cuda"
    numpy = torch.Tensor.numpy

    def only_by_force(tensor, force=False):
        assert force, "a tensor on a device needs numpy(force=True)"
        return numpy(tensor, force=True)

    monkeypatch.setattr(devices, "checked", lambda _: "cpu:0")
    monkeypatch.setattr(devices, "has_cpu_kernel", lambda _: False)
    monkeypatch.setattr(torch, "from_numpy", lambda _: pytest.fail("from_numpy leaves a tensor on the CPU"))
    monkeypatch.setattr(torch.Tensor, "numpy", only_by_force)
    return "other"


@pytest.mark.parametrize("method", NODES)
@pytest.mark.slow
def test_node_methods(method, device):
    sample = planted((40,) * 4, labels=10)
    result = gk.NodeClassifier(method, method_options=NODES[method], device=device, score_edges=True).fit_predict(
        sample.graph()
    )
    assert measures(result, sample.truth)["accuracy"] > 0.8
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize("method", ["secl", "gcn"])
@pytest.mark.slow
def test_graph_methods(method, device):
    sample = shapes(20, 10)
    result = gk.GraphClassifier(method, method_options={"steps": 20, "width": 16}, device=device).fit_predict(
        *sample[:2]
    )
    assert measures(result, sample.truth)["accuracy"] > 0.8


@pytest.mark.parametrize("encoder", ["joao", "ppgn", None])
def test_guards(encoder, device):
    known, new = shapes(20, kinds=("ring", "ladder")), shapes(5, kinds=("wheel",))
    options = {"epochs": 1, "scorer": "lof", "encoder_steps": 2, "encoder": encoder or "graphcl"}
    guard = gk.Guard(None if encoder else Net(), "aagod", method_options=options, device=device)
    guard.fit(gk.read_graphs(known.graphs, labels=list(known.truth)) if encoder else as_data(known))
    assert np.isfinite(guard.predict(new.graphs if encoder else as_data(new)).table["score"]).all()


@pytest.mark.parametrize(
    ("name", "message"), [("cuda:99", "is not available: .* Leave out --device"), ("gpu", "must be cpu, cuda")]
)
def test_a_device_that_is_not_there(name, message):
    with pytest.raises(gk.InputError, match=message):
        gk.NodeClassifier(device=name).fit(planted().graph())


def test_the_gpu_benchmark_runs_on_a_tiny_graph():
    assert gpu_speed.layer_row("gat", 50, 400, "cpu", compiled=False)["PyG / ours"] > 0
    assert gpu_speed.full_batch(50, 400, 8, 3, "cpu")["Ours, ms"] > 0
