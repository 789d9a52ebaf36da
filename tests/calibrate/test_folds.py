from dataclasses import replace

import numpy as np
import pytest

from graphken.calibrate import folds
from graphken.calibrate.driver import cross_fit, score_items
from graphken.calibrate.folds import split
from graphken.core.labels import Labels
from graphken.features.nodes.encoding import encode
from graphken.methods.nodes import METHODS
from graphken.methods.settings import configured
from tests.samples import planted


def test_small_classes_and_suggested_labels_only_train():
    codes = np.repeat([0, 1, 2, 3, -1], [10, 4, 1, 8, 5])
    split = folds.split(Labels(list("abcd"), codes, np.arange(28) >= 21), np.random.default_rng(0))
    assert np.bincount(split.classes[split.calibrates]).tolist() == [10, 0, 0, 6]
    assert np.bincount(split.fold[split.classes == 0]).tolist() == [2] * 5
    assert all(set(split.training(fold).classes) == {0, 1, 2, 3} for fold in range(folds.FOLDS))


@pytest.mark.parametrize("name", ["auto", "oodgat", "supergat", "gcn"])
def test_a_folds_scores_do_not_depend_on_its_calibration_labels(name):
    graph, method = planted().graph(), configured(name, None if name == "auto" else {"epochs": 3}, METHODS)
    prepared, honest = method.prepare(encode(graph)[0]), folds.split(graph.labels, np.random.default_rng(0))
    changed = replace(honest, classes=np.where(honest.fold == 0, (honest.classes + 1) % 3, honest.classes))
    first, second = (
        score_items(method, prepared, cross_fit(method, prepared, split, np.random.default_rng(0)), 600)
        for split in (honest, changed)
    )
    held_out = honest.rows[honest.fold == 0]
    unseen = np.delete(np.arange(600), honest.rows[honest.fold != 0])
    assert np.array_equal(first.by_fit[0, unseen], second.by_fit[0, unseen])
    assert np.array_equal(first.probabilities[held_out], second.probabilities[held_out])
    assert not np.array_equal(first.by_fit[1, unseen], second.by_fit[1, unseen])


def test_copies_share_a_fold_and_calibrate_once():
    signatures = np.append(np.tile(np.arange(20), 3), [99, 99])
    labels = Labels(["a", "b", "c"], np.append(signatures[:60] % 2, [2, 2]), np.arange(62) < 20)
    folds = split(labels, np.random.default_rng(0), signatures)
    assert (folds.fold[:60].reshape(3, 20) == folds.fold[:20]).all()
    assert sorted(signatures[folds.calibrates]) == list(range(20))
    assert not folds.calibrates[:20].any()
    assert np.bincount(folds.fold[:20]).tolist() == [4] * 5
    assert all(2 in folds.training(fold).classes for fold in range(5))
