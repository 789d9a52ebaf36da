"""An evaluation as it is printed: a short table for each question, within 100 columns."""

import textwrap

import pandas as pd

from graphken.estimators.metrics import NO_CLASSES, TITLES

WIDTH = 100
LONGEST_ROW_NAME = 30  # Names of classes are cut to this many characters.
MOST_CLASSES_SHOWN = 20
GAP = "  "

HEADINGS = TITLES | {
    "top_precision": "Top-k precision",
    "tested": "Tested",
    "precision": "Precision",
    "recall": "Recall",
    "average_precision": "AUPR",
}
OF_RANKING = ["accuracy", "auroc", "aupr", "top_precision", "fpr_at_95"]
OF_FLAGS = ["false_flags", "unknowns_found", "joint_f1"]
OF_CLASSES = ["precision", "recall", "average_precision", "top_precision"]

Row = tuple[str, pd.Series]  # its name, and the measures


def as_text(runs: pd.DataFrame, classes: pd.DataFrame, baseline: pd.DataFrame, baseline_classes: pd.DataFrame) -> str:
    ranking = _run_rows(runs, OF_RANKING)
    if ranking and len(baseline):
        ranking.append(("(plain baseline)", baseline[OF_RANKING].astype(float).mean()))
    tables = [
        _table("Classifying, and ranking the unknown", "Unknown classes", ranking),
        _table("Flagging", "Unknown classes", _run_rows(runs, OF_FLAGS)),
        _table("The known classes", "Class", _class_rows(classes, baseline_classes)),
    ]
    notes = "\n".join(textwrap.fill(note, WIDTH) for note in _notes(runs, classes, is_ranked=bool(ranking)))
    return "\n\n".join(filter(None, [*tables, notes]))


def _run_rows(runs: pd.DataFrame, columns: list[str]) -> list[Row]:
    values = runs.set_index("unknown_classes")[columns].astype(float).dropna(how="all")
    rows = [(str(name), row) for name, row in values.iterrows()]
    if len(rows) > 1:
        rows.append(("(mean)", values.mean()))
    return rows


def _class_rows(classes: pd.DataFrame, baseline_classes: pd.DataFrame) -> list[Row]:
    """Each class's means over the runs in which it is known."""
    if not classes["tested"].any():
        return []
    means = _by_class(classes, ["tested", *OF_CLASSES])
    if len(means) > MOST_CLASSES_SHOWN:
        means = means.sort_values("average_precision", kind="stable").head(MOST_CLASSES_SHOWN)
    baseline_aupr = _by_class(baseline_classes, ["average_precision"])["average_precision"]
    means["Baseline AUPR"] = baseline_aupr
    return [(str(name), row) for name, row in means.iterrows()]


def _by_class(classes: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return classes.set_index("class")[columns].astype(float).groupby("class").mean()


def _table(title: str, first_heading: str, rows: list[Row]) -> str:
    """A measure that no row has is left out."""
    if not rows:
        return ""
    names = [first_heading, *(_shortened(name) for name, _ in rows)]
    name_width = max(map(len, names))
    lines = [name.ljust(name_width) for name in names]
    values = pd.DataFrame([row for _, row in rows]).dropna(axis=1, how="all")
    for column in map(str, values.columns):
        cells = [HEADINGS.get(column, column), *(_cell(value, column) for value in values[column])]
        width = max(map(len, cells))
        lines = [line + GAP + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
    return "\n".join([title, "-" * max(len(title), len(lines[0])), *lines])


def _cell(value: float, column: str) -> str:
    if pd.isna(value):
        return "-"
    return f"{value:,.0f}" if column == "tested" else f"{value:.1%}"


def _notes(runs: pd.DataFrame, classes: pd.DataFrame, is_ranked: bool) -> list[str]:
    with_unknowns = runs[runs["unknown_classes"] != NO_CLASSES]
    if with_unknowns.empty:
        notes = [
            f"All {runs['known_tested'].mean():,.0f} tested items are of known classes, so this cannot measure how "
            "well unknown ones are found. Pass --truth with some items of another class."
        ]
    else:
        known_count = with_unknowns["known_tested"].mean()
        unknown_count = with_unknowns["unknown_tested"].mean()
        notes = [
            f"A run with unknown classes tests about {known_count:,.0f} known and {unknown_count:,.0f} unknown items."
        ]
    if short_count := int((~runs["enough_labels"]).sum()):
        which = "The run" if len(runs) == 1 else f"{short_count} of the {len(runs)} runs"
        notes.append(f"{which} had too few labels to flag some items, whatever their score.")
    if not runs["known_tested"].any():
        notes.append("No item of a known class was left to test on, so accuracy and AUROC cannot be measured.")
    elif classes.empty:
        notes.append("A fit knew a single class, so there is no accuracy to measure.")
    elif classes["class"].nunique() > MOST_CLASSES_SHOWN:
        notes.append(f"Of {classes['class'].nunique():,} classes, the {MOST_CLASSES_SHOWN} of lowest AUPR are shown.")
    if is_ranked:
        notes.append("AUPR is average precision. Unless --top sets it, k is the number of items there are to find.")
        notes.append("The baseline is logistic regression, with the distance to the nearest label as its score.")
    return notes


def _shortened(name: str) -> str:
    if len(name) <= LONGEST_ROW_NAME:
        return name
    return name[: LONGEST_ROW_NAME - len("...")] + "..."
