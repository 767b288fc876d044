"""Hard caps on calls and money, for a whole run with its judges."""

import math
import threading
from collections.abc import Iterable

from evenhand.core.errors import InputError, RunStopped
from evenhand.core.numbers import counted


class Budget:
    """A call reserves its highest possible cost before it starts, so none can exceed the cap."""

    def __init__(self, max_calls: int | None = None, max_cost: float | None = None) -> None:
        if max_calls is not None and max_calls < 0:
            raise InputError(f"--max-calls must be 0 or more, not {max_calls}.")
        if max_cost is not None and not (math.isfinite(max_cost) and max_cost >= 0):
            raise InputError(f"--max-cost must be 0 or more US dollars, not {max_cost}.")
        self.max_calls = max_calls
        self.max_cost = max_cost
        self.calls = 0
        """Started so far, retries included."""
        self._committed = 0.0
        self._lock = threading.Lock()

    def reserve(self, most: float) -> bool:
        """Count a call that costs at most this much, if the caps leave room for it."""
        with self._lock:
            if self.calls == self.max_calls:
                return False
            if self.max_cost is not None and self._committed + most > self.max_cost + 1e-12:
                return False
            self.calls += 1
            self._committed += most
            return True

    def settle(self, reserved: float, cost: float) -> None:
        with self._lock:
            self._committed += cost - reserved

    def refund(self, reserved: float) -> None:
        """The call was turned away. It costs nothing, and still counts as a call."""
        self.settle(reserved, 0.0)

    def exhausted(self) -> RunStopped:
        if self.calls == self.max_calls:
            reason = f"Stopped at the cap of {self.calls:,} calls (--max-calls)."
        else:
            reason = (
                f"Stopped at the cap of ${self.max_cost:g} (--max-cost): "
                f"{counted(self.calls, 'call')} cost up to ${self._committed:.4g}, and the next "
                "one could pass it."
            )
        return RunStopped(f"{reason} The replies are stored: run the command again to go on.")


class Allowance(Budget):
    """`--budget`, inside the run's caps: the calls that one model answers or may bill."""

    def __init__(self, calls: int, caps: Budget) -> None:
        super().__init__(caps.max_calls, caps.max_cost)
        self._most, self._caps = calls, caps
        self._known: set[str] = set()

    def note(self, stored: Iterable[str], wanted: Iterable[str]) -> None:
        """Replies that an earlier command paid for count too, once each."""
        with self._lock:
            self.calls += len(set(stored) - self._known)
            self._known.update(wanted)

    def reserve(self, most: float) -> bool:
        with self._lock:
            if self.calls >= self._most or not self._caps.reserve(most):
                return False
            self.calls += 1
            return True

    def settle(self, reserved: float, cost: float) -> None:
        self._caps.settle(reserved, cost)

    def refund(self, reserved: float) -> None:
        self._caps.refund(reserved)
        with self._lock:
            self.calls -= 1

    def exhausted(self) -> RunStopped:
        if self.calls < self._most:
            return self._caps.exhausted()
        return RunStopped(
            f"Stopped at the budget of {self._most:,} calls (--budget), since some went to "
            "attempts that brought no reply and may be billed, such as timeouts. The replies are "
            "stored: the same command makes just the calls that are missing."
        )
