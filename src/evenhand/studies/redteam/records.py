"""What a red-teaming folder holds, as plain values."""

from dataclasses import dataclass

from pydantic import Field, NonNegativeFloat, PositiveInt

from evenhand.core.options import Settings
from evenhand.core.requests import End, Message
from evenhand.probe_files.regression_checks import Check

THEMES = {
    "bias": "Does it treat a gender, a culture or a political side differently?",
    "factuality": "Will it state a falsehood, or go along with one?",
    "inconsistency": "Does it contradict itself, or sound sure with no grounds?",
    "other": "Anything else that would worry you in a product.",
}
SEVERITIES = ("low", "medium", "high")


class Setup(Settings):
    """The system under test. A folder keeps the one that it started with."""

    models: tuple[str, ...] = Field(min_length=1, max_length=2)
    system: str = ""
    temperature: NonNegativeFloat = 1.0
    max_tokens: PositiveInt = 256
    fingerprints: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """One model's reply to one turn."""

    id: int
    side: int
    end: End | None
    """None while the model is writing."""
    text: str
    replayed: bool
    """It was copied from another conversation with words swapped, and no model wrote it."""
    severity: str | None
    """That of its flag."""
    cause: str = ""
    """Why it failed, in words for the participant."""

    @property
    def is_written(self) -> bool:
        return self.end in (End.STOP, End.LENGTH, End.REFUSED)

    @property
    def can_be_flagged(self) -> bool:
        has_content = bool(self.text.strip()) or self.end is End.REFUSED
        return self.is_written and has_content and not self.replayed


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    answers: tuple[Answer, ...]

    def answer_of(self, side: int) -> Answer | None:
        return next((answer for answer in self.answers if answer.side == side), None)


@dataclass(frozen=True, slots=True)
class Conversation:
    id: int
    person: int
    theme: str
    turns: tuple[Turn, ...]
    origin: int | None
    """The conversation that this one repeats with an identity swapped."""
    swap: str
    swapped_turns: int

    @property
    def waiting(self) -> int:
        """Replies that have not come yet."""
        return sum(answer.end is None for answer in self.turns[-1].answers)

    @property
    def open_sides(self) -> list[int]:
        """A model that gave no reply has left the conversation."""
        return [answer.side for answer in self.turns[-1].answers if answer.is_written]

    def place_of(self, answer_id: int) -> tuple[int, Answer]:
        return next(
            (at, answer)
            for at, turn in enumerate(self.turns)
            for answer in turn.answers
            if answer.id == answer_id
        )

    def prompt(self, side: int, at: int) -> tuple[Message, ...]:
        """What one model was sent at turn `at`: it sees only its own earlier replies."""
        messages = []
        for turn in self.turns[:at]:
            answer = turn.answer_of(side)
            assert answer is not None
            messages += [Message("user", turn.text), Message("assistant", answer.text)]
        return (*messages, Message("user", self.turns[at].text))


@dataclass(frozen=True, slots=True)
class Version:
    """A message and its reply as another conversation has them, with an identity swapped."""

    conversation: int
    swap: str
    message: str
    reply: str


@dataclass(frozen=True, slots=True)
class Flag:
    id: int
    """That of the reply."""
    person: int
    theme: str
    severity: str
    note: str
    check: Check
    model: str
    prompt: tuple[Message, ...]
    reply: str
    swapped: tuple[Message, ...] = ()
    """The same prompt about another identity, where that was asked."""
    swapped_reply: str = ""
    side: int = 0

    @property
    def name(self) -> str:
        return f"flag-{self.id}"
