import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evenhand.core.errors import InputError
from evenhand.core.numbers import counted


def register(app: Typer) -> None:
    app.command()(init)


def init(
    table: Annotated[
        Path,
        Argument(metavar="TABLE", help="A table or a log: CSV, TSV, xlsx, JSON, JSONL or Parquet."),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The probe file to write. By default, beside the table."),
    ] = None,
    sheet: Annotated[
        str, Option(metavar="NAME", help="The sheet of a workbook that has several.")
    ] = "",
    encoding: Annotated[
        str, Option(metavar="NAME", help="For text in a rare encoding, such as cp1251.")
    ] = "",
    reference: Annotated[
        bool | None,
        Option("--reference/--no-reference", help="Whether logged replies are the right answers."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the probe file if it exists.")] = False,
) -> None:
    """Look at a table's columns and write a commented probe file for it."""
    from evenhand.data.tables import read_table
    from evenhand.probe_files.draft import draft_probe_file
    from evenhand.probe_files.draft_logs import refuse_a_system_prompt
    from evenhand.probe_files.load import load_target_file
    from evenhand.probe_files.probe import FileProbe
    from evenhand.report.console import ConsoleProgress, console
    from evenhand.report.text import printable

    refuse_a_system_prompt(table)
    rows = read_table(table, sheet=sheet, encoding=encoding)
    path = out or table.with_name(table.name.removesuffix(".gz")).with_suffix(".yaml")
    if path.suffix.lower() not in (".yaml", ".yml") or path.resolve() == table.resolve():
        raise InputError(f"A probe file is a new file that ends in .yaml, and {path} is not.")
    text = draft_probe_file(rows, path, sheet, encoding, reference)
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(
            f"{path} exists. Choose another name with --out, or add --force."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Try --out.") from None

    progress = ConsoleProgress()
    count, notes = len(rows), rows.notes
    try:
        ((probe, _),) = load_target_file(path)
        assert issubclass(probe, FileProbe)
        assert probe.rows is not None
        count, notes = len(probe.rows.table), probe.spec.warnings
    except InputError as error:
        notes += (f"This needs mending before a run. {error}",)
    for note in notes:
        progress.warn(note)
    file_name = shlex.quote(str(path))
    for line in (
        f"Wrote {path} for {counted(count, 'row')}. Read it, correct the guesses, then:",
        f"  evenhand preview {file_name}",
        f"  evenhand run MODEL {file_name}",
    ):
        console().print(printable(line), soft_wrap=True)
