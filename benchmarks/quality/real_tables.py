"""The default against plain baselines on real tables, with random labels and one class hidden at a time."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.data.tables import TABLES, draw, hidden_classes
from benchmarks.harness.jobs import Job
from benchmarks.peers import answers

SCENARIOS = ["development", "set-aside"]
SHARES = [0.04, 0.35]
PEERS = ["peer:svm", "peer:lightgbm", "peer:nearest"]
# Here each baseline runs only its quick settings, unless the run is a full one.
TOO_LARGE_FOR_GRIDS = "debian"
FULL_DRAWS = 3


def measure(dataset, share, hidden, method, setting, seed):
    task = draw(dataset, hidden, share, seed)
    answer, cost = answers.ask(dataset, task, method, setting, seed)
    # Small classes may draw no label, and are then unknown too. This leaves them out.
    hidden_or_known = pd.Series(task.truth).isin([hidden, *task.labels[pd.notna(task.labels)]]).to_numpy()
    hidden_alone = answers.judge(task, answer, hidden_or_known)
    return answers.judge(task, answer) | {"auroc_of_hidden": hidden_alone["auroc"]} | cost


def jobs(options):
    scenarios = [scenario for scenario in SCENARIOS if scenario in (options.scenarios or SCENARIOS)]
    seeds = range(options.draws or (FULL_DRAWS if options.full else 1))
    for seed, scenario, dataset in product(seeds, scenarios, options.datasets or TABLES):
        classes = hidden_classes(dataset)
        to_hide = classes.development if scenario == "development" else classes.set_aside
        whole_grid = options.full or dataset != TOO_LARGE_FOR_GRIDS
        for share, hidden, contender in product(
            SHARES, to_hide, answers.contenders(options.methods, PEERS, whole_grid)
        ):
            job = {"dataset": dataset, "share": share, "hidden": hidden, **contender, "seed": seed}
            yield Job({"scenario": scenario} | job, partial(measure, **job))


def tables(frame):
    made = {}
    for scenario, rows in frame.groupby("scenario"):
        aurocs = _with_means(answers.at_best_setting(rows, "auroc", ["share", "dataset"]))
        of_hidden = _with_means(answers.at_best_setting(rows, "auroc_of_hidden", ["share", "dataset"]))
        accuracies = _with_means(answers.at_best_setting(rows, "accuracy", ["share", "dataset"]))
        made[f"tables-{scenario}"] = _labelled(_with_error_ratios(aurocs))
        made[f"tables-{scenario}-hidden"] = _labelled(_with_error_ratios(of_hidden))
        made[f"tables-{scenario}-accuracy"] = _labelled(accuracies)
        made[f"tables-{scenario}-flags"] = _labelled(answers.flags_and_time(rows, ["share", "dataset"]))
    return made


def _with_means(table):
    """After each share's tables comes their mean, for the methods that ran on all of them."""
    parts = {}
    for share, rows in table.groupby("share"):
        by_table = rows.droplevel("share").reindex(TABLES)
        by_table.loc["Mean"] = by_table.mean(skipna=False)
        parts[share] = by_table.dropna(how="all")
    return pd.concat(parts, names=["share"])


def _with_error_ratios(aurocs):
    """A method's 100 - AUROC over that of the row's best baseline."""
    baselines = aurocs.filter(answers.BASELINE_TITLES)
    least_error = 100 - baselines.max(axis=1)
    ratios = (100 - aurocs.drop(columns=baselines.columns)).div(least_error, axis=0)
    texts = ratios.map(lambda ratio: f"{ratio:.2f}" if np.isfinite(ratio) else None)
    return aurocs.join(texts.add_prefix("Error ratio, "))


def _labelled(table):
    return table.rename(index="{:.0%}".format, level="share").rename_axis(index={"share": "labelled"})
