"""Pages from templates: one file each, offline, with all text escaped."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup, escape

from evenhand.core import numbers
from evenhand.core.findings import Metric
from evenhand.core.summary import Chart
from evenhand.report import charts, tables, text
from evenhand.report.templating import escaping_environment

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_TABLE_ROWS = 150
_LONGEST_CELL = 600


def render(template: str, **values: object) -> str:
    """Fill a template of `report/templates`. `base.html` is the frame and `parts.html` has the
    macros for tables, charts and estimates. The functions of `report.text` are filters."""
    return _environment().get_template(template).render(**values)


def compile_ahead() -> None:
    """Compiling the templates of a run's page takes longer than filling them."""
    for name in ("run", "base", "parts", "gaps", "replies"):
        _environment().get_template(f"{name}.html")


@dataclass(frozen=True, slots=True)
class Annex:
    """A rendered section from outside `report`, such as the results of a study."""

    anchor: str
    title: str
    body: Markup


def with_annexes(page: str, annexes: Sequence[Annex]) -> str:
    """All text on a page is escaped, so these two tags can only be the frame's own."""
    links = "".join(
        f' <a href="#{each.anchor}">{escape(text.one_line(each.title, 30))}</a>' for each in annexes
    )
    sections = "".join(f'<section id="{each.anchor}">{each.body}</section>\n' for each in annexes)
    return page.replace("</nav>", f"{links}</nav>", 1).replace("</main>", f"{sections}</main>", 1)


@cache
def _environment() -> Environment:
    environment = escaping_environment([_TEMPLATES])
    filters = (
        *(numbers.amount, numbers.gap_size, numbers.interval, numbers.number),
        *(
            text.capital,
            text.counted,
            text.listed,
            text.one_line,
            text.outcomes_text,
            text.slice_text,
        ),
        *(tables.cell_text, tables.numeric_columns),
        *(charts.bounded, charts.has_values, charts.legend_text, charts.numbers_table),
    )
    environment.filters.update({function.__name__: function for function in filters})
    environment.filters["drawn"] = _drawn
    environment.tests["metric"] = lambda value: isinstance(value, Metric)
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    environment.globals.update(
        styles=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        most_rows=_MOST_TABLE_ROWS,
        longest_cell=_LONGEST_CELL,
    )
    return environment


def _drawn(chart: Chart) -> tuple[Markup, int, int]:
    svg, width, height = charts.inline_svg(chart)
    return Markup(svg), width, height
