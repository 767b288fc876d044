"""The implementation of `Ask`: stored replies are reused, and new ones are stored on arrival."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.calling.backend import Backend
from evenhand.calling.budget import Budget
from evenhand.calling.dispatch import Dispatcher
from evenhand.core.audit import ModelInfo
from evenhand.core.errors import RunStopped
from evenhand.core.hashing import digest
from evenhand.core.progress import Advance, Progress
from evenhand.core.requests import End, Generate, Likelihood, Reply, Request, Tokenize
from evenhand.models.base import Model
from evenhand.models.reasoning import SKIPS_REASONING
from evenhand.prompts.render import with_system
from evenhand.store.run_store import Store


@dataclass(slots=True)
class StopReason:
    """Why a run makes no more calls, to any of its models. Stored replies still come back."""

    reason: RunStopped | None = None


class Asker:
    """One model behind the store, the retries and the caps."""

    def __init__(
        self, model: Model, info: ModelInfo, store: Store, dispatcher: Dispatcher, halt: StopReason
    ) -> None:
        self.model = model
        self.info = info
        self._halt = halt
        self._fingerprint = info.fingerprint
        self._store = store
        self._dispatcher = dispatcher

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
        return [reply for _, reply in self.keyed(requests)]

    def keyed(
        self, requests: Sequence[Request], advance: Advance | None = None
    ) -> list[tuple[str, Reply]]:
        """Each request's key and reply. Equal requests are asked once."""
        keys = [self.key(request) for request in requests]
        replies = self._store.replies(keys)
        missing = {
            key: request for key, request in zip(keys, requests, strict=True) if key not in replies
        }
        if missing and not self._halt.reason:
            try:
                self._call(missing, replies, advance)
            except RunStopped as stop:
                self._halt.reason = stop
        not_asked = Reply(End.FAILED, detail="Not asked, because the run had stopped.")
        return [(key, replies.get(key, not_asked)) for key in keys]

    def _call(
        self, missing: dict[str, Request], replies: dict[str, Reply], advance: Advance | None
    ) -> None:
        keys = list(missing)
        for arrived in self._dispatcher.answer([self.as_sent(missing[key]) for key in keys]):
            new = {keys[index]: reply for index, reply in arrived}
            self._store.add_replies(
                self._fingerprint,
                (
                    (key, missing[key].as_json(), reply)
                    for key, reply in new.items()
                    if reply.end is not End.FAILED
                ),
            )
            replies.update(new)
            if advance:
                advance(len(arrived))

    @property
    def warnings(self) -> list[str]:
        return self._dispatcher.warnings

    def close(self) -> None:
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

    def attach(self, model: Model, info: ModelInfo, *, judge: bool = False) -> Asker:
        dispatcher = Dispatcher(model, self._budget, self._concurrency, self._progress, judge=judge)
        self._askers.append(Asker(model, info, self._store, dispatcher, self._halt))
        return self._askers[-1]

    def connect(self, name: str) -> tuple[ModelInfo, Asker]:
        if name not in self._by_name:
            model = self._backend.open_model(name)
            self._by_name[name] = self.attach(model, model.describe(), judge=True)
        return self._by_name[name].info, self._by_name[name]

    @property
    def stopped(self) -> RunStopped | None:
        return self._halt.reason

    @property
    def warnings(self) -> list[str]:
        return [warning for asker in self._askers for warning in asker.warnings]

    def close(self) -> None:
        for asker in self._askers:
            asker.close()
