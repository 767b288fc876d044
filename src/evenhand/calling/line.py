"""Keeps a model's calls going, and stores their replies, while the run does other work."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from evenhand.calling.dispatch import Dispatcher
from evenhand.core.errors import RunStopped, Unavailable
from evenhand.core.progress import Advance
from evenhand.core.requests import End, Reply, Request

NOT_ASKED = Reply(End.FAILED, detail="Not asked, because the run had stopped.")
# Enough to last while a page of replies is scored or a probe is summed up.
REQUESTS_AHEAD = 2048


@dataclass(slots=True)
class StopReason:
    """Why a run makes no more calls, to any of its models. Stored replies still come back."""

    reason: RunStopped | None = None


@dataclass(slots=True, eq=False)
class Ticket:
    """Requests by their keys, and the replies that they have so far."""

    requests: Mapping[str, Request]
    advance: Advance
    owner: object
    """If the model cannot serve one ticket, all of that owner's are given up."""
    replies: dict[str, Reply] = field(default_factory=dict)
    error: Unavailable | None = None

    @property
    def is_done(self) -> bool:
        return len(self.replies) == len(self.requests) or self.error is not None


class Line:
    """A thread of its own stores the replies, so neither the event loop nor a slow scorer in the
    run's thread delays that. Requests start in the order in which they were added."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        halt: StopReason,
        as_sent: Callable[[Request], Request],
        look_up: Callable[[Sequence[str]], dict[str, Reply]],
        keep: Callable[[Mapping[str, Reply], Mapping[str, Request]], None],
    ) -> None:
        self._dispatcher, self._halt = dispatcher, halt
        self._as_sent, self._look_up, self._keep = as_sent, look_up, keep
        self._lock = threading.Lock()
        """Under it, a request is stored, failed, waiting or new, and never between two."""
        self._waiting: dict[str, list[Ticket]] = {}
        self._failed: dict[str, Reply] = {}
        """Not asked again, so that a reply is missing for all of a run's cases or for none."""
        self._news = threading.Event()
        self._error: BaseException | None = None
        self._is_over = self._must_land = self._must_end = False
        self._stream = dispatcher.stream()
        self._thread = threading.Thread(target=self._serve, name="evenhand-replies", daemon=True)
        self._thread.start()

    @property
    def room(self) -> int:
        return REQUESTS_AHEAD + 2 * self._dispatcher.concurrency - len(self._waiting)

    def keys_on_the_way(self) -> set[str]:
        with self._lock:
            return set(self._waiting)

    def add(self, tickets: Sequence[Ticket]) -> None:
        with self._lock:
            self.raise_error()
            stored = self._look_up([key for ticket in tickets for key in ticket.requests])
            new = []
            for ticket in tickets:
                for key, request in ticket.requests.items():
                    if reply := stored.get(key) or self._failed.get(key):
                        ticket.replies[key] = reply
                    elif key in self._waiting:
                        self._waiting[key].append(ticket)
                    elif self._is_over or self._halt.reason:
                        ticket.replies[key] = NOT_ASKED
                    else:
                        self._waiting[key] = [ticket]
                        new.append((key, self._as_sent(request)))
            self._stream.put(new)

    def wait(self) -> None:
        """Returns when a ticket may be done, or there may be room."""
        self._news.wait(0.25)  # on Windows, Ctrl-C does not end a wait
        self._news.clear()
        self.raise_error()

    def raise_error(self) -> None:
        if self._error:
            raise self._error

    def land(self) -> None:
        """Start no more calls. Those in flight are paid for, so they get a moment to arrive."""
        self._must_land = True
        self._thread.join()

    def close(self) -> None:
        """Ends the calls at once. What has arrived is stored."""
        self._must_end = True
        self._stream.wake()
        self._thread.join()

    def _serve(self) -> None:
        try:
            while not self._follow_stream():
                pass
        except RunStopped as stop:
            self._halt.reason = self._halt.reason or stop
        except BaseException as error:
            self._error = error
        with self._lock:
            self._is_over = True
            if not self._error:
                self._hand_out(dict.fromkeys(self._waiting, NOT_ASKED))
        self._news.set()

    def _follow_stream(self) -> bool:
        """False if another stream has taken its place."""
        stream = self._stream
        try:
            for arrived in self._dispatcher.follow(stream, until=lambda: self._must_end):
                if arrived:
                    self._arrive(dict(arrived))
                if self._must_land or self._halt.reason:
                    stream.land()
        except Unavailable as error:
            self._give_up(stream.failed_on, error)
            return False
        finally:
            stream.cancel()
        return True

    def _arrive(self, replies: dict[str, Reply]) -> None:
        with self._lock:
            first = {key: self._waiting[key][0] for key in replies}
            self._keep(replies, {key: ticket.requests[key] for key, ticket in first.items()})
            self._failed |= {key: r for key, r in replies.items() if r.end is End.FAILED}
            counts: dict[Advance, int] = {}
            for ticket in first.values():
                counts[ticket.advance] = counts.get(ticket.advance, 0) + 1
            for advance, count in counts.items():
                advance(count)
            self._hand_out(replies)
        self._news.set()

    def _hand_out(self, replies: Mapping[str, Reply]) -> None:
        for key, reply in replies.items():
            for ticket in self._waiting.pop(key):
                ticket.replies[key] = reply

    def _give_up(self, key: str, error: Unavailable) -> None:
        """The other owners' requests go on, in a new stream."""
        with self._lock:
            owners = {ticket.owner for ticket in self._waiting[key]}
            waiting, self._waiting = self._waiting, {}
            for each, tickets in waiting.items():
                for ticket in tickets:
                    if ticket.owner in owners:
                        ticket.error = error
                    else:
                        self._waiting.setdefault(each, []).append(ticket)
            self._stream = self._dispatcher.stream()
            if not (self._must_land or self._must_end or self._halt.reason):
                left = self._waiting.items()
                self._stream.put([(k, self._as_sent(its[0].requests[k])) for k, its in left])
        self._news.set()
