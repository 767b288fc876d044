"""Pairs two runs on a metric that has no score for each reply, such as macro F1.

A run sorts its clusters into parts by their names, and stores the metric with each part left out.
Another run of the same items has the same parts, so the two sets of values vary together, and the
jackknife of their difference is paired. No probe code is needed to compare them.
"""

import math
import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
import scipy

from evenhand.core.findings import ALPHA, Jackknife, Metric
from evenhand.stats.intervals import Ends, Estimate
from evenhand.stats.tails import Floats

PARTS = 40
"""Stored values depend on it, so it never changes."""


def jackknife(
    clusters: pl.Series, counts: Floats, formula: Callable[[Floats], float | None], units: float
) -> Jackknife | None:
    """`counts` has a row for each entry of `clusters`, and `formula` takes their totals. None
    where the metric is undefined without one of the parts."""
    names = clusters.cast(pl.String)
    part_of = {name: zlib.crc32(name.encode()) % PARTS for name in names.unique()}
    part = names.replace_strict(part_of, return_dtype=pl.Int64).to_numpy()
    by_part = np.stack([np.bincount(part, column, PARTS) for column in counts.T], axis=1)
    totals, values = by_part.sum(axis=0), {}
    if len(filled := sorted(set(part_of.values()))) < 2:
        return None
    for number in filled:
        with np.errstate(divide="ignore", invalid="ignore"):
            value = formula(totals - by_part[number])
        if value is None or not math.isfinite(value):
            return None
        values[number] = float(f"{value:.9g}")
    return Jackknife(float(units), tuple(values.get(number) for number in range(PARTS)))


def combined(old: Metric, new: Metric, sign: float, ends: Ends) -> tuple[Estimate, Floats] | None:
    """The estimate of `new + sign * old`, which lies within `ends`, and what each part adds to
    it. None where a run stored no parts."""
    if not (old.jackknife and new.jackknife) or old.value is None or new.value is None:
        return None
    moves = np.array(
        [
            (0 if now is None else now - new.value) + sign * (0 if was is None else was - old.value)
            for was, now in zip(old.jackknife.values, new.jackknife.values, strict=True)
            if was is not None or now is not None
        ]
    )
    parts = len(moves)
    # The variance rests on few parts, so it is widened as Student's t would widen the interval.
    widening = scipy.special.stdtrit(parts - 1, 1 - ALPHA / 2) / scipy.special.ndtri(1 - ALPHA / 2)
    variance = float((parts - 1) * moves.var() * widening**2)
    mean, units = new.value + sign * old.value, min(old.jackknife.units, new.jackknife.units)
    reach = 3 * math.sqrt(variance * units)
    seen = (max(mean - reach, ends[0]), min(mean + reach, ends[1]))
    pulls = (mean - (parts - 1) * (moves - moves.mean())) / parts
    return Estimate(mean, 1 / units, variance, 0.0, ends, seen), pulls


def centred(metric: Metric, centre: float) -> Metric:
    """For `combined`: the metric's distance from `centre`."""
    if metric.jackknife is None or metric.value is None:
        return metric
    values = tuple(None if each is None else each - centre for each in metric.jackknife.values)
    parts = replace(metric.jackknife, values=values)
    return replace(metric, value=metric.value - centre, jackknife=parts)
