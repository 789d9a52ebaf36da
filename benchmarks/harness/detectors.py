"""Name the detectors to run, and choose those whose results can be compared."""

import pkgutil


def method_named(name):
    """A built-in method's name, or module:attribute of a Method or of a class that makes one."""
    if ":" not in name:
        return name
    method = pkgutil.resolve_name(name)
    return method() if isinstance(method, type) else method


def complete(frame):
    """The detectors that ran on every graph, since means over different graphs cannot be compared."""
    graphs = frame.groupby("detector")["dataset"].nunique()
    return frame[frame["detector"].map(graphs) == graphs.max()]


def best_variants(frame):
    """One row per detector. Of a peer's variants, named in brackets, the one with the best mean test AUROC stays."""
    means = frame.groupby("detector")["auroc"].mean()
    kept = frame[frame["detector"].isin(means.groupby(lambda name: name.split(" (")[0]).idxmax())]
    return kept.assign(detector=kept["detector"].str.split(" (", regex=False).str[0])
