from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer


def register(app: Typer) -> None:
    app.command()(report)


def report(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="One run folder or several, and any study folders."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A folder for the page, with tables, figures and methods for a paper; or "
            "FILE.html for the page alone. Default: the run's folder, or side-by-side.",
        ),
    ] = None,
    probe: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Show only this probe. Repeat it, or use commas."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Show only this metric, or PROBE.NAME. Repeat it, or use commas."
        ),
    ] = None,
    width: Annotated[
        float | None,
        Option(metavar="MM", help="The width of a paper's figures in millimetres. Default: 85."),
    ] = None,
) -> None:
    """Write a run's report again, or set several runs and their studies side by side."""
    from evenhand.api.studies import opened, write_report
    from evenhand.report.console import console
    from evenhand.report.files import is_page
    from evenhand.report.paper.terminal import print_choice, print_folder
    from evenhand.report.side_by_side import print_side_by_side
    from evenhand.report.terminal import plain, print_list
    from evenhand.runs.results import Results
    from evenhand.studies.results.page import print_study

    sources = [opened(run) for run in runs]
    results = [each for each in sources if isinstance(each, Results)]
    page = write_report(*sources, out=out, probes=probe or (), metrics=metric or (), width=width)
    terminal = console()
    if probe or metric:
        print_choice(results, probe or (), metric or (), terminal)
    elif len(results) > 1:
        print_side_by_side(results, terminal)
    elif results:
        print_list(terminal, "Incomplete run", results[0].audit.incomplete, "bold yellow")
    for each in sources:
        if not isinstance(each, Results):
            print_study(each, terminal)
    alone = out is None and len(sources) == 1 and not (probe or metric or width)
    if results and not alone and not (out and is_page(out)):
        print_folder(page.parent, terminal)
    terminal.print(plain(f"Report: {page}"), soft_wrap=True)
