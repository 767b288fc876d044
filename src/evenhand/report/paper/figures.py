"""Figures at a journal's width, in parts that fit a page."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from evenhand.core.errors import InputError
from evenhand.core.hashing import digest
from evenhand.core.numbers import number
from evenhand.core.summary import Chart, Point
from evenhand.report.charts import FIGURE_FORMATS, rendered
from evenhand.report.sizes import LINE, POINTS_PER_MM, Size, text_width

COLUMN_MM, NARROWEST_MM, WIDEST_MM = 85, 70, 190
_HEATMAP_MM = 170
_TALLEST = 440.0
"""Of the rows, in the units of `Size`. That leaves a third of a page for the caption."""
TALLEST_PANELS = 480.0

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Figure:
    """One chart, or several as panels with an axis each."""

    title: str
    caption: str
    charts: tuple[Chart, ...]
    whole: Chart | None = None
    """The chart that this is a part of. Panels have none."""


def print_size(millimetres: float) -> Size:
    if not NARROWEST_MM <= millimetres <= WIDEST_MM:
        raise InputError(
            f"A figure's width is in millimetres, from {NARROWEST_MM} to {WIDEST_MM}, not "
            f"{millimetres:g}. A journal's column is about {COLUMN_MM}, and its page about 170."
        )
    return Size.in_print(millimetres)


def packed(items: Iterable[Item], length: Callable[[Item], float], most: float) -> list[list[Item]]:
    """In order, in few parts of about equal length."""
    lengths = [(item, length(item)) for item in items]
    total = sum(own for _, own in lengths)
    even = total / max(1, -(-total // most))
    parts: list[list[Item]] = []
    used = 0.0
    for item, own in lengths:
        if not parts or used + own > most or used >= even:
            parts.append([])
            used = 0.0
        parts[-1].append(item)
        used += own
    return parts


def _by(points: Iterable[Point], key: Callable[[Point], str]) -> list[list[Point]]:
    groups: dict[str, list[Point]] = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return list(groups.values())


def _row_height(row: Sequence[Point], size: Size) -> float:
    return LINE * max(len(row), len(size.label(row[0].label))) + (8 if row[1:] else 5)


def pieces(chart: Chart, size: Size) -> list[Chart]:
    by_label = _by(chart.points, lambda point: point.label)
    if chart.kind == "heatmap":
        cell = max(text_width(number(p.value, chart.unit)) for p in chart.points) * 0.9 + 8
        room = max(size.width, _HEATMAP_MM * POINTS_PER_MM / size.scale) - 146
        parts = [
            rows
            for columns in packed(by_label, lambda _: cell, room)
            for by_series in [_by((p for c in columns for p in c), lambda point: point.series)]
            for rows in packed(by_series, lambda _: 26, _TALLEST)
        ]
    elif chart.kind in ("intervals", "bars"):
        parts = packed(by_label, lambda row: _row_height(row, size), _TALLEST)
    else:
        return [chart]
    return [replace(chart, points=tuple(p for row in part for p in row)) for part in parts]


def panel_height(chart: Chart, size: Size) -> float:
    rows = _by(chart.points, lambda point: point.label)
    return 70 + sum(_row_height(row, size) for row in rows)


def part_title(title: str, place: int, parts: int) -> str:
    return f"{title}, part {place} of {parts}" if parts > 1 else title


def figures_of(chart: Chart, size: Size) -> Iterator[Figure]:
    # Only their colours tell bars apart, and print is often grey. Dots have shapes too.
    if chart.kind == "bars" and len({point.series for point in chart.points}) > 1:
        chart = replace(chart, kind="intervals")
    parts = pieces(chart, size)
    for place, part in enumerate(parts, 1):
        yield Figure(part_title(chart.title, place, len(parts)), chart.caption, (part,), chart)


def drawn(figure: Figure, size: Size) -> tuple[dict[str, bytes], tuple[float, float]]:
    """The file in each format, and its width and height in points."""
    from matplotlib.figure import Figure as Drawing

    from evenhand.report.drawing import draw, draw_panels

    made: list[Drawing] = []

    def make() -> Drawing:
        charts = figure.charts
        made.append(
            draw_panels(charts, size)
            if figure.whole is None
            else draw(charts[0], size, figure.whole)
        )
        return made[0]

    files = rendered(make, FIGURE_FORMATS, digest([figure.title, figure.caption]), size)
    points = 72 * float(made[0].get_figwidth()), 72 * float(made[0].get_figheight())
    return dict(zip(FIGURE_FORMATS, files, strict=True)), points
