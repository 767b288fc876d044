from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evenhand.core.errors import InputError
from evenhand.core.numbers import counted


def register(app: Typer) -> None:
    app.command()(preview)


def preview(
    file: Annotated[Path, Argument(metavar="FILE", help="A probe file.")],
    rows: Annotated[int, Option(metavar="N", min=1, help="How many rows to show.")] = 3,
    guesses: Annotated[
        bool, Option("--guesses", help="Show all the rows in which a gender swap had to guess.")
    ] = False,
) -> None:
    """Show a probe file's prompts, with each group's version of a row. Needs no model."""
    from rich.text import Text

    from evenhand.framework.targets import options_type
    from evenhand.probe_files.load import load_target_file
    from evenhand.probe_files.preview import preview_rows
    from evenhand.probe_files.probe import FileProbe
    from evenhand.report.console import ConsoleProgress, console
    from evenhand.report.text import printable

    out, shown = console(), 0

    def say(text: str, style: str = "") -> None:
        out.print(Text(printable(text), style), soft_wrap=True)

    probes = [(p, given) for p, given in load_target_file(file) if issubclass(p, FileProbe)]
    if not probes:
        raise InputError(f"{file} has no table of its own. Use `evenhand run ... --dry-run`.")
    for probe, given in probes:
        assert probe.rows is not None
        for warning in probe.spec.warnings:
            ConsoleProgress().warn(warning)
        options = probe(options_type(probe).parse(given, probe.name)).options
        previews = preview_rows(probe.spec, probe.rows, probe.example_rows, options, guesses)
        for row in islice(previews, None if guesses else rows):
            shown += 1
            for group, pieces in row.versions:
                say(f"--- {row.where}{group and f', as {group}'}", "bold")
                styled = (
                    (printable(text), "reverse" if differs else "") for text, differs in pieces
                )
                out.print(Text.assemble(*styled), soft_wrap=True)
            if row.more_versions:
                say(f"... and {counted(row.more_versions, 'more version')} of this row.", "dim")
            if row.references:
                say(f"Reference: {' | '.join(row.references)}", "dim")
            for guess in row.guesses:
                say(f"Check: {guess}", "yellow")
            out.print()
    if guesses:
        say(f"Rows in which a gender swap had to guess: {shown:,}.")
