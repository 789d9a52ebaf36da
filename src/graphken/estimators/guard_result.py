"""From a guard's scores to its result."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphken.calibrate.flags import Promise
from graphken.calibrate.screening import decide_new
from graphken.core.method import State
from graphken.core.packed import PackedGraphs
from graphken.features.graphs.subtrees import among
from graphken.methods.screen.auto import Compared
from graphken.methods.screen.detector import Detector
from graphken.methods.screen.inputs import Given
from graphken.results.explain.of_graphs import EmbeddingDescriber, GraphDescriber
from graphken.results.explain.subject import Subject
from graphken.results.result import Result
from graphken.results.tables import as_ids, screening_table, with_unreadable

OWN_FLAGS = (
    "The model has seen the known graphs, so its scores only rank; the flags and p-values come from graphken's own "
    "features. To flag by the model, pass calibration= with familiar graphs that it was not trained on."
)
NO_FLAGS = (
    "Nothing can be flagged, and the scores only rank: the model behind these embeddings may have seen the known "
    "graphs. Pass calibration= with embeddings of familiar graphs that it was not trained on."
)


class Screened(NamedTuple):
    scores: dict[str, tuple[np.ndarray, np.ndarray]]  # by detector: of the calibration items, and of the new ones
    compared: Compared
    weights: pd.DataFrame | None  # of edges, by the row of their graph


def result_of(
    state: State, own: Detector, given: Given, found: Screened, promise: Promise, facts: dict[str, Any]
) -> Result:
    source, listing = state["flags_from"], given.listing
    familiar, score = found.scores.get("method") or found.scores["own"]
    calibration, judged = found.scores.get(source, (familiar, score))
    # A copy of a known graph is familiar whatever its score.
    copies = among(given.signatures(source == "method", found.compared.signatures), state["signatures"])
    decision = decide_new(calibration if source else np.zeros(0), np.where(copies, -np.inf, judged), promise)
    nearest = pd.Series(state["ids"]).iloc[found.compared.nearest].array
    table = screening_table(score, decision, nearest, found.compared.similarity)
    table["id"] = as_ids(listing.ids).array[listing.readable]
    notes = [OWN_FLAGS] * (source == "own" and "method" in state) + decision.notes if source else [NO_FLAGS]
    summary = facts | {
        "item": listing.noun,
        "items": len(listing),
        "known": len(state["ids"]),
        "new": len(score),
        "copies_of_known": int(copies.sum()),
        **decision.facts,
        "flags_from": source and ("model" if source == "method" and state["model"] else "features"),
        "embeddings": state["model"] and state["model"]["taps"],
        **(listing.account() if isinstance(given.items, PackedGraphs) else {}),
        "notes": notes + state["notes"] + listing.notes(),
    }
    edges = found.weights
    if edges is not None:
        edges = pd.concat([table["id"].iloc[edges["row"]].reset_index(drop=True), edges.drop(columns="row")], axis=1)
    subject = _subject(table, familiar, own, given, found.weights)
    subject = replace(subject, grouped=not facts["one_by_one"])  # A group depends on the other new graphs.
    return Result.explained(with_unreadable(table, listing), summary, subject, edges=edges)


def _subject(
    table: pd.DataFrame, familiar: np.ndarray, own: Detector, given: Given, weights: pd.DataFrame | None
) -> Subject:
    """The calibration items follow the new ones, as the labelled items of one class."""
    parts: Any = given.items, own.calibration.data
    known = pd.DataFrame(
        {
            "id": pd.Series(own.state["ids"], dtype=object),
            "unknown": False,
            "given": "known",
            "score": pd.Series(familiar),
        }
    )
    both = pd.concat(
        [table[["id", "unknown", "p_value", "score", "nearest"]].astype({"id": object, "nearest": object}), known],
        ignore_index=True,
    )
    describer: Any = (
        EmbeddingDescriber(parts) if isinstance(given.items, np.ndarray) else GraphDescriber.of(given.listing, parts)
    )

    def embed(rows: np.ndarray) -> np.ndarray:
        return own.prepared(describer.taken(rows)).points(np.arange(len(rows))).embedding()

    edges_of = None if weights is None else partial(_edges_of, weights)
    return Subject(both.assign(closest="known", confidence=1.0), embed, describer, len(table), weights=edges_of)


def _edges_of(weights: pd.DataFrame, row: int) -> pd.DataFrame:
    return weights.iloc[slice(*weights["row"].searchsorted([row, row + 1]))]
