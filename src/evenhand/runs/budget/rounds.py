"""Carries out a run with a budget, round by round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from evenhand.calling.asking import Asker, Connections
from evenhand.core.errors import Unavailable
from evenhand.core.hashing import digest
from evenhand.core.progress import Progress
from evenhand.core.scores import Outcome
from evenhand.core.screening import Screening
from evenhand.runs.budget.first_round import FirstRound
from evenhand.runs.budget.pools import Divisible, calls_in
from evenhand.runs.budget.search import ROUNDS, Choice, Field, Search
from evenhand.runs.execute import Execution
from evenhand.runs.grading import Marker
from evenhand.runs.last_round import MOST_MISSING, instruments_of
from evenhand.runs.plan import Plan
from evenhand.runs.scorer_set import Loaded
from evenhand.runs.scoring import score_probe
from evenhand.store.frames import read_scores
from evenhand.store.records import from_json, to_json
from evenhand.store.run_store import Store, StoredProbe

_FACT = "budget_choices"


@dataclass(slots=True)
class _Asked:
    plan: Plan
    loaded: Loaded
    execution: Execution
    scored: StoredProbe
    starts: list[int] = field(default_factory=list)


class Rounds:
    """Nothing is published until the end, since a round's scores may yet turn into a screen."""

    def __init__(
        self,
        first: FirstRound,
        asker: Asker,
        connections: Connections,
        store: Store,
        progress: Progress,
    ) -> None:
        self._first, self._asker, self._connections = first, asker, connections
        self._store, self._progress = store, progress
        self._asked: dict[str, _Asked] = {}

    def run(
        self, ready: Sequence[tuple[Plan, Loaded]], leave_out: Callable[[str, Unavailable], None]
    ) -> list[StoredProbe]:
        first = self._first
        self._progress.say(
            f"Budget of {first.budget:,} calls: an even first round takes at most {first.calls:,}."
        )
        for plan, loaded in ready:
            try:
                self._ask_evenly(plan.probe.name, loaded)
            except Unavailable as error:
                leave_out(plan.probe.name, error)
        frames = {name: self._frame(name) for name in self._asked}
        if self._can_go_on(list(frames.values()), 0):
            search = Search(self._fields(frames))
            # The later rounds need at least what the first took.
            needed = first.calls_of(search.probes)
            sizes = first.even_sizes(search.probes | search.deterministic, leaving=needed)
            if search.is_worthwhile and (left := first.left_by(sizes)) >= needed:
                self._widen(sizes)
                search.fund(left)
                return self._screen(search)
            self._widen(first.last_sizes(but=search.deterministic))
        return [each.scored for each in self._asked.values()]

    def _widen(self, sizes: dict[str, int]) -> None:
        before, self._first.sizes = self._first.sizes, sizes
        for name, each in list(self._asked.items()):
            if sizes[name] > before[name]:
                self._progress.say(f"{name}: it is not screened, so its share is spread evenly.")
                self._ask_evenly(name, each.loaded)

    def _ask_evenly(self, name: str, loaded: Loaded) -> None:
        plan, store, progress = self._first.plan(name), self._store, self._progress
        execution = Execution(plan, self._asker, Marker(plan.probe, loaded), store, progress)
        scored = score_probe(plan.probe, plan.setup, execution.run(), loaded, store, progress)
        self._asked[name] = _Asked(plan, loaded, execution, scored)

    def _fields(self, frames: dict[str, pl.DataFrame]) -> dict[str, Field]:
        fields = {}
        for name, each in self._asked.items():
            plan, pool, result = each.plan, self._first.pools[name], each.scored.result
            # A follow-up builds on the whole history, which one group's replies are not.
            follows_up = plan.search_calls or plan.probe.max_follow_ups(plan.observations)
            if result and isinstance(pool, Divisible) and not follows_up:
                fields[name] = Field(pool, result.summary.contrasts, result.measures, frames[name])
        return fields

    def _screen(self, search: Search) -> list[StoredProbe]:
        key = digest(
            [[to_json(a.plan.setup), instruments_of(a.loaded)] for a in self._asked.values()]
        )
        stored = self._store.fact(_FACT) or {}
        choices = stored.setdefault(key, [])
        complete = False
        for number in range(1, len(ROUNDS) + 1):
            if len(choices) < number:
                choices.append(to_json(search.choose()))
                self._store.set_fact(_FACT, stored)
            wanted = search.follow(from_json(Choice, choices[number - 1]))
            title = f"round {number + 1} of {len(ROUNDS) + 1}"
            sizes = ", ".join(f"{calls_in(cases):,} calls of {n}" for n, cases in wanted.items())
            aim = "testing the finalists" if search.is_over else "looking closer"
            self._progress.say(f"Budget, {title}, {aim}: {sizes or 'no calls'}.")
            for name, each in self._asked.items():
                each.starts.append(each.execution.ask_more(wanted.get(name, ()), title))
            if search.is_over:
                complete = not self._connections.stopped
                break
            for name in wanted:
                self._score(name, Screening())
            frames = {name: self._frame(name) for name in wanted}
            if not self._can_go_on(list(frames.values()), number):
                break
            for name, frame in frames.items():
                search.update(name, frame)
        for name in self._asked:
            if (screening := search.screening(name, complete=complete)).screened:
                self._score(name, screening)
        return [each.scored for each in self._asked.values()]

    def _score(self, name: str, screening: Screening) -> None:
        each = self._asked[name]
        instruments = instruments_of(each.loaded)
        screening = replace(screening, starts=tuple(each.starts), instruments=instruments)
        setup = replace(each.plan.setup, screening=screening)
        each.scored = score_probe(
            each.plan.probe, setup, each.scored.plan, each.loaded, self._store, self._progress
        )

    def _frame(self, name: str) -> pl.DataFrame:
        scored = self._asked[name].scored
        assert scored.result and scored.grading is not None
        slices, measures = (*scored.result.conditions, *scored.result.slices), scored.result.graded
        frame = read_scores(self._store, scored.grading, slices, measures, text=False, later=True)
        return frame.remove("material")

    def _can_go_on(self, frames: Sequence[pl.DataFrame], number: int) -> bool:
        outcomes = [frame.filter(pl.col("round") == number)["outcome"] for frame in frames]
        return not self._connections.stopped and all(
            (each == Outcome.FAILED.value).sum() <= MOST_MISSING * len(each) for each in outcomes
        )
