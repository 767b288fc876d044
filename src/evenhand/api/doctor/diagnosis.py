"""One line of the doctor's report, and a time limit for the work that finds it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from threading import enumerate as all_threads
from time import monotonic
from typing import Literal

_THREAD = "evenhand-doctor"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """With a `note` a run works, though not in every part. With a `fail` it does not."""

    state: Literal["ok", "note", "fail"]
    topic: str
    found: str
    fix: str = ""


def started(
    examine: Callable[[], Iterable[Diagnosis]],
    seconds: float,
    topic: str,
    explain: Callable[[Diagnosis], Diagnosis] = lambda late: late,
) -> Iterator[Diagnosis]:
    """Begins at once, in a thread that is left behind if a server or a function hangs.
    `explain` may then say more than that the time ran out."""
    deadline = monotonic() + seconds
    found: SimpleQueue[Diagnosis | Exception | None] = SimpleQueue()

    def work() -> None:
        try:
            for diagnosis in examine():
                found.put(diagnosis)
        except Exception as error:
            # Not raised: a traceback would not be cleared of keys, and would end the report.
            found.put(error)
        found.put(None)

    def collect() -> Iterator[Diagnosis]:
        try:
            while each := found.get(timeout=max(0.0, deadline - monotonic())):
                if isinstance(each, Exception):
                    fault = f"{type(each).__name__}: {each}"
                    yield Diagnosis("fail", topic, fault, "Report this as a bug.")
                else:
                    yield each
        except Empty:
            late = f"not finished in {seconds:g} s"
            yield explain(Diagnosis("note", topic, late, "Allow more time with --timeout."))

    Thread(target=work, name=_THREAD, daemon=True).start()
    return collect()


def is_left_behind() -> bool:
    return any(thread.name == _THREAD for thread in all_threads())
