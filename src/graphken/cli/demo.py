from typing import Any

import graphken
from graphken.cli import options
from graphken.cli.closing import check_out, finish
from graphken.errors import InputError


@options.taking(options.NODE_FITTING)
def demo(out: options.Out, no_report: options.NoReport = False, **given: Any) -> None:
    """Run on a graph of handwritten digits, three of which are never labelled."""
    model = graphken.NodeClassifier(**options.parameters(given))
    from graphken.io.demo import digits

    check_out(out, no_report)
    data = digits()
    tables = {f"{name}.csv": table.to_csv(index=False).encode() for name, table in data._asdict().items()}
    for name, content in tables.items():
        if (out / name).is_file() and (out / name).read_bytes() != content:
            raise InputError(f"{out / name} exists and is not the demo's own. Choose another folder with -o.")
    table = model.fit_predict(graphken.read_graph(data.nodes, data.edges)).table
    finish(model, model.result_, out, no_report, tables)
    unlabelled, known = table["given"].isna(), data.truth["label"].isin(model.classes_)
    print(
        "\nAgainst the true digits, which the method never saw:",
        f"  found {table['unknown'][~known].mean():.1%} of the sevens, eights and nines",
        f"  wrongly flagged {table['unknown'][known & unlabelled].mean():.1%} of the other digits",
        f"  named {(table['closest'] == data.truth['label'])[known & unlabelled].mean():.1%} of those correctly",
        f"\nRun it yourself: graphken nodes {out / 'nodes.csv'} {out / 'edges.csv'} -o {out / 'again'}",
        sep="\n",
    )
