"""The same decision for new items, set against one part of calibration scores."""

import numpy as np

from graphken.calibrate import cautions
from graphken.calibrate.flags import Decision, Promise, decide
from graphken.calibrate.folds import Folds, Scored


def decide_new(calibration: np.ndarray, scores: np.ndarray, promise: Promise) -> Decision:
    held, both = len(calibration), np.concatenate([calibration, scores]).astype(np.float32)
    folds = Folds(np.arange(held), np.zeros(held, int), np.zeros(held, int), np.ones(held, bool), 1)
    scored = Scored(both[None], both, np.ones((len(both), 1), np.float32))
    p, unknown, in_promise, facts, notes = decide(scored, folds, np.arange(held, len(both)), promise, ["known"])
    if promise.kind == "false_flags" and not facts["enough_labels"]:
        notes = [
            f"Too few known graphs to flag anything at a rate of {promise.rate:g}: {held} distinct ones calibrate, "
            f"and it takes {cautions.labels_for(promise.rate)}. This does not mean that nothing is unknown."
        ]
    notes = [note.replace("labels", "known graphs") for note in notes]
    return Decision(p[held:], unknown[held:], in_promise[held:], facts, notes)
