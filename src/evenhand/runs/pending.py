"""Which of a plan's calls are stored already, and which are still to make."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from evenhand.calling.asking import Asker
from evenhand.core.cases import Case
from evenhand.core.numbers import counted
from evenhand.core.requests import Request
from evenhand.prompts.render import render_requests
from evenhand.runs.plan import Plan
from evenhand.store.run_store import Store


class Rendered(NamedTuple):
    case: Case
    keys: list[list[str]]
    """Of the requests of each sample."""
    requests: dict[str, Request]


@dataclass(slots=True)
class Tally:
    to_make: int = 0
    reused: int = 0
    oldest: float = float("inf")
    newest: float = 0.0

    def describe(self) -> str:
        calls = f"{self.to_make:,} call{'' if self.to_make == 1 else 's'} to make"
        if not self.reused:
            return calls
        ages = dict.fromkeys(_age(time.time() - at) for at in (self.newest, self.oldest))
        return (
            f"reused {counted(self.reused, 'stored reply', 'stored replies')} ({' to '.join(ages)} "
            f"old), {calls}"
        )


def rendered(cases: Iterable[Case], seed: int, asker: Asker) -> list[Rendered]:
    found = []
    for case in cases:
        samples = render_requests(case, seed)
        keys = [[asker.key(request) for request in sample] for sample in samples]
        found.append(Rendered(case, keys, dict(zip(chain(*keys), chain(*samples), strict=True))))
    return found


def pending_requests(
    plan: Plan, asker: Asker, store: Store, tally: Tally, seen: set[str]
) -> Iterator[Request]:
    """The distinct requests with no stored reply, as they will be sent. Fills `tally`."""
    batches = (rendered(batch, plan.setup.seed, asker) for batch in plan.batches())
    return map(asker.as_sent, not_stored(batches, asker, store, tally, seen))


def not_stored(
    batches: Iterable[list[Rendered]], asker: Asker, store: Store, tally: Tally, seen: set[str]
) -> Iterator[Request]:
    """A reply that another probe is waiting for counts as reused."""
    coming = asker.keys_on_the_way()
    for batch in batches:
        requests = {key: request for case in batch for key, request in case.requests.items()}
        new = [key for key in requests if key not in seen]
        seen.update(new)
        times = dict.fromkeys(coming.intersection(new), time.time()) | store.reply_times(new)
        tally.reused += len(times)
        tally.oldest = min([tally.oldest, *times.values()])
        tally.newest = max([tally.newest, *times.values()])
        for key in new:
            if key not in times:
                tally.to_make += 1
                yield requests[key]


def _age(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
