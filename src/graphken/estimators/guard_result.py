"""From a guard's scores to its result."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from graphken.calibrate.calibration_set import CalibrationSet, ScoredItems
from graphken.calibrate.cautions import KNOWN_GRAPHS
from graphken.calibrate.decision import Decision, decide
from graphken.calibrate.promise import Promise
from graphken.core.packed import PackedGraphs
from graphken.estimators.guard_state import GuardState, Screened
from graphken.features.graphs.subtrees import among
from graphken.methods.screen.detector import Scores
from graphken.methods.screen.inputs import Given
from graphken.results.explain.of_graphs import EmbeddingDescriber, GraphDescriber
from graphken.results.explain.subject import Subject
from graphken.results.result import Result
from graphken.results.summary import ScreenSummary
from graphken.results.tables import as_ids, screening_table, with_unreadable

FLAGS_FROM_FEATURES = (
    "The model has seen the known graphs, so its scores only rank; the flags and p-values come from graphken's own "
    "features. To flag by the model, pass calibration= with familiar graphs that it was not trained on."
)
NO_FLAGS = (
    "Nothing can be flagged, and the scores only rank: the model behind these embeddings may have seen the known "
    "graphs. Pass calibration= with embeddings of familiar graphs that it was not trained on."
)


def result_of(
    state: GuardState[Any],
    new: Given,
    screened: Screened,
    promise: Promise,
    one_by_one: bool,
    run_facts: dict[str, Any],
) -> Result:
    listing = new.listing
    signatures = new.signatures(model_flags=state.flags_from == "method", of_items=screened.compared.signatures)
    is_copy = among(signatures, state.signatures)
    decision = _decide(_flagging_scores(state, screened), is_copy, promise)

    # The table shows the chosen method's scores, even where they only rank.
    shown = screened.by_features if screened.by_method is None else screened.by_method
    table = screening_table(
        ids=as_ids(listing.ids).array[listing.readable],
        score=shown.new,
        decision=decision,
        nearest=pd.Series(state.known_ids).iloc[screened.compared.nearest].array,
        similarity=screened.compared.similarity,
    )
    summary = ScreenSummary(
        **run_facts,
        **vars(decision.facts),
        **(listing.account() if isinstance(new.items, PackedGraphs) else {}),
        item=listing.noun,
        items=len(listing),
        known=len(state.known_ids),
        new=len(table),
        copies_of_known=int(is_copy.sum()),
        one_by_one=one_by_one,
        flags_from=_source_for_summary(state),
        embeddings=None if state.model is None else state.model.taps.for_summary(),
        notes=_notes_on_flags(state, decision) + state.notes + listing.notes(),
    )
    subject = _subject(state, new, table, shown.calibration, screened.edge_weights, one_by_one)
    edges = None if screened.edge_weights is None else _with_ids(screened.edge_weights, table["id"])
    return Result._explained(with_unreadable(table, listing), summary, subject, edges=edges)


def _flagging_scores(state: GuardState[Any], screened: Screened) -> Scores:
    if state.flags_from == "features":
        return screened.by_features
    if state.flags_from == "method" and screened.by_method is not None:
        return screened.by_method
    # With nothing to calibrate, every p-value is 1.
    return Scores(calibration=np.zeros(0), new=screened.by_features.new)


def _decide(scores: Scores, is_copy: np.ndarray, promise: Promise) -> Decision:
    """A copy of a familiar item is familiar whatever its score, so it gets p = 1."""
    new_scores = np.where(is_copy, -np.inf, scores.new)
    # Both sides are rounded alike, so that scores which the table shows as equal do tie.
    calibration = CalibrationSet.of_one_class(scores.calibration.astype(np.float32))
    items = ScoredItems.of_one_class(new_scores.astype(np.float32))
    return decide(calibration, items, promise, KNOWN_GRAPHS)


def _source_for_summary(state: GuardState[Any]) -> Literal["model", "features"] | None:
    """To the user, an encoder that we trained is one of our own features."""
    if state.flags_from is None:
        return None
    return "model" if state.flags_from == "method" and state.model is not None else "features"


def _notes_on_flags(state: GuardState[Any], decision: Decision) -> list[str]:
    if state.flags_from is None:
        return [NO_FLAGS]
    if state.flags_from == "features" and state.model is not None:
        return [FLAGS_FROM_FEATURES, *decision.notes]
    return decision.notes


def _subject(
    state: GuardState[Any],
    new: Given,
    table: pd.DataFrame,
    calibration_scores: np.ndarray,
    edge_weights: pd.DataFrame | None,
    one_by_one: bool,
) -> Subject:
    """The calibration items follow the new ones, as the labelled items of one class."""
    new_rows = table[["id", "unknown", "p_value", "score", "nearest"]].astype({"id": object, "nearest": object})
    calibration_rows = pd.DataFrame(
        {
            "id": pd.Series(state.calibration_ids, dtype=object),
            "unknown": False,
            "given": "known",
            "score": pd.Series(calibration_scores),
        }
    )
    all_rows = pd.concat([new_rows, calibration_rows], ignore_index=True)

    parts: Any = (new.items, state.by_features.calibration)
    describer: GraphDescriber | EmbeddingDescriber
    if isinstance(new.items, PackedGraphs):
        describer = GraphDescriber.of(new.listing, parts)
    else:
        describer = EmbeddingDescriber(parts)

    def embed(rows: np.ndarray) -> np.ndarray:
        return state.by_features.fitted.points(describer.taken(rows)).embedding()

    return Subject(
        table=all_rows.assign(closest="known", confidence=1.0),
        embed=embed,
        describer=describer,
        listed=len(table),
        grouped=not one_by_one,  # A group depends on the other new graphs.
        weights=None if edge_weights is None else partial(_edges_of_graph, edge_weights),
    )


def _edges_of_graph(edge_weights: pd.DataFrame, row: int) -> pd.DataFrame:
    start, stop = edge_weights["row"].searchsorted([row, row + 1])
    return edge_weights.iloc[start:stop]


def _with_ids(edge_weights: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    graph_ids = ids.iloc[edge_weights["row"]].reset_index(drop=True)
    return pd.concat([graph_ids, edge_weights.drop(columns="row")], axis=1)
