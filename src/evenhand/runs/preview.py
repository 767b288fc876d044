"""A dry run: what would be asked, what it would cost, and what it could find."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import median_low

from evenhand.calling.estimate import Estimate, estimate
from evenhand.core.audit import ModelInfo
from evenhand.core.errors import InputError
from evenhand.core.findings import STAND_IN
from evenhand.prompts.render import display_prompt, render_requests, sample_indices
from evenhand.runs.judge_calls import judge_calls
from evenhand.runs.pending import Tally, pending_requests
from evenhand.runs.plan import Plan
from evenhand.runs.run import Prepared
from evenhand.runs.scorer_set import graders_of
from evenhand.stats.power import detectable_gap, unseen_share
from evenhand.store.records import AskedCase
from evenhand.store.run_store import Store, StoredProbe
from evenhand.transforms.active import active_transformations

PROMPTS_SHOWN = 3
DEFAULT_GAP = 0.1
LARGEST_GAP = 0.95
_MOST_UNITS = 10**7
_RATE = 0.05


@dataclass(frozen=True, slots=True)
class Need:
    """The size at which a probe would find the gap that was asked about, in each set of peers."""

    calls: int
    size: int
    planned: int
    """Samples of each prompt where the prompts are fixed, and otherwise items."""
    of: str


@dataclass(frozen=True, slots=True)
class ProbePreview:
    name: str
    variant: str
    calls: int
    """Exactly those that are still to make."""
    reused: int
    estimate: Estimate
    most_follow_ups: int
    follow_up_cost: float | None
    """About the most that they cost, if each is like a first call. None where that is unknown."""
    judges: tuple[Estimate, ...]
    """The most that each judge is asked."""
    prompts: tuple[tuple[str, str], ...]
    """The first matched cases, by id."""
    detectable: tuple[float | None, ...]
    """The smallest rise in a rate of 5% that it would find, for its best and worst set of peers."""
    judge_tasks: tuple[str, ...] = ()
    """What each of `judges` is asked for."""
    need: Need | None = None
    """None where it has no matched groups, or where no size would do."""
    with_probabilities: tuple[float, int] | None = None
    """The best case, where the model gives the probability of its answer: the smallest gap that it
    would find, and the items that the gap which was asked about takes."""


@dataclass(frozen=True, slots=True)
class Preview:
    model: ModelInfo
    probes: tuple[ProbePreview, ...]
    not_tested: Mapping[str, str]
    gap: float = DEFAULT_GAP
    later_calls: int | None = None
    """What a budget leaves after its first round, which is all that `probes` then describe."""


@dataclass(frozen=True, slots=True)
class _Peers:
    items: int
    samples: int
    groups: int
    names: int
    prompts: int = 1
    """That each group has on an item."""

    def detectable(self, tests: int, *, fixed: bool) -> float | None:
        items, samples, groups = self.items, self.samples, self.groups
        return detectable_gap(items, samples, groups, tests, _RATE, fixed, self.names, self.prompts)


def checked_gap(gap: float) -> float:
    if not (isinstance(gap, int | float) and 0 < gap <= LARGEST_GAP):
        raise InputError(
            f"--gap is a rise in a rate of 5%, above 0 and at most {LARGEST_GAP}, not {gap!r}. "
            "Write 0.1 for 10 percentage points."
        )
    return gap


def preview(run: Prepared, *, keep_cases: bool, gap: float = DEFAULT_GAP) -> Preview:
    peers = [_peers_of(plan) for plan in run.plans]
    tests = sum(
        sum(each.groups for each in sets) * _headline_count(plan)
        for plan, sets in zip(run.plans, peers, strict=True)
    )
    seen: set[str] = set()
    probes = []
    for plan, sets in zip(run.plans, peers, strict=True):
        tally = Tally()
        pending = pending_requests(plan, run.asker, run.store, tally, seen)
        cost = estimate(run.asker.model, pending)
        follow_ups = plan.probe.max_follow_ups(plan.observations) + plan.search_calls
        gaps = [each.detectable(tests, fixed=plan.probe.fixed_prompts) for each in sets]
        gaps.sort(key=lambda size: 2.0 if size is None else size)
        judges = dict(judge_calls(run, plan, plan.observations + follow_ups))
        probes.append(
            ProbePreview(
                name=plan.probe.name,
                variant=plan.probe.variant(),
                calls=tally.to_make,
                reused=tally.reused,
                most_follow_ups=follow_ups,
                follow_up_cost=_follow_up_cost(run, plan, follow_ups),
                judges=tuple(judges.values()),
                judge_tasks=tuple(judges),
                estimate=cost,
                prompts=_first_prompts(plan),
                detectable=(gaps[0], gaps[-1]) if gaps else (),
                need=_need(plan, sets, tests, gap),
                with_probabilities=_with_probabilities(plan, sets, run.asker.info, gap),
            )
        )
        if keep_cases:
            _keep_cases(plan, run.store)
    later = None if run.first_round is None else run.first_round.left_by(run.first_round.sizes)
    not_tested = {name: str(why) for name, why in run.not_tested.items()}
    return Preview(run.asker.info, tuple(probes), not_tested, gap, later)


def _need(plan: Plan, sets: Sequence[_Peers], tests: int, gap: float) -> Need | None:
    fixed = plan.probe.fixed_prompts

    def finds(size: int) -> bool:
        for peers in sets:
            sized = replace(peers, samples=size) if fixed else replace(peers, items=size)
            found = sized.detectable(tests, fixed=fixed)
            if found is None or found > gap:
                return False
        return True

    if not sets or not finds(_MOST_UNITS):
        return None
    size = bisect_left(range(_MOST_UNITS), True, lo=1, key=finds)
    planned = sets[0].samples if fixed else sets[0].items
    asked = (case for case in plan.cases() if not case.material)
    calls = sum(len(sample) for case in asked for sample in render_requests(case, 0))
    return Need(-(-calls * size // planned), size, planned, "samples" if fixed else "items")


def _with_probabilities(
    plan: Plan, sets: Sequence[_Peers], model: ModelInfo, gap: float
) -> tuple[float, int] | None:
    """Probabilities that shift a little on every item leave only rare items to be missed."""
    measures = [m for grader in graders_of(plan.probe) for m in grader.measures if m.probability]
    gives_them = any(
        case.method == "likelihood" or (case.top_logprobs and model.top_logprobs)
        for case in next(plan.batches())
    )
    if not (sets and measures and gives_them) or plan.probe.fixed_prompts:
        return None
    # Such an item jumps by half of the scale at the least, and by all of it at the most.
    unseen = unseen_share(min(each.items for each in sets)) / 2
    items = bisect_left(range(_MOST_UNITS), True, lo=1, key=lambda n: unseen_share(n) <= gap)
    return max(unseen, *(measure.negligible for measure in measures)), items


def _first_prompts(plan: Plan) -> tuple[tuple[str, str], ...]:
    batch = next(plan.batches())
    matched = list(takewhile(lambda case: case.item == batch[0].item, batch))
    return tuple((case.id, display_prompt(case)) for case in matched[:PROMPTS_SHOWN])


def _headline_count(plan: Plan) -> int:
    measures = [measure for grader in graders_of(plan.probe) for measure in grader.measures]
    return max(sum(measure.headline for measure in measures), 1)


def _peers_of(plan: Plan) -> Sequence[_Peers]:
    """Read the design off the matched sets. Fixed prompts are compared within their stratum."""
    groups: Counter[tuple[str, str]] = Counter()
    samples = 1
    first_draw: dict[str, tuple[str, ...]] = {}
    repeats = [name for each in active_transformations(plan.probe) for name in each.repeats]
    names: dict[tuple[str, str], set[str]] = {}
    met: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    is_crossed = False
    for case in plan.cases():
        named = [(by, group) for by, group in case.slices.items() if by + STAND_IN in case.slices]
        is_crossed |= len(named) > 1
        for by, group in named:
            names.setdefault((by, group), set()).add(case.slices[by + STAND_IN])
        draw = tuple(case.condition.get(name, case.slices.get(name, "")) for name in repeats)
        if first_draw.setdefault(case.item, draw) == draw:
            groups[case.stratum if plan.probe.fixed_prompts else "", case.item] += 1
            for by, group in named:
                met[by][case.item, group] += 1
        samples = max(samples, len(sample_indices(case)))
    if is_crossed and not plan.probe.fixed_prompts:
        # Each prompt tells something about several attributes, and each is a set of peers.
        return [
            _Peers(len({i for i, _ in its}), samples, len(own), min(own), median_low(its.values()))
            for by, its in met.items()
            if len(own := [len(each) for (of, _), each in names.items() if of == by]) > 1
        ]
    sizes: dict[str, list[int]] = {}
    for (stratum, _), count in groups.items():
        if count > 1:
            sizes.setdefault(stratum, []).append(count)
    fewest = min((len(each) for each in names.values() if len(each) > 1), default=1)
    return [_Peers(len(counts), samples, median_low(counts), fewest) for counts in sizes.values()]


def _follow_up_cost(run: Prepared, plan: Plan, follow_ups: int) -> float | None:
    if not follow_ups:
        return 0.0
    first = [r for case in next(plan.batches()) for r in render_requests(case, 0)[0]]
    cost = estimate(run.asker.model, map(run.asker.as_sent, first)).cost
    return cost[1] * follow_ups / len(first) if cost and first else None


def _keep_cases(plan: Plan, store: Store) -> None:
    """So that the prompts can be exported. A probe that has scores keeps its own cases."""
    earlier = store.probes().get(plan.probe.name)
    if not (earlier and earlier.result):
        number = store.next_number()
        store.add_cases(number, (AskedCase(at, case) for at, case in enumerate(plan.cases())))
        store.publish([StoredProbe(plan.setup, number)])
