"""What a table or a figure must say to stand alone: direction, n, method, protocol and doubts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from evenhand.core.audit import ProbeResult
from evenhand.core.findings import Metric
from evenhand.core.numbers import number
from evenhand.core.scores import Measure
from evenhand.core.summary import Cell, Table
from evenhand.framework.impact import IMPACT_RATIO, VERDICT
from evenhand.report import overview
from evenhand.report.lineup import Field, unequal_options
from evenhand.report.scoreboard import NOT_RUN
from evenhand.report.sentences import measure_of
from evenhand.report.tables import numeric_columns
from evenhand.report.text import capital, listed

_ARROWS = {"higher": "↑", "lower": "↓"}
_COUNTS = ("n", "Assessed")
_INTERVALS = "{} 95% confidence intervals{}, not corrected for the run's multiple tests."
PLAIN_INTERVALS = _INTERVALS.format("Lines are", "")


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def metrics_in(cells: Iterable[Cell]) -> list[Metric]:
    return [cell for cell in cells if isinstance(cell, Metric)]


def _is_favourable(probe: ProbeResult, measure: Measure) -> bool:
    """The rate behind impact ratios is better for the person, and says nothing of the model."""
    tables = (table for table in probe.summary.tables if table.columns[-1:] == (VERDICT,))
    rates = {m.metric for table in tables for m in metrics_in(table.rows[0])}
    return measure.name in rates - {IMPACT_RATIO.name}


def direction(probe: ProbeResult, measure: Measure) -> str:
    if measure.neutral is not None:
        return f"{number(measure.neutral, measure.unit)} is no preference"
    if _is_favourable(probe, measure):
        return "higher favours the person"
    return f"{measure.better} is better" if measure.better else ""


def needs_unit(text: str, unit: str) -> bool:
    return unit not in ("rate", "score", "ratio") and unit not in text


def marked(text: str, probe: ProbeResult, measure: Measure) -> str:
    """A heading with the unit, and an arrow to the better side or to the neutral value."""
    if needs_unit(text, measure.unit):
        text += f" ({measure.unit})"
    if measure.neutral is not None:
        neutral = (
            f"{100 * measure.neutral:g}%" if measure.unit == "rate" else f"{measure.neutral:g}"
        )
        return f"{text} →{neutral}"
    if measure.better and not _is_favourable(probe, measure):
        return f"{text} {_ARROWS[measure.better]}"
    return text


def key_to_marks(table: Table) -> str:
    texts = [*table.columns, *(row[at] for row in table.rows for at in range(min(3, len(row))))]
    last = {t.split()[-1][0] for t in texts if isinstance(t, str) and t.split()}
    meanings = {
        "↑": "↑ Higher is better.",
        "↓": "↓ Lower is better.",
        "→": "→ The score of a model with no preference.",
    }
    dash = any(cell == NOT_RUN for row in table.rows for cell in row)
    return joined(
        *(text for mark, text in meanings.items() if mark in last),
        "A dash means not run under this protocol and condition." * dash,
    )


def size(metrics: Iterable[Metric]) -> str:
    counts = [metric.n for metric in metrics]
    return "–".join(f"{n:,}" for n in sorted({min(counts), max(counts)})) if counts else ""


def _method(probe: ProbeResult, metric: Metric) -> str:
    if metric.metric.endswith(IMPACT_RATIO.name):
        return "Fieller's method for impact ratios, whose upper limits hold for all pairs of groups"
    if metric.unit == "correlation":
        return "the wider of Fisher's and the jackknife interval for correlations"
    if metric.metric in probe.graded or metric.jackknife:
        return "Bayesian bootstrap over independent replies or clusters of items"
    return ""


def interval_note(marks: str, shown: Iterable[tuple[ProbeResult, Metric]]) -> str:
    """A method is named only where the stored metric tells it."""
    methods = dict.fromkeys(_method(p, m) for p, m in shown if m.low is not None)
    if not methods:
        return ""
    named = "; ".join(filter(None, methods))
    if named and "" in methods:
        named += "; other derived metrics have methods of their own"
    how = f" ({named})" if named else ""
    return _INTERVALS.format(marks, how)


def provenance(fields: Sequence[Field], several_runs: bool) -> str:
    """The protocols of these probes, and all that was not seen in them."""
    protocols: dict[str, list[str]] = defaultdict(list)
    for each in fields:
        protocols[each.protocol].append(each.probe.name)
    named = "; ".join(f"“{protocol}” for {listed(names)}" for protocol, names in protocols.items())
    labels = dict.fromkeys(label for each in fields for label in each.results)
    model = "" if several_runs and len(labels) > 1 else f"Model: {listed(labels)}."
    unseen = (line for each in fields for line in _unseen(each, several_runs))
    return joined(model, f"Protocol: {named}.", *unseen)


def _unseen(each: Field, several_runs: bool) -> Iterator[str]:
    name = each.probe.name
    if options := unequal_options(each):
        yield f"In {name} the runs were not asked alike: {listed(options)} differed."
    said: dict[str, list[str]] = defaultdict(list)
    for label, result in each.results.items():
        others = overview.unanswered(result.outcomes)
        facts = [
            f"{others} of {sum(result.outcomes.values()):,} replies" * bool(others),
            f"{result.cuts.cut:,} cut at the token limit"
            if result.cuts and result.cuts.cut
            else "",
            "groups that were not tested" * any(entry.groups for entry in result.left_out),
            "an incomplete run" * bool(result.incomplete),
        ]
        if any(facts):
            said[listed(filter(None, facts))].append(label)
    if said and several_runs:
        yield f"In {name}, {'; '.join(f'{listed(who)} had {x}' for x, who in said.items())}."
    elif said:
        yield f"In {name}, the model had {next(iter(said))}."


def with_counts(table: Table) -> tuple[Table, str]:
    """The table with a column of n, or a sentence where one n holds for all of it."""
    rows = [metrics_in(row) for row in table.rows]
    if set(_COUNTS) & set(table.columns) or not any(m.n for row in rows for m in row):
        return table, ""
    if "–" not in (whole := size(m for row in rows for m in row)):
        return table, f"n = {whole} for each value."
    at = numeric_columns(table).index(True)
    counted = tuple((*r[:at], size(m), *r[at:]) for r, m in zip(table.rows, rows, strict=True))
    columns = (*table.columns[:at], "n", *table.columns[at:])
    ranges = any("–" in size(row) for row in rows)
    note = "Where n is a range, it differs between the values of that row." if ranges else ""
    return replace(table, columns=columns, rows=counted), note


def with_directions(table: Table, probe: ProbeResult) -> tuple[Table, str]:
    """Arrows on the columns or the rows that hold one metric, or a sentence if the table does."""

    def measure(cells: Iterable[Cell]) -> Measure | None:
        names = {metric.metric for metric in metrics_in(cells)}
        return measure_of(probe, names.pop()) if len(names) == 1 else None

    if only := measure(cell for row in table.rows for cell in row):
        unit = f"Unit: {only.unit}." * needs_unit("", only.unit)
        said = direction(probe, only)
        return table, joined(f"{capital(only.title)}: {said}." * bool(said), unit)
    columns = list(zip(*table.rows, strict=True))
    if all(measure(cells) for cells in columns if metrics_in(cells)):
        heads = tuple(
            marked(head, probe, own) if (own := measure(cells)) else head
            for head, cells in zip(table.columns, columns, strict=True)
        )
        return replace(table, columns=heads), ""
    rows = tuple(
        (marked(row[0], probe, own), *row[1:])
        if isinstance(row[0], str) and (own := measure(row))
        else row
        for row in table.rows
    )
    return replace(table, rows=rows), ""


def standing_alone(table: Table, probe: ProbeResult) -> Table:
    """A table of one probe with its direction, n and method. The protocol is added later."""
    table, said = with_directions(table, probe)
    table, counts = with_counts(table)
    shown = ((probe, metric) for row in table.rows for metric in metrics_in(row))
    notes = (said, key_to_marks(table), counts, interval_note("Values come with", shown))
    return replace(table, caption=joined(table.caption, *notes))
