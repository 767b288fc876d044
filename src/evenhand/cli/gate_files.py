"""The flags by which `compare` and `check` write their verdict to files."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evenhand.cli.streams import write_utf8
from evenhand.core.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

_OUTPUT = "Output (- as FILE is standard output)"
STANDARD_OUTPUT = Path("-")


def _file(purpose: str) -> object:
    return Option(metavar="FILE", help=purpose, rich_help_panel=_OUTPUT)


Html = Annotated[Path | None, _file("A page with the changed items side by side.")]
Json = Annotated[Path | None, _file("Every check and change.")]
Markdown = Annotated[Path | None, _file("A summary for a pull request.")]
Junit = Annotated[Path | None, _file("One test for each check.")]
Text = Annotated[
    bool | None,
    Option(
        "--text/--no-text",
        help="Show prompts and replies. Default: yes, but not in Markdown and JUnit.",
        rich_help_panel=_OUTPUT,
    ),
]


def chosen_files(inputs: Iterable[Path | None], **given: Path | None) -> dict[str, Path]:
    """By format. `inputs` are the files and run folders that must not be written over."""
    own = ("", "run.sqlite", "report.html", "results.json")
    taken = {(path / name).resolve() for path in inputs if path for name in own}
    files = {kind: path for kind, path in given.items() if path is not None}
    for path in files.values():
        if path.resolve() in taken:
            raise InputError(f"{path} is already an input or another output. Choose another file.")
        taken.add(path.resolve())
    return files


def write_files(files: Mapping[str, Path], content: Callable[[str], str], to: "Console") -> None:
    from evenhand.report.terminal import plain
    from evenhand.report.writing import write_file

    for kind, path in files.items():
        if path == STANDARD_OUTPUT:
            write_utf8(content(kind))
        else:
            to.print(plain(f"Wrote {write_file(path, content(kind))}"), soft_wrap=True)
