"""SECL: a graph encoder and a coding-tree encoder, trained by contrast with likely unknowns as negatives.

The paper's equations were not available, so the losses and the choice of candidates are our reconstruction.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from graphken.core import operators
from graphken.core.method import BaseMethod, Output, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.errors import InputError
from graphken.evidence.class_means import ClassMeans
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.evidence.reach import Links, Reach
from graphken.evidence.weighing import Scores, WeightedSum
from graphken.features.embedding import Compaction
from graphken.features.graphs.node_inputs import NodeInputs
from graphken.features.neighbours import mutual_graph
from graphken.methods.graphs.secl.network import HEADS, Encoded, GraphEncoder, Network, TreeEncoder
from graphken.methods.graphs.secl.trees import MAX_HEIGHT, MIN_HEIGHT, coding_trees
from graphken.methods.settings import Amount, Count, Portion, Positive, Range, Share
from graphken.nn.networks.batch import Batches, balanced_draw, batch_size
from graphken.nn.networks.training import Weights, restored, train, weights_of
from graphken.nn.ops.seeds import seeded_network
from graphken.runtime import threads

# In the place of an unlabelled graph's class.
CANDIDATE = -1  # likely unknown
UNDECIDED = -2

SURE = 0.95  # the probability from which a graph may be taken to have a class
NEIGHBOURS = 15  # similar graphs to which each is linked
LINK_COLUMNS = 64  # principal components in which they are sought
WEIGHT_DECAY = 1e-4
MASKED_LOGIT = -1e4  # Its share of a softmax is 0, and unlike minus infinity it can be multiplied by 0.
WORTH_THREADS = 2**22  # edges; with fewer, the trees' threads take longer to compile than they save

# By the setting `score`.
IMPORTANCE = {
    "both": {"prototypes": 1.0, "mahalanobis": 1.0},
    "prototypes": {"prototypes": 1.0},
    "mahalanobis": {"mahalanobis": 1.0},
}

Height = Annotated[int, Range(MIN_HEIGHT, MAX_HEIGHT + 1, f"a whole number from {MIN_HEIGHT} to {MAX_HEIGHT}")]


def tree_loss(graph_view: Tensor, tree_view: Tensor, temperature: float) -> Tensor:
    """Each graph must pick out its own tree from the batch, and each tree its own graph."""
    logits = graph_view @ tree_view.T / temperature
    partners = torch.arange(len(graph_view))
    return (functional.cross_entropy(logits, partners) + functional.cross_entropy(logits.T, partners)) / 2


def class_contrast_loss(points: Tensor, classes: Tensor, temperature: float) -> Tensor:
    """Members of a class attract each other. Candidates only repel, since they may span several classes."""
    compared = ~torch.eye(len(points), dtype=torch.bool) & (classes != UNDECIDED)
    positives = compared & (classes[:, None] == classes) & (classes >= 0)
    log_shares = (points @ points.T / temperature).masked_fill(~compared, MASKED_LOGIT).log_softmax(1)
    by_anchor = (log_shares * positives).sum(1) / positives.sum(1).clamp(min=1)
    anchor_count = positives.any(1).sum()
    return -by_anchor.sum() / anchor_count.clamp(min=1)


class Embedded(NamedTuple):
    """The parts of `Encoded` that are used outside training."""

    logits: np.ndarray
    joint: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True, eq=False)
class WithTrees:
    batches: Batches
    groups: np.ndarray  # as in `CodingTrees`

    def encoded(self, network: Network, rows: np.ndarray) -> Encoded:
        return network(self.batches.take(rows), self.groups[self.batches.graphs.nodes_of(rows)])

    def embedded(self, network: Network, rows: np.ndarray) -> Embedded:
        """It leaves the network in evaluation mode."""

        def of_run(run: np.ndarray) -> tuple[Tensor, ...]:
            encoded = self.encoded(network, run)
            return encoded.logits, encoded.joint, encoded.vectors

        network.eval()
        return Embedded(*self.batches.outputs(of_run, rows))


@dataclass(frozen=True, eq=False)
class SECLFit:
    weights: Weights
    class_count: int
    prototypes: ClassMeans  # of the points that are contrasted
    mahalanobis: Mahalanobis  # of the encoders' vectors
    weighted_sum: WeightedSum


@dataclass(frozen=True)
class SECL(BaseMethod[NodeInputs, SECLFit]):
    width: Count = 64
    layers: Count = 3
    kept_nodes: Portion = 0.8
    tree: Literal["coding", "random", "none"] = "coding"
    height: Height = 3
    tree_width: Count = 32
    tree_weight: Amount = 0.5
    contrast_weight: Amount = 0.5
    unknown_negatives: bool = True
    temperature: Positive = 0.2
    learning_rate: Amount = 0.003
    steps: Count = 300
    warm_up: Share = 0.2
    refresh: Count = 40  # steps between choices of the candidates
    batch: Count = 64  # labelled graphs, and as many unlabelled
    batch_nodes: Count = 8192
    candidates: Share = 0.2  # of the unlabelled graphs
    score: Literal["both", "prototypes", "mahalanobis"] = "both"

    learned_type = NodeInputs
    fit_type = SECLFit
    learns_from_pool = True

    def network(self, inputs: int, classes: int) -> Network:
        tree = None if self.tree == "none" else TreeEncoder(inputs, self.tree_width, self.height, self.width)
        return Network(GraphEncoder(inputs, self.width, self.layers, self.kept_nodes), tree, self.width, classes)

    def loss(self, encoded: Encoded, classes: Tensor, labelled: int) -> Tensor:
        """The first so many graphs are labelled, and the `classes` of the rest are guesses."""
        loss = functional.cross_entropy(encoded.logits[:labelled], classes[:labelled])
        if encoded.tree_view is not None:
            loss = loss + self.tree_weight * tree_loss(encoded.graph_view, encoded.tree_view, self.temperature)
        return loss + self.contrast_weight * class_contrast_loss(encoded.joint, classes, self.temperature)

    def prepare(self, data: PackedGraphs, learned: NodeInputs | None = None) -> WithTrees:
        if self.width % HEADS:
            raise InputError(f"The setting width must be a multiple of {HEADS}, the number of heads.")
        with threads.limited(1 if data.adjacency.nnz < WORTH_THREADS else None):
            groups = coding_trees(data, self.height).groups
        if self.tree == "random":  # the same shapes, with the leaves shuffled
            groups = groups[np.lexsort((np.random.default_rng(0).random(len(groups)), data.owners))]
        return WithTrees(Batches.of(data, learned), groups)

    def fit(self, prepared: WithTrees, training_labels: TrainingLabels, rng: np.random.Generator) -> SECLFit:
        rows, _, class_count = training_labels
        count = batch_size(prepared.batches.graphs.sizes, self.batch, self.batch_nodes)
        unlabelled = rng.permutation(np.delete(np.arange(len(prepared.batches)), rows))
        # As many as the batches take between two choices of the candidates.
        pool_size = count * self.refresh if self.tree_weight or self.contrast_weight else 0
        pool = unlabelled[:pool_size]
        network = self._trained(prepared, training_labels, pool, count, rng)

        embedded = prepared.embedded(network, np.append(rows, pool))
        labels_first = training_labels._replace(rows=np.arange(len(rows)))
        prototypes = ClassMeans.fit(embedded.joint, labels_first)
        mahalanobis = Mahalanobis.fit(embedded.vectors, labels_first)
        weighted_sum = WeightedSum.fit(_evidence(embedded, prototypes, mahalanobis), IMPORTANCE[self.score])
        return SECLFit(weights_of(network), class_count, prototypes, mahalanobis, weighted_sum)

    def apply(self, state: SECLFit, prepared: WithTrees, rows: np.ndarray) -> Output:
        network = restored(lambda: self.network(prepared.batches.width, state.class_count), state.weights)
        embedded = prepared.embedded(network, rows)
        score = state.weighted_sum.score(_evidence(embedded, state.prototypes, state.mahalanobis))
        return Output(softmax(embedded.logits, axis=1), score, embedded.vectors)

    def learned_in(self, prepared: WithTrees) -> NodeInputs:
        return prepared.batches.learned

    def fits_in_threads(self, prepared: WithTrees) -> bool:
        return True

    def _trained(
        self, prepared: WithTrees, labels: TrainingLabels, pool: np.ndarray, count: int, rng: np.random.Generator
    ) -> Network:
        """Each step takes `count` labelled graphs and as many from the pool."""
        warm_up_steps = int(self.warm_up * self.steps)
        guesses = np.full(len(pool), UNDECIDED)
        uses_guesses = self.contrast_weight > 0 and len(pool) > 0

        def loss_at(step: int) -> Tensor:
            since_warm_up = step - warm_up_steps
            if uses_guesses and since_warm_up >= 0 and since_warm_up % self.refresh == 0:
                guesses[:] = self._guesses(prepared.embedded(network, np.append(pool, labels.rows)), len(pool))
                network.train()
            from_labels = balanced_draw(labels.classes, count, rng)
            from_pool = rng.permutation(len(pool))[:count]
            encoded = prepared.encoded(network, np.append(labels.rows[from_labels], pool[from_pool]))
            classes = torch.as_tensor(np.append(labels.classes[from_labels], guesses[from_pool]))
            return self.loss(encoded, classes, len(from_labels))

        with seeded_network(rng, lambda: self.network(prepared.batches.width, labels.class_count)) as network:
            train(
                network,
                loss_at,
                epochs=self.steps,
                learning_rate=self.learning_rate,
                weight_decay=WEIGHT_DECAY,
                anneal=True,
            )
        return network

    def _guesses(self, embedded: Embedded, pool_size: int) -> np.ndarray:
        """A class, CANDIDATE or UNDECIDED for each graph of the pool, which comes before the labelled ones.

        Candidates are the graphs that walks from the labels reach least, along links between similar graphs.
        Of the half that they reach best, those with a sure class are taken to have it.
        """
        _, points = Compaction.fit_transform(embedded.vectors, LINK_COLUMNS, whitening=0.0)
        neighbour_mean = operators.row_normalised(mutual_graph(points, NEIGHBOURS))
        links = Links(lambda values: neighbour_mean @ values, len(points))
        remoteness = Reach(rows=np.arange(pool_size, len(points))).score(links)[:pool_size]
        median, candidates_above = np.quantile(remoteness, [0.5, 1 - self.candidates])

        probabilities = softmax(embedded.logits[:pool_size], axis=1)
        is_sure = (remoteness < median) & (probabilities.max(axis=1) >= SURE)
        guesses = np.where(is_sure, probabilities.argmax(axis=1), UNDECIDED)
        if self.unknown_negatives:
            guesses[remoteness > candidates_above] = CANDIDATE
        return guesses


def _evidence(embedded: Embedded, prototypes: ClassMeans, mahalanobis: Mahalanobis) -> Scores:
    return {
        "prototypes": 1 + prototypes.score(embedded.joint),  # the cosine distance
        "mahalanobis": np.log1p(mahalanobis.score(embedded.vectors)),
    }
