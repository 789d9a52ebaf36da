"""What the methods share that score graphs in the embedding of a frozen encoder."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from graphken.core.method import Fit, Output, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence.lof import LocalOutlierFactor
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.features.graphs.node_inputs import NodeInputs
from graphken.methods.screen import encoders
from graphken.methods.screen.base import ScreenMethod, one_class
from graphken.methods.screen.encoders import EncoderKind, NetworkEncoded
from graphken.methods.settings import Count
from graphken.nn.networks.batch import Batches
from graphken.nn.networks.training import Weights, restored, weights_of

SHRINKAGE = 1e-3  # of the covariance, which is singular if some columns of the embedding do not vary

Scorer = Mahalanobis | LocalOutlierFactor


@dataclass(frozen=True, eq=False)
class TrainedEncoder:
    weights: Weights
    class_count: int


@dataclass(frozen=True)
class EncoderMethod(ScreenMethod[NodeInputs, Fit]):
    """The data is graphs for which an encoder is trained, a user's model with its graphs, or ready embeddings."""

    scorer: Literal["mahalanobis", "lof"] = "mahalanobis"
    encoder: EncoderKind = "graphcl"
    encoder_steps: Count = 200
    references: Count = 20_000  # With more known graphs than this, the scorer is fitted on a sample.

    learned_type = NodeInputs | None

    @property
    def needs_labels(self) -> bool:
        return self.encoder in encoders.SUPERVISED

    def prepare(self, data: Any, learned: NodeInputs | None = None) -> Any:
        if not isinstance(data, PackedGraphs):
            return data
        encoders.check_sizes(self.encoder, data.sizes)
        return Batches.of(data, learned)

    def learned_in(self, prepared: Any) -> NodeInputs | None:
        return prepared.learned if isinstance(prepared, Batches) else None

    def fit_encoder(self, prepared: Any, labels: TrainingLabels, rng: np.random.Generator) -> TrainedEncoder | None:
        """None if the data comes with an encoder, or is embedded already."""
        if not isinstance(prepared, Batches):
            return None
        network = encoders.trained(self.encoder, prepared.graphs.sizes, prepared.take, labels, self.encoder_steps, rng)
        return TrainedEncoder(weights_of(network), labels.class_count)

    def encoded(self, encoder: TrainedEncoder | None, prepared: Any) -> Any:
        """An `Encoded`, or the ready embeddings."""
        if encoder is None:
            return prepared
        network = restored(
            lambda: encoders.network_of(self.encoder, prepared.width, encoder.class_count), encoder.weights
        )
        return NetworkEncoded(network, prepared.graphs.sizes, prepared.take)

    def fit_scorer(self, points: np.ndarray) -> Scorer:
        if self.scorer == "lof":
            return LocalOutlierFactor.fit(points, one_class(len(points)))
        return Mahalanobis.fit(points, one_class(len(points)), shrinkage=SHRINKAGE)


def output_of(scorer: Scorer, points: np.ndarray) -> Output:
    return Output(np.ones((len(points), 1)), np.log1p(scorer.score(points)), points)
