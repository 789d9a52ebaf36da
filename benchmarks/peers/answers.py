"""Ask a graphken method or a plain baseline about the same task, and judge both in the same way."""

import time
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import graphken as gk
from benchmarks.data.tables import TableTask
from benchmarks.harness.detectors import method_named
from benchmarks.peers.plain_baselines import BASELINES, Answer
from benchmarks.peers.plain_features import features_of

BASELINE_TITLES = [baseline.title for baseline in BASELINES.values()]


def contenders(asked: list[str] | None, peers: Iterable[str], whole_grid: bool = True) -> Iterator[dict[str, str]]:
    """The method and setting of each job. Baselines that are not among the task's `peers` are passed over."""
    for method in asked or ["auto", *peers]:
        if method not in BASELINES:
            yield {"method": method, "setting": "default"}
        elif method in peers:
            settings = list(BASELINES[method].settings)
            for setting in settings if whole_grid else settings[: BASELINES[method].quick_settings]:
                yield {"method": method, "setting": setting}


def ask(dataset: str, task: TableTask, method: str, setting: str, seed: int) -> tuple[Answer, dict[str, float]]:
    """The answer, and what it took. A baseline's features are built once, in the time of its first job."""
    start = time.perf_counter()
    cpu_start = time.process_time()
    if method in BASELINES:
        answer = BASELINES[method].settings[setting](features_of(dataset), task.labels, seed)
    else:
        answer = _ask_graphken(task, method, seed)
    return answer, {
        "labels": int(pd.notna(task.labels).sum()),
        "seconds": time.perf_counter() - start,
        "cpu_seconds": time.process_time() - cpu_start,
    }


def _ask_graphken(task: TableTask, method: str, seed: int) -> Answer:
    model = gk.NodeClassifier(method_named(method), seed=seed)
    table = model.fit_predict(task.graph, task.labels).table[pd.isna(task.labels)]
    probabilities = table.filter(regex="^prob_").rename(columns=lambda column: column.removeprefix("prob_"))
    return Answer(table["score"].to_numpy(), table["closest"].to_numpy(), probabilities, table["unknown"].to_numpy())


def judge(task: TableTask, answer: Answer, tested: np.ndarray | None = None) -> dict[str, float]:
    """Measure on the unlabelled nodes, or those of them in the mask `tested`.

    As in `gk.evaluate`, every class without a label is unknown.
    """
    is_unlabelled = pd.isna(task.labels)
    truth = task.truth[is_unlabelled]
    is_tested = np.ones(len(truth), bool) if tested is None else tested[is_unlabelled]
    has_labels = pd.Series(truth).isin(task.labels[~is_unlabelled]).to_numpy()
    is_known = is_tested & has_labels
    is_unknown = is_tested & ~has_labels

    measures = {}
    if answer.closest is not None:
        measures["accuracy"] = np.mean(answer.closest[is_known] == truth[is_known])
    if answer.flagged is not None:
        measures["false_flags"] = answer.flagged[is_known].mean()
    if is_unknown.any():
        measures |= _ranking(is_unknown[is_tested], answer.score[is_tested])
        if answer.flagged is not None:
            measures["unknowns_found"] = answer.flagged[is_unknown].mean()
    return measures


def judge_class(task: TableTask, answer: Answer, class_name: str) -> dict[str, float]:
    """Where every class has labels: how well the probability of one class ranks its unlabelled nodes."""
    is_member = task.truth[pd.isna(task.labels)] == class_name
    return judge(task, answer) | _ranking(is_member, answer.class_scores[class_name].to_numpy())


def _ranking(is_positive: np.ndarray, score: np.ndarray) -> dict[str, float]:
    return {
        "auroc": roc_auc_score(is_positive, score),
        "average_precision": average_precision_score(is_positive, score),
    }


def at_best_setting(frame: pd.DataFrame, measure: str, by: list[str]) -> pd.DataFrame:
    """Percentages, with a row for each group of `by` and a column for each method, the baselines last.

    A cell is the mean over the group's jobs at the method's best setting. A setting that lacks some of the jobs is
    left out, since its mean cannot be compared.
    """
    jobs = frame.reindex(columns=[*by, "method", "setting", measure]).astype({measure: float})
    settings = jobs.groupby([*by, "method", "setting"])[measure].agg(["mean", "size"])
    is_complete = settings["size"] == settings.groupby(by)["size"].transform("max")
    best = settings.loc[is_complete, "mean"].groupby([*by, "method"]).max().unstack("method")
    ours = [method for method in best if method not in BASELINES]
    peers = [method for method in BASELINES if method in best]
    titles = {method: BASELINES[method].title for method in peers}
    return 100 * best[ours + peers].rename(columns=titles).rename_axis(columns=None)


def flags_and_time(frame: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """What only graphken's methods have, for each group of `by` and method."""
    ours = frame[~frame["method"].isin(BASELINES)]
    columns = {"false_flags": "False flags", "unknowns_found": "Unknowns found", "cpu_seconds": "CPU seconds"}
    jobs = ours.reindex(columns=[*by, "method", *columns]).astype(dict.fromkeys(columns, float))
    means = jobs.groupby([*by, "method"]).mean()
    means[["false_flags", "unknowns_found"]] *= 100
    return means.rename(columns=columns)
