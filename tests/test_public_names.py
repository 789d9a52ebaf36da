"""The public names load on first use."""

import subprocess
import sys

import pytest

import graphken as gk

NUMERICAL_LIBRARIES = {"numba", "numpy", "pandas", "scipy", "sklearn", "torch"}


def modules_loaded_by(code):
    program = f"import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))\n{code}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


@pytest.mark.parametrize(
    "code",
    [
        "import graphken as gk; gk.__version__, dir(gk), dir(gk.nn)",
        "from graphken.cli import main; main(['--help'])",
    ],
)
def test_importing_and_help_load_no_numerical_library(code):
    loaded = modules_loaded_by(code)
    assert "graphken" in loaded
    assert not loaded & NUMERICAL_LIBRARIES


def test_a_star_import_gives_the_public_names_and_leaves_nn_alone():
    names = {}
    exec("from graphken import *", names)
    assert names["NodeClassifier"] is gk.NodeClassifier
    assert not {"nn", "__version__"} & set(names)


@pytest.mark.parametrize("package", [gk, gk.nn])
def test_every_listed_name_exists_and_no_other(package):
    for name in dir(package):
        getattr(package, name)
    assert not hasattr(package, "absent")
