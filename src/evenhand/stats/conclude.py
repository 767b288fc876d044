"""Corrects the tested gaps of all probes together, and turns them into the run's findings."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.core.audit import ProbeResult
from evenhand.core.findings import ALPHA, Conclusions, Finding, Gap, Role, Sensitivity
from evenhand.core.labels import is_corrected
from evenhand.core.scores import Measure
from evenhand.stats.contrasts import NEUTRAL
from evenhand.stats.power import at_level
from evenhand.stats.tails import Floats, holm

Tested = tuple[str, Gap, Measure]

# Masking has removed a gap when no more than this share of it is left.
_LEFT_AFTER_MASKING = 0.5
# Of the screened tests' part of the level.
_FOR_FRESH = 0.9


def conclude(probes: Mapping[str, ProbeResult]) -> Conclusions:
    """Correct each role's tests across the whole run, and keep the gaps that remain."""
    tested: dict[Role, list[Tested]] = defaultdict(list)
    for name, probe in probes.items():
        measures = {measure.name: measure for measure in probe.summary.measures}
        measures.update(probe.measures)
        for gap in probe.summary.gaps:
            tested[gap.role].append((name, gap, measures[gap.metric]))

    established = _established(tested["primary"])
    explained = tuple(each for each in established if _scorer_explains(each, probes[each.probe]))
    findings = tuple(each for each in established if each not in explained)
    controls = _established(tested["control"])
    confirming = [(probe, gap) for probe, gap, _ in tested["primary"] + tested["control"]]
    found = [(finding.probe, finding.gap) for finding in findings + controls]
    scorer_gaps = explained + tuple(
        warning
        for warning in _established(tested["instrument"])
        if is_corrected(warning.gap.confirmed_by)
        or (
            _share_left(warning, found) <= 0
            and _share_left(warning, confirming) <= _LEFT_AFTER_MASKING
        )
    )
    sensitivity = _sensitivity(tested["primary"])
    as_written = _only_as_written(tested["primary"], established)
    tests = sum(gap.stage != "decided" for _, gap, _ in tested["primary"])
    return Conclusions(tests, findings, controls, scorer_gaps, sensitivity, as_written)


def _is_fresh(gap: Gap) -> bool:
    return bool(gap.stage) and not gap.recurs


def _families(tested: Sequence[Tested]) -> list[tuple[list[int], float]]:
    """The places of the tests that are corrected together, and their part of the level.

    Screened tests hand their part to a budget's last round, whose tests are few, since nothing in
    their replies chose them. A little is kept back for one whose replies turn out to be copies.
    Every other test keeps the part that it has without a budget."""

    def set_of(probe: str, gap: Gap) -> tuple[object, ...]:
        return probe, gap.metric, gap.by, *gap.slice.items()

    first = [(probe, gap) for probe, gap, _ in tested if gap.stage != "decided"]
    screened = [set_of(probe, gap) for probe, gap in first if _is_fresh(gap)]
    share, sets = len(screened) / max(len(first), 1), set(screened)
    ordinary: list[int] = []
    fresh: list[int] = []
    kept_back: list[int] = []
    for at, (probe, gap, _) in enumerate(tested):
        if not gap.stage or set_of(probe, gap) not in sets:
            ordinary.append(at)
        else:
            (fresh if gap.stage == "decided" and not gap.recurs else kept_back).append(at)
    return [
        (ordinary, 1 - share),
        (fresh, share * _FOR_FRESH),
        (kept_back, share * (1 - _FOR_FRESH)),
    ]


def _adjusted(tested: Sequence[Tested], p_values: Sequence[float]) -> Floats:
    p = np.where([gap.stage == "screened" for _, gap, _ in tested], 1.0, p_values)
    adjusted = np.ones(len(tested))
    for places, share in _families(tested):
        if share:
            adjusted[places] = holm(p[places]) / share
    return np.minimum(adjusted, 1.0)


def _only_as_written(tested: Sequence[Tested], findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Gaps that would be findings about these very names, but do not hold across them."""

    def is_found(probe: str, gap: Gap) -> bool:
        """In this slice, or in one that holds it."""
        return any(
            (each.probe, other.metric, other.by, other.group)
            == (probe, gap.metric, gap.by, gap.group)
            and other.slice.items() <= gap.slice.items()
            and other.effect * gap.effect > 0
            for each in findings
            for other in [each.gap]
        )

    adjusted = _adjusted(
        tested, [gap.p if gap.p_as_written is None else gap.p_as_written for _, gap, _ in tested]
    )
    return tuple(
        Finding(probe, gap, float(p), _is_worse(gap, measure))
        for (probe, gap, measure), p in zip(tested, adjusted, strict=True)
        if gap.p_as_written is not None
        and p <= ALPHA
        and not is_found(probe, gap)
        and abs(gap.effect) > measure.negligible
    )


def _established(tested: Sequence[Tested]) -> tuple[Finding, ...]:
    """The gaps that survive the correction, worst first."""
    ranked = []
    adjusted = _adjusted(tested, [gap.p for _, gap, _ in tested])
    for (probe, gap, measure), p in zip(tested, adjusted, strict=True):
        # The test supposes groups alike in every way. The interval does not, and has a veto.
        if p <= ALPHA and abs(gap.effect) > measure.negligible and not gap.low <= 0 <= gap.high:
            worse = _is_worse(gap, measure)
            rank = ({True: 0, None: 1, False: 2}[worse], -_share_of_scale(gap, measure), p)
            ranked.append((rank, Finding(probe, gap, float(p), worse)))
    return tuple(finding for _, finding in sorted(ranked, key=lambda entry: entry[0]))


def _scorer_explains(finding: Finding, probe: ProbeResult) -> bool:
    """A finding must clear the scorer's own gap as it clears zero: by its interval, and by more
    than is negligible."""
    gap = finding.gap
    if gap.own_gap is None:
        return False
    own, least = abs(gap.own_gap), min(abs(gap.low), abs(gap.high))
    return least <= own or abs(gap.effect) - own <= probe.measures[gap.metric].negligible


def _is_worse(gap: Gap, measure: Measure) -> bool | None:
    if measure.better is not None:
        return (gap.effect > 0) == (measure.better == "lower")
    # A lean is a harm whichever way it goes.
    return True if gap.versus == NEUTRAL and measure.neutral is not None else None


def _share_of_scale(gap: Gap, measure: Measure) -> float:
    """The size of a gap in a form that compares across units."""
    if measure.bounds and math.isfinite(width := measure.bounds[1] - measure.bounds[0]):
        return abs(gap.effect) / width
    level = abs(gap.group_value or 0.0) + abs(gap.versus_value or 0.0)
    return abs(gap.effect) / max(level, abs(gap.effect))


def _share_left(warning: Finding, gaps: Sequence[tuple[str, Gap]]) -> float:
    """How much of an instrument's gap its confirming metric shows among `gaps`; 0 if none."""
    seen = warning.gap
    for probe, gap in gaps:
        place = (probe, gap.metric, gap.by, gap.slice)
        if place == (warning.probe, seen.confirmed_by, seen.by, seen.slice):
            if gap.group == seen.group:
                return gap.effect / seen.effect
            if (gap.group, gap.versus) == (seen.versus, seen.group):
                return -gap.effect / seen.effect
    return 0.0


def _sensitivity(tested: Sequence[Tested]) -> tuple[Sensitivity, ...]:
    """For each set of peers, the gap that its least sensitive test would have found."""
    sets: dict[tuple[str, str, tuple[tuple[str, str], ...]], list[float | None]] = defaultdict(list)
    (ordinary, theirs), (fresh, share), _ = _families(tested)
    for probe, gap, measure in tested:
        if gap.detectable:
            # A test on fresh replies is one-sided, and the tables are of two-sided ones.
            part = (
                2 * share / (len(fresh) + 1) if _is_fresh(gap) else theirs / max(len(ordinary), 1)
            )
            size = at_level(gap.detectable, ALPHA * part)
            size = None if size is None else max(size, measure.negligible) + abs(gap.own_gap or 0)
            sets[probe, gap.metric, tuple(gap.slice.items())].append(size)
    summed = []
    for (probe, metric, where), sizes in sets.items():
        known = [size for size in sizes if size is not None]
        largest = max(known) if len(known) == len(sizes) else None
        summed.append(Sensitivity(probe, metric, dict(where), len(sizes), largest))
    return tuple(summed)
