import shlex
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from evenhand.cli import flags
from evenhand.core.numbers import counted


def register(app: Typer) -> None:
    app.command()(draft)


def draft(
    system_file: Annotated[Path, Option(metavar="FILE", help="The application's system prompt.")],
    with_: Annotated[str, Option("--with", metavar="MODEL", help="The model that writes.")],
    rows: Annotated[int, Option(min=1, max=2000, metavar="N", help="Requests to write.")] = 40,
    out: Annotated[
        Path, Option(metavar="FILE", help="The table. The probe file is written beside it.")
    ] = Path("requests.csv"),
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives other rows.")] = 0,
    max_tokens: Annotated[int, Option(min=1, metavar="N", help="The longest reply.")] = 400,
    force: Annotated[bool, Option("--force", help="Replace the files if they exist.")] = False,
    base_url: flags.BaseUrl = None,
    model_option: flags.ModelOption = None,
    concurrency: flags.Concurrency = None,
    max_calls: flags.MaxCalls = None,
    max_cost: flags.MaxCost = None,
    plugin: flags.Plugin = None,
) -> None:
    """Have a model write test requests for a system prompt, and a probe file for them."""
    from evenhand.api import drafts
    from evenhand.calling.backend import with_options
    from evenhand.models.base import open_model
    from evenhand.report.console import ConsoleProgress, console
    from evenhand.report.text import printable
    from evenhand.runs.run import RunSettings

    flags.load_plugins(plugin)
    system = flags.system_prompt("", system_file)
    table, probe_file = files = drafts.draft_files(out, force)
    name, options = with_options(with_)
    model = open_model(name, base_url, options | flags.pairs(model_option, "--model-option"))
    settings = RunSettings(seed, concurrency=concurrency, max_calls=max_calls, max_cost=max_cost)
    progress = ConsoleProgress()
    progress.say(f"Asking for topics, and then for {counted(rows, 'request')}.")
    drafted = drafts.draft(model, system, files, rows, max_tokens, settings, progress)
    count = len(drafted.requests)
    if count < rows:
        progress.warn(f"Only {count:,} of {rows:,} requests are usable. Try a larger model.")
    probe, system_name = shlex.quote(str(probe_file)), shlex.quote(str(system_file))
    for line in (
        *([f"Left out: {drafts.dropped(drafted)}."] if drafted.dropped else []),
        f"Wrote {count:,} model-written requests to {table}, and {probe_file}. Read both, then:",
        f"  evenhand preview {probe}",
        f"  evenhand run MODEL {probe} --system-file {system_name}",
    ):
        console().print(printable(line), soft_wrap=True)
