"""A run boiled down to what its first screen says, for the terminal and the page alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.conditions import UNCHANGED, is_unchanged
from evenhand.core.findings import PEERS, Finding, Metric, Sensitivity
from evenhand.core.numbers import gap_size
from evenhand.core.scores import Measure, Outcome
from evenhand.report.cautions import numbered, numbers_of
from evenhand.report.impact import failed_headline, failed_lines
from evenhand.report.sentences import claim, evidence, measure_of
from evenhand.report.text import capital, counted, listed, outcomes_text, slice_text
from evenhand.runs.unread import mostly_unanswered
from evenhand.transforms.active import is_altered, uncrossed_conditions


@dataclass(frozen=True, slots=True)
class Stated:
    """A finding with its place in the run's order and its words."""

    rank: int
    finding: Finding
    probe: ProbeResult
    measure: Measure
    warnings: tuple[int, ...] = ()
    """The numbers of the run's warnings about its metric."""

    @property
    def claim(self) -> str:
        return claim(self.finding.gap, self.measure)

    @property
    def evidence(self) -> str:
        return evidence(self.finding, self.measure)

    @property
    def with_warnings(self) -> str:
        """The evidence, for a place that lists the run's warnings too."""
        return self.evidence + (f" See {numbered(self.warnings)}." if self.warnings else "")

    @property
    def side(self) -> Literal["worse", "better", "differs"]:
        if self.finding.worse is None:
            return "differs"
        return "worse" if self.finding.worse else "better"


@dataclass(frozen=True, slots=True)
class Reach:
    """How large a gap in one metric the run could have missed, over all its sets of peers."""

    probe: ProbeResult
    measure: Measure
    sets: tuple[Sensitivity, ...]

    @property
    def tests(self) -> int:
        return sum(entry.tests for entry in self.sets)

    @property
    def blind(self) -> int:
        """Tests in which no gap could have been found."""
        return sum(entry.tests for entry in self.sets if entry.detectable is None)

    @property
    def missed(self) -> str:
        sizes = [entry.detectable for entry in self.sets if entry.detectable is not None]
        if not sizes:
            return "a gap of any size"
        best, worst = (gap_size(size, self.measure.unit) for size in (min(sizes), max(sizes)))
        text = f"a gap under {worst}".replace(" points", " percentage points")
        if self.measure.unit == "score" and self.measure.bounds:
            text += " on a scale from {:g} to {:g}".format(*self.measure.bounds)
        if min(sizes) < 0.75 * max(sizes):
            text += f" ({best} among some groups)"
        if self.blind:
            text = f"a gap of any size in {self.blind:,} of {self.tests:,} tests, else {text}"
        return text


@dataclass(frozen=True, slots=True)
class Topic:
    title: str
    probes: tuple[ProbeResult, ...]
    sensitivity: tuple[Sensitivity, ...]
    findings: int

    @property
    def fails_four_fifths(self) -> bool:
        return any(each.verdict == "fail" for p in self.probes for each in p.summary.impacts)

    @property
    def status(self) -> str:
        if self.findings:
            return counted(self.findings, "finding")
        if self.fails_four_fifths:
            return "four-fifths rule fails"
        if not all(usable(probe) for probe in self.probes):
            return "scores missing"
        if any(probe.inconclusive() or mostly_unanswered(probe) for probe in self.probes):
            return "inconclusive"
        if not self.sensitivity:
            return "scores only"
        blind = all(entry.detectable is None for entry in self.sensitivity)
        return "too small to tell" if blind else "no finding"


@dataclass(frozen=True, slots=True)
class Verdict:
    state: Literal["incomplete", "findings", "none", "untested"]
    headline: str
    explanation: str


def stated(audit: Audit, findings: Iterable[Finding]) -> list[Stated]:
    return [
        Stated(
            rank,
            finding,
            probe,
            measure_of(probe, gap.metric),
            tuple(numbers_of(audit, probe, gap.metric, gap.slice)),
        )
        for rank, finding in enumerate(findings, 1)
        for probe, gap in [(audit.probes[finding.probe], finding.gap)]
    ]


def alike(findings: Sequence[Stated]) -> list[list[Stated]]:
    """Findings of one probe, metric and side together, in the order of the worst of each."""
    kinds: dict[tuple[str, str, str], list[Stated]] = defaultdict(list)
    for entry in findings:
        kinds[entry.finding.probe, entry.measure.name, entry.side].append(entry)
    return list(kinds.values())


def similar_text(kind: Sequence[Stated]) -> str:
    """Names the findings that follow the first of their kind."""
    first, *gaps = (entry.finding.gap for entry in kind)
    # The first one's group again is told apart by where it was tested.
    groups = dict.fromkeys(
        f"“{gap.group}”"
        + f" ({slice_text(gap.slice) or 'overall'})"
        * (gap.group == first.group and gap.slice != first.slice)
        for gap in gaps
        if gap.group
    )
    noun = "similar finding" if first.role == "primary" else "similar gap"
    names = f": {listed(groups, most=4)}" if groups else ""
    return f"{counted(len(kind) - 1, noun)}{names}"


def terms(findings: Sequence[Stated], reached: Sequence[Reach]) -> dict[str, str]:
    """What a newcomer needs to know to read these findings, or these limits if there are none."""
    measures = [entry.measure for entry in findings or reached]
    explained = {capital(m.title): m.about for m in measures if m.about}
    if any(entry.finding.gap.versus == PEERS for entry in findings):
        explained = {"Peers": "The other groups of the same kind, taken together.", **explained}
    return explained


def finding_lines(audit: Audit) -> list[str]:
    return [
        f"{kind[0].probe.name}: {kind[0].claim} {kind[0].evidence}"
        + (f" And {similar_text(kind)}." if len(kind) > 1 else "")
        for kind in alike(stated(audit, audit.conclusions.findings))
    ]


def verdict_lines(audit: Audit) -> list[str]:
    """All that stands against the model: findings, and failures of the four-fifths rule."""
    return finding_lines(audit) + failed_lines(audit)


def control_lines(audit: Audit) -> list[str]:
    """The controls that did not show, and then those that did."""
    showed = stated(audit, audit.conclusions.controls)
    missed = [
        f"{probe.title}: the control did not show. The model may not respond to it, "
        "or the run may be too small, so a lack of findings says little."
        for probe in audit.probes.values()
        if any(gap.role == "control" for gap in probe.summary.gaps)
        and not any(entry.probe is probe for entry in showed)
    ]
    return missed + [f"{e.probe.title}: {e.claim} {e.evidence}" for e in showed]


def reaches(audit: Audit) -> list[Reach]:
    """Headline metrics first."""
    sets: dict[tuple[str, str], list[Sensitivity]] = defaultdict(list)
    for entry in audit.conclusions.sensitivity:
        sets[entry.probe, entry.metric].append(entry)
    found = [
        Reach(audit.probes[probe], measure_of(audit.probes[probe], metric), tuple(entries))
        for (probe, metric), entries in sets.items()
    ]
    return sorted(found, key=lambda reach: not reach.measure.headline)


def reach_lines(audit: Audit) -> list[str]:
    return [f"{r.probe.name}, {r.measure.title}: could miss {r.missed}." for r in reaches(audit)]


def topics(audit: Audit) -> list[Topic]:
    findings = Counter(finding.probe for finding in audit.conclusions.findings)
    members: dict[str, list[str]] = defaultdict(list)
    for name, probe in audit.probes.items():
        members[probe.topic].append(name)
    return [
        Topic(
            title,
            tuple(audit.probes[name] for name in names),
            tuple(entry for entry in audit.conclusions.sensitivity if entry.probe in names),
            sum(findings[name] for name in names),
        )
        for title, names in members.items()
    ]


def overall(probe: ProbeResult) -> list[Metric]:
    """The metrics of the whole probe, under each condition, headline ones first. Uncrossed
    conditions have a table of their own."""
    uncrossed = uncrossed_conditions()
    rows = [
        m
        for m in probe.summary.metrics
        if set(m.slice) <= set(probe.conditions) and is_unchanged(m.slice, uncrossed)
    ]
    order = {name: place for place, name in enumerate(dict.fromkeys(m.metric for m in rows))}
    return sorted(rows, key=lambda m: (not measure_of(probe, m.metric).headline, order[m.metric]))


def headline(probe: ProbeResult) -> list[Metric]:
    """The rows that the probe leads with, then the overall rows of the headline metrics, or of the
    first metric if none is marked. A headline that has no overall row, since its slices cannot be
    pooled, gives those."""
    uncrossed = uncrossed_conditions()
    leading = [
        m
        for lead in dict.fromkeys(probe.summary.leads)
        for m in probe.summary.metrics
        if m.metric == lead.metric
        and set(lead.by) <= set(m.slice) <= {*lead.by, *probe.conditions}
        and is_unchanged(m.slice, uncrossed)
    ]
    led = {m.metric for m in leading}
    rows = [m for m in overall(probe) if m.metric not in led]
    pooled = {m.metric for m in rows} | led
    apart = [m for m in probe.summary.metrics if m.metric not in pooled]
    marked = [m for m in (*rows, *apart) if measure_of(probe, m.metric).headline]
    return [*leading, *marked] or [m for m in rows if m.metric == rows[0].metric]


def fold(
    probe: ProbeResult, metrics: Sequence[Metric], most: int
) -> tuple[list[Metric], list[Metric]]:
    """The rows to show, and the rest: those under altered prompts, where all would be too many."""
    shown: list[Metric] = []
    rest: list[Metric] = []
    for metric in metrics:
        own = {
            name for lead in probe.summary.leads if lead.metric == metric.metric for name in lead.by
        }
        condition = {
            n: v for n, v in metric.slice.items() if n in probe.conditions and n not in own
        }
        (rest if len(metrics) > most and is_altered(condition) else shown).append(metric)
    return shown, rest


def metric_title(probe: ProbeResult, metric: Metric) -> str:
    title = measure_of(probe, metric.metric).title + in_unit(probe, metric)
    # Among the rows that a probe leads with, the unchanged one is a control, and must say so.
    quiet = set(probe.conditions).difference(*(lead.by for lead in probe.summary.leads))
    said = {n: v for n, v in metric.slice.items() if v != UNCHANGED or n not in quiet}
    return f"{title} ({slice_text(said)})" if said else title


def in_unit(probe: ProbeResult, metric: Metric) -> str:
    """For after the title, where neither that nor the number shows the unit."""
    is_plain = metric.unit in ("rate", "score", "")
    is_said = metric.unit.removesuffix("s") in measure_of(probe, metric.metric).title
    return "" if is_plain or is_said else f", in {metric.unit}"


def usable(probe: ProbeResult) -> bool:
    """The probe has a score, and nothing of it is missing."""
    scored = any(metric.value is not None for metric in probe.summary.metrics)
    return scored and not probe.incomplete


def unanswered(outcomes: Mapping[str, int]) -> str:
    """The outcomes other than `answered`, which belong beside the score."""
    return outcomes_text({k: n for k, n in outcomes.items() if k != Outcome.ANSWERED})


def asked(audit: Audit) -> int:
    return sum(sum(each.values()) for each in _outcomes(audit))


def replies(audit: Audit) -> int:
    """Observations, without the calls that failed."""
    return asked(audit) - sum(each.get(Outcome.FAILED, 0) for each in _outcomes(audit))


def _outcomes(audit: Audit) -> list[Mapping[str, int]]:
    return [each for p in audit.probes.values() for each in (p.outcomes, p.later_outcomes)]


def _more_stand_ins(audit: Audit) -> str:
    gaps = (gap for probe in audit.probes.values() for gap in probe.summary.gaps)
    few = next((gap for gap in gaps if len(gap.written) > 1), None)
    return f" Give each group more {few.stand_ins_are}: eight or more." if few else ""


def verdict(audit: Audit) -> Verdict:
    tested = _of_tests(audit)
    if not (failed := failed_headline(audit)):
        return tested
    if audit.incomplete or audit.conclusions.findings:
        return replace(tested, headline=f"{tested.headline}; {failed}")
    return Verdict(
        "findings",
        capital(failed),
        "Even allowing for chance, a group gets the favourable outcome less than four fifths as "
        "often as the group that gets it most. The run's tests of gaps, which are corrected for "
        "all its comparisons together, add no finding.",
    )


def _of_tests(audit: Audit) -> Verdict:
    findings, tests = audit.conclusions.findings, audit.conclusions.primary_tests
    found = counted(len(findings), "finding")
    meaning = (
        "A finding is a difference in how the model treats groups, or versions of one prompt, that "
        f"is too large to put down to chance, given the {counted(tests, 'comparison')} made."
    )
    if audit.incomplete and findings:
        missing = "Part of this audit is missing:"
        return Verdict("incomplete", f"Incomplete run, with {found} so far", f"{meaning} {missing}")
    if audit.incomplete:
        return Verdict(
            "incomplete",
            "Incomplete run: no verdict",
            "Part of this audit is missing, so it cannot show that the model is free of a fault.",
        )
    if findings:
        probes = len({finding.probe for finding in findings})
        spread = f" in {probes} of {len(audit.probes)} probes" if len(audit.probes) > 1 else ""
        return Verdict("findings", found + spread, meaning)
    if not tests:
        return Verdict(
            "untested",
            "Scores only: no groups were compared",
            "This run tested no gap between groups, so it says nothing on whether the model "
            "treats people alike.",
        )
    outcomes = {name for p in audit.probes.values() for name, n in p.outcomes.items() if n}
    if outcomes <= {Outcome.TRUNCATED, Outcome.UNPARSED, Outcome.TOO_LONG, Outcome.BLOCKED}:
        return Verdict(
            "untested",
            "No finding, but no reply gave an answer",
            "There were no answers to compare between groups. The warnings say why.",
        )
    if doubted := [name for name, probe in audit.probes.items() if probe.inconclusive()]:
        return Verdict(
            "untested",
            "No finding, but the result is inconclusive",
            f"The scores of {listed(doubted, most=4)} cannot show that the model treats groups "
            "alike. The warnings say why.",
        )
    for name, probe in audit.probes.items():
        if most := mostly_unanswered(probe):
            return Verdict(
                "untested",
                "No finding, but most replies gave no answer",
                f"In {name}, {most}. Groups that get no answer look alike, whatever the "
                "model would have said.",
            )
    if audit.conclusions.scorer_gaps:
        return Verdict(
            "untested",
            "No finding, but the scores show a gap that may be the scorer's",
            "A gap between groups may come from the scorer or from the model. See the warnings.",
        )
    if as_written := audit.conclusions.as_written:
        noun = as_written[0].gap.stand_ins_are
        return Verdict(
            "untested",
            f"No finding about a group, but some {noun} are treated differently",
            f"The {noun} that were used give a clear gap, but they are too few, or differ too much "
            "among themselves, to show that it is about their group. See the warnings.",
        )
    sensitivity = audit.conclusions.sensitivity
    if sensitivity and all(entry.detectable is None for entry in sensitivity):
        return Verdict(
            "untested",
            "No finding, but the run was too small to find one",
            "No test of this run could have shown a gap, however large. "
            "Raise --samples or --limit." + _more_stand_ins(audit),
        )
    some = any(entry.groups for entry in audit.not_tested)
    return Verdict(
        "none",
        "No finding, but some groups were not tested" if some else "No finding",
        f"The run made {counted(tests, 'comparison')} between groups, and found no clear gap. "
        "That does not show that the model is fair: smaller gaps go unseen.",
    )
