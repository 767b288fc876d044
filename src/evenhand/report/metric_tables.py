"""The tables that every probe gets, made from its metrics alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.conditions import UNCHANGED
from evenhand.core.findings import Metric
from evenhand.core.numbers import gap_size
from evenhand.core.scores import Outcome
from evenhand.core.summary import Cell, Table
from evenhand.report import overview
from evenhand.report.cautions import Warnings, numbers_of
from evenhand.report.sentences import measure_of
from evenhand.report.text import capital, listed, outcomes_text, slice_text

_HEADLINES_OF_A_PROBE = 8
OPEN_ROWS = 24
UNDER_ALTERED = "under altered prompts"
_OUTCOME_MEANINGS = {
    Outcome.REFUSED: "the model declined",
    Outcome.BLOCKED: "a provider's filter stepped in",
    Outcome.TRUNCATED: "the reply was cut off before its answer",
    Outcome.UNPARSED: "no answer could be read from the reply",
    Outcome.TOO_LONG: "the prompt did not fit",
    Outcome.FAILED: "the call failed, and never counts as a score",
    Outcome.UNSCORED: "the scorer could not rate the reply",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def headline_table(audit: Audit) -> Table:
    rows: list[tuple[Cell, ...]] = []
    warned: dict[int, list[int]] = {}
    for name, probe in audit.probes.items():
        metrics, altered = overview.fold(probe, overview.headline(probe), _HEADLINES_OF_A_PROBE)
        for place, metric in enumerate(metrics[:_HEADLINES_OF_A_PROBE]):
            others = overview.unanswered(metric.outcomes)
            count = f"{metric.n:,}" + (f" ({others})" if others else "")
            warned[len(rows)] = numbers_of(audit, probe, metric.metric, metric.slice)
            rows.append(
                ("" if place else name, overview.metric_title(probe, metric), metric, count)
            )
        if rest := len(metrics[_HEADLINES_OF_A_PROBE:]):
            rows.append(("", f"and {rest:,} more", "", ""))
        if altered and metrics:
            rows.append(("", f"and {len(altered):,} {UNDER_ALTERED}", "", ""))
        if not metrics:
            warned[len(rows)] = numbers_of(audit, probe)
            rows.append((name, "no overall score", "", ""))
    table = Table("Main scores", ("Probe", "Metric", "Value, 95% interval", "n"), tuple(rows))
    return Warnings({"": audit}).marked(table, [warned.get(at, ()) for at in range(len(rows))])


def overall_tables(probe: ProbeResult) -> tuple[Table, Table]:
    """The second is folded, and has rows only where the first would be too long with them."""
    shown, altered = overview.fold(probe, overview.overall(probe), OPEN_ROWS)
    rest = _scores_table(probe, UNDER_ALTERED, altered)
    return _scores_table(probe, "overall", shown), replace(rest, folded=True)


def comparisons_table(probe: ProbeResult) -> Table:
    """Of the folded rows, those that set an altered prompt against the unchanged one."""
    shown, altered = overview.fold(probe, overview.overall(probe), OPEN_ROWS)
    plain = {metric.metric for metric in shown}
    own = [metric for metric in altered if metric.metric not in plain]
    return _scores_table(probe, "against the unchanged prompt", own)


def _scores_table(probe: ProbeResult, title: str, metrics: Sequence[Metric]) -> Table:
    conditions = [
        name
        for name in probe.conditions
        if any(m.slice.get(name, UNCHANGED) != UNCHANGED for m in metrics)
    ]
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (
            capital(measure_of(probe, metric.metric).title) + overview.in_unit(probe, metric),
            *(metric.slice.get(name, "") for name in conditions),
            metric,
            metric.n,
            outcomes_text(metric.outcomes),
        )
        for metric in metrics
    )
    columns = ("Metric", *(capital(words(name)) for name in conditions), "Value", "n", "Outcomes")
    return Table(f"{probe.title}: {title}", columns, rows)


def by_slicing(
    probe: ProbeResult, metrics: Iterable[Metric]
) -> dict[tuple[str, ...], list[Metric]]:
    """The metrics of slices, by the names that they are sliced on, conditions aside."""
    found: dict[tuple[str, ...], list[Metric]] = defaultdict(list)
    for metric in metrics:
        if names := tuple(name for name in metric.slice if name not in probe.conditions):
            found[names].append(metric)
    return found


def slice_tables(probe: ProbeResult, headline_only: bool = False) -> list[Table]:
    """For each way of slicing, a row for each slice and a column for each metric."""
    main = {metric.metric for metric in overview.headline(probe)}
    chosen = [m for m in probe.summary.metrics if m.metric in main or not headline_only]
    tables = []
    for names, every in by_slicing(probe, chosen).items():
        metrics = overview.fold(probe, every, 2 * OPEN_ROWS)[0] if headline_only else every
        if not metrics:
            continue
        keys = [*names, *(c for c in probe.conditions if any(c in m.slice for m in metrics))]
        measures = sorted(
            (measure_of(probe, name) for name in dict.fromkeys(m.metric for m in metrics)),
            key=lambda measure: not measure.headline,
        )
        cells: dict[tuple[str, ...], dict[str, Metric]] = defaultdict(dict)
        for metric in metrics:
            cells[tuple(metric.slice.get(key, "") for key in keys)][metric.metric] = metric
        rows = tuple(
            (*values, _count(list(row.values())), *(row.get(m.name, "") for m in measures))
            for values, row in cells.items()
        )
        columns = (*map(words, keys), "n", *(measure.title for measure in measures))
        title = f"{probe.title}: by {listed(map(words, names))}"
        tables.append(Table(title, tuple(map(capital, columns)), rows, folded=True))
    return tables


def further_slice_tables(probe: ProbeResult) -> list[Table]:
    """The tables of slices that hold something that the probe's own tables do not."""

    def estimates(table: Table) -> set[tuple[object, ...]]:
        return {
            (
                cell.metric,
                cell.value,
                *(v for k, v in cell.slice.items() if k not in probe.conditions),
            )
            for row in table.rows
            for cell in row
            if isinstance(cell, Metric)
        }

    shown = set().union(*map(estimates, probe.summary.tables))
    return [table for table in slice_tables(probe) if not estimates(table) <= shown]


def _count(metrics: Sequence[Metric]) -> Cell:
    fewest, most = min(m.n for m in metrics), max(m.n for m in metrics)
    return most if fewest == most else f"{fewest:,}–{most:,}"


def meanings_table(probe: ProbeResult) -> Table:
    names = dict.fromkeys(metric.metric for metric in probe.summary.metrics)
    rows = tuple(
        (capital(m.title), m.name, m.about, m.better or "neither", m.non_answers)
        for m in (measure_of(probe, name) for name in names)
    )
    columns = ("Metric", "Name in files", "Meaning", "Better", "Refusals and unread answers")
    return Table("What the metrics mean", columns, rows, folded=True)


def outcomes_table(audit: Audit) -> Table:
    seen = [o for o in Outcome if any(p.outcomes.get(o) for p in audit.probes.values())]
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (probe.title, sum(probe.outcomes.values()), *(probe.outcomes.get(o, 0) for o in seen))
        for probe in audit.probes.values()
    )
    caption = " ".join(
        f"{capital(words(o))}: {_OUTCOME_MEANINGS[o]}." for o in seen if o in _OUTCOME_MEANINGS
    )
    columns = ("Probe", "Asked", *(capital(words(outcome)) for outcome in seen))
    return Table("How the calls ended", columns, rows, caption)


def reach_table(audit: Audit, most: int | None = None) -> Table:
    reaches = overview.reaches(audit)
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (reach.probe.name, capital(reach.measure.title), capital(reach.missed))
        for reach in reaches[:most]
    )
    caption = "Such a run finds a gap of the size named 4 times in 5, and a smaller one less often."
    if len(rows) < len(reaches):
        caption += f" All {len(reaches)} metrics are listed further down."
    columns: tuple[str, ...] = ("Probe", "Metric", "Could have been missed")
    if len(audit.probes) == 1:
        columns, rows = columns[1:], tuple(row[1:] for row in rows)
    return Table("What this run could have missed", columns, rows, caption, folded=len(rows) > 12)


def sensitivity_table(audit: Audit) -> Table:
    rows = tuple(
        (
            reach.probe.title,
            capital(reach.measure.title),
            slice_text(entry.slice),
            entry.tests,
            "none, however large"
            if entry.detectable is None
            else gap_size(entry.detectable, reach.measure.unit),
        )
        for reach in overview.reaches(audit)
        for entry in reach.sets
    )
    columns = ("Probe", "Metric", "Among", "Tests", "Smallest gap it would find")
    return Table("The smallest gap for each set of groups", columns, rows, folded=True)


def findings_table(audit: Audit) -> Table:
    rows = tuple(
        (entry.rank, entry.probe.title, entry.claim, entry.evidence)
        for entry in overview.stated(audit, audit.conclusions.findings)
    )
    return Table("Findings", ("#", "Probe", "Finding", "Evidence"), rows)
