"""Read node and graph embeddings out of a user's PyG model, and weigh its edges. The model itself is never run."""

import copy
import hashlib
import inspect
import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import MessagePassing

from graphken.errors import InputError, listing, reason_of
from graphken.methods.screen.encoders import Run
from graphken.runtime import devices


class Tap(NamedTuple):
    """A tensor that passes in or out of a module, on one of its calls."""

    module: str
    side: str
    call: int


def _unwrapped(model: nn.Module) -> nn.Module:
    """The network within torch.compile or a parallel wrapper."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(model.module)
    return _unwrapped(model.get_submodule("_orig_mod")) if hasattr(model, "_orig_mod") else model


def _members(value: Any) -> list[Any]:
    return list(value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else [value])


def _copied(model: nn.Module) -> nn.Module:
    """Outputs kept from training and open files cannot be copied, so the copy shares them."""
    kept = [member for module in model.modules() for value in vars(module).values() for member in _members(value)]
    shared: dict[int, Any] = {id(own): own.detach() for own in kept if isinstance(own, Tensor) and not own.is_leaf}
    try:
        return copy.deepcopy(model, shared | {id(own): own for own in kept if isinstance(own, io.IOBase)})
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"The guard runs a copy of the model, which cannot be made: {reason_of(error)}. "
            "Pass a new instance with the same state_dict."
        ) from error


def digest(model: nn.Module) -> str:
    found = hashlib.sha256()
    for name, tensor in sorted(_unwrapped(model).state_dict().items()):
        if type(tensor) is Tensor:
            found.update(
                name.encode()
                + tensor.cpu().to_dense().reshape(-1).contiguous().view(torch.uint8).numpy(force=True).tobytes()
            )
    return found.hexdigest()


class Probe:
    """Works on a frozen copy, so that the user's model keeps its weights, buffers, hooks and mode."""

    def __init__(self, model: Any, call: Callable[[Any, Any], Any] | None, taps: dict[str, Any] | None = None) -> None:
        if not isinstance(model, nn.Module):
            raise InputError(f"model must be a torch module, not {type(model).__name__}. Ready embeddings go to fit.")
        self.model = _copied(_unwrapped(model)).to(devices.name()).eval().requires_grad_(False)
        self.call, self.taps = call or _call_by_names, {role: tap and Tap(*tap) for role, tap in (taps or {}).items()}
        self.seen: list[tuple[Tap, Tensor]] = []
        self.calls = Counter[str]()
        for name, module in self.model.named_modules():
            module.register_forward_hook(partial(self._record, name))

    def _record(self, name: str, _: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        for side, value in (("input", inputs), ("output", output)):
            value = next(iter(_members(value)), None)
            tap = Tap(name, side, self.calls[name])
            if isinstance(value, Tensor) and value.is_floating_point() and (not self.taps or tap in self.taps.values()):
                self.seen.append((tap, value.clone() if self.taps else value))  # A later step may work in place.
        self.calls[name] += 1

    def _trace(self, batch: Any) -> list[tuple[Tap, Tensor]]:
        self.seen, self.calls = [], Counter[str]()
        try:
            self.call(self.model, batch.clone())
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model failed on a batch of these graphs ({type(error).__name__}: {error}). Check that they have "
                "the features it was trained on, or say how to run it: call=lambda model, batch: model(...)."
            ) from error
        return self.seen

    def locate(self, graphs: list[Any], node_module: str | None, graph_module: str | None) -> None:
        """The nodes' embedding leaves the last message-passing layer. The graphs' is the first one after that."""
        modules = dict(self.model.named_modules())
        for option, name in (("node_module", node_module), ("graph_module", graph_module)):
            if name is not None and name not in modules:
                raise InputError(f"{option} is {name!r}, but the model's modules are {listing(list(modules)[1:], 20)}.")
        # Seven of the larger graphs, so that rows of nodes and rows of graphs differ in number.
        batch = _batch((sorted(graphs[:500], key=lambda graph: -(graph.num_nodes or 0)) * 7)[:7])
        for layer in filter(lambda module: isinstance(module, MessagePassing), modules.values()):
            layer.requires_grad_()  # This marks what comes of the graph, and not of descriptors beside it.
        with torch.enable_grad():
            seen = [(tap, value) for tap, value in self._trace(batch) if value.dim() == 2]
        self.model.requires_grad_(False)
        nodes = [
            place for place, (tap, value) in enumerate(seen) if len(value) == batch.num_nodes and tap.side == "output"
        ]
        passed = [place for place in nodes if isinstance(modules[seen[place][0].module], MessagePassing)]
        wide = [place for place, (_, value) in enumerate(seen) if len(value) == 7 and value.shape[1] > 1]
        after = [place for place in wide if place > max(passed, default=-1)]
        found = {
            "node_module": [p for p in nodes if seen[p][0].module == node_module] if node_module else passed or nodes,
            "graph_module": [p for p in wide if seen[p][0][:2] == (graph_module, "output")]
            if graph_module
            else ([p for p in after if seen[p][1].requires_grad] or after)[:1] or wide,
        }
        for option, name in (("node_module", node_module), ("graph_module", graph_module)):
            if not found[option] and (name or option == "graph_module"):
                raise InputError(
                    (
                        f"The module {name!r} gives no matrix"
                        if name
                        else "No module of the model takes or gives a matrix"
                    )
                    + f" with a row per {option.removesuffix('_module')}. Name one with {option}= (the modules "
                    f"are {listing(list(modules)[1:], 20)}), or pass ready embeddings to Guard().fit."
                )
        self.taps = {option: seen[places[-1]][0] if places else None for option, places in found.items()}

    def embed(self, batch: Any, weights: Tensor | None) -> tuple[Any, Tensor]:
        """PyG's explainer masks scale every message, so weights reach layers that take no edge_weight."""
        if weights is not None:
            set_masks(self.model, weights, batch.edge_index, apply_sigmoid=False)
        try:
            seen = dict(self._trace(batch))
        finally:
            if weights is not None:
                clear_masks(self.model)
        # A model that squeezes gives a lone graph no row.
        return seen.get(self.taps["node_module"]), torch.atleast_2d(seen[self.taps["graph_module"]])

    def check_edges_count(self, graphs: list[Any]) -> None:
        batch, reason = _batch(graphs[:64]), "its edges do not pass through PyG's MessagePassing layers"
        weights = torch.ones(batch.num_edges, requires_grad=True)
        try:
            if self.taps["node_module"] and self.embed(batch, weights)[1].requires_grad:
                return
        except InputError:
            reason = "it changes the edges between its layers"
        raise InputError(
            f"aagod cannot weigh this model's edges, since {reason}. Use the method auto, mahalanobis or lof."
        )


@dataclass(frozen=True, eq=False)
class ModelEncoded:
    probe: Probe
    graphs: list[Any]

    def __len__(self) -> int:
        return len(self.graphs)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([graph.num_nodes or 0 for graph in self.graphs])

    def run(self, rows: np.ndarray) -> Run:
        batch = _batch([self.graphs[row] for row in rows])
        return Run(batch.edge_index, batch.ptr.numpy(force=True), partial(self._embed, batch))

    def _embed(self, batch: Any, weights: Tensor | None) -> tuple[Tensor, Tensor]:
        nodes, graphs = self.probe.embed(batch, weights)
        # PyG's pooling gives no row to empty graphs at the end of a batch.
        return nodes, nn.functional.pad(graphs, (0, 0, 0, batch.num_graphs - len(graphs)))


def _batch(graphs: list[Any]) -> Any:
    shared = set.intersection(*(set(graph.keys()) for graph in graphs))  # New graphs often lack a y.
    try:
        with torch.device(graphs[0].edge_index.device if "edge_index" in shared else "cpu"):
            batch = Batch.from_data_list(graphs, exclude_keys=list(set(graphs[0].keys()) - shared))
        return batch.to(devices.name())
    except (KeyError, RuntimeError, TypeError) as error:
        raise InputError(
            f"These graphs cannot be put in one batch ({error}). Give them all the same features."
        ) from error


def _call_by_names(model: Any, batch: Any) -> Any:
    """forward(data), or a forward whose arguments are named as the batch's attributes are."""
    parameters = [
        p
        for p in inspect.signature(model.forward).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    needed = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    if len(needed) == 1 and (needed[0] == "batch" or needed[0] not in batch):
        return model(batch)
    if not parameters and hasattr(model, "signature"):  # PyG's Sequential
        return model(*(getattr(batch, name, None) for name in model.signature.param_dict))
    if absent := [name for name in needed if not hasattr(batch, name)]:
        raise InputError(
            f"The model's forward takes {listing(absent)}, which the graphs do not have. "
            "Say how to run it: call=lambda model, batch: model(batch.x, batch.edge_index, batch.batch)."
        )
    return model(**{p.name: getattr(batch, p.name) for p in parameters if p.name in needed or p.name in batch})
