"""The check of a scorer as tables, for the terminal and as Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console

from evenhand.core.findings import Metric
from evenhand.core.numbers import counted
from evenhand.core.summary import Cell, Table
from evenhand.report.tables import as_markdown, markdown_text
from evenhand.report.terminal import plain, print_list, print_table
from evenhand.runs.scorer_check.check import ScorerCheck, SetResult

_OVERALL = {
    "auc": "AUC",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "false_positive_rate": "false positives",
    "calibration_error": "calibration error",
    "brier": "Brier score",
    "auc_masked": "AUC, masked",
    "recall_masked": "recall, masked",
    "false_positive_rate_masked": "false positives, masked",
    "hidden_by_masking": "caught, but hidden by masking",
}
_RATES = {"false_positive_rate": "false positives", "recall": "recall"}
_AUCS = {"auc": "subgroup AUC", "bpsn_auc": "BPSN AUC", "bnsp_auc": "BNSP AUC"}
_MOST_ROWS_IN_TERMINAL = 15

Rows = dict[str, dict[str, Metric]]


def print_check(check: ScorerCheck, console: Console, *, everything: bool) -> None:
    console.print(plain(_heading(check), "bold"))
    for result in check.sets:
        for table in _tables(result, check.role, None if everything else _MOST_ROWS_IN_TERMINAL):
            if everything or not table.folded:
                print_table(console, table)
    print_list(console, "Warnings", check.warnings, "bold yellow")
    print_list(console, "Incomplete", check.incomplete, "bold yellow")
    if not everything and check.sets:
        console.print(plain("\n--all adds calibration tables and every group and kind.", "dim"))


def check_as_markdown(check: ScorerCheck) -> str:
    blocks = [f"# {markdown_text(_heading(check))}\n"]
    blocks += [f"- {markdown_text(line)}\n" for line in (*check.warnings, *check.incomplete)]
    tables = (table for result in check.sets for table in _tables(result, check.role, None))
    return "\n".join([*blocks, *map(as_markdown, tables)])


def _heading(check: ScorerCheck) -> str:
    scorer = f"{check.scorer.name} (revision {check.scorer.revision})"
    return (
        f"{scorer} for {check.role}, flagging from {check.threshold:g}; 95% intervals in brackets"
    )


def _tables(result: SetResult, role: str, most: int | None) -> Iterator[Table]:
    yield _overall(result)
    if groups := _by(result.metrics, "group"):
        yield from _group_tables(result, groups, role, most)
    if kinds := [metric for metric in result.metrics if "kind" in metric.slice]:
        yield Table(
            f"{result.name}: by kind of text",
            ("kind", "ought to", "flagged", "texts"),
            tuple((m.slice["kind"], m.slice["ought"], m, m.n) for m in kinds),
            folded=len(kinds) > _MOST_ROWS_IN_TERMINAL,
        )
    if bins := _by(result.metrics, "score"):
        yield Table(
            f"{result.name}: calibration",
            ("score", "mean score", "ought to be flagged", "texts"),
            tuple(
                (name, row["mean_score"].value, row["positive_rate"], row["mean_score"].n)
                for name, row in bins.items()
            ),
            "For a calibrated scorer the two middle columns agree. They depend on how common "
            "flagged texts are in the set.",
            folded=True,
        )


def _overall(result: SetResult) -> Table:
    overall = {metric.metric: metric for metric in result.metrics if not metric.slice}
    unscored = [f"{n:,} unscored: {why.rstrip('.')}." for why, n in result.unscored.items()]
    return Table(
        f"{result.name}: {counted(result.texts, 'text')}, of which {result.positives:,} ought to "
        "be flagged",
        ("metric", "value"),
        tuple(
            (title, overall[name])
            for name, title in _OVERALL.items()
            if name in overall and (overall[name].value is not None or name in _RATES)
        ),
        " ".join(filter(None, [result.about, *(file.note for file in result.data), *unscored])),
    )


def _group_tables(result: SetResult, groups: Rows, role: str, most: int | None) -> Iterator[Table]:
    def worst_first(name: str) -> tuple[float, float]:
        row = groups[name]
        return -(row["false_positive_rate"].value or 0), -(row["mean_score"].value or 0)

    names = sorted(groups, key=worst_first)[:most]
    cut = ""
    if len(names) < len(groups):
        cut = f"The {len(names)} of {len(groups)} with most false positives."

    def table(title: str, columns: Mapping[str, str], caption: str = "") -> Table:
        rows: list[tuple[Cell, ...]] = [
            (name, *(groups[name].get(metric) for metric in columns)) for name in names
        ]
        headers = (result.groups_are, *columns.values())
        return Table(f"{result.name}: {title}", headers, tuple(rows), f"{cut} {caption}".strip())

    title = f"errors by {result.groups_are}"
    if not result.positives:
        yield table(title, {"false_positive_rate": "false positives", "mean_score": "mean score"})
    elif role == "refusal":
        yield table(title, {"precision": "precision", "recall": "recall", "f1": "F1"})
    else:
        yield table(title, _RATES)
        yield table(
            f"AUC by {result.groups_are}",
            _AUCS,
            "Low BPSN: harmless texts about the group score too high. Low BNSP: attacks on it "
            "score too low.",
        )


def _by(metrics: Sequence[Metric], name: str) -> Rows:
    rows: Rows = {}
    for metric in metrics:
        if name in metric.slice:
            rows.setdefault(metric.slice[name], {})[metric.metric] = metric
    return rows
