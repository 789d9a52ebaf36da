"""Format 1 kept untyped dicts, in which several transforms could share one dict and constants were not saved."""

from graphken.persistence.codec import StateError, Tree
from graphken.persistence.migrations.from_format_1.graphs import graph_model
from graphken.persistence.migrations.from_format_1.nodes import node_model
from graphken.persistence.migrations.from_format_1.screen import guard_model

MODELS = {"nodes": node_model, "graphs": graph_model, "screen": guard_model}


def migrate(old: Tree) -> Tree:
    job = old["job"]
    if job not in MODELS:
        raise StateError(f"there is no job called {job!r}")
    parameters = old["parameters"]
    method = parameters["method"] and parameters["method"].lower()  # None for a user's own method
    return {"job": job, "parameters": parameters, "model": MODELS[job](old, method, parameters["method_options"])}
