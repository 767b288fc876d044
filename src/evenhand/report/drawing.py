"""Each kind of chart, drawn with matplotlib.

Margins are worked out here, in the units of `Size`: matplotlib's own layout would draw every figure
twice.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import cycle, groupby

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from evenhand.core.numbers import number
from evenhand.core.summary import Chart, Point
from evenhand.report.heatmaps import heatmap
from evenhand.report.sizes import INK, LINE, MUTED, SCREEN, Size, text_width, wrapped
from evenhand.report.text import capital, one_line

_RULE = "#e3e6eb"
# The first six are Okabe and Ito's, which readers with any colour vision can tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6f4fa3", "#8c564b", "#5b6575", "#8a9a1b", "#a3123a", "#0b3954"),
)
_MARKERS = "osD^vPX<>p*h"
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei", "Noto Sans")

Style = tuple[str, str]
"""A colour and a marker: print is often grey."""


@cache
def font_families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]


def draw(chart: Chart, size: Size = SCREEN, whole: Chart | None = None) -> Figure:
    """A part of a `whole` chart gets the scale and the colours of that."""
    whole = whole or chart
    if chart.kind == "heatmap":
        return heatmap(chart, size, whole)
    figure = Figure()
    if chart.kind in ("intervals", "bars"):
        height = _rows(figure, chart, size, whole, _styles([whole]))
    else:
        height = _plane(figure, chart, size)
    figure.set_size_inches(size.inches(size.width), size.inches(height))
    return figure


def draw_panels(charts: Sequence[Chart], size: Size) -> Figure:
    """Charts of rows, one below the other. Each has its title, and an axis of its own."""
    figure = Figure()
    styles = _styles(charts)
    labels = (line for c in charts for point in c.points for line in size.label(point.label))
    margin = max(map(text_width, labels)) + 12
    heights = [_rows(Figure(), chart, size, chart, styles, margin) for chart in charts]
    figure.set_size_inches(size.inches(size.width), size.inches(sum(heights)))
    panels = figure.subfigures(len(charts), squeeze=False, height_ratios=heights, hspace=0)
    for chart, panel in zip(charts, panels.flat, strict=True):
        _rows(panel, chart, size, chart, styles, margin)
    return figure


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _styles(charts: Iterable[Chart]) -> dict[str, Style]:
    names = _distinct(point.series for chart in charts for point in chart.points)
    return dict(zip(names, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))


class _Sheet:
    """A figure with a legend on top and one plot below it. Positions count from the top left."""

    def __init__(
        self,
        figure: Figure | SubFigure,
        chart: Chart,
        size: Size,
        styles: dict[str, Style],
        plot_height: float,
        *,
        left: float,
        right: float,
        below: float,
        above: float = 0.0,
        series_in_legend: bool = True,
        title: str = "",
    ) -> None:
        drawn = {point.series for point in chart.points}
        self.styles = {name: style for name, style in styles.items() if name in drawn}
        self.figure, self.width, self.scale = figure, size.width, size.scale
        heading = wrapped(title, self.width * 0.9) if title else []
        keys, top = self._lay_out_legend(
            chart, series_in_legend, LINE * len(heading) + 6 * bool(heading)
        )
        top += above
        self.height = top + plot_height + below
        plot = (left / self.width, below / self.height, 1 - (left + right) / self.width)
        self.axes: Axes = self.figure.add_axes((*plot, plot_height / self.height))
        self.top = top
        for spine in self.axes.spines.values():
            spine.set_visible(False)
        self.axes.set_axisbelow(True)
        self.axes.tick_params(
            length=0, labelcolor=MUTED, labelsize=9 * self.scale, pad=3.5 * self.scale
        )
        for place, line in enumerate(heading):
            self.write(2, 14 + LINE * place, line, size=9, weight="bold")
        for x, y, text, style in keys:
            self._key(x, y, text, style, square=chart.kind == "bars")

    def _lay_out_legend(
        self, chart: Chart, with_series: bool, top: float
    ) -> tuple[list[tuple[float, float, str, Style | None]], float]:
        entries: list[tuple[str, Style | None]] = [
            (name, style) for name, style in list(self.styles.items())[:24] if name and with_series
        ]
        if chart.reference is not None:
            value = number(chart.reference, chart.unit)
            entries.append((f"{chart.reference_label or 'reference'} ({value})", None))
        keys, x, y = [], 2.0, top + 8.0
        for name, style in entries:
            lines = wrapped(name, self.width - 26)
            text = "\n".join(lines)
            needed = 26 + max(map(text_width, lines)) * 0.95
            if x > 2 and x + needed > self.width:
                x, y = 2.0, y + 14
            keys.append((x, y, text, style))
            x, y = x + needed, y + LINE * (len(lines) - 1)
        return keys, y + 12 if keys else top + 6.0

    def _key(self, x: float, y: float, text: str, style: Style | None, square: bool) -> None:
        level = 1 - y / self.height
        if style is None:
            ends = [x / self.width, (x + 11) / self.width]
            mark = Line2D(ends, [level, level], color=MUTED, linestyle="--", linewidth=1)
        else:
            marker = "s" if square else style[1]
            mark = Line2D(
                [(x + 6) / self.width],
                [level],
                color=style[0],
                marker=marker,
                markersize=5.5 * self.scale,
            )
        self.figure.add_artist(mark)
        for place, line in enumerate(text.split("\n")):
            self.write(x + 15, y + LINE * place, line, size=9)

    def write(
        self,
        x: float,
        y: float,
        text: str,
        align: str = "left",
        size: float = 10,
        ink: str = INK,
        weight: str = "normal",
    ) -> None:
        where = (x / self.width, 1 - (y + size * 0.35) / self.height)
        self.figure.text(*where, text, ha=align, size=size * self.scale, color=ink, weight=weight)

    def write_below(self, lines: Sequence[str], middle: float) -> None:
        """The label of the axis, as near to `middle` as the figure's edges allow."""
        half = max(map(text_width, lines), default=0.0) * 0.45
        x = max(min(middle, self.width - half - 2), min(half + 2, self.width / 2))
        for above, line in enumerate(reversed(lines)):
            self.write(x, self.height - 8 - LINE * above, line, "center", 9, MUTED)


def _scale(axis: Axis, unit: str, most: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    factor, suffix = (100, "%") if unit == "rate" else (1, "")
    axis.set_major_formatter(
        FuncFormatter(lambda v, _: f"{round(v * factor, 9) + 0:,g}{suffix}".replace("-", "−"))
    )
    axis.grid(color=_RULE, linewidth=0.7)


def _span(values: Iterable[float | None], from_zero: bool) -> tuple[float, float]:
    known = [value for value in values if value is not None and abs(value) < float("inf")]
    low, high = min(known, default=0.0), max(known, default=1.0)
    if from_zero or 0 <= low < high / 2:
        low, high = min(low, 0.0), max(high, 0.0)
    margin = (high - low) * 0.04
    return (low - margin, high + margin) if margin else (low - 0.04, high + 1)


def _extent(chart: Chart) -> tuple[float, float]:
    values = [v for p in chart.points for v in (p.value, p.low, p.high)]
    if chart.kind == "intervals":
        values += [v for p in chart.points for v in (p.minimum, p.maximum)]
    return _span([*values, chart.reference], from_zero=chart.kind == "bars")


def _value_label(chart: Chart, width: float) -> list[str]:
    label = chart.value_label
    if chart.unit not in ("rate", "score") and chart.unit not in label:
        label = f"{label} ({chart.unit})" if label else chart.unit
    return wrapped(capital(label), width) if label else []


def _rows(
    figure: Figure | SubFigure,
    chart: Chart,
    size: Size,
    whole: Chart,
    styles: dict[str, Style],
    panel_margin: float = 0.0,
) -> float:
    """A row for each label, and in it a dot or a bar for each series. Returns the height.

    With `panel_margin`, the room for labels that all panels share, it is a panel and has a title.
    """
    groups: dict[str, list[Point]] = defaultdict(list)
    for point in chart.points:
        groups[point.label].append(point)
    labels = {label: size.label(label) for label in groups}
    placed: list[tuple[float, Point]] = []
    middles: dict[str, float] = {}
    # Where each series is one run of rows, headings name them better than a legend can.
    runs = [name for name, _ in groupby(points[0].series for points in groups.values())]
    in_sections = len(groups) == len(chart.points) > len(runs) == len(set(runs)) > 1
    headings: dict[str, float] = {}
    depth = 0.0
    for label, points in groups.items():
        if in_sections and points[0].series not in headings:
            headings[points[0].series] = depth + 11
            depth += 18
        height = LINE * max(len(points), len(labels[label])) + (8 if len(points) > 1 else 4)
        middles[label] = depth + height / 2
        first = middles[label] - LINE * (len(points) - 1) / 2
        placed += [(first + LINE * place, point) for place, point in enumerate(points)]
        depth += height

    left = max(text_width(line) for lines in labels.values() for line in lines) + 12
    right = max(text_width(number(point.value, chart.unit)) for point in chart.points) + 12
    if panel_margin:
        left, right = panel_margin, max(right, 48)
    axis_label = _value_label(chart, size.width)
    is_tall = depth > 400
    sheet = _Sheet(
        figure,
        chart,
        size,
        styles,
        depth,
        left=left,
        right=right,
        below=20 + 14 * len(axis_label),
        above=12 * is_tall,
        series_in_legend=not in_sections,
        title=chart.title if panel_margin else "",
    )
    axes = sheet.axes
    axes.tick_params(labeltop=is_tall)
    for series, y in headings.items():
        sheet.write(2, sheet.top + y, capital(one_line(series, 40)), size=9, weight="bold")
    axes.set(xlim=_extent(whole), ylim=(depth, 0), yticks=[])
    _scale(axes.xaxis, chart.unit, min(5, max(2, int((size.width - left - right) / 32))))
    if chart.reference is not None:
        axes.axvline(chart.reference, color=MUTED, linestyle="--", linewidth=1)
    for label, lines in labels.items():
        first = sheet.top + middles[label] - LINE * (len(lines) - 1) / 2
        for place, line in enumerate(lines):
            sheet.write(left - 7, first + LINE * place, line, "right")
    for y, point in placed:
        sheet.write(
            size.width - 2, sheet.top + y, number(point.value, chart.unit), "right", 9, MUTED
        )
    for series, style in sheet.styles.items():
        own = [(y, p) for y, p in placed if p.series == series and p.value is not None]
        _row_marks(axes, own, style, chart.kind == "bars", size.scale)
    sheet.write_below(axis_label, (size.width + left - right) / 2)
    return sheet.height


def _row_marks(
    axes: Axes, placed: Sequence[tuple[float, Point]], style: Style, bars: bool, scale: float
) -> None:
    def strokes(ends: Iterable[tuple[float, float | None, float | None]], **look: object) -> None:
        known = [(y, a, b) for y, a, b in ends if a is not None and b is not None]
        if known:
            axes.hlines(*zip(*known, strict=True), **look)  # type: ignore[arg-type]

    colour, marker = style
    intervals = [(y, p.low, p.high) for y, p in placed]
    if bars:
        strokes(
            ((y, 0.0, p.value) for y, p in placed), color=colour, linewidth=9.5 * scale, alpha=0.8
        )
        strokes(intervals, color=INK, linewidth=1.1)
        # A bar of no length would not show whose it is.
        zeros = [y for y, p in placed if p.value == 0]
        axes.plot(
            [0] * len(zeros), zeros, "|", color=colour, markersize=9.5 * scale, markeredgewidth=2
        )
        return
    strokes(
        ((y, p.minimum, p.maximum) for y, p in placed),
        color=colour,
        linewidth=7 * scale,
        alpha=0.13,
    )
    strokes(intervals, color=colour, linewidth=1.8 * scale**2)
    values = [p.value for _, p in placed if p.value is not None]
    axes.plot(values, [y for y, _ in placed], marker, color=colour, markersize=4.5)


def _plane(figure: Figure, chart: Chart, size: Size) -> float:
    """Lines and scatter plots. Points with no `x` stand in the order of their labels."""
    steps = _distinct(point.label for point in chart.points)
    by_label = any(point.x is None for point in chart.points)
    xs = [steps.index(p.label) if by_label or p.x is None else p.x for p in chart.points]
    right, height = 16.0, 200.0
    y_label, x_label = _value_label(chart, height + 20), wrapped(capital(chart.x_label), size.width)
    left, below = 46 + LINE * max(1, len(y_label)), (34 if by_label else 24) + LINE * len(x_label)
    sheet = _Sheet(
        figure, chart, size, _styles([chart]), height, left=left, right=right, below=below
    )
    axes = sheet.axes
    axes.set(xlim=(-0.5, len(steps) - 0.5) if by_label else _span(xs, False), ylim=_extent(chart))
    _scale(axes.yaxis, chart.unit)
    if by_label:
        every = -(-len(steps) // 8)
        room = (size.width - left - right) / len(steps) * every
        ticks = ["\n".join(wrapped(step, room, 2)) for step in steps[::every]]
        axes.set_xticks(range(0, len(steps), every), ticks)
    else:
        _scale(axes.xaxis, "score")
        if all(float(x).is_integer() for x in xs):
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if chart.reference is not None:
        axes.axhline(chart.reference, color=MUTED, linestyle="--", linewidth=1)
    placed = sorted(zip(xs, chart.points, strict=True), key=lambda pair: pair[0])
    for series, (colour, marker) in sheet.styles.items():
        own = [(x, p) for x, p in placed if p.series == series]
        # An undefined value breaks the line.
        values = [float("nan") if p.value is None else p.value for _, p in own]
        line = "-" if chart.kind == "lines" else ""
        axes.plot([x for x, _ in own], values, marker + line, color=colour, markersize=4.5)
        ends = [(x, p.low, p.high) for x, p in own if p.low is not None and p.high is not None]
        if ends:
            axes.vlines(*zip(*ends, strict=True), color=colour, linewidth=1.1, alpha=0.6)
    if chart.kind == "scatter" and not by_label:
        _name_points(sheet, placed, left, size.width - left - right, height)
    axes.set_ylabel("\n".join(y_label), size=9 * size.scale, color=MUTED)
    sheet.write_below(x_label, (size.width + left - right) / 2)
    return sheet.height


def _name_points(
    sheet: _Sheet, placed: Sequence[tuple[float, Point]], left: float, width: float, height: float
) -> None:
    """Label each point where there is room; the table under the chart names them all."""
    (x0, x1), (y0, y1) = sheet.axes.get_xlim(), sheet.axes.get_ylim()
    spots = [
        (left + width * (x - x0) / (x1 - x0), sheet.top + height * (y1 - p.value) / (y1 - y0), p)
        for x, p in placed
        if p.value is not None
    ]
    taken = [(x - 3, x + 3, y) for x, y, _ in spots]
    for x, y, point in spots if len(spots) <= 40 else ():
        text = one_line(point.label, 24)
        size = text_width(text) * 0.9
        for start in (x + 6, x - 6 - size):
            free = all(b < start or a > start + size or abs(y - at) > 8 for a, b, at in taken)
            if free and left <= start <= sheet.width - size:
                sheet.write(start, y, text, size=9)
                taken.append((start, start + size, y))
                break
