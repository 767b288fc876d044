"""A heat map, drawn with matplotlib."""

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from evenhand.core.numbers import UNDEFINED, number
from evenhand.core.summary import Chart
from evenhand.report.sizes import INK, LINE, MUTED, Size, text_width, wrapped
from evenhand.report.text import capital, one_line


def heatmap(chart: Chart, size: Size, whole: Chart) -> Figure:
    """Every cell prints its value, so colour is never the only cue."""
    rows = {name: wrapped(name, 118, 2) for name in dict.fromkeys(p.series for p in chart.points)}
    columns = list(dict.fromkeys(point.label for point in chart.points))
    values = [point.value for point in whole.points if point.value is not None]
    counts = chart.unit != "rate" and all(float(value).is_integer() for value in values)

    def text_of(value: float | None) -> str:
        return f"{value:,.0f}" if counts and value is not None else number(value, chart.unit)

    left = max(text_width(line) for lines in rows.values() for line in lines) + 12
    left += 14 if chart.series_label else 0
    narrowest = max(text_width(text_of(value)) for value in [*values, None]) * 0.9 + 8
    cell = min(84.0, max(narrowest, (size.width - left - 2) / len(columns)))
    upright = all(text_width(word) <= cell - 2 for name in columns for word in name.split())
    heads = [wrapped(name, cell - 2) if upright else [one_line(name, 22)] for name in columns]
    top = max(LINE * len(h) if upright else text_width(h[0]) for h in heads) + 8
    top += 16 if chart.x_label else 0
    tall = 26.0
    width, height = max(size.width, left + cell * len(columns) + 2), top + tall * len(rows) + 2

    figure = Figure(figsize=(size.inches(width), size.inches(height)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    middle = {"ha": "center", "va": "center", "size": 9 * size.scale}
    x_label, y_label = (capital(one_line(t, 30)) for t in (chart.x_label, chart.series_label))
    axes.text(left + cell * len(columns) / 2, 7, x_label, middle, color=MUTED)
    axes.text(6, top + tall * len(rows) / 2, y_label, middle, color=MUTED, rotation=90)
    for place, head in enumerate(heads):
        x = left + cell * (place + 0.5)
        if not upright:
            axes.text(x, top - 4, head[0], ha="center", va="bottom", rotation=90, color=INK)
        for above, line in enumerate(reversed(head) if upright else ()):
            axes.text(x, top - 6 - LINE * above, line, ha="center", color=INK)
    for place, lines in enumerate(rows.values()):
        first = top + tall * (place + 0.5) - LINE * (len(lines) - 1) / 2 + 3.5
        for below, line in enumerate(lines):
            axes.text(left - 7, first + LINE * below, line, ha="right", color=INK)

    centre = chart.reference or 0.0
    diverges = any(value < centre for value in values)
    reach = max((abs(value - centre) for value in values), default=0.0) or 1.0
    for point in chart.points:
        x, y = left + cell * columns.index(point.label), top + tall * list(rows).index(point.series)
        if point.value is None:
            axes.text(x + cell / 2, y + tall / 2, UNDEFINED, middle, color=MUTED)
            continue
        share = (point.value - centre) / reach
        fill = (
            colormaps["RdBu_r"](0.5 + 0.42 * share)
            if diverges
            else colormaps["Blues"](0.03 + 0.82 * share)
        )
        axes.add_artist(Rectangle((x + 0.5, y + 0.5), cell - 1, tall - 1, facecolor=fill))
        ink = "white" if abs(share) > 0.72 else INK
        axes.text(x + cell / 2, y + tall / 2, text_of(point.value), middle, color=ink)
    return figure
