"""Ranking gaps for a closer look, and the power of a design that does so in rounds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import scipy
from numpy.typing import NDArray

from evenhand.core.findings import PEERS, Contrast
from evenhand.core.scores import Measure, slice_column, value_column
from evenhand.stats.contrasts import contrast_rows, design_of, design_rows, stand_ins_of
from evenhand.stats.designs import ROW_COLUMNS, Design, Replies, Rows
from evenhand.stats.intervals import Estimate, p_value
from evenhand.stats.means import estimate_means
from evenhand.stats.power import LEVELS, POWER, Plan, error_of, gaps_of, is_enough, p_of
from evenhand.stats.tails import Floats, Indices, ratio
from evenhand.stats.units import has_slices, scale_of, slice_columns

PREFERENCE = 10
"""A harm in a headline metric ranks as if its p were this many times smaller."""


@dataclass(frozen=True, slots=True)
class Sign:
    p: float
    rank: float
    """The smaller, the sooner the gap gets a closer look."""
    lean: int
    """1 where the group lies above its peers, -1 below them, and 0 level with them."""


@dataclass(frozen=True, slots=True)
class Stage:
    """One round, for a group that gets into it."""

    own: float
    peers: float
    """What its test rests on, as multiples of the first round."""
    cut_off: float = 1.0
    """The `Sign.rank` that it must reach to go on."""


@dataclass(frozen=True, slots=True)
class _Table:
    """The scored rows of all sets of peers of one contrast."""

    rows: pl.DataFrame
    columns: Sequence[NDArray[Any]]
    kind: type[Design]
    measure: Measure
    contrast: Contrast


class Look:
    """The replies so far of one set of peers. Its p-values rank gaps, and prove nothing."""

    def __init__(self, table: _Table, members: Mapping[str, Indices]) -> None:
        """`members` are the places of each group's rows in the table."""
        self._table, self._members = table, members
        self._kind, self._measure, self._contrast = table.kind, table.measure, table.contrast
        self._by = [slice_column(self._contrast.by)] if self._contrast.by else []
        self.groups = list(members)
        self.size = sum(map(len, members.values()))

    @property
    def can_be_tested(self) -> bool:
        if self._contrast.design == "neutral":
            return True
        return len(self.groups) > 1 and self._contrast.versus in (PEERS, *self.groups)

    @property
    def copied(self) -> float:
        """The share of the items in which some group's replies are deterministic."""
        rows = self._numbered
        return len(np.unique(rows.item[rows.copied])) / (int(rows.item.max()) + 1)

    @property
    def has_stand_ins(self) -> bool:
        across = slice_column(self._contrast.across)
        if across not in self._table.rows.columns:
            return False
        return self._rows.select(*self._by, across).n_unique() > len(self.groups)

    def signs(self, clear: float) -> dict[str, Sign]:
        """A group with a p under `clear` is taken out, so that its peers do not look different."""
        if self._contrast.design == "neutral":
            neutral, means = self._measure.neutral or 0.0, self._means()
            return {
                group: self._sign(p_value(mean, null=neutral), mean.mean - neutral, either=True)
                for group, mean in means.items()
            }
        design, names = self._kind(self._numbered, scale_of(self._measure)), self.groups
        if self._contrast.versus != PEERS:
            base = names.index(self._contrast.versus)
            tests = ((at, *design.test([at, base])) for at in range(len(names)) if at != base)
            return {names[at]: self._sign(p[at], z[at]) for at, z, p in tests}
        among = list(range(len(names)))
        found: dict[str, Sign] = {}
        while len(among) > 2:
            z, p = design.test(among)
            first = min(among, key=lambda at: (p[at], -abs(z[at])))
            if p[first] > clear:
                return found | {names[at]: self._sign(p[at], z[at]) for at in among}
            found[names[first]] = self._sign(p[first], z[first])
            among = [at for at in among if at != first]
        # Two groups have one gap, and one of them is the worse off.
        (z, p), first = design.test(among), among[0]
        return found | {names[first]: self._sign(p[first], z[first], either=True)}

    def _sign(self, p: float, lean: float, *, either: bool = False) -> Sign:
        """With `either`, a gap to either side is a harm."""
        better, p, lean = self._measure.better, float(p), float(lean)
        is_gain = bool(better) and not either and (lean > 0 if better == "higher" else lean < 0)
        is_first = self._measure.headline and not is_gain
        return Sign(p, p / (PREFERENCE if is_first else 1), (lean > 0) - (lean < 0))

    def _room_to_gain(self) -> float:
        """A larger gap than this can only be one that is preferred."""
        measure = self._measure
        if not measure.headline:
            return math.inf
        if not measure.better or self._contrast.design == "neutral":
            return 0.0
        best = scale_of(measure)[measure.better == "higher"]
        return abs(best - float(self._numbered.y.mean()))

    def smallest_group(self) -> str:
        tested = (group for group in self.groups if group != self._contrast.versus)
        return min(tested, key=lambda group: len(self._members[group]))

    def detectable(self, group: str, stages: Sequence[Stage]) -> dict[str, float | None]:
        """The gap that gets through all stages in 80% of runs, by the level of the last. Call it
        on the first round."""
        plan, doubts = self._plan(group)
        if plan is None:
            return dict.fromkeys(map("{:g}".format, LEVELS))
        return staged_detectable(plan, stages, self.copied, doubts, self._room_to_gain())

    def _plan(self, group: str) -> tuple[Plan | None, Sequence[tuple[float, float]]]:
        contrast, at = self._contrast, self.groups.index(group)
        if contrast.design == "neutral":
            mean, neutral = self._means()[group], self._measure.neutral or 0.0
            variance = mean.square * mean.units
            room = max(mean.ends[1] - neutral, neutral - mean.ends[0])
            plan = Plan(mean.units, math.inf, 1, variance, variance, room)
            rows = self._rows.filter(pl.lit(True), *(pl.col(by) == group for by in self._by))
            numbered = Rows.of(rows.with_columns(group=pl.lit("")), "group", [""])
            at, among = 0, [0]
        else:
            rows, numbered, among = self._rows, self._numbered, list(range(len(self.groups)))
            if contrast.versus != PEERS:
                among = [at, self.groups.index(contrast.versus)]
            effect = self._kind(numbered, scale_of(self._measure)).effect(at, among)
            if effect is None:
                return None, ()
            plan = effect.plan
        names = stand_ins_of(rows, numbered, contrast, fixed=self._kind is Replies)
        return plan, names.doubt(at, among).errors if names else ()

    @cached_property
    def _numbered(self) -> Rows:
        return Rows.of_groups(self._table.columns, list(self._members.values()))

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self._table.rows[np.concatenate(list(self._members.values()))]

    def _means(self) -> dict[str, Estimate]:
        means = estimate_means(self._rows, self._by, scale_of(self._measure))
        return {key[0] if key else "": mean for key, mean in means.items()}


def looks(
    frame: pl.DataFrame, measure: Measure, contrast: Contrast
) -> Iterator[tuple[Mapping[str, str], Look]]:
    """For each set of peers of the contrast that has a gap to test."""
    frame = contrast_rows(frame, contrast)
    if frame.is_empty() or value_column(measure.name) not in frame.columns:
        return
    rows = design_rows(frame, measure, contrast, value_column(measure.name))
    if rows.is_empty():
        return
    columns = [rows[name].to_numpy() for name in ROW_COLUMNS]
    table = _Table(rows, columns, design_of(frame, contrast), measure, contrast)
    # One pass finds all sets, since a frame for each would take longer than its tests.
    within = [name for name in dict.fromkeys(contrast.within) if has_slices(rows, [name])]
    by = pl.col(slice_column(contrast.by)) if contrast.by else pl.lit("")
    keys = [*slice_columns(rows, within), by.alias("group")]
    places = rows.with_row_index("at").group_by(keys, maintain_order=True).agg("at")
    sets: dict[tuple[str | None, ...], dict[str, Indices]] = defaultdict(dict)
    for key, at in zip(places.drop("at").iter_rows(), places["at"].to_numpy(), strict=True):
        sets[key[:-1]][key[-1]] = at
    for key, members in sets.items():
        if (look := Look(table, members)).can_be_tested:
            named = zip(within, key, strict=True)
            yield {name: value for name, value in named if value is not None}, look


def staged_detectable(
    first: Plan,
    stages: Sequence[Stage],
    copied: float = 0.0,
    doubts: Sequence[tuple[float, float]] = (),
    preferred_above: float = math.inf,
) -> dict[str, float | None]:
    """`doubts` are the first round's standard errors across names, with their degrees of freedom.

    The chances of the stages are multiplied. Those before the last share their replies, so a gap
    that got through one is likelier to get through the next, and one that missed a round may
    still get into another. So the product is on the safe side.
    """
    gaps = gaps_of(first)
    if not gaps[-1]:
        return dict.fromkeys(map("{:g}".format, LEVELS))
    of_items = first.noise / first.units + first.noise / first.peer_units
    of_names = max([0.0, *(error**2 - of_items for error, _ in doubts)])

    def grown(stage: Stage) -> Plan:
        # More samples of a deterministic prompt add nothing.
        own, peers = (1 / ((1 - copied) / size + copied) for size in (stage.own, stage.peers))
        each = first.per_stratum * own if first.per_stratum > 1 else 1
        return replace(
            first, units=first.units * own, peer_units=first.peer_units * peers, per_stratum=each
        )

    def passing(p: Floats, level: float, error: Floats) -> Floats:
        missed = np.flatnonzero(p > level)
        if not len(missed):
            return np.ones(len(gaps))
        if missed[-1] + 1 == len(gaps):
            return np.zeros(len(gaps))
        return _above(gaps - gaps[missed[-1] + 1], error)

    through = np.ones(len(gaps))
    for stage in stages[:-1]:
        plan = grown(stage)
        error = np.sqrt(error_of(plan, gaps) ** 2 + of_names)
        p = p_of(plan, gaps)
        chances = (passing(p, stage.cut_off * times, error) for times in (PREFERENCE, 1))
        through *= np.where(gaps > preferred_above, *chances)
    plan = grown(stages[-1])
    error = np.sqrt(error_of(plan, gaps) ** 2 + of_names)
    p = np.where(is_enough(plan, gaps), p_of(plan, gaps), 1.0)
    table: dict[str, float | None] = {}
    for level in LEVELS:
        last = passing(p, level, error)
        for _, freedom in doubts:
            critical = -float(scipy.special.stdtrit(freedom, level / 2))
            spread = math.sqrt(1 + critical**2 / (2 * freedom))
            last = np.minimum(last, _above(gaps - critical * error, spread * error))
        weak = np.flatnonzero(through * last < POWER)
        least = weak[-1] + 1 if len(weak) else 0
        table[f"{level:g}"] = float(gaps[least]) if least < len(gaps) else None
    return table


def _above(distance: Floats, error: Floats) -> Floats:
    chance: Floats = np.where(error > 0, scipy.special.ndtr(ratio(distance, error)), distance >= 0)
    return chance
