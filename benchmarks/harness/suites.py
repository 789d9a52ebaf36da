"""The suites by name. A suite is a module with `jobs(options)`, `tables(frame)` and perhaps `figures(frame)`."""

from importlib import import_module
from types import ModuleType

# Each suite's package, in the order of a whole run: command_speed reads the results of oodgat_paper.
SUITES = {
    "open_world": "quality",
    "real_tables": "quality",
    "label_curve": "quality",
    "anomalies": "quality",
    "published_protocols": "quality",
    "promise": "quality",
    "probabilities": "quality",
    "oodgat_paper": "papers",
    "oodgat_studies": "papers",
    "supergat_paper": "papers",
    "supergat_grid": "papers",
    "supergat_studies": "papers",
    "scr_study": "papers",
    "ogb_protocols": "papers",
    "whole_graphs": "quality",
    "secl_study": "papers",
    "screening": "quality",
    "few_known": "quality",
    "aagod_study": "papers",
    "guarded_models": "quality",
    "after_the_flag": "quality",
    "text_encoders": "quality",
    "layer_speed": "speed",
    "kernel_limits": "speed",
    "command_speed": "speed",
    "every_command": "speed",
    "graph_speed": "speed",
    "scale": "speed",
    "gpu_speed": "speed",
}


def load_suite(name: str) -> ModuleType:
    return import_module(f"benchmarks.{SUITES[name]}.{name}")
