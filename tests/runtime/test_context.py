import pytest

import graphken as gk
from graphken.runtime import threads, workspace
from graphken.runtime.context import RunContext


def test_the_settings_hold_inside_and_end_with_an_error(tmp_path):
    before = workspace.current()
    with pytest.raises(KeyboardInterrupt), RunContext(threads=1, memory="1.5 MiB", work=tmp_path).entered():
        assert threads.alone()
        assert workspace.current().budget == 3 * 2**19
        assert workspace.current().folder.parent == tmp_path
        raise KeyboardInterrupt
    assert not threads.alone()
    assert workspace.current() is before


@pytest.mark.parametrize(("option", "value"), [("threads", 0), ("device", "cuda:x"), ("memory", 8), ("memory", "0G")])
def test_a_bad_setting_is_refused_by_name(option, value):
    with pytest.raises(gk.InputError, match=f"--{option} must be"), RunContext(**{option: value}).entered():
        pass
