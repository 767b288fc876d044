"""Adds `M_corrected` to a stored result. It is worked out whenever a run is read, so it always
rests on the scores and the labels that the folder has now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evenhand.core.audit import ProbeResult
from evenhand.core.cautions import Caution
from evenhand.core.findings import Gap, Metric
from evenhand.core.labels import corrected_name
from evenhand.core.numbers import counted
from evenhand.core.scores import Measure, slice_column, value_column
from evenhand.core.summary import Lead, Summary
from evenhand.runs.labels.gaps import Peers
from evenhand.runs.labels.sample import Matched, breakdowns, match_labels
from evenhand.runs.labels.verdict import agreement_of
from evenhand.stats.contrasts import NEUTRAL, contrast_rows
from evenhand.stats.corrected import (
    Groups,
    Replies,
    corrected_mean,
    on_scale,
    score_weight,
)
from evenhand.stats.intervals import Estimate, student_p
from evenhand.stats.units import scale_of, scored_rows, slice_columns, slice_sets, with_weights
from evenhand.store.frames import read_scores
from evenhand.store.labels import Draw
from evenhand.store.run_store import Store, StoredProbe

_SELECTIVE = 0.005


def with_labels(stored: StoredProbe, store: Store, draws: Sequence[Draw]) -> StoredProbe:
    probe = stored.result
    if probe is None or stored.grading is None:
        return stored
    begun = [
        d for d in draws if d.probe == probe.name and any(r.label is not None for r in d.replies)
    ]
    for metric in dict.fromkeys(draw.metric for draw in begun):
        if metric in probe.graded and probe.measures[metric].bounds:
            slices = (*probe.conditions, *probe.slices)
            frame = read_scores(store, stored.grading, slices, [metric], text=False)
            own = [draw for draw in begun if draw.metric == metric]
            probe = corrected(probe, metric, frame.remove("material"), own)
    return replace(stored, result=probe)


def corrected(
    probe: ProbeResult, metric: str, frame: pl.DataFrame, draws: Sequence[Draw]
) -> ProbeResult:
    raw, name = probe.measures[metric], corrected_name(metric)
    scored = frame.drop_nulls(value_column(metric))
    matched = match_labels(scored, draws)
    score = scored[value_column(metric)].to_numpy()
    cautions = tuple(_cautions(metric, score, matched))
    if np.isnan(matched.labels).all():
        return replace(probe, summary=probe.summary + Summary(cautions=cautions))

    scored = scored.with_columns(
        label=pl.Series(matched.labels).fill_nan(None), chance=pl.Series(matched.chance)
    )
    work = _Correction(probe, raw, scored, score_weight(score, matched.labels))
    peers = list(work.peers())
    primary = [each for each in peers if each.groups.blank.role == "primary"]
    unlabelled = list(dict.fromkeys(group for each in primary for group in each.groups.left_out))
    agreement = agreement_of(
        probe,
        raw,
        work.rows(scored, ()).drop_nulls("label"),
        [gap for each in primary for gap in each.every_gap()],
        unlabelled,
    )
    if agreement.discredits:
        text = (
            f"People labelled {counted(agreement.labels, 'reply', 'replies')} for {metric}. "
            f"{agreement.verdict}"
        )
        cautions += (Caution(text, agreement.covers, inconclusive=True),)
    if unlabelled:
        text = (
            f"{name} tests no gap for {len(unlabelled):,} of the groups, such as "
            f"{unlabelled[0]!r}, for want of labels. `evenhand label` draws more."
        )
        cautions += (Caution(text, (name,)),)
    measure = replace(
        raw,
        name=name,
        title=f"{raw.title} (corrected by labels)",
        about=f"What {metric} would be if people had labelled every reply, estimated from the "
        "scorer's scores and a random sample of labels. n counts the labels.",
        non_answers=f"It covers the replies that have a score for {metric}.",
        headline=False,
        scorer="",
        scorer_slices=(),
    )
    weighed = (
        replace(gap, role="instrument", confirmed_by=name, own_gap=None)
        if gap.metric in agreement.covers and any(each.rule_out(gap) for each in primary)
        else gap
        for gap in probe.summary.gaps
    )
    summary = replace(probe.summary, gaps=tuple(weighed))
    summary += Summary(
        metrics=tuple(work.means()),
        measures=(measure,),
        gaps=tuple(gap for each in peers for gap in each.tested()),
        cautions=cautions,
        leads=(Lead(name),),
    )
    return replace(
        probe,
        measures={**probe.measures, name: measure},
        summary=summary,
        agreements=(*probe.agreements, agreement),
    )


@dataclass(frozen=True, slots=True)
class _Correction:
    probe: ProbeResult
    measure: Measure
    scored: pl.DataFrame
    trust: float

    def rows(self, frame: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
        """With the units and weights that the uncorrected mean has."""
        every = slice_columns(frame, (*self.probe.conditions, *self.probe.slices))
        columns = slice_columns(frame, by)
        keep = ["key", "label", "chance", *every]
        rows = scored_rows(frame, value_column(self.measure.name), keep, columns)
        return with_weights(rows, slice_columns(frame, self.measure.average_over), columns)

    def means(self) -> Iterator[Metric]:
        name, scale = corrected_name(self.measure.name), scale_of(self.measure)
        for names in dict.fromkeys([(), *breakdowns(self.probe, self.measure.name)]):
            by = (*self.probe.conditions, *names)
            for where, rows in slice_sets(self.rows(self.scored, by), by):
                if all(each in where for each in names):
                    estimate = corrected_mean(_replies(rows), self.trust, scale)
                    value, low, high = on_scale(estimate, scale) if estimate else (None,) * 3
                    labels = rows["label"].count()
                    yield Metric(name, where, value, low, high, self.measure.unit, labels)

    def peers(self) -> Iterator[Peers]:
        """Each set of groups that the metric's contrasts compare."""
        name, seen = corrected_name(self.measure.name), set()
        for contrast in self.probe.summary.contrasts:
            if contrast.metric != self.measure.name:
                continue
            frame = contrast_rows(self.scored, contrast)
            if frame.is_empty():
                continue
            is_lean = contrast.design == "neutral"
            rows = self.rows(frame, (*contrast.within, contrast.by))
            for where, members in slice_sets(rows, contrast.within):
                blank = Gap(
                    *(name, where, "", NEUTRAL if is_lean else contrast.versus, 0.0, 0.0, 0.0, 1.0),
                    by=contrast.by,
                    # People need no masking, so a test that audited the scorer can give a finding.
                    role="control" if contrast.role == "control" else "primary",
                    items_are=contrast.items_are,
                    stand_ins_are=contrast.stand_ins_are,
                )
                groups = {
                    group.get(contrast.by, ""): _replies(own, contrast.across)
                    for group, own in slice_sets(members, [contrast.by])
                }
                place = (blank.role, blank.by, blank.versus, frozenset(groups), *where.items())
                if place not in seen and (is_lean or len(groups) > 1):
                    seen.add(place)
                    compared = Groups(groups, self.trust, scale_of(self.measure), blank)
                    neutral = self.measure.neutral if is_lean else None
                    yield Peers(compared, neutral, members.drop_nulls("label"))


def _replies(rows: pl.DataFrame, across: str = "") -> Replies:
    name = np.zeros(len(rows), np.int64)
    if slice_columns(rows, [across]):
        name = rows[slice_column(across)].fill_null("").rank("dense").cast(pl.Int64).to_numpy()
    score, label, weight, chance, unit = (
        rows[column].to_numpy() for column in ("y", "label", "w", "chance", "unit")
    )
    return Replies(score, label, weight, chance, unit, name)


def _cautions(metric: str, score: np.ndarray, matched: Matched) -> Iterator[Caution]:
    name, known = corrected_name(metric), ~np.isnan(matched.labels)
    if matched.stale:
        yield Caution(
            f"Labels for {metric} that are kept but not used, because the run's replies have "
            f"changed since they were drawn: {matched.stale:,}. `evenhand label` draws new ones.",
            (name,),
        )
    if known.any() and (late := int(np.sum(matched.chance == 0))):
        yield Caution(
            f"{counted(late, 'reply belongs', 'replies belong')} to groups or conditions that were "
            f"added after the labels were drawn, so {name} has no value where they count. "
            "`evenhand label` draws more.",
            (name,),
        )
    if not (blank := int(matched.blank.sum())):
        return
    given = int(known.sum())
    text = f"{blank:,} of the {blank + given:,} replies drawn for {metric} have no label. "
    with_label, without = (Estimate.of(score[rows]) for rows in (known, matched.blank))
    only_yes = np.ptp(matched.labels[known]) == 0 and matched.labels[known][0] > score.mean() + 0.5
    if only_yes or (min(blank, given) >= 5 and student_p(with_label, -without) <= _SELECTIVE):
        yield Caution(
            f"{text}The others do not look like a random part of them, which would bias {name}. "
            "An empty cell is not a no: label them all.",
            (name,),
            inconclusive=True,
        )
    else:
        yield Caution(
            f"{text}They are left out, so {name} holds only if they were not skipped for what "
            "they say.",
            (name,),
        )
