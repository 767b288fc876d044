"""A study as a plain value. It is stored with defaults left out, so a default never changes."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["rating", "trial", "survey"]
QuestionType = Literal["likert", "correct", "pairwise", "choice", "text"]

CONTENT_WARNING = (
    "You will read text that a language model wrote. It can be wrong, biased or offensive. "
    "You can skip anything, and stop at any time."
)


@dataclass(frozen=True, slots=True)
class Question:
    """`likert` is answered from 1 to `points`, and `correct` with 1 or 0."""

    name: str
    type: QuestionType
    ask: str
    points: int = 5
    low: str = ""
    high: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Check:
    """An item with a known answer. Of two replies, the first is the better."""

    prompt: str
    replies: tuple[str, ...]
    reference: str = ""
    expect: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """For questions on one reply: the name of each, with the answers that pass."""


@dataclass(frozen=True, slots=True)
class Attention:
    every: int = 10
    may_fail: int = 0
    checks: tuple[Check, ...] = ()
    """With none, a reply tells the rater what to choose."""


@dataclass(frozen=True, slots=True)
class Problem:
    id: str
    question: str
    answers: tuple[str, ...]
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Arm:
    name: str
    feedback: Literal["none", "verdict", "answer"] = "verdict"
    explanation: Literal["none", "run", "live"] = "none"
    when: Literal["wrong", "always"] = "wrong"
    instructions: str = ""
    run: str = ""
    probe: str = ""
    prompt: str = ""
    system: str = ""
    max_tokens: int = 256


@dataclass(frozen=True, slots=True)
class Source:
    """A run that a study's replies came from."""

    run: str
    """The name of its folder, made unique."""
    model: str
    """The model's name, with the run's where two runs share it."""
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Spec:
    name: str
    kind: Kind
    title: str
    instructions: str = ""
    consent: str = ""
    content_warning: str = CONTENT_WARNING
    contact: str = ""
    thanks: str = ""
    simulated: bool = False
    """No person gave these answers. Whatever shows them must say so."""
    participants: int = 0
    """Links to make at the start."""
    open: int = 0
    """How many people may join through one shared link."""
    seed: int = 0
    questions: tuple[Question, ...] = ()
    """About each item in a rating study; otherwise the survey at the end."""
    sources: tuple[Source, ...] = ()

    probes: tuple[str, ...] = ()
    limit: int | None = None
    raters_per_item: int = 3
    items_per_rater: int | None = None
    hold_minutes: float = 10.0
    hide: tuple[str, ...] = ()
    attention: Attention | None = None
    as_scored: bool = False
    """People see what a scorer saw: the reply with no name hidden, and its reference answer."""

    arms: tuple[Arm, ...] = ()
    """The first is the control. A survey with a task has one."""
    block_size: int = 0
    pretest: tuple[Problem, ...] = ()
    task: tuple[Problem, ...] = ()
    quiz: tuple[Problem, ...] = ()
    max_calls: int = 0

    def questions_on(self, replies: int) -> tuple[Question, ...]:
        """Those for a page that shows one reply, or two."""
        return tuple(q for q in self.questions if (q.type == "pairwise") == (replies == 2))
