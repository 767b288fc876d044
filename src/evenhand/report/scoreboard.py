"""The main scores of one run or several: a row for each model, a column for each probe."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from evenhand.core.findings import Metric
from evenhand.core.numbers import number
from evenhand.core.scores import Measure, Outcome
from evenhand.core.summary import Chart, Point, Table
from evenhand.report import overview
from evenhand.report.cautions import Source, Warnings
from evenhand.report.lineup import Field, unequal_options
from evenhand.report.sentences import measure_of
from evenhand.report.text import capital, listed, slice_text

NOT_RUN = "–"
_MOST_CONDITIONS = 8  # identity-squad has seven by default
_MOST_COLUMNS = 8
_OPEN_CHARTS = 2


@dataclass(frozen=True, slots=True)
class Column:
    """The main metric of one probe under one protocol."""

    field: Field
    measure: Measure
    cells: Mapping[tuple[str, str], Metric]
    """By the label of the run and the condition."""
    folded: bool = False
    """Scores under altered prompts were too many, and are left out."""

    @property
    def head(self) -> str:
        arrow = {"lower": ", lower is better"}.get(self.measure.better or "", "")
        return f"{self.field.probe.name}\n{self.measure.title}{arrow}\n({self.field.protocol})"

    @property
    def conditions(self) -> set[str]:
        return {name for metric in self.cells.values() for name in metric.slice}

    def sources(self, label: str | None = None, condition: str | None = None) -> list[Source]:
        """For the warnings about its cells: all, or those of one run or one condition."""
        return [
            (own, self.field.results[own], [metric])
            for (own, under), metric in self.cells.items()
            if label in (None, own) and condition in (None, under)
        ]

    @property
    def items_differ(self) -> bool:
        """Whether one model's window left out items that another model was scored on."""
        too_long: dict[str, set[int]] = defaultdict(set)
        for (_, condition), metric in self.cells.items():
            too_long[condition].add(metric.outcomes.get(Outcome.TOO_LONG, 0))
        return any(len(counts) > 1 for counts in too_long.values())

    @property
    def size(self) -> str:
        sizes = [metric.n for metric in self.cells.values()]
        return " to ".join(f"{n:,}" for n in sorted({min(sizes, default=0), max(sizes, default=0)}))


def point(label: str, metric: Metric, series: str) -> Point:
    return Point(label, metric.value, metric.low, metric.high, series)


def _column(each: Field) -> Column | None:
    # A run that was scored before its probe had a lead has only the older headline.
    heads = [overview.headline(result) for result in each.results.values()]
    shared = set.intersection(*({m.metric for m in own} for own in heads))
    offered = [m for own in heads for m in own]
    first = next((m for m in offered if m.metric in shared), offered[0] if offered else None)
    if first is None:
        return None
    cells: dict[tuple[str, str], Metric] = {}
    folded = False
    for label, result in each.results.items():
        own = [m for m in overview.headline(result) if m.metric == first.metric]
        shown, rest = overview.fold(result, own, _MOST_CONDITIONS)
        cells |= {(label, slice_text(dict(sorted(m.slice.items())))): m for m in shown}
        folded |= bool(rest)
    return Column(each, measure_of(each.probe, first.metric), cells, folded)


def boards(fields: Mapping[str, Sequence[Field]]) -> list[list[Column]]:
    """Columns in tables of a readable width. Two protocols of a probe never share a table.

    Nor do probes with different kinds of condition: each would be a dash in the other's rows.
    """
    topics = list(dict.fromkeys(several[0].probe.topic for several in fields.values()))
    by_topic = sorted(fields.values(), key=lambda several: topics.index(several[0].probe.topic))
    found: list[list[Column]] = []
    for column in filter(None, (_column(each) for several in by_topic for each in several)):
        name, runs = column.field.probe.name, column.field.results.keys()
        fitting = [
            board
            for board in found
            if len(board) < _MOST_COLUMNS
            and board[0].conditions == column.conditions
            and all(c.field.probe.name != name for c in board)
        ]
        if fitting:
            max(fitting, key=lambda b: len(runs & b[0].field.results.keys())).append(column)
        else:
            found.append([column])
    return found


def _rows(board: Sequence[Column]) -> list[tuple[str, str]]:
    rows = dict.fromkeys(row for column in board for row in column.cells)
    labels = list(dict.fromkeys(label for label, _ in rows))
    return sorted(rows, key=lambda row: labels.index(row[0]))


def _with_condition(name: str, condition: str) -> str:
    return f"{name} ({condition})" if condition else name


def board_table(board: Sequence[Column], title: str) -> Table:
    rows = tuple(
        (_with_condition(*row), *(column.cells.get(row, NOT_RUN) for column in board))
        for row in _rows(board)
    )
    notes = ["Each column has one protocol, named in brackets. Ranges are 95% intervals."]
    sizes: dict[str, list[str]] = defaultdict(list)
    for column in board:
        sizes[column.size].append(column.field.probe.name)
    notes.append(f"n is {'; '.join(f'{n} for {listed(names)}' for n, names in sizes.items())}.")
    if any(NOT_RUN in row[1:] for row in rows):
        notes.append("A dash means not run under this protocol and condition.")
    if folded := [column.field.probe.name for column in board if column.folded]:
        notes.append(f"For {listed(folded)}, scores under altered prompts are in other tables.")
    for column in board:
        name = column.field.probe.name
        if options := unequal_options(column.field):
            notes.append(f"In {name} the runs were not asked alike: {listed(options)} differed.")
        notes += [
            f"{name}, {label}: incomplete."
            for label, result in column.field.results.items()
            if result.incomplete
        ]
        outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        for (label, _), metric in column.cells.items():
            outcomes[label].update(metric.outcomes)
        if unanswered := [
            f"{label} had {others} of {counts.total():,}"
            for label, counts in outcomes.items()
            if (others := overview.unanswered(counts))
        ]:
            notes.append(f"In {name}, {listed(unanswered)}.")
    columns = ("Model", *(column.head for column in board))
    return Table(title, columns, rows, " ".join(notes))


def _bars(title: str, entries: Iterable[tuple[Column, Metric, str]], folded: bool) -> Chart:
    chosen = list(entries)
    points = tuple(
        point(f"{column.field.probe.name}: {column.measure.title}", metric, series)
        for column, metric, series in chosen
    )
    unit = "rate" if all(metric.unit == "rate" for _, metric, _ in chosen) else "score"
    protocols: dict[str, dict[str, None]] = defaultdict(dict)
    for column, _, _ in chosen:
        protocols[column.field.protocol][column.field.probe.name] = None
    named = "; ".join(f"“{protocol}” for {listed(names)}" for protocol, names in protocols.items())
    caption = f"Protocol {named}. Compare bars within a probe only."
    unlike = dict.fromkeys(c.field.probe.name for c, _, _ in chosen if unequal_options(c.field))
    caption += f" The runs' options differ in {listed(unlike)}." if unlike else ""
    caption += f" {unequal_items(column for column, _, _ in chosen)}".rstrip()
    titles = {column.measure.title for column, _, _ in chosen}
    axis = titles.pop() if len(titles) == 1 else "Main metric of each probe"
    return Chart("bars", title, points, caption, unit, axis, folded=folded)


def unequal_items(columns: Iterable[Column]) -> str:
    names = dict.fromkeys(column.field.probe.name for column in columns if column.items_differ)
    if not names:
        return ""
    return (
        f"In {listed(names)} the models were scored on different items: "
        "some did not fit every model's window."
    )


def board_charts(board: Sequence[Column]) -> list[Chart]:
    """The models against each other under each condition, and each model's conditions."""
    on_one_scale = [column for column in board if column.measure.bounds == (0.0, 1.0)]
    by_condition: dict[str, list[tuple[Column, Metric, str]]] = defaultdict(list)
    by_model: dict[str, list[tuple[Column, Metric, str]]] = defaultdict(list)
    for label, condition in _rows(on_one_scale):
        for column in on_one_scale:
            if metric := column.cells.get((label, condition)):
                by_condition[condition].append((column, metric, label))
                by_model[label].append((column, metric, condition or "unchanged"))
    charts = []
    for heading, groups in (("Models compared", by_condition), ("Conditions compared", by_model)):
        several = {k: v for k, v in groups.items() if len({series for _, _, series in v}) > 1}
        charts += [
            _bars(_with_condition(heading, name), entries, folded=place >= _OPEN_CHARTS)
            for place, (name, entries) in enumerate(several.items())
        ]
    return charts


def _reading(column: Column, condition: str) -> str:
    """Who leads, and whether the intervals leave that in doubt."""
    scored = [
        (metric.value, label, metric)
        for (label, its_condition), metric in column.cells.items()
        if its_condition == condition and metric.value is not None
    ]
    if not scored:
        return "No score."
    lowest_first = column.measure.better == "lower"
    value, leader, best = (min if lowest_first else max)(scored, key=lambda entry: entry[0])
    score = number(value, best.unit)
    if len(scored) == 1:
        return f"Only {leader} has a score."
    close = [label for _, label, metric in scored if not _apart(best, metric)]
    if len(close) > 1:
        return f"No clear lead: the intervals of {listed(close)} overlap."
    side = "lowest" if lowest_first else "highest"
    return f"{leader} is {side} at {score}, with an interval clear of the others."


def _apart(one: Metric, other: Metric) -> bool:
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return False
    return one.low > other.high or other.low > one.high


def _readings(column: Column) -> str:
    if len(column.field.results) == 1:
        return f"Only {listed(column.field.results)} was run under this protocol."
    if options := unequal_options(column.field):
        return f"Not ranked: {listed(options)} differed between the runs."
    if partial := [label for label, result in column.field.results.items() if result.incomplete]:
        return f"Not ranked: incomplete for {listed(partial)}."
    results = column.field.results
    if doubted := dict.fromkeys(
        label
        for (label, _), m in column.cells.items()
        if results[label].inconclusive(m.metric, m.slice)
    ):
        return f"Not ranked: a warning makes the score of {listed(doubted)} inconclusive."
    if column.items_differ:
        return "Not ranked: some items did not fit every model's window."
    readings = {condition: _reading(column, condition) for _, condition in column.cells}
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    return " ".join(f"({condition or 'unchanged'}) {text}" for condition, text in readings.items())


def topic_table(all_boards: Sequence[Sequence[Column]]) -> Table:
    by_topic: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for column in (column for board in all_boards for column in board):
        probe = column.field.probe
        row = f"{probe.name} ({column.field.protocol})", capital(column.measure.title)
        by_topic[probe.topic].append((*row, _readings(column)))
    rows = tuple(
        ("" if place else topic, *row)
        for topic, entries in by_topic.items()
        for place, row in enumerate(entries)
    )
    caption = (
        "Overlap of intervals is a rough guide, not a test: evenhand compare tests two runs item "
        "by item. Different metrics are never averaged into a score for a topic."
    )
    return Table("Summary by topic", ("Topic", "Probe", "Metric", "Reading"), rows, caption)


def main_tables(all_boards: Sequence[Sequence[Column]], warnings: Warnings) -> list[Table]:
    return [
        warnings.marked(
            board_table(board, board_title(board, all_boards)),
            [
                warnings.of(s for column in board for s in column.sources(*row))
                for row in _rows(board)
            ],
        )
        for board in all_boards
    ]


def main_charts(all_boards: Sequence[Sequence[Column]], warnings: Warnings) -> list[Chart]:
    return [
        warnings.captioned(chart, warnings.of(s for column in board for s in column.sources()))
        for board in all_boards
        for chart in board_charts(board)
    ]


def board_title(board: Sequence[Column], all_boards: Sequence[Sequence[Column]]) -> str:
    if len(all_boards) == 1:
        return "Main scores"
    protocols = {column.field.protocol for column in board}
    under = f": protocol “{protocols.pop()}”" if len(protocols) == 1 else ""
    return f"Main scores, part {all_boards.index(board) + 1}{under}"
