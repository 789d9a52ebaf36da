"""The examples in the docs run, on the demo's tables and some made-up molecules."""

import re
import shlex
from pathlib import Path

import pytest

from graphken.cli import main
from graphken.io.demo import digits
from tests.samples import write_molecules

ROOT = Path(__file__).parent.parent
PAGES = ("nodes", "methods", "layers", "graphs", "screening", "results", "scale")


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in digits()._asdict().items():
        table.to_csv(f"{name}.csv", index=False)
    write_molecules()
    text = (ROOT / page).read_text()
    for command in re.findall(r"^graphken (.*)", text, re.MULTILINE):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(command, comments=True))
        assert stopped.value.code == 0, command
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert code or page == "docs/scale.md"
    exec(code, {})
