import atexit
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from evenhand.cli import flags
from evenhand.cli.printing import say
from evenhand.core.errors import EXIT_INCOMPLETE, InputError


def register(app: Typer) -> None:
    app.command()(doctor)


def doctor(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="BACKEND:NAME. Without it no model is called.")
    ] = None,
    base_url: flags.BaseUrl = None,
    model_option: flags.ModelOption = None,
    data_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Look for data sets here, not in the cache.")
    ] = None,
    timeout: Annotated[
        int, Option(min=1, max=3600, metavar="SECONDS", help="Stop waiting after this long.")
    ] = 50,
    plugin: flags.Plugin = None,
) -> None:
    """Say what will work on this machine and with this model. Exit code 3 if a run would not."""
    from evenhand.api.doctor.examine import examine

    options = flags.pairs(model_option, "--model-option")
    if model is None and (base_url or options):
        raise InputError("--base-url and --model-option need a model: evenhand doctor MODEL.")
    flags.load_plugins(plugin)
    states: Counter[str] = Counter()
    for each in examine(model, base_url, options, data_dir, timeout):
        states[each.state] += 1
        say(f"{each.state.upper():<4}  {each.topic:<17}  {each.found}")
        if each.fix:
            say(f"{'':<25}Fix: {each.fix}")
    say(f"\nFailed: {states['fail']}. Notes: {states['note']}.")
    if model is None:
        say("No model was called. To try one: evenhand doctor MODEL")
    code = EXIT_INCOMPLETE if states["fail"] else 0
    atexit.register(_leave_a_busy_model, code)
    raise Exit(code)


def _leave_a_busy_model(code: int) -> None:
    """A thread that is inside torch when Python ends would abort the process."""
    from evenhand.api.doctor.diagnosis import is_left_behind

    if is_left_behind():
        sys.stdout.flush()
        os._exit(code)
