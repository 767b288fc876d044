"""Who rates what. An item is held for its rater, and goes to another if they skip it or leave.

The next item is one with the fewest raters so far, drawn at random. A study that ends early has
therefore covered a random sample, evenly.
"""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass

from evenhand.studies import attention
from evenhand.studies.questions import options
from evenhand.studies.spec import Question
from evenhand.studies.store import StudyStore
from evenhand.studies.web import Refusal

_UNSEEN = "NOT EXISTS (SELECT 1 FROM tasks WHERE unit = units.id AND participant = ?)"
_COUNTING = """
    FROM tasks JOIN participants p ON p.id = participant
    WHERE unit = units.id AND tasks.state IN ('open', 'done') AND NOT p.excluded"""


@dataclass(frozen=True, slots=True)
class Task:
    """All that a rater's page may know. Nothing in it names a model or an item."""

    position: int
    prompt: str
    replies: tuple[str, ...]
    reference: str
    questions: tuple[Question, ...]
    number: int
    of_about: int


def current_task(store: StudyStore, person: int) -> Task | None:
    """The rater's open task, handed out now if need be. None when nothing is free for them."""
    sql = "SELECT position FROM tasks WHERE participant = ? AND state = 'open'"
    position = store.value(sql, person)
    if position is None:
        with store.writing():
            hand_out(store, person)
        position = store.value(sql, person)
    return None if position is None else task_at(store, person, position)


def questions_at(store: StudyStore, person: int, position: int) -> tuple[Question, ...]:
    unit, check_number, _, _ = _task_row(store, person, position)
    if unit is None:
        replies = len(attention.check_for(store, person, check_number).replies)
    else:
        replies = store.value("SELECT 1 + count(second) FROM units WHERE id = ?", unit)
    return store.spec.questions_on(replies)


def task_at(store: StudyStore, person: int, position: int) -> Task:
    unit, check_number, swapped, _ = _task_row(store, person, position)
    if unit is None:
        check = attention.check_for(store, person, check_number)
        prompt, replies, reference = check.prompt, check.replies, check.reference
    else:
        rows = store.query(
            "SELECT prompt, shown, reference FROM units JOIN items ON items.id IN (first, second) "
            "WHERE units.id = ? ORDER BY items.id = second",
            unit,
        )
        prompt, replies, reference = rows[0][0], tuple(row[1] for row in rows), rows[0][2]
    questions = store.spec.questions_on(len(replies))
    by_reference = store.spec.as_scored or any(question.type == "correct" for question in questions)
    return Task(
        position,
        prompt,
        replies[::-1] if swapped else replies,
        reference if by_reference else "",
        questions,
        *_place(store, person),
    )


def submit(
    store: StudyStore, person: int, position: int, answers: Mapping[str, str] | None
) -> None:
    """Stores the answers, or a skip, once. One that comes after the hold lapsed still counts."""
    with store.writing():
        unit, check_number, swapped, state = _task_row(store, person, position)
        if state not in ("open", "lapsed"):
            return
        passed = None
        if answers is not None and unit is None:
            check = attention.check_for(store, person, check_number)
            passed = attention.passed(store.spec, check, swapped, answers)
        elif answers is not None:
            for question in store.spec.questions:
                if question.name in answers:
                    _, value = options(question)[answers[question.name]]
                    row = (person, position, question.name, value)
                    store.query("INSERT INTO ratings VALUES (?, ?, ?, ?)", *row)
        store.query(
            "UPDATE tasks SET state = ?, passed = ?, seconds = ? - given "
            "WHERE participant = ? AND position = ?",
            *("skipped" if answers is None else "done", passed, time.time(), person, position),
        )
        recount(store, [unit])
        if passed is False:
            _exclude_if_due(store, person)
        hand_out(store, person)


def hand_out(store: StudyStore, person: int) -> None:
    """Gives the rater an open task if there is one for them. Call it inside `writing`."""
    spec, now = store.spec, time.time()
    rows = store.query("SELECT state, excluded FROM participants WHERE id = ?", person)
    if not rows or rows[0][0] not in ("active", "finished"):
        return None
    if store.value("SELECT 1 FROM tasks WHERE participant = ? AND state = 'open'", person):
        return None
    release(store, "held < ?", now)
    rated, checks, last = _tally(store, person)
    may_go_on = not rows[0][1] and rated < (spec.items_per_rater or rated + 1)
    held = now + 60 * spec.hold_minutes
    if may_go_on and _take_up_again(store, person, now, held):
        return _set_state(store, person, "active")
    unit = may_go_on and store.value(
        f"SELECT id FROM units WHERE taken < ? AND {_UNSEEN} ORDER BY taken, lot LIMIT 1",
        *(spec.raters_per_item, person),
    )
    if not unit:
        return _set_state(store, person, "finished")
    task: tuple[int | None, int | None, int]
    if checks < attention.checks_due(store, person, rated):
        task = (None, checks, secrets.randbelow(2))
    else:
        task = (unit, None, _side(store, unit))
    store.query(
        "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, 'open', ?, ?, NULL, NULL)",
        *(person, last + 1, *task, now, held),
    )
    recount(store, [task[0]])
    return _set_state(store, person, "active")


def release(store: StudyStore, condition: str, value: float) -> None:
    """Frees the items of the open tasks that meet the condition."""
    freed = store.query(
        "UPDATE tasks SET state = 'lapsed' WHERE state = 'open' AND unit IS NOT NULL "
        f"AND {condition} RETURNING unit",
        value,
    )
    recount(store, [unit for (unit,) in freed])


def recount(store: StudyStore, units: list[int | None]) -> None:
    for unit in filter(None, units):
        store.query(
            f"UPDATE units SET taken = (SELECT count(*) {_COUNTING}), lot = random() WHERE id = ?",
            unit,
        )


def more_may_come(store: StudyStore, person: int) -> bool:
    """Whether others hold items that this rater would get if they left them."""
    rated, _, _ = _tally(store, person)
    if rated >= (store.spec.items_per_rater or rated + 1):
        return False
    return bool(
        store.value(
            "SELECT 1 FROM tasks held, participants me WHERE held.state = 'open' "
            "AND held.unit IS NOT NULL AND me.id = ? AND NOT me.excluded AND NOT EXISTS (SELECT 1 "
            "FROM tasks WHERE unit = held.unit AND participant = me.id AND state != 'lapsed')",
            person,
        )
    )


def _task_row(store: StudyStore, person: int, position: int) -> tuple[int | None, int, bool, str]:
    rows = store.query(
        "SELECT unit, check_number, swapped, state FROM tasks "
        "WHERE participant = ? AND position = ?",
        *(person, position),
    )
    if not rows:
        raise Refusal(409, "That item was not given to you. Open your link again.")
    unit, check_number, swapped, state = rows[0]
    return unit, check_number, bool(swapped), state


def _tally(store: StudyStore, person: int) -> tuple[int, int, int]:
    """Items rated, checks given, and the last position."""
    [(rated, checks, last)] = store.query(
        "SELECT count(unit) FILTER (WHERE state = 'done'), count(check_number), "
        "ifnull(max(position), 0) FROM tasks WHERE participant = ?",
        person,
    )
    return rated, checks, last


def _place(store: StudyStore, person: int) -> tuple[int, int]:
    """Checks are counted like items, or the counter would give them away."""
    spec = store.spec
    [(rated, skipped, held, past, checks)] = store.query(
        "SELECT count(unit) FILTER (WHERE state = 'done'), "
        "count(unit) FILTER (WHERE state = 'skipped'), count(unit) FILTER (WHERE state = 'open'), "
        "count(*) FILTER (WHERE state IN ('done', 'skipped')), count(check_number) "
        "FROM tasks WHERE participant = ?",
        person,
    )
    free = store.value(
        "SELECT (SELECT count(*) FROM units WHERE taken < ?) - count(*) FROM tasks "
        "CROSS JOIN units ON id = unit WHERE participant = ? AND taken < ? AND state != 'lapsed'",
        *(spec.raters_per_item, person, spec.raters_per_item),
    )
    items = min(rated + held + free, spec.items_per_rater or rated + held + free)
    checks = max(checks, attention.checks_due(store, person, max(0, items - 1)))
    return past + 1, max(past + 1, items + skipped + checks)


def _take_up_again(store: StudyStore, person: int, now: float, held: float) -> bool:
    """A rater who comes back gets the item that they left, unless it has enough raters now."""
    again = store.query(
        "UPDATE tasks SET state = 'open', given = ?, held = ? WHERE participant = ? AND unit = ("
        "SELECT unit FROM tasks CROSS JOIN units ON id = unit "
        "WHERE participant = ? AND state = 'lapsed' AND taken < ?) RETURNING unit",
        *(now, held, person, person, store.spec.raters_per_item),
    )
    recount(store, [unit for (unit,) in again])
    return bool(again)


def _side(store: StudyStore, unit: int) -> int:
    """Each reply of a pair is on the left for half of its raters. A coin settles the rest."""
    lead = store.value(
        f"SELECT (SELECT total(2 * swapped - 1) {_COUNTING}) FROM units WHERE id = ?", unit
    )
    return int(lead < 0) if lead else secrets.randbelow(2)


def _exclude_if_due(store: StudyStore, person: int) -> None:
    assert store.spec.attention is not None
    failed = store.value("SELECT count(*) FROM tasks WHERE participant = ? AND passed = 0", person)
    if failed > store.spec.attention.may_fail:
        store.query("UPDATE participants SET excluded = 1 WHERE id = ?", person)
        units = store.query("SELECT unit FROM tasks WHERE participant = ?", person)
        recount(store, [unit for (unit,) in units])


def _set_state(store: StudyStore, person: int, state: str) -> None:
    store.query(
        "UPDATE participants SET state = ?, ended = ? WHERE id = ? AND state != ?",
        *(state, time.time() if state == "finished" else None, person, state),
    )
