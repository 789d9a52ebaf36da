"""The classes: a blend of learners, each on the form of the nodes that suits it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np

from graphken.arrays import Vector
from graphken.core.method import TrainingLabels
from graphken.evidence.label_weights import class_weights, look_random
from graphken.learners.blend import Blend, Outputs
from graphken.learners.kernel_ridge import KernelRidge
from graphken.learners.learner import Learner, Model
from graphken.learners.linear_svm import LinearSVM
from graphken.learners.probabilities import Probabilities
from graphken.learners.ridge import LinearRidge, class_targets, share_explained
from graphken.learners.trees import Trees
from graphken.methods.nodes.auto.inputs import Inputs

# The learners, by the names that the summary gives them.
KERNEL = "kernel on smoothed features"
SVM = "linear on words and links"
LINEAR = "linear on numbers and nearby labels"
TREES = "trees"

FORM_OF: dict[str, Callable[[Inputs], Any]] = {
    KERNEL: attrgetter("points"),
    SVM: attrgetter("sparse_rows"),
    LINEAR: attrgetter("table"),
    TREES: attrgetter("table"),
}

LOWEST_MARGIN = -0.5  # How far an item lies outside a class says little about how well the classes are told apart.
PROBABILITY_FLOOR = 0.05  # so that no learner alone can rule a class out
LABELS_PER_CLASS_FOR_TREES = 3  # on average; with fewer, nearly every label is a leaf to itself
TREES_WORTH_GROWING = 0.7  # A single tree must reach this share of the kernel's accuracy.


@dataclass(frozen=True, eq=False)
class Classifier:
    models: dict[str, Model]
    class_shares: Vector  # of the labels
    blend: Blend
    probabilities: Probabilities  # of the blend's logits; its bias follows the pool's class mix

    def outputs(self, inputs: Inputs, also: Collection[str]) -> Outputs:
        """Of the learners in the blend, and those named in `also`."""
        wanted = {*self.blend.weights, *also}
        return _outputs({name: model for name, model in self.models.items() if name in wanted}, inputs)

    def probabilities_from(self, outputs: Outputs) -> np.ndarray:
        return self.probabilities.transform(self.logits(outputs))

    def logits(self, outputs: Outputs) -> np.ndarray:
        return self.blend.logits(_as_logits({name: outputs[name] for name in self.blend.weights}, self.class_shares))


@dataclass(frozen=True, eq=False)
class Classes:
    """A classifier, and what its fitting showed about a fold's sample."""

    classifier: Classifier
    outputs: Outputs  # each learner's, for the whole sample
    held_out: Outputs  # and for its labels
    explained: dict[str, float]  # the share of the labels' variance, by learner
    label_weights: np.ndarray  # with which the labels have the pool's class mix
    adapted: bool  # whether the probabilities were moved to that mix

    @classmethod
    def fit(
        cls, inputs: Inputs, labels: TrainingLabels, rng: np.random.Generator, trees_per_part: int, surprise: np.ndarray
    ) -> Self:
        """The labelled nodes come first in `inputs`. `surprise` is minus the log of the chance of being known."""
        models, held_out = _learned(inputs, labels, rng, trees_per_part)
        class_shares = (np.bincount(labels.classes) / len(labels.classes)).astype(np.float32)
        outputs = _outputs(models, inputs)
        of_labels = _as_if_new(labels, outputs, held_out)
        blend = Blend.fit(_as_logits(of_labels, class_shares), labels.classes, rng)
        classifier = Classifier(models, class_shares, blend, Probabilities(1.0, np.zeros_like(class_shares)))
        explained = {name: _explained(values, labels.classes) for name, values in held_out.items()}

        pool = slice(len(labels.rows), None)
        pool_logits = classifier.logits(outputs)[pool]
        known = np.exp(-2 * surprise[pool])  # the square of the chance, so that doubtful nodes count for little
        # Random labels have the known classes' mix already, and only unknown nodes can make the pool's look different.
        if look_random(labels.classes, known @ classifier.probabilities.transform(pool_logits)):
            return cls(classifier, outputs, held_out, explained, np.ones(len(labels.rows), np.float32), adapted=False)
        adapted = classifier.probabilities.adapted(classifier.logits(of_labels), pool_logits, known)
        if adapted is not None:
            classifier = replace(classifier, probabilities=adapted)
        label_weights = class_weights(labels.classes, known @ classifier.probabilities.transform(pool_logits))
        return cls(classifier, outputs, held_out, explained, label_weights, adapted=adapted is not None)


def _learned(
    inputs: Inputs, labels: TrainingLabels, rng: np.random.Generator, trees_per_part: int
) -> tuple[dict[str, Model], Outputs]:
    """A model from every learner for which the graph has something to read, and its held-out outputs."""
    models = {}
    held_out = {}

    def learn(name: str, learner: Learner) -> None:
        models[name], held_out[name] = learner.fit(FORM_OF[name](inputs)[labels.rows], labels.classes, rng)

    def accuracy(name: str) -> float:
        return float(np.mean(held_out[name].argmax(axis=1) == labels.classes))

    learn(KERNEL, KernelRidge)
    if inputs.sparse_rows is not None:
        learn(SVM, LinearSVM)
    if inputs.table is not None:
        learn(LINEAR, LinearRidge)
    if inputs.measures is not None and len(labels.rows) >= LABELS_PER_CLASS_FOR_TREES * labels.class_count:
        learn(TREES, Trees(trees_per_part=1))
        if accuracy(TREES) >= TREES_WORTH_GROWING * accuracy(KERNEL):
            learn(TREES, Trees(trees_per_part))
        else:
            del models[TREES], held_out[TREES]
    return models, held_out


def _outputs(models: dict[str, Model], inputs: Inputs) -> Outputs:
    return {name: model.outputs(FORM_OF[name](inputs)) for name, model in models.items()}


def _as_if_new(labels: TrainingLabels, outputs: Outputs, held_out: Outputs) -> Outputs:
    """The labels' outputs. Holding out a class's only label removes the class, so its fitted output stands in."""
    is_alone = np.bincount(labels.classes)[labels.classes] == 1
    return {name: np.where(is_alone[:, None], outputs[name][labels.rows], held_out[name]) for name in held_out}


def _as_logits(outputs: Outputs, class_shares: np.ndarray) -> Outputs:
    """Margins are logits already. Trees estimate probabilities, and a ridge their excess over the labels' shares."""
    logits = {}
    for name, values in outputs.items():
        if name == SVM:
            logits[name] = values
        else:
            probabilities = values if name == TREES else (values + class_shares).clip(min=0)
            logits[name] = np.log(probabilities + np.float32(PROBABILITY_FLOOR))
    return logits


def _explained(held_out: np.ndarray, classes: np.ndarray) -> float:
    outputs = held_out.clip(min=LOWEST_MARGIN)
    return share_explained(outputs - outputs.mean(axis=0), class_targets(classes))
