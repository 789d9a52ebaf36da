"""A short, varied list of items to label next."""

import numpy as np
import pandas as pd

from graphken.results.explain.groups import UNGROUPED, spherical_k_means
from graphken.results.explain.items import Items
from graphken.results.explain.membership import Membership, group_name
from graphken.results.explain.sample import Sample
from graphken.results.explain.subject import Subject

RANDOM_PICKS = 10
OTHER_PARTS_OF_A_GROUP = 2  # picked beside its middle, in case it holds two classes
ENOUGH_FROM_GROUPS = 30  # With this many picks, no further group gets a turn.
UNUSUAL_PICKS = 6
UNSURE_PICKS = 4
UNUSUAL_QUANTILE = 0.9  # An item is unusual if its score is above this share of the labelled items' scores.
UNSURE_CONFIDENCE = 0.6  # Below this, an item is between known classes.


def label_next(subject: Subject, items: Items, sample: Sample, membership: Membership, seed: int) -> pd.DataFrame:
    """Rows of a labels file. The random picks are drawn first, from all unlabelled items, so they can calibrate."""
    rng = np.random.default_rng([seed, len(items.unlabelled)])
    random_rows = rng.choice(items.unlabelled, min(RANDOM_PICKS, len(items.unlabelled)), replace=False)

    is_candidate = ~sample.is_labelled & (sample.rows < subject.listed) & ~np.isin(sample.rows, random_rows)
    candidates = sample.rows[is_candidate]
    suggestions = _suggestions(
        points=sample.points[is_candidate],
        groups=membership.group[candidates],
        is_unusual=items.table["score"].to_numpy()[candidates] > _unusual_score(items, subject.listed),
        confidence=items.table["confidence"].to_numpy()[candidates],
        rng=rng,
    )

    reasons = {candidates[position]: reason for position, reason in suggestions.items()}
    reasons |= dict.fromkeys(random_rows, "at random, to set the error rate")
    rows = np.array(list(reasons), int)
    return pd.DataFrame(
        {
            "id": items.ids(rows),
            "label": None,
            "suggested": np.arange(len(rows)) < len(suggestions),
            "why": list(reasons.values()),
            "about": subject.describer.captions(rows),
        }
    )


def _unusual_score(items: Items, listed: int) -> float:
    scores = items.table["score"].to_numpy()
    familiar = scores[items.is_labelled & ~np.isnan(scores)]
    if not len(familiar):
        familiar = scores[:listed]
    return np.quantile(familiar, UNUSUAL_QUANTILE)


def _suggestions(
    points: np.ndarray, groups: np.ndarray, is_unusual: np.ndarray, confidence: np.ndarray, rng: np.random.Generator
) -> dict[int, str]:
    """Positions among the candidates, the most useful first, each with the reason."""
    reasons: dict[int, str] = {}

    def pick(is_wanted: np.ndarray, count: int, reason: str) -> None:
        for position in _middles(points, np.flatnonzero(is_wanted), count, rng):
            reasons.setdefault(position, reason)

    def pick_from_each_group(count: int, relation: str) -> None:
        for group in range(groups.max(initial=UNGROUPED) + 1):
            if len(reasons) < ENOUGH_FROM_GROUPS:
                pick(groups == group, count, f"{relation} {group_name(group)}")

    pick_from_each_group(1, "typical of")
    pick_from_each_group(OTHER_PARTS_OF_A_GROUP, "another part of")
    is_ungrouped = groups == UNGROUPED
    pick(is_ungrouped & is_unusual, UNUSUAL_PICKS, "unusual, and in no group")
    pick(is_ungrouped & ~is_unusual & (confidence < UNSURE_CONFIDENCE), UNSURE_PICKS, "between known classes")
    return reasons


def _middles(points: np.ndarray, positions: np.ndarray, count: int, rng: np.random.Generator) -> list[int]:
    """Of the given positions, the one nearest to the centre of each of `count` clusters, the largest first."""
    if len(positions) <= count:
        return positions.tolist()
    centres = spherical_k_means(points[positions], count, rng)
    similarity = points[positions] @ centres.T
    middles = positions[similarity.argmax(axis=0)]
    sizes = np.bincount(similarity.argmax(axis=1), minlength=count)
    return middles[np.argsort(-sizes)].tolist()
