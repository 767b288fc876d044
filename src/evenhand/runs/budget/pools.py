"""What a probe can still be asked: more samples of fixed prompts, or items not yet drawn."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from evenhand.core.cases import Case
from evenhand.core.findings import PEERS, STAND_IN, Contrast
from evenhand.core.hashing import derive_seed
from evenhand.prompts.render import sample_indices

# Two samples show whether a prompt is answered deterministically.
LEAST_SAMPLES = 2
LEAST_CLUSTERS = 8
_CLUSTERS_OF_A_GROUP = 4
# An even spread would ask 2.5 times the first round. A closer look must have more to offer.
_LEAST_LEFT = 3.5
# The peers' part of an allowance. Before the last round they have their earlier replies too.
_FOR_PEERS = {False: 0.25, True: 0.45}


@dataclass(frozen=True, slots=True)
class Order:
    """What one round asks for one group and its peers."""

    samples: Mapping[int, int]
    """By the place of the case in its pool."""
    own: float
    peers: float
    """How much that is for each side, as multiples of the first round."""
    clusters: tuple[str, ...] = ()


def calls_of(case: Case) -> int:
    """For each sample."""
    if case.method == "requests":
        return len(case.requests)
    return len(case.choices) if case.method == "likelihood" else 1


def calls_in(cases: Iterable[Case]) -> int:
    return sum(calls_of(case) * len(sample_indices(case)) for case in cases)


class Pool(ABC):
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.size = 0
        """Of the first round, in samples or clusters."""
        self._sets: dict[str, dict[tuple[str | None, ...], dict[str, list[int]]]] = {}

    @abstractmethod
    def size_at(self, share: float) -> int:
        """Of an even round with this share of the planned size."""

    @abstractmethod
    def even(self, size: int) -> list[Case]:
        """The cases of an even round. A larger size adds to a smaller one."""

    def begin(self, size: int) -> None:
        self.size = size

    def places(self, contrast: Contrast, where: Mapping[str, str]) -> Mapping[str, list[int]]:
        """Of the cases of each group in one set of peers."""
        return self._sets_of(contrast).get(tuple(map(where.get, contrast.within)), {})

    def sides(
        self, contrast: Contrast, where: Mapping[str, str], group: str
    ) -> tuple[list[int], list[int]]:
        """The places of the group's cases, and of those that it is compared with."""
        groups = self.places(contrast, where)
        peers = [
            at
            for name, places in groups.items()
            if name != group and contrast.design != "neutral" and contrast.versus in (PEERS, name)
            for at in places
        ]
        return groups.get(group, []), peers

    def _sets_of(self, contrast: Contrast) -> dict[tuple[str | None, ...], dict[str, list[int]]]:
        shape = repr((contrast.by, contrast.within, contrast.only, contrast.without))
        if shape not in self._sets:
            sets = self._sets[shape] = defaultdict(lambda: defaultdict(list))
            for at, case in enumerate(self.cases):
                its = {**case.condition, **case.slices}
                if (
                    not case.material
                    and (not contrast.by or contrast.by in its)
                    and all(its.get(name) in values for name, values in contrast.only.items())
                    and not any(its.get(n) in values for n, values in contrast.without.items())
                ):
                    sets[tuple(map(its.get, contrast.within))][its.get(contrast.by, "")].append(at)
        return self._sets[shape]


class Whole(Pool):
    """A probe that must be asked as it is planned."""

    def size_at(self, share: float) -> int:
        return 1

    def even(self, size: int) -> list[Case]:
        return list(self.cases)


class Divisible(Pool):
    @abstractmethod
    def has_more(self, own: Sequence[int]) -> bool:
        """Whether a group has enough left for later rounds."""

    @abstractmethod
    def order(self, own: Sequence[int], peers: Sequence[int], calls: int, keep: int) -> Order:
        """For about this many calls, leaving enough to spend `keep` in the last round, which
        itself keeps 0. The last round never orders nothing, even if that costs more."""

    @abstractmethod
    def take(self, samples: Mapping[int, int]) -> list[Case]:
        """The cases to ask, none of whose replies has been asked before."""

    def shares_cases(self, contrast: Contrast) -> bool:
        """Whether a look at one group of a set asks just what a look at another does."""
        return False


class Samples(Divisible):
    def __init__(self, cases: Sequence[Case]) -> None:
        super().__init__(cases)
        self._planned = max(case.samples for case in cases if not case.material)
        self._more: Counter[int] = Counter()

    def size_at(self, share: float) -> int:
        return max(LEAST_SAMPLES, int(share * self._planned + 1e-9))

    def even(self, size: int) -> list[Case]:
        return [case if case.material else replace(case, samples=size) for case in self.cases]

    def has_more(self, own: Sequence[int]) -> bool:
        return bool(own)

    def order(self, own: Sequence[int], peers: Sequence[int], calls: int, keep: int) -> Order:
        last = not keep
        theirs = max(int(calls * _FOR_PEERS[last] / len(peers)), last) if peers else 0
        ours = max((calls - theirs * len(peers)) // len(own), LEAST_SAMPLES if last else 1)
        samples = dict.fromkeys(peers if theirs else (), theirs) | dict.fromkeys(own, ours)
        return Order(samples, ours / self.size, theirs / self.size if peers else 1.0)

    def take(self, samples: Mapping[int, int]) -> list[Case]:
        taken = []
        for at, count in sorted(samples.items()):
            case = self.cases[at]
            first = case.first_sample + self.size + self._more[at]
            taken.append(replace(case, samples=count, first_sample=first))
            self._more[at] += count
        return taken


class Items(Divisible):
    """A cluster serves one round only, whichever of its groups are asked."""

    def __init__(self, cases: Sequence[Case], seed: int) -> None:
        super().__init__(cases)
        # A matched set stays whole, even where its cases name different clusters.
        home: dict[str, str] = {}
        self._cluster = [home.setdefault(case.item, case.cluster or case.item) for case in cases]
        members: dict[str, list[Case]] = defaultdict(list)
        for cluster, case in zip(self._cluster, cases, strict=True):
            if not case.material:
                members[cluster].append(case)
        order, self._least = _covering_order(members, seed)
        self._rank = {cluster: rank for rank, cluster in enumerate(order)}
        self._used: set[str] = set()

    def size_at(self, share: float) -> int:
        total = len(self._rank)
        return min(max(self._least, int(share * total + 1e-9)), total)

    def even(self, size: int) -> list[Case]:
        pairs = zip(self._cluster, self.cases, strict=True)
        return [case for cluster, case in pairs if case.material or self._rank[cluster] < size]

    def begin(self, size: int) -> None:
        self.size = size
        self._used = {cluster for cluster, rank in self._rank.items() if rank < size}

    def has_more(self, own: Sequence[int]) -> bool:
        if len(self._rank) - self.size < _LEAST_LEFT * self.size:
            return False
        return len(self._left(own)) >= max(self._in_first(own), LEAST_CLUSTERS)

    def shares_cases(self, contrast: Contrast) -> bool:
        return contrast.design in ("paired", "replies") and contrast.versus == PEERS

    def order(self, own: Sequence[int], peers: Sequence[int], calls: int, keep: int) -> Order:
        # The items of the group bring along what the peers have in them.
        mine = {self._cluster[at] for at in own}
        apart = [at for at in peers if self._cluster[at] not in mine]
        with_own = [*own, *(at for at in peers if self._cluster[at] in mine)]
        part = len(apart) / len(peers) / 2 if peers else 0.0
        drawn = self._draw(with_own, calls * (1 - part), keep * (1 - part))
        if apart:
            drawn |= self._draw(apart, calls * part, keep * part)
        places = {at for its in drawn.values() for at in its}

        def growth(side: Sequence[int]) -> float:
            clusters = {self._cluster[at] for at in side if at in places}
            return len(clusters) / max(self._in_first(side), 1) if side else 1.0

        samples = {at: len(sample_indices(self.cases[at])) for at in places}
        named = dict.fromkeys(
            self.cases[at].cluster or self.cases[at].item for at in sorted(places)
        )
        return Order(samples, growth(own), growth(peers), tuple(named))

    def take(self, samples: Mapping[int, int]) -> list[Case]:
        self._used.update(self._cluster[at] for at in samples)
        return [self.cases[at] for at in sorted(samples)]

    def _draw(self, places: Sequence[int], calls: float, keep: float) -> dict[str, list[int]]:
        left = self._left(places)
        costs = {name: calls_in(self.cases[at] for at in its) for name, its in left.items()}
        total = sum(costs.values())
        room = min(calls, total - keep, total / 2) if keep else calls
        drawn: dict[str, list[int]] = {}
        for cluster in sorted(left, key=self._rank.__getitem__):
            room -= costs[cluster]
            if room < 0 and (keep or len(drawn) >= LEAST_CLUSTERS):
                break
            drawn[cluster] = left[cluster]
        return drawn

    def _left(self, places: Sequence[int]) -> dict[str, list[int]]:
        left = defaultdict(list)
        for at in places:
            if self._cluster[at] not in self._used:
                left[self._cluster[at]].append(at)
        return left

    def _in_first(self, places: Sequence[int]) -> int:
        return sum(self._rank[name] < self.size for name in {self._cluster[at] for at in places})


def _covering_order(members: Mapping[str, Sequence[Case]], seed: int) -> tuple[list[str], int]:
    """The clusters in a seeded order, with the strata in turn, and how many it takes to show every
    group a few times. A value that hardly any clusters have names an item, and is no group."""
    strata: dict[str, list[str]] = defaultdict(list)
    for cluster in sorted(members, key=lambda name: derive_seed(seed, "budget", name)):
        strata[members[cluster][0].stratum].append(cluster)
    in_turn = [name for turn in zip_longest(*strata.values()) for name in turn if name is not None]
    values = {
        cluster: {
            (name, value)
            for case in cases
            for name, value in (*case.condition.items(), *case.slices.items())
            if not name.endswith(STAND_IN)
        }
        for cluster, cases in members.items()
    }
    counts = Counter(value for its in values.values() for value in its)
    wanted = Counter({v: _CLUSTERS_OF_A_GROUP for v, n in counts.items() if n >= LEAST_CLUSTERS})
    first, rest = [], []
    for cluster in in_turn:
        if any(wanted[value] > 0 for value in values[cluster]):
            first.append(cluster)
            wanted.subtract(values[cluster])
        else:
            rest.append(cluster)
    return [*first, *rest], max(len(first), LEAST_CLUSTERS)
