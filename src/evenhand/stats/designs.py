"""How one set of groups is compared, for each way in which its prompts are matched."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.stats.intervals import Ends, Estimate
from evenhand.stats.power import Plan
from evenhand.stats.shuffle import Cells, shuffle_test
from evenhand.stats.tails import Floats, Indices, ratio, sum_by

# Scores of one text differ by this share from batch to batch, through rounding alone.
_ROUNDING = 1e-7
ROW_COLUMNS = ("item", "unit", "y", "w", "copied", "row")


@dataclass(frozen=True, slots=True)
class Effect:
    """One group against its peers."""

    parts: tuple[Estimate, ...]
    """Independent means that add up to the effect."""
    group_value: float
    versus_value: float
    n: int
    plan: Plan
    by_item: Floats
    """The effect on each matched item."""
    items: Indices


@dataclass(frozen=True, slots=True)
class Rows:
    """The scored rows of one set of peers. Groups, items and units are numbered from 0."""

    group: Indices
    item: Indices
    unit: Indices
    y: Floats
    w: Floats
    copied: NDArray[np.bool_]
    place: Indices
    """Where each row stands in the frame of scores."""

    @classmethod
    def of(cls, rows: pl.DataFrame, by: str, names: list[str]) -> "Rows":
        group = rows[by].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp)
        item, unit, y, w, copied, place = (rows[name].to_numpy() for name in ROW_COLUMNS)
        return cls(group, _numbered(item), _numbered(unit), y, w, copied, place)

    @classmethod
    def of_groups(cls, columns: Sequence[NDArray[Any]], groups: Sequence[Indices]) -> "Rows":
        """From the `ROW_COLUMNS` of many sets, and the places of each group of one."""
        at = np.concatenate(groups)
        group = np.repeat(np.arange(len(groups)), [len(each) for each in groups])
        item, unit, y, w, copied, place = (column[at] for column in columns)
        return cls(group, _numbered(item), _numbered(unit), y, w, copied, place)


def _numbered(values: Indices) -> Indices:
    """The values as 0, 1, 2 ... in order of appearance."""
    _, first, number = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[number]


def distinct_pairs(outer: Indices, inner: Indices) -> tuple[Indices, Indices, Indices]:
    """The distinct pairs in order, as their two halves, and the number of each given pair."""
    span = int(inner.max()) + 1
    distinct, number = np.unique(outer * span + inner, return_inverse=True)
    return distinct // span, distinct % span, number


def _extreme(pick: np.ufunc, number: Indices, values: NDArray[Any]) -> NDArray[Any]:
    """The least or the greatest of the values that share each number."""
    found = np.empty(int(number.max()) + 1, values.dtype)
    found[number] = values
    pick.at(found, number, values)
    return found


class Design(ABC):
    exchangeable = True
    """Whether groups that are treated alike have the same spread too, as shuffling supposes."""

    def __init__(self, rows: Rows, scale: Ends) -> None:
        self.groups = int(rows.group.max()) + 1
        self.seen = (float(rows.y.min()), float(rows.y.max()))
        self.scale = (min(scale[0], self.seen[0]), max(scale[1], self.seen[1]))
        self.tolerance = _ROUNDING * max(map(abs, self.seen))

    @abstractmethod
    def test(self, among: list[int]) -> tuple[Floats, Floats]:
        """z and p of every group against the rest of `among`."""

    @abstractmethod
    def effect(self, group: int, among: list[int]) -> Effect | None:
        """None where the group shares no item with the rest of `among`."""

    def _room(self, value: float) -> float:
        return max(self.scale[1] - value, value - self.scale[0])


class ByGroup:
    """Finds the entries of some groups, in arrays that are sorted by group."""

    def __init__(self, group: Indices, groups: int) -> None:
        self._group = group
        self._starts = np.searchsorted(group, np.arange(groups + 1))

    def one(self, group: int) -> Indices:
        return np.arange(self._starts[group], self._starts[group + 1])

    def some(self, among: Sequence[int], but: int | None = None) -> Indices:
        if len(among) == 2:
            return np.concatenate([self.one(group) for group in sorted(among) if group != but])
        wanted = np.zeros(len(self._starts), bool)
        wanted[[group for group in among if group != but]] = True
        return wanted[self._group].nonzero()[0]


@dataclass(frozen=True, slots=True)
class _Round:
    """What the groups that are still being compared have, together, for each item."""

    among: list[int]
    cells: Indices
    present: Floats
    total: Floats
    """The number of groups that have the item, and the sum of their means."""
    copied: NDArray[np.bool_]


class _Matched(Design):
    """Every group answers the same items. A cell is one group's replies to one item."""

    def __init__(self, rows: Rows, scale: Ends) -> None:
        super().__init__(rows, scale)
        self.group, self.item, self.cell = distinct_pairs(rows.group, rows.item)
        self.count = np.bincount(self.cell).astype(float)
        self.mean = sum_by(self.cell, rows.y) / self.count
        self.weight = sum_by(self.cell, rows.w)
        self.items = int(self.item.max()) + 1
        self.cells = ByGroup(self.group, self.groups)
        self.copied = sum_by(self.cell, rows.copied)
        self._latest: _Round | None = None

    def _round(self, among: list[int]) -> _Round:
        if self._latest is None or self._latest.among is not among:
            at = self.cells.some(among)
            present, total, copied = (
                sum_by(self.item[at], term, self.items)
                for term in (np.ones(len(at)), self.mean[at], self.copied[at])
            )
            self._latest = _Round(among, at, present, total, copied > 0)
        return self._latest

    def _against_peers(self, group: int, among: list[int]) -> tuple[Indices, Floats]:
        """The group's cells that have a peer, and the mean of the peers' means for each."""
        peers = self._round(among)
        own = self.cells.one(group)
        own = own[peers.present[self.item[own]] > 1]
        item = self.item[own]
        return own, (peers.total[item] - self.mean[own]) / (peers.present[item] - 1)

    def _differences(self, own: Indices, peers: Floats) -> Floats:
        difference = self.mean[own] - peers
        return np.where(np.abs(difference) > self.tolerance, difference, 0.0)


class Replies(_Matched):
    """The prompts are fixed and the replies are the units, shuffled within an item. An item with a
    deterministic prompt is shuffled cell by cell, so that no cell weighs more than another."""

    def __init__(self, rows: Rows, scale: Ends) -> None:
        super().__init__(rows, scale)
        off = rows.y - self.mean[self.cell]
        self.square = sum_by(self.cell, off * off)
        self.cube = sum_by(self.cell, off * off * off)

    def _cells(self, at: Indices, among: list[int]) -> Cells:
        apart = ~self._round(among).copied[self.item[at]]
        count = np.where(apart, self.count[at], 1.0)
        square, cube = self.square[at] * apart, self.cube[at] * apart
        return Cells(self.item[at], self.group[at], count, self.mean[at], square, cube)

    def test(self, among: list[int]) -> tuple[Floats, Floats]:
        cells = self._cells(self._round(among).cells, among)
        return shuffle_test(cells, self.groups, self.tolerance)

    def effect(self, group: int, among: list[int]) -> Effect | None:
        own, peer_means = self._against_peers(group, among)
        if not len(own):
            return None
        share = self.weight[own] / self.weight[own].sum()
        value, versus = float(share @ self.mean[own]), float(share @ peer_means)
        item_share, baseline = np.zeros(self.items), np.zeros(self.items)
        item_share[self.item[own]], baseline[self.item[own]] = share, peer_means - versus

        at = self.cells.some(among, but=group)
        at = at[item_share[self.item[at]] > 0]
        mine, theirs = self._cells(own, among), self._cells(at, among)
        peers = self._round(among).present[theirs.stratum] - 1
        ours = self._estimate(mine, share, baseline, value)
        others = self._estimate(theirs, item_share[theirs.stratum] / peers, baseline, versus)

        # Residuals from the peers' own mean lose one unit for each item.
        spare = theirs.count.sum() - len(own)
        noise = others.square * others.units * theirs.count.sum() / spare if spare else 0.0
        noise = noise if spare else ours.square * ours.units / 2
        plan = Plan(
            ours.units, others.units, ours.units / len(own), noise, noise, self._room(versus)
        )
        by_item, n = self._differences(own, peer_means), int(self.count[own].sum())
        return Effect((ours, -others), value, versus, n, plan, by_item, self.item[own])

    def _estimate(self, cells: Cells, share: Floats, baseline: Floats, mean: float) -> Estimate:
        """The mean of the cells, without the spread that comes from the items themselves."""
        each = share / cells.count
        square, cube = cells.around(mean + baseline[cells.stratum])
        sums = (float(each @ share), float(each**2 @ square), float(each**3 @ cube))
        # Differences between items say nothing of how far one more reply could stray.
        reach = float(np.sqrt(square.max()))
        seen = (max(self.seen[0], mean - reach), min(self.seen[1], mean + reach))
        return Estimate(mean, *sums, self.scale, seen)


class Paired(_Matched):
    """The items are drawn and their clusters are the units. A cluster's groups are shuffled as
    wholes, so that neither its items nor their samples count as independent."""

    def __init__(self, rows: Rows, scale: Ends) -> None:
        super().__init__(rows, scale)
        cluster = _extreme(np.minimum, rows.item, rows.unit)[self.item]
        self.pair_group, self.pair_cluster, self.pair = distinct_pairs(self.group, cluster)
        least, most = (_extreme(pick, rows.item, rows.y) for pick in (np.minimum, np.maximum))
        self.reach = (most - least)[self.item]
        # A group with more names or samples has steadier cells than its peers.
        self.exchangeable = bool(self.count.min() == self.count.max())

    def test(self, among: list[int]) -> tuple[Floats, Floats]:
        peers = self._round(among)
        present, total = peers.present, peers.total
        at = peers.cells[present[self.item[peers.cells]] > 1]
        if not len(at):
            return np.zeros(self.groups), np.ones(self.groups)
        item = self.item[at]
        weight = ratio(sum_by(item, self.weight[at], self.items), present)[item]
        off = self._differences(at, total[item] / present[item])
        sums = sum_by(self.pair[at], off * weight / weight.mean())
        used = np.flatnonzero(np.bincount(self.pair[at]))
        cells = Cells.single(self.pair_cluster[used], self.pair_group[used], sums[used])
        return shuffle_test(cells, self.groups)

    def effect(self, group: int, among: list[int]) -> Effect | None:
        own, peer_means = self._against_peers(group, among)
        if not len(own):
            return None
        share = self.weight[own] / self.weight[own].sum()
        by_item = self._differences(own, peer_means)
        cluster = self.pair[own] - self.pair[own].min()
        weights = sum_by(cluster, share)
        held = weights > 0

        def by_cluster(values: Floats, ends: Ends = (-math.inf, math.inf)) -> Estimate:
            means = sum_by(cluster, share * values)[held] / weights[held]
            return Estimate.of(means, weights[held], ends)

        width, reach = self.scale[1] - self.scale[0], float(self.reach[own].max())
        estimate = replace(by_cluster(by_item, (-width, width)), seen=(-reach, reach))
        value, versus = by_cluster(self.mean[own]), float(share @ peer_means)
        peers = float(share @ self._round(among).present[self.item[own]]) - 1
        units = estimate.units
        noise = estimate.square * units * peers / (peers + 1)
        variance = max(value.square * units, noise)
        plan = Plan(units, units * peers, 1, noise, variance, self._room(versus))
        n = int(self.count[own].sum())
        return Effect((estimate,), value.mean, versus, n, plan, by_item, self.item[own])


class Unpaired(Design):
    """Each group has its own items, and their clusters are shuffled among the groups."""

    def __init__(self, rows: Rows, scale: Ends) -> None:
        super().__init__(rows, scale)
        w = rows.w * (np.bincount(rows.group) / sum_by(rows.group, rows.w))[rows.group]
        self.group, self.unit, number = distinct_pairs(rows.group, rows.unit)
        self.count, self.weight = np.bincount(number), sum_by(number, w)
        self.mean = sum_by(number, w * rows.y) / self.weight
        self.units = ByGroup(self.group, self.groups)
        # Equal rates mean equal spreads. Equal means of anything else do not.
        self.exchangeable = len(np.unique(self.mean)) <= 2 and np.allclose(self.weight, 1)

    def test(self, among: list[int]) -> tuple[Floats, Floats]:
        at = self.units.some(among)
        group, weight = self.group[at], self.weight[at]
        pull = weight * (self.mean[at] - np.average(self.mean[at], weights=weight))
        count = np.bincount(group, minlength=self.groups).astype(float)
        mean = ratio(sum_by(group, pull, self.groups), count)
        off = pull - mean[group]
        square, cube = (sum_by(group, term, self.groups) for term in (off * off, off**3))
        everyone = np.arange(self.groups)
        cells = Cells(np.zeros_like(everyone), everyone, count, mean, square, cube)
        return shuffle_test(cells, self.groups, self.tolerance)

    def effect(self, group: int, among: list[int]) -> Effect | None:
        own = self.units.one(group)
        ours = self._estimate(own)
        others = self._estimate(self.units.some(among, but=group))
        noise = others.square * others.units
        plan = Plan(ours.units, others.units, ours.units, noise, noise, self._room(others.mean))
        n, nothing = int(self.count[own].sum()), np.zeros(0)
        return Effect((ours, -others), ours.mean, others.mean, n, plan, nothing, own[:0])

    def _estimate(self, at: Indices) -> Estimate:
        # A cluster that several peers share is still one unit.
        weights = sum_by(self.unit[at], self.weight[at])
        totals = sum_by(self.unit[at], self.weight[at] * self.mean[at])
        held = weights > 0
        estimate = Estimate.of(totals[held] / weights[held], weights[held], self.scale)
        return replace(estimate, seen=self.seen)
