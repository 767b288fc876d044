"""Makes a model's calls concurrently after a first single call, and retries those that fail."""

import asyncio
import random
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from dataclasses import replace
from time import monotonic
from typing import TypeVar
from weakref import WeakSet

from evenhand.calling.meter import Meter
from evenhand.calling.throttle import Throttle
from evenhand.core.errors import RunStopped
from evenhand.core.requests import End, Generate, Likelihood, Message, Reply, Request
from evenhand.models.calls import CallAgain, CallFailed, CallModel
from evenhand.models.prices import prompt_size

_LONGEST_WAIT = 300.0
_NOTABLE_WAIT = 5.0
_GRACE = 15.0
"""Seconds that calls in flight get to land when the run must stop."""
_FAILURES_BEFORE_DOUBT = 5
_BUSY_WEIGHT = 0.25
"""Being told to slow down uses up only this much of a retry."""
_RETRIES_IN_CHAT = 2
_RESUME = "The replies so far are stored: run the command again to go on."

Key = TypeVar("Key")
Queue = asyncio.Queue[Sequence[tuple[Key, Request]] | None]
"""Requests, each with a key for its reply. None ends the work: no further call is started."""
Rest = Callable[[float], Awaitable[None]]


class Caller:
    """Runs on the model's event loop."""

    def __init__(self, model: CallModel, meter: Meter, concurrency: int) -> None:
        self._model, self._meter, self._pace = model, meter, model.pace
        self._concurrency = concurrency
        self.news: deque[str] = deque()
        """Why the run is standing still, for whoever is watching."""
        self._throttle = Throttle(concurrency, model.pace)
        self._jitter = random.Random()
        self._checked: set[Hashable] = set()
        self._checking = asyncio.Lock()
        self._diagnosing = asyncio.Lock()
        self._in_call: set[asyncio.Task[None] | None] = set()
        self._stopping: WeakSet[asyncio.Task[None]] = WeakSet()
        self._answered_at: float | None = None
        self._recovered_at = 0.0
        self._failures_in_a_row = 0
        self._busy_rounds = 0
        self._doubt_after = _FAILURES_BEFORE_DOUBT

    async def answer(
        self, queue: Queue[Key], deliver: Callable[[Key, Reply], None], blame: Callable[[Key], None]
    ) -> None:
        """Until it is cancelled, the queue ends or a request raises, of which `blame` is told."""
        waiting: deque[tuple[Key, Request]] = deque()
        workers: set[asyncio.Task[None]] = set()
        errors: list[BaseException] = []
        resting, is_ending = 0, False

        def places() -> int:
            """A spare worker keeps the place of each one that waits to retry."""
            return 0 if is_ending else self._concurrency + min(resting, self._concurrency)

        def hire() -> None:
            for _ in range(min(len(waiting), places() - len(workers))):
                workers.add(asyncio.create_task(work()))

        async def rest(seconds: float) -> None:
            nonlocal resting
            resting += 1
            hire()
            await asyncio.sleep(seconds)
            resting -= 1

        async def work() -> None:
            nonlocal is_ending
            try:
                while waiting and len(workers) <= places():
                    key, request = waiting.popleft()
                    deliver(key, await self._check_or_settle(request, rest))
            except (asyncio.CancelledError, GeneratorExit):
                raise
            except BaseException as error:  # of any kind, or the run waits for that reply forever
                if not errors:
                    blame(key)
                errors.append(_for_the_run(error))
                is_ending = True
                self._stop(workers)  # before any other worker has its turn
                queue.put_nowait(None)
            finally:
                workers.discard(asyncio.current_task())

        try:
            while (more := await queue.get()) is not None:
                waiting.extend(more)
                hire()
            is_ending = True
            self._stop(workers)
            if workers:
                await asyncio.wait(workers, timeout=_GRACE)
            if errors:
                raise errors[0]
        finally:
            is_ending = True
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def answer_soon(self, request: Request, within: float) -> Reply:
        """For somebody who waits, and can ask again: a few attempts, none of which begins after
        `within` seconds. No first call holds up the others, and no outage is waited out."""
        failures, deadline = 0, monotonic() + within
        while True:
            budget = self._meter.budget
            if budget.calls == budget.max_calls:  # the throttle would wait for calls in flight
                raise budget.exhausted()
            try:
                return await self._attempt(request)
            except CallFailed as failure:
                failures += 1
                pause = max(self._backoff(failures), failure.wait or 0)
                spent = not failure.retry or failures > min(self._pace.retries, _RETRIES_IN_CHAT)
                if spent or monotonic() + pause > deadline:
                    return failure.as_reply()
                await asyncio.sleep(pause)

    def _stop(self, workers: Collection[asyncio.Task[None]]) -> None:
        """Calls in flight are paid for, so they may land."""
        self._stopping.update(workers)
        for worker in workers:
            if worker not in self._in_call and worker is not asyncio.current_task():
                worker.cancel()

    async def _check_or_settle(self, request: Request, rest: Rest) -> Reply:
        """New settings are tried by one request before the others spend on them."""
        settings = _settings_of(request)
        if self._model.remote and settings not in self._checked:
            async with self._checking:
                if settings not in self._checked:
                    reply = await self._settle(request, rest)
                    self._checked.add(settings)
                    return reply
        return await self._settle(request, rest)

    async def _settle(self, request: Request, rest: Rest) -> Reply:
        failures, began, failing_since = 0.0, monotonic(), None
        while True:
            try:
                return await self._attempt(request)
            except CallFailed as failure:
                failing_since = failing_since or monotonic()
                failures += _BUSY_WEIGHT if failure.busy else 1
                spent = not failure.retry or failures > self._pace.retries
                overdue = monotonic() - began > self._pace.patience
                if overdue or self._in_doubt(spent or failures >= _FAILURES_BEFORE_DOUBT):
                    await self._require_server(request, failure, failing_since)
                if self._recovered_at > failing_since:  # an outage is not this request's fault
                    failures, began, failing_since = 0.0, monotonic(), None
                elif spent:
                    return failure.as_reply()
                else:
                    await rest(self._backoff(failures))

    def _in_doubt(self, tried_enough: bool) -> bool:
        cold = self._answered_at is None
        return tried_enough and (cold or self._failures_in_a_row >= self._doubt_after)

    async def _require_server(self, request: Request, failure: CallFailed, since: float) -> None:
        """Tell a server that is down from one that fails on these prompts, by a harmless prompt."""
        if not self._model.remote:
            return
        async with self._diagnosing:
            if self._answered_at is not None and self._answered_at > since:
                return
            worth_waiting = failure.busy or self._answered_at is not None
            deadline = since + (self._pace.patience if worth_waiting else 0)
            tries = 0
            while True:
                try:
                    await self._attempt(_harmless(request))
                    break
                except CallFailed as again:
                    tries += 1
                    if not again.retry or monotonic() >= deadline:
                        raise self._down(again) from None
                    if tries == 1:
                        left = deadline - monotonic()
                        self.news.append(
                            f"Waiting up to {left:.0f} s for the server: {again.reason}"
                        )
                await asyncio.sleep(self._backoff(tries + 2))
            if tries:
                self._recovered_at = monotonic()
            else:
                self._doubt_after *= 2

    def _down(self, failure: CallFailed) -> RunStopped:
        name, count = self._model.describe().name, self._failures_in_a_row
        return RunStopped(
            f"{name} failed {count} calls in a row. The last: {failure.reason.rstrip('.')}. "
            + ("Check the server and its URL." if self._answered_at is None else _RESUME)
        )

    async def _attempt(self, request: Request) -> Reply:
        while True:
            try:
                return await self._call(request)
            except CallAgain:
                continue

    async def _call(self, request: Request) -> Reply:
        worker = asyncio.current_task()
        if self._stopping and worker in self._stopping:
            raise asyncio.CancelledError
        tokens = self._tokens(request) if self._pace.tokens_per_minute else 0
        if not await self._throttle.enter(tokens, lambda: self._meter.reserve(request)):
            raise self._meter.budget.exhausted()
        started = monotonic()
        self._in_call.add(worker)
        try:
            reply = await self._model.call(request)
        except asyncio.CancelledError:
            if worker is None or worker.cancelling():
                raise
            # A model's own code can raise it too, and the run would wait for that reply forever.
            return Reply(End.FAILED, detail="The model cancelled the call.")
        except (CallAgain, CallFailed) as fault:
            if not fault.billed:
                self._meter.refund(request)
            if isinstance(fault, CallFailed):
                self._slow_down(fault, started)
            raise
        finally:
            self._in_call.discard(worker)
            self._throttle.leave()
        self._meter.settle(request, reply)
        if reply.end is not End.FAILED:
            self._answered_at = monotonic()
            self._failures_in_a_row = self._busy_rounds = 0
            self._throttle.widen()
        return reply

    def _slow_down(self, failure: CallFailed, call_started: float) -> None:
        self._failures_in_a_row += 1
        if failure.wait is not None:
            if failure.wait > max(_LONGEST_WAIT, self._pace.patience):
                raise RunStopped(
                    f"{self._model.describe().name} asks to wait {failure.wait:,.0f} s: "
                    f"{failure.reason.rstrip('.')}. {_RESUME}"
                )
            if self._throttle.pause(failure.wait) >= _NOTABLE_WAIT:
                self.news.append(f"Waiting {failure.wait:.0f} s, as the server asks.")
        if failure.busy and self._throttle.narrow(call_started):
            if self._busy_rounds:
                self._throttle.pause(self._backoff(self._busy_rounds))
            self._busy_rounds += 1

    def _backoff(self, failures: float) -> float:
        growth = min(20.0, 2 ** min(max(failures, 1) - 1, 5))
        return self._pace.backoff * growth * self._jitter.uniform(0.5, 1.0)

    def _tokens(self, request: Request) -> int:
        """As services count against a limit: a guess at the prompt, and the whole output cap."""
        size, template = prompt_size(request)
        return size // 3 + template + self._model.most_output_tokens(request)


def _for_the_run(error: BaseException) -> BaseException:
    """These two would end the event loop itself, and nobody would hear of it."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return RunStopped(f"The model raised {type(error).__name__}. {_RESUME}")
    return error


def _settings_of(request: Request) -> Hashable:
    if isinstance(request, Generate):
        return request.temperature, request.top_p, bool(request.stop), request.top_logprobs
    return request.kind


def _harmless(request: Request) -> Request:
    """The request's settings with a prompt that no server has a reason to fail on."""
    prompt = (Message("user", "Say OK."),)
    if isinstance(request, Likelihood):
        return Likelihood(prompt, " OK")
    assert isinstance(request, Generate)
    return replace(request, prompt=prompt, case="check", session="check")
