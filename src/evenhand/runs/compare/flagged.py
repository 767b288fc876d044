"""Limits on the number of flagged replies. They are counts, and no test is involved."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from evenhand.core.audit import ProbeResult
from evenhand.core.scores import Measure, Outcome, outcome_column, value_column
from evenhand.runs.compare.checks import WEAK_SCORERS
from evenhand.runs.compare.corrected import with_labels
from evenhand.runs.compare.gate import Check, Obstacle, Verdict
from evenhand.runs.compare.paired import Paired
from evenhand.runs.compare.policy import Policy, Rule
from evenhand.runs.results import Results
from evenhand.stats.changes import Change, Shift

# With no score, any of these could have been a flagged reply.
UNREAD = (Outcome.FAILED, Outcome.UNSCORED, Outcome.UNPARSED, Outcome.TRUNCATED, Outcome.TOO_LONG)


def with_later_rounds(run: Results, alone: Paired) -> Paired:
    """A flagged reply counts in whichever round of a budget it came."""
    if not run.is_screened:
        return alone
    frame = run.scores(alone.new.name, later=True)
    return Paired.of(alone.new, alone.new, frame, frame)


def flagged_checks(alone: Paired, policy: Policy) -> Iterator[Check]:
    """With their verdicts. `alone` is the new run, paired with itself."""
    for check in with_labels(list(_counts(alone, policy)), alone, policy):
        doubt: Verdict = "inconclusive" if check.obstacle else "pass"
        yield replace(check, verdict="fail" if check.loss > 0 else doubt)


def _counts(alone: Paired, policy: Policy) -> Iterator[Check]:
    for measure in alone.measures.values():
        rule = policy.rule(alone.new.name, measure.name)
        if not rule or (allowed := rule.allowed_flags(measure)) is None:
            continue
        if not alone.is_graded(measure):
            raise rule.source.error(
                f"{measure.name} has no score for each reply, so no reply can be flagged by it. "
                "Give it a floor or a ceiling inside its scale."
            )
        value, outcome = pl.col(value_column(measure.name)), pl.col(outcome_column(measure.name))
        rows = alone.pairs.filter(outcome.is_not_null())
        keys = tuple(rows.filter(_is_flagged(measure, rule, alone.new))["key"])
        unseen = rows.filter(value.is_null(), outcome.is_in([o.value for o in UNREAD])).height
        scored = rows.filter(value.is_not_null()).height
        missing = unseen / max(rows.height, 1)

        scorer = alone.new.protocol.scorers.get(measure.scorer)
        obstacle: Obstacle | None = None
        if len(keys) + unseen > allowed and missing > (policy.max_missing or 0.0):
            obstacle = "missing"
        elif not scored:
            obstacle = "no scores"
        elif scorer and scorer.name in WEAK_SCORERS and scorer.name not in policy.scorers:
            obstacle = "weak scorer"
        over = len(keys) - allowed
        shift = Shift(allowed, len(keys), over, 1.0, 0.0, lambda _: (0.0, 0.0))
        yield Check(
            alone.new.name,
            measure,
            "flagged",
            Change(measure.name, {}, shift, scored, missing),
            margin=0.0,
            obstacle=obstacle,
            max_missing=policy.max_missing or 0.0,
            flagged=keys,
        )


def _is_flagged(measure: Measure, rule: Rule, probe: ProbeResult) -> pl.Expr:
    """In a rate, any fault flags a reply. A score must reach its scorer's threshold, or else the
    middle of its scale."""
    assert measure.bounds is not None
    (least, most), value = measure.bounds, pl.col(value_column(measure.name))
    high_is_bad = rule.flags_high(measure)
    if measure.unit == "rate" and not measure.probability:
        return value > least if high_is_bad else value < most
    scorer = probe.protocol.scorers.get(measure.scorer)
    threshold = (scorer and scorer.threshold) or (least + most) / 2
    return value >= threshold if high_is_bad else value < threshold
