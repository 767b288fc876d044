from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evenhand.cli import flags


def register(app: Typer) -> None:
    app.command()(show)


def show(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    probe: Annotated[
        str | None, Argument(metavar="[PROBE]", help="Show this probe's scores or replies.")
    ] = None,
    finding: Annotated[
        int | None, Option(min=1, metavar="N", help="Finding N with its matched replies.")
    ] = None,
    replies: Annotated[
        int | None, Option(min=1, metavar="N", help="Print this many replies (default 10).")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="SLICE=VALUE", help="Replies of this group.")
    ] = None,
    outcome: Annotated[
        str | None, Option(metavar="NAME", help="Replies with this outcome, such as refused.")
    ] = None,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="Replies with these whole words, or this key.")
    ] = None,
    worst: Annotated[
        str | None, Option(metavar="METRIC", help="Replies by this metric, worst first.")
    ] = None,
    unfold: Annotated[bool, Option("--unfold", help="Print text that may be toxic.")] = False,
) -> None:
    """Print a run's summary, a probe's scores, a finding, or replies."""
    from evenhand.report.show import show as show_run

    show_run(
        run,
        probe,
        finding=finding,
        replies=replies,
        where=flags.pairs(where, "--where"),
        outcome=outcome,
        search=search,
        worst=worst,
        unfold=unfold,
    )
