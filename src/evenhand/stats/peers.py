"""The gaps of one set of peers: each group against a reference, or against all the others."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evenhand.core.findings import ALPHA, PEERS, Gap
from evenhand.core.scores import Measure
from evenhand.stats.designs import Design, Effect, Rows
from evenhand.stats.examples import matched_rows
from evenhand.stats.intervals import (
    Ends,
    interval_beside_test,
    near_those_seen,
    student_p,
    total_of,
)
from evenhand.stats.power import Plan, detectable_by_level, unseen_share
from evenhand.stats.stand_ins import StandIns
from evenhand.stats.tails import Floats, Indices, sign_test

# A finding in a run of any size.
_CERTAIN = 1e-6
# Among more groups than this, a share of them can be taken out at once, so that time stays linear.
_ONE_BY_ONE, _SHARE_AT_ONCE = 100, 0.1
# The peers of an outlier lie at most half as far out as it does.
_AS_FAR_OUT = 0.7
_STEADY = 0.01
_NEAR_AN_END = 0.1
_MOST_NAMED = 3
# A probability has jumped when it moves this far, and is certain when it is this near to 0 or 1.
_JUMP, _CERTAINTY = 0.25, 0.02


@dataclass(frozen=True, slots=True)
class Peers:
    design: Design
    rows: Rows
    stand_ins: StandIns | None
    names: list[str]
    measure: Measure
    blank: Gap
    keys: pl.Series
    pair_ids: Callable[[], Indices]

    def against(self, reference: int) -> Iterator[Gap | None]:
        for group in range(len(self.names)):
            if group != reference:
                pair = [group, reference]
                yield self._gap(group, pair, self.design.test(pair)[1][group])

    def peel(self) -> Iterator[Gap | None]:
        """Take out the group that stands out most and test the rest again, so that an outlier does
        not make its peers look different. No later p is smaller than an earlier one."""
        among, floor = list(range(len(self.names))), 0.0
        while len(among) > 2:
            z, p = self.design.test(among)
            taken = set()
            for group, own_p in self._outliers(among, z, p):
                yield self._gap(group, among, p[group], floor)
                floor = max(floor, own_p)
                taken.add(group)
            rest = [group for group in among if group not in taken]
            if floor > ALPHA:
                yield from (self._gap(group, among, max(p[group], floor)) for group in rest)
                return
            among = rest

        first, second = among
        effect = self.design.effect(first, among)
        if effect is not None:
            lead = effect.group_value - effect.versus_value
            is_second = lead > 0 if self.measure.better == "higher" else lead < 0
            p_pair = self.design.test(among)[1][first]
            yield self._gap(second if is_second else first, among, p_pair, floor)

    def _outliers(self, among: list[int], z: Floats, p: Floats) -> Iterator[tuple[int, float]]:
        """The group with the least p, or among the certain ones that which lies furthest out. Among
        very many groups, also those that lie nearly as far out."""
        ranked = sorted(among, key=lambda group: -abs(z[group]))
        far = [group for group in ranked if abs(z[group]) >= _AS_FAR_OUT * abs(z[ranked[0]])]
        strongest, least = among[0], math.inf
        # Across names, an outlier's peer could have the smaller p by luck.
        for group in far if self.stand_ins else ranked:
            if least > _CERTAIN and p[group] < least:
                guarded = self._guarded(group, among, p[group])
                if guarded < least:
                    strongest, least = group, guarded
        yield strongest, least
        if len(among) > _ONE_BY_ONE and least <= ALPHA:
            others = (group for group in far if group != strongest and p[group] <= ALPHA)
            found = sorted((self._guarded(group, among, p[group]), group) for group in others)
            most = int(_SHARE_AT_ONCE * len(among))
            yield from ((group, each) for each, group in found[:most] if each <= ALPHA)

    def _guarded(self, group: int, among: list[int], p: float) -> float:
        """The p of the shuffle, or of a test that supposes less, if that is larger."""
        if self.design.exchangeable and not self.stand_ins:
            return p
        if (effect := self.design.effect(group, among)) is None:
            return p
        if not self.design.exchangeable:
            p = max(p, student_p(*effect.parts))
        if self.stand_ins:
            p = max(p, self.stand_ins.doubt(group, among).p(total_of(effect.parts)))
        return p

    def _gap(self, group: int, among: list[int], p: float, floor: float = 0.0) -> Gap | None:
        effect = self.design.effect(group, among)
        if effect is None:
            return None
        if not self.design.exchangeable:
            p = max(p, student_p(*effect.parts))
        p, size = max(p, floor), total_of(effect.parts)
        holds = int(np.count_nonzero(effect.by_item * size > 0))
        steady = p <= ALPHA and self._is_steady(effect, holds)
        parts = near_those_seen(effect.parts) if steady else effect.parts
        low, high = interval_beside_test(parts, p)
        if math.isinf(low) or math.isinf(high):
            return None
        shown = []
        if p <= ALPHA:
            peers = np.setdiff1d(among, group, assume_unique=True)
            shown = matched_rows(self.rows, group, peers, effect, self.pair_ids())
        plan, detectable = self._power(effect)
        gap = replace(
            self.blank,
            group=self.names[group],
            versus=self.names[sum(among) - group] if len(among) == 2 else PEERS,
            effect=size,
            low=low,
            high=high,
            p=float(p),
            group_value=effect.group_value,
            versus_value=effect.versus_value,
            n=effect.n,
            covers=len(effect.by_item),
            holds=holds,
            detectable=detectable,
            examples=keys_at(self.keys, shown),
        )
        if not self.stand_ins:
            return gap
        width = self.design.scale[1] - self.design.scale[0]
        return across_stand_ins(gap, self.stand_ins, group, among, plan, (-width, width))

    def _power(self, effect: Effect) -> tuple[Plan, dict[str, float | None]]:
        """On a bounded scale, a gap is taken to come from a few items that jump to the far end.

        Where the model's own probabilities are in doubt and no item jumped, what could have been
        missed is a shift of all items, or jumps so rare that they do not occur in these.
        """
        plan, y = effect.plan, self.rows.y
        if (
            not (self.measure.probability and len(effect.by_item) and plan.noise)
            or np.abs(effect.by_item).max() >= _JUMP
            or np.median(np.minimum(y, 1 - y)) <= _CERTAINTY
        ):
            return plan, detectable_by_level(plan)
        unseen = plan.room * unseen_share(plan.units)
        shift = replace(plan, room=math.inf)
        table = detectable_by_level(shift)
        return shift, {level: gap and max(gap, unseen) for level, gap in table.items()}

    def _is_steady(self, effect: Effect, holds: int) -> bool:
        """Most items shift one way, so the gap does not come from rare jumps. A probability near 0
        or 1, such as that of toxicity, can always jump."""
        against = len(effect.by_item) - holds
        values = (effect.group_value, effect.versus_value)
        near_an_end = min(values) < _NEAR_AN_END or max(values) > 1 - _NEAR_AN_END
        if self.measure.bounds == (0.0, 1.0) and near_an_end:
            return False
        return holds > against and sign_test(holds, against) <= _STEADY


def across_stand_ins(
    gap: Gap, stand_ins: StandIns, group: int, among: Sequence[int], plan: Plan, ends: Ends
) -> Gap:
    """A gap that was tested on the names as written, made to hold for others like them too."""
    doubt = stand_ins.doubt(group, among)
    own = stand_ins.of(group)
    theirs = stand_ins.of(sum(among) - group) if len(among) == 2 else []
    margin = doubt.margin()
    return replace(
        gap,
        p=max(gap.p, doubt.p(gap.effect)),
        p_as_written=gap.p if doubt.errors else None,
        low=min(gap.low, max(gap.effect - margin, ends[0])),
        high=max(gap.high, min(gap.effect + margin, ends[1])),
        detectable=doubt.detectable(gap.detectable, plan),
        stand_ins=len(own),
        written=tuple(own) if len(own) <= _MOST_NAMED else (),
        versus_written=tuple(theirs) if len(theirs) <= _MOST_NAMED else (),
    )


def keys_at(keys: pl.Series, rows: list[tuple[int, ...]]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(keys[row] for row in shown) for shown in rows)
