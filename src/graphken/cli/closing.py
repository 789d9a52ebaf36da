"""Write a run's files and print its closing summary."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphken.cli import torchrun
from graphken.results.output import check_folder

if TYPE_CHECKING:
    from graphken.estimators.estimator import Estimator
    from graphken.results.result import Result

MODEL_FILE = "model.safetensors"


def check_out(out: Path, no_report: bool) -> None:
    """Refuse the folder before the work starts, if the run could not be written to it."""
    names = ["predictions.csv", MODEL_FILE]
    if not no_report:
        names.append("report.html")
    check_folder(out, names)


def finish(
    model: "Estimator[Any]",
    result: "Result",
    out: Path,
    no_report: bool,
    extra_files: Mapping[str, bytes] | None = None,
) -> None:
    if not torchrun.is_writer():
        return
    from graphken.results import wording  # It loads NumPy, for which `--help` should not wait.

    files = result.write(out, {MODEL_FILE: model.to_bytes(), **(extra_files or {})}, report=not no_report)
    print(*wording.reading(result.facts), "", result, "", f"Wrote {', '.join(files)} in {out}", sep="\n")
