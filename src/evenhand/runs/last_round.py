"""Turns a probe's rounds into its tests: the first round's prove nothing, and the last decides."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evenhand.core.cautions import Caution
from evenhand.core.findings import PEERS, Contrast, Gap
from evenhand.core.scores import outcome_column, slice_column, value_column
from evenhand.core.screening import Finalist, Screening
from evenhand.core.summary import Summary
from evenhand.framework.own_gaps import with_own_gaps
from evenhand.framework.scores import Scores
from evenhand.runs.scorer_set import Loaded
from evenhand.stats.changes import MISSING
from evenhand.stats.contrasts import run_contrast
from evenhand.stats.screening import looks

MOST_MISSING = 0.05
"""With more of a round missing, the next would be chosen blindly, and the last clears nothing."""
_ANY_SIZE = {"0": None}


def instruments_of(loaded: Loaded) -> str:
    named = [f"{role}: {info.name} {info.revision}" for role, info in sorted(loaded.infos.items())]
    return "; ".join([*named, f"{loaded.reader.name} {loaded.reader.revision}"])


def as_screened(screening: Screening, instruments: str, contrast: Contrast, gap: Gap) -> Gap:
    """A gap of the first round, marked if that round only chose what to ask next."""
    for each in screening.screened:
        if each.slice == gap.slice and each.contrast == contrast:
            known = instruments == screening.instruments and each.detectable
            detectable = each.detectable if known else _ANY_SIZE
            return replace(gap, stage="screened", recurs=each.recurs, detectable=detectable)
    return gap


def later_rounds(
    screening: Screening,
    instruments: str,
    scores: Scores,
    first: Summary,
    conditions: Sequence[str],
) -> Summary:
    """`scores` are those of all rounds."""
    if not screening.screened:
        return Summary()
    gaps = tuple(decided(screening, scores, first.contrasts, conditions))
    later = int((scores.frame["round"] > 0).sum())
    said = "No group stood out enough in the first round of the budget to be asked again."
    if screening.unfinished:
        said = "Scores rest on the even first round of the budget."
    elif later:
        count = len(gaps)
        said = (
            f"Scores rest on the even first round of the budget. {later:,} more replies went to "
            f"the likeliest gaps, and the last round tested {count:,} gap{'s' * (count != 1)} on "
            "fresh replies."
        )
    metrics = tuple(dict.fromkeys(each.contrast.metric for each in screening.screened))
    cautions = [Caution(text, metrics, inconclusive=True) for text in _undecided(screening, scores)]
    if screening.passed_over:
        text = (
            f"The budget was too small to test {screening.passed_over:,} of the gaps that looked "
            "clear. Raise --budget."
        )
        cautions.append(Caution(text, metrics, inconclusive=True))
    if instruments != screening.instruments:
        text = (
            "Other scorers chose where the budget went, so a gap that only these scorers see may "
            "have been passed over. Run the same command again to choose anew."
        )
        cautions.append(Caution(text, metrics))
    warnings = tuple(caution.text for caution in cautions)
    return Summary(gaps=gaps, takeaways=(said,), cautions=tuple(cautions), warnings=warnings)


def _undecided(screening: Screening, scores: Scores) -> Iterator[str]:
    """Counts of outcomes are the first round's, so they would not show these."""
    if screening.unfinished:
        yield (
            "The budget's last round was not finished, and only it can show a gap. No finding "
            "here clears nothing."
        )
        return
    last = scores.where(pl.col("round") == len(screening.starts))
    for finalist in screening.finalists:
        contrast, where = finalist.peers.contrast, finalist.peers.slice
        if (column := outcome_column(contrast.metric)) not in last.frame.columns:
            continue
        own = last.where({**where, **({contrast.by: finalist.group} if contrast.by else {})})
        missing = own.frame[column].is_in(MISSING).sum()
        scored = own.frame[value_column(contrast.metric)].count()
        if missing > MOST_MISSING * len(own.frame) or not scored:
            yield (
                f"The budget's last round was to test {contrast.metric} for “{finalist.group}”, "
                f"but only {scored:,} of {len(own.frame):,} replies have a score. That gap is not "
                "cleared."
            )


def decided(
    screening: Screening, scores: Scores, contrasts: Sequence[Contrast], conditions: Sequence[str]
) -> Iterator[Gap]:
    """The finalists' gaps, in replies that had no part in choosing them."""
    is_last = pl.col("round") == len(screening.starts)
    # Two items with the same prompt share one stored reply.
    is_fresh = pl.col("request").is_null() | (
        pl.col("round").min().over("request", "sample") == pl.col("round")
    )
    fresh = scores.where(is_last & is_fresh)
    done: set[str] = set()
    for finalist in screening.finalists:
        contrast, where = finalist.peers.contrast, finalist.peers.slice
        if contrast not in contrasts:
            continue
        own, measure = fresh.where(where), scores.measures[contrast.metric]
        if finalist.clusters:
            own = own.where(pl.col("cluster").is_in(list(finalist.clusters)))
        own = _without_rivals(own, finalist, screening.finalists)
        gaps = [g for g in run_contrast(own.frame, measure, contrast) if g.slice == where]
        gap = _gap_of(finalist, gaps)
        if gap is None or (name := repr((contrast, where, gap.group))) in done:
            continue
        done.add(name)
        recurs = finalist.peers.recurs or any(
            look.copied for _, look in looks(scores.where(where).frame, measure, contrast)
        )
        # The final p comes first, since it says whether the scorer's own gap is looked for.
        at = gaps.index(gap)
        gaps[at] = replace(gap, p=gap.p if recurs else _one_sided(gap, finalist))
        gap = list(with_own_gaps(gaps, contrast, own, conditions))[at]
        yield replace(gap, stage="decided", recurs=recurs, detectable={})


def _without_rivals(own: Scores, finalist: Finalist, finalists: Sequence[Finalist]) -> Scores:
    """Finalists have most of the replies, so as each other's peers they would hide their gaps."""
    contrast = finalist.peers.contrast
    rivals = {each.group for each in finalists if each.peers == finalist.peers} - {finalist.group}
    if not rivals or contrast.versus != PEERS or contrast.design == "neutral":
        return own
    rest = own.where(~pl.col(slice_column(contrast.by)).is_in(list(rivals)))
    # Against one peer alone, it could not be told which of the two stands out.
    return rest if len(rest.values_of(contrast.by)) > 2 else own


def _one_sided(gap: Gap, finalist: Finalist) -> float:
    """Other replies chose the side, so the test need not guard the other one."""
    if not finalist.lean:
        return gap.p
    lean = finalist.lean if gap.group == finalist.group else -finalist.lean
    return gap.p / 2 if gap.effect * lean > 0 else 1.0


def _gap_of(finalist: Finalist, gaps: Sequence[Gap]) -> Gap | None:
    """The last two groups of a set have one gap, which may be named after either."""
    own = [gap for gap in gaps if gap.group == finalist.group]
    if finalist.peers.contrast.versus == PEERS:
        own += [gap for gap in gaps if gap.versus == finalist.group]
    return own[0] if own else None
