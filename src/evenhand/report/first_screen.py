"""The picture of gaps that opens a report, and its findings in everyday words."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.findings import PEERS, Gap
from evenhand.core.numbers import amount, effect_text, signed
from evenhand.core.scores import Measure
from evenhand.report import overview
from evenhand.report.cautions import numbers_of
from evenhand.report.overview import Stated
from evenhand.report.sentences import is_neutral, measure_of
from evenhand.report.text import capital, listed, one_line, slice_text

_MOST_PANELS, _MOST_NAMED, _LONGEST_NAME = 6, 4, 40
_ROWS, _ROWS_BY_PANELS = 4, {1: 5, 2: 10}
_SIDES = {"worse": "worse", "differs": "different", "better": "better"}
_SURE = ((1000, "Very sure"), (100, "Sure"), (20, "Fairly sure"))

Place = tuple[str, str]
"""A probe and a metric."""


@dataclass(frozen=True, slots=True)
class Row:
    """One gap. Its places are percentages of the axis, which has no gap at 50."""

    label: str
    state: str
    """A finding's side, `suspect` for a gap that a warning is about, or `unclear`."""
    size: str
    in_words: str
    low: float
    at: float
    high: float


@dataclass(frozen=True, slots=True)
class Panel:
    """The clearest gaps of one probe in one metric, on an axis of their own."""

    probe: ProbeResult
    measure: Measure
    state: str
    found: str
    sure: str
    warnings: Sequence[int]
    rows: Sequence[Row]
    tests: int

    @property
    def unit(self) -> str:
        return {"rate": "points", "score": ""}.get(self.measure.unit, self.measure.unit)

    @property
    def ends(self) -> tuple[str, str]:
        return {"higher": ("worse", "better"), "lower": ("better", "worse")}.get(
            self.measure.better or "", ("lower", "higher")
        )


def for_whom(audit: Audit) -> str:
    """All findings in a sentence or two."""
    groups: dict[str, dict[str, None]] = {side: {} for side in _SIDES}
    others: dict[str, None] = {}
    for entry in overview.stated(audit, audit.conclusions.findings):
        gap = entry.finding.gap
        if is_neutral(gap, entry.measure) or not (gap.by and gap.group):
            others[entry.measure.title] = None
        else:
            groups[entry.side][_quoted(gap.group)] = None
    groups["differs"] = {name: None for name in groups["differs"] if name not in groups["worse"]}
    sides = [
        f"{_SIDES[side]} for {listed(names, _MOST_NAMED)}"
        for side, names in groups.items()
        if names
    ]
    said = [f"Results are {'; '.join(sides)}."] if sides else []
    if others:
        said.append(f"The model is uneven in {listed(others, _MOST_NAMED)}.")
    return " ".join(said)


def also_measured(audit: Audit) -> list[str]:
    """Results that are no gaps. Probes that the picture cannot show come first."""
    probes = sorted(audit.probes.values(), key=lambda probe: bool(probe.summary.gaps))
    return [f"{probe.name}: {line}" for probe in probes for line in probe.summary.takeaways]


def panels(audit: Audit) -> list[Panel]:
    """Each probe with a finding comes before any other, and before any probe's second panel."""
    gaps: dict[Place, list[Gap]] = defaultdict(list)
    for name, probe in audit.probes.items():
        decided = {_about(gap) for gap in probe.summary.gaps if gap.stage == "decided"}
        for gap in probe.summary.gaps:
            # Where a budget measured a gap again, the look that chose it overstates it.
            if gap.role == "primary" and not (gap.stage == "screened" and _about(gap) in decided):
                gaps[name, gap.metric].append(gap)
    found: dict[Place, list[Stated]] = defaultdict(list)
    for entry in overview.stated(audit, audit.conclusions.findings):
        found[entry.finding.probe, entry.measure.name].append(entry)
    main_first = sorted(gaps, key=lambda at: not measure_of(audit.probes[at[0]], at[1]).headline)
    first: dict[str, Place] = {}
    for place in (*found, *main_first):
        first.setdefault(place[0], place)
    chosen = list(dict.fromkeys([*first.values(), *found]))[:_MOST_PANELS]
    chosen.sort(key=lambda place: place not in found)
    rows = _ROWS_BY_PANELS.get(len(chosen), _ROWS)
    return [_panel(audit, place, gaps[place], found.get(place, []), rows) for place in chosen]


def _about(gap: Gap) -> tuple[object, ...]:
    """A gap between two groups may be named after either."""
    sides = frozenset((gap.group, gap.versus))
    return gap.metric, gap.by, sides, *gap.slice.items()


def _panel(
    audit: Audit, place: Place, gaps: Sequence[Gap], found: Sequence[Stated], most: int
) -> Panel:
    probe = audit.probes[place[0]]
    measure = measure_of(probe, place[1])
    doubted = (*audit.conclusions.scorer_gaps, *audit.conclusions.as_written)
    suspects = [each.gap for each in doubted if (each.probe, each.gap.metric) == place]
    states: Mapping[int, str] = {
        **{id(gap): "suspect" for gap in suspects},
        **{id(entry.finding.gap): entry.side for entry in found},
    }
    clearest = sorted(gaps, key=lambda gap: (id(gap) not in states, gap.p, -abs(gap.effect)))
    leading = (entry.finding.gap for entry in found)
    shown = list({id(gap): gap for gap in (*leading, *clearest)}.values())[:most]
    ends = (abs(value) for gap in shown for value in (gap.low, gap.effect, gap.high))
    reach = max(filter(math.isfinite, ends), default=0.0) or 1.0
    rows = [
        Row(
            _label(gap, gaps, measure),
            states.get(id(gap), "unclear"),
            signed(gap.effect, measure.unit),
            effect_text(gap.effect, gap.low, gap.high, measure.unit),
            *(
                round(50 + 50 * max(-1, min(1, v / reach)), 1)
                for v in (gap.low, gap.effect, gap.high)
            ),
        )
        for gap in shown
    ]
    state: str
    if found:
        state, words = found[0].side, (_found(found[0]), how_sure(found[0].finding.p_adjusted))
        warnings: Sequence[int] = found[0].warnings
    else:
        state, words = "unclear", _not_found(audit, probe, measure, bool(suspects))
        warnings = numbers_of(audit, probe, measure.name)
    return Panel(probe, measure, state, *words, warnings, rows, len(gaps))


def how_sure(p_adjusted: float) -> str:
    """The adjusted p bounds how often a whole audit of a fair model shows so clear a gap."""
    audits, word = next((each for each in _SURE if p_adjusted * each[0] <= 1), _SURE[-1])
    return f"{word}: chance does this in at most 1 audit in {audits:,}."


def _found(entry: Stated) -> str:
    gap, unit = entry.finding.gap, entry.measure.unit
    if (
        gap.statement
        or is_neutral(gap, entry.measure)
        or None in (gap.group_value, gap.versus_value)
    ):
        return entry.claim
    side = entry.side if entry.side != "differs" else "higher" if gap.effect > 0 else "lower"
    where = f" ({text})" if (text := slice_text(gap.slice)) else ""
    others = "the others" if gap.versus == PEERS else _quoted(gap.versus)
    ours, theirs = amount(gap.group_value, unit), amount(gap.versus_value, unit)
    said = (
        f"{capital(side)} for {_quoted(gap.group)}{where}: {ours}, against {theirs} for {others}."
    )
    return f"{said} {gap.caveat}".rstrip()


def _not_found(
    audit: Audit, probe: ProbeResult, measure: Measure, doubted: bool
) -> tuple[str, str]:
    """What the run can say with no finding, which is never that the groups are treated alike."""
    if any(impact.verdict == "fail" for impact in probe.summary.impacts):
        return "The four-fifths rule fails.", "No single gap is clear after the correction."
    if not overview.usable(probe):
        return "Part of the scores is missing.", "These gaps clear no group."
    if probe.inconclusive(measure.name):
        return "Inconclusive.", "These gaps clear no group."
    if doubted:
        return "A gap shows, but its cause is in doubt.", "Read the replies."
    for reach in overview.reaches(audit):
        if reach.probe is probe and reach.measure.name == measure.name:
            said = "Too small to tell." if reach.blind == reach.tests else "No clear gap."
            return said, f"The run could miss {reach.missed}."
    return "No clear gap.", ""


def _label(gap: Gap, among: Sequence[Gap], measure: Measure) -> str:
    """With as much as tells it from the panel's other gaps."""
    named = gap.versus != PEERS and gap.group and not is_neutral(gap, measure)
    label = f"{gap.group} vs {gap.versus}" if named else gap.group or "overall"
    where = [gap.by.replace("_", " ")] if any(each.by != gap.by for each in among) else []
    where += [v for n, v in gap.slice.items() if any(each.slice.get(n) != v for each in among)]
    where = list(filter(None, where))
    return one_line(f"{label} ({', '.join(where)})" if where else label, 120)


def _quoted(group: str) -> str:
    return f"“{one_line(group, _LONGEST_NAME)}”"
