"""The default in other papers' protocols: GNNSafe's label leave-out, and minesweeper with half its nodes labelled."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.data import datasets, node_tasks
from benchmarks.harness.jobs import Job
from benchmarks.peers import answers

# In GNNSafe's protocol the classes above this one are known, and those below it are the unknowns that are tested.
# It supplies example unknowns to the methods that train on them. Here its nodes are neither labelled nor tested.
DIVIDING_CLASS = {"cora": 3, "amazon_photo": 4, "coauthor_cs": 4}
TRAINING_SHARE = 0.1
VALIDATION_SHARE = 0.1
MINESWEEPER = "minesweeper"
MINESWEEPER_SHARE = 0.5
# NumPy's permutation with seed 0 begins with the graph's mines, and that with seed 1 with its covered cells.
FIRST_MINESWEEPER_SEED = 100
SAFE = "class0"
MINE = "class1"
DATASETS = [*DIVIDING_CLASS, MINESWEEPER]
DRAWS = 3
FULL_DRAWS = 10
PUBLISHED = {
    "GNNSafe, published": {"cora": 92.80, "amazon_photo": 97.35, "coauthor_cs": 97.23},
    "DeGEM, published": {"cora": 97.58, "amazon_photo": 99.28},
}


class Split(NamedTuple):
    training: np.ndarray  # rows
    tested: np.ndarray  # a mask


def leave_out_split(dataset, seed):
    """Cora has its public split, and the others a random one. Validation nodes stay unlabelled and untested."""
    data = datasets.load(dataset)
    known = np.flatnonzero(data.classes > DIVIDING_CLASS[dataset])
    if dataset == "cora":
        training, _, test = (np.intersect1d(rows, known) for rows in data.public_split)
    else:
        training_end = int(TRAINING_SHARE * len(known))
        validation_end = training_end + int(VALIDATION_SHARE * len(known))
        training, _, test = np.split(np.random.default_rng(seed).permutation(known), [training_end, validation_end])
    tested = data.classes < DIVIDING_CLASS[dataset]
    tested[test] = True
    return Split(training, tested)


def minesweeper_task(seed):
    return node_tasks.draw_share(MINESWEEPER, [SAFE, MINE], MINESWEEPER_SHARE, FIRST_MINESWEEPER_SEED + seed)


def measure(dataset, method, setting, seed):
    if dataset == MINESWEEPER:
        task = minesweeper_task(seed)
        answer, cost = answers.ask(dataset, task, method, setting, seed)
        return answers.judge_class(task, answer, MINE) | cost
    split = leave_out_split(dataset, seed)
    task = node_tasks.with_labels_on(dataset, split.training)
    answer, cost = answers.ask(dataset, task, method, setting, seed)
    return answers.judge(task, answer, split.tested) | cost


def jobs(options):
    seeds = range(options.draws or (FULL_DRAWS if options.full else DRAWS))
    for dataset in options.datasets or DATASETS:
        peers = ["peer:lightgbm"] if dataset == MINESWEEPER else ["peer:svm"]
        for seed, contender in product(seeds, answers.contenders(options.methods, peers)):
            key = {"dataset": dataset, **contender, "seed": seed}
            yield Job(key, partial(measure, **key))


def tables(frame):
    aurocs = answers.at_best_setting(frame, "auroc", ["dataset"]).join(pd.DataFrame(PUBLISHED))
    accuracies = answers.at_best_setting(frame, "accuracy", ["dataset"])
    # The published figures are close enough together to need two decimals.
    aurocs = aurocs.map("{:.2f}".format, na_action="ignore")
    return {
        "published-protocols": aurocs.filter(DATASETS, axis="index").rename_axis("dataset"),
        "published-protocols-accuracy": accuracies.filter(DATASETS, axis="index").rename_axis("dataset"),
        "published-protocols-flags": answers.flags_and_time(frame, ["dataset"]),
    }
