"""`evenhand study`: create and serve a study, and look after its participants."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from evenhand.cli import flags, study_results
from evenhand.cli.printing import say

if TYPE_CHECKING:
    from evenhand.studies.progress import StudyProgress

Folder = Annotated[Path, Argument(metavar="STUDY", help="The study folder.")]
Url = Annotated[
    str, Option("--url", metavar="URL", help="The address that people open, if it is another.")
]
_LINKS_SHOWN = 30


def register(app: Typer) -> None:
    commands = Typer(
        help="Have people rate replies blind, or take part in a trial or a survey.",
        no_args_is_help=True,
    )
    for command in (create, serve, links, progress, delete):
        commands.command()(command)
    study_results.register(commands)
    app.add_typer(commands, name="study")


def create(
    file: Annotated[Path, Argument(metavar="FILE", help="The study file.")],
    runs: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="The runs whose replies are shown.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The study folder.")] = None,
    simulated: Annotated[
        bool, Option("--simulated", help="Mark the answers as made up, as in a rehearsal.")
    ] = False,
) -> None:
    """Make a study from a study file and runs."""
    from shlex import quote

    from evenhand.studies.study import create_study

    study = create_study(file, *runs or (), out=out, simulated=simulated)
    say(f"Created the {study.spec.kind} study {study.spec.name} in {study.folder}.")
    _summary(study.progress())
    model = " --model MODEL" if study.spec.max_calls else ""
    say(f"Next: evenhand study serve {quote(str(study.folder))}{model}")


def serve(
    folder: Folder,
    host: Annotated[
        str, Option("--host", metavar="HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    url: Url = "",
    model: Annotated[
        list[str] | None,
        Option("--model", metavar="[ARM=]MODEL", help="Writes the live explanations."),
    ] = None,
    max_calls: Annotated[
        int | None, Option(min=1, metavar="N", help="A new cap on the whole study's model calls.")
    ] = None,
    plugin: flags.Plugin = None,
) -> None:
    """Serve a study until Ctrl-C. The same command again resumes."""
    from evenhand.report.console import ConsoleProgress
    from evenhand.studies.study import Study
    from evenhand.studies.web import Address, wait_for_interrupt

    flags.load_plugins(plugin)
    study, console = Study(folder), ConsoleProgress()
    live = [arm.name for arm in study.spec.arms if arm.explanation == "live"]
    with study.serve(
        host=host,
        port=port,
        url=url,
        model=_models(model or [], live),
        max_calls=max_calls,
        progress=console,
    ) as found:
        if warning := Address(host, port, url).warning:
            console.warn(warning)
        _print_links(dict(list(found.items())[:_LINKS_SHOWN]))
        if len(found) > _LINKS_SHOWN:
            say(f"`evenhand study links` lists {len(found) - _LINKS_SHOWN:,} more.")
        give = "Give everyone the join link" if "join" in found else "Give each person one link"
        say(f"{give}, and keep the results link to yourself. Ctrl-C stops.")
        say("The notes link is for observers, if you have any.")
        if hint := reach_hint(found["results"]):
            say(hint)
        wait_for_interrupt()
    _summary(study.progress())


def links(
    folder: Folder,
    add: Annotated[
        int | None, Option(min=1, metavar="N", help="Add participants, and list only them.")
    ] = None,
    url: Url = "",
) -> None:
    """List the links of a study, or add participants."""
    from evenhand.studies.study import Study

    study = Study(folder)
    found = study.links(url)
    if add:
        added = study.invite(add)
        found = study.links(url)
        found = {name: found[name] for name in added}
    _print_links(found)


def progress(folder: Folder) -> None:
    """Show how far a study has come, without its results."""
    from rich.table import Table

    from evenhand.report.console import console
    from evenhand.studies.study import Study

    found = Study(folder).progress()
    table = Table("participant", "state", "answers", "skips", box=None, pad_edge=False)
    for row in found.participants:
        table.add_row(*map(str, row))
    console().print(table)
    _summary(found)


def delete(
    folder: Folder,
    participants: Annotated[
        list[str], Argument(metavar="PARTICIPANT...", help="A name such as p3, or their link.")
    ],
) -> None:
    """Erase participants: their answers, the notes about them and their links."""
    from evenhand.studies.study import Study

    say(f"Deleted {', '.join(Study(folder).delete(*participants))}.")
    say(f"Reports and exports in {folder} went too. Delete any copies that you made.")


def _models(given: list[str], live: list[str]) -> dict[str, str]:
    """A model with no `ARM=` before it serves the arms that have none of their own."""
    from evenhand.core.errors import InputError

    by_arm: dict[str, str] = {}
    for entry in given:
        arm, equals, model = entry.partition("=")
        arm, model = (arm, model) if equals and ":" not in arm else ("", entry)
        if arm in by_arm:
            raise InputError("Two models are given for one arm. Write each as --model ARM=MODEL.")
        by_arm[arm] = model
    if live and "" in by_arm:
        by_arm = dict.fromkeys(live, by_arm.pop("")) | by_arm
    return by_arm


def reach_hint(link: str) -> str:
    """For an organiser who is about to hand out a link that nobody else can open."""
    if not link.startswith(("http://127.0.0.1:", "http://localhost:", "http://[::1]:")):
        return ""
    return (
        "These links open on this machine only. For other devices on a network that you trust, "
        "add --host 0.0.0.0 --url http://THIS-MACHINE:PORT."
    )


def _print_links(found: dict[str, str]) -> None:
    for name, link in found.items():
        say(f"{name:<8} {link}")


def _summary(found: "StudyProgress") -> None:
    from evenhand.report.console import ConsoleProgress

    for line in found.lines:
        say(line)
    for warning in found.warnings:
        ConsoleProgress().warn(warning)
