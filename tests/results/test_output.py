"""The output folder under errors, Ctrl-C, kills and other runs."""

import errno
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

import graphken as gk
from graphken.results import output
from tests.cli.test_commands import run
from tests.samples import planted

KILLED = 9
# Dies just before its nth change to the disk.
DYING_PROGRAM = """
import itertools, os, sys
from pathlib import Path
import filelock
from graphken.results import output

changes = itertools.count()

def die_in_time(event, arguments):
    if event in {events} and next(changes) == {step}:
        os._exit({killed})

folder = Path({folder!r})
sys.addaudithook(die_in_time)
output.{call}
"""
RENAMES = ("os.rename",)
ALL_CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir")


def run_of(mark):
    return dict.fromkeys(("predictions.csv", "model.safetensors", "report.html"), mark)


def write(folder, files):
    return output.write_run(folder, files, {}, "label_next.csv")


def contents(folder):
    """The files but the summary. A draft or a lock that is left makes a comparison fail."""
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir() if path.name != "summary.json"}


def visible_contents(folder):
    return {name: content for name, content in contents(folder).items() if not name.startswith(".")}


def was_killed(folder, call, step, events=RENAMES):
    program = DYING_PROGRAM.format(folder=str(folder), call=call, step=step, events=events, killed=KILLED)
    status = subprocess.run([sys.executable, "-c", program]).returncode
    assert status in (0, KILLED)
    return status == KILLED


OLD = run_of(b"old") | {"edge_scores.csv": b"old"}
NEW = {"label_next.csv": b"new"} | run_of(b"new")
MINE = {"mine.txt": b"mine"}
WRITE_NEW = f"write_run(folder, {NEW}, {{}}, 'label_next.csv')"
RENAMES_BEFORE_ARRIVALS = 1 + len(OLD) + 1  # the journal, the old files and their summary
RENAME_COUNT = RENAMES_BEFORE_ARRIVALS + len(NEW) + 1


def with_old_run(folder):
    write(folder, OLD)
    (folder / "mine.txt").write_bytes(b"mine")
    return folder


@pytest.mark.parametrize("step", range(RENAME_COUNT))
def test_an_interruption_among_the_moves_puts_everything_back(step, tmp_path, monkeypatch):
    folder = with_old_run(tmp_path / "out")
    summary = (folder / "summary.json").read_bytes()
    replace = Path.replace
    calls = count()

    def interrupted(source, target):
        if next(calls) == step:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(folder, NEW)
    assert contents(folder) == OLD | MINE
    assert (folder / "summary.json").read_bytes() == summary


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    folder = with_old_run(tmp_path / "out")

    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    for target in (folder, tmp_path / "fresh"):
        with pytest.raises(gk.InputError, match="No space left"):
            write(target, NEW)
    assert contents(folder) == OLD | MINE
    assert list(tmp_path.iterdir()) == [folder]


def test_a_kill_at_any_step_never_mixes_runs_and_the_next_run_recovers(tmp_path):
    for step in count():
        folder = with_old_run(tmp_path / str(step) / "out")
        if not was_killed(folder, WRITE_NEW, step, ALL_CHANGES):
            break
        left = visible_contents(folder)
        assert not {b"old", b"new"} <= set(left.values())
        if (folder / "summary.json").exists():
            assert left in (OLD | MINE, NEW | MINE)

        output.check_folder(folder, NEW)
        assert contents(folder) in (OLD | MINE, NEW | MINE)
        write(folder, run_of(b"later"))
        assert contents(folder) == run_of(b"later") | MINE
        assert list(folder.parent.iterdir()) == [folder]
    assert step > RENAME_COUNT


def test_a_killed_first_run_does_not_block_the_next(tmp_path):
    assert was_killed(tmp_path, WRITE_NEW, step=3)
    assert "predictions.csv" in contents(tmp_path)
    write(tmp_path, run_of(b"later"))
    assert contents(tmp_path) == run_of(b"later")


def test_recovery_survives_kills_of_its_own(tmp_path):
    folder = with_old_run(tmp_path / "out")
    assert was_killed(folder, WRITE_NEW, step=RENAME_COUNT - 1)
    while was_killed(folder, "check_folder(folder, ['predictions.csv'])", step=1):
        assert not (folder / "summary.json").exists()
    assert contents(folder) == OLD | MINE


def test_labels_typed_in_after_a_kill_are_kept(tmp_path):
    folder = with_old_run(tmp_path / "out")
    assert was_killed(folder, WRITE_NEW, step=RENAME_COUNT - 1)
    (folder / "label_next.csv").write_bytes(b"typed")
    write(folder, NEW)
    assert contents(folder) == run_of(b"new") | MINE | {"label_next.csv": b"typed", "label_next_2.csv": b"new"}


def test_a_single_file_is_never_missing(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    for step in count():
        if not was_killed(tmp_path, "write_files(folder, {'model': b'new'})", step):
            break
        assert visible_contents(tmp_path) == {"model": b"old"}
    assert contents(tmp_path) == {"model": b"new"}


@pytest.mark.parametrize("name", ["model.safetensors", "summary.json"])
def test_a_file_that_no_run_wrote_is_not_replaced(name, tmp_path):
    (tmp_path / name).write_bytes(b'{"files": {}}')
    with pytest.raises(gk.InputError, match=name):
        output.check_folder(tmp_path, run_of(b""))
    with pytest.raises(gk.InputError, match=name):
        write(tmp_path, run_of(b"new"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b'{"files": {}}']


@pytest.mark.parametrize("mine", [{}, MINE])
def test_runs_into_one_folder_do_not_mix(mine, tmp_path):
    folder = tmp_path / "out"
    output.write_files(folder, mine)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda mark: output.write_run(folder, run_of(b"%d" % mark), {"run": mark}, ""), range(60)))
    last_mark = json.loads((folder / "summary.json").read_text())["run"]
    assert contents(folder) == run_of(b"%d" % last_mark) | mine


def test_the_current_folder_stays_itself_and_its_parent_is_not_touched(tmp_path, monkeypatch):
    folder = tmp_path / "out"
    write(folder, OLD)
    before = folder.stat()
    monkeypatch.chdir(folder)
    os.utime(tmp_path, (0, 0))
    write(Path(), NEW)
    assert contents(Path()) == NEW
    assert os.path.samestat(before, folder.stat())
    assert tmp_path.stat().st_mtime == 0


def test_new_files_and_folders_have_ordinary_permissions(tmp_path):
    write(tmp_path / "out", NEW)
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain" / "report.html").touch()
    for name in (".", "report.html"):
        ours, plain = (stat.S_IMODE((tmp_path / folder / name).stat().st_mode) for folder in ("out", "plain"))
        assert ours == plain


def test_files_of_an_earlier_run_do_not_linger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = planted()
    sample.nodes.to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)
    command = ["nodes", "nodes.csv", "edges.csv", "-o", "out"]
    assert run(*command, "--score-edges") == 0
    Path("out/notes.txt").write_text("mine")
    assert run(*command, "--no-report") == 0
    assert {path.name for path in Path("out").iterdir()} == {
        "predictions.csv",
        "summary.json",
        "model.safetensors",
        "label_next.csv",
        "notes.txt",
    }
