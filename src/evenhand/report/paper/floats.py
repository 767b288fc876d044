"""Tables and figures as LaTeX floats that fit a page without shrinking their type.

Widths are in ems and heights in lines of the small type that tables are set in. A table that is too
wide goes on in a second block with the same first columns, and one too long in a second float.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenhand.core.findings import Metric
from evenhand.core.numbers import number
from evenhand.core.summary import Cell, Table
from evenhand.report.latex import latex_text, pieces
from evenhand.report.sizes import POINTS_PER_MM
from evenhand.report.tables import cell_text, numeric_columns
from evenhand.report.text import one_line

PACKAGES = r"\usepackage{array,booktabs,graphicx}"
# One of two columns, and the narrowest common page: that of the class `article`.
_COLUMN, _PAGE = 26.5, 40.5
_WIDEST_IN_COLUMN = 90
_EASY_TEXT = 11.0
_LINES, _LINE_POINTS = 51, 9.5
_TALLER_IN_COLUMNS = 11  # lines that a journal's page of two columns has to spare
_FLOATS_HELD = 12  # LaTeX stops when too many wait for a page

Block = tuple[float, str]
"""Its height and its source."""


def _ems(text: str) -> float:
    def width(character: str) -> float:
        if character > "\u024f" and latex_text(character).startswith(r"\ifdefined"):
            return 4.6
        if character in " .,:;'![]()fijlrt-":
            return 0.35
        return 0.85 if character.isupper() or character in "mw%−<>→@" else 0.53

    return sum(map(width, text))


def _lines(text: str, width: float) -> int:
    lines, used = 1, 0.0
    for piece in map(_ems, pieces(text)):
        if used and used + piece > width:
            lines, used = lines + 1, 0.0
        used += piece + 0.35
    return lines


def _texts(cell: Cell) -> list[str]:
    """A value and its interval, or the one text of any other cell."""
    if not isinstance(cell, Metric) or cell.low is None or cell.high is None:
        return [one_line(cell_text(cell))]
    low, high = (number(end, cell.unit, cell.value).rstrip("%") for end in (cell.low, cell.high))
    return [number(cell.value, cell.unit), f"[{low}, {high}]"]


@dataclass(slots=True)
class _Column:
    head: str
    cells: list[list[str]]
    numeric: bool
    width: float = 0.0

    def least(self, stacked: bool) -> float:
        if self.numeric:
            parts = [t for c in self.cells for t in (c if stacked else [" ".join(c)])]
        else:
            parts = [piece for cell in self.cells for piece in pieces(cell[0])]
        return max(map(_ems, [*parts, *pieces(self.head), "0"])) + 0.2

    def most(self) -> float:
        return max(_ems(" ".join(cell)) for cell in self.cells) + 0.2

    def easy(self, stacked: bool) -> float:
        """Text that is read without a line for each word."""
        return max(self.least(stacked), 0 if self.numeric else min(self.most(), _EASY_TEXT))


def _panels(table: Table) -> Iterator[tuple[list[_Column], bool]]:
    """The columns of each block, and whether intervals stand below their values."""
    numeric = numeric_columns(table)
    columns = [
        _Column(head, [_texts(row[at]) for row in table.rows], numeric[at] or head == "n")
        for at, head in enumerate(table.columns)
    ]
    leading = next((at for at, c in enumerate(columns) if c.numeric and c.head != "n"), 1) or 1
    keys, rest = columns[:leading], columns[leading:]
    stacked = sum(c.easy(False) + 1 for c in columns) - 1 > _PAGE
    # A few per cent too wide is shrunk, which reads better than a block of one column.
    if not any(numeric[leading:]) or sum(c.least(True) + 1 for c in columns) - 1 <= _PAGE * 1.05:
        yield columns, stacked
        return
    room = max(_PAGE + 1 - sum(c.easy(True) + 1 for c in keys), 8)
    each = math.ceil(len(rest) / math.ceil(sum(c.least(True) + 1 for c in rest) / room))
    while rest:
        count = each
        while count > 1 and sum(c.least(True) + 1 for c in rest[:count]) > room:
            count -= 1
        yield [*keys, *rest[:count]], True
        rest = rest[count:]


def _fit(columns: Sequence[_Column], stacked: bool) -> float:
    """Sets the widths, and returns the whole. Spare room goes to sentences first."""
    for column in columns:
        column.width = column.least(stacked)
    gaps = len(columns) - 1
    limit = _COLUMN if sum(c.easy(stacked) for c in columns) + gaps <= _COLUMN else _PAGE
    if any(not c.numeric and c.most() > 2 * _COLUMN for c in columns):
        limit = _PAGE
    for wishes in (
        [15 if not c.numeric and c.most() > _COLUMN else 0 for c in columns],
        [c.easy(stacked) for c in columns],
        [min(_ems(c.head) / 2.5 + 1, 9) for c in columns],
        [0 if c.numeric else c.most() for c in columns],
        [min(max(map(_ems, c.head.split("\n"))) + 0.2, 14) for c in columns],
    ):
        needs = [max(wish - c.width, 0) for wish, c in zip(wishes, columns, strict=True)]
        spare = max(limit - gaps - sum(c.width for c in columns), 0)
        for column, need in zip(columns, needs, strict=True):
            column.width += need * min(1, spare / sum(needs)) if need else 0
    return sum(column.width for column in columns) + gaps


def _side(column: _Column) -> str:
    return r"\raggedleft" if column.numeric else r"\raggedright"


def _tabular(columns: Sequence[_Column], rows: Sequence[str]) -> str:
    kinds = "".join(rf">{{{_side(c)}\arraybackslash}}p{{{c.width:.1f}em}}" for c in columns)
    heads = (
        rf"\parbox[b]{{\linewidth}}{{{_side(c)} "
        + r"\\".join(latex_text(line) for line in c.head.split("\n") if line.strip())
        + r"\strut}"
        for c in columns
    )
    return "\n".join(
        [
            r"\resizebox{\ifdim\width>\linewidth \linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}{kinds}@{{}}}}",
            r"\toprule",
            " & ".join(heads) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}\par\smallskip",
        ]
    )


def _blocks(columns: Sequence[_Column], stacked: bool) -> Iterator[Block]:
    head = 2 + max(sum(_lines(line, c.width) for line in c.head.split("\n")) for c in columns)
    rows: list[str] = []
    height: float = head
    for cells in zip(*(column.cells for column in columns), strict=True):
        lines = max(
            (len(cell) if stacked else 1) if c.numeric else _lines(cell[0], c.width)
            for cell, c in zip(cells, columns, strict=True)
        )
        if rows and height + lines > _LINES:
            yield height, _tabular(columns, rows)
            rows, height = [], head
        texts = (
            (r"\par " if stacked else " ").join(
                rf"\mbox{{{latex_text(text)}}}" if place else latex_text(text)
                for place, text in enumerate(cell)
            )
            for cell in cells
        )
        rows.append(" & ".join(texts) + (r" \\ \addlinespace[2pt]" if lines > 1 else r" \\"))
        height += lines + 0.22 * (lines > 1)
    yield height, _tabular(columns, rows)


def _note(text: str, wide: bool) -> Iterator[Block]:
    width = _PAGE if wide else _COLUMN
    for part in textwrap.wrap(text, int(width * 1.8 * _LINES), break_on_hyphens=False):
        yield (
            max(_lines(part, _PAGE), _lines(part, width) - _TALLER_IN_COLUMNS * (not wide)) + 0.5,
            rf"\parbox{{\linewidth}}{{\raggedright {latex_text(part)}}}",
        )


def _floats(kind: str, wide: bool, title: str, label: str, blocks: Sequence[Block]) -> str:
    pages: list[list[Block]] = [[]]
    for block in blocks:
        if pages[-1] and sum(height for height, _ in pages[-1]) + block[0] > _LINES:
            pages.append([])
        pages[-1].append(block)
    lines = [f"% Needs {PACKAGES}"]
    environment = kind + "*" * wide
    for place, page in enumerate(pages):
        caption = [rf"\caption{{{latex_text(sentence(title))}}}", rf"\label{{{label}}}"]
        if place:
            continued = latex_text(f"{title.rstrip('.')} (continued).")
            caption = [rf"\addtocounter{{{kind}}}{{-1}}", rf"\caption[]{{{continued}}}"]
        body = [source for _, source in page]
        picture = [body.pop(0)] if kind == "figure" and not place else []
        lines += [
            *([r"\clearpage"] if place and not place % _FLOATS_HELD else []),
            rf"\begin{{{environment}}}[tp]",
            r"\centering",
            *picture,
            *caption,
            r"\smallskip\footnotesize\setlength{\tabcolsep}{.5em}",
            *body,
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def sentence(title: str) -> str:
    return title if title.endswith((".", "?")) else f"{title}."


def table_float(table: Table, label: str) -> str:
    """The title is the caption, and the table's own caption is a note below it."""
    blocks: list[Block] = []
    wide = False
    for columns, stacked in _panels(table):
        wide |= _fit(columns, stacked) > _COLUMN + 0.01
        blocks += _blocks(columns, stacked)
    return _floats("table", wide, table.title, label, [*blocks, *_note(table.caption, wide)])


def figure_float(path: str, label: str, title: str, note: str, points: tuple[float, float]) -> str:
    """`points` are the width and the height that the figure was drawn at."""
    width = f"{points[0] / POINTS_PER_MM:.0f}mm"
    wide = points[0] > _WIDEST_IN_COLUMN * POINTS_PER_MM + 1
    fitted = rf"\ifdim\linewidth<{width} \linewidth\else {width}\fi"
    picture = points[1] / _LINE_POINTS + 1, rf"\includegraphics[width={fitted}]{{{path}}}"
    return _floats("figure", wide, title, label, [picture, *_note(note, wide)])
