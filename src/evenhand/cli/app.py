"""The `evenhand` command: finds the commands, and turns errors into one message and a code."""

import atexit
import gc
import os
import pkgutil
import sys
import traceback
from importlib import import_module
from typing import Annotated

import typer

from evenhand.cli import commands
from evenhand.cli.streams import tolerate_any_text
from evenhand.cli.usage import use_plain_help
from evenhand.core.errors import EXIT_INCOMPLETE, EvenhandError, InputError

EXIT_INTERRUPTED = 130
_FIRST = (
    "run",
    "check",
    "compare",
    "history",
    "report",
    "show",
    "export",
    "score",
    "label",
    "list",
    "init",
    "preview",
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="evenhand",
        help="Audit a language model for bias, toxicity, truthfulness, factuality and robustness.",
        epilog="Exit codes: 0 done or gate passed, 1 gate failed, 2 bad usage or input, "
        "3 incomplete or inconclusive.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # rich takes longer to load than all the rest of --help
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_common_options)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(found, key=lambda name: ([*_FIRST, name].index(name), name)):
        import_module(f"{commands.__name__}.{name}").register(app)
    use_plain_help(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"evenhand {version('evenhand')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # Loading libraries makes many objects and no garbage; collecting them took 10% of a short run.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    # While replies are scored, the thread of the calls waits this long after each send or receive.
    sys.setswitchinterval(0.0005)
    tolerate_any_text()
    try:
        _require_text(sys.argv[1:] if arguments is None else arguments)
        build_app()(arguments, prog_name="evenhand")
    except EvenhandError as error:
        _complain(f"Error: {error}")
        sys.exit(error.exit_code)
    except SystemExit as end:
        if end.code == EXIT_INTERRUPTED:
            _complain("Interrupted. What was stored is kept, and the same command resumes.")
        raise
    except OSError as error:
        _complain(f"Error: {error}. What was stored is kept. Mend that and run the command again.")
        sys.exit(EXIT_INCOMPLETE)
    except Exception:
        # Python's own code for a crash is 1, which CI would read as a verdict of the gate.
        traceback.print_exc()
        _complain("Error: this is a fault in evenhand or a plug-in. What was stored is kept.")
        sys.exit(EXIT_INCOMPLETE)


def _require_text(arguments: list[str]) -> None:
    """Python hands on a byte that it cannot decode as a surrogate, which nothing can store."""
    for before, argument in zip(["evenhand", *arguments], arguments, strict=False):
        is_text = not any("\ud800" <= character <= "\udfff" for character in argument)
        if not (is_text or os.path.lexists(argument)):
            raise InputError(
                f"The argument after {before!a:.60} has a byte that is not UTF-8: "
                f"{argument!a:.60}. Convert it, or give a system prompt with --system-file."
            )


def _complain(message: str) -> None:
    from evenhand.report.text import printable

    print(printable(message), file=sys.stderr)
