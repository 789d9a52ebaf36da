"""Run the jobs that have no result yet, then rebuild the docs' tables."""

import argparse
import os
from pathlib import Path

from benchmarks.harness.suites import SUITES, load_suite


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--datasets", nargs="+", help="names, or paths of your own .npz files or folders of tables")
    parser.add_argument("--methods", nargs="+", help="names, or module:attribute of your own graphken.Method")
    parser.add_argument("--scenarios", nargs="+", choices=["paper", "rare", "half"], help="for open_world")
    parser.add_argument("--draws", type=int, help="draws or seeds per dataset")
    parser.add_argument("--full", action="store_true", help="the whole protocol, with graphs that must be downloaded")
    parser.add_argument("--redo", action="store_true", help="run the chosen jobs again and replace their results")
    parser.add_argument("--tables", action="store_true", help="run nothing; only rebuild the tables")
    parser.add_argument("--results", type=Path, help="a folder for your own results; the docs are then left alone")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite is called {unknown.pop()!r}")
    return options


def main():
    options = parse()
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They slow NumPy, which reads them on import.
        os.environ.pop(name, None)
    from benchmarks.harness import results

    for name in options.suites or SUITES:
        suite, path = load_suite(name), (options.results or results.RESULTS) / f"{name}.jsonl"
        if not options.tables:
            results.run_missing(suite.jobs(options), path, options.redo)
        for title, table in suite.tables(results.as_frame(path)).items() if path.exists() else ():
            print(f"\n{title}\n{results.markdown(table)}")
            if options.results is None:
                results.write_into_docs(title, table)
        if path.exists() and hasattr(suite, "figures"):
            results.save_figures(suite.figures(results.as_frame(path)), options.results or results.DOCS / "figures")


if __name__ == "__main__":
    main()
