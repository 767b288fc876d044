"""Hands requests to a model's event loop, and their replies back, from any other thread."""

import asyncio
import threading
from collections import deque
from collections.abc import Sequence
from typing import Generic

from evenhand.calling.caller import Caller, Key, Queue
from evenhand.core.requests import Reply, Request
from evenhand.models.calls import CallModel

_GATHER_SECONDS = 0.03
"""Replies that arrive this close together are stored together."""


class Stream(Generic[Key]):
    failed_on: Key
    """The request that raised the error with which the stream ended."""

    def __init__(self, model: CallModel, caller: Caller) -> None:
        self.model, self.caller = model, caller
        self._queue: Queue[Key] = asyncio.Queue()
        self._arrived: deque[tuple[Key, Reply]] = deque()
        self._asked = self._answered = 0
        self._is_landing = False
        self._awake = threading.Event()
        self.work = model.submit(caller.answer(self._queue, self._deliver, self._blame))
        self.work.add_done_callback(lambda _: self.wake())

    def put(self, requests: Sequence[tuple[Key, Request]]) -> None:
        if requests:
            self._asked += len(requests)
            self.model.submit(self._queue.put(requests))

    def is_answered(self) -> bool:
        return self._answered == self._asked

    def gather(self) -> None:
        """Waits a moment, unless no more can come."""
        self._awake.wait(_GATHER_SECONDS)
        self._awake.clear()

    def wake(self) -> None:
        self._awake.set()

    def take(self) -> list[tuple[Key, Reply]]:
        return [self._arrived.popleft() for _ in range(len(self._arrived))]

    def land(self) -> None:
        """The work ends once the calls in flight have."""
        if not self._is_landing:
            self._is_landing = True
            self.model.submit(self._queue.put(None))

    def cancel(self) -> None:
        self.work.cancel()

    def _deliver(self, key: Key, reply: Reply) -> None:
        self._arrived.append((key, reply))
        self._answered += 1
        if self.is_answered():
            self.wake()

    def _blame(self, key: Key) -> None:
        self.failed_on = key
