"""Gets the replies to a batch of requests from any model, within the run's caps."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from evenhand.calling.budget import Budget
from evenhand.calling.caller import Caller, Key
from evenhand.calling.meter import Meter
from evenhand.calling.stream import Stream
from evenhand.core.errors import InputError, RunStopped
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Reply, Request
from evenhand.models.base import Model
from evenhand.models.calls import CallModel
from evenhand.prompts.judging import MORE_REASONING

Arrivals = list[tuple[int, Reply]]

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
        self.concurrency = concurrency or (model.concurrency if isinstance(model, CallModel) else 1)
        self.streams = isinstance(model, CallModel) and (self.concurrency > 1 or not model.blocking)
        """The calls are made outside the asking thread, which is free for other work."""
        self._caller: Caller | None = None
        self._cut_from_the_start: int | None = 0

    def answer(self, requests: Sequence[Request]) -> Iterator[Arrivals]:
        """Yield whatever has arrived, by index. An error comes only after all that arrived."""
        if not (requests and self.streams):
            yield from self._directly(requests)
            return
        stream = self.stream()
        try:
            stream.put(list(enumerate(requests)))
            yield from filter(None, self.follow(stream, until=stream.is_answered))
        finally:
            stream.cancel()

    def stream(self) -> Stream[Any]:
        model = self._model
        assert isinstance(model, CallModel)
        self._caller = self._caller or Caller(model, self._meter, self.concurrency)
        return Stream(model, self._caller)

    def follow(
        self, stream: Stream[Key], until: Callable[[], bool]
    ) -> Iterator[list[tuple[Key, Reply]]]:
        """Yields every moment what has arrived, be it nothing. An error comes after all of it."""
        finished = False
        while not finished:
            try:
                stream.gather()
            except KeyboardInterrupt:
                stream.cancel()
                yield self._taken(stream)
                raise
            finished = stream.work.done() or until()
            yield self._taken(stream)
            while stream.caller.news:
                self._progress.say(stream.caller.news.popleft())
            if (self._cut_from_the_start or 0) >= _CUT_BEFORE_STOPPING and not (
                finished or stream.is_answered()
            ):
                stream.cancel()
                yield self._taken(stream)
                raise RunStopped(
                    f"The first {self._cut_from_the_start} {self._replies} all ran out of "
                    f"tokens while reasoning, so the run spends no more. {self._more_reasoning}"
                )
        if stream.work.done():
            stream.work.result()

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
        return iter([self._noticed(model, [(0, work.result())])])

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

    def _taken(self, stream: Stream[Key]) -> list[tuple[Key, Reply]]:
        return self._noticed(stream.model, stream.take())

    def _noticed(self, model: CallModel, batch: list[tuple[Key, Reply]]) -> list[tuple[Key, Reply]]:
        for message in list(model.warnings.values()):
            self._warn(message)
        for _, reply in batch:
            self._notice(reply)
        return batch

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
