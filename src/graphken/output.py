"""Write files so that a failure leaves what was there before."""

import os
import tempfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from graphken.errors import InputError


def check_folder(folder: Path) -> None:
    """Refuse, before the work starts, a folder that could not be written."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder. Choose another with -o.")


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
