"""Write files so that a failure, an interruption or another run never leaves a mixed or half-written set."""

import ctypes
import json
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from graphken.errors import InputError, listing
from graphken.version import __version__

SUMMARY = "summary.json"
OPTIONAL = ("report.html", "edge_scores.csv", "label_next")  # Not every run writes these.
DRAFT = ".graphken-draft-"


def check_folder(folder: Path, run_files: Collection[str] = ()) -> None:
    """Refuse, before the work starts, a folder that could not be written, or could not take a run's files."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder. Choose another with -o.")
    if run_files and folder.is_dir():
        with _writing(folder) as place:
            _check_own(place, run_files, _last_run(place))


def write_files(folder: str | PathLike[str], files: Mapping[str, bytes]) -> None:
    """Nothing is moved into place until every file is written. Other files in the folder stay."""
    with _writing(Path(folder)) as place:
        _replace(place, files, ())


def write_run(folder: Path, files: dict[str, bytes], summary: dict[str, Any], filled_in: str) -> list[str]:
    """A run's files and `summary.json`, which lists their checksums. Returns their names.

    Files of an earlier run that this one lacks are removed, unless they were changed since. The file `filled_in` is
    one that people type into, so one that was changed is kept, and the new one takes the next free name.
    """
    with _writing(folder) as place:
        last_run = _last_run(place)
        unchanged = _unchanged(place, last_run)
        if filled_in in files:
            stem, ending = Path(filled_in).stem, Path(filled_in).suffix
            names = chain([filled_in], (f"{stem}_{number}{ending}" for number in count(2)))
            free = next(name for name in names if name in unchanged or not (place / name).exists())
            files = {free if name == filled_in else name: content for name, content in files.items()}
        _check_own(place, [name for name, content in files.items() if not _holds(place / name, content)], last_run)
        listed = (
            {"graphken": __version__}
            | summary
            | {"files": {name: zlib.crc32(content) for name, content in files.items()}}
        )
        text = json.dumps(listed, indent=2, ensure_ascii=False, default=str) + "\n"
        _replace(place, files := files | {SUMMARY: text.encode(errors="replace")}, unchanged - files.keys())
    return list(files)


def _last_run(folder: Path) -> dict[str, int | None]:
    """The files of the run before, with their checksums."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        return summary["files"] | {SUMMARY: None} if "graphken" in summary else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _unchanged(folder: Path, listed: Mapping[str, int | None]) -> set[str]:
    present = (path for path in folder.glob("*") if path.name.startswith(OPTIONAL) and path.name in listed)
    return {path.name for path in present if path.is_file() and zlib.crc32(path.read_bytes()) == listed[path.name]}


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _check_own(folder: Path, names: Collection[str], own: Collection[str]) -> None:
    if foreign := [name for name in (*names, SUMMARY) if name not in own and (folder / name).is_file()]:
        raise InputError(
            f"{folder} holds {listing(foreign)}, which graphken's last run there did not write and this one would "
            "replace. Move or delete what you need to, or choose another folder with -o."
        )


@contextmanager
def _writing(folder: Path) -> Iterator[Path]:
    """One writer at a time. The lock is on the parent, since the folder itself may be swapped."""
    place, handle = folder.resolve(), None
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with suppress(ImportError, OSError):  # Windows and some network disks have no such lock.
            import fcntl

            fcntl.flock(handle := os.open(place.parent, os.O_RDONLY), fcntl.LOCK_EX)
            for left_by_a_kill in chain(*(own.glob(f"{_draft_name(place)}*") for own in (place.parent, place))):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
        yield place
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    finally:
        if handle is not None:
            os.close(handle)


def _draft_name(folder: Path) -> str:
    return f"{DRAFT}{zlib.crc32(os.fsencode(folder)):08x}-"


def _replace(folder: Path, files: Mapping[str, bytes], outdated: Collection[str]) -> None:
    if taken := [name for name in files if (folder / name).is_dir()]:
        raise InputError(f"Cannot write {folder / taken[0]}: a folder has that name.")
    present = {path.name for path in folder.iterdir()} if folder.is_dir() else None
    whole = present is None or (
        len(files) > 1
        and present <= {*files, *outdated}
        and os.access(folder.parent, os.W_OK)
        and not folder.is_mount()
        and folder != Path.cwd()
    )
    with tempfile.TemporaryDirectory(prefix=_draft_name(folder), dir=folder.parent if whole else folder) as holder:
        draft, old = Path(holder) / "new", Path(holder) / "old"  # The holder itself is readable only by its owner.
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
        if present is None:
            draft.rename(folder)
        elif len(files) == 1:
            next(draft.iterdir()).replace(folder / next(iter(files)))
        elif not (whole and _swapped(draft, folder)):
            old.mkdir()
            leaving = sorted(present & {*files, *outdated}, key=lambda name: name != SUMMARY)
            _move_all(
                [(folder / name, old / name) for name in leaving] + [(draft / name, folder / name) for name in files]
            )


def _swapped(draft: Path, folder: Path) -> bool:
    """Linux can exchange two folders in one step, which even a kill cannot split."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    same_owner = draft.stat()[4:6] == folder.stat()[4:6]
    shutil.copymode(folder, draft)
    return bool(exchange and same_owner and exchange(0, os.fsencode(draft), 0, os.fsencode(folder), 2) == 0)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none. The old files leave before the new ones come, and the summary is first out and last in."""
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise
