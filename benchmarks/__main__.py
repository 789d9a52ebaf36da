"""Run the jobs that have no result yet, then rebuild the docs' tables."""

import argparse
import os
from itertools import chain
from pathlib import Path

from filelock import FileLock

from benchmarks.harness.suites import SUITES, load_suite

SCENARIOS = {
    "open_world": ["paper", "rare", "half"],
    "real_tables": ["development", "set-aside"],
    "anomalies": ["both-classes", "normal-only"],
}


def parse(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--datasets", nargs="+", help="names, or paths of your own .npz files or folders of tables")
    parser.add_argument("--methods", nargs="+", help="names, or module:attribute of your own graphken.Method")
    parser.add_argument(
        "--scenarios", nargs="+", choices=list(chain(*SCENARIOS.values())), help=f"for {', '.join(SCENARIOS)}"
    )
    parser.add_argument("--draws", type=int, help="draws or seeds per dataset")
    parser.add_argument("--full", action="store_true", help="the whole protocol, with graphs that must be downloaded")
    parser.add_argument("--redo", action="store_true", help="run the chosen jobs again and replace their results")
    parser.add_argument("--tables", action="store_true", help="run nothing; only rebuild the tables")
    parser.add_argument("--results", type=Path, help="a folder for your own results; the docs are then left alone")
    options = parser.parse_args(arguments)
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite is called {unknown.pop()!r}")
    for suite in set(options.suites or SUITES) & set(SCENARIOS):
        if options.scenarios and not set(options.scenarios) <= set(SCENARIOS[suite]):
            parser.error(f"the scenarios of {suite} are {', '.join(SCENARIOS[suite])}")
    return options


def run_suite(name: str, options: argparse.Namespace) -> None:
    # These import NumPy, which must wait until `main` has cleaned the environment.
    from benchmarks.harness import docs, jobs, results

    suite = load_suite(name)
    path = (options.results or results.RESULTS) / f"{name}.jsonl"
    if not options.tables:
        jobs.run_missing(suite.jobs(options), path, options.redo)
    if not path.exists():
        return

    # All suites write to the same pages, so processes that run side by side take turns.
    with FileLock(path.with_name("docs.lock")):
        for title, table in suite.tables(results.as_frame(path)).items():
            print(f"\n{title}\n{docs.markdown(table)}")
            if options.results is None:
                docs.write_table(title, table)
        if hasattr(suite, "figures"):
            figures = suite.figures(results.as_frame(path))
            docs.save_figures(figures, options.results or docs.FIGURES)


def main() -> None:
    options = parse()
    # These variables slow NumPy, which reads them on import.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    for name in options.suites or SUITES:
        run_suite(name, options)


if __name__ == "__main__":
    main()
