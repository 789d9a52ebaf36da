from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from graphken.calibrate.calibration_set import CalibrationSet, ScoredItems
from graphken.calibrate.cautions import KNOWN_GRAPHS, LABELS
from graphken.calibrate.decision import decide
from graphken.calibrate.folds import FOLDS, split
from graphken.calibrate.promise import Promise, benjamini_hochberg, realised_range
from graphken.core.labels import Labels
from graphken.errors import InputError


def judge(scores, classes, labelled, promise=None, degrees=None):
    """A decision on fixed scores, with every item's closest class right."""
    count, degrees = classes.max() + 1, np.zeros(len(classes)) if degrees is None else degrees
    labels = Labels(list("abcdef"[:count]), np.where(labelled, classes, -1), np.zeros(len(classes), bool))
    folds = split(labels, np.random.default_rng(0))
    calibrates = np.isin(np.arange(len(classes)), folds.rows[folds.calibrates])
    items = ScoredItems(np.tile(scores, (FOLDS, 1)), classes, degrees, ~labelled, calibrates)
    calibration = CalibrationSet.cross_fitted(folds, items, labels.classes)
    return decide(calibration, items, promise or Promise.of(None, None), LABELS)


def first(classes, *counts):
    return np.isin(
        np.arange(len(classes)),
        np.concatenate([np.flatnonzero(classes == name)[:count] for name, count in enumerate(counts)]),
    )


def test_p_values_count_ties_and_compare_within_each_fold():
    calibration = replace(CalibrationSet.of_one_class(np.array([1.0, 2, 10, 20])), fit=np.array([0, 0, 1, 1]))
    by_fit = np.array([[2.0, 3, 0], [25, 25, 0]])
    assert calibration.p_values(by_fit, 1.0).tolist() == [2 / 5, 1 / 5, 1]


def test_screening_is_the_decision_for_one_class():
    familiar, new = np.split(np.random.default_rng(0).standard_normal(300), [99])
    decision = decide(
        CalibrationSet.of_one_class(familiar), ScoredItems.of_one_class(new), Promise.of(0.1, None), KNOWN_GRAPHS
    )
    as_high = (familiar >= new[:, None]).sum(1)
    assert decision.p_value == pytest.approx((1 + as_high) / 100)
    assert (decision.unknown == (as_high < 10)).all()


def test_benjamini_hochberg_matches_scipy():
    p = np.random.default_rng(0).beta(0.3, 1, 500)
    assert ((p <= benjamini_hochberg(p, 0.1)) == (stats.false_discovery_control(p) <= 0.1)).all()


@pytest.mark.parametrize(("count", "expected"), [(19, [0.003, 0.146]), (99, [0.02, 0.09]), (999, [0.039, 0.062])])
def test_the_range_of_one_run(count, expected):
    assert realised_range(0.05, count) == pytest.approx(expected, abs=6e-4)


def test_equal_labels_keep_the_rate_when_a_large_class_is_diffuse():
    rng, classes, rates = np.random.default_rng(0), np.repeat([0, 1, 2], [3000, 300, 300]), []
    labelled = first(classes, 40, 40, 40)
    for _ in range(200):
        rates.append(
            judge(rng.standard_normal(len(classes)) + 2 * (classes == 0), classes, labelled).unknown[~labelled].mean()
        )
    assert 0.025 < np.mean(rates) < 0.055  # Unweighted p-values flag 12%.


def test_labels_on_busy_nodes_keep_the_rate():
    rng, classes, rates = np.random.default_rng(0), np.arange(4000) % 2, []
    for _ in range(100):
        degrees = rng.lognormal(2, 0.8, 4000).round()
        labelled = rng.random(4000) < (1 + degrees) / (1 + degrees).sum() * 300
        decision = judge(rng.standard_normal(4000) - np.log1p(degrees), classes, labelled, degrees=degrees)
        rates.append(decision.unknown[~labelled].mean())
    assert 0.01 < np.mean(rates) < 0.055  # Unweighted p-values flag 11%.


def test_nodes_quieter_than_any_labelled_one_are_outside_the_promise():
    rng, degrees = np.random.default_rng(0), np.arange(2000)
    labelled = (degrees >= 1000) & (degrees % 5 == 0)
    decision = judge(rng.standard_normal(2000), degrees % 2, labelled, degrees=degrees)
    assert (decision.in_promise == (degrees >= 1000)).all()
    assert not decision.unknown[:1000].any()
    assert any("1,000 nodes have fewer edges" in note for note in decision.notes)


def test_fdr_and_the_unknown_share():
    rng, classes, found = np.random.default_rng(0), np.arange(3000) % 2, []
    unknown, labelled = np.arange(3000) >= 2100, np.arange(3000) < 300
    for _ in range(100):
        decision = judge(rng.standard_normal(3000) + 3 * unknown, classes, labelled, Promise.of(None, 0.1))
        low, high = decision.facts.unknown_share_range
        found.append([(~unknown[decision.unknown]).mean(), decision.unknown[unknown].mean(), low < 1 / 3 < high])
    wrong, power, covered = np.mean(found, axis=0)
    assert 0.07 < wrong < 0.11
    assert power > 0.85
    assert covered > 0.8


@pytest.mark.parametrize(
    ("counts", "promise", "message"),
    [
        ((3, 4), Promise.of(0.05, None), "a class needs 5"),
        ((8, 8), Promise.of(0.05, None), "takes at least 19"),
        ((200, 5), Promise.of(0.05, None), "more of 'b'"),
        ((20, 20), Promise.of(None, 0.01), "Too few labels to flag at an FDR"),
    ],
)
def test_too_few_labels_is_said_and_not_reported_as_no_unknowns(counts, promise, message):
    classes, scores = np.arange(2000) % 2, np.random.default_rng(0).standard_normal(2000)
    scores[-1] = 100
    decision = judge(scores, classes, first(classes, *counts), promise)
    assert not decision.unknown[-1]
    assert not decision.facts.enough_labels
    assert message in decision.notes[0]


@pytest.mark.parametrize("rates", [(0, None), (5, None), (None, float("nan")), (0.05, 0.1)])
def test_bad_rates_are_refused(rates):
    with pytest.raises(InputError):
        Promise.of(*rates)
