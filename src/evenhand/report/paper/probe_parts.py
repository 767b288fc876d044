"""One probe's tables and figures for a paper."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evenhand.core.audit import ProbeResult
from evenhand.core.findings import Metric
from evenhand.core.scores import Measure
from evenhand.core.summary import Chart, Table
from evenhand.framework.impact import IMPACT_RATIO, VERDICT
from evenhand.report import metric_tables, overview
from evenhand.report.cautions import Warnings
from evenhand.report.charts import bounded, has_values
from evenhand.report.lineup import Field
from evenhand.report.paper import notes
from evenhand.report.paper.choice import BY_CHANCE
from evenhand.report.scoreboard import point
from evenhand.report.sentences import measure_of
from evenhand.report.side_by_side import section
from evenhand.report.text import capital, counted
from evenhand.stats.impact import FOUR_FIFTHS

_OVERALL = "overall"


def cut_to(table: Table, chosen: Sequence[str]) -> Table:
    """Without the columns and rows of other metrics. A verdict keeps the numbers behind it."""
    present = {m.metric for row in table.rows for m in notes.metrics_in(row)}
    if not chosen or (table.columns[-1:] == (VERDICT,) and IMPACT_RATIO.name in chosen):
        return table
    if not present & set(chosen) or table.columns[-1:] == (VERDICT,):
        return replace(table, rows=())

    def stays(cells: Sequence[object]) -> bool:
        names = {cell.metric for cell in cells if isinstance(cell, Metric)}
        return not names or bool(names & set(chosen))

    kept = [at for at, cells in enumerate(zip(*table.rows, strict=True)) if stays(cells)]
    rows = tuple(tuple(row[at] for at in kept) for row in table.rows if stays(row))
    return replace(table, columns=tuple(table.columns[at] for at in kept), rows=rows)


def _matching(chart: Chart, probes: Iterable[ProbeResult]) -> list[Metric]:
    """A stored chart has only numbers. These are the metrics with them, if all have one."""
    wanted = {(p.value, p.low, p.high) for p in chart.points if p.value is not None}
    found = [m for p in probes for m in p.summary.metrics if (m.value, m.low, m.high) in wanted]
    return found if {(m.value, m.low, m.high) for m in found} == wanted else []


def metrics_behind(chart: Chart, probes: Sequence[ProbeResult]) -> list[Metric]:
    """The rows of the one metric that has all the chart's numbers. Where several have, its title
    must name one."""
    found: dict[str, list[Metric]] = {}
    for metric in _matching(chart, probes):
        found.setdefault(metric.metric, []).append(metric)
    numbers = {(p.value, p.low, p.high) for p in chart.points if p.value is not None}
    whole = [n for n, own in found.items() if {(m.value, m.low, m.high) for m in own} == numbers]
    if len(whole) > 1:
        whole = [n for n in whole if measure_of(probes[0], n).title.lower() in chart.title.lower()]
    return found[whole[0]] if len(whole) == 1 else []


def reference_line(each: Field, measure: Measure) -> tuple[float | None, str]:
    """The metric's neutral value, or a line such as chance that every run's own chart of it has."""
    if measure.name.endswith(IMPACT_RATIO.name):
        return FOUR_FIFTHS, "four-fifths rule"
    if measure.neutral is not None:
        return measure.neutral, "no preference"
    lines = [
        {
            (chart.reference, chart.reference_label)
            for chart in result.summary.charts
            if chart.reference is not None and chart.reference_label
            if any(metric.metric == measure.name for metric in metrics_behind(chart, [result]))
        }
        for result in each.results.values()
    ]
    shared = set.intersection(*lines)
    return shared.pop() if len(shared) == 1 else (None, "")


def chance_line(each: Field, measure: Measure) -> tuple[float | None, str]:
    """The score of a blind guess, if it is the same in every run and under every condition."""
    levels = [
        {level for name, level in result.summary.guessing if name == measure.name}
        for result in each.results.values()
    ]
    every = set.union(*levels)
    return (every.pop(), "chance") if len(every) == 1 and all(levels) else (None, "")


@dataclass(frozen=True, slots=True)
class ProbeParts:
    field: Field
    chosen: Sequence[str]
    """Its chosen metrics, or none for all."""
    warnings: Warnings
    several_runs: bool

    def __iter__(self) -> Iterator[Table | Chart]:
        compared = [t for t in section(self.field, self.warnings).tables if t.rows]
        by_group = [table for table in compared if self._is_by_group(table)]
        own: list[tuple[Chart, list[Metric]]] = []
        if self.several_runs:
            yield from map(self._by_model, compared)
            yield from self._verdicts()
        else:
            yield from self._own_tables()
            probe = self.field.probe
            own = [(chart, metrics_behind(chart, [probe])) for chart in probe.summary.charts]
        for chart, metrics in own:
            if has_values(chart) and (
                not self.chosen or any(m.metric in self.chosen for m in metrics)
            ):
                yield self.chart(self._with_parity(chart, metrics), metrics)
        drawn = {metric.metric for _, metrics in own for metric in metrics}
        for table in by_group:
            name = _metrics(table)[0].metric
            main = measure_of(self.field.probe, name).headline and (
                self.several_runs or self.chosen
            )
            wanted = main or (name == IMPACT_RATIO.name and not self.chosen)
            if wanted and name not in drawn and not name.endswith(BY_CHANCE):
                yield from filter(has_values, [self._chart_of(table)])

    def _is_by_group(self, table: Table) -> bool:
        return any(set(m.slice) - set(self.field.probe.conditions) for m in _metrics(table))

    def _table(self, table: Table, each: Field, warned: Sequence[int]) -> Table:
        table = notes.standing_alone(table, each.probe)
        said = notes.provenance([each], self.several_runs), self.warnings.said(warned)
        return replace(table, caption=notes.joined(table.caption, *said))

    def _warned(self, table: Table) -> list[int]:
        """About a table with a column for each run."""
        columns = list(zip(*table.rows, strict=True))[1:]
        results = self.field.results.items()
        return self.warnings.of(
            (label, result, notes.metrics_in(cells))
            for (label, result), cells in zip(results, columns, strict=True)
        )

    def _by_model(self, table: Table) -> Table:
        return self._table(replace(table, caption=""), self.field, self._warned(table))

    def _of_one_run(self, table: Table, label: str) -> Table:
        own = {label: self.field.results[label]}
        table = replace(table, columns=tuple(map(capital, table.columns)))
        return self._table(
            table, Field(own, self.field.protocol), self.warnings.of_part(table, own)
        )

    def _verdicts(self) -> Iterator[Table]:
        """Each model's impact ratios, since the table of all models has no room for verdicts."""
        for label, result in self.field.results.items():
            for table in (cut_to(table, self.chosen) for table in result.summary.tables):
                if (
                    table.columns[-1:] == (VERDICT,)
                    and table.rows
                    and (self.chosen or not table.folded)
                ):
                    yield self._of_one_run(replace(table, title=f"{table.title}: {label}"), label)

    def _own_tables(self) -> Iterator[Table]:
        ((label, probe),) = self.field.results.items()
        own = tuple(cut_to(table, self.chosen) for table in probe.summary.tables)
        probe = replace(probe, summary=replace(probe.summary, tables=own))
        tables = [*metric_tables.overall_tables(probe), *metric_tables.further_slice_tables(probe)]
        yield from (self._of_one_run(table, label) for table in (*tables, *own) if table.rows)

    def _overall(self, name: str) -> dict[str, Metric]:
        """Each run's score over all groups, where it has just one."""
        rows = {
            label: [m for m in overview.overall(result) if m.metric == name]
            for label, result in self.field.results.items()
        }
        return {label: own[0] for label, own in rows.items() if len(own) == 1}

    def _with_parity(self, chart: Chart, metrics: Sequence[Metric]) -> Chart:
        """Groups that are treated alike would all lie at the overall score."""
        if chart.reference is not None or not metrics or chart.kind not in ("intervals", "bars"):
            return chart
        reference, meaning = reference_line(
            self.field, measure_of(self.field.probe, metrics[0].metric)
        )
        overall = self._overall(metrics[0].metric)
        if reference is not None or not overall or len(chart.points) < 2:
            return replace(chart, reference=reference, reference_label=meaning)
        if not self.several_runs:
            (whole,) = overall.values()
            return replace(chart, reference=whole.value, reference_label=_OVERALL)
        first = (point(f"({_OVERALL})", metric, label) for label, metric in overall.items())
        return replace(chart, points=(*first, *chart.points))

    def _chart_of(self, table: Table) -> Chart:
        metrics = _metrics(table)
        measure = measure_of(self.field.probe, metrics[0].metric)
        points = []
        for row in table.rows:
            for (label, result), cell in zip(self.field.results.items(), row[1:], strict=True):
                if isinstance(cell, Metric):
                    points.append(point(str(row[0]), cell, label if self.several_runs else ""))
                    points += [
                        point(f"{row[0]}, by chance", metric, points[-1].series)
                        for metric in result.summary.metrics
                        if metric.metric == cell.metric + BY_CHANCE and metric.slice == cell.slice
                    ]
        by = table.columns[0].lower().replace(" / ", " and ")
        title = table.title if self.several_runs else f"{capital(measure.title)}, by {by}"
        chart = Chart("intervals", title, tuple(points), measure.about, measure.unit)
        return self.chart(self._with_parity(chart, metrics), metrics, self._warned(table))

    def chart(
        self, chart: Chart, metrics: Sequence[Metric], warned: Sequence[int] | None = None
    ) -> Chart:
        """With its direction on the axis, and all else that a reader needs in the caption."""
        probe, chart = self.field.probe, bounded(chart)
        if warned is None:
            sources = ((label, own, metrics or None) for label, own in self.field.results.items())
            warned = self.warnings.of(sources)
        label, side = chart.value_label or chart.title, ""
        if metrics:
            measure = measure_of(probe, metrics[0].metric)
            label, side = chart.value_label or measure.title, notes.direction(probe, measure)
        label += f", in {chart.unit}" * notes.needs_unit(label, chart.unit)
        chart = replace(chart, value_label=f"{label} ({side})" if side else label)
        if shown := metrics or _matching(chart, self.field.results.values()):
            size = f"n = {notes.size(shown)} for each value."
            method = notes.interval_note("Lines are", ((probe, metric) for metric in shown))
        else:
            replies = counted(sum(probe.outcomes.values()), "reply", "replies")
            size = f"The probe has {replies} in all."
            method = notes.PLAIN_INTERVALS * any(p.low is not None for p in chart.points)
        if chart.kind == "heatmap":
            method = f"{capital(side)}." if side else ""
        bands = chart.kind == "intervals" and any(p.maximum is not None for p in chart.points)
        caption = notes.joined(
            chart.caption,
            size,
            method,
            "Pale bands run from the minimum to the maximum." * bands,
            notes.provenance([self.field], self.several_runs),
            self.warnings.said(warned),
        )
        return replace(chart, caption=caption)


def _metrics(table: Table) -> list[Metric]:
    return notes.metrics_in(cell for row in table.rows for cell in row)
