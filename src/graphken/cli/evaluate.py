from pathlib import Path
from typing import Annotated

from typer import Option

import graphken
from graphken.cli import options
from graphken.output import check_folder, write_files


def evaluate(
    nodes: options.Nodes,
    edges: options.Edges,
    truth: Annotated[Path | None, Option(metavar="FILE", help="An id,label table of true labels to test on.")] = None,
    hide: Annotated[list[str] | None, Option(metavar="CLASS", help="Hide this class. May be repeated.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A folder for evaluation.json.")] = None,
    id: options.Id = None,
    label: options.Label = None,
    labels: options.Labels = None,
    unlabelled: options.Unlabelled = None,
    features: options.Features = None,
    text: options.Text = None,
    ignore: options.Ignore = None,
    source: options.Source = None,
    target: options.Target = None,
    weight: options.Weight = None,
    directed: options.Directed = False,
    missing_nodes: options.MissingNodes = None,
    encoding: options.Encoding = None,
    method: options.Method = "auto",
    settings: options.Settings = None,
    false_flags: options.FalseFlags = None,
    fdr: options.Fdr = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
) -> None:
    """Measure a method on your graph: against --truth, or else by hiding each known class in turn."""
    given = locals()
    if out:
        check_folder(out)
    evaluation = graphken.evaluate(options.classifier_from(given), options.graph_from(given), truth=truth, hide=hide)
    print(evaluation)
    if out:
        write_files(out, {"evaluation.json": evaluation.table.to_json(orient="records", indent=2).encode()})
        print(f"\nWrote evaluation.json in {out}")
