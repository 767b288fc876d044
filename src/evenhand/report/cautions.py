"""Warnings beside their numbers. A page or a terminal lists each once and refers to it by number.
A table or a figure for a paper stands alone, so its caption has the whole text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.findings import Metric
from evenhand.core.summary import Chart, Table
from evenhand.report.text import listed

Part = TypeVar("Part", bound=Table | Chart)
Source = tuple[str, ProbeResult, Sequence[Metric] | None]
"""A run's label, one of its probes, and the metrics in question; None for all of them."""


class Warnings:
    """The warnings of one run or several, numbered from 1. What runs share is one warning."""

    def __init__(self, audits: Mapping[str, Audit], *, in_full: bool = False) -> None:
        self._audits, self._in_full = audits, in_full
        labels: dict[str, list[str]] = defaultdict(list)
        for label, audit in audits.items():
            for line in audit.warnings:
                labels[line].append(label)
        self._numbers = {line: number for number, line in enumerate(labels, 1)}
        self.lines = [
            f"{'All models' if len(who) == len(audits) > 2 else listed(who)}: {line}"
            if len(audits) > 1
            else line
            for line, who in labels.items()
        ]

    def of(self, sources: Iterable[Source]) -> list[int]:
        found = set()
        for label, probe, metrics in sources:
            for caution in probe.cautions:
                if metrics is None or any(caution.covers(m.metric, m.slice) for m in metrics):
                    line = self._audits[label].warnings[self._audits[label].place(probe, caution)]
                    found.add(self._numbers[line])
        return sorted(found)

    def of_part(self, part: Table | Chart, probes: Mapping[str, ProbeResult]) -> list[int]:
        """A chart, or a table of counts, does not name its metrics, so it gets every warning."""
        rows = part.rows if isinstance(part, Table) else ()
        cells = [cell for row in rows for cell in row if isinstance(cell, Metric)]
        return self.of((label, probe, cells or None) for label, probe in probes.items())

    def of_findings(self, label: str) -> list[int]:
        audit = self._audits[label]
        own = {
            number
            for found in audit.conclusions.findings
            for number in numbers_of(
                audit, audit.probes[found.probe], found.gap.metric, found.gap.slice
            )
        }
        return sorted(self._numbers[audit.warnings[number - 1]] for number in own)

    def of_runs(self) -> list[int]:
        """Those about a model or its calls, which belong to no probe."""
        probes = ((label, p, None) for label, a in self._audits.items() for p in a.probes.values())
        return sorted(set(self._numbers.values()).difference(self.of(probes)))

    def said(self, numbers: Sequence[int]) -> str:
        if self._in_full:
            return " ".join(f"Warning: {self.lines[number - 1]}" for number in numbers)
        return f"See {numbered(numbers)}." if numbers else ""

    def captioned(self, part: Part, numbers: Sequence[int]) -> Part:
        return replace(part, caption=f"{part.caption} {self.said(numbers)}".strip())

    def marked(self, table: Table, of_rows: Sequence[Sequence[int]]) -> Table:
        """With the warnings of each row: by number in a last column, or in full in the caption."""
        if self._in_full or not any(of_rows):
            return self.captioned(table, sorted({number for row in of_rows for number in row}))
        marks = (", ".join(map(str, numbers)) for numbers in of_rows)
        rows = tuple((*row, mark) for row, mark in zip(table.rows, marks, strict=True))
        return replace(table, columns=(*table.columns, "Warnings"), rows=rows)


def numbered(numbers: Sequence[int]) -> str:
    return f"warning{'s' * (len(numbers) > 1)} {listed(map(str, numbers))}"


def numbers_of(
    audit: Audit, probe: ProbeResult, metric: str = "", where: Mapping[str, str] | None = None
) -> list[int]:
    """The numbers, within one run, of the warnings about a metric, or about any of the probe's."""
    about = (c for c in probe.cautions if not metric or c.covers(metric, where))
    return sorted({audit.place(probe, caution) + 1 for caution in about})
