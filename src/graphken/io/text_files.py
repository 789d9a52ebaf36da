"""A file's text, plain or gzipped."""

import codecs
import gzip
import math
import zlib
from pathlib import Path

import charset_normalizer

from graphken.errors import InputError, reason_of

MAX_TEXT_BYTES = 2**31 - 1
CHUNK_BYTES = 2**24
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def ending_of(path: Path) -> str:
    """The ending that tells the format: .csv for both nodes.csv and NODES.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def text_of(path: Path, encoding: str | None) -> str:
    content = _content(path)
    text = _decoded(content, encoding, path) if encoding else _detected(content, path)
    return text.removeprefix("\N{BYTE ORDER MARK}")


def _content(path: Path) -> bytearray:
    content = bytearray()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                content += chunk
                if len(content) > MAX_TEXT_BYTES:
                    raise InputError(f"{path} holds more than 2 GiB of text, which is the limit. Save it as Parquet.")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {reason_of(error)}.") from error
    return content


def _decoded(content: bytearray, encoding: str, path: Path) -> str:
    try:
        return codecs.decode(content, encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} with --encoding {encoding}: {error}.") from error


def _detected(content: bytearray, path: Path) -> str:
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # The library's own ranking can take valid UTF-8 that is rich in symbols for Windows text.
    best = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if best is None or "\0" in str(best):
        raise InputError(
            f"{path} is not UTF-8, UTF-16 or Windows text. Unpack it, save it as CSV, or name its --encoding."
        )
    return str(best)
