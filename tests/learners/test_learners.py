import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier

from graphken.features.embedding import unit
from graphken.learners.blend import Blend
from graphken.learners.forest import Forest, Grown
from graphken.learners.kernel_ridge import KernelRidge
from graphken.learners.linear_svm import PENALTY, LinearSVM
from graphken.learners.ridge import LinearRidge
from graphken.learners.trees import Trees

LEARNERS = {
    "kernel": (KernelRidge, np.asarray),
    "svm": (LinearSVM, sparse.csr_array),
    "ridge": (LinearRidge, np.asarray),
    "trees": (Trees(trees_per_part=8), np.asarray),
}


def blobs(count, apart, seed=0):
    classes = np.arange(count) % 3
    noise = np.random.default_rng(seed).standard_normal((count, 12), np.float32)
    return unit(apart * np.eye(12, dtype=np.float32)[classes] + noise), classes


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("apart", [0, 2.5])
def test_held_out_outputs_foretell_the_accuracy_on_new_items(name, apart):
    learner, form = LEARNERS[name]
    (points, classes), (new, truth) = blobs(600, apart), blobs(1500, apart, seed=1)
    model, held_out = learner.fit(form(points), classes, np.random.default_rng(0))
    accuracy = np.mean(model.outputs(form(new)).argmax(1) == truth)
    assert accuracy > 0.87 or not apart
    assert np.mean(held_out.argmax(1) == classes) == pytest.approx(accuracy, abs=0.06)


def test_the_svm_agrees_with_liblinear():
    (points, classes), (new, _) = blobs(600, 2), blobs(500, 2, seed=1)
    ours = LinearSVM.fit(sparse.csr_array(points), classes, np.random.default_rng(0))[0].outputs(sparse.csr_array(new))
    theirs = LinearSVC(C=1 / (2 * PENALTY)).fit(points, classes).decision_function(new)
    assert np.mean(ours.argmax(1) == theirs.argmax(1)) > 0.93


def test_a_forest_of_arrays_finds_scikit_learns_leaves():
    points, classes = blobs(300, 1)
    trees = [ExtraTreeClassifier(random_state=seed).fit(points, classes) for seed in range(3)]
    forest = Forest.of(Grown.of(tree.tree_) for tree in trees)
    assert np.array_equal(forest.leaves(points) - forest.roots, np.column_stack([tree.apply(points) for tree in trees]))


def test_a_blend_leaves_out_noise_and_recovers_true_probabilities():
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((2, 3000, 4))
    classes = (logits.sum(0) + rng.gumbel(size=(3000, 4))).argmax(1)
    outputs = {"noise": rng.standard_normal((3000, 4)), "first": logits[0], "second": 10 * logits[1]}
    blend = Blend.fit(outputs, classes, rng)
    assert blend.weights == pytest.approx({"first": 1, "second": 0.1}, rel=0.1)
    assert np.abs(softmax(blend.logits(outputs), 1) - softmax(logits.sum(0), 1)).mean() < 0.02
