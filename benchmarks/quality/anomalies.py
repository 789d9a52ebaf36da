"""Fraud and other anomalies: with both classes labelled, and with only normal nodes labelled."""

from functools import partial
from itertools import product

import pandas as pd

from benchmarks.data import node_tasks
from benchmarks.data.tables import TABLES
from benchmarks.harness.jobs import Job
from benchmarks.peers import answers

SHARE = 0.15
BOTH = "both-classes"
NORMAL_ONLY = "normal-only"
DATASETS = {BOTH: ["amlsim"], NORMAL_ONLY: ["amlsim", "tolokers", "photo_ggad", "reddit", "amazon_upu", *TABLES]}
PEERS = {BOTH: ["peer:lightgbm"], NORMAL_ONLY: ["peer:nearest", "peer:isolation"]}
FULL_DRAWS = 5
MEASURES = {"auroc": "AUROC", "average_precision": "Average precision"}
# The best of GGAD, RHO, GraphNC and GAD-NR in GraphNC's table (arXiv 2510.02014).
PUBLISHED = {
    "auroc": {"tolokers": 65.1, "photo_ggad": 76.9, "reddit": 64.2},
    "average_precision": {"tolokers": 35.1, "photo_ggad": 35.6, "reddit": 6.2},
}


def measure(scenario, dataset, method, setting, seed):
    """The largest class is the normal one."""
    classes = node_tasks.classes_by_size(dataset)
    known = classes if scenario == BOTH else classes[:1]
    task = node_tasks.draw_share(dataset, known, SHARE, seed)
    answer, cost = answers.ask(dataset, task, method, setting, seed)
    if scenario == BOTH:
        return answers.judge_class(task, answer, classes[-1]) | cost
    return answers.judge(task, answer) | cost


def jobs(options):
    scenarios = [scenario for scenario in DATASETS if scenario in (options.scenarios or DATASETS)]
    seeds = range(options.draws or (FULL_DRAWS if options.full else 1))
    for seed, scenario in product(seeds, scenarios):
        datasets = [name for name in DATASETS[scenario] if name in (options.datasets or DATASETS[scenario])]
        for dataset, contender in product(datasets, answers.contenders(options.methods, PEERS[scenario])):
            key = {"scenario": scenario, "dataset": dataset, **contender, "seed": seed}
            yield Job(key, partial(measure, **key))


def tables(frame):
    made = {}
    for scenario, rows in frame.groupby("scenario"):
        parts = {}
        for column, title in MEASURES.items():
            table = answers.at_best_setting(rows, column, ["dataset"]).filter(DATASETS[scenario], axis="index")
            if scenario == NORMAL_ONLY:
                table["Best published (arXiv 2510.02014)"] = pd.Series(PUBLISHED[column])
            parts[title] = table
        made[f"anomalies-{scenario}"] = pd.concat(parts, names=["measure", "dataset"])
    made["anomalies-flags"] = answers.flags_and_time(frame, ["scenario", "dataset"])
    return made
