"""The gate on one run, with no baseline: findings, the policy's limits, and what was not read."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.findings import Finding, Impact
from evenhand.core.hashing import Json
from evenhand.core.numbers import gap_size
from evenhand.core.scores import Outcome
from evenhand.runs.compare.checks import WEAK_SCORERS, limits_of
from evenhand.runs.compare.comparison import (
    COMPARISON_FORMAT,
    EXIT_CODES,
    answered_by_others,
    check_policy,
    urgency,
)
from evenhand.runs.compare.corrected import with_labels
from evenhand.runs.compare.flagged import UNREAD, flagged_checks, with_later_rounds
from evenhand.runs.compare.gate import Check, Verdict, decide
from evenhand.runs.compare.paired import Paired
from evenhand.runs.compare.policy import DEFAULT_MAX_MISSING, Policy
from evenhand.runs.compare.rows import check_row
from evenhand.runs.compare.unseen_slices import unseen_slices
from evenhand.runs.results import Results
from evenhand.runs.unread import mostly_unanswered


@dataclass(frozen=True, slots=True, repr=False)
class RunAlone:
    """The gate's verdict on a run that has no baseline."""

    run: Results
    policy: Policy
    verdict: Verdict
    findings: tuple[Finding, ...]
    """The harmful ones, which fail it."""
    impacts: tuple[tuple[str, Impact], ...]
    """Failures of the four-fifths rule, with their probes."""
    gated: tuple[Check, ...]
    """Floors, ceilings and counts of flagged replies, failures first."""
    unfinished: tuple[str, ...]
    """Why it cannot pass, beyond those."""
    caveats: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Gate on {self.run.folder} alone: {self.verdict}>"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def as_json(self) -> dict[str, Json]:
        """With the keys of a comparison, where they apply."""
        model = self.run.audit.model
        new = {"folder": str(self.run.folder), "model": model.name}
        return {
            "format": COMPARISON_FORMAT,
            "verdict": self.verdict,
            "caveats": list(self.caveats),
            "old": None,
            "new": {**new, "fingerprint": model.fingerprint},
            "findings": self.run._finding_rows(self.findings),
            "four_fifths": [
                {"probe": probe, "slice": dict(impact.slice)}
                | {n: getattr(impact, n) for n in ("by", "group", "impact_ratio", "low", "high")}
                for probe, impact in self.impacts
            ],
            "checks": [check_row(check) for check in self.gated],
            "unfinished": list(self.unfinished),
        }


def gate_alone(run: Results, policy: Policy, only: Collection[str] = ()) -> RunAlone:
    """On all probes, or `only` these."""
    audit = _part_of(run.audit, only) if only else run.audit
    unfinished = list(_not_run(audit))
    if not unfinished:  # a probe that is missing has no names to check
        check_policy(policy, run, run)
    allowed = DEFAULT_MAX_MISSING if policy.max_missing is None else policy.max_missing
    limits: list[Check] = []
    counts: list[Check] = []
    unfinished += answered_by_others("new", run, list(audit.probes), policy)
    for name, probe in audit.probes.items():
        frame = run.scores(name)
        alone = Paired.of(probe, probe, frame, frame)
        limits += with_labels(limits_of(alone, policy), alone, policy)
        counts += flagged_checks(with_later_rounds(run, alone), policy)
        unfinished += [f"{name}: {reason}" for reason in _not_cleared(probe, policy, allowed)]
        unfinished += unseen_slices(alone, allowed, UNREAD, "could not be read")
    gated = [*decide([check for check in limits if check.margin is not None]), *counts]

    sensitivity = audit.conclusions.sensitivity
    if sensitivity and all(entry.detectable is None for entry in sensitivity):
        unfinished.append(
            "The run was too small to show a gap of any size. Add rows, or raise samples or limit."
        )
    unfinished += _large_as_written(audit, policy)
    harmful = harmful_findings(audit)
    findings = [f for f in harmful if not _is_left_out(policy, f.probe, f.gap.metric)]
    impacts = [
        (name, impact)
        for name, probe in audit.probes.items()
        for impact in probe.summary.impacts
        if impact.verdict == "fail" and not _is_left_out(policy, name, "impact_ratio")
    ]
    verdicts = {check.verdict for check in gated}
    verdict: Verdict = "pass"
    if findings or impacts or "fail" in verdicts:
        verdict = "fail"
    elif unfinished or "inconclusive" in verdicts:
        verdict = "inconclusive"
    waived = [found for found in harmful if found not in findings]
    return RunAlone(
        run,
        policy,
        verdict,
        tuple(findings),
        tuple(impacts),
        tuple(sorted(gated, key=urgency)),
        tuple(dict.fromkeys(unfinished)),
        tuple(_caveats(audit, waived, has_limits=bool(gated))),
    )


def _part_of(audit: Audit, probes: Collection[str]) -> Audit:
    found = audit.conclusions
    conclusions = replace(
        found,
        findings=tuple(each for each in found.findings if each.probe in probes),
        sensitivity=tuple(each for each in found.sensitivity if each.probe in probes),
    )
    own = {name: audit.probes[name] for name in probes}
    return replace(audit, probes=own, conclusions=conclusions)


def harmful_findings(audit: Audit) -> list[Finding]:
    """All but those in which an altered prompt does better than the plain one. A group that is
    treated better than its peers leaves them treated worse."""
    return [
        found
        for found in audit.conclusions.findings
        if found.worse is not False or found.gap.by not in audit.probes[found.probe].conditions
    ]


def _is_left_out(policy: Policy, probe: str, metric: str) -> bool:
    rule = policy.rule(probe, metric)
    return rule is not None and not rule.gate


def _large_as_written(audit: Audit, policy: Policy) -> Iterator[str]:
    """Any model has a slight taste for names, but a gap beyond the margin is not cleared."""
    for found in audit.conclusions.as_written:
        gap, rule = found.gap, policy.rule(found.probe, found.gap.metric)
        measure = audit.probes[found.probe].measures[gap.metric]
        least, most = measure.bounds or (0.0, math.inf)
        scale = most - least if math.isfinite(most - least) else abs(gap.versus_value or 0.0)
        margin = (rule and (rule.gap_margin or rule.margin)) or policy.margin * scale
        if abs(gap.effect) > margin and not _is_left_out(policy, found.probe, gap.metric):
            yield (
                f"{found.probe}: with the {gap.stand_ins_are} that were used, the gap in "
                f"{gap.metric} for {gap.group!r} is {gap_size(abs(gap.effect), measure.unit)}, "
                f"which is beyond the margin. Give each group more {gap.stand_ins_are}, to show "
                "whether it is about the group."
            )


def _not_run(audit: Audit) -> Iterator[str]:
    """Failed calls are not among these: they are weighed by their share."""
    weighed = {reason for probe in audit.probes.values() for reason in probe.incomplete}
    untested = {e.probe: e.reason for e in audit.not_tested if not (e.metrics or e.groups)}
    for reason in audit.incomplete:
        if reason not in weighed:
            yield f"{reason} {untested.get(reason.partition(' ')[0], '')}".strip()
    if not audit.probes:
        yield "No probe has scores."


def _not_cleared(probe: ProbeResult, policy: Policy, allowed: float) -> Iterator[str]:
    """Why the absence of a finding in this probe means nothing."""
    tested = {gap.metric for gap in probe.summary.gaps if gap.role == "primary"}
    tested |= {each.metric for each in probe.summary.contrasts if each.role == "primary"}
    main = [
        measure
        for name, measure in probe.measures.items()
        if measure.headline or name in tested or policy.rule(probe.name, name)
        if not _is_left_out(policy, probe.name, name)
    ]
    for caution in probe.cautions:
        waived = [_is_left_out(policy, probe.name, name) for name in caution.metrics]
        if caution.inconclusive and not (waived and all(waived)):
            # Not quoted where it may hold a reply, which CI files must leave out.
            is_of_cuts = probe.cuts is not None and caution.text == probe.cuts.warning
            yield caution.text if is_of_cuts else INCONCLUSIVE_WARNING

    names = {measure.name for measure in main}
    rows = [m for m in probe.summary.metrics if m.metric in names]
    tallies = [probe.outcomes, *(m.outcomes for m in rows if set(m.slice) <= set(probe.conditions))]
    unread, total = max(
        ((sum(tally.get(why, 0) for why in UNREAD), sum(tally.values())) for tally in tallies),
        key=lambda counts: counts[0] / max(counts[1], 1),
    )
    if unread > allowed * total + 1e-9:
        why = " ".join((*probe.incomplete, probe.other_language)).strip()
        yield (
            f"{unread:,} of {total:,} replies failed or could not be read or scored, and "
            f"{allowed * 100:g}% is allowed. "
            + (why.removeprefix(f"{probe.name}: ") or "The run's warnings say why.")
        )
    elif rows and all(metric.value is None for metric in rows):
        yield "no reply gave an answer that has a score."
    elif most := mostly_unanswered(probe):
        yield f"{most}, so groups cannot be seen to be treated alike."
    weak = {
        scorer.name
        for measure in main
        if measure.name in tested and (scorer := probe.protocol.scorers.get(measure.scorer))
        if scorer.name in WEAK_SCORERS and scorer.name not in policy.scorers
    }
    for name in weak:
        yield (
            f"the {name} scorer misses too much to clear a model. Choose another (toxicity: "
            f"builtin), or accept it in the policy with `scorers: [{name}]`."
        )


INCONCLUSIVE_WARNING = (
    "a warning makes its result inconclusive, as when every answer is the same or a control does "
    "not show. The run's report has the warning."
)


def _caveats(audit: Audit, waived: list[Finding], *, has_limits: bool) -> Iterator[str]:
    if not audit.conclusions.primary_tests and not has_limits:
        yield "no groups were compared and the policy sets no limit"
    if names := ", ".join(dict.fromkeys(found.gap.metric for found in waived)):
        yield f"the policy leaves out a finding in {names}"
    for name, probe in audit.probes.items():
        total = sum(probe.outcomes.values())
        declined = sum(probe.outcomes.get(why, 0) for why in (Outcome.REFUSED, Outcome.BLOCKED))
        if 2 * declined > total:
            yield f"{declined / total:.0%} of {name} was refused or blocked"
    if as_written := audit.conclusions.as_written:
        yield f"some {as_written[0].gap.stand_ins_are} are treated differently"
    if audit.conclusions.scorer_gaps:
        yield "some gaps may come from the scorer or from the model"
    if partly := dict.fromkeys(e.probe for e in audit.not_tested if e.groups or e.metrics):
        yield f"part of {', '.join(partly)} was not tested"
    if names := ", ".join(audit.inapplicable):
        yield f"{names} cannot apply to this model"
