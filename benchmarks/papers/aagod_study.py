"""Plain against amplified, for four encoders on the AAGOD paper's five pairs, in the same embedding space."""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.data import pairs
from benchmarks.harness.jobs import Job
from benchmarks.peers.aagod_original import original
from benchmarks.peers.frozen_encoders import frozen
from graphken.methods.screen import encoders
from graphken.methods.screen.aagod import AAGOD
from graphken.methods.screen.encoder_method import output_of
from graphken.nn.ops.seeds import seeded

PAPER_PAIRS = ["ENZYMES", "IMDB-MULTI", "BZR", "Tox21", "BBBP"]
ENCODERS = ["graphcl", "joao", "gin", "ppgn"]
COLUMNS = ["Plain", "Amplified", "Both"]
PPGN_NODES = 100


def parts_of(known, seed, most_nodes):
    """80% train, 10% test and 10% validate. The strangers' first rows test, and the next ones validate."""

    def usable(name):
        graphs = pairs.load(name, True)
        return graphs.readable[graphs.packed.sizes[graphs.readable] <= most_nodes]

    order = np.random.default_rng(seed).permutation(usable(known))
    others = usable(pairs.PAIRS[known])
    training, test, validation = np.split(order, [int(0.8 * len(order)), int(0.9 * len(order))])
    strange_test = others[: len(test)]
    strange_validation = others[len(test) :][: len(validation)]
    halves = (validation[: len(strange_validation)], strange_validation), (test, strange_test)
    return pairs.Part(known, training), *(
        [pairs.Part(known, familiar), pairs.Part(pairs.PAIRS[known], strange)] for familiar, strange in halves
    )


def compared(scorer, network, training, test, seed):
    """The test scores for each column. One amplifier serves two of them."""
    known = encoders.NetworkEncoded(network, training.graphs.sizes, training.take)
    new = encoders.NetworkEncoded(network, test.graphs.sizes, test.take)
    method = AAGOD(scorer)
    amplifier = method.fit_amplifier(known, np.random.default_rng(seed))
    embedders = {
        "Plain": encoders.embeddings,
        "Amplified": partial(AAGOD(scorer, keep_plain=False).points, amplifier),
        "Both": partial(method.points, amplifier),
    }
    scores = {}
    for column, embed in embedders.items():
        fitted = method.fit_scorer(embed(known, np.arange(len(known))))
        scores[column] = output_of(fitted, embed(new, np.arange(len(new)))).score
    return scores


def measure(known, encoder, seed):
    part, *halves = parts_of(known, seed, PPGN_NODES if encoder == "ppgn" else np.inf)
    training = pairs.protocol_batch(part)
    validation, test = (pairs.protocol_batch(*half) for half in halves)
    is_strange = np.arange(len(test)) >= len(test) / 2
    rng = np.random.default_rng(seed)
    network = frozen(encoder, part, training, rng)
    rows = []
    for scorer in ("mahalanobis", "lof"):
        scores = compared(scorer, network, training, test, seed)
        if encoder == "graphcl" and not seed:  # the only encoder and seed in the authors' code
            with seeded(rng):
                scores["Authors' variant (oracle)"] = original(network, training, validation, test, scorer)
        rows.append({"scorer": scorer} | {name: roc_auc_score(is_strange, score) for name, score in scores.items()})
    return rows


def jobs(options):
    for seed in range(options.draws or 2):
        for encoder in options.methods or ENCODERS:
            for known in options.datasets or PAPER_PAIRS:
                key = {"known": known, "encoder": encoder, "seed": seed}
                yield Job(key, partial(measure, **key))


def tables(frame):
    means = frame.groupby(["encoder", "scorer", "known"], sort=False).mean().drop(columns="seed") * 100
    cells = means[COLUMNS].apply(lambda row: " / ".join(map("{:.0f}".format, row)), axis=1).unstack(sort=False)
    gains = (means[COLUMNS[1:]].div(means["Plain"], axis=0) - 1).add_prefix("Gain, ") * 100
    means = means.join(gains)
    table = cells.join(means.groupby(["encoder", "scorer"]).mean())
    table.loc[("Mean", ""), [*COLUMNS, *gains]] = means.mean()[[*COLUMNS, *gains]]
    return {"aagod": table}
