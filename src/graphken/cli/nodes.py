from graphken.cli import options
from graphken.cli.closing import finish
from graphken.output import check_folder


def nodes(
    nodes: options.Nodes,
    edges: options.Edges,
    out: options.Out,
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
    score_edges: options.ScoreEdges = False,
    no_report: options.NoReport = False,
) -> None:
    """Give every node of a graph a known class, or flag it as unknown."""
    given = locals()
    check_folder(out)
    model = options.classifier_from(given).set_params(score_edges=score_edges)
    finish(model.fit(options.graph_from(given)), out)
