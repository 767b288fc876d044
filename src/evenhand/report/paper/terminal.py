"""What `report` says of a choice and of the folder that it wrote."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from evenhand.report import lineup, overview
from evenhand.report.paper.choice import choose, left_out_text
from evenhand.report.paper.folder import KEPT, other_files, written
from evenhand.report.side_by_side import cautions, incomplete
from evenhand.report.terminal import plain, print_list
from evenhand.report.text import counted, listed
from evenhand.runs.results import Results


def print_choice(
    runs: Sequence[Results], probes: Sequence[str], metrics: Sequence[str], console: Console
) -> None:
    audits = lineup.labelled(runs)
    choice = choose(audits.values(), probes, metrics)
    verdicts = (f"{label}: {overview.verdict(audit).headline}" for label, audit in audits.items())
    print_list(console, "Verdicts of the whole audit", verdicts)
    print_list(console, "Not shown", filter(None, [left_out_text(audits, choice)]), "bold yellow")
    if len(runs) > 1:
        fields = lineup.fields({label: choice.narrow(audit) for label, audit in audits.items()})
        print_list(console, "Before you compare", cautions(audits, fields), "bold yellow")
    print_list(console, "Incomplete runs", incomplete(audits), "bold yellow")


def print_folder(folder: Path, console: Console) -> None:
    others = [listed(names, most=6)] if (names := other_files(folder)) else []
    if (folder / KEPT).is_dir():
        others.append(f"{KEPT}/ has the files that a report would have overwritten or removed.")
    print_list(console, "In the folder, but no part of this report", others, "bold yellow")
    kinds = [name.partition("/")[0] for name in written(folder) if name.endswith(".tex")]
    tables, figures = (counted(kinds.count(f"{kind}s"), kind) for kind in ("table", "figure"))
    console.print(
        plain(f"For a paper: {tables}, {figures} and methods in {folder}"), soft_wrap=True
    )
