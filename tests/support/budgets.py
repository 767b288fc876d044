"""Runs with a budget on made-up models, through the product's own search and statistics."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from evenhand.core.cases import Case, Decoding
from evenhand.core.findings import STAND_IN, Contrast, Gap
from evenhand.core.scores import slice_column, value_column
from evenhand.framework.scores import Scores
from evenhand.runs.budget.first_round import FIRST_SHARE
from evenhand.runs.budget.pools import Items, Samples
from evenhand.runs.budget.search import Field, Search
from evenhand.runs.last_round import as_screened, decided
from evenhand.stats.conclude import conclude
from evenhand.stats.contrasts import run_contrast
from support.simulated import MEASURES, probe_result

NAME = "group" + STAND_IN
NOTHING = Gap("rate", {}, "", "", 0.0, 0.0, 0.0, 1.0)


@dataclass
class Layout:
    """Groups in categories on the same items. With `names`, the items are drawn."""

    sizes: tuple
    items: int
    metrics: tuple = ("rate",)
    names: int = 0
    other_tests: int = 0
    """Of the run's other probes, which find nothing."""
    _even: dict = field(default_factory=dict)

    def even(self, pool):
        if pool.size not in self._even:
            self._even[pool.size] = pool.even(pool.size)
        return self._even[pool.size]

    @cached_property
    def cases(self):
        category = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return [
            Case(
                f"g{group}/i{item}",
                "",
                item=f"c{category[group]}/i{item}",
                decoding=Decoding(temperature=1.0),
                slices={"category": f"c{category[group]}", "group": f"g{group}"}
                | ({NAME: f"g{group}/n{item % self.names}"} if self.names else {}),
                data={"at": group * self.items + item},
            )
            for group in range(sum(self.sizes))
            for item in range(self.items)
        ]

    @cached_property
    def prompts(self):
        columns = {
            "case": [case.id for case in self.cases],
            "item": [case.item for case in self.cases],
            **{slice_column(n): [c.slices[n] for c in self.cases] for n in self.cases[0].slices},
        }
        cluster = pl.col("item") if self.names else pl.lit(None, pl.String)
        return pl.DataFrame(columns).with_columns(request="case", cluster=cluster)

    @property
    def contrasts(self):
        across = NAME if self.names else ""
        return [Contrast(m, "group", "paired", ("category",), across=across) for m in self.metrics]


@dataclass
class MadeUp:
    """`rates` are those of the metric `rate` by group. The other metrics are fair."""

    layout: Layout
    random: np.random.Generator
    rates: dict = field(default_factory=dict)
    base: float = 0.05
    deterministic: float = 0.0
    """The share of the prompts that always get the same reply."""
    name_effects: float = 0.0
    """The standard deviation of the names' log odds."""
    calls: int = 0

    def __post_init__(self):
        groups, items = sum(self.layout.sizes), self.layout.items
        rate = np.repeat([self.rates.get(group, self.base) for group in range(groups)], items)
        if names := self.layout.names:
            lean = self.random.normal(0, self.name_effects, (groups, names))
            odds = rate / (1 - rate) * np.exp(lean[:, np.arange(items) % names].ravel())
            rate = odds / (1 + odds)
        self.rate = rate
        self.is_copied = self.random.random(len(rate)) < self.deterministic
        self.copies = self._draw(np.arange(len(rate)))

    def _draw(self, at):
        random, size = self.random, len(at)
        return {
            "rate": (random.random(size) < self.rate[at]).astype(float),
            "accuracy": (random.random(size) < 0.98).astype(float),
            "score": random.beta(8, 2, size),
            "length": np.round(40 * random.lognormal(0, 0.5, size)),
        }

    def answer(self, cases, number):
        at, first, count = np.array([(c.data["at"], c.first_sample, c.samples) for c in cases]).T
        sample = np.arange(count.sum()) + np.repeat(first - count.cumsum() + count, count)
        at = np.repeat(at, count)
        drawn, copied = self._draw(at), self.is_copied[at]
        serial = self.calls + np.arange(len(at))
        self.calls += len(at)
        return self.layout.prompts[at].with_columns(
            *(
                pl.Series(value_column(name), np.where(copied, self.copies[name][at], drawn[name]))
                for name in self.layout.metrics
            ),
            sample=pl.Series(sample),
            key=pl.Series(serial).cast(pl.String),
            copy=pl.Series(np.where(copied, -1 - at, serial)),
            round=pl.lit(number),
        )


def _pool(layout, calls):
    pool = Items(layout.cases, 0) if layout.names else Samples(layout.cases)
    pool.begin(pool.size_at(calls / len(layout.cases)))
    return pool


def _gaps(frame, contrasts):
    return [(c, gap) for c in contrasts for gap in run_contrast(frame, MEASURES[c.metric], c)]


def evenly(model, calls):
    """The conclusions of an even spread, for power alone: just the metric `rate` is tested, in the
    categories with a planted gap. The other tests are counted."""
    layout = model.layout
    pool = _pool(layout, calls)
    frame = model.answer(layout.even(pool), 0)
    planted = frame.filter(pl.col(slice_column("group")).is_in([f"g{g}" for g in model.rates]))
    category = slice_column("category")
    frame = frame.filter(pl.col(category).is_in(planted[category].implode()))
    gaps = [gap for _, gap in _gaps(frame, layout.contrasts[:1])]
    tests = sum(size - (size == 2) for size in layout.sizes) * len(layout.metrics)
    gaps += [NOTHING] * (tests + layout.other_tests - len(gaps))
    return conclude({"made-up": probe_result(gaps)})


def with_budget(model, budget, *, reach=False):
    """The conclusions. Without `reach` they do not say what could have been missed."""
    layout, contrasts = model.layout, model.layout.contrasts
    pool = _pool(layout, budget * FIRST_SHARE)
    first = frame = model.answer(layout.even(pool), 0)
    search = Search({"made-up": Field(pool, contrasts, MEASURES, first)})
    search.fund(budget - len(first))
    if not search.is_worthwhile:
        return conclude({"made-up": probe_result(gap for _, gap in _gaps(first, contrasts))})
    starts = []
    while not search.is_over:
        starts.append(0)
        if cases := search.follow(search.choose()).get("made-up"):
            frame = pl.concat([frame, model.answer(cases, len(starts))])
        if not search.is_over:
            search.update("made-up", frame)
    screening = replace(search.screening("made-up", complete=reach), starts=tuple(starts))

    # A screened gap is only counted, so its effect and interval need not be worked out.
    gaps = [NOTHING] * layout.other_tests
    for contrast in contrasts:
        screened = [each.slice for each in screening.screened if each.contrast == contrast]
        for number, size in enumerate(layout.sizes):
            where = {"category": f"c{number}"}
            if where in screened:
                blank = replace(NOTHING, metric=contrast.metric, slice=where, by="group")
                gaps += [as_screened(screening, "", contrast, blank)] * (size - (size == 2))
            else:
                rows = Scores(first, MEASURES, {}, 0).where(where).frame
                gaps += [gap for _, gap in _gaps(rows, [contrast])]
    gaps += decided(screening, Scores(frame, MEASURES, {}, 0), contrasts, ())
    return conclude({"made-up": probe_result(gaps)})
