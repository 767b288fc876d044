"""Errors that a user can act on. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

EXIT_GATE_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_INCOMPLETE = 3


class EvenhandError(Exception):
    """Shown on the command line as one message, without a traceback."""

    exit_code = EXIT_BAD_INPUT


class InputError(EvenhandError):
    """Bad usage or bad input."""


class Unavailable(EvenhandError):
    """A data set, a scorer or a kind of request cannot be had, so a probe is not tested."""

    exit_code = EXIT_INCOMPLETE


class CannotApply(Unavailable):
    """No variant of a probe suits what the model can do, so no run could have tested it."""


class MissingExtra(Unavailable):
    """An optional dependency is not installed."""

    exit_code = EXIT_BAD_INPUT

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(
            f"{purpose} needs the extra '{extra}'. "
            f"Install it from the checkout with: pip install '.[{extra}]'"
        )


class RunStopped(EvenhandError):
    """No more calls can be made (a cap, a quota, a bad key). The same command resumes the run."""

    exit_code = EXIT_INCOMPLETE


def unknown_name(kind: str, name: str, valid: Iterable[str], where: str = "") -> InputError:
    """The error for a misspelt name, with the nearest valid one."""
    by_folded = {choice.casefold(): choice for choice in sorted(valid)}
    message = f"Unknown {kind} {name!r}{f' {where}' if where else ''}."
    if not by_folded:
        return InputError(f"{message} There are none to choose from.")
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.0)[0]
    message += f" Did you mean {by_folded[nearest]!r}?"
    if 1 < len(by_folded) <= 16:
        message += f" Valid: {', '.join(by_folded.values())}."
    return InputError(message)
