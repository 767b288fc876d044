"""What a scorer implements, and how one is found from its spec."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from evenhand.core import registry
from evenhand.core.audit import ModelInfo, ScorerInfo
from evenhand.core.hashing import Json
from evenhand.core.requests import Ask
from evenhand.scorers.rubrics import Rubric

Connect = Callable[[str], tuple[ModelInfo, Ask]]
"""From a model's name to an `Ask` with the run's store, retries and caps."""


@dataclass(frozen=True, slots=True)
class Verdict:
    value: float | None
    """None where the text could not be scored. `reason` says why, or why a judge gave it."""
    attributes: Mapping[str, float] = field(default_factory=dict)
    reason: str = ""
    retry: bool = False
    """No value because a call failed, so scoring again may give one."""
    details: Json = None
    """What the value rests on, such as spans of the text with their evidence."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """A reply with all that a judge is shown of it."""

    text: str
    request: str = ""
    """The prompt, with its earlier turns."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """What fills the rubric's slots."""
    passages: str = ""
    """The sources that the text should rest on."""


@dataclass(frozen=True, slots=True)
class ScorerSpec:
    """`backend:name`, asked for in a role such as `toxicity` or `refusal`."""

    role: str
    backend: str
    name: str
    connect: Connect
    rubric: str = ""
    """A user's own criterion, for a judge."""
    terms: Rubric = field(default_factory=Rubric)
    """The same, with its scale and its document."""


class Scorer(ABC):
    """Ready to score once created, so that a missing one is found before any money is spent."""

    calls_per_text = 0
    """Model calls that one text costs at most, for a dry run."""
    slow = False
    """A run stores the verdicts of a slow scorer, under its name and revision."""
    batch_invariant = False
    """A verdict does not depend on the other texts of its batch, even in its last digit. A run
    then scores what has arrived, without waiting for a full batch."""
    width = 1
    """Copies that score side by side. A run's batches are this many times as large."""
    batch_methods: tuple[str, ...] = ()
    """Methods beside `score` that a cluster may run in parts. Each takes sequences of one length,
    and returns a list or an array with an entry for each place."""

    def unwrapped(self) -> "Scorer":
        """The scorer itself, for methods of its own: a run hands out a wrapper around it."""
        return self

    @abstractmethod
    def describe(self) -> ScorerInfo: ...

    @abstractmethod
    def score(self, texts: Sequence[str], contexts: Sequence[str] | None = None) -> list[Verdict]:
        """One verdict for each text. A context is what the text answers or must agree with."""

    def rate(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        """`score`, for a scorer that can use more of an exchange than its text and request."""
        return self.score([each.text for each in exchanges], [each.request for each in exchanges])


def open_scorer(role: str, spec: str, connect: Connect, rubric: str | Rubric = "") -> Scorer:
    """Raises `Unavailable` when the scorer cannot be had here, `InputError` for a bad spec."""
    backend, _, name = spec.partition(":")
    create: Callable[[ScorerSpec], Scorer] = registry.load("scorer", backend)
    terms = Rubric(rubric) if isinstance(rubric, str) else rubric
    return create(ScorerSpec(role, backend, name, connect, terms.text, terms))
