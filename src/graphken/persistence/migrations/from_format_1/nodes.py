"""Models of nodes."""

from graphken.persistence.codec import Tree
from graphken.persistence.migrations.from_format_1 import parts
from graphken.persistence.migrations.from_format_1.networks import node_network

FEW_LEVELS = 16


def node_model(old: Tree, method: str | None, settings: Tree) -> Tree:
    """The default now fits again in `predict`, so all that it had learned is dropped."""
    return parts.fields(old, "classes", "labelled_ids") | {
        "codes": old["folds"]["classes"],
        "suggested": old["folds"]["suggested"],
        "schema": _schema(old["encoding"]),
        "size_plan": None,
        "trained": None if method == "auto" else _trained(old, method, settings),
    }


def _schema(old: Tree) -> Tree:
    node_sets = {
        name: {"columns": node_set["columns"], "matrix_width": node_set["matrix"] and node_set["matrix"]["width"]}
        for name, node_set in old["types"].items()
    }
    return parts.fields(old, "directed", "weighted") | {
        "node_sets": node_sets,
        "relations": old["subsets"][0] if old["subsets"] else [],
        "edge_columns": old["edges"],
    }


def _trained(old: Tree, method: str | None, settings: Tree) -> Tree:
    if method is None:
        learned, fits = old["learned"], old["fits"]
    else:
        learned, fits = node_network(old, method, settings)
    return {
        "encoding": _encoding(old["encoding"]) | {"plan": _size_plan(old["folds"]["count"] == 1)},
        "learned": learned,
        "folds": parts.folds(old["folds"]),
        "fits": fits,
    }


def _size_plan(one_fold: bool) -> Tree:
    """The plan was not saved, so it is read from the folds. Half precision followed the size of each graph."""
    return {
        "name": "large" if one_fold else "small",
        "widths_smoothed": 4,
        "step_divisor": 1,
        "clustering_divisor": 1,
        "neighbours_view": one_fold,
        "views_with_many_labels": 4,
        "walks_from_labels": True,
        "unreduced_neighbours": True,
        "half_precision": False,
        "labels_for_one_fold": 10_000 if one_fold else None,
    }


def _encoding(old: Tree) -> Tree:
    learned = old["learned"]
    links = None
    if "links" in learned:
        links = {"ids": learned["links"]["ids"], "tf_idf": _tf_idf(learned["links"])}
    return parts.fields(old, "directed", "weighted", "subsets") | {
        "node_sets": {name: _node_set(node_set) for name, node_set in old["types"].items()},
        "edge_columns": old["edges"],
        "links": links,
        "activity": _activity(old) if "activity" in learned else None,
    }


def _activity(old: Tree) -> Tree:
    """The measures were not saved, since they were always these."""
    statistics = {"amount": ("sum", "mean"), "date": ("last", "span")}
    on_each_side: list[tuple[str, str | None]] = [("edges", None)]
    for column, kind in old["edges"].items():
        on_each_side += [(statistic, column) for statistic in statistics.get(kind, ())]
    if old["weighted"]:
        on_each_side += [(statistic, None) for statistic in statistics["amount"]]
    sides = ("out", "in") if old["directed"] else ("both",)
    measures = [
        {"side": side, "statistic": statistic, "column": column, "level": None}
        for side in sides
        for statistic, column in on_each_side
    ]
    return {"measures": measures, "scaler": parts.robust_scaler(old["learned"]["activity"])}


def _node_set(old: Tree) -> Tree:
    learned = old["learned"]
    matrix = old["matrix"]

    def columns_of(wanted: str) -> list[str]:
        return [name for name, kind in old["columns"].items() if kind == wanted]

    makers: Tree = {}
    if matrix is not None and matrix["counts"]:
        makers["matrix"] = {"tf_idf": _tf_idf(learned["matrix"])}
    elif matrix is not None:
        makers["matrix"] = {"scaler": parts.robust_scaler(learned["matrix"])}
    if counted := columns_of("count"):
        makers["counts"] = {"columns": counted, "tf_idf": _tf_idf(learned["counts"])}
    for name in columns_of("text"):
        makers[f"text {name}"] = _text(name, learned[f"text {name}"])

    levels = {name: _vocabulary(learned[f"category {name}"], split=False) for name in columns_of("category")}
    many = {name: vocabulary for name, vocabulary in levels.items() if len(vocabulary["terms"]) > FEW_LEVELS}
    few = {name: vocabulary for name, vocabulary in levels.items() if name not in many and vocabulary["terms"]}
    if many:
        makers["categories"] = {"levels": many, "tf_idf": _tf_idf(learned["categories"])}
    if columns_of("number") or columns_of("date") or few:
        makers["columns"] = {
            "numbers": columns_of("number"),
            "dates": columns_of("date"),
            "levels": few,
            "scaler": parts.robust_scaler(learned["columns"]),
        }
    return {"columns": old["columns"], "matrix_width": matrix and matrix["width"], "makers": makers}


def _text(column: str, old: Tree) -> Tree:
    if "encoder" in old:
        return {"column": column, "tuning": {"fingerprint": old["encoder"], "tensors": old["tuned"]}}
    return {"column": column, "vocabulary": _vocabulary(old, split=True), "tf_idf": _tf_idf(old)}


def _vocabulary(old: Tree, split: bool) -> Tree:
    return {"terms": old["vocabulary"], "split": split}


def _tf_idf(old: Tree) -> Tree:
    return parts.fields(old, "idf")
