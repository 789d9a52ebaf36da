"""A run's summary in words, for the console and the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean, mode
from typing import Any, NamedTuple

from graphken.core.size_plan import SMALL
from graphken.errors import listing
from graphken.results.summary import ClassifierSummary, ScreenSummary, Summary

MOST_GROUPS_SHOWN = 8
MOST_NAMES_SHOWN = 5  # in one line: traits, ids or columns
CHOICES_ABOUT_EDGES = ("views", "labels_linked_to_each_other")  # They mean nothing for a table without edges.


class Headlines(NamedTuple):
    finding: str
    chance: str  # how much of the finding chance explains
    advice: str


def most_by_chance(summary: Summary) -> float:
    if summary.false_flags_range is None:
        return 0
    return summary.false_flags_range[1] * summary.judged


def headlines(summary: Summary) -> Headlines:
    item = summary.item
    if not summary.judged:
        return Headlines(f"Every {item} is labelled.", "There is nothing to flag.", "Check any labels that look wrong.")
    if not summary.flagged and not summary.enough_labels:
        return Headlines(
            f"No {item} was flagged.",
            "That says little, since too few examples set the error rate.",
            "The note below says what would mend it.",
        )

    verb = "is" if summary.flagged == 1 else "are"
    if summary.job == "screen":
        finding = f"{summary.flagged:,} of {_counted(summary.judged, f'new {item}')} {verb} unlike the known ones"
        advice = f"Look at the suggested {item}s, and trust a model less on flagged ones."
    else:
        judged = _counted(summary.judged, f"unlabelled {item}")
        has_one_class = isinstance(summary, ClassifierSummary) and len(summary.classes) == 1
        known = "the known class" if has_one_class else "the known classes"
        finding = f"{summary.flagged:,} of {judged} {verb} unlike {known}"
        advice = (
            f"Label the {summary.label_next} suggested {item}s and run again: a group that you name becomes a class."
        )

    by_chance = most_by_chance(summary)
    if summary.flagged <= by_chance:
        opening = f"Chance alone could flag up to {by_chance:,.0f}, so this" if by_chance else "This"
        return Headlines(
            f"{finding}.",
            f"{opening} is no clear sign of anything new.",
            f"Look over the most unusual {item}s if even a few strangers would matter.",
        )
    if summary.groups:
        grouped = sum(group["size"] for group in summary.groups)
        finding += f", and {grouped:,} of them form {_counted(len(summary.groups), 'group')}"
    chance = f"Chance alone explains about {summary.expected_false_flags:,.0f} of those flags."
    return Headlines(f"{finding}.", chance, advice)


def sentences(summary: Summary) -> Iterator[str]:
    """The closing summary, a line at a time."""
    items = f"{summary.item}s"
    match summary:
        case ScreenSummary():
            yield f"{summary.items:,} new {items}, set against {summary.known:,} known ones."
        case ClassifierSummary():
            classes = "1 class" if len(summary.classes) == 1 else f"{len(summary.classes)} classes"
            yield f"{summary.items:,} {items}, {summary.labelled:,} of them labelled in {classes}."
    finding, chance, _ = headlines(summary)
    yield finding
    yield chance
    yield from _error_rate(summary)
    if summary.unknown_share_range is not None:
        low, high = summary.unknown_share_range
        yield f"Estimated unknown share: {summary.unknown_share:.0%} ({low:.0%} to {high:.0%})."
    yield from base_rates(summary)
    for group in summary.groups[:MOST_GROUPS_SHOWN]:
        line = f"Group {group['group']}: {group['size']:,} {items}"
        names = [trait["name"] for trait in group["traits"][:MOST_NAMES_SHOWN]]
        separator = "; " if any("," in name for name in names) else ", "
        traits = separator.join(names)
        yield f"{line}, set apart by {traits}" if traits else line
    if summary.doubtful_labels:
        yield f"Labels that look wrong: {listing((row['id'] for row in summary.doubtful_labels), MOST_NAMES_SHOWN)}"
    for note in summary.notes:
        yield f"Note: {note}"


def _error_rate(summary: Summary) -> Iterator[str]:
    if summary.fdr is not None:
        yield f"On average at most {summary.fdr * 100:g}% of flags are wrong."
    # The low end is left unsaid: where the folds' scores disagree, far fewer known items are flagged.
    _, high = summary.false_flags_range or (0, 0)
    if summary.false_flags is not None and high:
        yield (
            f"On average at most {summary.false_flags * 100:g}% of known {summary.item}s are flagged; "
            f"in one run with {summary.calibration_items:,} to calibrate, it may be as many as {high:.1%}."
        )


def base_rates(summary: Summary) -> Iterator[str]:
    if not isinstance(summary, ClassifierSummary) or summary.base_rates is None:
        return
    shares = ", ".join(f"{name} {share * 100:.3g}%" for name, share in summary.base_rates.items())
    if summary.base_rates_matched_on == "unlabelled":
        how = f"which the unlabelled {summary.item}s that are not flagged now average"
    else:
        how = f"by way of the labels, since there are few unlabelled {summary.item}s without a flag"
    yield f"Probabilities were rescaled to the base rates ({shares}), {how}. That changed no flag."


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def reading(summary: Summary) -> Iterator[str]:
    """How the input was read and what the method chose, a line at a time."""
    for table, columns in (summary.columns or {}).items():
        if columns:
            yield f"Columns of {table}"
        names_by_kind = defaultdict(list)
        for name, kind in columns.items():
            names_by_kind[kind].append(name)
        for kind, names in names_by_kind.items():
            yield f"  {kind}: {listing(names, MOST_NAMES_SHOWN)}"
    if summary.graphs is not None:
        counts = (f"{count:,} {name.replace('_', ' ')}" for name, count in summary.graphs.items() if count)
        yield f"In all: {', '.join(counts)}"
    match summary:
        case ClassifierSummary():
            yield from _one_graph(summary)
            yield f"Method: {summary.method}"
            yield from _choices(summary)
        case _:
            yield f"Method: {summary.method}"


def _one_graph(summary: ClassifierSummary) -> Iterator[str]:
    if summary.features is not None:
        yield "Features: " + ", ".join(f"{name} ({width:,})" for name, width in summary.features.items())
    if _has_no_edges(summary):
        yield "Edges: none."
    elif summary.edges is not None:
        ways = "one way" if summary.edges["directed"] else "both ways"
        isolated = summary.edges["isolated_nodes"]
        verb = "has" if isolated == 1 else "have"
        distinct = summary.edges["distinct"]
        yield f"Edges: {distinct:,} distinct, counted {ways}; {_counted(isolated, 'node')} {verb} none."
    if summary.size_plan not in (None, SMALL):
        yield f"Size plan: {summary.size_plan.name}"


def _has_no_edges(summary: ClassifierSummary) -> bool:
    return summary.edges is not None and not summary.edges["rows"]


def _choices(summary: ClassifierSummary) -> Iterator[str]:
    chosen = summary.chosen
    if not chosen:
        return
    for choice in chosen[0]:
        if choice in CHOICES_ABOUT_EDGES and _has_no_edges(summary):
            continue
        yield f"  {choice.replace('_', ' ')}: {_across_folds([fold[choice] for fold in chosen])}"


def _across_folds(values: list[Any]) -> str:
    """The mean of weights and numbers, and otherwise the commonest value."""
    match values[0]:
        case dict():
            totals = sum(map(Counter, values), Counter[str]())
            means = ((name, f"{total / len(values):.0%}") for name, total in totals.most_common())
            return "; ".join(f"{name} {mean}" for name, mean in means if mean != "0%")
        case bool():
            return str(mode(values)).lower()
        case str():
            return mode(values)
        case _:
            return f"{round(fmean(values), 2):g}"
