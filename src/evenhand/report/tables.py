"""Tables as text: cells and Markdown. What a cell says never turns into markup."""

import re

from evenhand.core.findings import Metric
from evenhand.core.numbers import UNDEFINED, estimate, number
from evenhand.core.summary import Cell, Table
from evenhand.report.text import one_line

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|$~#]|(?<=\w):(?=//)|(?<=www)\.|@")
_HTML_SPECIAL = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Metric):
        return estimate(cell)
    if isinstance(cell, float):
        return number(cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    return UNDEFINED if cell is None else cell


def numeric_columns(table: Table) -> list[bool]:
    """Which columns hold numbers, and so align right."""
    return [
        any(isinstance(row[place], Metric | int | float) for row in table.rows)
        for place in range(len(table.columns))
    ]


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text)).translate(_HTML_SPECIAL)


def as_markdown(table: Table) -> str:
    lines = [
        [markdown_text(column) for column in table.columns],
        ["---:" if numeric else "---" for numeric in numeric_columns(table)],
        *([_markdown_cell(cell) for cell in row] for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    blocks = [f"**{markdown_text(table.title)}**", grid, markdown_text(table.caption)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, Metric):
        return estimate(cell).translate(_HTML_SPECIAL)
    return markdown_text(cell_text(cell))
