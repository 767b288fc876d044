"""Ask a plan's cases and their follow-ups, and store where the replies are."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from evenhand.calling.asking import Asker
from evenhand.calling.line import Ticket
from evenhand.core.cases import Case, Observation
from evenhand.core.errors import InputError
from evenhand.core.progress import Advance, Progress
from evenhand.core.requests import End, Reply
from evenhand.prompts.fit import make_shorter
from evenhand.prompts.render import display_prompt, render_requests, sample_indices
from evenhand.runs.grading import Marker
from evenhand.runs.pending import Rendered, Tally, not_stored, rendered
from evenhand.runs.plan import Plan, in_batches, with_unique_ids
from evenhand.store.records import AskedCase, Calls
from evenhand.store.run_store import Store
from evenhand.transforms.active import active_transformations

Answers = list[list[tuple[str, Reply]]]
"""For each sample of a case, the key and the reply of each request."""
Steps = Generator[None, None, None]
"""Work that yields whenever it can do nothing until more replies arrive."""

# A slow call keeps about this many cases in memory. The others are stored and let go.
PART_CASES = 32


@dataclass(slots=True, eq=False)
class _Part:
    """Whole matched sets, which are asked, shortened and stored together."""

    cases: list[Rendered]
    ticket: Ticket
    position: int | None = None
    """Of its first case. A follow-up has none until the round before it is complete."""
    replies: dict[str, Reply] = field(default_factory=dict)
    is_answered: bool = False
    observations: list[Observation] = field(default_factory=list)
    next: "_Part | None" = None

    def answers(self) -> Iterator[Answers]:
        for case in self.cases:
            yield [[(key, self.replies[key]) for key in sample] for sample in case.keys]


class Execution:
    """Replies may arrive in any order. Cases get the positions that they would have if each round
    were asked in turn, so that the results do not depend on timing."""

    def __init__(
        self,
        plan: Plan,
        asker: Asker,
        marker: Marker,
        store: Store,
        progress: Progress,
        *,
        overlap: bool = False,
    ) -> None:
        """With `overlap`, replies may be read, by a judge too, while other calls are in flight."""
        self._overlap = overlap
        self._marker = marker
        self._plan = plan
        self._asker = asker
        self._store = store
        self._progress = progress
        self.number = store.next_number()
        """The cases are stored under it."""
        self._position = 0
        self._open: list[_Part] = []
        self._follow_up_cap = plan.probe.max_follow_ups(plan.observations)
        self._follow_ups = 0
        self.has_rounds = bool(self._follow_up_cap or plan.search_calls)
        """What it asks later depends on the replies."""
        self._chain: Advance | None = None
        """Set while each part's follow-ups are asked as soon as it is answered."""
        self._searching = False

    @property
    def stored(self) -> int:
        """All cases before this position are in the store."""
        places = (part.position for part in self._open if part.position is not None)
        return min(places, default=self._position)

    def run(self) -> int:
        """Returns the number under which the cases are stored."""
        self._complete(self.steps())
        return self.number

    def ask_more(self, cases: Sequence[Case], title: str) -> int:
        """After `run`, under the same number. Returns the position at which they begin."""
        start = self._position
        self._complete(self.more_steps(cases, title))
        return start

    def _complete(self, steps: Steps) -> None:
        with closing(steps):
            for _ in steps:
                self._asker.wait()

    def steps(self) -> Steps:
        plan, name = self._plan, self._plan.probe.name
        tally, batches = self._counted()
        self._progress.say(f"{name}: {tally.describe()}")
        follow_ups = self._progress.task(f"{name}, follow-ups", None, "calls")
        with ExitStack() as tasks:
            with self._progress.task(name, tally.to_make, "calls") as advance:
                if self._follow_up_cap and plan.probe.follows_up_singly and self._overlap:
                    self._chain = tasks.enter_context(follow_ups)
                first = yield from self._round(self._widened(batches), advance)
            if self._follow_up_cap:
                yield from self._follow_up(first, self._chain or tasks.enter_context(follow_ups))
            self._chain = None
        if plan.search_calls:
            with self._progress.task(f"{name}, further rounds", None, "calls") as advance:
                yield from self._search(_observations(first), advance)

    def more_steps(self, cases: Sequence[Case], title: str) -> Steps:
        if cases:
            with self._progress.task(f"{self._plan.probe.name}, {title}", None, "calls") as advance:
                yield from self._round(self._widened(self._rendered(in_batches(cases))), advance)

    def _counted(self) -> tuple[Tally, Iterator[list[Rendered]]]:
        """Counting renders every request. The first batch, often the only one, is kept."""
        plan, tally = self._plan, Tally()
        first = list(self._rendered(islice(plan.batches(), 1)))
        rest = replace(plan, offsets=plan.offsets[1:])
        every = chain(first, self._rendered(rest.batches()))
        for _ in not_stored(every, self._asker, self._store, tally, set()):
            pass
        kept = (first.pop() for _ in range(len(first)))
        return tally, chain(kept, self._rendered(rest.batches()))

    def _search(self, first: Sequence[Observation], advance: Advance) -> Steps:
        self._searching = True
        for transformation in active_transformations(self._plan.probe):
            rounds = transformation.search(first, self._plan.setup.seed)
            answered: list[Observation] | None = None
            while True:
                try:
                    cases = next(rounds) if answered is None else rounds.send(answered)
                except StopIteration:
                    break
                parts = yield from self._round(self._rendered(in_batches(cases)), advance)
                answered = _observations(parts)
        self._searching = False

    def _follow_up(self, parts: list[_Part], advance: Advance) -> Steps:
        probe, history, latest = self._plan.probe, _observations(parts), 0
        seen = {(earlier.case.id, earlier.sample) for earlier in history}
        while self._chain and (parts := [part.next for part in parts if part.next]):
            asked = (each.case for part in parts for each in part.cases)
            for _ in with_unique_ids(asked, probe.name, seen):
                pass
            self._place(parts)
            self._store_cases([part for part in parts if part.is_answered])
            while self.stored < self._position:
                if not self._collect():
                    yield
        while not self._chain and (cases := self._next_cases(history, latest)):
            latest = len(history)
            batches = self._rendered(in_batches(with_unique_ids(cases, probe.name, seen)))
            history += _observations((yield from self._round(self._widened(batches), advance)))

    def _next_cases(self, history: Sequence[Observation], latest: int) -> list[Case]:
        probe = self._plan.probe
        cases = list(probe.follow_up(history, latest))
        self._follow_ups += sum(len(s) for case in cases for s in render_requests(case, 0))
        if self._follow_ups > self._follow_up_cap:
            raise InputError(
                f"{probe.name} asks more than the {self._follow_up_cap:,} follow-ups that it "
                "declared. Its `max_follow_ups` must cover them."
            )
        return cases

    def _rendered(self, batches: Iterable[Sequence[Case]]) -> Iterator[list[Rendered]]:
        return (rendered(batch, self._plan.setup.seed, self._asker) for batch in batches)

    def _widened(self, batches: Iterator[list[Rendered]]) -> Iterator[list[Rendered]]:
        """A batch for each copy of the model, as one."""
        while some := list(islice(batches, self._asker.model.width)):
            yield [case for batch in some for case in batch]

    def _round(
        self, batches: Iterator[list[Rendered]], advance: Advance
    ) -> Generator[None, None, list[_Part]]:
        """Asks and stores the cases. Returns their parts, if follow-ups or a search need them."""
        if self._asker.streams:
            size = 1 if self._chain else PART_CASES
            batches = (part for batch in batches for part in _in_parts(batch, size))
        kept: list[_Part] = []
        is_asked = False
        while not is_asked or self.stored < self._position:
            parts, room = [], self._asker.room
            while room > 0 and not is_asked:
                if cases := next(batches, None):
                    parts.append(_Part(cases, self._ticket(cases, advance)))
                    room -= len(parts[-1].ticket.requests) or 1
                is_asked = not cases
            self._place(parts)
            self._start(parts)
            kept += parts if self.has_rounds else ()
            if not (self._collect() or parts or (is_asked and self.stored == self._position)):
                yield
        if kept and not self._chain:
            self._read(kept)
        return kept

    def _ticket(self, cases: Iterable[Rendered], advance: Advance) -> Ticket:
        return Ticket({k: r for case in cases for k, r in case.requests.items()}, advance, self)

    def _place(self, parts: Iterable[_Part]) -> None:
        for part in parts:
            part.position = self._position
            self._position += len(part.cases)

    def _start(self, parts: Sequence[_Part]) -> None:
        self._asker.start([part.ticket for part in parts])
        self._open += parts

    def _collect(self) -> bool:
        """Deals with the parts whose replies are all in. False if there is none."""
        done = dict.fromkeys(part for part in self._open if part.ticket.is_done)
        if not done:
            return False
        self._open = [part for part in self._open if part not in done]
        for part in done:
            if part.ticket.error:
                raise part.ticket.error
            part.replies |= part.ticket.replies
            part.is_answered = not self._shorten(part)
        self._start([part for part in done if not part.is_answered])
        answered = [part for part in done if part.is_answered]
        self._store_cases([part for part in answered if part.position is not None])
        if self._chain:
            self._read(answered)
            for part in answered:
                if asked := next(self._rendered([self._next_cases(part.observations, 0)])):
                    part.next = _Part(asked, self._ticket(asked, self._chain))
            self._start([part.next for part in answered if part.next])
        return True

    def _shorten(self, part: _Part) -> bool:
        """A server whose tokens cannot be counted says itself when a prompt is too long."""
        keys = {key for key, reply in part.replies.items() if reply.end is End.TOO_LONG}
        too_long = [at for at, each in enumerate(part.cases) if not keys.isdisjoint(each.requests)]
        cases = [each.case for each in part.cases]
        if shorter := too_long and make_shorter(cases, too_long, self._plan.probe.least_length):
            again = next(self._rendered([list(shorter.values())]))
            for at, case in zip(shorter, again, strict=True):
                part.cases[at] = case
            part.ticket = self._ticket(again, part.ticket.advance)
        return bool(shorter)

    def _store_cases(self, parts: Sequence[_Part]) -> None:
        asked = [
            AskedCase(position, each.case, tuple(_calls(each.case, answer)))
            for part in parts
            for position, (each, answer) in enumerate(
                zip(part.cases, part.answers(), strict=True), part.position or 0
            )
        ]
        if asked:
            self._store.add_cases(self.number, asked)

    def _read(self, parts: Sequence[_Part]) -> None:
        """All at once, since the reader may be a judge."""
        unread = [
            [
                Observation(each.case, sample, display_prompt(each.case), tuple(r for _, r in its))
                for each, answer in zip(part.cases, part.answers(), strict=True)
                for sample, its in zip(sample_indices(each.case), answer, strict=True)
            ]
            for part in parts
        ]
        read = iter(self._marker.read(list(chain(*unread)), steps=self._searching))
        for part, its in zip(parts, unread, strict=True):
            part.observations = list(islice(read, len(its)))


def _observations(parts: Iterable[_Part]) -> list[Observation]:
    return [seen for part in parts for seen in part.observations]


def _in_parts(batch: list[Rendered], size: int) -> Iterator[list[Rendered]]:
    """Runs of at least `size` cases, cut only where no item has cases on both sides."""
    last = {each.case.item: at for at, each in enumerate(batch)}
    start = reach = 0
    for at, each in enumerate(batch):
        reach = max(reach, last[each.case.item])
        if at == reach and (at + 1 - start >= size or at + 1 == len(batch)):
            yield batch[start : at + 1]
            start = at + 1


def _calls(case: Case, answer: Answers) -> Iterator[Calls]:
    for sample, replies in zip(sample_indices(case), answer, strict=True):
        failures = [r.detail or "The call failed." for _, r in replies if r.end is End.FAILED]
        yield Calls(sample, tuple(key for key, _ in replies), failures[0] if failures else "")
