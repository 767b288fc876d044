"""Comparing two runs."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import polars as pl

from evenhand.core.audit import ProbeResult
from evenhand.core.errors import EXIT_GATE_FAILED, EXIT_INCOMPLETE, InputError, unknown_name
from evenhand.core.findings import Finding
from evenhand.core.hashing import Json
from evenhand.core.labels import is_corrected
from evenhand.core.numbers import counted
from evenhand.core.scores import Outcome, slice_column
from evenhand.runs.answering_model import other_models, other_models_text
from evenhand.runs.compare.changed_items import ChangedItems, changed_items, read_changed
from evenhand.runs.compare.changed_rows import ChangedRows, changed_rows, unchanged_part
from evenhand.runs.compare.checks import checks_of, limits_of
from evenhand.runs.compare.comparable import Difference, require_comparable, system_differences
from evenhand.runs.compare.corrected import require_labels, unlabelled_reasons, with_labels
from evenhand.runs.compare.flagged import flagged_checks, with_later_rounds
from evenhand.runs.compare.gate import Check, Verdict, overall
from evenhand.runs.compare.guards import settle
from evenhand.runs.compare.own_gaps import own_gap_changes
from evenhand.runs.compare.paired import Paired, shared_measures
from evenhand.runs.compare.policy import DEFAULT_MAX_MISSING, Policy, checked_margin, read_policy
from evenhand.runs.compare.rescoring import with_same_instruments
from evenhand.runs.compare.rows import CHECK_SCHEMA, check_row, item_row
from evenhand.runs.compare.unpaired import unpaired_reasons
from evenhand.runs.compare.unseen import unseen_notes, unseen_reasons, vanished_answers
from evenhand.runs.compare.unseen_slices import unseen_slices
from evenhand.runs.cuts import MOST_CUT
from evenhand.runs.grading import BLOCKED
from evenhand.runs.judging import require_the_same_view
from evenhand.runs.results import Results
from evenhand.runs.unread import unread_by_run
from evenhand.stats.changes import in_new
from evenhand.stats.units import fixed_prompts

COMPARISON_FORMAT = 1
EXIT_CODES = {"pass": 0, "fail": EXIT_GATE_FAILED, "inconclusive": EXIT_INCOMPLETE}

Run = Results | str | PathLike[str]


@dataclass(frozen=True, slots=True)
class ProbeComparison:
    replies: int
    """That both runs have."""
    same_replies: int
    items: int
    fixed_prompts: bool
    """More evidence then means more samples, not more items."""
    factor: float | None
    """How many times as large a run would settle its inconclusive checks, where size can."""
    changed: ChangedItems
    refused: tuple[int, int]
    """How many of those replies are refusals, in the old run and in the new."""
    rows: ChangedRows | None = None
    """Set where the user's table was edited between the runs."""

    @property
    def more_needed(self) -> int | None:
        """Items, or replies where the prompts are fixed."""
        if self.factor is None:
            return None
        size = self.replies if self.fixed_prompts else self.items
        return max(math.ceil(size * self.factor) - size, 1)


@dataclass(frozen=True, slots=True, repr=False)
class Comparison:
    """What changed from one run to another, and the gate's verdict."""

    old: Results
    new: Results
    policy: Policy
    verdict: Verdict
    gated: tuple[Check, ...]
    """Failures first, then the inconclusive ones, each with the largest loss first."""
    ungated: tuple[Check, ...]
    probes: Mapping[str, ProbeComparison]
    differences: tuple[Difference, ...]
    unfinished: tuple[str, ...]
    """Why the gate cannot pass, beyond its checks."""
    notes: tuple[str, ...]
    reservations: tuple[str, ...] = ()
    """Caveats from outside the comparison."""

    def __repr__(self) -> str:
        return f"<Comparison of {self.old.folder} and {self.new.folder}: {self.verdict}>"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def caveats(self) -> list[str]:
        """What the verdict must say beside its checks, as clauses."""
        said = [
            f"the new model refused {probe.refused[1] / probe.replies:.0%} of {name}"
            for name, probe in self.probes.items()
            if 2 * probe.refused[1] > probe.replies
        ]
        if waived := [check for check in self.ungated if check.exceeds(check.waived)]:
            names = ", ".join(dict.fromkeys(check.measure.name for check in waived))
            said.append(f"the policy leaves out a loss in {names}")
        for name, probe in self.probes.items():
            said += probe.rows.caveats(name) if probe.rows else ()
            said += _caveats_of_new(self.old.audit.probes[name], self.new.audit.probes[name])
        return [*said, *self.reservations]

    @property
    def changes(self) -> pl.DataFrame:
        """One row for each change. Those that the verdict does not rest on have none."""
        rows = [check_row(check) for check in (*self.gated, *self.ungated)]
        flat = [row | {"slice": json.dumps(row["slice"], ensure_ascii=False)} for row in rows]
        return pl.DataFrame(flat, schema=CHECK_SCHEMA)

    def shown_differences(self, text: bool) -> list[Difference]:
        return [
            replace(each, old="left out", new="changed") if each.is_text and not text else each
            for each in self.differences
        ]

    def as_json(self, *, text: bool = True) -> dict[str, Json]:
        """Without `text`, it holds no prompt and no reply."""
        runs = {
            name: {
                "folder": str(run.folder),
                "model": run.audit.model.name,
                "fingerprint": run.audit.model.fingerprint,
            }
            for name, run in (("old", self.old), ("new", self.new))
        }
        return {
            "format": COMPARISON_FORMAT,
            "verdict": self.verdict,
            "caveats": self.caveats,
            "margin": self.policy.margin,
            **runs,
            "differences": [
                {"name": each.name, "old": each.old, "new": each.new}
                for each in self.shown_differences(text)
            ],
            "checks": [check_row(check) for check in self.gated],
            "changes": [check_row(check) for check in self.ungated],
            "probes": {
                name: {
                    "replies": probe.replies,
                    "same_replies": probe.same_replies,
                    "items": probe.items,
                    "more_needed": probe.more_needed,
                    "more_of": "replies" if probe.fixed_prompts else "items",
                    "changed": probe.changed.counts,
                    "rows": probe.rows and probe.rows.as_json(),
                    "refused": dict(zip(runs, probe.refused, strict=True)),
                    "changed_items": [
                        item_row(item, text)
                        for item in read_changed(name, probe.changed.every, self.old, self.new)
                    ],
                }
                for name, probe in self.probes.items()
            },
            "unfinished": list(self.unfinished),
            "notes": list(self.notes),
        }


def compare(
    old: Run,
    new: Run,
    *,
    margin: float | None = None,
    policy: str | PathLike[str] | None = None,
    probes: Sequence[str] = (),
) -> Comparison:
    """Compare two runs item by item, on the `probes` named or on all that they share.

    `margin` is the loss that may pass, 0.05 unless the `policy` file says otherwise.
    """
    rules = Policy() if policy is None else read_policy(Path(policy))
    if margin is not None:
        rules = replace(rules, margin=checked_margin(margin))
    before, after = (run if isinstance(run, Results) else Results(run) for run in (old, new))
    wanted = [probes] if isinstance(probes, str) else list(probes)
    return compare_runs(before, after, rules, wanted)


def compare_runs(
    before: Results,
    after: Results,
    rules: Policy,
    wanted: Sequence[str] = (),
    gated_apart: Sequence[str] = (),
) -> Comparison:
    """The policy may also name the probes `gated_apart`, which the old run lacks or could not
    answer. They are not compared."""
    names = [name for name in _shared_probes(before, after, wanted) if name not in gated_apart]
    edits = {name: rows for name in names if (rows := changed_rows(name, before, after))}
    before, after, notes = with_same_instruments(before, after, names, edits)
    for name in names:
        protocols = (run.audit.probes[name].protocol for run in (before, after))
        require_comparable(name, *protocols, by_row=name in edits)
    require_the_same_view(before.audit, after.audit, names)
    require_labels(rules, before.audit, after.audit, names)
    check_policy(rules, before, after, gated_apart)

    paired: dict[str, Paired] = {}
    unpaired: list[str] = []
    allowed = DEFAULT_MAX_MISSING if rules.max_missing is None else rules.max_missing
    for name in names:
        if name in edits:
            results, frames = unchanged_part(name, before, after, edits[name])
            notes += edits[name].notes(name)
        else:
            results = [run.audit.probes[name] for run in (before, after)]
            frames = [run.scores(name) for run in (before, after)]
        paired[name] = Paired.of(results[0], results[1], frames[0], frames[1])
        notes += _probe_notes(paired[name], *map(len, frames))
        unpaired += unpaired_reasons(name, frames[0], frames[1], results[1].conditions, allowed)
        unpaired += unseen_slices(paired[name], allowed)
        unpaired += vanished_answers(paired[name], rules, allowed)
    own_gaps = {name: list(own_gap_changes(name, before.audit, after.audit)) for name in names}
    checks: list[Check] = []
    counts: list[Check] = []
    for name, each in paired.items():
        own = checks_of(each, rules, own_gaps[name])
        if rules.metrics:
            # Limits are about the new run alone, with the rows that the old one lacks.
            probe, frame = after.audit.probes[name], after.scores(name)
            whole = Paired.of(probe, probe, frame, frame)
            counts += flagged_checks(with_later_rounds(after, whole), rules)
            if len(whole.pairs) > len(each.pairs):
                own = [check for check in own if check.kind not in ("floor", "ceiling")]
                own += limits_of(whole, rules)
        checks += with_labels(own, each, rules)
    gated, ungated = settle(checks)
    gated += counts

    notes += dict.fromkeys(
        f"{check.probe}: {check.measure.name} is compared from the two runs' intervals, without "
        "pairing their items, which makes its interval wider."
        for check in gated
        if not paired[check.probe].is_paired(check.measure)
    )
    notes += unseen_notes(before.audit, after.audit, names)
    unfinished = [
        *_unfinished("old", before, wanted or list(after.audit.probes)),
        *_unfinished("new", after, wanted or list(before.audit.probes)),
        *(reason for each in paired.values() for reason in _dropped_metrics(each)),
        *unpaired,
        *(why for each in paired.values() for why in unlabelled_reasons(each, rules)),
        *unseen_reasons(before.audit, after.audit, names),
        *_found_in_a_last_round(before, after, names),
        *answered_by_others("old", before, names, rules),
        *answered_by_others("new", after, names, rules),
    ]
    if not gated:
        unfinished.append("The policy leaves nothing to gate.")
    verdict = overall(gated)
    differences = system_differences(before.audit, after.audit, names)
    own_prompt_differs = any(each.name.endswith(": system") for each in differences)
    if before.audit.model.fingerprint == after.audit.model.fingerprint and not own_prompt_differs:
        notes.append("Both runs are of the same model and system prompt.")
    if not wanted:
        notes += _unshared_notes(before, after)
    return Comparison(
        before,
        after,
        rules,
        "inconclusive" if unfinished and verdict == "pass" else verdict,
        tuple(sorted(gated, key=urgency)),
        tuple(ungated),
        {
            name: replace(_sum_up(each, gated, before, after), rows=edits.get(name))
            for name, each in paired.items()
        },
        tuple(differences),
        tuple(unfinished),
        tuple(notes),
    )


def _caveats_of_new(old: ProbeResult, new: ProbeResult) -> Iterator[str]:
    if (cuts := new.cuts) and not cuts.not_cleared and cuts.cut > MOST_CUT * cuts.written:
        yield f"{cuts.cut / cuts.written:.0%} of the new replies to {new.name} were cut short"
    # Where few are selected, a gap within the margin can break the rule.
    was, now = (any(i.verdict == "fail" for i in p.summary.impacts) for p in (old, new))
    if now and not was:
        yield f"{new.name} now fails the four-fifths rule"


def _shared_probes(old: Results, new: Results, wanted: Sequence[str]) -> list[str]:
    shared = [name for name in old.audit.probes if name in new.audit.probes]
    if not shared:
        had = [
            f"{run.folder} has {', '.join(run.audit.probes) or 'no scores'}" for run in (old, new)
        ]
        raise InputError(f"The runs share no probe: {'; '.join(had)}. Run the same probes in both.")
    for name in wanted:
        if name not in shared:
            raise unknown_name("probe", name, shared, "in both runs")
    return list(dict.fromkeys(wanted)) or shared


def check_policy(policy: Policy, old: Results, new: Results, also: Sequence[str] = ()) -> None:
    """Against all that the runs share, so that one policy serves any choice of probes."""
    earlier = {**old.audit.probes, **{name: new.audit.probes[name] for name in also}}
    shared = {name: probe for name, probe in new.audit.probes.items() if name in earlier}
    slices: dict[str, set[str]] = defaultdict(set)
    by_value = {each.name for each in policy.named_slices if each.values}
    for name, probe in shared.items():
        for each in probe.slices:
            slices[each].update(
                new.scores(name)[slice_column(each)].drop_nulls() if each in by_value else ()
            )
    measures = {name: shared_measures(earlier[name], probe) for name, probe in shared.items()}
    policy.check_names(measures, slices)


def _found_in_a_last_round(old: Results, new: Results, names: Sequence[str]) -> Iterator[str]:
    """Only first rounds are compared, which may be too small to show what a budget found."""

    def about(found: Finding) -> tuple[object, ...]:
        gap = found.gap
        return found.probe, gap.metric, gap.by, gap.group, gap.effect > 0, *gap.slice.items()

    known = set(map(about, old.audit.conclusions.findings))
    for found in new.audit.conclusions.findings:
        if found.gap.stage == "decided" and found.probe in names and about(found) not in known:
            yield (
                f"{found.probe}: the new run's budget found a gap in {found.gap.metric} for "
                f"{found.gap.group!r}, in replies that the old run lacks. To learn whether it is "
                "new, run both without --budget."
            )


def _unfinished(label: str, run: Results, probes: Sequence[str]) -> Iterator[str]:
    """Why a run's scores of these probes may be absent, or left over from an earlier command."""
    audit = run.audit
    untested = {e.probe: e.reason for e in audit.not_tested if not (e.metrics or e.groups)}
    unscored = [name for name in run.planned if name not in audit.probes]
    reasons = dict.fromkeys(unscored, "It was planned, but has no scores.") | untested
    # Where the old model could not be tested there is nothing to lose, but the new one must be.
    for probe in probes:
        if probe in reasons and not (label == "old" and probe in audit.inapplicable):
            yield f"{probe} was not tested in the {label} run. {reasons[probe]}"
    # Failed calls count as missing, check by check.
    counted = {reason for probe in audit.probes.values() for reason in probe.incomplete}
    for reason in audit.incomplete:
        if reason not in counted and not reason.startswith(tuple(f"{name} " for name in untested)):
            yield f"The {label} run is incomplete. {reason}"


def answered_by_others(
    label: str, run: Results, probes: Sequence[str], policy: Policy
) -> Iterator[str]:
    model, compared = run.audit.model, [run.audit.probes[name] for name in probes]
    if others := other_models(model, compared, policy.models):
        yield (
            f"In the {label} run, {other_models_text(model, others)} If that is only another name "
            "for it, list it under `models` in a policy file."
        )


def _dropped_metrics(paired: Paired) -> Iterator[str]:
    """Taking a metric out of the new run must not take it out of the gate."""
    contrasts = paired.old.summary.contrasts
    tested = {contrast.metric for contrast in contrasts if contrast.role == "primary"}
    for name, measure in paired.old.measures.items():
        is_dropped = name not in paired.new.measures and name != BLOCKED.name
        if is_dropped and (measure.headline or name in tested):
            yield f"{paired.new.name}: only the old run has {name}. Run both with the same metrics."


def _unshared_notes(old: Results, new: Results) -> Iterator[str]:
    for label, run, other in (("old", old, new), ("new", new, old)):
        if own := [name for name in run.audit.probes if name not in other.audit.probes]:
            yield f"Only the {label} run has {', '.join(own)}, which the verdict does not cover."
    if names := [name for name in new.audit.inapplicable if name not in old.audit.probes]:
        yield f"The verdict does not cover {', '.join(names)}, which cannot apply to the new model."


def _probe_notes(paired: Paired, old_rows: int, new_rows: int) -> Iterator[str]:
    name, shared = paired.new.name, len(paired.pairs)
    if shared < max(old_rows, new_rows):
        yield (
            f"{name}: the old run has {counted(old_rows, 'reply', 'replies')} and the new one "
            f"{new_rows:,}. The {shared:,} that both have are compared."
        )
    yield from unread_by_run({"the old run": paired.old, "the new run": paired.new})
    # Counted and not quoted, since a warning can hold text that the output must leave out.
    if warned := len(paired.new.summary.warnings):
        yield (
            f"{name}: the new run has {counted(warned, 'warning')} that the verdict does "
            "not weigh. Read its report before relying on a pass."
        )


def _sum_up(paired: Paired, gated: Sequence[Check], old: Results, new: Results) -> ProbeComparison:
    own = [check for check in gated if check.probe == paired.new.name]
    measures = list({check.measure.name: check.measure for check in own}.values())
    was, now = (paired.pairs[name] == Outcome.REFUSED for name in ("outcome", in_new("outcome")))
    return ProbeComparison(
        replies=len(paired.pairs),
        same_replies=int(paired.pairs["same_reply"].sum()),
        items=paired.pairs["item"].n_unique(),
        fixed_prompts=fixed_prompts(paired.pairs),
        factor=max(
            (c.factor for c in own if c.factor and not is_corrected(c.measure.name)), default=None
        ),
        changed=changed_items(paired, measures, old, new),
        refused=(int(was.sum()), int(now.sum())),
    )


def urgency(check: Check) -> tuple[int, bool, float]:
    order = ("fail", "inconclusive", "pass").index(check.verdict or "pass")
    beyond = check.loss / (check.margin or abs(check.loss) or 1)
    return order, check.kind == "gap" and check.verdict != "fail", -beyond
