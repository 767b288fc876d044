"""A participant's steps in a trial or a survey: pretest, task with feedback, quiz, questions."""

import time
from dataclasses import dataclass

from evenhand.studies.problems import is_right
from evenhand.studies.spec import Arm, Problem, Question, Spec
from evenhand.studies.store import StudyStore

SEEN = ("answered", "refused")
"""The outcomes of an explanation that was shown."""


@dataclass(frozen=True, slots=True)
class Step:
    number: int
    phase: str
    subject: Problem | Question
    place: int
    of: int
    """Its place among the questions of its phase, from 1."""


@dataclass(frozen=True, slots=True)
class Feedback:
    given: str
    right: bool
    due: bool
    """Whether this arm explains this answer."""
    explanation: str = ""
    outcome: str = ""
    """Empty while a live explanation is still to come."""


def steps_of(spec: Spec) -> list[Step]:
    """The same in every arm. Feedback is passed over where there is none to give."""
    steps: list[Step] = []
    phases: dict[str, tuple[Problem, ...] | tuple[Question, ...]] = {
        "pretest": spec.pretest,
        "task": spec.task,
        "quiz": spec.quiz,
        "survey": spec.questions,
    }
    for phase, subjects in phases.items():
        for place in range(1, len(subjects) + 1):
            for name in (phase, "feedback") if phase == "task" else (phase,):
                steps.append(Step(len(steps), name, subjects[place - 1], place, len(subjects)))
    return steps


class ParticipantFlow:
    def __init__(self, store: StudyStore) -> None:
        self._store = store
        self.steps = steps_of(store.spec)
        self._arms = {arm.name: arm for arm in store.spec.arms}

    def arm(self, name: str | None) -> Arm:
        return self._arms.get(name or "", Arm(""))

    def current(self, person: int, arm: Arm) -> tuple[Step | None, Feedback | None]:
        """The next step, which is None at the end."""
        last = self._store.query(
            "SELECT step, phase, text, value FROM answers WHERE participant = ? "
            "ORDER BY step DESC LIMIT 1",
            person,
        )
        number, phase, given, right = last[0] if last else (-1, "", None, None)
        if phase == "task":
            number += 1
            due = _due(arm, bool(right))
            if given is not None and (due or arm.feedback != "none"):
                step = self.steps[number]
                assert isinstance(step.subject, Problem)
                stored = self._store.query(
                    "SELECT text, outcome FROM explanations WHERE participant = ? AND problem = ?",
                    *(person, step.subject.id),
                )
                return step, Feedback(given, bool(right), due, *(stored[0] if stored else ()))
        return (self.steps[number + 1] if number + 1 < len(self.steps) else None), None

    def submit(
        self,
        person: int,
        arm: Arm,
        step: Step,
        text: str | None,
        value: float | None = None,
        *,
        late: bool = False,
    ) -> None:
        """Stores an answer to the current step, and to no other. None skips it. To skip an
        explanation that is `late` is the model's failure, and not the participant's choice."""
        store, subject, now = self._store, step.subject, time.time()
        with store.writing():
            since = store.value(
                "SELECT ifnull((SELECT max(at) FROM answers WHERE participant = id), started) "
                "FROM participants WHERE id = ?",
                person,
            )
            expected, feedback = self.current(person, arm)
            if since is None or step != expected:
                return
            name = subject.id if isinstance(subject, Problem) else subject.name
            if feedback is not None:
                if feedback.due and text is None:
                    sql = "REPLACE INTO explanations VALUES (?, ?, '', ?)"
                    store.query(sql, person, name, "failed" if late else "skipped")
                text = ""
            elif isinstance(subject, Problem) and text is not None:
                value = is_right(subject, text)
                if step.phase == "task" and arm.explanation == "run" and _due(arm, value):
                    store.query(
                        "INSERT INTO explanations SELECT ?, problem, shown, 'answered' "
                        "FROM prepared JOIN items ON id = item WHERE arm = ? AND problem = ?",
                        *(person, arm.name, name),
                    )
            row = (person, step.number, step.phase, name, text, value, now - since, now)
            store.query("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
            if self.current(person, arm)[0] is None:
                sql = "UPDATE participants SET state = 'finished', ended = ? WHERE id = ?"
                store.query(sql, now, person)

    def add_explanation(self, person: int, problem: str, text: str, outcome: str) -> None:
        """Not for somebody who was deleted, or went on, while the model wrote it."""
        with self._store.writing():
            self._store.query(
                "INSERT OR IGNORE INTO explanations SELECT id, ?, ?, ? FROM participants "
                "WHERE id = ?",
                *(problem, text, outcome, person),
            )


def _due(arm: Arm, right: float) -> bool:
    return arm.explanation != "none" and (arm.when == "always" or not right)
