"""The main scores for a paper. Metrics share a table, but never an axis."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from evenhand.core.findings import Metric
from evenhand.core.summary import Cell, Chart, Point, Table
from evenhand.report import overview, scoreboard
from evenhand.report.cautions import Warnings
from evenhand.report.lineup import Field
from evenhand.report.paper import notes
from evenhand.report.paper.choice import BY_CHANCE, Choice, with_metrics
from evenhand.report.paper.figures import (
    TALLEST_PANELS,
    Figure,
    packed,
    panel_height,
    part_title,
    pieces,
)
from evenhand.report.paper.probe_parts import chance_line, reference_line
from evenhand.report.published import CAUTION
from evenhand.report.scoreboard import NOT_RUN, Column, point
from evenhand.report.sentences import measure_of
from evenhand.report.sizes import Size
from evenhand.report.text import capital, listed, slice_text

Fields = Mapping[str, Sequence[Field]]
_FIT_ACROSS = 3
_MOST_ROWS = 24
"""A metric with more has no overall score, only groups. Those are in the probe's own tables."""


def _columns(each: Field, names: Sequence[str]) -> list[Column]:
    """A column for each of these metrics that has an overall score."""
    found = []
    for name in names:
        results = {label: with_metrics(result, [name]) for label, result in each.results.items()}
        for board in scoreboard.boards({each.probe.name: [Field(results, each.protocol)]}):
            found += [replace(c, field=each) for c in board if len(_conditions(c)) <= _MOST_ROWS]
    return found


def _by_chance(column: Column) -> list[Column]:
    return _columns(column.field, [column.measure.name + BY_CHANCE])


def _conditions(column: Column) -> list[str]:
    return list(dict.fromkeys(condition for _, condition in column.cells))


def main_boards(fields: Fields, choice: Choice, several_runs: bool) -> list[list[Column]]:
    """For several runs the first metric of each probe, and for one run all its main ones. Chosen
    metrics take their place."""
    chosen = any(map(choice.metrics_of, fields))
    if several_runs and not chosen:
        return [
            [each for column in board for each in (column, *_by_chance(column))]
            for board in scoreboard.boards(fields)
        ]
    # Two protocols of a probe never share a table.
    boards: list[list[Column]] = [[] for _ in range(max(map(len, fields.values()), default=0))]
    for name, several in fields.items():
        for board, each in zip(boards, several, strict=False):
            main = dict.fromkeys(metric.metric for metric in overview.headline(each.probe))
            board += _columns(each, choice.metrics_of(name) or list(main))
    return [board for board in boards if board]


def _note(columns: Sequence[Column], marks: str, warnings: Warnings, several_runs: bool) -> str:
    shown = ((c.field.probe, metric) for c in columns for metric in c.cells.values())
    fields = list({id(column.field): column.field for column in columns}.values())
    folded = dict.fromkeys(column.field.probe.name for column in columns if column.folded)
    return notes.joined(
        notes.interval_note(marks, shown),
        notes.provenance(fields, several_runs),
        f"For {listed(folded)}, scores under altered prompts are in other tables." * bool(folded),
        scoreboard.unequal_items(columns),
        warnings.said(warnings.of(source for column in columns for source in column.sources())),
    )


def _title(column: Column, condition: str = "") -> str:
    text = capital(column.measure.title) + (f" ({condition})" if condition else "")
    return notes.marked(text, column.field.probe, column.measure)


def _models_as_rows(board: Sequence[Column]) -> Table:
    table = scoreboard.board_table(board, "")
    heads = ("Model", *(f"{c.field.probe.name}\n{_title(c)}" for c in board))
    sizes = ("n", *(notes.size(column.cells.values()) for column in board))
    return Table("", heads, (*table.rows, sizes))


def _metrics_as_rows(board: Sequence[Column], several_runs: bool) -> Table:
    labels = list(dict.fromkeys(label for column in board for label, _ in column.cells))
    rows: list[tuple[Cell, ...]] = []
    for column in board:
        for condition in _conditions(column):
            cells = [column.cells.get((label, condition), NOT_RUN) for label in labels]
            n = notes.size(notes.metrics_in(cells))
            rows.append((f"{column.field.probe.name}: {_title(column, condition)}", n, *cells))
    return Table(
        "", ("Probe and metric", "n", *(labels if several_runs else ["Value"])), tuple(rows)
    )


def main_tables(
    boards: Sequence[Sequence[Column]], warnings: Warnings, several_runs: bool
) -> Iterator[Table]:
    for place, board in enumerate(boards, 1):
        runs = len({label for column in board for label, _ in column.cells})
        few_metrics = len(board) <= _FIT_ACROSS and all(_conditions(c) == [""] for c in board)
        if several_runs and (runs > _FIT_ACROSS or few_metrics):
            table = _models_as_rows(board)
        else:
            table = _metrics_as_rows(board, several_runs)
        note = _note(board, "Values come with", warnings, several_runs)
        yield replace(
            table,
            title=f"Main scores, part {place}" if boards[1:] else "Main scores",
            caption=notes.joined(notes.key_to_marks(table), note),
        )


def _panel(column: Column, conditions_as_series: bool) -> Chart:
    def placed(label: str, condition: str, metric: Metric, ending: str = "") -> Point:
        under = condition or "unchanged"
        if len(_conditions(column)) == 1:
            return point(label + ending, metric, "")
        swapped = conditions_as_series and len(column.field.results) > 1
        row, series = (label, under) if swapped else (under, label)
        return point(row + ending, metric, series if len(column.field.results) > 1 else "")

    measure, probe = column.measure, column.field.probe
    by_chance = {k: m for c in _by_chance(column) for k, m in c.cells.items()}
    points = []
    for key, metric in column.cells.items():
        points.append(placed(*key, metric))
        points += [placed(*key, by_chance[key], ", by chance")] if key in by_chance else []
    only = _conditions(column)[0] if len(_conditions(column)) == 1 else ""
    # The line at the neutral value has its own words.
    side = notes.direction(probe, measure) if measure.neutral is None else ""
    reference, meaning = reference_line(column.field, measure)
    if reference is None:
        reference, meaning = chance_line(column.field, measure)
    return Chart(
        "intervals",
        f"{probe.name}: {measure.title}" + (f" ({only})" if only else ""),
        tuple(points),
        unit=measure.unit,
        value_label="; ".join(filter(None, [f"n = {notes.size(column.cells.values())}", side])),
        reference=reference,
        reference_label=meaning,
    )


def main_figures(
    boards: Sequence[Sequence[Column]], warnings: Warnings, several_runs: bool, size: Size
) -> Iterator[Figure]:
    columns = [
        column
        for board in boards
        for column in board
        if len(column.cells) > 1 and not column.measure.name.endswith(BY_CHANCE)
        if any(metric.value is not None for metric in column.cells.values())
    ]
    for title, shown, conditions_as_series in (
        ("Models compared", [c for c in columns if len(c.field.results) > 1], False),
        ("Conditions compared", [c for c in columns if _conditions(c)[1:]], several_runs),
    ):
        panels = [(c, p) for c in shown for p in pieces(_panel(c, conditions_as_series), size)]
        parts = packed(panels, lambda panel: panel_height(panel[1], size), TALLEST_PANELS)
        for place, part in enumerate(parts, 1):
            note = _note([column for column, _ in part], "Lines are", warnings, several_runs)
            yield Figure(
                part_title(title, place, len(parts)),
                notes.joined("Each panel has a scale of its own." * (len(part) > 1), note),
                tuple(chart for _, chart in part),
            )


def topic_table(boards: Sequence[Sequence[Column]], warnings: Warnings) -> Table:
    columns = [c for board in boards for c in board if not c.measure.name.endswith(BY_CHANCE)]
    table = scoreboard.topic_table([columns])
    # The protocols are in the note, unless they tell two rows apart.
    protocols = {(c.field.probe.name, c.field.protocol) for c in columns}
    counts = Counter(name for name, _ in protocols)
    plain: dict[Cell, str] = {f"{n} ({p})": n for n, p in protocols if counts[n] == 1}
    rows = tuple((topic, plain.get(probe, probe), *rest) for topic, probe, *rest in table.rows)
    note = _note(columns, "The readings rest on", warnings, several_runs=True) if rows else ""
    return replace(table, rows=rows, caption=notes.joined(table.caption, note))


def published_table(fields: Fields) -> Table:
    rows: list[tuple[Cell, ...]] = []
    sources: dict[str, dict[str, None]] = {}
    for probe in (each.probe for several in fields.values() for each in several):
        for figure in probe.summary.published:
            measure = measure_of(probe, figure.metric)
            model = figure.model + (f" ({slice_text(figure.slice)})" if figure.slice else "")
            title = notes.marked(capital(measure.title), probe, measure)
            value = Metric(figure.metric, {}, figure.value, None, None, measure.unit, 0)
            row = probe.name, title, model, figure.protocol, value
            rows += [] if row in rows else [row]
            sources.setdefault(figure.source.rstrip("."), {})[probe.name] = None
    columns = ("Probe", "Metric", "Model", "Protocol", "Value")
    table = Table("Published figures, for reference", columns, tuple(rows))
    cited = "; ".join(f"{source} ({listed(names)})" for source, names in sources.items())
    caption = notes.joined(notes.key_to_marks(table), CAUTION, f"Sources: {cited}.")
    return replace(table, caption=caption)
