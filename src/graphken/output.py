"""Write files so that a failure leaves what was there before."""

import json
import os
import tempfile
import zlib
from collections.abc import Mapping
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from graphken.errors import InputError

SUMMARY = "summary.json"
OPTIONAL = ("report.html", "edge_scores.csv", "label_next")  # Not every run writes these.


def check_folder(folder: Path) -> None:
    """Refuse, before the work starts, a folder that could not be written."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder. Choose another with -o.")


def write_run(folder: Path, files: dict[str, bytes], summary: dict[str, Any], filled_in: str) -> list[str]:
    """A run's files and `summary.json`, which lists their checksums. Returns their names.

    Files of an earlier run that this one lacks are removed, unless they were changed since. The file `filled_in` is
    one that people type into, so one that was changed is kept, and the new one takes the next free name.
    """
    unchanged = _unchanged(folder)
    if filled_in in files:
        stem, ending = Path(filled_in).stem, Path(filled_in).suffix
        names = chain([filled_in], (f"{stem}_{number}{ending}" for number in count(2)))
        free = next(name for name in names if name in unchanged or not (folder / name).exists())
        files = {free if name == filled_in else name: content for name, content in files.items()}
    listed = summary | {"files": {name: zlib.crc32(content) for name, content in files.items()}}
    files = files | {
        SUMMARY: json.dumps(listed, indent=2, ensure_ascii=False, default=str).encode(errors="replace") + b"\n"
    }
    write_files(folder, files)
    for name in unchanged - files.keys():
        (folder / name).unlink(missing_ok=True)
    return list(files)


def _unchanged(folder: Path) -> set[str]:
    try:
        listed = json.loads((folder / SUMMARY).read_bytes())["files"]
        present = (path for path in folder.iterdir() if path.name.startswith(OPTIONAL) and path.name in listed)
        return {path.name for path in present if zlib.crc32(path.read_bytes()) == listed[path.name]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def write_files(folder: str | PathLike[str], files: Mapping[str, bytes]) -> None:
    """Nothing is moved into place until every file is written. Other files in the folder stay."""
    folder = Path(folder)
    if taken := [name for name in files if (folder / name).is_dir()]:
        raise InputError(f"Cannot write {folder / taken[0]}: a folder has that name.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".graphken-", dir=folder if folder.is_dir() else folder.parent
        ) as holder:
            draft = Path(holder) / "draft"  # The holder itself is readable only by its owner.
            draft.mkdir()
            for name, content in files.items():
                (draft / name).write_bytes(content)
            if folder.is_dir():
                for name in files:
                    (draft / name).replace(folder / name)
            else:
                draft.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
