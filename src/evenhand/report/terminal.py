"""The summary of a run in the terminal. Every string goes in as `Text`, so none is markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from evenhand.core.audit import Audit
from evenhand.core.summary import Table
from evenhand.report import impact, overview
from evenhand.report.labels import checked_scorers
from evenhand.report.metric_tables import headline_table
from evenhand.report.overview import Stated
from evenhand.report.tables import cell_text
from evenhand.report.text import counted, one_line, outcomes_text, printable
from evenhand.report.unseen import cut_lines, missing_lines, not_tested_lines
from evenhand.runs.results import Results

_KINDS_SHOWN = 8
_LIMITS_SHOWN = 6
_VERDICT_STYLES = {"incomplete": "bold yellow", "findings": "bold red"}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def print_list(console: Console, title: str, lines: Iterable[str], style: str = "bold") -> None:
    """A titled list, or nothing if it is empty."""
    entries = list(lines)
    if entries:
        console.print(plain(f"\n{title}", style))
        print_hanging(console, [("-", plain(line)) for line in entries])


def print_warnings(
    console: Console, lines: Sequence[str], only: Sequence[int] | None = None
) -> None:
    """Numbered, since tables and findings refer to them."""
    numbers = range(1, len(lines) + 1) if only is None else only
    if numbers:
        console.print(plain("\nWarnings", "bold yellow"))
        print_hanging(console, [(f"{number}.", plain(lines[number - 1])) for number in numbers])


def print_hanging(console: Console, entries: Sequence[tuple[str, Text]]) -> None:
    """Texts that wrap beside their labels."""
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(justify="right", no_wrap=True, style="dim")
    grid.add_column(overflow="fold")
    for label, text in entries:
        grid.add_row(plain(f"  {label}"), text)
    console.print(grid)


def print_table(console: Console, table: Table) -> None:
    console.print(plain(f"\n{table.title}", "bold"))
    grid = Grid(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for column in table.columns:
        grid.add_column(plain(column), overflow="fold")
    for row in table.rows:
        grid.add_row(*(plain(cell_text(cell)) for cell in row))
    console.print(grid)
    if table.caption:
        console.print(plain(table.caption, "dim"))


def finding_text(entry: Stated) -> Text:
    text = plain(one_line(entry.claim), "bold" if entry.side == "worse" else "")
    return Text.assemble(
        text, plain(f"\n{entry.with_warnings} Probe: {entry.finding.probe}.", "dim")
    )


def print_scores(results: Results, console: Console) -> None:
    """All of the summary but its verdict."""
    audit = results.audit
    size = f"{counted(len(audit.probes), 'probe')}, "
    size += counted(overview.replies(audit), "reply", "replies")
    console.print(Text.assemble(plain(audit.model.name, "bold"), plain(f"  {size}", "dim")))
    if audit.probes:
        print_table(console, headline_table(audit))
    print_list(
        console,
        "Outcomes",
        (
            f"{name}: {outcomes_text(probe.outcomes)}"
            for name, probe in audit.probes.items()
            if overview.unanswered(probe.outcomes)
        ),
    )
    print_list(console, "Replies cut at the token limit", cut_lines(audit))
    also = (f"{name}: {line}" for name, p in audit.probes.items() for line in p.summary.takeaways)
    print_list(console, "Also measured", also)
    print_list(console, "Four-fifths rule", impact.tally_lines(audit))
    _print_labels(console, results)
    print_warnings(console, audit.warnings)
    print_list(console, "Not tested", not_tested_lines(audit), "bold yellow")
    print_list(console, "Controls: gaps that ought to be there", overview.control_lines(audit)[:3])


def print_summary(results: Results, console: Console) -> None:
    """Scores first and the verdict last, where a terminal leaves the eye."""
    print_scores(results, console)
    audit = results.audit
    verdict = overview.verdict(audit)
    console.print(plain(f"\n{verdict.headline}", _VERDICT_STYLES.get(verdict.state, "bold")))
    console.print(plain(verdict.explanation))
    if audit.incomplete:
        print_hanging(console, [("-", plain(line, "yellow")) for line in missing_lines(audit)])
    if findings := overview.stated(audit, audit.conclusions.findings):
        _print_findings(console, findings)
    print_list(console, "Where the four-fifths rule fails", impact.failed_lines(audit), "bold red")
    if not findings:
        print_list(console, "What the run could have missed", _limits(audit))


def _print_labels(console: Console, results: Results) -> None:
    for checked in checked_scorers(results, rows=8, replies=5, length=100):
        console.print(plain(f"\n{checked.title}", "bold"))
        console.print(plain(checked.agreement.verdict, "yellow" * checked.agreement.discredits))
        console.print(plain(checked.figures, "dim"))
        for table in (checked.scores, checked.gaps, checked.disagreements):
            if table.rows:
                print_table(console, table)


def _print_findings(console: Console, findings: Sequence[Stated]) -> None:
    kinds = overview.alike(findings)
    entries = []
    for kind in kinds[:_KINDS_SHOWN]:
        text = finding_text(kind[0])
        if len(kind) > 1:
            text.append_text(plain(f"\nAnd {one_line(overview.similar_text(kind))}.", "dim"))
        entries.append((f"{kind[0].rank}.", text))
    if rest := sum(len(kind) for kind in kinds[_KINDS_SHOWN:]):
        entries.append(("", plain(f"And {rest:,} more, in the report.")))
    print_hanging(console, entries)


def _limits(audit: Audit) -> list[str]:
    lines = overview.reach_lines(audit)
    rest = len(lines[_LIMITS_SHOWN:])
    return lines[:_LIMITS_SHOWN] + ([f"And {rest:,} more, in the report."] if rest else [])
