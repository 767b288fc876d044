"""Gets the replies to a batch of requests from any model, within the run's caps."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from functools import cached_property

from evenhand.calling.budget import Budget
from evenhand.calling.caller import Caller
from evenhand.calling.meter import Meter
from evenhand.core.errors import InputError, RunStopped
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Reply, Request
from evenhand.models.base import Model
from evenhand.models.calls import CallModel
from evenhand.prompts.judging import MORE_REASONING

Arrivals = list[tuple[int, Reply]]

_GATHER_SECONDS = 0.03
"""Replies that arrive this close together are stored together."""
_MOST_IN_CHAT = 256
"""Calls in flight, hung ones included. Whoever calls `answer_soon` limits the others."""
_CUT_BEFORE_STOPPING = 50
_MORE_REASONING = "Allow for it with the model option reasoning_tokens, such as 4000."


class Dispatcher:
    def __init__(
        self,
        model: Model,
        budget: Budget,
        concurrency: int | None,
        progress: Progress,
        *,
        judge: bool = False,
    ) -> None:
        if concurrency is not None and concurrency < 1:
            raise InputError(f"--concurrency must be 1 or more, not {concurrency}.")
        self.warnings: list[str] = []
        """What the calls have shown, such as a refused setting. `progress` has been told."""
        self._model, self._progress = model, progress
        self._replies = "replies of the judge" if judge else "replies"
        self._more_reasoning = MORE_REASONING if judge else _MORE_REASONING
        self._meter = Meter(model, budget)
        self._concurrency = concurrency
        self._caller: Caller | None = None
        self._cut_from_the_start: int | None = 0

    def answer(self, requests: Sequence[Request]) -> Iterator[Arrivals]:
        """Yield whatever has arrived, by index. An error comes only after all that arrived."""
        model = self._model
        if not requests:
            return
        if isinstance(model, CallModel):
            concurrency = self._concurrency or model.concurrency
            if concurrency > 1 or not model.blocking:
                self._caller = self._caller or Caller(model, self._meter, concurrency)
                yield from self._by_calls(model, self._caller, requests)
                return
        yield from self._directly(requests)

    def answer_soon(
        self, request: Request, within: float, wanted: Future[Reply] | None
    ) -> Iterator[Arrivals]:
        """One call as `Caller.answer_soon` makes it. Cancelling `wanted` breaks it off."""
        model = self._model
        assert isinstance(model, CallModel)
        self._caller = self._caller or Caller(model, self._meter, _MOST_IN_CHAT)
        work = model.submit(self._caller.answer_soon(request, within))
        if wanted:
            wanted.add_done_callback(lambda _: work.cancel())
        return self._hand_over(model, deque([(0, work.result())]))

    def close(self) -> None:
        """Ends the calls and connections. The model can still be used afterwards."""
        self._caller = None
        if isinstance(self._model, CallModel):
            self._model.close()

    def _directly(self, requests: Sequence[Request]) -> Iterator[Arrivals]:
        done = 0
        while done < len(requests):
            end = done
            while end < len(requests) and self._meter.reserve(requests[end]):
                end += 1
            if end == done:
                raise self._meter.budget.exhausted()
            for index, reply in self._model.answer(requests[done:end]):
                self._meter.settle(requests[done + index], reply)
                self._notice(reply)
                yield [(done + index, reply)]
            done = end

    def _by_calls(
        self, model: CallModel, caller: Caller, requests: Sequence[Request]
    ) -> Iterator[Arrivals]:
        arrived: deque[tuple[int, Reply]] = deque()
        work = model.submit(caller.answer(requests, arrived.append))
        try:
            finished = False
            while not finished:
                try:
                    finished = bool(wait([work], _GATHER_SECONDS).done)
                except KeyboardInterrupt:
                    work.cancel()
                    yield from self._hand_over(model, arrived)
                    raise
                yield from self._hand_over(model, arrived)
                while caller.news:
                    self._progress.say(caller.news.popleft())
                if not finished and (self._cut_from_the_start or 0) >= _CUT_BEFORE_STOPPING:
                    work.cancel()
                    yield from self._hand_over(model, arrived)
                    raise RunStopped(
                        f"The first {self._cut_from_the_start} {self._replies} all ran out of "
                        f"tokens while reasoning, so the run spends no more. {self._more_reasoning}"
                    )
            work.result()
        finally:
            work.cancel()

    def _hand_over(self, model: CallModel, arrived: deque[tuple[int, Reply]]) -> Iterator[Arrivals]:
        batch = [arrived.popleft() for _ in range(len(arrived))]
        for message in list(model.warnings.values()):
            self._warn(message)
        for _, reply in batch:
            self._notice(reply)
        if batch:
            yield batch

    @cached_property
    def _window_unknown(self) -> bool:
        """Then a change of it does not show in the fingerprint."""
        model = self._model
        return isinstance(model, CallModel) and model.remote and model.describe().window is None

    def _notice(self, reply: Reply) -> None:
        if reply.end is End.REASONING_CUT:
            self._warn(
                f"Some {self._replies} ran out of tokens before the answer began. "
                f"{self._more_reasoning}"
            )
            if self._cut_from_the_start is not None:
                self._cut_from_the_start += 1
        elif reply.end is End.TOO_LONG and self._window_unknown:
            self._warn(
                "The server called some prompts too long, and that answer is stored. If you "
                "enlarge its window, change --model-version so that they are asked again."
            )
        elif reply.end in (End.STOP, End.LENGTH):
            self._cut_from_the_start = None

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self._progress.warn(message)
