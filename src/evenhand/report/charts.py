"""A chart as inline SVG or as a file. Only here is matplotlib loaded, and only when asked."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evenhand.core.findings import Metric
from evenhand.core.hashing import digest
from evenhand.core.summary import Cell, Chart, Table
from evenhand.report.sizes import SCREEN, Size
from evenhand.report.text import capital

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("svg", "png", "pdf")

_MOST_POINTS = {"intervals": 500, "bars": 500, "lines": 400, "scatter": 1000}
_MOST_HEATMAP_ROWS, _MOST_HEATMAP_COLUMNS = 40, 24
_DOTS_PER_INCH, _TALLEST_PNG = 300, 12_000
_SETTINGS = {
    # A label such as `$5 or $6` is text, not a formula.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_NO_DATES = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def bounded(chart: Chart) -> Chart:
    """The chart with no more points than can be read. Its caption says if some are left out."""
    if chart.kind == "heatmap":
        rows = list(dict.fromkeys(point.series for point in chart.points))[:_MOST_HEATMAP_ROWS]
        columns = list(dict.fromkeys(p.label for p in chart.points))[:_MOST_HEATMAP_COLUMNS]
        kept = tuple(p for p in chart.points if p.series in rows and p.label in columns)
    else:
        kept = chart.points[: _MOST_POINTS[chart.kind]]
    if len(kept) == len(chart.points):
        return chart
    note = f"Only the first {len(kept):,} of {len(chart.points):,} values are drawn."
    return replace(chart, points=kept, caption=f"{chart.caption} {note}".strip())


def has_values(chart: Chart) -> bool:
    return any(point.value is not None for point in chart.points)


def legend_text(chart: Chart) -> str:
    """Says what the marks mean."""
    if chart.kind == "heatmap":
        return ""
    parts = []
    if any(point.low is not None for point in chart.points):
        parts.append("Lines through the values are 95% intervals.")
    if chart.kind == "intervals" and any(point.maximum is not None for point in chart.points):
        parts.append("Pale bands run from the minimum to the maximum.")
    return " ".join(parts)


def figure_bytes(chart: Chart, file_format: str) -> bytes:
    from evenhand.report.drawing import draw

    salt = digest([chart.title, chart.caption])
    return rendered(lambda: draw(bounded(chart)), [file_format], salt)[0]


def rendered(
    make: "Callable[[], Figure]", formats: Sequence[str], salt: str, size: Size = SCREEN
) -> list[bytes]:
    """The same figure always gives the same bytes, whatever the user's matplotlibrc says."""
    import matplotlib

    from evenhand.report.drawing import font_families

    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    own = {"svg.hashsalt": salt, "font.family": font_families(), "font.size": 10 * size.scale}
    settings: Any = defaults | _SETTINGS | own
    buffers = [io.BytesIO() for _ in formats]
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # A browser supplies the glyphs of an SVG, and in the other formats a missing one shows.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure = make()
        dpi = min(_DOTS_PER_INCH, _TALLEST_PNG / figure.get_figheight())
        for buffer, file_format in zip(buffers, formats, strict=True):
            figure.savefig(buffer, format=file_format, dpi=dpi, metadata=_NO_DATES[file_format])
    return [buffer.getvalue() for buffer in buffers]


def inline_svg(chart: Chart) -> tuple[str, int, int]:
    """An `<svg>` element that scales with its container, and the size it was drawn at."""
    document = figure_bytes(chart, "svg").decode()
    opening = re.search(r'<svg [^>]*viewBox="0 0 ([\d.]+) ([\d.]+)"[^>]*>', document)
    if opening is None:
        raise RuntimeError("matplotlib wrote an SVG without a viewBox.")
    # Every figure numbers its groups from 1, and ids must be unique on a page.
    body = re.sub(r'<g id="[^"]*"', "<g", document[opening.end() :])
    body = re.sub(r">\s+<", "><", body)
    width, height = (round(float(side)) for side in opening.groups())
    return f'<svg viewBox="0 0 {width} {height}">{body}', width, height


def numbers_table(chart: Chart) -> Table | None:
    """The values behind a chart, where the picture itself does not print them all."""
    points = chart.points
    has_spread = any(p.spread is not None or p.maximum is not None for p in points)
    if chart.kind not in ("lines", "scatter") and not has_spread:
        return None

    def in_unit(values: Sequence[float | None]) -> list[Cell]:
        return [None if v is None else Metric("", {}, v, None, None, chart.unit, 0) for v in values]

    columns: list[tuple[str, list[Cell]]] = [
        ("", [p.label or None for p in points]),
        (chart.series_label, [p.series or None for p in points]),
        (chart.x_label or "x", [p.x for p in points]),
        (
            chart.value_label or "value",
            [Metric("", {}, p.value, p.low, p.high, chart.unit, 0) for p in points],
        ),
        ("standard deviation", in_unit([p.spread for p in points])),
        ("minimum", in_unit([p.minimum for p in points])),
        ("maximum", in_unit([p.maximum for p in points])),
    ]
    filled = [(name, cells) for name, cells in columns if any(c is not None for c in cells)]
    return Table(
        "The numbers",
        tuple(capital(name) for name, _ in filled),
        tuple(zip(*(cells for _, cells in filled), strict=True)),
        folded=True,
    )
