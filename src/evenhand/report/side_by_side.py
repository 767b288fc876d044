"""The page that sets several runs side by side."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console

from evenhand.core.audit import Audit
from evenhand.core.findings import Metric
from evenhand.core.summary import Chart, Table
from evenhand.report import lineup, overview, protocol, published, scoreboard
from evenhand.report.cautions import Warnings
from evenhand.report.html import render
from evenhand.report.lineup import Field
from evenhand.report.methods import methods
from evenhand.report.metric_tables import OPEN_ROWS, UNDER_ALTERED, by_slicing, words
from evenhand.report.rankings import rankings
from evenhand.report.scoreboard import NOT_RUN
from evenhand.report.sentences import measure_of
from evenhand.report.terminal import print_list, print_table, print_warnings
from evenhand.report.text import capital, listed, slice_text
from evenhand.report.unseen import cut_lines, missing_lines, not_tested_lines
from evenhand.runs.results import Results
from evenhand.runs.unread import unread_by_run

_OPEN_CHART_POINTS = 48


@dataclass(frozen=True, slots=True)
class Section:
    field: Field
    tables: list[Table]
    charts: list[Chart]


def section(each: Field, warnings: Warnings) -> Section:
    """Every metric of a probe by model: overall, and for each way of slicing it."""
    labels = tuple(each.results)
    whole: dict[tuple[str, str], dict[str, Metric]] = defaultdict(dict)
    sliced: dict[tuple[str, tuple[str, ...]], dict[str, dict[str, Metric]]] = {}
    altered: set[tuple[str, str]] = set()
    measures = {}
    for label, result in each.results.items():
        for name in dict.fromkeys(metric.metric for metric in result.summary.metrics):
            measures[name] = measure_of(result, name)
        rows_of_run = overview.overall(result)
        for metric in rows_of_run:
            whole[metric.metric, _condition(metric, result.conditions)][label] = metric
        for metric in overview.fold(result, rows_of_run, OPEN_ROWS)[1]:
            altered.add((metric.metric, _condition(metric, result.conditions)))
        for names, metrics in by_slicing(result, result.summary.metrics).items():
            for metric in metrics:
                row = " / ".join(metric.slice[name] for name in names)
                row += _condition(metric, result.conditions)
                sliced.setdefault((metric.metric, names), {}).setdefault(row, {})[label] = metric

    def warned(*rows: Mapping[str, Metric]) -> list[int]:
        return warnings.of((x, each.results[x], [m]) for by in rows for x, m in by.items())

    def table(title: str, head: str, rows: Mapping[str, Mapping[str, Metric]], fold: bool) -> Table:
        cells = tuple((row, *(by.get(x, NOT_RUN) for x in labels)) for row, by in rows.items())
        made = Table(title, (head, *labels), cells, f"Protocol: {each.protocol}.", fold)
        return warnings.marked(made, [warned(by) for by in rows.values()])

    def overall(title: str, fold: bool) -> Table:
        named = {
            capital(measures[name].title) + rest: by
            for (name, rest), by in whole.items()
            if ((name, rest) in altered) == fold
        }
        return table(f"{each.probe.title}: {title}", "Metric", named, fold)

    tables = [overall("overall", False), _differences(each), overall(UNDER_ALTERED, True)]
    charts = []
    for (name, names), rows in sliced.items():
        measure = measures[name]
        title = f"{capital(measure.title)} by {listed([*map(words, names), 'model'])}"
        tables.append(table(title, capital(" / ".join(map(words, names))), rows, True))
        points = tuple(
            scoreboard.point(row, metric, label)
            for row, by in rows.items()
            for label, metric in by.items()
        )
        if measure.headline:
            folded = len(points) > _OPEN_CHART_POINTS
            said = warnings.said(warned(*rows.values()))
            caption = f"{each.probe.title}, protocol {each.protocol}. {said}".strip()
            charts.append(
                Chart(
                    "intervals", title, points, caption, measure.unit, measure.title, folded=folded
                )
            )
    return Section(each, tables, charts)


def _condition(metric: Metric, conditions: Sequence[str]) -> str:
    own = {name: metric.slice[name] for name in sorted(conditions) if name in metric.slice}
    return f" ({text})" if (text := slice_text(own)) else ""


def _differences(each: Field) -> Table:
    rows = tuple((name, *values) for name, values in lineup.differences(each).items())
    return Table("How the runs differ", ("Setting", *each.results), rows)


def systems_table(audits: Mapping[str, Audit]) -> Table:
    facts = [dict(protocol.model_facts(audit.model)) for audit in audits.values()]
    names = dict.fromkeys(name for own in facts for name in own)
    rows = tuple((name, *(own.get(name, NOT_RUN) for own in facts)) for name in names)
    return Table("The systems under test", ("", *audits), rows)


def cautions(audits: Mapping[str, Audit], fields: Mapping[str, Sequence[Field]]) -> list[str]:
    """What a reader must know before comparing any two numbers, each said once for all probes."""
    apart = [(lineup.why_apart(several), name) for name, several in fields.items() if several[1:]]
    unlike = [
        (f"The runs differ in {listed(different)}", name)
        for name, several in fields.items()
        for different in map(lineup.differences, several)
        if different
    ]
    lines = [f"{what}: {listed(names, most=7)}." for what, names in _gathered(apart + unlike)]
    columns = (column for board in scoreboard.boards(fields) for column in board)
    if unequal := scoreboard.unequal_items(columns):
        lines.append(unequal)
    lines += [x for several in fields.values() for f in several for x in unread_by_run(f.results)]
    if len({audit.model.system or audit.model.persona for audit in audits.values()}) > 1:
        lines.append("The system prompts differ, or the personas that chat templates put in.")
    return lines


def incomplete(audits: Mapping[str, Audit]) -> list[str]:
    reasons = [(why, label) for label, audit in audits.items() for why in missing_lines(audit)]
    return [f"{listed(labels)}: {reason}" for reason, labels in _gathered(reasons)]


def _gathered(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for key, value in pairs:
        found[key][value] = None
    return [(key, list(values)) for key, values in found.items()]


def _published(fields: Mapping[str, Sequence[Field]]) -> list[Table]:
    probes = (each.probe for several in fields.values() for each in several)
    found: list[Table] = []
    for probe in probes:
        found += [t for t in published.published_tables(probe, probe.title) if t not in found]
    return found


def side_by_side_page(runs: Sequence[Results]) -> str:
    audits = lineup.labelled(runs)
    fields = lineup.fields(audits)
    boards = scoreboard.boards(fields)
    warnings = Warnings(audits)
    return render(
        "side_by_side.html",
        cut_lines=cut_lines,
        not_tested_lines=not_tested_lines,
        audits=audits,
        incomplete=incomplete(audits),
        cautions=cautions(audits, fields),
        main_tables=scoreboard.main_tables(boards, warnings),
        warnings=warnings.lines,
        of_findings={label: warnings.of_findings(label) for label in audits},
        main_charts=scoreboard.main_charts(boards, warnings),
        rankings=rankings(dict(zip(audits, runs, strict=True)), fields),
        topics=scoreboard.topic_table(boards),
        published=published,
        figures=_published(fields),
        sections=[section(each, warnings) for several in fields.values() for each in several],
        probe_count=len(fields),
        systems=systems_table(audits),
        methods=methods(audits, warnings),
        overview=overview,
    )


def print_side_by_side(runs: Sequence[Results], console: Console) -> None:
    """A terminal is narrow, so here the models are the columns."""
    audits = lineup.labelled(runs)
    fields = lineup.fields(audits)
    boards = scoreboard.boards(fields)
    warnings = Warnings(audits)
    for board in boards:
        labels = dict.fromkeys(label for column in board for label, _ in column.cells)
        shown = [(c, under) for c in board for under in dict.fromkeys(u for _, u in c.cells)]
        rows = tuple(
            (
                ", ".join(filter(None, [column.field.probe.name, column.measure.title, condition])),
                *(column.cells.get((label, condition), NOT_RUN) for label in labels),
            )
            for column, condition in shown
        )
        table = Table(scoreboard.board_title(board, boards), ("", *labels), rows)
        warned = [warnings.of(column.sources(None, condition)) for column, condition in shown]
        print_table(console, warnings.marked(table, warned))
    print_warnings(console, warnings.lines)
    ranked = rankings(dict(zip(audits, runs, strict=True)), fields).table
    readings = (
        f"{probe}, {metric or models}: {said}. {why}"
        for probe, metric, models, said, why in ranked.rows
    )
    print_list(console, ranked.title, readings)
    print_list(console, "Before you compare", cautions(audits, fields), "bold yellow")
    untested = [(x, label) for label, audit in audits.items() for x in not_tested_lines(audit)]
    lines = (f"{listed(labels)}: {line}" for line, labels in _gathered(untested))
    print_list(console, "Not tested", lines, "bold yellow")
    print_list(console, "Incomplete runs", incomplete(audits), "bold yellow")
