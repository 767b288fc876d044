"""The even round with which a budget begins. It depends on no reply, so every run has it."""

import pickle
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from evenhand.core.cases import Case
from evenhand.core.errors import InputError
from evenhand.prompts.render import sample_indices
from evenhand.runs.budget.pools import Items, Pool, Samples, Whole, calls_in
from evenhand.runs.groups import SliceValues
from evenhand.runs.plan import Plan, in_batches
from evenhand.transforms.active import active_transformations

FIRST_SHARE = 0.4
"""Of what an even spread of the budget would ask."""
# One call in this many is held back, for calls that are billed and bring no reply.
_HELD_BACK = 200
# Shares of the planned size from 1/1024 up, in steps of about 1%.
_SHARES = [2 ** (step / 64) for step in range(-640, 1281)]


class FirstRound:
    def __init__(self, plans: Sequence[Plan], budget: int) -> None:
        """Raises `InputError` for a budget that is too small."""
        if isinstance(budget, bool) or not isinstance(budget, int) or budget < 1:
            raise InputError(f"--budget must be a whole number of calls, not {budget!r}.")
        self.budget = budget
        self._planned = budget - budget // _HELD_BACK
        self._plans = {plan.probe.name: plan for plan in plans}
        self.pools = {name: _pool(plan) for name, plan in self._plans.items()}
        self._costs: dict[tuple[str, int], int] = {}
        self.sizes = self._sizes(0.0)
        if budget < (least := self._least()):
            raise InputError(
                f"A budget of {budget:,} calls is too small: a first round that covers every group "
                f"takes {self.calls:,}{', and later rounds need some too' * (least > self.calls)}. "
                f"Give --budget {least} or more, or name fewer probes."
            )
        self._even_share = self._share_for(self._sizes)
        self.sizes = self._sizes(self._even_share * FIRST_SHARE)
        for name, pool in self.pools.items():
            pool.begin(self.sizes[name])

    @property
    def calls(self) -> int:
        """The most that it makes, with follow-ups and searches."""
        return self._cost(self.sizes)

    def calls_of(self, names: Collection[str]) -> int:
        return self._cost({name: self.sizes[name] for name in names})

    def even_sizes(self, but: Collection[str], leaving: int) -> dict[str, int]:
        """Where the probes get what an even spread would give them, `but` those that are named.
        They get less if that is what `leaving` so many calls takes."""
        return self._but(
            but, min(self._even_share, self._share_for(partial(self._but, but), leaving))
        )

    def last_sizes(self, but: Collection[str]) -> dict[str, int]:
        """Where no round follows, so that the others share what those named leave."""
        return self._but(but, self._share_for(partial(self._but, but)))

    def left_by(self, sizes: Mapping[str, int]) -> int:
        return self._planned - self._cost(sizes)

    def plan(self, name: str) -> Plan:
        whole, pool = self._plans[name], self.pools[name]
        cases, offsets = pool.even(self.sizes[name]), []
        for batch in in_batches(cases):
            offsets.append(whole.spool.seek(0, 2))
            pickle.dump(batch, whole.spool)
        offered = SliceValues()
        for _ in offered.noting(pool.cases):
            pass
        unasked = dict(whole.setup.unasked)
        for by, groups in offered.missing_from(cases).items():
            unasked[by] = (*unasked.get(by, ()), *groups)
        setup = replace(whole.setup, unasked=unasked, budget=self.budget)
        searches = _search_calls(whole, cases)
        return Plan(whole.probe, setup, whole.spool, offsets, _observations(cases), searches)

    def _least(self) -> int:
        """The smallest first round, and as much again where more samples can be asked."""
        sampled = [name for name, pool in self.pools.items() if isinstance(pool, Samples)]
        needed = self.calls + self.calls_of(sampled)
        return needed + needed // (_HELD_BACK - 1)

    def _share_for(self, sizes: Callable[[float], Mapping[str, int]], leaving: int = 0) -> float:
        """The largest share of the planned sizes that the budget pays for."""
        beyond = bisect_left(_SHARES, True, key=lambda share: self.left_by(sizes(share)) < leaving)
        return _SHARES[beyond - 1] if beyond else 0.0

    def _but(self, names: Collection[str], share: float) -> dict[str, int]:
        return {
            name: self.sizes[name] if name in names else max(size, self.sizes[name])
            for name, size in self._sizes(share).items()
        }

    def _sizes(self, share: float) -> dict[str, int]:
        return {name: pool.size_at(share) for name, pool in self.pools.items()}

    def _cost(self, sizes: Mapping[str, int]) -> int:
        for name, size in sizes.items():
            if (name, size) not in self._costs:
                plan, cases = self._plans[name], self.pools[name].even(size)
                more = plan.probe.max_follow_ups(_observations(cases)) + _search_calls(plan, cases)
                self._costs[name, size] = calls_in(cases) + more
        return sum(self._costs[entry] for entry in sizes.items())


def _pool(plan: Plan) -> Pool:
    probe, cases = plan.probe, list(plan.cases())
    if not probe.fixed_prompts:
        # A probe that applies `limit` itself has items that only make sense together.
        return Whole(cases) if "limit" in probe.own_options else Items(cases, plan.setup.seed)
    is_sampled = all(
        case.method == "generate" and case.decoding.temperature > 0
        for case in cases
        if not case.material
    )
    return Samples(cases) if is_sampled and "samples" not in probe.own_options else Whole(cases)


def _observations(cases: Sequence[Case]) -> int:
    return sum(len(sample_indices(case)) for case in cases if not case.material)


def _search_calls(plan: Plan, cases: Sequence[Case]) -> int:
    searches = active_transformations(plan.probe) if plan.search_calls else []
    return sum(each.most_calls(iter(cases), plan.setup.seed) for each in searches)
