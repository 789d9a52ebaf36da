"""The output folder: which files a run writes, which it may replace, and which belong to the user."""

import json
import os
from collections.abc import Collection, Mapping
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from graphken.errors import InputError, listing
from graphken.results.folder import checksum, has_checksum, locked, replace_files
from graphken.version import __version__

SUMMARY = "summary.json"
OPTIONAL = ("report.html", "edge_scores.csv", "label_next")  # Not every run writes files whose names start so.


def check_folder(folder: Path, run_files: Collection[str] = ()) -> None:
    """Refuse, before the work starts, a folder that could not be written, or could not take a run's files."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder. Choose another with -o.")
    if run_files and folder.is_dir():
        with locked(folder) as real_folder:
            _check_replaceable(real_folder, run_files, _last_run(real_folder))


def write_files(folder: str | PathLike[str], files: Mapping[str, bytes]) -> None:
    """Nothing is moved into place until every file is written. Other files in the folder stay."""
    with locked(Path(folder)) as real_folder:
        replace_files(real_folder, files)


def write_run(folder: Path, files: dict[str, bytes], summary: dict[str, Any], filled_in: str) -> list[str]:
    """Write a run's files and `summary.json`, which lists their checksums. Return their names.

    Files of an earlier run that this one lacks are removed, unless they were changed since. The file `filled_in` is
    one that people type into, so one that was changed is kept, and the new one takes the next free name.
    """
    with locked(folder) as real_folder:
        last_run = _last_run(real_folder)
        removable = _unchanged_optional_files(real_folder, last_run)
        if filled_in in files:
            free_name = _free_name(real_folder, filled_in, removable)
            files = {free_name if name == filled_in else name: content for name, content in files.items()}

        changing = [name for name, content in files.items() if not _holds(real_folder / name, content)]
        _check_replaceable(real_folder, changing, last_run)

        # The summary comes last, so that it is there only with a whole set.
        files = files | {SUMMARY: _summary_file(summary, files)}
        replace_files(real_folder, files, outdated=removable - files.keys())
    return list(files)


def _summary_file(summary: dict[str, Any], files: Mapping[str, bytes]) -> bytes:
    checksums = {name: checksum(content) for name, content in files.items()}
    entries = {"graphken": __version__} | summary | {"files": checksums}
    text = json.dumps(entries, indent=2, ensure_ascii=False, default=str) + "\n"
    return text.encode(errors="replace")


def _last_run(folder: Path) -> dict[str, int | None]:
    """The files of the run before, with their checksums. The summary has none."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        if "graphken" not in summary:
            return {}
        return summary["files"] | {SUMMARY: None}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _unchanged_optional_files(folder: Path, last_run: Mapping[str, int | None]) -> set[str]:
    optional = [path for path in folder.glob("*") if path.name.startswith(OPTIONAL) and path.name in last_run]
    return {path.name for path in optional if has_checksum(path, last_run[path.name])}


def _free_name(folder: Path, wanted: str, removable: Collection[str]) -> str:
    """The first of name.csv, name_2.csv, name_3.csv and so on that holds none of the user's work."""
    path = Path(wanted)
    numbered = (f"{path.stem}_{number}{path.suffix}" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name in removable or not (folder / name).exists())


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _check_replaceable(folder: Path, names: Collection[str], last_run: Mapping[str, int | None]) -> None:
    users_files = [name for name in (*names, SUMMARY) if name not in last_run and (folder / name).is_file()]
    if users_files:
        raise InputError(
            f"{folder} holds {listing(users_files)}, which graphken's last run there did not write and this one would "
            "replace. Move or delete what you need to, or choose another folder with -o."
        )
