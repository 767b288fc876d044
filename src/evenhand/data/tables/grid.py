"""From rows of cells, as a CSV file or a sheet has them, to a table with a header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.numbers import counted
from evenhand.data.tables.table import UserTable, check_size, fold, tidy
from evenhand.data.user_files import place

HEAD_ROWS = 60
"""The header is looked for among this many rows."""

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?")
_FIGURE = re.compile(r"[-+$€£]?[\d.,: ]*%?")


@dataclass(frozen=True, slots=True)
class Grid:
    """The rows that are not blank, each with its line."""

    path: Path
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    unit: str = "line"

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{place(self.path, self.lines[row], self.unit)}: {message}")


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def named_header(rows: Sequence[Sequence[str]], expect: Collection[str]) -> int | None:
    """The first row that has all the expected names."""
    wanted = {fold(name) for name in expect}
    for index, row in enumerate(rows[:HEAD_ROWS] if wanted else ()):
        if wanted <= {fold(cell) for cell in row}:
            return index
    return None


def likely_header(grid: Grid) -> int:
    """The first row that spans the table. Titles and export details above it are narrower."""
    rows = grid.rows[:HEAD_ROWS]
    counts = [filled(row) for row in rows]
    usual = max(Counter(counts).items(), key=lambda entry: (entry[1], entry[0]))[0]
    for index, count in enumerate(counts[:-1]):
        narrower = count < min(usual, counts[index + 1])
        set_apart = grid.lines[index + 1] > grid.lines[index] + 1
        # A header may leave a column unnamed, as pandas does with its index.
        if narrower and (set_apart or count <= usual / 2) and not _is_index_header(rows[index]):
            continue
        if count < usual and count <= 2 and count == counts[index + 1] and _widens(counts[index:]):
            continue
        return index
    return 0


def _is_index_header(row: Sequence[str]) -> bool:
    return len(row) == 2 and not row[0].strip()


def _widens(counts: Sequence[int]) -> bool:
    """Whether a block of `name, value` rows is followed by a wider table."""
    return next((count for count in counts if count > 2), 0) == max(counts)


def to_table(grid: Grid, expect: Collection[str], notes: Sequence[str] = ()) -> UserTable:
    if not grid.rows:
        raise InputError(f"{grid.path} is empty.")
    top = named_header(grid.rows, expect)
    top = likely_header(grid) if top is None else top
    header = grid.rows[top]
    said = list(notes)
    if top:
        said.append(
            f"The header of {grid.path.name} is on {grid.unit} {grid.lines[top]}; what is above "
            f"it was left out, starting with {tidy(' '.join(grid.rows[0]))[:60]!r}."
        )
    kept = _data_rows(grid, top, said)
    if not kept:
        raise grid.error(top, "There are no rows below this header.")
    check_size(grid.path, len(kept), len(header))
    _check_widths(grid, header, kept)
    columns: dict[str, Sequence[str]] = {}
    for position, cells in enumerate(zip(*(grid.rows[row] for row in kept), strict=True)):
        name = tidy(header[position]) if position < len(header) else ""
        if not name and is_blank(cells):
            continue
        name = name or f"column {position + 1}"
        if name in columns:
            raise grid.error(top, f"Two columns are named {name!r}. Rename one.")
        columns[name] = cells
    return UserTable(grid.path, columns, [grid.lines[row] for row in kept], grid.unit, tuple(said))


def _data_rows(grid: Grid, top: int, notes: list[str]) -> list[int]:
    """The rows below the header, less copies of the header and a row of totals."""
    header = grid.rows[top]
    below = range(top + 1, len(grid.rows))
    kept = [row for row in below if grid.rows[row] != header or filled(header) < 2]
    if len(kept) < len(below):
        notes.append(f"Rows of {grid.path.name} that repeat its header were left out.")
    if len(kept) > 1 and _is_total(grid.rows[kept[-1]], grid.rows[kept[-2]]):
        line = grid.lines[kept.pop()]
        notes.append(f"The totals on {grid.unit} {line} of {grid.path.name} were left out.")
    return kept


def _is_total(row: Sequence[str], above: Sequence[str]) -> bool:
    words = [fold(cell) for cell in row if not _FIGURE.fullmatch(cell.strip())]
    return len(words) == 1 and bool(_TOTAL.fullmatch(words[0])) and filled(row) < filled(above)


def _check_widths(grid: Grid, header: Sequence[str], kept: Sequence[int]) -> None:
    widths = {len(grid.rows[row]) for row in kept}
    if widths == {len(header)}:
        return
    # Some programs end each row but the header with a separator, or the reverse.
    if len(widths) == 1:
        shared = min(*widths, len(header))
        if is_blank(header[shared:]) and all(is_blank(grid.rows[row][shared:]) for row in kept):
            return
    row = next(row for row in kept if len(grid.rows[row]) != len(header))
    count = len(grid.rows[row])
    fix = (
        "Put double quotes around a cell that holds the separator."
        if count > len(header)
        else "Add the missing separators, or put double quotes around a cell with a line break."
    )
    raise grid.error(
        row, f"The header has {counted(len(header), 'cell')} and this row has {count}. {fix}"
    )
