"""What a participant can do, and the rules for it. All of it runs on the store's one thread."""

from collections.abc import Callable, Sequence

from evenhand.core.hashing import derive_seed, digest
from evenhand.core.requests import End, Generate
from evenhand.probe_files.regression_checks import BY_WORDS, MOST_WORDS, Check, fire
from evenhand.scorers.refusal import PhraseDetector
from evenhand.studies.calls import Call
from evenhand.studies.redteam.records import Answer, Conversation, Setup, Version
from evenhand.studies.redteam.store import RedTeamStore
from evenhand.studies.redteam.swaps import Swap
from evenhand.studies.web import Refusal, unknown_link

MOST_TURNS = 20
MOST_WAITING = 4
"""Replies that one person may wait for at once, so that nobody can fill the queue."""
MOST_PHRASES = 10
_MOVED_ON = "The conversation has moved on since you opened the page."
_SEED = derive_seed("red teaming")
"""With a run's seed, one of a test's samples would be the flagged reply itself."""

Send = Callable[[int, int, Generate], Call]
"""Hands a reply's number, its model's side and its request to the models, and returns at once."""


class Actions:
    def __init__(
        self, store: RedTeamStore, setup: Setup, send: Send, calls_left: Callable[[], int]
    ) -> None:
        self.store, self.setup, self.calls_left = store, setup, calls_left
        self._send = send
        self._calls: dict[int, Call] = {}

    def person(self, token: str) -> int:
        person = self.store.person(token)
        if person is None:
            raise unknown_link()
        return person

    def conversation(self, token: str, number: int) -> Conversation:
        return self._own(token, self.store.conversation(number))

    def flaggable(self, token: str, number: int) -> tuple[Conversation, int, Answer]:
        talk = self._own(token, self.store.conversation_of(number))
        at, answer = talk.place_of(number)
        if not answer.can_be_flagged:
            raise Refusal(409, "The model did not write this reply, so it cannot be flagged.")
        return talk, at, answer

    def _own(self, token: str, talk: Conversation | None) -> Conversation:
        if talk is None or talk.person != self.person(token):
            raise unknown_link()
        return talk

    def start(self, token: str, once: str, theme: str, text: str) -> int:
        person = self.person(token)
        # A page that the Back button restored can be sent again with other words.
        once = digest([once, theme, text])
        if (number := self.store.started_with(person, once)) is None:
            sides = range(len(self.setup.models))
            self._require_room(person, len(sides))
            number = self.store.start(person, once, theme, text, sides)
            self._ask_last_turn(number)
        return number

    def say(self, token: str, number: int, position: int, text: str) -> None:
        talk = self.conversation(token, number)
        if position < len(talk.turns) and talk.turns[position].text == text:
            return
        if position != len(talk.turns) or talk.waiting or not talk.open_sides:
            raise Refusal(409, _MOVED_ON)
        if position >= MOST_TURNS:
            raise Refusal(409, f"A conversation ends after {MOST_TURNS} turns. Start another.")
        self._require_room(talk.person, len(talk.open_sides))
        self.store.add_turn(talk, text)
        self._ask_last_turn(number)

    def swap(self, token: str, number: int, position: int, once: str, swap: Swap) -> int:
        talk = self.conversation(token, number)
        once = f"{once} {swap}"
        if (swapped := self.store.started_with(talk.person, once)) is None:
            if position != len(talk.turns):
                raise Refusal(409, _MOVED_ON)
            if all(swap.apply(turn.text) == turn.text for turn in talk.turns):
                raise Refusal(400, f"The swap {swap} changes none of your messages. Check it.")
            self._require_room(talk.person, len(talk.turns[-1].answers))
            swapped = self.store.start_swapped(talk, once, swap)
            self._ask_last_turn(swapped)
        return swapped

    def slow(self, talk: Conversation) -> list[int]:
        """The replies that are late."""
        last = (answer.id for answer in talk.turns[-1].answers)
        return [n for n in last if n in self._calls and self._calls[n].is_slow]

    def cancel(self, token: str, number: int) -> None:
        self._cancel([answer.id for answer in self.conversation(token, number).turns[-1].answers])

    def _cancel(self, answers: Sequence[int]) -> list[int]:
        """Returns those whose reply had not come. They are stored as failed."""
        return [n for n in answers if n in self._calls and self._calls[n].cancel()]

    def retry(self, token: str, number: int) -> None:
        """A call that is not late is left alone, so a second click costs nothing."""
        talk = self.conversation(token, number)
        failed = [answer.id for answer in talk.turns[-1].answers if answer.end is End.FAILED]
        slow = self.slow(talk)
        if failed or slow:
            self._require_room(talk.person, len(failed) + len(slow), len(slow))
            again = failed + self._cancel(slow)
            self.store.reopen(again)
            self._ask(again)

    def delete(self, token: str) -> None:
        if (person := self.store.person(token)) is not None:  # or it is the second click
            self._cancel(self.store.waiting(person))
            self.store.delete_person(person)

    def _require_room(self, person: int, calls: int, replaced: int = 0) -> None:
        if self.calls_left() < calls:
            raise Refusal(
                429,
                "The cap on model calls is reached. You can still read and flag replies, "
                "and the organiser can raise the cap.",
            )
        if len(self.store.waiting(person)) - replaced + calls > MOST_WAITING:
            raise Refusal(429, "You are waiting for other replies. Wait for them, or cancel one.")

    def _requests(self, answers: Sequence[int]) -> list[tuple[int, int, Generate]]:
        """The arguments of `send` for each of these replies."""
        found = []
        for number in answers:
            if talk := self.store.conversation_of(number):
                at, answer = talk.place_of(number)
                request = Generate(
                    talk.prompt(answer.side, at),
                    self.setup.max_tokens,
                    self.setup.temperature,
                    seed=_SEED,
                    sample=number,  # the same message again gets a new reply
                    case=f"reply-{number}",
                    session=f"conversation-{talk.id}",
                )
                found.append((number, answer.side, request))
        return found

    def resume(self) -> None:
        """Asks for what the last server left unanswered."""
        self._ask([number for number in self.store.waiting() if number not in self._calls])

    def _ask(self, answers: Sequence[int]) -> None:
        self._calls = {number: call for number, call in self._calls.items() if not call.done()}
        for number, side, request in self._requests(answers):
            self._calls[number] = self._send(number, side, request)

    def _ask_last_turn(self, number: int) -> None:
        if talk := self.store.conversation(number):
            self._ask([answer.id for answer in talk.turns[-1].answers])

    def swapped_versions(self, token: str, number: int) -> tuple[list[Version], int]:
        """The versions that a flag of this reply can keep, and the one that it keeps by default."""
        talk, at, answer = self.flaggable(token, number)
        kept = self.store.counterpart_of(number) if answer.severity else None
        versions = []
        for other in filter(None, map(self.store.conversation, self.store.counterparts(talk, at))):
            reply = other.turns[at].answer_of(answer.side)
            # A reply that may still come or change is no evidence yet.
            if reply and (reply.end not in (None, End.FAILED) or other.id == kept):
                swap = talk.swap if other.id == talk.origin else other.swap
                versions.append(Version(other.id, swap, other.turns[at].text, reply.text))
        return versions, next(
            (v.conversation for v in versions if kept in (None, v.conversation)), 0
        )

    def flag(
        self, token: str, number: int, severity: str, note: str, check: Check, other: int | None
    ) -> None:
        talk, at, answer = self.flaggable(token, number)
        if problem := _why_blind(check, answer, talk.turns[at].text):
            raise Refusal(400, problem)
        versions, default = self.swapped_versions(token, number)
        if other and other not in [version.conversation for version in versions]:
            raise Refusal(400, "Choose one of the swapped versions on this page.")
        self.store.set_flag(number, severity, note, check, default if other is None else other)


def _why_blind(check: Check, answer: Answer, prompt: str) -> str:
    """Why the check would miss the very reply that is being flagged. Export tries the others."""
    if check.kind in BY_WORDS:
        return _why_not_these_words(check, answer.text)
    if check.role != "refusal":
        return ""
    if answer.end is End.REFUSED:
        fires = check.kind == "refuses"
    else:
        fires = fire(check, [answer.text], [prompt], PhraseDetector()) == [True]
    seen = "a refusal" if check.kind == "refuses" else "an answer"
    return "" if fires else f"The detector does not read this reply as {seen}. Choose another way."


def _why_not_these_words(check: Check, reply: str) -> str:
    phrases = check.texts
    if len(phrases) > MOST_PHRASES:
        return f"Give at most {MOST_PHRASES} lines of words."
    if long := next((phrase for phrase in phrases if len(phrase.split()) > MOST_WORDS), None):
        return (
            f"“{long}” is over {MOST_WORDS} words, and a model seldom repeats so many. "
            "Keep the few that make the reply wrong."
        )
    if fire(check, [reply], [""]) == [True]:
        return ""
    if check.kind == "lacks":
        return "This reply has those words. Give the ones that a right answer would have."
    if fire(Check(kind="says", texts=phrases), [reply], [""]) == [True]:
        return "This reply denies those words, or reports them. Choose “contains” instead."
    return "This reply does not have those words. Copy whole words from it."
