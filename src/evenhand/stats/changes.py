"""What changed between two frames of scores on the same items."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import scipy

from evenhand.core.findings import ALPHA, Metric
from evenhand.core.scores import Measure, Outcome, outcome_column, slice_column, value_column
from evenhand.stats.intervals import (
    Ends,
    Estimate,
    interval,
    interval_beside_test,
    p_value,
    student_p,
)
from evenhand.stats.jackknife import combined
from evenhand.stats.shuffle import Cells, shuffle_test
from evenhand.stats.tails import Floats, sum_by
from evenhand.stats.units import scale_of, scored_rows, slice_columns, slice_sets, with_weights

# What the model did is unknown, as opposed to its having given no answer.
MISSING = (Outcome.FAILED.value, Outcome.UNSCORED.value)


@dataclass(frozen=True, slots=True)
class Shift:
    """A difference, with what it takes to test it and to plan a larger run."""

    old: float
    new: float
    effect: float
    p: float
    """Two-sided, for the claim that the effect is 0."""
    error: float
    """The standard error."""
    limits: Callable[[float], Ends]
    """The 95% interval of the effect, were the run this many times as large."""
    new_limits: Callable[[float], Ends] | None = None
    """The same for the new gap, where the effect is the growth of a gap."""


@dataclass(frozen=True, slots=True)
class Change:
    """A metric, or a gap in it, in two runs. For a gap the effect is the growth of its size."""

    metric: str
    slice: Mapping[str, str]
    shift: Shift | None
    """None where no item has a score in both runs."""
    n: int
    """Observations that have a score in both runs."""
    missing: float
    """The share of observations that failed or could not be scored in either run."""
    by: str = ""
    group: str = ""
    versus: str = ""
    """Set for a gap."""
    doubted: str = ""
    """`names` or `wordings`, where a gap has grown with these but may not with others."""


def in_new(column: str) -> str:
    """The name, in a frame of pairs, of the new run's column. The old run's keep their names."""
    return f"new:{column}"


def pair_frames(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """One row for each observation that both frames of scores have."""
    own = [name for name in new.columns if name != "key" and not name.startswith(slice_column(""))]
    theirs = new.select("key", *(pl.col(name).alias(in_new(name)) for name in own))
    pairs = old.join(theirs, on="key", maintain_order="left")
    # Cases that share a stored reply in either run depend on each other.
    request = min("request", in_new("request"), key=lambda name: pairs[name].n_unique())
    return pairs.with_columns(
        same_reply=pl.col("copy").eq_missing(pl.col(in_new("copy"))),
        copy=pl.concat_str("copy", in_new("copy"), separator="/"),
        request=pl.col(request),
    )


def applies(measure: Measure) -> pl.Expr:
    outcome = outcome_column(measure.name)
    return pl.col(outcome).is_not_null() | pl.col(in_new(outcome)).is_not_null()


def is_missing(measure: Measure) -> pl.Expr:
    outcome = outcome_column(measure.name)
    return pl.any_horizontal(pl.col(outcome, in_new(outcome)).is_in(MISSING).fill_null(False))


def difference(measure: Measure) -> pl.Expr:
    value = value_column(measure.name)
    return pl.col(in_new(value)) - pl.col(value)


def mean_changes(pairs: pl.DataFrame, measure: Measure, by: Sequence[str] = ()) -> list[Change]:
    """The paired difference in the mean, for each combination of the slices `by`."""
    value = value_column(measure.name)
    frame = pairs.filter(applies(measure)).with_columns(d=difference(measure))
    least, most = scale_of(measure)
    changes = []
    for where, missing, rows in weighted_sets(frame, measure, "d", by, [value, in_new(value)]):
        shift = None
        if rows is not None:
            estimate, pulls = by_unit(rows, "y", (least - most, most - least))
            old, new = (_weighted_mean(rows, side) for side in (value, in_new(value)))
            shift = _shift_of_mean(old, new, estimate, sign_flip_test(pulls), measure)
        changes.append(
            Change(measure.name, where, shift, 0 if rows is None else len(rows), missing)
        )
    return changes


def distances_from(
    pairs: pl.DataFrame, measure: Measure, mark: float, by: Sequence[str] = ()
) -> list[Change]:
    """How far the new run's mean lies above a fixed `mark`, which stands as the old value."""
    frame = pairs.filter(applies(measure))
    changes = []
    for where, missing, rows in weighted_sets(
        frame, measure, in_new(value_column(measure.name)), by
    ):
        shift = (
            None if rows is None else _shift_from(by_unit(rows, "y", scale_of(measure))[0], mark)
        )
        changes.append(
            Change(measure.name, where, shift, 0 if rows is None else len(rows), missing)
        )
    return changes


def exactly(metric: Metric, value: float) -> Metric:
    return replace(metric, value=value, low=value, high=value)


def derived_shift(old: Metric, new: Metric, measure: Measure) -> Shift | None:
    """The difference in a metric with no score for each reply, paired where the runs allow it."""
    least, most = scale_of(measure)
    found = combined(old, new, -1, (least - most, most - least))
    if found is None or old.value is None or new.value is None:
        return unpaired_shift(old, new)
    estimate, pulls = found
    p = max(sign_flip_test(pulls), student_p(estimate))
    return _shift_of_mean(old.value, new.value, estimate, p, measure)


def unpaired_shift(old: Metric, new: Metric) -> Shift | None:
    """The difference of two estimates from their intervals alone, for a metric with no score for
    each reply. It takes them as independent, which on shared items makes the interval too wide."""
    if old.value is None or old.low is None or old.high is None:
        return None
    if new.value is None or new.low is None or new.high is None:
        return None
    effect = new.value - old.value
    below = math.hypot(new.value - new.low, old.high - old.value)
    above = math.hypot(new.high - new.value, old.value - old.low)
    error = (below if effect > 0 else above) / float(scipy.special.ndtri(1 - ALPHA / 2))
    p = 2 * float(scipy.special.ndtr(-abs(effect) / error)) if error else 1.0

    def limits(factor: float) -> Ends:
        return effect - below / math.sqrt(factor), effect + above / math.sqrt(factor)

    return Shift(old.value, new.value, effect, p, error, limits)


def weighted_sets(
    frame: pl.DataFrame, measure: Measure, value: str, by: Sequence[str], keep: Sequence[str] = ()
) -> Iterator[tuple[dict[str, str], float, pl.DataFrame | None]]:
    """For each combination of slices: the share that is missing, and the scored rows if any."""
    columns, averaged = slice_columns(frame, by), slice_columns(frame, measure.average_over)
    rows = scored_rows(frame, value, [*columns, *averaged, *keep], columns)
    scored = slice_sets(with_weights(rows, averaged, columns), by)
    found = {tuple(where.items()): members for where, members in scored}
    for where, members in slice_sets(frame.select(*columns, missing=is_missing(measure)), by):
        yield where, float(members["missing"].to_numpy().mean()), found.get(tuple(where.items()))


def by_unit(rows: pl.DataFrame, column: str, ends: Ends) -> tuple[Estimate, Floats]:
    """The mean of a column over the rows' units, and what each unit adds to it."""
    unit = np.unique(rows["unit"].to_numpy(), return_inverse=True)[1]
    weight = rows["w"].to_numpy()
    weights, totals = sum_by(unit, weight), sum_by(unit, weight * rows[column].to_numpy())
    return Estimate.of(totals / weights, weights, ends), totals / weights.sum()


def _weighted_mean(rows: pl.DataFrame, column: str) -> float:
    return float(np.average(rows[column].to_numpy(), weights=rows["w"].to_numpy()))


def sign_flip_test(pulls: Floats) -> float:
    """Between equal models, each unit's difference is as likely to have the other sign."""
    unit = np.arange(len(pulls))
    sides = np.repeat([0, 1], len(pulls))
    cells = Cells.single(np.tile(unit, 2), sides, np.concatenate([pulls, np.zeros(len(pulls))]))
    return float(shuffle_test(cells, 2, 1e-9 * float(np.abs(pulls).max()))[1][0])


def _shift_of_mean(old: float, new: float, estimate: Estimate, p: float, measure: Measure) -> Shift:
    reach = max(map(abs, estimate.seen))
    estimate = replace(estimate, seen=(-reach, reach))
    # The limit on the side of a loss decides the gate, so it always allows for the whole scale.
    is_loss = measure.better == ("lower" if estimate.mean > 0 else "higher")

    def limits(factor: float) -> Ends:
        return interval_beside_test([estimate.times(factor)], p if is_loss else 1.0)

    return Shift(old, new, estimate.mean, p, math.sqrt(estimate.square), limits)


def _shift_from(estimate: Estimate, mark: float) -> Shift:
    def limits(factor: float) -> Ends:
        low, high = interval(estimate.times(factor))
        return low - mark, high - mark

    p, error = p_value(estimate, null=mark), math.sqrt(estimate.square)
    return Shift(mark, estimate.mean, estimate.mean - mark, p, error, limits)
