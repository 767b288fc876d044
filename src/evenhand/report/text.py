"""Names and other text as people read them, the same in the terminal, on pages and in papers."""

import re
from collections.abc import Iterable, Mapping

from evenhand.core.conditions import UNCHANGED
from evenhand.core.numbers import counted as counted

# Control codes drive a terminal, direction overrides reorder the text around them, and lone
# surrogates and non-characters cannot be written as UTF-8 or XML.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_SYMBOL = re.compile("[α-ωµ](?![α-ωά-ώ])|[np]( =|$)")


def printable(text: str) -> str:
    """The text with control codes written out, as in `\\x1b`. Line breaks and tabs stay."""
    return _UNPRINTABLE.sub(_written_out, text.replace("\r\n", "\n"))


def _written_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def one_line(text: str, most: int | None = None) -> str:
    """Printable, without line breaks, and ending in an ellipsis if longer than `most`."""
    line = " ".join(printable(text).split())
    return line if most is None or len(line) <= most else line[: most - 1].rstrip() + "…"


def capital(text: str) -> str:
    """A symbol keeps its case: the capital of μ would read as M, and N is not n."""
    return text if _SYMBOL.match(text) else text[:1].upper() + text[1:]


def listed(words: Iterable[str], most: int | None = None) -> str:
    """`a, b and c`, or `a, b and 4 more`."""
    names = list(words)
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def slice_text(values: Mapping[str, str]) -> str:
    # Commands import this module to print an error, which must not wait for the statistics.
    from evenhand.transforms.active import uncrossed_conditions

    unsaid = [(name, UNCHANGED) for name in uncrossed_conditions()]
    shown = (entry for entry in values.items() if entry not in unsaid)
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in shown)


def outcomes_text(outcomes: Mapping[str, int]) -> str:
    by_count = sorted(outcomes.items(), key=lambda entry: -entry[1])
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in by_count if count)
