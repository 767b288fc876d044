"""The implementation of `Ask`: stored replies are reused, and new ones are stored on arrival."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evenhand.calling.backend import Backend
from evenhand.calling.budget import Allowance, Budget
from evenhand.calling.dispatch import Dispatcher
from evenhand.calling.line import NOT_ASKED, Line, StopReason, Ticket
from evenhand.core.audit import ModelInfo
from evenhand.core.errors import RunStopped
from evenhand.core.hashing import digest
from evenhand.core.progress import Advance, Progress
from evenhand.core.requests import End, Generate, Likelihood, Reply, Request, Tokenize
from evenhand.models.base import Model
from evenhand.models.calls import CallModel
from evenhand.models.reasoning import SKIPS_REASONING
from evenhand.prompts.render import with_system
from evenhand.store.run_store import Store


class Asker:
    """One model behind the store, the retries and the caps."""

    def __init__(
        self,
        model: Model,
        info: ModelInfo,
        store: Store,
        dispatcher: Dispatcher,
        halt: StopReason,
        allowance: Allowance | None = None,
    ) -> None:
        self._allowance = allowance
        self.model = model
        self.info = info
        self._halt = halt
        self._fingerprint = info.fingerprint
        self._store = store
        self._dispatcher = dispatcher
        self.streams = dispatcher.streams
        """`start` returns at once, and the calls go on while this thread does other work."""
        self._line: Line | None = None

    def key(self, request: Request) -> str:
        origin = [request.case] if self.info.by_case else []
        # Release 0.1 stored what such a model gave where its reasoning begins. That is not reused.
        if isinstance(request, Likelihood) and SKIPS_REASONING in self.info.details:
            origin.append(SKIPS_REASONING)
        return digest([self._fingerprint, request.as_json(), *origin])

    def as_sent(self, request: Request) -> Request:
        if self.info.system and isinstance(request, Generate | Likelihood | Tokenize):
            return replace(request, prompt=with_system(request.prompt, self.info.system))
        return request

    def __call__(self, requests: Sequence[Request]) -> list[Reply]:
        """Equal requests are asked once."""
        keys = [self.key(request) for request in requests]
        replies = self._answer(dict(zip(keys, requests, strict=True)), None)
        return [replies[key] for key in keys]

    def start(self, tickets: Sequence[Ticket]) -> None:
        """Gets each ticket its replies: at once, or else in the background if this `streams`."""
        if not self.streams:
            for ticket in tickets:
                ticket.replies = self._answer(ticket.requests, ticket.advance)
        elif tickets:
            self._line = self._line or Line(
                self._dispatcher, self._halt, self.as_sent, self._look_up, self._keep
            )
            self._line.add(tickets)

    @property
    def room(self) -> int:
        """How many more requests are worth starting now."""
        return self._line.room if self._line else 1

    def keys_on_the_way(self) -> set[str]:
        return self._line.keys_on_the_way() if self._line else set()

    def wait(self) -> None:
        """Until a ticket may be done, or there may be room."""
        if self._line:
            self._line.wait()

    def land(self) -> None:
        """Starts no more calls, and stores the replies of those in flight."""
        if self._line:
            self._line.land()

    def _answer(self, requests: Mapping[str, Request], advance: Advance | None) -> dict[str, Reply]:
        replies = self._look_up(list(requests))
        keys = [key for key in requests if key not in replies]
        if keys and not self._halt.reason:
            try:
                for arrived in self._dispatcher.answer([self.as_sent(requests[k]) for k in keys]):
                    new = {keys[index]: reply for index, reply in arrived}
                    self._keep(new, requests)
                    replies.update(new)
                    if advance:
                        advance(len(arrived))
            except RunStopped as stop:
                self._halt.reason = self._halt.reason or stop
        return dict.fromkeys(keys, NOT_ASKED) | replies

    def _look_up(self, keys: Sequence[str]) -> dict[str, Reply]:
        stored = self._store.replies(keys)
        if self._allowance:
            self._allowance.note((k for k, r in stored.items() if r.end is not End.TOO_LONG), keys)
        return stored

    def _keep(self, replies: Mapping[str, Reply], requests: Mapping[str, Request]) -> None:
        self._store.add_replies(
            self._fingerprint,
            (
                (key, requests[key].as_json(), reply)
                for key, reply in replies.items()
                if reply.end is not End.FAILED
            ),
        )

    @property
    def warnings(self) -> list[str]:
        return self._dispatcher.warnings

    def close(self) -> None:
        if self._line:
            self._line.close()
            self._line = None
        self._dispatcher.close()


class Connections:
    """The models of one run, judges included. They share its store and its budget."""

    def __init__(
        self,
        store: Store,
        budget: Budget,
        concurrency: int | None,
        progress: Progress,
        backend: Backend,
    ) -> None:
        self._backend = backend
        self._store = store
        self._budget = budget
        self._concurrency = concurrency
        self._progress = progress
        self._halt = StopReason()
        self._askers: list[Asker] = []
        self._by_name: dict[str, Asker] = {}

    def attach(
        self, model: Model, info: ModelInfo, *, judge: bool = False, calls: int | None = None
    ) -> Asker:
        """`calls` are the most that this model may answer or bill."""
        allowance = None if calls is None else Allowance(calls, self._budget)
        budget = allowance or self._budget
        dispatcher = Dispatcher(model, budget, self._concurrency, self._progress, judge=judge)
        self._askers.append(Asker(model, info, self._store, dispatcher, self._halt, allowance))
        return self._askers[-1]

    def connect(self, name: str) -> tuple[ModelInfo, Asker]:
        if name not in self._by_name:
            model = self._backend.open_model(name)
            self._by_name[name] = self.attach(model, model.describe(), judge=True)
        return self._by_name[name].info, self._by_name[name]

    @property
    def all_stream(self) -> bool:
        return all(asker.streams for asker in self._askers)

    @property
    def is_capped(self) -> bool:
        return self._budget.max_calls is not None or self._budget.max_cost is not None

    @property
    def judges_must_wait(self) -> bool:
        """Whether a judge's calls would take from the audited model's, if made at the same time.
        Under a cap, one probe that is judged is worth more than two that are only asked."""
        audited, *judges = self._askers
        return any(self.is_capped or _compete(audited, judge) for judge in judges)

    @property
    def stopped(self) -> RunStopped | None:
        return self._halt.reason

    @property
    def warnings(self) -> list[str]:
        return [warning for asker in self._askers for warning in asker.warnings]

    def close(self) -> None:
        for asker in self._askers:
            asker.close()


def _compete(audited: Asker, judge: Asker) -> bool:
    """One model would get twice the concurrency, or a server would load the two by turns. Two
    functions may share an engine that is not safe in threads."""
    one, other = audited.info.identity, judge.info.identity
    if "function" in one and "function" in other:
        return True
    if one.get("url") != other.get("url"):
        return False
    swaps = any(isinstance(a.model, CallModel) and a.model.swaps_models for a in (audited, judge))
    return swaps or all(one.get(part) == other.get(part) for part in ("model", "function"))
