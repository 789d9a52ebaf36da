"""SuperGAT's synthetic grid: which attention wins, by homophily and average degree."""

from functools import partial
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from benchmarks.data import datasets
from benchmarks.harness.jobs import Job
from benchmarks.papers import supergat_paper
from graphken.core.encoded import EncodedGraph
from graphken.methods.nodes.plain import Plain
from graphken.methods.nodes.supergat import SuperGAT, recipe

CLASSES = 10
CLASS_SIZE = 500
PART = {"homophily": (0.1, 0.3, 0.5, 0.7, 0.9), "degree": (1.5, 3.5, 7.5, 15, 25, 40), "seed": range(2)}
WHOLE = {
    "homophily": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    "degree": (1, 1.5, 2.5, 3.5, 5, 7.5, 10, 12.5, 15, 20, 25, 32.5, 40, 50, 75, 100),
    "seed": range(5),
}


def random_partition(homophily, degree, rng):
    count = CLASSES * CLASS_SIZE
    classes = np.arange(count) // CLASS_SIZE
    sources = rng.integers(count, size=round(count * degree / 2))
    hops = np.where(rng.random(len(sources)) < homophily, 0, rng.integers(1, CLASSES, len(sources)))
    targets = (classes[sources] + hops) % CLASSES * CLASS_SIZE + rng.integers(CLASS_SIZE, size=len(sources))
    angles = 2 * np.pi * classes / CLASSES
    sines = np.sin(angles)
    cosines = np.cos(angles)
    across, outward = np.sqrt([[24500], [7000]]) * rng.standard_normal((2, count))
    features = np.column_stack([(300 + outward) * sines + across * cosines, (300 + outward) * cosines - across * sines])
    features = ((features - features.mean()) / features.std()).astype(np.float32)
    return datasets.Dataset(datasets.symmetric(sources, targets, count), features, classes)


def candidates(full):
    weights = 10.0 ** np.arange(-5, 3) if full else (0.01, 1.0, 10.0)
    decays = (1e-7, 1e-5, 1e-3) if full else (1e-5,)
    for decay in decays:
        shared = {"dropout": 0.2, "weight_decay": decay, "epochs": 500 if full else 100}
        yield "gcn", Plain("gcn", width=64, **shared)
        yield "gat", SuperGAT("gat", **shared)
        yield from ((form, SuperGAT(form, edge_loss=weight, **shared)) for form in ("sd", "mx") for weight in weights)


def measure(homophily, degree, seed, full):
    rng = np.random.default_rng(seed)
    data = random_partition(homophily, degree, rng)
    graph = EncodedGraph({"features": data.features}, data.adjacency)
    parts = supergat_paper.split(data, rng, (20, 50, 100))
    return [
        {"form": form, "edge_loss": 0 if form == "gcn" else method.edge_loss}
        | supergat_paper.fit(method, graph, data.classes, parts, rng)[2]
        for form, method in candidates(full)
    ]


def jobs(options):
    axes = WHOLE if options.full else PART
    for seed, homophily, degree in product(axes["seed"], axes["homophily"], axes["degree"]):
        key = {"homophily": homophily, "degree": degree, "seed": seed, "full": options.full}
        yield Job(key, partial(measure, **key))


def accuracies(frame):
    """Test accuracy by cell and form, with each run's setting chosen on validation."""
    frame = frame[frame["full"] == frame["full"].max()]
    chosen = frame.loc[frame.groupby(["homophily", "degree", "seed", "form"])["validation"].idxmax()]
    return chosen.pivot_table("accuracy", ["homophily", "degree"], "form") * 100


def tables(frame):
    cells = accuracies(frame)
    cells["recipe"] = [row[recipe(degree, homophily)] for (homophily, degree), row in cells.iterrows()]
    return {"supergat-grid": cells.groupby("homophily").mean().rename(columns=str.upper)}


def figures(frame):
    cells = accuracies(frame)
    figure = Figure((12, 3.6), layout="constrained")
    for axes, form in zip(figure.subplots(1, 3, sharey=True), ("gcn", "sd", "mx"), strict=True):
        gain = (cells[form] - cells["gat"]).unstack()
        image = axes.imshow(gain, cmap="RdBu", vmin=-15, vmax=15, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(gain):
            axes.text(
                column,
                row,
                f"{value:+.1f}",
                ha="center",
                va="center",
                size=8,
                color="white" if abs(value) > 10 else "black",
            )
        axes.set_xticks(range(gain.shape[1]), [f"{degree:g}" for degree in gain.columns])
        axes.set_yticks(range(len(gain)), gain.index)
        axes.set(title=f"{form.upper()} minus GAT", xlabel="Average degree")
    figure.axes[0].set_ylabel("Homophily")
    figure.colorbar(image, label="Accuracy, points")
    return {"supergat-grid": figure}
