"""How large a figure is, on a screen or in print, and how much text fits in it."""

import textwrap
import unicodedata
from dataclasses import dataclass

from evenhand.report.text import one_line

LINE = 12.0
INK, MUTED = "#1c2330", "#5b6575"
POINTS_PER_MM = 72 / 25.4
_PRINT_SCALE = 0.8


@dataclass(frozen=True, slots=True)
class Size:
    """Figures are laid out in units in which their type is 9 or 10 high."""

    width: float = 380.0
    scale: float = 1.0
    """Points for each unit."""
    label_lines: int = 3

    @classmethod
    def in_print(cls, millimetres: float) -> "Size":
        """With type of 7 to 8 points, as journals ask."""
        return cls(millimetres * POINTS_PER_MM / _PRINT_SCALE, _PRINT_SCALE, label_lines=8)

    @property
    def label_width(self) -> float:
        return max(self.width * 0.337, min(128.0, self.width * 0.42))

    def label(self, text: str) -> list[str]:
        return wrapped(text, self.label_width, self.label_lines)

    def inches(self, units: float) -> float:
        return units * self.scale / 72


SCREEN = Size()
"""Narrow, so that its text can be read on a phone."""


def text_width(text: str) -> float:
    return sum(10.0 if unicodedata.east_asian_width(c) in "WF" else 5.9 for c in text)


def wrapped(label: str, width: float, most_lines: int = 3) -> list[str]:
    text = one_line(label, 200)
    per_line = max(4, int(width * len(text) / text_width(text))) if text else 1
    lines = textwrap.wrap(text, per_line) or [""]
    if len(lines) > most_lines:
        # Names often differ only at their end.
        lines = [*lines[: most_lines - 1], "…" + text[1 - per_line :]]
    return lines
