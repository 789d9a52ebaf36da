"""Calibrated class probabilities from a classifier's outputs."""

import numpy as np
from scipy.special import softmax

from graphken.core.method import State

EVIDENCE = 2.5  # standard errors by which the pool's class mix must differ from the labels'


def apply(state: State, outputs: np.ndarray) -> np.ndarray:
    return softmax(outputs * state["sharpness"] + state["bias"], axis=1).astype(np.float32)


def fit(held_out: np.ndarray, classes: np.ndarray) -> State:
    """One sharpness and a bias per class, by maximum likelihood on outputs that did not see their own label."""
    counts = np.bincount(classes)
    # Platt's softened targets, so that labels which are all predicted rightly do not lead to certainty.
    targets = np.eye(len(counts))[classes] * (1 - 1 / (len(classes) + 1)) + 1 / (len(classes) + 1) / len(counts)
    state = {"sharpness": 1.0, "bias": np.log(counts / counts.sum())}
    for _ in range(25):
        chances = apply(state, held_out)
        expected = (chances * held_out).sum(1)
        slope = np.vdot(targets - chances, held_out)
        curvature = (chances * held_out**2).sum() - expected @ expected
        state["sharpness"] = float(np.clip(state["sharpness"] + np.clip(slope / (curvature + 1e-6), -3, 3), 0.1, 60))
        state = _rebalanced(state, held_out, targets)
    certainty = state["sharpness"] ** 2 * curvature  # The squared z-score: a sharpness that may be luck is shrunk.
    return _rebalanced(
        state | {"sharpness": float(state["sharpness"] * certainty / (1 + certainty))}, held_out, targets
    )


def _rebalanced(state: State, held_out: np.ndarray, targets: np.ndarray) -> State:
    return state | {"bias": state["bias"] + np.log(targets.sum(0) / apply(state, held_out).sum(0).clip(1e-9))}


def adapted(state: State, held_out: np.ndarray, pool: np.ndarray, known: np.ndarray) -> State:
    """Move from the labels' class mix to the pool's, by EM (Saerens et al., 2002), if the two clearly differ.

    `known` weighs each item of the pool by how likely it is to be of a known class.
    """
    labelled, chances = apply(state, held_out), apply(state, pool)
    start, weights = labelled.mean(0), known / max(known.sum(), 1e-9)
    error = labelled.std(0) * np.sqrt(1 / len(labelled) + weights @ weights)
    if not len(pool) or (np.abs(weights @ chances - start) <= EVIDENCE * error).all():
        return state
    mix = start
    for _ in range(30):
        ratio = (mix / start).astype(np.float32)
        mix = 0.97 * ratio * ((weights / (chances @ ratio)) @ chances) + 0.03 * start  # so no class is wiped out
    # A weak classifier says little about the mix, and EM then runs to an extreme.
    trust = min(1, 4 * labelled.var(0).sum() / (start @ (1 - start)))
    return state | {"bias": state["bias"] + trust * np.log(mix / start)}
