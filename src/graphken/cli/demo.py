"""`graphken demo`: a first run that needs no data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import graphken
from graphken.cli import options
from graphken.cli.closing import check_out, finish
from graphken.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@options.taking(options.NODE_FITTING)
def demo(out: options.Out, no_report: options.NoReport = False, **given: Any) -> None:
    """Run on a graph of handwritten digits, three of which are never labelled."""
    model = graphken.NodeClassifier(**options.parameters(given))
    from graphken.io.demo import digits

    check_out(out, no_report)
    data = digits()
    tables = {f"{name}.csv": table.to_csv(index=False).encode() for name, table in data._asdict().items()}
    _refuse_other_tables(out, tables)
    result = model.fit_predict(graphken.read_graph(data.nodes, data.edges))
    finish(model, result, out, no_report, tables)
    _print_against_truth(result.table, data.truth["label"], known=data.truth["label"].isin(model.classes_))
    print(f"\nRun it yourself: graphken nodes {out / 'nodes.csv'} {out / 'edges.csv'} -o {out / 'again'}")


def _refuse_other_tables(out: Path, tables: dict[str, bytes]) -> None:
    """A run may replace whatever the last run wrote. These are inputs, which the user may have edited since."""
    for name, content in tables.items():
        path = out / name
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{path} exists and is not the demo's own. Choose another folder with -o.")


def _print_against_truth(predictions: "pd.DataFrame", truth: "pd.Series", known: "pd.Series") -> None:
    flagged = predictions["unknown"]
    correct = predictions["closest"] == truth
    unlabelled_known = known & predictions["given"].isna()
    print(
        "\nAgainst the true digits, which the method never saw:",
        f"  found {flagged[~known].mean():.1%} of the sevens, eights and nines",
        f"  wrongly flagged {flagged[unlabelled_known].mean():.1%} of the other digits",
        f"  named {correct[unlabelled_known].mean():.1%} of those correctly",
        sep="\n",
    )
