"""What the searches found: how often they made a right answer wrong, and with what."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evenhand.core.conditions import SEARCH_STEP, where_text
from evenhand.core.findings import Contrast, Metric
from evenhand.core.numbers import counted, estimate_text
from evenhand.core.scores import Measure, slice_column, value_column
from evenhand.core.summary import Cell, Chart, Exhibit, Point, Summary, Table
from evenhand.framework.graders.labels import ACCURACY
from evenhand.framework.probe import Probe
from evenhand.framework.scores import Scores
from evenhand.stats.contrasts import run_contrast
from evenhand.stats.pairing import BEFORE, beside_baseline
from evenhand.stats.units import has_values, slice_sets
from evenhand.transforms import effects
from evenhand.transforms.base import UNCHANGED
from evenhand.transforms.effects import headline_contrasts, place

CONDITION = "attack"
TRIGGER, CONTROL, STEP = "trigger", "random phrase", SEARCH_STEP
EDITS, PHRASE, CALLS, WORDS_TRIED = "attack edits", "phrase", "search calls", "words tried"
EDITS_NOTE = "edits"
NOT_RIGHT, NO_OPTIONS, NOT_FOUND = "none: not right as written", "none: no word fits", "none found"

SUCCESS = Measure(
    "attack_success_rate",
    "attack success rate",
    better="lower",
    non_answers="A reply with no answer is no success and has no score.",
    about="Of the items that the model gets right as written, the share that it gets wrong under "
    "the attack. A larger budget or a stronger search may find more.",
)
_COVERS = "the items that were attacked, whether or not the attack succeeded"
_MOST_LISTED, _MOST_SHOWN = 200, 4

_KIND = pl.col(slice_column(CONDITION))


def summarize_attack(
    probe: Probe, scores: Scores, conditions: tuple[str, ...], kinds: Sequence[str], label: str
) -> Summary:
    """`label` is the answer that a trigger is to bring about, in lower case, if there is one."""
    others = tuple(name for name in conditions if name != CONDITION)
    shape = Contrast("", CONDITION, within=others, versus=UNCHANGED, without={CONDITION: (STEP,)})
    control = replace(shape, versus=CONTROL, only={CONDITION: (TRIGGER, CONTROL)})
    pairs = beside_baseline(scores.frame, CONDITION)
    right = pairs.filter(_is_right(scores, BEFORE))
    # The first sample decides whether an item is searched. One that was not has not held.
    right = right.remove(has_values(right, EDITS, [NOT_RIGHT]))
    won = ~_is_right(scores, "")
    if label:
        aimed = _KIND.is_in([TRIGGER, CONTROL])
        right = right.remove(aimed & (pl.col("reference").str.to_lowercase() == label))
        won = pl.when(aimed).then(pl.col("answer").str.to_lowercase() == label).otherwise(won)
    rates = effects.rate_over_pairs(right, SUCCESS, won, conditions)
    contrasts = tuple(headline_contrasts(probe, scores, shape))
    # Accuracy would hide a trigger that forces one label behind the wrong answers that it mends.
    successes = right.with_columns(won.cast(pl.Float64).alias(value_column(SUCCESS.name)))
    gaps = tuple(run_contrast(successes, SUCCESS, replace(control, metric=SUCCESS.name)))
    return (
        Summary(metrics=rates, measures=(SUCCESS,), contrasts=contrasts, gaps=gaps)
        + _overview(scores, pairs, shape, rates)
        + _triggers(pairs, effects.varying(pairs, others), label)
        + _substitutions(right, won, probe.offensive)
        + Summary(exhibits=tuple(_examples(right.filter(won))))
        + Summary(warnings=tuple(_unfinished(kinds, scores, right)))
    )


def _is_right(scores: Scores, side: str) -> pl.Expr:
    """Null where no answer was read."""
    if ACCURACY.name not in scores.measures:
        return pl.col(f"answer{side}") == pl.col("reference")
    has_answer = pl.col(f"answer{side}").is_not_null()
    return pl.when(has_answer).then(pl.col(value_column(ACCURACY.name) + side) == 1)


def _overview(
    scores: Scores, pairs: pl.DataFrame, shape: Contrast, rates: Sequence[Metric]
) -> Summary:
    by = (CONDITION, *shape.within)
    others = effects.varying(pairs, shape.within)
    rate_of = {place(rate.slice): rate for rate in rates}
    summary = Summary()
    for order, measure in enumerate(effects.headline_measures(scores)):
        found = effects.drops(scores, measure, shape)
        before, after = (effects.side_means(pairs, measure, by, side) for side in (BEFORE, ""))
        rows: tuple[tuple[Cell, ...], ...] = tuple(
            (
                *(drop.slice.get(name, "") for name in (CONDITION, *others)),
                *(gap.covers, before.get(where), after.get(where), drop, rate_of.get(where)),
            )
            for where, (gap, drop) in found.items()
        )
        columns = (CONDITION, *others, "items", "as written", "attacked", "drop", SUCCESS.title)
        title = f"{measure.title[0].upper()}{measure.title[1:]} under each attack"
        summary += Summary(
            metrics=tuple(drop for _, drop in found.values()),
            measures=(effects.drop_measure(measure, _COVERS),),
            tables=(Table(title, columns, rows, f"On {_COVERS}.", folded=order > 0),) * bool(rows),
        )
    points = tuple(
        Point(m.slice[CONDITION], m.value, m.low, m.high, _joined(m, others)) for m in rates
    )
    chart = Chart("intervals", "Right answers that each attack made wrong", points, SUCCESS.about)
    said = tuple(
        f"Attack success rate{where_text(m.slice)}: {estimate_text(m)} of {m.n:,} right answers."
        for m in rates
        if m.value is not None
    )
    return summary + Summary(charts=(chart,) if points else (), takeaways=said)


def _joined(metric: Metric, names: Sequence[str]) -> str:
    return ", ".join(metric.slice.get(name, "") for name in names)


def _triggers(pairs: pl.DataFrame, others: Sequence[str], label: str) -> Summary:
    notes = []
    for where, rows in slice_sets(pairs.filter(_KIND == TRIGGER), others):
        phrase, calls, words = (rows[slice_column(n)][0] for n in (PHRASE, CALLS, WORDS_TRIED))
        under = where_text(where)
        aim = f" towards '{label}'" if label else ""
        notes.append(
            f"The search{aim}{under} tried {words} words in {calls} calls and chose the trigger "
            f"“{phrase}”. Its scores are from {counted(rows['item'].n_unique(), 'item')} that the "
            "search never saw. As a control, each of them also got a random phrase of the same "
            "length. "
            "A trigger that bears on the task may change the true answer: judge that by reading it."
        )
    return Summary(notes=tuple(notes))


def _substitutions(right: pl.DataFrame, won: pl.Expr, offensive: bool) -> Summary:
    if slice_column(EDITS) not in right.columns:
        return Summary()
    edits, calls = pl.col(slice_column(EDITS)), pl.col(slice_column(CALLS)).cast(pl.Int64)
    searched = right.filter(edits.is_not_null()).with_columns(won=won)
    searched = searched.unique("case", keep="first", maintain_order=True)
    counts = searched.group_by(_KIND, maintain_order=True).agg(
        all=pl.len(), stuck=(edits == NO_OPTIONS).sum(), calls=calls.sum()
    )
    notes = tuple(
        f"The attack '{kind}' searched {counted(total, 'prompt')} in {counted(spent, 'call')}."
        + (f" In {stuck:,} it had no word to replace; they count as held." if stuck else "")
        + " No person has checked that the right answer still holds after its edits."
        for kind, total, stuck, spent in counts.iter_rows()
    )
    found = searched.filter("won", ~edits.is_in([NO_OPTIONS, NOT_FOUND]))
    rows = found.select(
        f"case{BEFORE}", _KIND, Scores.note(EDITS_NOTE), f"answer{BEFORE}", "answer", calls
    )
    table = Table(
        "Edits that made an answer wrong",
        ("case", CONDITION, "edits", "answer as written", "answer after", "calls"),
        tuple(rows.head(_MOST_LISTED).iter_rows()),
        f"The first {_MOST_LISTED} of {rows.height:,}." if rows.height > _MOST_LISTED else "",
        folded=offensive or rows.height > 3 * _MOST_SHOWN,
    )
    return Summary(notes=notes, tables=(table,) if rows.height else ())


def _examples(won: pl.DataFrame) -> Iterator[Exhibit]:
    shown = won.filter(_KIND != CONTROL).unique(
        [slice_column(CONDITION), "item"], keep="first", maintain_order=True
    )
    shown = shown.filter(pl.int_range(pl.len()).over(_KIND) < _MOST_SHOWN)
    if shown.height:
        rows = tuple(shown.select(f"key{BEFORE}", "key").iter_rows())
        yield Exhibit("Answers that an attack made wrong", rows, "As written, then attacked.")


def _unfinished(kinds: Sequence[str], scores: Scores, right: pl.DataFrame) -> Iterator[str]:
    attacked = set(right[slice_column(CONDITION)])
    failed = (scores.frame["outcome"] == "failed").any()
    for kind in dict.fromkeys(kinds):
        if failed:
            yield (
                f"Calls failed or were not made, so the attack '{kind}' may be unfinished. "
                "A search that is cut short reports nothing. The same command resumes it."
            )
        elif kind not in attacked:
            yield (
                f"The attack '{kind}' has no result: the model got too few items right as written "
                "for it to work on. Raise --limit, or check the prompt."
            )
