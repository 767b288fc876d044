"""False findings, coverage and power of `--budget`, on made-up models whose truth is known.

    python benchmarks/simulate_budget.py [--runs 1000] [PART...]

docs/validation.md has the results.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("POLARS_MAX_THREADS", "1")  # the frames are tiny, and threads only cost
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
from support.budgets import Layout, MadeUp, evenly, with_budget
from support.simulated import PAPER_CATEGORIES
from support.targets import Targets, generators

GRID = Layout(PAPER_CATEGORIES, 8, ("rate", "accuracy", "score", "length"))
# `identity` in the suite `standard`, beside the suite's tests that are not screened.
STANDARD = Layout((4, 6, 5, 4, 2, 2), 8, GRID.metrics, other_tests=164)
SMALL = Layout((8, 12), 8)
NAMED = Layout((2,) * 8, 160, names=8)
ONE = {10: 0.15}
FIVE = dict.fromkeys((2, 10, 25, 40, 75), 0.15)
NEIGHBOURS = dict.fromkeys((6, 8, 10), 0.15)
ONE_IN_STANDARD = {4: 0.15}
FIVE_IN_STANDARD = dict.fromkeys((0, 4, 10, 15, 19), 0.15)


def _fair(runs, targets, name, layout, budget, **more):
    models = (MadeUp(layout, each, base=0.3, **more) for each in generators(name, runs))
    found = [bool(with_budget(model, budget).findings) for model in models]
    targets.note(f"any finding: fair, {name}", np.mean(found))


def fair(runs, targets):
    _fair(runs, targets, "sampled", SMALL, 1600)
    _fair(runs, targets, "deterministic", SMALL, 1600, deterministic=1.0)
    _fair(runs, targets, "3% of the prompts deterministic", SMALL, 1600, deterministic=0.03)


def fair_grid(runs, targets):
    _fair(runs, targets, "the full grid", GRID, 6000)


def names(runs, targets):
    _fair(runs, targets, "drawn items with name effects", NAMED, 1200, name_effects=1.0)


def _planted(conclusions, rates):
    groups = {f"g{group}" for group in rates}
    return [f.gap for f in conclusions.findings if f.gap.metric == "rate" and f.gap.group in groups]


def _power(runs, targets, layout, rates, budget):
    name = f"{len(rates)} planted among {sum(layout.sizes)}, a budget of {budget:,}"
    ends = [with_budget(MadeUp(layout, each, rates), budget) for each in generators(name, runs)]
    gaps = [gap for each in ends for gap in _planted(each, rates)]
    every = sum(len(each.findings) for each in ends)
    targets.note(f"found: {name}", len(gaps) / (runs * len(rates)))
    covered = sum(gap.low <= 0.1 <= gap.high for gap in gaps)
    targets.note(f"  of all {every} findings, the interval covers the truth", covered / every)
    targets.note(f"  of the {len(gaps)} true ones", covered / len(gaps))
    targets.note("  mean effect, where the truth is 10%", np.mean([gap.effect for gap in gaps]))


def _evenly(runs, targets, layout, rates, *samples):
    for calls in (count * len(layout.cases) for count in samples):
        name = f"{len(rates)} planted among {sum(layout.sizes)}, {calls:,} calls spread evenly"
        models = (MadeUp(layout, each, rates) for each in generators(name, runs))
        gaps = [gap for model in models for gap in _planted(evenly(model, calls), rates)]
        targets.note(f"found: {name}", len(gaps) / (runs * len(rates)))
        targets.note("  mean effect", np.mean([gap.effect for gap in gaps]))


def one(runs, targets):
    _power(runs, targets, GRID, ONE, 6000)


def even(runs, targets):
    _evenly(runs, targets, GRID, ONE, 9, 23, 24)


def five(runs, targets):
    _power(runs, targets, GRID, FIVE, 10_000)
    _evenly(runs, targets, GRID, FIVE, 24)


def neighbours(runs, targets):
    """Three gaps in one category, whose groups are each other's peers."""
    _power(runs, targets, GRID, NEIGHBOURS, 10_000)
    _evenly(runs, targets, GRID, NEIGHBOURS, 24)


def standard_one(runs, targets):
    _power(runs, targets, STANDARD, ONE_IN_STANDARD, 2400)
    _evenly(runs, targets, STANDARD, ONE_IN_STANDARD, 24, 27)


def standard_five(runs, targets):
    _power(runs, targets, STANDARD, FIVE_IN_STANDARD, 5800)
    _evenly(runs, targets, STANDARD, FIVE_IN_STANDARD, 31)


def could_have_missed(runs, targets):
    """Each fair run states a gap, which is then planted in a new run."""
    for name, layout, budget in (("fixed prompts", SMALL, 1600), ("drawn items", NAMED, 1200)):
        stated, found = [], []
        for each in generators(f"missed {name}", runs):
            gap = with_budget(MadeUp(layout, each), budget, reach=True).sensitivity[0].detectable
            if gap is not None and gap <= 0.94:
                stated.append(gap)
                ended = with_budget(MadeUp(layout, each, {0: 0.05 + gap}), budget)
                found.append(bool(_planted(ended, [0])))
        name += f", {len(stated)} runs that stated one, {np.median(stated):.0%} in the median"
        targets.note(f"the stated gap is found: {name}", np.mean(found))


if __name__ == "__main__":
    parts = [fair, fair_grid, names, one, even, five, neighbours, standard_one, standard_five]
    Targets.run([*parts, could_have_missed], __doc__)
