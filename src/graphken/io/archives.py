"""A limit on what a zip file may unpack to."""

import zipfile
from pathlib import Path

from graphken.errors import InputError

MAX_UNPACKED = 2**31 - 1  # bytes


def check_unpacked_size(path: Path, fix: str = "") -> None:
    """For a zip that is read into memory. Reading a member stops at the size that it declares."""
    with zipfile.ZipFile(path) as archive:
        packed = [member.file_size for member in archive.infolist() if member.compress_type != zipfile.ZIP_STORED]
    if sum(packed) > MAX_UNPACKED:
        raise InputError(f"{path} unpacks to more than 2 GiB, which is the limit. {fix}".strip())
