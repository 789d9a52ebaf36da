"""Replace some files of a folder, all or none, with one writer at a time.

The new files are written into a hidden draft inside the folder. Then the old files move out, and the new ones move in.
Until the last one has arrived, the draft holds all that is needed to undo the moves. After an error or Ctrl-C the
writer undoes them itself, and after a kill the next writer does.
"""

import json
import os
import shutil
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from graphken.errors import InputError

LOCK = ".graphken-lock"
DRAFT = ".graphken-draft"


def checksum(content: bytes) -> int:
    return zlib.crc32(content)


def has_checksum(path: Path, expected: int | None) -> bool:
    return path.is_file() and checksum(path.read_bytes()) == expected


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Wait for our turn in the folder, undo what a killed writer left, and give the folder's real path."""
    from filelock import FileLock

    real_folder = folder.resolve()
    try:
        with _created(real_folder), FileLock(real_folder / LOCK):
            try:
                _Draft(real_folder).clear()
                yield real_folder
            finally:
                # Deleted while it is held, so that a waiting writer locks a new file and never this one.
                # Windows refuses, and there filelock deletes the file on release.
                with suppress(OSError):
                    (real_folder / LOCK).unlink()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


def replace_files(folder: Path, files: Mapping[str, bytes], outdated: Collection[str] = ()) -> None:
    """Put `files` into a folder that is `locked`, and remove the `outdated` ones.

    The last of `files` is the first to leave and the last to arrive, so it is there only with a whole set.
    """
    for name in files:
        if (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: a folder has that name.")
    draft = _Draft(folder)
    try:
        draft.write(files)
        affected = [*reversed(list(files)), *outdated]
        if len(affected) > 1:  # One file is replaced in one step, and so is never missing.
            draft.move_out(affected)
        draft.move_in(files)
    finally:
        draft.clear()


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    """Make the folder if it is missing, and take it away again after a failure."""
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if not existed:
            with suppress(OSError):
                folder.rmdir()
        raise


@dataclass(frozen=True)
class _Draft:
    """A replacement in progress. All its state is on the disk, where it outlives a kill."""

    folder: Path

    @property
    def new(self) -> Path:
        """The folder of the files that have not moved in yet."""
        return self.folder / DRAFT / "new"

    @property
    def old(self) -> Path:
        """The folder of the files that have moved out."""
        return self.folder / DRAFT / "old"

    @property
    def journal(self) -> Path:
        """The new files' names and checksums, in order. Without it the draft holds nothing of value."""
        return self.folder / DRAFT / "journal.json"

    def write(self, files: Mapping[str, bytes]) -> None:
        self.new.mkdir(parents=True)
        self.old.mkdir()
        for name, content in files.items():
            (self.new / name).write_bytes(content)
        checksums = {name: checksum(content) for name, content in files.items()}
        unfinished = self.journal.with_suffix(".part")
        unfinished.write_text(json.dumps(checksums))
        unfinished.replace(self.journal)

    def move_out(self, names: Collection[str]) -> None:
        for name in names:
            if os.path.lexists(self.folder / name):
                (self.folder / name).replace(self.old / name)

    def move_in(self, names: Collection[str]) -> None:
        for name in names:
            (self.new / name).replace(self.folder / name)

    def clear(self) -> None:
        """Delete the draft. If any new file has yet to arrive, first put the old set back."""
        if self.journal.exists():
            if any(self.new.iterdir()):
                self._undo()
            self.journal.unlink()
        shutil.rmtree(self.folder / DRAFT, ignore_errors=True)

    def _undo(self) -> None:
        """This may itself be cut short and run again. A file that the user has changed since a kill stays."""
        checksums: dict[str, int] = json.loads(self.journal.read_text())
        for path in list(self.folder.iterdir()):
            has_arrived = path.name in checksums and not (self.new / path.name).exists()
            if has_arrived and has_checksum(path, checksums[path.name]):
                path.replace(self.new / path.name)

        last_name = list(checksums)[-1]
        for path in sorted(self.old.iterdir(), key=lambda path: path.name == last_name):
            if not os.path.lexists(self.folder / path.name):
                path.replace(self.folder / path.name)
