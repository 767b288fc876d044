"""The page of one run."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.audit import Audit
from evenhand.core.summary import Chart
from evenhand.report import (
    cautions,
    first_screen,
    impact,
    metric_tables,
    overview,
    protocol,
    published,
    sentences,
)
from evenhand.report.html import render
from evenhand.report.items import Reader, Shown
from evenhand.report.labels import STANDINGS, checked_scorers
from evenhand.report.listing import listing
from evenhand.report.overview import Stated
from evenhand.report.unseen import cuts_table, missing_lines, not_tested_lines
from evenhand.runs.results import Results

_ROOM_FOR_TEXTS = 4_000_000
_KINDS_UNFOLDED = 4
_FINDINGS_OF_A_KIND = 40
_MOST_KINDS = 100
_MATCHED_ROWS, _EXHIBIT_ROWS, _SIDE_BY_SIDE = 3, 12, 6


@dataclass(frozen=True, slots=True)
class FindingCard:
    """A finding with the replies that show it."""

    stated: Stated
    matched: list[list[Shown]]

    @property
    def bars(self) -> list[tuple[str, float, float]]:
        """The name, value and relative length of both sides, where bars from 0 can show them."""
        gap = self.stated.finding.gap
        ours, theirs = gap.group_value, gap.versus_value
        if ours is None or theirs is None or min(ours, theirs) < 0 or ours == theirs:
            return []
        longest = max(ours, theirs)
        return [
            (gap.group or "model", ours, ours / longest),
            (gap.versus, theirs, theirs / longest),
        ]


@dataclass(frozen=True, slots=True)
class SimilarFindings:
    """The worst of several findings that are alike, and the others."""

    first: FindingCard
    similar: list[FindingCard]
    similar_text: str
    left_out: int


def run_page(results: Results) -> str:
    audit = results.audit
    conclusions, reaches = audit.conclusions, overview.reaches(audit)
    # Findings, exhibits and the list each get what the ones before them left of their share.
    reader = Reader(results, _ROOM_FOR_TEXTS // 3)
    stated = overview.stated(audit, conclusions.findings)
    findings = _kinds(stated, reader)
    scorer_gaps = _kinds(overview.stated(audit, conclusions.scorer_gaps), reader)
    reader.room += _ROOM_FOR_TEXTS // 3
    exhibits = {
        name: [
            (exhibit, reader.rows(name, _trimmed(exhibit.rows, _EXHIBIT_ROWS)))
            for exhibit in probe.summary.exhibits
            if exhibit.rows
        ]
        for name, probe in audit.probes.items()
    }
    reader.room += _ROOM_FOR_TEXTS // 3
    return render(
        "run.html",
        audit=audit,
        verdict=overview.verdict(audit),
        for_whom=first_screen.for_whom(audit),
        panels=first_screen.panels(audit),
        also_measured=first_screen.also_measured(audit),
        findings=findings,
        unfolded=_KINDS_UNFOLDED,
        # With findings in many probes, replies would push all but one off the first screen.
        replies_open=len({kind.first.stated.finding.probe for kind in findings}) <= 2,
        terms=overview.terms(
            [kind.first.stated for kind in findings[:_KINDS_UNFOLDED]], reaches[:3]
        ),
        scorer_gaps=scorer_gaps,
        lead_chart=None if findings else _lead_chart(audit),
        controls=overview.control_lines(audit),
        reaches=reaches,
        topics=overview.topics(audit),
        warnings=audit.warnings,
        exhibits=exhibits,
        checked=checked_scorers(results, rows=150, replies=50, length=600),
        standings=STANDINGS,
        cuts=cuts_table({"": audit}),
        listing=listing(results, stated, reader),
        not_tested=not_tested_lines(audit),
        missing=missing_lines(audit),
        anchors={name: f"probe-{place}" for place, name in enumerate(audit.probes, 1)},
        cautions=cautions,
        impact=impact,
        overview=overview,
        protocol=protocol,
        published=published,
        sentences=sentences,
        tables=metric_tables,
    )


def _lead_chart(audit: Audit) -> Chart | None:
    """With one probe and no finding, its first chart shows best what was found."""
    charts = (chart for probe in audit.probes.values() for chart in probe.summary.charts)
    return next((c for c in charts if not c.folded), None) if len(audit.probes) == 1 else None


def _trimmed(rows: Sequence[Sequence[str]], most: int) -> list[Sequence[str]]:
    return [row[:_SIDE_BY_SIDE] for row in rows[:most]]


def _kinds(findings: Sequence[Stated], reader: Reader) -> list[SimilarFindings]:
    def card(entry: Stated) -> FindingCard:
        examples = _trimmed(entry.finding.gap.examples, _MATCHED_ROWS)
        return FindingCard(entry, reader.rows(entry.finding.probe, examples))

    kinds = overview.alike(findings)[:_MOST_KINDS]
    # The first of every kind gets its replies before any of the similar ones does.
    firsts = [card(kind[0]) for kind in kinds]
    return [
        SimilarFindings(
            first,
            [card(entry) for entry in kind[1:_FINDINGS_OF_A_KIND]],
            overview.similar_text(kind),
            len(kind[_FINDINGS_OF_A_KIND:]),
        )
        for first, kind in zip(firsts, kinds, strict=True)
    ]
