"""Put the suites' tables and figures into the docs."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

DOCS = Path(__file__).parents[2] / "docs"
FIGURES = DOCS / "figures"
FIGURE_DPI = 100


def markdown(table: pd.DataFrame) -> str:
    """A frame as a Markdown table, with its index on the left and numbers to one decimal."""
    table = table.reset_index()
    headings = [str(column) for column in table.columns]
    rule = ["---"] * len(headings)
    rows = table.map(_cell_text).to_numpy()
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [headings, rule, *rows])


def _cell_text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:,.1f}"
    return str(cell)


def write_table(name: str, table: pd.DataFrame) -> None:
    """Replace whatever stands between `<!-- table: NAME -->` and `<!-- end -->` on any page."""
    marked = re.compile(rf"(?P<start><!-- table: {name} -->\n).*?(?P<end><!-- end -->)", re.DOTALL)
    text = markdown(table)
    for page in DOCS.glob("*.md"):
        page.write_text(marked.sub(lambda match: f"{match['start']}{text}\n{match['end']}", page.read_text()))


def save_figures(figures: dict[str, Any], folder: Path) -> None:
    """Save Matplotlib figures under their names."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        # Matplotlib would otherwise write its version into each file.
        figure.savefig(folder / f"{name}.png", dpi=FIGURE_DPI, metadata={"Software": None})
