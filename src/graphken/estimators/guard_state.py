"""What a guard learns, and how it scores new items with that.

A guard has up to two detectors. One is the default on our own features, which always finds the nearest known items.
The other runs the chosen method, if that is not the same thing: another method, or the default on a user's model.

    The guard is given     Held-out items    The flags come from    What calibrates them
    anything               yes               the chosen method      the held-out items
    graphs                 no                the chosen method      known graphs: each left out, or a part split off
    a model and graphs     no                our own features       known graphs, each left out
    ready embeddings       no                nothing                nothing

In the last two rows a model may have been trained on the known graphs, so its scores of them would be too low.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from graphken.arrays import Hashes
from graphken.core.packed import PackedGraphs
from graphken.methods.screen.auto import Auto, Compared
from graphken.methods.screen.base import ScreenMethod
from graphken.methods.screen.detector import BatchDetector, ItemDetector, Scores
from graphken.methods.screen.familiar import CalibrationItems, Familiar
from graphken.methods.screen.inputs import Given, ItemId, Layout, layout_of
from graphken.methods.screen.users_model.record import ModelRecord
from graphken.persistence.codec import StateError

if TYPE_CHECKING:
    from graphken.methods.screen.users_model.probe import Probe

Detector = TypeVar("Detector")
FlagSource = Literal["features", "method"]  # which of the two detectors


@dataclass(frozen=True, eq=False)
class GuardState(Generic[Detector]):
    layout: Layout
    salts_kept: bool | None
    known_ids: list[ItemId]
    signatures: Hashes  # of the known and the held-out items
    notes: list[str]
    model: ModelRecord | None
    by_features: BatchDetector
    calibration_ids: list[ItemId]  # of that detector's calibration items
    by_method: Detector | None
    flags_from: FlagSource | None

    def __post_init__(self) -> None:
        known_rows = self.by_features.fitted.known_rows
        if known_rows.min() < 0 or known_rows.max() >= len(self.known_ids):
            raise StateError("a known point has no id")
        if len(self.calibration_ids) != len(self.by_features.calibration):
            raise StateError("the ids do not fit the calibration items")
        if self.layout != layout_of(self.by_features.calibration):
            raise StateError("the calibration items do not have the known items' features")
        if self.by_method is None and (self.flags_from == "method" or self.model is not None):
            raise StateError("the method's detector is missing")


class Screened(NamedTuple):
    by_features: Scores
    by_method: Scores | None
    compared: Compared  # on our own features
    edge_weights: pd.DataFrame | None  # sorted by the row of their graph


@dataclass(frozen=True, eq=False)
class Screening:
    """The parts of a guard that are code: its method, and the probe into any model."""

    method: ScreenMethod[Any, Any]
    probe: "Probe | None"

    def fit(self, familiar: Familiar, rng: np.random.Generator) -> GuardState[Any]:
        known = familiar.known
        calibration = familiar.calibration_items(rng)
        held_out = familiar.held_out is not None
        by_features = BatchDetector.fit(
            self._auto, known.items, calibration.given.items, calibration.counts, held_out, rng
        )
        return GuardState(
            layout=known.layout,
            salts_kept=known.listing.salts_kept,
            known_ids=known.ids(),
            signatures=familiar.signatures,
            notes=familiar.notes(),
            model=None if self.probe is None else self.probe.record,
            by_features=by_features,
            calibration_ids=calibration.ids,
            by_method=self._fit_method(familiar, calibration, rng) if self._has_second_detector else None,
            flags_from=self._flag_source(familiar),
        )

    def screen(self, state: GuardState[Any], new: Given, rng: np.random.Generator | None) -> Screened:
        """Without `rng`, each item is judged alone."""
        # If the method flags, our features only find the nearest known items, and need not learn from the batch.
        features_rng = None if state.flags_from == "method" else rng
        calibration_scores, compared = state.by_features.compare(self._auto, new.items, features_rng)
        by_features = Scores(calibration_scores, compared.score)
        detector = state.by_method
        if detector is None:
            return Screened(by_features, None, compared, None)

        data = self._data_for_method(new)
        by_method = detector.screen(self.method, data, rng)
        edge_weights = None
        if self.method.weighs_edges:
            edge_weights = self.method.edge_weights(detector.fitted, self.method.prepare(data, detector.learned))
        return Screened(by_features, by_method, compared, edge_weights)

    @property
    def _auto(self) -> Auto:
        """The default, with the user's settings if it is the chosen method."""
        return cast(Auto, self.method) if self.method.compares_with_batch else Auto()

    @property
    def _has_second_detector(self) -> bool:
        return self.probe is not None or not self.method.compares_with_batch

    def _model_may_have_seen(self, known: Given) -> bool:
        return self.probe is not None or not isinstance(known.items, PackedGraphs)

    def _flag_source(self, familiar: Familiar) -> FlagSource | None:
        if familiar.held_out is not None or not self._model_may_have_seen(familiar.known):
            return "method" if self._has_second_detector else "features"
        return None if self.probe is None else "features"

    def _fit_method(self, familiar: Familiar, calibration: CalibrationItems, rng: np.random.Generator) -> Any:
        known = self._data_for_method(familiar.known)
        held_out = familiar.held_out is not None
        if self.method.compares_with_batch:
            items = self._data_for_method(calibration.given) if held_out else known[calibration.rows]
            return BatchDetector.fit(self._auto, known, items, calibration.counts, held_out, rng)

        labels = familiar.known.labels()
        if held_out:
            return ItemDetector.fit(self.method, known, labels, self._data_for_method(calibration.given), rng)
        if self._model_may_have_seen(familiar.known):
            return ItemDetector.fit(self.method, known, labels, None, rng)
        split = familiar.split(rng)
        split_off = known.take(split.calibration) if len(split.calibration) else None
        return ItemDetector.fit(self.method, known.take(split.training), labels.of(split.training), split_off, rng)

    def _data_for_method(self, given: Given) -> Any:
        if self.probe is None or given.for_model is None:
            return given.items
        if self.method.compares_with_batch:
            return self.probe.graph_embeddings(given.for_model)
        return self.probe.encoded(given.for_model)
