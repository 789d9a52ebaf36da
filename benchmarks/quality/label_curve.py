"""Do more labels always help? The default from 5 labels per class to 60% of the known classes' nodes."""

import math
from functools import partial
from itertools import product

from matplotlib.figure import Figure

from benchmarks.data import draws, node_tasks
from benchmarks.data.tables import TABLES, draw, hidden_classes
from benchmarks.harness.jobs import Job
from benchmarks.peers import answers

DATASETS = [*TABLES, *draws.PAPER_GRAPHS]
PER_CLASS = 5
EQUAL = f"{PER_CLASS} per class"
SHARES = {"4%": 0.04, "15%": 0.15, "35%": 0.35, "60%": 0.6}
AMOUNTS = [EQUAL, *SHARES]
# How many of each table's development classes are hidden in turn. A full run hides them all.
HIDDEN_COUNTS = {"debian": 1, "debian_apps": 2, "flights_region": 2, "flights_country": 2}
PAPERS_UNKNOWNS = "the paper's"
FULL_DRAWS = 3
MEASURES = {"auroc": "AUROC", "accuracy": "Accuracy"}
COLOURS = {"auroc": "tab:blue", "accuracy": "tab:orange"}
PANELS_PER_ROW = 4


def task_of(dataset, hidden, amount, seed):
    if dataset in TABLES:
        known = [name for name in node_tasks.classes_by_size(dataset) if name != hidden]
    else:
        known = node_tasks.class_names(draws.PAPER_CLASSES[dataset])
    if amount == EQUAL:
        return node_tasks.draw_per_class(dataset, known, PER_CLASS, seed)
    if dataset in TABLES:
        return draw(dataset, hidden, SHARES[amount], seed)
    return node_tasks.draw_share(dataset, known, SHARES[amount], seed)


def measure(dataset, hidden, amount, method, setting, seed):
    task = task_of(dataset, hidden, amount, seed)
    answer, cost = answers.ask(dataset, task, method, setting, seed)
    return answers.judge(task, answer) | cost


def jobs(options):
    seeds = range(options.draws or (FULL_DRAWS if options.full else 1))
    for seed, dataset in product(seeds, options.datasets or DATASETS):
        contenders = answers.contenders(options.methods, peers=[])
        for hidden, amount, contender in product(_to_hide(dataset, options.full), AMOUNTS, contenders):
            key = {"dataset": dataset, "hidden": hidden, "amount": amount, **contender, "seed": seed}
            yield Job(key, partial(measure, **key))


def _to_hide(dataset, full):
    if dataset not in TABLES:
        return [PAPERS_UNKNOWNS]
    development = hidden_classes(dataset).development
    return development if full else development[: HIDDEN_COUNTS[dataset]]


def tables(frame):
    made = {}
    for column in MEASURES:
        means = frame.pivot_table(column, ["method", "dataset"], "amount").filter(AMOUNTS)
        made[f"label-curve-{column}"] = 100 * means.reindex(DATASETS, level="dataset")
    return made


def figures(frame):
    """A panel for each dataset. Equal labels per class are another kind of sample, so no line joins them."""
    frame = frame[frame["method"] == "auto"]
    datasets = [name for name in DATASETS if name in set(frame["dataset"])]
    if not datasets:
        return {}
    row_count = math.ceil(len(datasets) / PANELS_PER_ROW)
    figure = Figure((12, 3 * row_count + 0.4), layout="constrained")
    for place, dataset in enumerate(datasets, start=1):
        axes = figure.add_subplot(row_count, PANELS_PER_ROW, place, title=dataset, xscale="log")
        _draw_panel(axes, frame[frame["dataset"] == dataset])
    figure.supylabel("Percent")
    figure.supxlabel("Labels")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return {"label-curve": figure}


def _draw_panel(axes, rows):
    means = rows.groupby("amount")[["labels", *MEASURES]].mean().reindex(AMOUNTS)
    at_random = means.drop(EQUAL)
    equal = means.loc[EQUAL]
    for column, title in MEASURES.items():
        colour = COLOURS[column]
        axes.plot(at_random["labels"], 100 * at_random[column], "o-", color=colour, label=f"{title}, 4% to 60%")
        axes.plot(equal["labels"], 100 * equal[column], "s", color=colour, fillstyle="none", label=f"{title}, {EQUAL}")
    axes.set_ylim(top=100.5)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.grid(alpha=0.3)
