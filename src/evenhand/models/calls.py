"""Models that answer each request with one call, of which many can be in flight."""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import Field

from evenhand.core.hashing import derive_seed
from evenhand.core.options import Settings
from evenhand.core.requests import End, Generate, Reply, Request, as_messages
from evenhand.models.base import Model
from evenhand.models.prices import Price

T = TypeVar("T")
_CLOSING_SECONDS = 5.0


@dataclass(eq=False)
class CallFailed(Exception):
    """One attempt brought no reply."""

    reason: str
    retry: bool = True
    busy: bool = False
    """The server works, but wants fewer calls."""
    wait: float | None = None
    """Seconds that the server asked for."""
    billed: bool = False
    """The server may have done the work, as after a timeout."""

    def as_reply(self) -> Reply:
        return Reply(End.FAILED, detail=self.reason)


@dataclass(eq=False)
class CallAgain(Exception):
    """The model has changed how it asks, and needs another call for the same request."""

    billed: bool = False


class Pace(Settings):
    """How fast and how long to try. None of this changes a reply."""

    retries: int = Field(8, ge=0)
    backoff: float = Field(0.2, gt=0)
    """Seconds before the first retry. They double, up to 20 times this."""
    patience: float = Field(75, ge=0)
    """Seconds to wait for a server that is busy or has stopped answering."""
    requests_per_minute: float | None = Field(None, gt=0)
    tokens_per_minute: float | None = Field(None, gt=0)


def call_seed(request: Generate) -> int:
    """A seed of its own for each prompt and sample, small enough for any service."""
    texts = [message.content for message in as_messages(request.prompt)]
    return derive_seed(request.seed, request.sample, texts) % 2**31


class CallModel(Model):
    """A run drives `call` with retries, throttling and caps; `answer` is the plain way to ask.

    Calls run on an event loop in a thread of the model's own, so the caller may be inside another.
    """

    concurrency = 8
    """Calls in flight, unless the user says otherwise."""
    remote = True
    """False where a failure says nothing about the next call, as with a function that raises."""
    blocking = False
    """One call at a time is better made by `answer`, in the caller's thread."""
    swaps_models = False
    """The server may unload this model to answer for another."""

    def __init__(self, pace: Pace) -> None:
        self.pace = pace
        self.warnings: dict[str, str] = {}
        """What calls have found out, by topic."""
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    @abstractmethod
    async def call(self, request: Request) -> Reply:
        """One attempt. Raises `CallFailed`, `CallAgain`, or an `EvenhandError` to end the run."""

    def price(self) -> Price | None:
        """None where it is not known."""
        return None

    def most_output_tokens(self, request: Request) -> int:
        return request.max_tokens if isinstance(request, Generate) else 0

    async def disconnect(self) -> None:
        """Free what belongs to the event loop."""

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        for index, request in enumerate(requests):
            yield index, self.submit(self._call_until_sent(request)).result()

    async def _call_until_sent(self, request: Request) -> Reply:
        while True:
            try:
                return await self.call(request)
            except CallAgain:
                continue
            except CallFailed as failure:
                return failure.as_reply()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._running is None:
            loop = asyncio.new_event_loop()
            thread = threading.Thread(target=loop.run_forever, name="evenhand-calls", daemon=True)
            thread.start()
            self._running = loop, thread
        return asyncio.run_coroutine_threadsafe(work, self._running[0])

    def close(self) -> None:
        if self._running is None:
            return
        winding_down = self.submit(self._wind_down())
        loop, thread = self._running
        self._running = None
        if not wait([winding_down], _CLOSING_SECONDS).done:
            return  # an async function is blocking the loop, and its thread cannot be ended
        winding_down.result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()

    async def _wind_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self.disconnect()
