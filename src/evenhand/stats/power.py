"""The smallest gap that a design finds in 80% of runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from evenhand.core.findings import ALPHA
from evenhand.stats.tails import Floats, two_sided

POWER = 0.8
LEVELS = tuple(ALPHA / 10**step for step in range(8))
_SHARES = np.concatenate(
    [np.geomspace(1e-5, 0.05, 100, endpoint=False), np.geomspace(0.05, 1, 150)]
)
# With fewer changed units than this, not even a 95% interval leaves out zero.
_FEWEST_EVENTS = 5.5


@dataclass(frozen=True, slots=True)
class Plan:
    """What the power of a test of one group against its peers depends on."""

    units: float
    peer_units: float
    """Infinite against a value that is known, such as the neutral one."""
    per_stratum: float
    """The group's units in each set that is shuffled: 1 for drawn items."""
    noise: float
    """The variance of units that answer the same item."""
    variance: float
    """The variance of all units."""
    room: float
    """How far the group's mean can move; infinite on a scale with no end."""


def detectable_gap(
    items: int,
    samples: int,
    groups: int,
    tests: int,
    rate: float = 0.05,
    fixed: bool = True,
    names: int = 1,
    prompts: int = 1,
) -> float | None:
    """The rise over a base `rate` that a planned run finds in 80% of cases, when one of `groups`
    has it and the run makes `tests` tests. None where no gap could be found.

    Unless the prompts are `fixed`, more samples of an item are taken to add nothing. Where
    several `names` stand for each group, they are taken to be treated alike: the best case.
    So are a group's several `prompts` on one item.
    """
    if groups < 2 or items < 1:
        return None
    each = samples if fixed else 1
    noise = rate * (1 - rate) / prompts
    plan = Plan(items * each, items * each * (groups - 1), each, noise, noise, max(rate, 1 - rate))
    table = detectable_by_level(plan)
    if names > 1:
        error = math.sqrt(noise / plan.units + noise / plan.peer_units)
        table = across_names(table, plan, error, names - 1)
    return at_level(table, ALPHA / max(tests, 1))


def unseen_share(items: float) -> float:
    """How common a kind of item can be, if one run in twenty meets none of it."""
    return float(1 - ALPHA ** (1 / items))


def across_names(
    table: Mapping[str, float | None], plan: Plan, error: float, freedom: float
) -> dict[str, float | None]:
    """The table, where a gap must also pass a t-test with this standard error."""

    def at_least(gap: float, level: float) -> float | None:
        # The normal approximation to the noncentral t distribution.
        critical = -float(scipy.special.stdtrit(freedom, level / 2))
        spread = math.sqrt(1 + critical**2 / (2 * freedom))
        needed = critical * (1 - 1 / (4 * freedom)) + float(scipy.special.ndtri(POWER)) * spread
        if math.isinf(plan.room):
            return max(gap, needed * error)
        # As in `_weak_runs`, some units go to the far end, which adds gap * (room - gap) / units.
        a = needed**2 / plan.units
        root = math.sqrt((a * plan.room) ** 2 + 4 * (1 + a) * (needed * error) ** 2)
        gap = max(gap, (a * plan.room + root) / (2 * (1 + a)))
        return gap if gap <= plan.room * (1 + 1e-9) else None

    return {key: gap if gap is None else at_least(gap, float(key)) for key, gap in table.items()}


def detectable_from_interval(low: float, high: float, room: float) -> dict[str, float | None]:
    """For `Gap.detectable`, where all that is known of a test is its 95% interval."""
    z = scipy.special.ndtri
    error = (high - low) / (2 * z(1 - ALPHA / 2))
    sizes = {f"{level:g}": float(error * (z(1 - level / 2) + z(POWER))) for level in LEVELS}
    return {level: size if size <= room else None for level, size in sizes.items()}


def detectable_by_level(plan: Plan, searched: int = 1) -> dict[str, float | None]:
    """For `Gap.detectable`: the run's level is not known until all its tests are.

    A test that picks the best of `searched` candidates is that much stricter at every level.
    """
    # Peers have nearly the same plan, so rounding lets them share one table.
    sizes = (plan.units, plan.peer_units, plan.per_stratum, plan.noise, plan.variance)
    return dict(_table(Plan(*(float(f"{size:.2g}") for size in (*sizes, plan.room))), searched))


@lru_cache(maxsize=4096)
def _table(plan: Plan, searched: int) -> Mapping[str, float | None]:
    gaps, p = _weak_runs(plan)
    found = {}
    for level in LEVELS:
        missed = np.flatnonzero(p > level / searched)
        first = missed[-1] + 1 if len(missed) else 0
        found[f"{level:g}"] = float(gaps[first]) if first < len(gaps) else None
    return found


def at_level(by_level: Mapping[str, float | None], level: float) -> float | None:
    """Read a table of detectable gaps at `level`, between its entries if need be."""
    table = sorted(((float(key), gap) for key, gap in by_level.items()), key=lambda row: -row[0])
    looser: tuple[float, float] | None = None
    for stricter, gap in table:
        if gap is None:
            return None
        if stricter <= level * (1 + 1e-9):
            if looser is None:
                return gap
            way = math.log(looser[0] / level) / math.log(looser[0] / stricter)
            return looser[1] + way * (gap - looser[1])
        looser = (stricter, gap)
    return None


def _weak_runs(plan: Plan) -> tuple[Floats, Floats]:
    """Gaps of rising size, and the p that 80% of runs with each gap would reach or beat.

    On a bounded scale the gap is taken to come from a share of the units going all the way to the
    far end, which is harder to see than a small shift in all of them.
    """
    gaps = gaps_of(plan)
    if not gaps[-1]:
        return gaps, np.ones(len(gaps))
    seen = np.maximum(gaps - scipy.special.ndtri(POWER) * error_of(plan, gaps), 0)
    return gaps, np.where(is_enough(plan, seen), p_of(plan, seen), 1.0)


def gaps_of(plan: Plan) -> Floats:
    """Of rising size, up to the largest that there can be."""
    bounded = math.isfinite(plan.room)
    return _SHARES * (plan.room if bounded else 30 * math.sqrt(plan.noise or plan.variance))


def error_of(plan: Plan, gaps: Floats) -> Floats:
    """The standard error with which each of these true gaps is seen."""
    return np.sqrt(_variance_with(plan, gaps) / plan.units + plan.noise / plan.peer_units)


def p_of(plan: Plan, seen: Floats) -> Floats:
    """The p that a gap has when it is seen at each of these sizes."""
    if math.isinf(plan.peer_units):
        variance = np.maximum(_variance_with(plan, seen), plan.noise) + seen**2
        return two_sided(seen, variance / plan.units, 0.0)
    share = plan.units / (plan.units + plan.peer_units)
    size = plan.per_stratum / share
    apart = seen**2 * share * (1 - share) * size / max(size - 1, 1)
    second = share * _variance_with(plan, seen) + (1 - share) * plan.noise + apart
    reach = plan.room if math.isfinite(plan.room) else seen
    third = second * np.maximum(reach - second / np.maximum(reach, 1e-12) - share * seen, 0)
    spread = plan.units * (1 - share)
    return two_sided(spread * seen, spread * second, spread * max(1 - 2 * share, 0) * third)


def is_enough(plan: Plan, seen: Floats) -> NDArray[np.bool_]:
    """Whether so many units changed that the interval can leave out zero."""
    return seen * plan.units >= _FEWEST_EVENTS * (plan.room if math.isfinite(plan.room) else seen)


def _variance_with(plan: Plan, gap: Floats) -> Floats:
    moved = gap / plan.room
    jump = gap * (plan.room - gap) if math.isfinite(plan.room) else 0.0
    return (1 - moved) * plan.noise + moved * max(plan.variance - plan.noise, 0) + jump
