"""Chooses what each round after the first asks. It touches no model and no store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from evenhand.core.cases import Case
from evenhand.core.findings import Contrast
from evenhand.core.scores import Measure
from evenhand.core.screening import Finalist, Screened, Screening
from evenhand.runs.budget.pools import Divisible, Order, calls_of
from evenhand.stats.screening import PREFERENCE, Look, Sign, Stage, looks

ROUNDS = ((0.55, 0.8), (0.48, 0.45), (0.32, 0.2), (0.22, 0.07), (0.0, 0.0))
"""After the first: the weight of each for every group there is, and the part of the groups that it
looks at. The calls that are left are shared out by weight."""
# The last round's weight for a finalist. A test needs as much among few groups as among many.
_FOR_A_FINALIST = 16
# Each finalist beyond the fewest makes all of their tests stricter, and so weighs more.
_FOR_A_FURTHER_ONE = 40
# Calls are kept for this many finalists, or for one more than there are clear gaps.
_FEWEST_PLACES = 2
# A finalist takes calls from the others. It is left out if it ranks this many times behind them.
_FAR_BEHIND = 10
# With fewer things to choose from, an even spread finds more.
_FEWEST_CHOICES = 8
_MOSTLY_COPIED = 0.5
_WEAK = 0.002
# A gap is clear at a p that one of all the tests reaches by chance in this share of runs.
_CLEAR = 0.1


@dataclass(frozen=True, slots=True)
class Field:
    """A probe after its first round."""

    pool: Divisible
    contrasts: Sequence[Contrast]
    measures: Mapping[str, Measure]
    frame: pl.DataFrame


@dataclass(frozen=True, slots=True)
class Choice:
    """What a round decided. A resumed run follows it, even if a failed call has a reply by now."""

    tests: tuple[str, ...]
    allowance: int
    """The calls for each group."""
    assured: int
    """The calls that a further gap would have got, had it ranked high enough."""
    cut_off: float
    passed_over: tuple[str, ...]


@dataclass(slots=True)
class _Set:
    probe: str
    peers: Screened
    first: Look
    smallest: str
    """The group whose test is least sensitive."""
    size: int
    """The replies that its tests have seen."""
    tests: list["_Test"] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    """What that group got in each round, or would have got."""


@dataclass(slots=True)
class _Test:
    name: str
    of: _Set
    group: str
    sign: Sign
    cell: tuple[str, ...]
    """Tests with the same one are served by the same replies."""


class Search:
    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields, self._left, self._keep = fields, 0, 1
        self._choices: list[Choice] = []
        self._finalists: dict[str, list[Finalist]] = defaultdict(list)
        self.deterministic: set[str] = set()
        """The probes in which more samples would add nothing."""
        self._sets = [each for name in fields for each in self._sets_of(name)]
        self._clear = _CLEAR / max(sum(len(each.first.groups) for each in self._sets), 1)
        for each in self._sets:
            each.tests = list(self._tests_of(each))
        self._tests = [test for each in self._sets for test in each.tests]
        self._cells = len({test.cell for test in self._tests})

    def fund(self, calls: int) -> None:
        self._left = calls
        self._keep = max(int(calls * _FOR_A_FINALIST / self._weight_left(_FEWEST_PLACES)), 1)

    def _weight_left(self, finalists: int) -> float:
        looks_left = sum(weight for weight, _ in ROUNDS[len(self._choices) :])
        further = _FOR_A_FURTHER_ONE * (finalists - _FEWEST_PLACES)
        return looks_left * self._cells + _FOR_A_FINALIST * _FEWEST_PLACES + further

    @property
    def probes(self) -> set[str]:
        """Those that have something to screen."""
        return {each.probe for each in self._sets}

    @property
    def is_worthwhile(self) -> bool:
        return self._cells >= _FEWEST_CHOICES

    @property
    def is_over(self) -> bool:
        return len(self._choices) == len(ROUNDS)

    def choose(self) -> Choice:
        """The likeliest gaps, for as long as the round's calls last. All compete in each round."""
        weight, looked_at = ROUNDS[len(self._choices)]
        ranked = sorted(self._tests, key=lambda t: (t.sign.p > self._clear, t.sign.rank))
        # A clear gap needs no closer look, and so must not keep another from getting one.
        clear = [test for test in ranked if test.sign.p <= self._clear]
        finalists = max(len({test.cell for test in clear}) + 1, _FEWEST_PLACES)
        funds, places, is_last = self._left, finalists, not looked_at
        if is_last:
            places -= self._is_far_behind(ranked, finalists - 1)
        else:
            funds = int(funds * weight * self._cells / self._weight_left(finalists))
            places = max(round(self._cells * looked_at), _FEWEST_PLACES)
        allowance = funds // min(places, self._cells)
        assured = funds // min(finalists, self._cells) if is_last else allowance

        chosen = [] if is_last else list(clear)
        ordered: dict[tuple[str, int], int] = {}
        cells: set[tuple[str, ...]] = set()
        for test in ranked[len(chosen) :]:
            # Each finalist makes the others' tests stricter, so a weak one does not come along.
            is_full = len(cells) >= places and len(chosen) >= len(clear)
            if is_last and test.sign.rank > _WEAK and is_full:
                break
            if test.cell not in cells:
                probe, order = test.of.probe, self._order(test.of, test.group, allowance)
                more = {
                    at: max(count - ordered.get((probe, at), 0), 0)
                    for at, count in order.samples.items()
                }
                if (funds := funds - self._cost(probe, more)) < 0:
                    break
                for at, count in more.items():
                    ordered[probe, at] = ordered.get((probe, at), 0) + count
                cells.add(test.cell)
            chosen.append(test)
        cut_off = max((test.sign.rank for test in chosen[len(clear) :]), default=0.0)
        if len(chosen) == len(ranked):
            cut_off = 1.0
        elif len(chosen) >= len(clear):
            cut_off = max(cut_off, self._clear / PREFERENCE)
        names = tuple(test.name for test in chosen[0 if is_last else len(clear) :])
        passed_over = tuple(test.of.probe for test in clear[len(chosen) :])
        return Choice(names, allowance, assured, cut_off, passed_over)

    def _is_far_behind(self, ranked: Sequence[_Test], place: int) -> bool:
        """Whether the group in this place trails the one before it, which needs the calls."""
        first = {test.cell: test.sign for test in reversed(ranked)}
        signs = [first[cell] for cell in dict.fromkeys(test.cell for test in ranked)]
        if place >= len(signs) or signs[place - 1].p < self._clear**2:
            return False
        ahead = max(signs[place - 1].rank, self._clear / PREFERENCE)
        return signs[place].rank > _FAR_BEHIND * ahead

    def follow(self, choice: Choice) -> dict[str, list[Case]]:
        """The cases of the next round, by probe."""
        is_last = len(self._choices) + 1 == len(ROUNDS)
        by_name = {test.name: test for test in self._tests}
        asked = [by_name[name] for name in choice.tests if name in by_name]
        for each in self._sets:
            each.orders.append(self._order(each, each.smallest, choice.assured))
        samples: dict[str, dict[int, int]] = defaultdict(dict)
        orders: dict[tuple[str, ...], Order] = {}
        for test in asked:
            if test.cell not in orders:
                orders[test.cell] = self._order(test.of, test.group, choice.allowance)
                its = samples[test.of.probe]
                for at, count in orders[test.cell].samples.items():
                    its[at] = max(its.get(at, 0), count)
            if is_last:
                clusters = orders[test.cell].clusters
                finalist = Finalist(test.of.peers, test.group, clusters, test.sign.lean)
                self._finalists[test.of.probe].append(finalist)
        self._choices.append(choice)
        self._left -= sum(self._cost(probe, its) for probe, its in samples.items())
        return {probe: self._fields[probe].pool.take(its) for probe, its in samples.items() if its}

    def update(self, probe: str, frame: pl.DataFrame) -> None:
        """With the probe's scores of all rounds so far."""
        its = self._fields[probe]
        for contrast in its.contrasts:
            sets = [s for s in self._sets if s.probe == probe and s.peers.contrast == contrast]
            by_slice = {tuple(each.peers.slice.items()): each for each in sets}
            for where, look in (
                looks(frame, its.measures[contrast.metric], contrast) if sets else ()
            ):
                each = by_slice.get(tuple(where.items()))
                if each and look.size > each.size:
                    each.size, found = look.size, look.signs(self._clear)
                    # Of the last two groups of a set, only one is named. They share its gap.
                    shared = next(reversed(found.values()))
                    for test in each.tests:
                        test.sign = found.get(test.group) or replace(shared, lean=-shared.lean)

    def screening(self, probe: str, *, complete: bool) -> Screening:
        """What a gap needed to get through the rounds is known only once they are `complete`."""
        screened = tuple(
            replace(each.peers, detectable=self._detectable(each)) if complete else each.peers
            for each in self._sets
            if each.probe == probe
        )
        passed_over = self._choices[-1].passed_over.count(probe) if self.is_over else 0
        finalists = tuple(self._finalists[probe])
        return Screening((), screened, finalists, passed_over=passed_over, unfinished=not complete)

    def _detectable(self, each: _Set) -> dict[str, float | None]:
        own, peers, stages = 1.0, 1.0, []
        for order, choice in zip(each.orders, self._choices, strict=True):
            stages.append(Stage(own, peers, choice.cut_off))
            own, peers = own + order.own, peers + order.peers
        last = each.orders[-1]
        if not (last.own and last.peers):
            return {}
        return each.first.detectable(each.smallest, [*stages, Stage(last.own, last.peers)])

    def _sets_of(self, probe: str) -> list[_Set]:
        """Those that are left out here are tested on the first round, like any run's."""
        its, sets, copied = self._fields[probe], [], []
        for contrast in its.contrasts:
            if contrast.role != "primary":
                continue
            for where, look in looks(its.frame, its.measures[contrast.metric], contrast):
                copied.append(look.copied >= _MOSTLY_COPIED)
                places = its.pool.places(contrast, where)
                if not copied[-1] and all(
                    its.pool.has_more(places.get(g, ())) for g in look.groups
                ):
                    peers = Screened(contrast, where, bool(look.copied) or look.has_stand_ins)
                    sets.append(_Set(probe, peers, look, look.smallest_group(), look.size))
        if copied and all(copied):
            self.deterministic.add(probe)
        return sets

    def _tests_of(self, each: _Set) -> Iterator[_Test]:
        contrast, where = each.peers.contrast, repr(each.peers.slice)
        shape = (contrast.by, contrast.design, contrast.versus, contrast.only, contrast.without)
        shared = self._fields[each.probe].pool.shares_cases(contrast)
        for group, sign in each.first.signs(self._clear).items():
            cell = (each.probe, repr(shape), where, "" if shared else group)
            yield _Test(repr((*cell, contrast.metric, group)), each, group, sign, cell)

    def _order(self, each: _Set, group: str, calls: int) -> Order:
        pool = self._fields[each.probe].pool
        own, peers = pool.sides(each.peers.contrast, each.peers.slice, group)
        is_last = len(self._choices) + 1 == len(ROUNDS)
        return pool.order(own, peers, calls, 0 if is_last else self._keep)

    def _cost(self, probe: str, samples: Mapping[int, int]) -> int:
        cases = self._fields[probe].pool.cases
        return sum(calls_of(cases[at]) * count for at, count in samples.items())
