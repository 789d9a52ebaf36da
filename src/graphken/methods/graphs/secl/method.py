"""SECL: a graph encoder and a coding-tree encoder, trained by contrast with likely unknowns as negatives.

The paper's equations were not available, so the losses and the choice of candidates are our reconstruction.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from graphken.core import operators
from graphken.core.method import Output, State, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.errors import InputError
from graphken.evidence import mahalanobis, reach
from graphken.features import neighbours
from graphken.features.clusters import sums_by
from graphken.features.embedding import compact, unit
from graphken.features.graphs.node_inputs import learn_inputs
from graphken.methods.graphs.secl.network import HEADS, Encoded, GraphEncoder, Network, TreeEncoder
from graphken.methods.graphs.secl.trees import MAX_HEIGHT, coding_trees
from graphken.methods.settings import Amount, Count, Portion, Positive, Share
from graphken.nn.networks.batch import Batches, balanced_draw, batch_size
from graphken.nn.networks.training import restored, train, weights_of
from graphken.nn.ops.seeds import seeded_network
from graphken.runtime import threads

CANDIDATE, UNDECIDED = -1, -2  # in the place of a class
SURE = 0.95
NEIGHBOURS = 15
WORTH_THREADS = 2**22  # edges; with fewer, the trees' threads take longer to compile than they save


def tree_loss(graph_view: Tensor, tree_view: Tensor, temperature: float) -> Tensor:
    """Each graph must pick out its own tree from the batch, and each tree its own graph."""
    logits, own = graph_view @ tree_view.T / temperature, torch.arange(len(graph_view))
    return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)) / 2


def class_contrast_loss(points: Tensor, classes: Tensor, temperature: float) -> Tensor:
    """Members of a class attract each other. Candidates only repel, since they may span several classes."""
    others = ~torch.eye(len(points), dtype=torch.bool) & (classes != UNDECIDED)
    alike = others & (classes[:, None] == classes) & (classes >= 0)
    shares = (points @ points.T / temperature).masked_fill(~others, -1e4).log_softmax(1)
    return -((shares * alike).sum(1) / alike.sum(1).clamp(min=1)).sum() / alike.any(1).sum().clamp(min=1)


@dataclass(eq=False)
class WithTrees(Batches):
    groups: np.ndarray

    def encoded(self, network: Network, rows: np.ndarray) -> Encoded:
        return network(self.take(rows), self.groups[self.graphs.nodes_of(rows)])

    def logits_and_points(self, network: Network, rows: np.ndarray) -> list[np.ndarray]:
        """The logits, the points that are contrasted, and the encoders' vectors."""
        network.eval()
        return self.outputs(lambda run: ((out := self.encoded(network, run)).logits, out.joint, out.vectors), rows)


@dataclass(frozen=True)
class SECL:
    width: Count = 64
    layers: Count = 3
    kept_nodes: Portion = 0.8
    tree: Literal["coding", "random", "none"] = "coding"
    height: Annotated[int, 2, MAX_HEIGHT + 1, f"a whole number from 2 to {MAX_HEIGHT}"] = 3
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

    learns_from_pool: ClassVar[bool] = True

    def fits_in_threads(self, prepared: WithTrees) -> bool:
        return True

    def prepare(self, data: PackedGraphs, learned: State | None = None) -> WithTrees:
        if self.width % HEADS:
            raise InputError(f"The setting width must be a multiple of {HEADS}, the number of heads.")
        with threads.limited(1 if data.adjacency.nnz < WORTH_THREADS else None):
            groups = coding_trees(data, self.height).groups
        if self.tree == "random":  # the same shapes, with the leaves shuffled
            groups = groups[np.lexsort((np.random.default_rng(0).random(len(groups)), data.owners))]
        return WithTrees(data, learned or learn_inputs(data), groups)

    def network(self, inputs: int, classes: int) -> Network:
        tree = None if self.tree == "none" else TreeEncoder(inputs, self.tree_width, self.height, self.width)
        return Network(GraphEncoder(inputs, self.width, self.layers, self.kept_nodes), tree, self.width, classes)

    def fit(self, prepared: WithTrees, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        rows, classes, class_count = training_labels
        count, start = batch_size(prepared.graphs.sizes, self.batch, self.batch_nodes), int(self.warm_up * self.steps)
        pool = rng.permutation(np.delete(np.arange(len(prepared.graphs)), rows))[: count * self.refresh]
        pool = pool if self.tree_weight or self.contrast_weight else pool[:0]
        guesses = np.full(len(pool), UNDECIDED)

        def loss(step: int) -> Tensor:
            if step >= start and not (step - start) % self.refresh and self.contrast_weight and len(pool):
                guesses[:] = self._guessed(network, prepared, rows, pool)
                network.train()
            drawn, others = balanced_draw(classes, count, rng), rng.permutation(len(pool))[:count]
            out = prepared.encoded(network, np.append(rows[drawn], pool[others]))
            wanted = torch.as_tensor(np.append(classes[drawn], guesses[others]))
            total = functional.cross_entropy(out.logits[: len(drawn)], wanted[: len(drawn)])
            if out.tree_view is not None:
                total = total + self.tree_weight * tree_loss(out.graph_view, out.tree_view, self.temperature)
            return total + self.contrast_weight * class_contrast_loss(out.joint, wanted, self.temperature)

        with seeded_network(rng, lambda: self.network(prepared.width, class_count)) as network:
            train(network, loss, epochs=self.steps, learning_rate=self.learning_rate, weight_decay=1e-4, anneal=True)
        _, points, vectors = prepared.logits_and_points(network, np.append(rows, pool))
        state = {
            "weights": weights_of(network),
            "prototypes": unit(sums_by(classes, points[: len(rows)], class_count)),
            "spread": mahalanobis.fit(vectors[: len(rows)], classes),
        }
        used = np.array([self.score != "mahalanobis", self.score != "prototypes"])
        return state | {"score_weights": used / _distances(state, points, vectors).std(1).clip(1e-6)}

    def apply(self, state: State, prepared: WithTrees, rows: np.ndarray) -> Output:
        network = restored(lambda: self.network(prepared.width, len(state["prototypes"])), state["weights"])
        logits, points, vectors = prepared.logits_and_points(network, rows)
        return Output(softmax(logits, axis=1), state["score_weights"] @ _distances(state, points, vectors), vectors)

    def _guessed(self, network: Network, prepared: WithTrees, labelled: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Candidates are the graphs that walks from the labels reach least, along links between similar graphs.

        Of the half that they reach best, those with a sure class are taken to have it.
        """
        logits, _, vectors = prepared.logits_and_points(network, np.append(pool, labelled))
        links = operators.row_normalised(neighbours.mutual_graph(compact(vectors, 64, 0.0, {}), NEIGHBOURS))
        remote = reach.remoteness(links.__matmul__, len(vectors), np.arange(len(pool), len(vectors)))[: len(pool)]
        chances, (low, high) = softmax(logits[: len(pool)], axis=1), np.quantile(remote, [0.5, 1 - self.candidates])
        guesses = np.where((remote < low) & (chances.max(1) >= SURE), chances.argmax(1), UNDECIDED)
        return np.where((remote > high) & self.unknown_negatives, CANDIDATE, guesses)


def _distances(state: State, points: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.array(
        [1 - (points @ state["prototypes"].T).max(1), np.log1p(mahalanobis.score(state["spread"], vectors))]
    )
