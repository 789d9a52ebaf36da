"""The Mahalanobis distance or the local outlier factor, in the embedding of a frozen encoder."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from graphken.core.method import Output, State, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence import lof, mahalanobis
from graphken.methods.screen import encoders
from graphken.methods.screen.encoders import Encoded, OwnEncoded
from graphken.methods.settings import Count
from graphken.nn.networks.batch import Batches
from graphken.nn.networks.training import restored, weights_of

RIDGE = 1e-3


@dataclass(frozen=True)
class Plain:
    """The data is a user's model with its graphs, ready embeddings, or graphs for which an encoder is trained."""

    scorer: Literal["mahalanobis", "lof"] = "mahalanobis"
    encoder: Literal["graphcl", "joao", "gin", "ppgn"] = "graphcl"
    encoder_steps: Count = 200
    references: Count = 20_000

    def prepare(self, data: Any, learned: State | None = None) -> Any:
        if not isinstance(data, PackedGraphs):
            return data
        encoders.check_sizes(self.encoder, data.sizes)
        return Batches.of(data, learned)

    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        state: State = {}
        if isinstance(prepared, Batches):
            sizes = prepared.graphs.sizes
            network = encoders.trained(self.encoder, sizes, prepared.take, training_labels, self.encoder_steps, rng)
            state = {"encoder": weights_of(network), "classes": training_labels.class_count}
        state |= self.adapt(encoded := self.encoded(state, prepared), rng)
        rows = np.sort(rng.permutation(len(encoded))[: self.references])
        return state | {"scorer": self.fitted_scorer(self.embedded(state, encoded, rows))}

    def apply(self, state: State, prepared: Any, rows: np.ndarray) -> Output:
        points = self.embedded(state, self.encoded(state, prepared), rows)
        scorer: Any = lof if self.scorer == "lof" else mahalanobis
        return Output(np.ones((len(rows), 1)), np.log1p(scorer.score(state["scorer"], points)), points)

    def encoded(self, state: State, prepared: Any) -> Any:
        if not isinstance(prepared, Batches):
            return prepared
        network = restored(
            lambda: encoders.network_of(self.encoder, prepared.width, state["classes"]), state["encoder"]
        )
        return OwnEncoded(network, prepared.graphs.sizes, prepared.take)

    def adapt(self, encoded: Any, rng: np.random.Generator) -> State:
        """What is learned between the encoder and the scorer: here, nothing."""
        return {}

    def embedded(self, state: State, encoded: Encoded | np.ndarray, rows: np.ndarray) -> np.ndarray:
        return encoded[rows] if isinstance(encoded, np.ndarray) else encoders.embeddings(encoded, rows)

    def fitted_scorer(self, points: np.ndarray) -> State:
        return lof.fit(points) if self.scorer == "lof" else mahalanobis.fit(points, np.zeros(len(points), int), RIDGE)
