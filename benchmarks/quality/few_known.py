"""Does screening keep its rate with few known graphs? One set is split at random, so every flag is false."""

from functools import partial

import numpy as np

import graphken as gk
from benchmarks.data import pairs
from benchmarks.harness.jobs import Job

SETS = ["BBBP", "Tox21", "ESOL", "PROTEINS", "IMDB-BINARY", "AIDS"]
NEW = 400


def measure(dataset, known, count):
    rates = []
    for seed in range(count):
        rows = np.random.default_rng(seed).permutation(pairs.load(dataset).readable)[: known + NEW]
        first, second = (pairs.graph_set(pairs.Part(dataset, part)) for part in np.split(rows, [known]))
        guard = gk.Guard(seed=seed).fit(first)
        rates.append(
            [guard.set_params(one_by_one=own).predict(second).table["unknown"].mean() for own in (False, True)]
        )
    means, errors = np.mean(rates, 0), np.std(rates, 0) / np.sqrt(count)
    modes = "With the batch", "One by one"
    return [
        {"mode": mode, "rate": rate, "error": error} for mode, rate, error in zip(modes, means, errors, strict=True)
    ]


def jobs(options):
    for dataset in options.datasets or SETS:
        for known in (20, 60, 200):
            key = {"dataset": dataset, "known": known}
            yield Job(key, partial(measure, **key, count=options.draws or 100))


def tables(frame):
    def summary(rows):
        worst = rows.loc[rows["rate"].idxmax()]
        return f"{100 * rows['rate'].mean():.1f} ({100 * worst['rate']:.1f} ± {100 * worst['error']:.1f})"

    return {"few-known": frame.groupby(["known", "mode"], sort=False).apply(summary).unstack(sort=False)}
