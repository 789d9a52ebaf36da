import time
from concurrent.futures import CancelledError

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
