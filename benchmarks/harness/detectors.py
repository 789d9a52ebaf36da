"""Name the detectors to run, and choose those whose results can be compared."""

import pkgutil

import pandas as pd

import graphken as gk


def method_named(name: str) -> str | gk.Method:
    """A built-in method's name, or module:attribute of a Method or of a class that makes one."""
    if ":" not in name:
        return name
    method = pkgutil.resolve_name(name)
    return method() if isinstance(method, type) else method


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows of the detectors that ran on every graph, since means over different graphs cannot be compared."""
    graph_counts = frame.groupby("detector")["dataset"].nunique()
    return frame[frame["detector"].map(graph_counts) == graph_counts.max()]


def best_variants(frame: pd.DataFrame) -> pd.DataFrame:
    """Of a peer's variants, named in brackets, keep the one with the best mean test AUROC, under the peer's name."""
    mean_aurocs = frame.groupby("detector")["auroc"].mean()
    best = mean_aurocs.groupby(_without_variant).idxmax()
    kept = frame[frame["detector"].isin(best)]
    return kept.assign(detector=kept["detector"].map(_without_variant))


def _without_variant(detector: str) -> str:
    return detector.split(" (")[0]
