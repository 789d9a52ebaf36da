import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    for stub in ("graphken/__init__.pyi", "graphken/nn/__init__.pyi"):
        assert (tmp_path / "site" / stub).is_file()
    code = "import graphken.cli as cli; assert 'site' in cli.__file__; cli.main(['demo', '-o', 'out'])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert "<svg" in (tmp_path / "out" / "report.html").read_text()
