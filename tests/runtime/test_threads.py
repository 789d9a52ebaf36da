import subprocess
import sys
import time
from concurrent.futures import CancelledError

import joblib
import numpy as np
import pytest
import torch

import graphken as gk
from graphken.runtime import threads
from tests.samples import planted, shapes


def test_an_error_stops_the_other_items():
    stopped = []

    def work(item):
        if item == 0:
            time.sleep(0.05)
            raise KeyboardInterrupt
        try:
            for _ in range(2000):
                threads.stop_if_unwanted()
                time.sleep(0.005)
        except CancelledError:
            stopped.append(item)

    with threads.limited(2), pytest.raises(KeyboardInterrupt):
        list(threads.in_threads(work, range(2), True))
    assert stopped == [1]


@pytest.mark.parametrize("method", ["oodgat", "scr", "gin", "secl"])
def test_folds_side_by_side_give_what_one_thread_does(method):
    whole = method in ("gin", "secl")
    data = gk.read_graphs(shapes().graphs, labels=shapes().labels) if whole else planted().graph()
    estimator, short = (gk.GraphClassifier, {"steps": 12}) if whole else (gk.NodeClassifier, {"epochs": 12})
    before = torch.get_rng_state(), torch.get_num_threads()
    one, three = (estimator(method, method_options=short, threads=count).fit_predict(data).table for count in (1, 3))
    np.testing.assert_allclose(one["score"], three["score"], atol=1e-4)
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == torch.get_num_threads()


@pytest.mark.parametrize(
    ("cores", "torch_threads", "asked_for", "expected"),
    [(3, 64, None, 3), (64, 64, None, 16), (64, 2, None, 2), (3, 2, 20, 20)],
)
def test_threads_and_processes_keep_to_one_cap(cores, torch_threads, asked_for, expected, monkeypatch):
    sizes = []
    thread_pool = threads.ThreadPoolExecutor
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    monkeypatch.setattr(torch, "get_num_threads", lambda: torch_threads)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda count: sizes.append(count) or thread_pool(1))
    monkeypatch.setattr(joblib, "Parallel", lambda count, **options: sizes.append(count) or list)
    with threads.limited(asked_for):
        assert list(threads.in_threads(abs, [-1, -2], worthwhile=True)) == [1, 2]
        threads.in_processes(abs, [(-1,)], worthwhile=True)
    assert sizes == [expected, expected]


def test_joblib_is_not_imported_without_a_pool():
    program = """
import sys
from graphken.runtime import threads
list(threads.in_threads(abs, [1], worthwhile=False))
list(threads.in_threads(abs, [], worthwhile=True))
list(threads.in_processes(abs, [(1,)], worthwhile=False))
assert "joblib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
