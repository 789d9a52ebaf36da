import os
import shutil
import subprocess
import sys
from pathlib import Path

import graphken
from graphken.kernels.launch import OUTER

IMPORT_KERNELS = """
from graphken.kernels import halves, launch, learning, pairs, product, rows
assert not launch.OUTER["cache"]
"""


def test_kernels_are_cached_where_there_is_a_folder():
    assert OUTER["cache"]


def test_kernels_import_without_a_folder_for_the_cache(tmp_path):
    package = tmp_path / "graphken"
    shutil.copytree(Path(graphken.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the place of a folder stops even root, whom permissions do not.
    (package / "kernels" / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("NUMBA_CACHE_DIR", None)
    subprocess.run([sys.executable, "-c", IMPORT_KERNELS], env=environment, cwd=tmp_path, check=True)
