"""An SDF file's records, and the table of their properties."""

import re
from pathlib import Path

import pandas as pd

from graphken.errors import InputError
from graphken.io.chemistry.names import with_names_as_ids
from graphken.io.tables.table import Table
from graphken.io.text_files import text_of

ENDINGS = (".sdf", ".sd", ".mol")
# Blank lines may follow, and a title may be blank too: the line with the version is a record's fourth.
END_OF_RECORD = re.compile(r"^\$\$\$\$(?:\s*?\n(?=(?:.*\n){3}.*V[23]000)|[ \t]*\n?)", re.MULTILINE)
# A line "> <name>", and a value that runs to a blank line or the next name.
PROPERTY = re.compile(r"^>[^<\n]*<(.+)>.*\n(.*(?:(?<=.)\n(?!>[^<\n]*<).+)*)", re.MULTILINE)


def read_sdf(path: Path, encoding: str | None) -> tuple[Table, list[str]]:
    """Properties are read apart from the structure, so that an unreadable molecule keeps its id and label."""
    text = text_of(path, encoding).replace("\r\n", "\n")
    records = [record for record in END_OF_RECORD.split(text) if record.strip()]
    if any(record.count("\nM  END") > 1 for record in records):
        raise InputError(f"{path} has molecules with no line $$$$ between them. Add it after each.")
    rows = [{"title": record.partition("\n")[0].strip()} | dict(PROPERTY.findall(record)) for record in records]
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype="str")
    if rows:
        frame = with_names_as_ids(frame, "title")
    return Table(frame, str(path)), records
