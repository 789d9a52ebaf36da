import gzip

import pandas as pd
import pytest

import graphken as gk
from graphken.io.options import FileFormat
from graphken.io.tables.columns import typed
from graphken.io.tables.separators import separator_of
from graphken.io.tables.table import Table, read_table

CLEAN = "id,label,size\n007,café,1.5\n1e5,,2\nNA,b,\n"
SAME = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "mark": CLEAN.encode("utf-8-sig"),
    "title": ("My table\n\n" + CLEAN).encode(),
    "padded title": ("My table,,\n,,\n" + CLEAN).encode(),
    "title of two cells": ("Exported,2024-01-01\n" + CLEAN).encode(),
    "accents apart": CLEAN.replace("é", "e\u0301").encode(),
    "code fence": f"```csv\n{CLEAN}```\n".encode(),
    "separator line": ("sep=,\n" + CLEAN).encode(),
    "empty rows": CLEAN.replace("\n1e5", "\n\n,,\n1e5").encode() + b"\n\n",
    "short row": CLEAN.replace("b,\n", "b\n").encode(),
    "spaces and case": CLEAN.replace("id,label", " ID , Label").replace("café", " café ").encode(),
}
NO_EDGES = pd.DataFrame({"source": [], "target": []})


def assert_clean(path):
    graph = gk.read_graph(path, NO_EDGES)
    assert graph.nodes.ids.tolist() == ["007", "1e5", "NA"]
    assert graph.labels.given.tolist() == ["café", None, "b"]
    assert graph.nodes.columns["size"].fillna(-1).tolist() == [1.5, 2, -1]


@pytest.mark.parametrize("variant", SAME)
def test_files_as_people_save_them(variant, tmp_path):
    (tmp_path / "nodes.csv").write_bytes(SAME[variant])
    assert_clean(tmp_path / "nodes.csv")


def test_gzip_and_parquet(tmp_path):
    (tmp_path / "nodes.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_clean(tmp_path / "nodes.csv.gz")
    frame = pd.DataFrame({"id": ["007", "1e5", "NA"], "label": ["café", None, "b"], "size": [1.5, 2, None]})
    frame.set_index("id").to_parquet(tmp_path / "nodes.parquet")
    assert_clean(tmp_path / "nodes.parquet")


def test_quoted_text_over_many_lines(tmp_path):
    text = "a\n" + "x;y;z\n" * 50 + "end"
    pd.DataFrame({"id": [1, 2], "text": [text, '5" long']}).to_csv(tmp_path / "t.csv", index=False)
    assert read_table(tmp_path / "t.csv", "node").frame["text"].tolist() == [text, '5" long']


@pytest.mark.parametrize("sign", ["₹", "😀😀", "→±", "é"])
def test_valid_utf_8_is_never_taken_for_windows_text(sign, tmp_path):
    cells = [f"{sign}{number}" for number in range(300)]
    pd.DataFrame({"region": "north", "x": cells}).to_csv(tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv", "node").frame["x"].tolist() == cells


def test_a_side_note_does_not_make_the_header_a_title(tmp_path):
    (tmp_path / "t.csv").write_text("user,group,,\nann,a,,\nbob,b,,\n,,,\ncy,c,note,\ndd,d,,\n")
    assert read_table(tmp_path / "t.csv", "node").frame["user"].tolist() == ["ann", "bob", "cy", "dd"]


def test_a_line_within_quotes_is_no_comment(tmp_path):
    (tmp_path / "t.csv").write_text('# 5" disks\nsource,target,memo\n1,2,"rent\n# 12"\n# end\n')
    assert read_table(tmp_path / "t.csv", "edge").frame["memo"].tolist() == ["rent\n# 12"]


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("smiles\nCC\nCO\n", ","),
        ("1 2\n2 3\n", " "),
        ("id;tags\n1;a,b,c\n2;d,e,f\n", ";"),
        ("id,genres\n1,a|b|c\n2,d|e|f\n", ","),
        ("Report, May\n\nid;size\n1;1,5\n2;2,5\n", ";"),
        ("# a, b\nid|size\n1\n2|2,5\n3|3,5\n", "|"),
        ("1\tDoe, J\t3\n2\tRoe, K\t4\n", "\t"),
    ],
)
def test_marks_within_cells_are_not_the_separator(text, separator):
    assert separator_of(text) == separator


def test_a_named_encoding(tmp_path):
    (tmp_path / "t.csv").write_bytes("id,label\n1,кот\n".encode("koi8-r"))
    assert read_table(tmp_path / "t.csv", "node", FileFormat("koi8-r")).frame["label"].tolist() == ["кот"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"id,label\n1,a\n2,b\n3,c,d\n", "row 4 has 3 cells"),
        (b'id,label\n1,a\n2,"b\n3,c\n', "row 3 has a quote"),
        (b"id,x,x\n1,2,3\n", "more than one column called 'x'"),
        (b"PK\3\4\0\0\0\x81\x8d", "is not UTF-8"),
    ],
)
def test_broken_files_name_the_cause(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(gk.InputError, match=message):
        read_table(tmp_path / "t.csv", "node")


def column(*cells, separator=","):
    return typed(Table(pd.DataFrame({"x": cells}), "t", separator), "x")


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,234.5", "$2", "N/A", "(3)"], ",", [1234.5, 2, 0, -3]),
        (["1.234,5", "2 000", "7%"], ";", [1234.5, 2000, 7]),
        (["1,250", "3"], ";", [1.25, 3]),
        (["1,250", "3"], ",", [1250, 3]),
        (["Yes", "no", ""], ",", [1, 0, 0]),
        (["₹1.5", "\\N", "#DIV/0!", "(null)"], ",", [1.5, 0, 0, 0]),
        (["12.50 EUR", "3 EUR", "-1 EUR"], ",", [12.5, 3, -1]),
        (["USD 12.50", "USD 3"], ",", [12.5, 3]),
        (["1 day", "2 days", "30 days"], ",", [1, 2, 30]),
        (["762", "3.650", *(f"{n}.234" for n in range(4, 8))], "\t", [762, 3650, 4234, 5234, 6234, 7234]),
        (["762", "3,650", *(f"{n},234" for n in range(4, 8))], ";", [762, 3650, 4234, 5234, 6234, 7234]),
        (["762", "3.65", *(f"{n}.234" for n in range(4, 8))], "\t", [762, 3.65, 4.234, 5.234, 6.234, 7.234]),
        (["762", "3.650", *(f"{n}.234" for n in range(4, 8))], ",", [762, 3.65, 4.234, 5.234, 6.234, 7.234]),
    ],
)
def test_numbers_as_people_write_them(cells, separator, expected):
    assert column(*cells, separator=separator).fillna(0).tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-03-25"],
        ["01/02/2024", "25/03/2024"],
        ["2/1/2024", "3/25/2024"],
        ["2024-02-01 00:00:00 CET", "2024-03-25 00:00:00 CEST"],
        ["1 Feb 2024", "March 25, 2024"],
    ],
)
def test_dates_as_people_write_them(cells):
    assert column(*cells, *cells).tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-25")] * 2


@pytest.mark.parametrize(
    "cells",
    [
        ["12B", "7B"],
        ["1st", "2nd"],
        ["64 GB", "1 TB"],
        ["ISO 9001", "ISO 14001"],
        ["5 m", "5 ms"],
        ["missing", "none"],
        [*map(str, range(1, 23)), *"XY" * 3],
    ],
)
def test_codes_stay_text(cells):
    assert column(*cells).tolist() == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "day first or month first"),
        ([*map(str, range(30)), "3o"], "'3o' is not a number"),
        ([*map(str, range(200)), *["not measured"] * 300], "'not measured' is not a number"),
        ([f"{number} {unit}" for number in range(99) for unit in ("kg", "lb")], "mixes the units 'kg', 'lb'"),
        (["1", "inf"], "infinite"),
    ],
)
def test_doubtful_cells_are_not_guessed(cells, message):
    with pytest.raises(gk.InputError, match=message):
        column(*cells)
