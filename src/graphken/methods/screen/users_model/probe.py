"""Read node and graph embeddings out of a user's PyG model, and weigh its edges."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks

from graphken.errors import InputError
from graphken.methods.screen.encoders import Run, embeddings
from graphken.methods.screen.users_model.calling import batch_of
from graphken.methods.screen.users_model.frozen_copy import Call, FrozenCopy, digest
from graphken.methods.screen.users_model.locating import locate
from graphken.methods.screen.users_model.record import ModelRecord

GRAPHS_TO_TRY_WEIGHTS = 64


@dataclass(frozen=True, eq=False)
class Probe:
    frozen: FrozenCopy
    record: ModelRecord

    @classmethod
    def fit(
        cls,
        model: Any,
        graphs: list[Any],
        call: Call | None = None,
        node_module: str | None = None,
        graph_module: str | None = None,
    ) -> Self:
        frozen = FrozenCopy(model, call)
        taps = locate(frozen, graphs, node_module, graph_module)
        return cls(frozen, ModelRecord(digest(model), taps))

    @classmethod
    def restored(cls, model: Any, call: Call | None, record: ModelRecord) -> Self:
        frozen = FrozenCopy(model, call)
        if digest(model) != record.digest:
            raise InputError(
                "The model's weights differ from those that the guard was fitted on. Load those, or fit again."
            )
        return cls(frozen, record)

    def encoded(self, graphs: list[Any]) -> "ModelEncoded":
        return ModelEncoded(self, graphs)

    def graph_embeddings(self, graphs: list[Any]) -> np.ndarray:
        return embeddings(self.encoded(graphs), np.arange(len(graphs)))

    def embed(self, batch: Any, edge_weights: Tensor | None) -> tuple[Any, Tensor]:
        """The nodes' embeddings, if the model has any, and the graphs'."""
        taps = self.record.taps
        # PyG's explainer masks scale every message, so weights reach layers that take no edge_weight.
        if edge_weights is not None:
            set_masks(self.frozen.model, edge_weights, batch.edge_index, apply_sigmoid=False)
        try:
            traced = self.frozen.trace(batch, wanted=(taps.nodes, taps.graphs))
        finally:
            if edge_weights is not None:
                clear_masks(self.frozen.model)
        nodes = None if taps.nodes is None else traced.get(taps.nodes)
        graphs = torch.atleast_2d(traced[taps.graphs])  # A model that squeezes gives a lone graph no row.
        # PyG's pooling gives no row to empty graphs at the end of a batch.
        return nodes, nn.functional.pad(graphs, (0, 0, 0, batch.num_graphs - len(graphs)))

    def check_takes_edge_weights(self, graphs: list[Any]) -> None:
        batch = batch_of(graphs[:GRAPHS_TO_TRY_WEIGHTS])
        reason = "its edges do not pass through PyG's MessagePassing layers"
        if self.record.taps.nodes is not None:
            try:
                _, weighted = self.embed(batch, torch.ones(batch.num_edges, requires_grad=True))
                if weighted.requires_grad:
                    return
            except InputError:
                reason = "it changes the edges between its layers"
        raise InputError(
            f"aagod cannot weigh this model's edges, since {reason}. Use the method auto, mahalanobis or lof."
        )


@dataclass(frozen=True, eq=False)
class ModelEncoded:
    """An `Encoded` whose encoder is the user's model."""

    probe: Probe
    graphs: list[Any]

    def __len__(self) -> int:
        return len(self.graphs)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([graph.num_nodes or 0 for graph in self.graphs])

    def run(self, rows: np.ndarray) -> Run:
        batch = batch_of([self.graphs[row] for row in rows])
        return Run(batch.edge_index, batch.ptr.numpy(force=True), partial(self.probe.embed, batch))
