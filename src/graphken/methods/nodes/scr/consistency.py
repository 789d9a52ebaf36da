"""SCR's training (Zhang et al., 2021): on confident unlabelled nodes, noisy predictions must match sharp targets."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.method import State, TrainingLabels
from graphken.methods.nodes.scr.backbones import OnHops
from graphken.methods.settings import Amount, Count, Positive, Share
from graphken.nn.networks.training import share_buffers, train, weights_of
from graphken.nn.ops.seeds import reseed, seeded_network
from graphken.runtime import cluster
from graphken.runtime.checkpoints import Checkpoint

LOOKED_AT = 4  # times as many nodes as an epoch trains on are looked at for confident ones


def sharpened(chances: Tensor, temperature: float) -> Tensor:
    return (chances.detach().clamp(min=1e-30).log() / temperature).softmax(1)


def divergence(chances: Tensor, target: Tensor) -> Tensor:
    """KL(chances || target) for each row. For the student against its teacher, this direction is the authors'."""
    return (chances * ((chances + 1e-8).log() - (target + 1e-8).log())).sum(1)


def disagreement(views: Tensor, temperature: float) -> Tensor:
    """Each row's squared distance from the views' sharpened mean, averaged over the views."""
    return (views - sharpened(views.mean(0), temperature)).square().sum(2).mean(0)


class Earlier(NamedTuple):
    """The unlabelled nodes of which the stage before was sure, and its probabilities for them."""

    rows: np.ndarray
    chances: Any


@dataclass(frozen=True)
class Consistency:
    consistency: Amount = 0.5  # the loss's weight; 0 trains on the labels alone
    form: Literal["teacher", "views"] = "teacher"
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


@dataclass(eq=False)
class Training:
    """One network's training. Several processes each take a share of every batch."""

    settings: Consistency
    backbone: OnHops
    labels: TrainingLabels
    epochs: int
    earlier: Earlier | None
    seed: int

    def run(self, checkpoint: Checkpoint, merit: Callable[[nn.Module], float] | None = None, **stopping: Any) -> State:
        """The final weights, and those at the end of the warm-up."""
        own = self.settings
        self.start = int(own.warm_up * self.epochs) if own.consistency and self.earlier is None else self.epochs
        self.pool = np.delete(np.arange(len(self.backbone.prepared.graph)), self.labels.rows)
        self.chosen = self.pool[:0]
        with seeded_network(np.random.default_rng(self.seed), self.backbone.network) as student:
            self.student = self.runner = student
            self.teacher, self.warm = (copy.deepcopy(self.student).requires_grad_(False) for _ in range(2))
            if cluster.size() > 1:
                self.runner = nn.parallel.DistributedDataParallel(self.student, broadcast_buffers=False)
            train(
                nn.ModuleList([self.student, self.teacher, self.warm]),
                self._losses,
                epochs=self.epochs,
                learning_rate=own.learning_rate,
                weight_decay=own.weight_decay,
                merit=None if merit is None else lambda: merit(share_buffers(self.student)),
                checkpoint=checkpoint,
                resumable_every=own.gap,
                **stopping,
            )
        warm = self.warm if self.start < self.epochs else self.student
        return {"weights": weights_of(share_buffers(self.student)), "warm": weights_of(warm)}

    def _losses(self, epoch: int) -> Iterator[Tensor]:
        """An epoch draws only on its number and on the weights, so a run can go on from a checkpoint."""
        own, rng = self.settings, np.random.default_rng([self.seed, epoch])
        reseed(int(rng.integers(2**62)) + cluster.rank())
        if epoch == self.start:
            for kept in (self.teacher, self.warm):
                kept.load_state_dict(share_buffers(self.student).state_dict())
        if self.earlier is not None:
            self.chosen = self.earlier.rows
        elif epoch == self.start or (epoch > self.start and not epoch % own.gap):
            self.chosen = self._confident(epoch, rng)
        picks = np.sort(rng.choice(len(self.chosen), min(len(self.chosen), own.most_unlabelled), replace=False))
        rows, count = np.append(self.labels.rows, self.chosen[picks]), len(self.labels.rows)
        for places, drawn in self.backbone.batches(rows, rng):
            sizes, mine = (int(np.sum(places < count)), int(np.sum(places >= count))), np.sort(cluster.part(places))
            inputs, given = self.backbone.inputs(rows[mine], drawn), mine[mine < count]
            logits = self.runner.train()(*inputs)[0]
            fit = functional.cross_entropy(
                logits[: len(given)], torch.as_tensor(self.labels.classes[given]), reduction="sum"
            )
            fit, chances = fit / max(sizes[0], 1), logits[len(given) :].softmax(1)
            if self.earlier is not None:
                fit = self._distilled(fit, chances, inputs, picks[mine[len(given) :] - count], sizes)
            elif sizes[1]:
                fit = fit + own.consistency * self._inconsistency(chances, inputs, own.form).sum() / sizes[1]
            yield fit * cluster.size()  # Gradients are averaged over the processes.
            for average, current in (
                zip(self.teacher.parameters(), self.student.parameters(), strict=True) if epoch >= self.start else ()
            ):
                average.lerp_(current.detach(), 1 - own.momentum(epoch - self.start))

    def _inconsistency(self, chances: Tensor, inputs: tuple[Any, ...], form: str) -> Tensor:
        """For the batch's last rows. The second pass has its dropout on too."""
        again = (self.teacher if form == "teacher" else self.student).train()(*inputs)[0]
        again = again[len(again) - len(chances) :].softmax(1)
        if form == "teacher":
            return divergence(chances, sharpened(again, self.settings.temperature))
        return disagreement(torch.stack([chances, again]), self.settings.temperature)

    def _distilled(
        self, fit: Tensor, chances: Tensor, inputs: Any, places: np.ndarray, sizes: tuple[int, int]
    ) -> Tensor:
        """RLU's loss (Zhang et al., 2022), and the views' agreement on the surest nodes."""
        own, before = self.settings, torch.as_tensor(self.earlier.chances[self.earlier.rows[places]])  # type: ignore[union-attr]
        target, surest = sharpened(before, own.distillation_temperature), before.amax(1) > own.top
        total = (sizes[0] * fit + own.distillation * (target.amax(1) * divergence(target, chances)).sum()) / sum(sizes)
        if own.consistency:
            agreement = self._inconsistency(chances, inputs, "views")[surest]
            total = total + own.consistency * agreement.sum() / max(len(agreement) * cluster.size(), 1)
        return total

    def _confident(self, epoch: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.sort(
            rng.choice(self.pool, min(len(self.pool), LOOKED_AT * self.settings.most_unlabelled), replace=False)
        )
        sure = np.zeros(len(rows), bool)
        mine = np.asarray(cluster.part(range(len(rows))), int)
        logits = self.backbone.outputs(share_buffers(self.student), rows[mine])[0]
        sure[mine] = softmax(logits, axis=1).max(1) > self.settings.threshold(epoch / self.epochs) if len(mine) else []
        return rows[np.any([cluster.broadcast(sure.copy(), source) for source in range(cluster.size())], axis=0)]
