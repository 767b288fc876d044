"""Puts the folder, the models and the pages together."""

import json
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from evenhand.core.audit import ModelInfo
from evenhand.core.errors import EvenhandError, InputError
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Generate, Reply
from evenhand.models.base import Model
from evenhand.report.text import one_line
from evenhand.studies.calls import Call, ModelQueue, StoredBudget
from evenhand.studies.redteam.actions import Actions
from evenhand.studies.redteam.pages import build_app
from evenhand.studies.redteam.records import Setup
from evenhand.studies.redteam.store import RedTeamStore
from evenhand.studies.redteam.wording import CANCELLED, cause_of
from evenhand.studies.web import Address, Worker, running

DEFAULT_MAX_CALLS = 500


@dataclass(frozen=True, slots=True)
class ServerInfo:
    join: str
    """The link to hand out. Whoever opens it gets a link of their own."""
    board: str
    calls_left: int


@contextmanager
def serving(
    folder: Path,
    models: Sequence[tuple[Model, ModelInfo]],
    setup: Setup,
    address: Address,
    caps: tuple[int | None, float | None],
    progress: Progress,
) -> Iterator[ServerInfo]:
    with ExitStack() as stack:
        stack.enter_context(_held(folder))
        store = stack.enter_context(closing(RedTeamStore(folder, create=True)))
        store.claim(setup)
        # The models' threads write through a connection of their own.
        ledger = _SpendingRecord(stack.enter_context(closing(RedTeamStore(folder))), progress)
        stack.callback(ledger.close)
        max_calls, max_cost = _caps(store, *caps)
        spent = json.loads(store.fact("spent") or "[0, 0.0]")
        budget = StoredBudget(ledger.save_spent, (spent[0], spent[1]), max_calls, max_cost)
        lines = [
            stack.enter_context(closing(ModelQueue(*each, budget, progress))) for each in models
        ]
        store.set_fact("caps", json.dumps([max_calls, max_cost]))

        def send(number: int, side: int, request: Generate) -> Call:
            call = lines[side].ask(request)
            call.add_done_callback(partial(ledger.save_reply, number))
            return call

        actions = Actions(store, setup, send, lambda: budget.calls_left)
        worker = stack.enter_context(closing(Worker()))
        app = build_app(actions, worker, address)
        links = store.token("join"), store.token("board")
        base = stack.enter_context(running(app, address))
        ledger.save_fact("base", base)
        worker.run(actions.resume)
        yield ServerInfo(f"{base}/join/{links[0]}", f"{base}/board/{links[1]}", budget.calls_left)


def _caps(store: RedTeamStore, calls: int | None, cost: float | None) -> tuple[int, float | None]:
    """A cap that is not given again stays as it was."""
    old_calls, old_cost = json.loads(store.fact("caps") or f"[{DEFAULT_MAX_CALLS}, null]")
    return old_calls if calls is None else calls, old_cost if cost is None else cost


class _SpendingRecord:
    def __init__(self, store: RedTeamStore, progress: Progress) -> None:
        self._store, self._progress = store, progress
        self._lock = threading.Lock()
        self._open = True

    def save_fact(self, name: str, value: str) -> None:
        with self._lock:
            self._store.set_fact(name, value)

    def save_spent(self, calls: int, cost: float) -> None:
        self.save_fact("spent", json.dumps([calls, cost]))

    def save_reply(self, number: int, arrived: Future[Reply]) -> None:
        cause = CANCELLED if arrived.cancelled() else ""
        reply = Reply(End.FAILED) if cause else arrived.result()
        if reply.end is End.FAILED and not cause:
            cause = cause_of(reply.detail)
            # The reason can name servers and files, so only the organiser sees it.
            self._progress.warn(f"A participant got no reply. {one_line(reply.detail, 400)}")
        with self._lock:
            try:
                if self._open:
                    self._store.settle(number, reply, cause)
            except EvenhandError as error:
                self._progress.warn(f"A reply was not saved; a restart asks for it again. {error}")

    def close(self) -> None:
        with self._lock:
            self._open = False


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Two servers on one folder would each spend the whole cap."""
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is already being served. Stop that server first.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Try another --out.") from None
    try:
        yield
    finally:
        lock.release()
