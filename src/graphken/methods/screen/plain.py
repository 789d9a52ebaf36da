"""The Mahalanobis distance or the local outlier factor, in the embedding of a frozen encoder."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphken.core.method import Output, TrainingLabels
from graphken.methods.screen.base import sampled_rows
from graphken.methods.screen.encoder_method import EncoderMethod, Scorer, TrainedEncoder, output_of
from graphken.methods.screen.encoders import Encoded, embeddings


@dataclass(frozen=True, eq=False)
class PlainFit:
    encoder: TrainedEncoder | None
    scorer: Scorer


@dataclass(frozen=True)
class Plain(EncoderMethod[PlainFit]):
    fit_type = PlainFit

    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> PlainFit:
        encoder = self.fit_encoder(prepared, training_labels, rng)
        rows = sampled_rows(len(prepared), self.references, rng)
        return PlainFit(encoder, self.fit_scorer(_points(self.encoded(encoder, prepared), rows)))

    def apply(self, state: PlainFit, prepared: Any, rows: np.ndarray) -> Output:
        return output_of(state.scorer, _points(self.encoded(state.encoder, prepared), rows))


def _points(encoded: Encoded | np.ndarray, rows: np.ndarray) -> np.ndarray:
    return encoded[rows] if isinstance(encoded, np.ndarray) else embeddings(encoded, rows)
