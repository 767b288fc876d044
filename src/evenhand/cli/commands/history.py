from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evenhand.core.errors import InputError


def register(app: Typer) -> None:
    app.command()(history)


def history(
    file: Annotated[
        Path, Argument(metavar="[FILE]", help="A check file, or the folder of its checks.")
    ] = Path("audit.yaml"),
    last: Annotated[int, Option(min=1, metavar="N", help="Show the latest N checks.")] = 60,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="The page of charts. Default: history.html beside the checks."),
    ] = None,
) -> None:
    """Show the checks of a file over time, here and as charts."""
    from evenhand.api.checks import records_of
    from evenhand.report.console import console
    from evenhand.report.history import history_page, print_history
    from evenhand.report.terminal import plain
    from evenhand.report.writing import write_file

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html takes a file that ends in .html, not {html}.")
    home, every = records_of(file)
    records = dict(list(every.items())[-last:])
    terminal = console()
    print_history(records, terminal)
    if len(records) < len(every):
        terminal.print(
            plain(f"\nThe latest {len(records):,} of {len(every):,} checks: see --last.")
        )
    page = write_file(html or home / "history.html", history_page(home.resolve().name, records))
    terminal.print(plain(f"\nCharts: {page}"), soft_wrap=True)
