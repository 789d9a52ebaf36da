"""SCR's training (Zhang et al., 2021): on confident unlabelled nodes, noisy predictions must match sharp targets."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.method import TrainingLabels
from graphken.features.nodes.stored import Stored
from graphken.methods.nodes.scr.backbones import Arguments, Backbone, Batch
from graphken.methods.settings import Amount, Count, Positive, Share
from graphken.nn.networks.training import Weights, share_buffers, train, weights_of
from graphken.nn.ops.seeds import reseed, seeded_network
from graphken.runtime import cluster
from graphken.runtime.checkpoints import Checkpoint

LOOKED_AT = 4  # times as many nodes as an epoch trains on are looked at for confident ones
LOG_OFFSET = 1e-8  # the authors', which keeps the divergence finite

Form = Literal["teacher", "views"]


def sharpened(probabilities: Tensor, temperature: float) -> Tensor:
    """A target, through which no gradient flows."""
    return (probabilities.detach().clamp(min=1e-30).log() / temperature).softmax(1)


def divergence(probabilities: Tensor, target: Tensor) -> Tensor:
    """KL(probabilities || target) for each row. For the student against its teacher, this direction is the authors'."""
    return (probabilities * ((probabilities + LOG_OFFSET).log() - (target + LOG_OFFSET).log())).sum(1)


def disagreement(views: Tensor, temperature: float) -> Tensor:
    """Each row's squared distance from the views' sharpened mean, averaged over the views."""
    return (views - sharpened(views.mean(0), temperature)).square().sum(2).mean(0)


@dataclass(frozen=True)
class Consistency:
    consistency: Amount = 0.5  # the loss's weight; 0 trains on the labels alone
    form: Form = "teacher"
    decay: Share = 0.0  # of the teacher, an average of the student's weights
    temperature: Positive = 0.5
    warm_up: Share = 0.25  # of the epochs
    gap: Count = 10  # epochs between choices of the confident nodes
    top: Share = 0.9  # the confidence needed, at the start
    down: Share = 0.8  # and at the end
    most_unlabelled: Count = 1024  # in an epoch
    distillation: Amount = 0.5  # in later stages, the weight of the stage before
    distillation_temperature: Positive = 1.0
    learning_rate: Amount = 0.005
    weight_decay: Amount = 5e-4

    def threshold(self, progress: float) -> float:
        return self.top - (self.top - self.down) * progress

    def momentum(self, epochs_since_warm_up: int) -> float:
        return min(1 - 1 / (epochs_since_warm_up + 1), self.decay)


class EarlierStage(NamedTuple):
    confident: np.ndarray  # the unlabelled nodes of which it was sure, in order
    probabilities: Stored  # for all nodes to classify


class Trained(NamedTuple):
    final: Weights
    warm: Weights  # at the end of the warm-up


class Portion(NamedTuple):
    """What this process takes of a batch. Its labelled nodes come first."""

    arguments: Arguments
    classes: np.ndarray
    unlabelled_rows: np.ndarray
    labelled_in_batch: int  # over all processes
    unlabelled_in_batch: int


@dataclass(eq=False)
class Training:
    """One network's training. Several processes each take a portion of every batch."""

    settings: Consistency
    backbone: Backbone
    labels: TrainingLabels
    epochs: int
    earlier: EarlierStage | None
    seed: int

    unlabelled: np.ndarray = field(init=False)
    confident: np.ndarray = field(init=False)
    student: nn.Module = field(init=False)
    synchronised_student: nn.Module = field(init=False)  # averages its gradients over the processes
    teacher: nn.Module = field(init=False)
    warm: nn.Module = field(init=False)  # the student at the end of the warm-up

    @property
    def warm_up_epochs(self) -> int:
        """Those before a teacher takes part. A later stage has none: the stage before teaches it."""
        if not self.settings.consistency or self.earlier is not None:
            return self.epochs
        return int(self.settings.warm_up * self.epochs)

    def run(
        self, checkpoint: Checkpoint, merit: Callable[[nn.Module], float] | None = None, patience: float = math.inf
    ) -> Trained:
        self.unlabelled = np.delete(np.arange(len(self.backbone.hops.graph)), self.labels.rows)
        self.confident = self.unlabelled[:0] if self.earlier is None else self.earlier.confident
        with seeded_network(np.random.default_rng(self.seed), self.backbone.network) as student:
            self.student = student
            self.teacher = copy.deepcopy(student).requires_grad_(False)
            self.warm = copy.deepcopy(student).requires_grad_(False)
            self.synchronised_student = student
            if cluster.size() > 1:
                self.synchronised_student = nn.parallel.DistributedDataParallel(student, broadcast_buffers=False)
            train(
                nn.ModuleList([student, self.teacher, self.warm]),  # A checkpoint then holds all three.
                self._losses,
                epochs=self.epochs,
                learning_rate=self.settings.learning_rate,
                weight_decay=self.settings.weight_decay,
                merit=None if merit is None else lambda: merit(share_buffers(student)),
                patience=patience,
                checkpoint=checkpoint,
                resumable_every=self.settings.gap,
            )
        share_buffers(student)
        warm = self.warm if self.warm_up_epochs < self.epochs else student
        return Trained(weights_of(student), weights_of(warm))

    def _losses(self, epoch: int) -> Iterator[Tensor]:
        """An epoch draws only on its number and on the weights, so a run can go on from a checkpoint."""
        rng = np.random.default_rng([self.seed, epoch])
        reseed(int(rng.integers(2**62)) + cluster.rank())
        since_warm_up = epoch - self.warm_up_epochs
        if since_warm_up == 0:
            weights = share_buffers(self.student).state_dict()
            self.teacher.load_state_dict(weights)
            self.warm.load_state_dict(weights)
        if since_warm_up == 0 or (since_warm_up > 0 and epoch % self.settings.gap == 0):
            self.confident = self._confident_nodes(epoch, rng)

        count = min(len(self.confident), self.settings.most_unlabelled)
        drawn = np.sort(rng.choice(len(self.confident), count, replace=False))
        rows = np.append(self.labels.rows, self.confident[drawn])
        for batch in self.backbone.batches(rows, rng):
            yield self._loss(self._portion(batch, rows)) * cluster.size()  # Gradients are averaged over the processes.
            if since_warm_up >= 0:
                self._move_teacher(self.settings.momentum(since_warm_up))

    def _portion(self, batch: Batch, rows: np.ndarray) -> Portion:
        """`rows` begins with the labelled nodes."""
        label_count = len(self.labels.rows)
        labelled_in_batch = int(np.sum(batch.places < label_count))
        places = np.sort(cluster.part(batch.places))
        is_labelled = places < label_count
        return Portion(
            arguments=batch.arguments(rows[places]),
            classes=self.labels.classes[places[is_labelled]],
            unlabelled_rows=rows[places[~is_labelled]],
            labelled_in_batch=labelled_in_batch,
            unlabelled_in_batch=len(batch.places) - labelled_in_batch,
        )

    def _loss(self, portion: Portion) -> Tensor:
        logits, _ = self.synchronised_student.train()(*portion.arguments)
        labelled = len(portion.classes)
        summed = functional.cross_entropy(logits[:labelled], torch.as_tensor(portion.classes), reduction="sum")
        cross_entropy = summed / max(portion.labelled_in_batch, 1)
        probabilities = logits[labelled:].softmax(1)
        if self.earlier is not None:
            return self._distillation_loss(cross_entropy, probabilities, portion, self.earlier)
        if not portion.unlabelled_in_batch:
            return cross_entropy
        inconsistency = self._inconsistency(probabilities, portion, self.settings.form).sum()
        return cross_entropy + self.settings.consistency * inconsistency / portion.unlabelled_in_batch

    def _inconsistency(self, probabilities: Tensor, portion: Portion, form: Form) -> Tensor:
        """For each unlabelled node, against a second pass that has its dropout on too."""
        network = self.teacher if form == "teacher" else self.student
        logits, _ = network.train()(*portion.arguments)
        second_pass = logits[len(portion.classes) :].softmax(1)
        if form == "teacher":
            return divergence(probabilities, sharpened(second_pass, self.settings.temperature))
        return disagreement(torch.stack([probabilities, second_pass]), self.settings.temperature)

    def _distillation_loss(
        self, cross_entropy: Tensor, probabilities: Tensor, portion: Portion, earlier: EarlierStage
    ) -> Tensor:
        """RLU's loss (Zhang et al., 2022), and the views' agreement on the surest nodes."""
        settings = self.settings
        before = torch.as_tensor(earlier.probabilities[portion.unlabelled_rows])
        target = sharpened(before, settings.distillation_temperature)
        on_labelled = portion.labelled_in_batch * cross_entropy
        on_unlabelled = settings.distillation * (target.amax(1) * divergence(target, probabilities)).sum()
        loss = (on_labelled + on_unlabelled) / (portion.labelled_in_batch + portion.unlabelled_in_batch)
        if not settings.consistency:
            return loss
        on_surest = self._inconsistency(probabilities, portion, "views")[before.amax(1) > settings.top]
        return loss + settings.consistency * on_surest.sum() / max(len(on_surest) * cluster.size(), 1)

    def _move_teacher(self, momentum: float) -> None:
        for average, current in zip(self.teacher.parameters(), self.student.parameters(), strict=True):
            average.lerp_(current.detach(), 1 - momentum)

    def _confident_nodes(self, epoch: int, rng: np.random.Generator) -> np.ndarray:
        count = min(len(self.unlabelled), LOOKED_AT * self.settings.most_unlabelled)
        rows = np.sort(rng.choice(self.unlabelled, count, replace=False))
        places = np.asarray(cluster.part(range(count)), int)
        logits, _ = self.backbone.outputs(share_buffers(self.student), rows[places])
        is_confident = np.zeros(count, bool)
        if len(places):
            is_confident[places] = softmax(logits, axis=1).max(axis=1) > self.settings.threshold(epoch / self.epochs)
        by_process = [cluster.broadcast(is_confident.copy(), source) for source in range(cluster.size())]
        return rows[np.any(by_process, axis=0)]
