"""A run's summary in words, for the console and the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean, mode
from typing import Any

from graphken.errors import listing

Summary = dict[str, Any]
MOST_GROUPS_SHOWN = 8


def most_by_chance(summary: Summary) -> float:
    judged = summary["new" if summary["job"] == "screen" else "unlabelled"]
    return summary.get("false_flags_range", [0, 0])[1] * judged


def headlines(summary: Summary) -> list[str]:
    """What was found, how much of it chance explains, and what to do next."""
    flagged = summary["flagged"]
    groups = summary["groups"]
    item = summary["item"]
    screening = summary["job"] == "screen"
    judged = summary["new" if screening else "unlabelled"]
    if not judged:
        return [f"Every {item} is labelled.", "There is nothing to flag.", "Check any labels that look wrong."]
    if not flagged and not summary["enough_labels"]:
        little = "That says little, since too few examples set the error rate."
        return [f"No {item} was flagged.", little, "The note below says what would mend it."]
    among = _counted(judged, f"{'new' if screening else 'unlabelled'} {item}")
    found = f"{flagged:,} of {among} {'is' if flagged == 1 else 'are'} unlike the known "
    found += "ones" if screening else "classes"
    if flagged <= (by_chance := most_by_chance(summary)):
        chance = f"Chance alone could flag up to {by_chance:,.0f}, so this" if by_chance else "This"
        advice = f"Look over the most unusual {item}s if even a few strangers would matter."
        return [f"{found}.", f"{chance} is no clear sign of anything new.", advice]
    if groups:
        found += f", and {sum(group['size'] for group in groups):,} of them form {_counted(len(groups), 'group')}"
    advice = f"Look at the suggested {item}s, and trust a model less on flagged ones."
    if not screening:
        advice = (
            f"Label the {summary['label_next']} suggested {item}s and run again: a group that you name becomes a class."
        )
    return [f"{found}.", f"Chance alone explains about {summary['expected_false_flags']:,.0f} of those flags.", advice]


def sentences(summary: Summary) -> list[str]:
    items = f"{summary['item']}s"
    if summary["job"] == "screen":
        read = f"{summary['items']:,} new {items}, set against {summary['known']:,} known ones."
    else:
        labelled = f"{summary['labelled']:,} of them labelled in {len(summary['classes'])} classes"
        read = f"{summary['items']:,} {items}, {labelled}."
    lines = [read, *headlines(summary)[:2]]
    if "fdr" in summary:
        lines.append(f"On average at most {summary['fdr'] * 100:g}% of flags are wrong.")
    elif (spread := summary.get("false_flags_range")) and spread[1]:
        lines.append(
            f"On average at most {summary['false_flags'] * 100:g}% of known {items} are flagged; "
            f"in one run with {summary['calibration_items']:,} to calibrate, {spread[0]:.1%} to {spread[1]:.1%}."
        )
    if "unknown_share" in summary:
        low, high = summary["unknown_share_range"]
        lines.append(f"Estimated unknown share: {summary['unknown_share']:.0%} ({low:.0%} to {high:.0%}).")
    for group in summary["groups"][:MOST_GROUPS_SHOWN]:
        traits = ", ".join(trait["name"] for trait in group["traits"][:5])
        lines.append(f"Group {group['group']}: {group['size']:,} {items}" + f", set apart by {traits}" * bool(traits))
    if doubtful := summary["doubtful_labels"]:
        lines.append(f"Labels that look wrong: {listing((row['id'] for row in doubtful), 5)}")
    return lines + [f"Note: {note}" for note in summary["notes"]]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def reading(summary: Summary) -> Iterator[str]:
    for table, columns in summary.get("columns", {}).items():
        by_kind = defaultdict(list)
        for name, kind in columns.items():
            by_kind[kind].append(name)
        yield from [f"Columns of {table}"] * bool(columns)
        yield from (f"  {kind}: {listing(names, 5)}" for kind, names in by_kind.items())
    if summary["job"] == "nodes":
        edges = summary["edges"]
        yield "Features: " + ", ".join(f"{name} ({width:,})" for name, width in summary["features"].items())
        yield (
            f"Edges: {edges['distinct']:,} distinct, counted {'one way' if edges['directed'] else 'both ways'}; "
            f"{edges['isolated_nodes']:,} nodes have none."
        )
    elif "graphs" in summary:
        counts = (f"{count:,} {name.replace('_', ' ')}" for name, count in summary["graphs"].items() if count)
        yield f"In all: {', '.join(counts)}"
    yield f"Method: {summary['method']}"
    for choice, values in _across_folds(summary.get("chosen", [])).items():
        yield f"  {choice.replace('_', ' ')}: {values}"


def _across_folds(chosen: list[dict[str, Any]]) -> dict[str, str]:
    """Each choice in a few words: the mean of weights and numbers, and otherwise the commonest value."""
    described = {}
    for choice in chosen[0] if chosen else ():
        values = [fold[choice] for fold in chosen]
        if isinstance(values[0], dict):
            totals = sum(map(Counter, values), Counter[str]())
            described[choice] = "; ".join(f"{name} {total / len(values):.0%}" for name, total in totals.most_common())
        elif isinstance(values[0], bool | str):
            described[choice] = str(mode(values)).lower() if isinstance(values[0], bool) else mode(values)
        else:
            described[choice] = f"{round(fmean(values), 2):g}"
    return described
