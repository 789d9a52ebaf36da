import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric import EdgeIndex
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.utils import to_torch_csc_tensor

import graphken as gk
from tests.samples import assert_same_gradients, edge_lists

NAMES = ["GATConv", "GATv2Conv", "SuperGATConv"]
SHARED_OPTIONS = {
    "concat": st.booleans(),
    "bias": st.booleans(),
    "add_self_loops": st.booleans(),
    "negative_slope": st.sampled_from([0.2, 0.0, 1.5]),
}


def twins(name, *arguments, **options):
    torch.manual_seed(0)
    theirs, ours = getattr(pyg, name)(*arguments, **options), getattr(gk.nn, name)(*arguments, **options)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    ours.load_state_dict(theirs.state_dict())
    theirs.load_state_dict(ours.state_dict())
    return ours, theirs


def assert_same(ours, theirs, found, expected, inputs):
    assert_same_gradients(found, expected, [*inputs, *ours.parameters()], [*inputs, *theirs.parameters()])


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize(("heads", "width"), [(1, 16), (3, 7), (4, 32)])
@given(edge_lists(), st.fixed_dictionaries(SHARED_OPTIONS | {"residual": st.booleans()}), st.booleans())
def test_equals_pyg(name, heads, width, graph, options, share):
    count, _, pairs = graph
    ours, theirs = twins(name, 5, width, heads, **options, **({"share_weights": share} if "v2" in name else {}))
    x = torch.randn(count, 5, requires_grad=True)
    assert_same(ours, theirs, [ours(x, pairs)], [theirs(x, pairs)], [x])


@pytest.mark.parametrize("name", NAMES[:2])
@given(edge_lists(bipartite=True), st.fixed_dictionaries(SHARED_OPTIONS), st.sampled_from(["mean", "max", 0.5]))
def test_bipartite_with_edge_features_and_attention_weights(name, graph, options, fill):
    sources, targets, pairs = graph
    if options["add_self_loops"] and isinstance(fill, str):  # PyG's own fill fails past the smaller side.
        pairs[1] %= min(sources, targets)
    ours, theirs = twins(name, (5, 3), 7, 3, edge_dim=2, fill_value=fill, residual=True, **options)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((sources, 5), (targets, 3), (pairs.shape[1], 2))]
    (out, (listed, attention)), (expected, (expected_list, expected_attention)) = (
        layer(tuple(inputs[:2]), pairs, inputs[2], return_attention_weights=True) for layer in (ours, theirs)
    )
    assert torch.equal(listed, expected_list)
    assert_same(ours, theirs, [out, attention], [expected, expected_attention], inputs)


def test_targets_without_features_are_counted_by_size():
    ours, theirs = twins("GATConv", (5, 5), 7, 3, add_self_loops=False)
    x, pairs = torch.randn(4, 5), torch.tensor([[0, 1, 3], [0, 0, 1]])
    torch.testing.assert_close(ours((x, None), pairs, size=(4, 6)), theirs((x, None), pairs, size=(4, 6)))


@pytest.mark.parametrize("form", ["MX", "SD"])
@pytest.mark.parametrize(("heads", "width"), [(3, 7), (8, 8)])
@given(edge_lists(), st.fixed_dictionaries(SHARED_OPTIONS))
def test_supergat_and_its_edge_loss_equal_pyg(form, heads, width, graph, options):
    count, _, pairs = graph
    ours, theirs = twins("SuperGATConv", 5, width, heads, attention_type=form, **options)
    x, negatives = torch.randn(count, 5, requires_grad=True), torch.randint(count, (2, 9))
    found, expected = ([layer(x, pairs, negatives), layer.get_attention_loss()] for layer in (ours, theirs))
    assert_same(ours, theirs, found, expected, [x])


@pytest.mark.parametrize("name", NAMES)
def test_other_number_types_and_edge_containers(name):
    ours, theirs = (layer.eval() for layer in twins(name, 5, 7, 3))
    x, pairs = torch.randn(9, 5), torch.randint(9, (2, 30))
    expected = theirs(x, pairs)
    with torch.inference_mode():
        for edges in (pairs.int(), EdgeIndex(pairs), pairs.T.contiguous().T, pairs.clone()):
            torch.testing.assert_close(ours(x, edges), expected)
    torch.testing.assert_close(ours.double()(x.double(), pairs), theirs.double()(x.double(), pairs))


def test_a_sparse_adjacency_goes_through_pyg():
    ours, theirs = twins("GATConv", 5, 7, 3)
    x, matrix = torch.randn(9, 5), to_torch_csc_tensor(torch.randint(9, (2, 30)), size=(9, 9)).t()
    torch.testing.assert_close(ours(x, matrix), theirs(x, matrix))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("argument", [{"aggr": "max"}, {"flow": "target_to_source"}, {"decomposed_layers": 2}])
def test_unsupported_arguments_are_refused_by_name(name, argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        getattr(gk.nn, name)(4, 4, **argument)


def test_the_output_may_be_changed_in_place():
    ours, theirs = twins("GATConv", 5, 32, 4)
    x, pairs = torch.randn(9, 5), torch.randint(9, (2, 30))
    assert_same(ours, theirs, [ours(x, pairs).relu_()], [theirs(x, pairs).relu_()], [])


@pytest.mark.parametrize("v2", [False, True])
def test_accelerate_keeps_outputs_and_parameters_on_batches(v2):
    model = pyg.GAT(5, 21, num_layers=2, heads=3, v2=v2).eval()
    original, parameters = copy.deepcopy(model), list(model.parameters())
    assert gk.nn.accelerate(model) is model
    assert {type(layer) for layer in model.convs} == {gk.nn.GATv2Conv if v2 else gk.nn.GATConv}
    assert all(new is old for new, old in zip(model.parameters(), parameters, strict=True))
    for _ in range(3):
        batch = Batch.from_data_list([Data(torch.randn(n, 5), torch.randint(n, (2, 2 * n))) for n in (1, 4, 9)])
        torch.testing.assert_close(copy.deepcopy(model)(batch.x, batch.edge_index), original(batch.x, batch.edge_index))


def test_accelerate_leaves_what_it_cannot_keep_the_same():
    class Custom(pyg.GATConv):
        def message(self, x_j, alpha):
            return x_j

    model = torch.nn.ModuleDict({"own": Custom(4, 4), "largest": pyg.GATConv(4, 4, aggr="max")})
    with pytest.warns(UserWarning, match="Left (own|largest) on PyG") as caught:
        gk.nn.accelerate(model)
    assert len(caught) == 2
    assert not any(isinstance(layer, gk.nn.GATConv) for layer in model.values())


def test_lazy_layers_in_a_typed_model():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = gk.nn.GATConv((-1, -1), 7, 3, add_self_loops=False)

        def forward(self, x, edge_index):
            return self.layer(x, edge_index)

    data = HeteroData({"user": {"x": torch.randn(4, 3)}, "item": {"x": torch.randn(6, 5)}})
    data["user", "buys", "item"].edge_index = data["item", "sold", "user"].edge_index = torch.randint(4, (2, 12))
    out = pyg.to_hetero(Model(), data.metadata())(data.x_dict, data.edge_index_dict)
    assert (out["user"].shape, out["item"].shape) == ((4, 21), (6, 21))


@pytest.mark.parametrize("name", [*NAMES, "OODGATConv"])
def test_inside_a_compiled_model(name):
    layer, x, pairs = getattr(gk.nn, name)(5, 7, 3).eval(), torch.randn(9, 5), torch.randint(9, (2, 30))
    compiled = torch.compile(lambda x: layer(x, pairs).relu(), backend="eager")
    torch.testing.assert_close(compiled(x), layer(x, pairs).relu())


def test_explainer_masks_reach_an_accelerated_model():
    model, x, pairs, masks = pyg.GAT(5, 21, 2, heads=3), torch.randn(9, 5), torch.randint(9, (2, 30)), []
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    for version in (copy.deepcopy(model), gk.nn.accelerate(model)):
        torch.manual_seed(0)
        masks.append(Explainer(version, GNNExplainer(3), "model", config, edge_mask_type="object")(x, pairs).edge_mask)
    torch.testing.assert_close(*masks)
