import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.__main__ import parse
from benchmarks.harness import docs, results
from benchmarks.harness.jobs import Job, run_missing
from benchmarks.harness.processes import timed
from benchmarks.harness.suites import SUITES, load_suite

# These read sets of graphs to learn which jobs they have, so one small set stands for the rest.
READ_DATA_TO_LIST = {"whole_graphs", "secl_study"}
# These read a table to learn which classes to hide.
READ_A_TABLE_TO_LIST = {"real_tables", "label_curve"}
# This has no jobs on a machine without a GPU.
NEEDS_A_GPU = "gpu_speed"


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_lists_its_jobs(name, request):
    suite = load_suite(name)
    arguments = [name]
    if name in READ_DATA_TO_LIST:
        if not (Path(os.environ.get("GRAPHKEN_DATA", "absent")) / "graph" / "tu" / "MSRC_9.zip").exists():
            pytest.skip("GRAPHKEN_DATA does not name the public datasets")
        arguments += ["--datasets", "MSRC_9"]
    if name in READ_A_TABLE_TO_LIST:
        request.getfixturevalue("real_data")
        arguments += ["--datasets", "flights_region"]
    if name == "ogb_protocols":
        arguments += ["--datasets", "ogbn_products"]

    jobs = list(suite.jobs(parse(arguments)))
    assert jobs or name == NEEDS_A_GPU
    assert all(callable(job.run) for job in jobs)
    assert len({str(job.key) for job in jobs}) == len(jobs)


@pytest.mark.parametrize("path", sorted(results.RESULTS.glob("*.jsonl")), ids=lambda path: path.stem)
def test_the_docs_show_the_stored_results(path):
    pages = "".join(page.read_text() for page in docs.DOCS.glob("*.md"))
    for name, table in load_suite(path.stem).tables(results.as_frame(path)).items():
        marker = f"<!-- table: {name} -->\n"
        if marker in pages:
            assert marker + docs.markdown(table) in pages


def test_a_second_run_does_only_the_missing_jobs(tmp_path):
    done = []
    jobs = [Job({"seed": seed}, lambda seed=seed: done.append(seed) or {"value": seed}) for seed in range(3)]
    run_missing(jobs[:2], tmp_path / "r.jsonl", redo=False)
    run_missing(jobs, tmp_path / "r.jsonl", redo=False)
    run_missing(jobs[:1], tmp_path / "r.jsonl", redo=True)
    assert done == [0, 1, 2, 0]
    assert sorted(results.as_frame(tmp_path / "r.jsonl")["value"]) == [0, 1, 2]


def test_runs_side_by_side_lose_no_results(tmp_path):
    path = tmp_path / "r.jsonl"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: results.store(path, {"seed": seed}, [{"value": seed}]), range(20)))
    assert sorted(results.as_frame(path)["value"]) == list(range(20))


def test_the_peak_memory_is_that_of_the_timed_process(tmp_path):
    cost = timed(["-c", "b'x' * 100 * 2**20"], tmp_path)
    assert 100 < cost.peak_mib < 150
