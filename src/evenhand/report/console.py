"""The terminal: results on standard output, progress and errors on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from evenhand.core.progress import Advance, Progress
from evenhand.report.text import printable

SECONDS_BETWEEN_LINES = 10.0


def console(*, stderr: bool = False) -> Console:
    """Markup is off, since most of what is printed is somebody's text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class ConsoleProgress(Progress):
    """Bars with rate and time left on a terminal or in a notebook, plain lines elsewhere."""

    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._warned: set[str] = set()
        self._display: bars.Progress | None = None

    def say(self, message: str) -> None:
        self._console.print(Text(printable(message)), soft_wrap=True)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._console.print(Text(f"Warning: {printable(message)}", "yellow"), soft_wrap=True)

    @contextmanager
    def task(self, title: str, total: int | None, unit: str) -> Iterator[Advance]:
        if total == 0:
            yield lambda done: None
            return
        meter = _Meter(printable(title), total, unit)
        live = self._console.is_terminal or self._console.is_jupyter
        with self._bar(meter) if live else self._lines(meter) as advance:
            yield advance
        if meter.done and meter.elapsed >= 1:
            self.say(f"{title}: {meter.done:,} {unit} in {_duration(meter.elapsed)}")

    @contextmanager
    def _bar(self, meter: "_Meter") -> Iterator[Advance]:
        """Tasks that run at the same time share one display."""
        if self._display is None:
            columns = (
                bars.TextColumn("{task.description}", markup=False),
                bars.BarColumn(bar_width=24),
                _MeterColumn(),
            )
            self._display = bars.Progress(*columns, console=self._console, transient=True)
            self._display.start()
        display = self._display
        task = display.add_task(meter.title, total=meter.total, meter=meter)

        def advance(done: int) -> None:
            meter.add(done)
            with suppress(KeyError):  # replies can still arrive for a task that was given up
                display.update(task, completed=meter.done)

        try:
            yield advance
        finally:
            if len(display.tasks) > 1:
                display.remove_task(task)
            else:
                display.stop()
                self._display = None

    @contextmanager
    def _lines(self, meter: "_Meter") -> Iterator[Advance]:
        last = 0.0

        def advance(done: int) -> None:
            nonlocal last
            meter.add(done)
            if meter.elapsed - last >= SECONDS_BETWEEN_LINES:
                last = meter.elapsed
                self.say(f"{meter.title}: {meter.status()}")

        yield advance


class _Meter:
    def __init__(self, title: str, total: int | None, unit: str) -> None:
        self.title, self.total, self.unit = title, total, unit
        self.done = 0
        self._start = time.monotonic()
        self._first: tuple[float, int] | None = None

    def add(self, done: int) -> None:
        self.done += done
        self._first = self._first or (self.elapsed, self.done)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def status(self) -> str:
        count = f"{self.done:,}" + (f" of {self.total:,}" if self.total else "") + f" {self.unit}"
        # The wait for the first reply, while weights load, says nothing about the rate.
        since, before = self._first or (0.0, self.done)
        if self.done == before or self.elapsed - since < 1:
            return count
        rate = (self.done - before) / (self.elapsed - since)
        status = f"{count}, {rate:,.{1 if rate < 100 else 0}f}/s"
        if self.total and self.done < self.total:
            status += f", {_duration((self.total - self.done) / rate)} left"
        return status


class _MeterColumn(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(task.fields["meter"].status())


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"
