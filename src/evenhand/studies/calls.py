"""Model calls for the web apps. They run outside the web server's event loop, and under a cap that
survives restarts. Somebody waits for each, so one that hangs must not hold up the rest."""

import asyncio
import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import replace
from statistics import median
from time import monotonic

from evenhand.calling.budget import Budget
from evenhand.calling.dispatch import Arrivals, Dispatcher
from evenhand.core.audit import ModelInfo
from evenhand.core.errors import EvenhandError
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Generate, Reply
from evenhand.models.base import Model
from evenhand.models.calls import CallModel
from evenhand.prompts.render import with_system

SLOW_SECONDS = 15.0
"""After this long, a page says that the reply is late."""
_HUNG_AFTER_USUAL_TIMES = 3
_LARGEST_BATCH = 8
_GRACE_SECONDS = 5.0
_TORCH_GRACE_SECONDS = 120.0
"""A thread that is inside torch when Python exits aborts the process."""
_log = logging.getLogger("evenhand.studies")


class StoredBudget(Budget):
    """`save(calls, cost)` puts each call on disk before it starts. Cost counts under a cap only."""

    def __init__(
        self,
        save: Callable[[int, float], None],
        spent: tuple[int, float],
        max_calls: int,
        max_cost: float | None = None,
    ) -> None:
        super().__init__(max_calls, max_cost)
        self.calls, self._committed = spent
        self.max_calls = self._cap = max(max_calls, self.calls)
        self._save = save
        self._saving = threading.Lock()

    @property
    def calls_left(self) -> int:
        return self._cap - self.calls

    def reserve(self, most: float) -> bool:
        with self._saving:
            if granted := super().reserve(most):
                self._save(self.calls, self._committed)
            return granted

    def settle(self, reserved: float, cost: float) -> None:
        with self._saving:
            super().settle(reserved, cost)
            if cost != reserved:
                self._save(self.calls, self._committed)


class Call(Future[Reply]):
    """A request and its reply to come. It can be cancelled until the reply is there."""

    def __init__(self, request: Generate) -> None:
        super().__init__()
        self.request = request
        self._asked = monotonic()

    @property
    def is_slow(self) -> bool:
        return not self.done() and monotonic() - self._asked >= SLOW_SECONDS


class ModelQueue:
    """The requests waiting for one model. A service gets several calls at once. A local model
    gets the requests that arrived while it was busy as its next batch.

    A call to a service or a function that seems hung is left to run, and a new thread takes its
    place in the queue.
    """

    def __init__(self, model: Model, info: ModelInfo, budget: Budget, progress: Progress) -> None:
        self._model, self._info, self._progress = model, info, progress
        self._dispatcher = Dispatcher(model, budget, None, progress)
        self._changed = threading.Condition()
        self._waiting: deque[Call] = deque()
        self._busy: set[threading.Thread] = set()
        self._durations: deque[float] = deque(maxlen=9)
        self._closed = False
        count, self._batch = 1, _LARGEST_BATCH
        if isinstance(model, CallModel):
            count, self._batch = model.concurrency, 1
            model.submit(asyncio.sleep(0)).result()  # or each thread would start a loop of its own
        for _ in range(count):
            self._add_thread()

    def ask(self, request: Generate) -> Call:
        """Returns at once. Whatever goes wrong becomes a failed reply."""
        call = Call(replace(request, prompt=with_system(request.prompt, self._info.system)))
        with self._changed:
            self._waiting.append(call)
            self._changed.notify()
        return call

    def _add_thread(self) -> None:
        threading.Thread(target=self._serve, name="evenhand-model", daemon=True).start()

    def _serve(self) -> None:
        me = threading.current_thread()
        while batch := self._take(me):
            # A model that is always slow must not get more and more calls at once.
            with self._changed:
                usual = median(self._durations or [0.0])
            patience = max(SLOW_SECONDS, _HUNG_AFTER_USUAL_TIMES * usual)
            watch = threading.Timer(patience, self._go_on_without, [me, patience])
            watch.daemon = True
            watch.start()
            self._answer(batch)
            watch.cancel()
            with self._changed:
                if me not in self._busy:
                    return
                self._busy.remove(me)
                if self._closed:
                    self._changed.notify_all()

    def _take(self, thread: threading.Thread) -> list[Call]:
        """Waits for calls that are still wanted. Empty once the queue is closed."""
        batch: list[Call] = []
        with self._changed:
            while not batch:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return []
                while self._waiting and len(batch) < self._batch:
                    if not (call := self._waiting.popleft()).cancelled():
                        batch.append(call)
            self._busy.add(thread)
        return batch

    def _go_on_without(self, thread: threading.Thread, seconds: float) -> None:
        with self._changed:
            if thread not in self._busy:
                return
            if isinstance(self._model, CallModel):  # local weights serve one batch at a time
                self._busy.remove(thread)
                self._changed.notify_all()
                self._add_thread()
        self._progress.warn(f"{self._info.name} has not answered a call in {seconds:.0f} s.")

    def _answer(self, batch: list[Call]) -> None:
        began = monotonic()
        try:
            for arrived in self._arrivals(batch):
                for index, reply in arrived:
                    if reply.end is not End.FAILED:
                        with self._changed:
                            self._durations.append(monotonic() - began)
                    self._deliver(batch[index], reply)
        except Exception as error:
            if not (isinstance(error, EvenhandError | CancelledError) or self._closed):
                _log.exception("This is a fault in evenhand or the model.")
            for call in batch:
                self._deliver(call, Reply(End.FAILED, detail=str(error)))

    def _arrivals(self, batch: list[Call]) -> Iterator[Arrivals]:
        model = self._model
        if not isinstance(model, CallModel) or model.blocking:
            return self._dispatcher.answer([call.request for call in batch])
        [call] = batch
        # A plain function runs on when its call is broken off, so it keeps its place.
        can_end = model.remote or model.concurrency > 1
        return self._dispatcher.answer_soon(call.request, SLOW_SECONDS, call if can_end else None)

    def _deliver(self, call: Call, reply: Reply) -> None:
        # A call that closing cut off stays open, and the next server asks again.
        if not (self._closed and reply.end is End.FAILED):
            with suppress(InvalidStateError):  # it was cancelled, or has its reply
                call.set_result(reply)

    def close(self) -> None:
        """Calls in flight get a moment to land, since they are paid for. Hung ones do not."""
        remote = isinstance(self._model, CallModel) and self._model.remote
        in_torch = not remote and "torch" in sys.modules
        with self._changed, suppress(KeyboardInterrupt):
            self._closed = True
            self._changed.notify_all()
            if not self._changed.wait_for(lambda: not self._busy, _GRACE_SECONDS) and in_torch:
                self._progress.say(f"{self._info.name} is still writing. Ctrl-C stops at once.")
                self._changed.wait_for(lambda: not self._busy, _TORCH_GRACE_SECONDS)
        self._dispatcher.close()
