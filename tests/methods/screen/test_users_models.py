import copy

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data
from torch_geometric.utils import from_networkx, from_smiles

import graphken as gk
from graphken.methods.screen.users_model.probe import Probe
from tests.samples import shapes, smiles

STRANGE = np.arange(90) >= 60


def as_data(sample):
    graphs = map(from_networkx, sample.graphs)
    return [Data(torch.tensor([[1.0, own == "red"] for own in graph.colour]), graph.edge_index) for graph in graphs]


class Net(nn.Module):
    def __init__(self, layer=lambda inputs: pyg.GINConv(nn.Sequential(nn.Linear(inputs, 16), nn.ReLU())), inputs=2):
        super().__init__()
        self.first, self.second, self.norm = layer(inputs), layer(16), nn.BatchNorm1d(16)
        self.head = nn.Sequential(nn.Linear(16, 8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 2))

    def pooled(self, x, edge_index, batch):
        self.latest = self.second(self.norm(self.first(x.float(), edge_index)).relu(), edge_index)
        return pyg.global_add_pool(self.latest, batch)

    def forward(self, x, edge_index, batch=None):
        return self.head(self.pooled(x, edge_index, batch))


class TakesData(Net):
    def forward(self, data):
        return super().forward(data.x, data.edge_index, data.batch)


class Unusual(Net):
    def forward(self, features, links, owners):
        return super().forward(features, links, owners)


class WithDescriptors(Net):
    def __init__(self):
        super().__init__()
        self.beside, self.both = nn.Linear(2, 4), nn.Linear(20, 1)

    def forward(self, x, edge_index, batch, descriptors):
        pooled = self.pooled(x, edge_index, batch)
        return {"y": self.both(torch.cat([pooled, self.beside(descriptors)], 1).squeeze())}


class NoEmbedding(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = pyg.GCNConv(2, 1)

    def forward(self, x, edge_index, batch):
        return pyg.global_mean_pool(self.layer(x, edge_index), batch)


@pytest.fixture(scope="module")
def data():
    known = as_data(shapes(80, kinds=("ring", "ladder")))
    return known[::2], known[1::2], as_data(shapes(30, seed=1, kinds=("ring", "ladder", "wheel")))


@pytest.mark.parametrize("method", ["auto", "aagod", "mahalanobis", "lof"])
def test_a_model_is_guarded_unchanged_and_the_guard_reloads(method, data, tmp_path):
    model, (known, calibration, new) = Net(), data
    model(*(getattr(Batch.from_data_list(known), name) for name in ("x", "edge_index", "batch")))
    before = copy.deepcopy(model.state_dict())
    guard = gk.Guard(model, method).fit(known, calibration=calibration)
    result = guard.predict(new)
    assert roc_auc_score(STRANGE, result.table["score"].to_numpy()) > 0.95
    assert result.summary["flags_from"] == "model"
    assert all(torch.equal(value, model.state_dict()[name]) for name, value in before.items())
    assert all(module.training and not module._forward_hooks for module in model.modules())
    assert all(parameter.requires_grad and parameter.grad is None for parameter in model.parameters())

    guard.save(path := tmp_path / "guard.safetensors")
    pd.testing.assert_frame_equal(gk.load(path, model=model).predict(new).table, result.table)
    with pytest.raises(gk.InputError, match="weights differ"):
        gk.load(path, model=Net())
    with pytest.raises(gk.InputError, match=r"load\(path, model=...\)"):
        gk.load(path)


@pytest.mark.parametrize("method", ["auto", "lof"])
def test_without_calibration_the_model_ranks_and_our_features_flag(method, data):
    known, _, new = data
    result, own = gk.Guard(Net(), method).fit(known).predict(new), gk.Guard().fit(known).predict(new)
    assert result.table["p_value"].tolist() == own.table["p_value"].tolist()
    assert result.table["score"].tolist() != own.table["score"].tolist()
    assert "its scores only rank" in repr(result)


@pytest.mark.parametrize("layer", [pyg.GCNConv, pyg.SAGEConv, pyg.GATConv, pyg.TransformerConv, gk.nn.GATConv])
def test_embeddings_are_found_and_weights_reach_any_layer(layer, data):
    model, batch = Net(lambda inputs: layer(inputs, 16)).eval(), Batch.from_data_list(data[0])
    probe = Probe.fit(model, data[0])
    pooled = model.pooled(batch.x, batch.edge_index, batch.batch)
    torch.testing.assert_close(probe.embed(batch, None), (model.latest, pooled))
    torch.testing.assert_close(probe.embed(batch, torch.ones(batch.num_edges))[1], pooled, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(probe.embed(batch, torch.rand(batch.num_edges))[1], pooled, atol=1e-3)


def test_descriptors_count_in_the_embedding_and_in_what_is_a_copy(data):
    known, calibration, changed = (
        [graph.clone().update({"descriptors": torch.full((1, 2), value)}) for graph in graphs]
        for graphs, value in ((data[0], 0.0), (data[1], 0.0), (data[0][:1], 1000.0))
    )
    guard = gk.Guard(WithDescriptors()).fit(known, calibration)
    assert guard.predict(known[0]).summary["copies_of_known"] == 1
    result = guard.predict(changed)
    assert (result.summary["embeddings"]["graph_module"][0], result.summary["flagged"]) == ("both", 1)


def test_a_model_as_training_leaves_it(data, tmp_path):
    model, batch = Net(), Batch.from_data_list(data[0])
    expected = gk.Guard(model.eval()).fit(data[0]).predict(data[2]).table
    with (tmp_path / "log").open("w") as model.log:
        model.outputs = [model(batch.x, batch.edge_index, batch.batch)]
        pd.testing.assert_frame_equal(gk.Guard(nn.DataParallel(model)).fit(data[0]).predict(data[2]).table, expected)
    model.steps = (step for step in range(3))
    with pytest.raises(gk.InputError, match="same state_dict"):
        gk.Guard(model).fit(data[0])


def test_ways_of_calling_and_naming(data):
    known, _, new = data
    sequential = pyg.Sequential(
        "x, edge_index, batch",
        [(pyg.GCNConv(2, 8), "x, edge_index -> x"), (pyg.global_add_pool, "x, batch -> x"), nn.Linear(8, 1)],
    )
    for guard in (
        gk.Guard(TakesData()),
        gk.Guard(sequential),
        gk.Guard(Unusual(), call=lambda model, batch: model(batch.x, batch.edge_index, batch.batch)),
    ):
        assert len(guard.fit(known).predict(new[0]).table) == 1
    found = gk.Guard(Net(), node_module="first", graph_module="head.0").fit(known).predict(new).summary["embeddings"]
    assert (found["node_module"][0], found["graph_module"][0]) == ("first", "head.0")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gk.Guard(Unusual()), "call=lambda model, batch"),
        (lambda: gk.Guard(NoEmbedding()), "graph_module="),
        (lambda: gk.Guard(Net(), graph_module="tail"), "the model's modules are 'first'"),
        (lambda: gk.Guard(Net(inputs=5)), "features it was trained on"),
    ],
)
def test_messages_say_what_to_pass(make, message, data):
    with pytest.raises(gk.InputError, match=message):
        make().fit(data[0])


def test_molecules_reach_the_model_through_the_users_function():
    listed, model = smiles("acid", 120), Net(inputs=9)
    with pytest.raises(gk.InputError, match="from_smiles="):
        gk.Guard(model).fit(listed)

    def featurise(text):
        return None if "Br" in text else from_smiles(text)

    guard = gk.Guard(model, "aagod", from_smiles=featurise).fit(listed[:60], listed[60:])
    result = guard.predict(["CBr", "x", *smiles("sulfone", 5)])
    assert result.table["unknown"].tolist() == [False, False, *[True] * 5]
    assert "from_smiles failed" in result.table["problem"][0]
    bonds = result.edges.groupby("id").size()
    assert bonds.to_dict() == {
        row + 2: from_smiles(text).num_edges // 2 for row, text in enumerate(smiles("sulfone", 5))
    }
    assert result.edges["weight"].between(0, 2).all()
