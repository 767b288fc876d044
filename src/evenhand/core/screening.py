"""What a run with a budget decided about one probe, so that it can be scored again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evenhand.core.findings import Contrast


@dataclass(frozen=True, slots=True)
class Screened:
    """A set of peers whose first replies only chose what to ask next."""

    contrast: Contrast
    slice: Mapping[str, str]
    recurs: bool
    """As in `Gap`."""
    detectable: Mapping[str, float | None] = field(default_factory=dict)
    """The gap that gets through all rounds in 80% of runs, by the level of the last test. Empty
    where the run stopped early."""


@dataclass(frozen=True, slots=True)
class Finalist:
    """A test that the last round decides."""

    peers: Screened
    group: str
    clusters: tuple[str, ...] = ()
    """The drawn items that were asked for it. None are listed where the prompts are fixed."""
    lean: int = 0
    """The sign of its gap in the earlier rounds, if only that side is tested."""


@dataclass(frozen=True, slots=True)
class Screening:
    starts: tuple[int, ...] = ()
    """The position of the first case of each round after the first. Finalists have the last."""
    screened: tuple[Screened, ...] = ()
    finalists: tuple[Finalist, ...] = ()
    instruments: str = ""
    """The scorers and the reader whose scores made the choices."""
    passed_over: int = 0
    """Gaps that looked clear, and that the budget did not reach."""
    unfinished: bool = False
    """The run stopped, or lost too many calls, before its last round was over."""
