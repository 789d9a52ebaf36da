import json

import pytest

import graphken as gk
from tests.pins.cases import FRESH_CASES


@pytest.mark.parametrize("name", ["nodes-accounts", "graphs", "screen"])
def test_a_summary_is_read_back_as_it_was_written(name, tmp_path):
    case = FRESH_CASES[name]
    result = case.fitted().predict(case.data())
    result.write(tmp_path, report=False)
    written = json.loads((tmp_path / "summary.json").read_text())
    assert written == result.summary | {"files": written["files"]}
    assert gk.Summary.read(tmp_path) == gk.Summary.read(tmp_path / "summary.json") == result.facts


def test_summaries_that_are_older_newer_or_foreign(tmp_path):
    summary = FRESH_CASES["nodes"].fitted().result_.summary
    file = tmp_path / "summary.json"
    first_release = {name: value for name, value in summary.items() if name not in ("summary_version", "size_plan")}
    file.write_text(json.dumps(first_release))
    assert gk.Summary.read(file).as_dict() == first_release | {"summary_version": 1}
    for content, message in ((summary | {"summary_version": 2}, "version 2"), ([], "not a JSON object"), ({}, "lacks")):
        file.write_text(json.dumps(content))
        with pytest.raises(gk.InputError, match=message):
            gk.Summary.read(file)
    with pytest.raises(gk.InputError, match="Cannot read the summary"):
        gk.Summary.read(tmp_path / "absent")
