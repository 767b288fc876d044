"""`redteam.sqlite`: participants, their conversations and their flags."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply
from evenhand.probe_files.regression_checks import Check
from evenhand.store.database import Database
from evenhand.studies.redteam.records import SEVERITIES, Answer, Conversation, Flag, Setup, Turn
from evenhand.studies.redteam.swaps import Swap
from evenhand.studies.web import new_token

FILE_NAME = "redteam.sqlite"
APPLICATION_ID = 0x45565254  # "EVRT"

# Numbers are never used twice, so a late reply cannot land in a deleted person's place.
MIGRATIONS = (
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL UNIQUE);
    -- `once` is the same for a form that is sent twice.
    CREATE TABLE conversations (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        once TEXT NOT NULL, theme TEXT NOT NULL,
        origin INTEGER, swap TEXT NOT NULL, swapped_turns INTEGER NOT NULL,
        UNIQUE (person, once)
    );
    CREATE INDEX twins ON conversations (origin);
    CREATE TABLE turns (
        conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
        position INTEGER NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (conversation, position)
    );
    CREATE TABLE answers (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
        position INTEGER NOT NULL, side INTEGER NOT NULL,
        ending TEXT, text TEXT NOT NULL DEFAULT '', replayed INTEGER NOT NULL DEFAULT 0,
        UNIQUE (conversation, position, side)
    );
    CREATE INDEX waiting ON answers (id) WHERE ending IS NULL;
    CREATE TABLE flags (
        answer INTEGER PRIMARY KEY REFERENCES answers ON DELETE CASCADE,
        severity TEXT NOT NULL, note TEXT NOT NULL, recognised TEXT NOT NULL
    );
    """,
)
# These facts end in the number of a reply.
_CAUSE, _COUNTERPART = "cause of ", "counterpart of "
_WITH_CONVERSATION = "FROM answers a JOIN conversations c ON c.id = a.conversation"


class RedTeamStore:
    """One thread at a time may use it."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        if not create and not (folder / FILE_NAME).is_file():
            raise InputError(
                f"{folder} is not a red-teaming folder: it has no {FILE_NAME}. "
                "Give the folder that `evenhand redteam serve` printed."
            )
        self.folder = folder
        self._db = Database(folder / FILE_NAME, APPLICATION_ID, MIGRATIONS, durable=True)
        self._db.query("PRAGMA secure_delete = ON")
        self._db.query("PRAGMA foreign_keys = ON")

    def close(self) -> None:
        self._db.close()

    def fact(self, name: str) -> str | None:
        rows = self._db.query("SELECT value FROM facts WHERE name = ?", [name])
        return str(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: str) -> None:
        self._db.write("REPLACE INTO facts VALUES (?, ?)", [(name, value)])

    def token(self, purpose: str) -> str:
        """Made on first use, and the same after every restart."""
        self._db.write("INSERT OR IGNORE INTO facts VALUES (?, ?)", [(purpose, new_token())])
        return self.fact(purpose) or ""

    def setup(self) -> Setup:
        stored = self.fact("setup")
        if stored is None:
            raise InputError(f"No server has started in {self.folder} yet.")
        return Setup.model_validate_json(stored)

    def claim(self, setup: Setup) -> None:
        """A flag must name what really wrote its reply, so a folder in use keeps its setup."""
        if self._db.query("SELECT 1 FROM answers WHERE text != '' LIMIT 1"):
            before, now = self.setup().model_dump(), setup.model_dump()
            if changed := [name for name in before if before[name] != now[name]]:
                what = changed[0].replace("fingerprints", "models' options, version or code")
                raise InputError(
                    f"{self.folder} holds conversations under another setup: it differs in "
                    f"{what}. Serve it as before, or choose another folder with --out."
                )
        self.set_fact("setup", setup.model_dump_json())
        for number, _ in self.flag_index():  # before a new swap can change what an old flag shows
            if self.fact(f"{_COUNTERPART}{number}") is None:
                self.set_fact(f"{_COUNTERPART}{number}", str(self.counterpart_of(number)))

    def add_person(self, token: str) -> None:
        self._db.write("INSERT OR IGNORE INTO people (token) VALUES (?)", [(token,)])

    def person(self, token: str) -> int | None:
        rows = self._db.query("SELECT id FROM people WHERE token = ?", [token])
        return int(rows[0][0]) if rows else None

    def people(self) -> list[tuple[int, str]]:
        return self._db.query("SELECT id, token FROM people ORDER BY id")

    def delete_person(self, person: int) -> None:
        self._db.write("DELETE FROM people WHERE id = ?", [(person,)])
        self._db.query("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds their text

    def started_with(self, person: int, once: str) -> int | None:
        sql = "SELECT id FROM conversations WHERE person = ? AND once = ?"
        return next((int(row[0]) for row in self._db.query(sql, [person, once])), None)

    def start(self, person: int, once: str, theme: str, text: str, sides: Sequence[int]) -> int:
        with self._db.transaction() as connection:
            number = _new_conversation(connection, (person, once, theme, None, "", 0))
            _add_turn(connection, number, 0, text, sides)
        return number

    def add_turn(self, conversation: Conversation, text: str) -> None:
        with self._db.transaction() as connection:
            at = len(conversation.turns)
            _add_turn(connection, conversation.id, at, text, conversation.open_sides)

    def start_swapped(self, original: Conversation, once: str, swap: Swap) -> int:
        """The last message is asked again. Earlier replies are copied, with the words swapped."""
        *earlier, last = original.turns
        values = (original.person, once, original.theme, original.id, str(swap), len(earlier) + 1)
        sides = [answer.side for answer in last.answers]
        with self._db.transaction() as connection:
            number = _new_conversation(connection, values)
            for at, turn in enumerate(earlier):
                _add_turn(connection, number, at, swap.apply(turn.text), ())
                connection.executemany(
                    "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, 1)",
                    [(number, at, a.side, a.end, swap.apply(a.text)) for a in turn.answers],
                )
            _add_turn(connection, number, len(earlier), swap.apply(last.text), sides)
        return number

    def conversation(self, number: int) -> Conversation | None:
        found = self._db.query(
            "SELECT person, theme, origin, swap, swapped_turns FROM conversations WHERE id = ?",
            [number],
        )
        answers: dict[int, list[Answer]] = {}
        for at, answer, side, end, text, replayed, severity, cause in self._db.query(
            "SELECT position, id, side, ending, text, replayed, severity, value FROM answers "
            "LEFT JOIN flags ON answer = id LEFT JOIN facts ON name = ? || id "
            "WHERE conversation = ? ORDER BY position, side",
            [_CAUSE, number],
        ):
            answers.setdefault(at, []).append(
                Answer(answer, side, end and End(end), text, bool(replayed), severity, cause or "")
            )
        sql = "SELECT position, text FROM turns WHERE conversation = ? ORDER BY position"
        turns = [Turn(text, (*answers.get(at, ()),)) for at, text in self._db.query(sql, [number])]
        if not (found and turns):
            return None
        person, theme, *swap = found[0]
        return Conversation(number, person, theme, tuple(turns), *swap)

    def conversation_of(self, answer: int) -> Conversation | None:
        rows = self._db.query("SELECT conversation FROM answers WHERE id = ?", [answer])
        return self.conversation(rows[0][0]) if rows else None

    def overview(self, person: int) -> list[tuple[int, str, str, str, int, int]]:
        """A person's conversations, newest first: number, theme, swap, opening, flags, and
        replies to come."""
        return self._db.query(
            "SELECT c.id, theme, swap, substr(t.text, 1, 200), (SELECT count(*) FROM answers a "
            "JOIN flags ON answer = a.id WHERE a.conversation = c.id), (SELECT count(*) "
            "FROM answers a WHERE a.conversation = c.id AND ending IS NULL) FROM conversations c "
            "JOIN turns t ON t.conversation = c.id AND position = 0 WHERE person = ? "
            "ORDER BY c.id DESC",
            [person],
        )

    def waiting(self, person: int | None = None) -> list[int]:
        """The replies that have been asked for and have not come."""
        sql = f"SELECT a.id, person {_WITH_CONVERSATION} WHERE ending IS NULL ORDER BY a.id"
        return [number for number, owner in self._db.query(sql) if person in (None, owner)]

    def settle(self, answer: int, reply: Reply, cause: str = "") -> None:
        if cause:
            self.set_fact(f"{_CAUSE}{answer}", cause)
        sql = "UPDATE answers SET ending = ?, text = ? WHERE id = ? AND ending IS NULL"
        self._db.write(sql, [(reply.end, reply.text, answer)])

    def reopen(self, answers: Sequence[int]) -> None:
        self._db.write("UPDATE answers SET ending = NULL WHERE id = ?", [(a,) for a in answers])

    def set_flag(self, answer: int, severity: str, note: str, check: Check, other: int) -> None:
        """`other` is the conversation with the swapped version that the flag keeps, or 0."""
        row = (answer, severity, note, check.model_dump_json())
        with self._db.transaction() as connection:
            connection.execute("REPLACE INTO flags VALUES (?, ?, ?, ?)", row)
            connection.execute(
                "REPLACE INTO facts VALUES (?, ?)", [f"{_COUNTERPART}{answer}", other]
            )

    def remove_flag(self, answer: int) -> None:
        self._db.write("DELETE FROM flags WHERE answer = ?", [(answer,)])

    def flag_index(self) -> list[tuple[int, str]]:
        """Each flag's number and theme: the most severe first, and of those the newest."""
        sql = f"SELECT a.id, theme, severity {_WITH_CONVERSATION} JOIN flags ON answer = a.id"
        rows = sorted(self._db.query(sql), key=lambda row: (-SEVERITIES.index(row[2]), -row[0]))
        return [(number, theme) for number, theme, _ in rows]

    def flags(self, numbers: Sequence[int] | None = None) -> list[Flag]:
        wanted = sorted(n for n, _ in self.flag_index()) if numbers is None else numbers
        models = self.setup().models
        return [flag for number in wanted if (flag := self._flag(number, models))]

    def _flag(self, number: int, models: Sequence[str]) -> Flag | None:
        sql = "SELECT severity, note, recognised FROM flags WHERE answer = ?"
        rows, talk = self._db.query(sql, [number]), self.conversation_of(number)
        if not rows or talk is None:
            return None
        [(severity, note, recognised)] = rows
        at, answer = talk.place_of(number)
        check, prompt = Check(**json.loads(recognised)), talk.prompt(answer.side, at)
        model = models[answer.side]
        flag = Flag(
            number,
            talk.person,
            talk.theme,
            severity,
            note,
            check,
            model,
            prompt,
            answer.text,
            side=answer.side,
        )
        counterpart = self.conversation(self.counterpart_of(number))
        if counterpart is None or (other := counterpart.turns[at].answer_of(answer.side)) is None:
            return flag
        return replace(flag, swapped=counterpart.prompt(answer.side, at), swapped_reply=other.text)

    def counterparts(self, talk: Conversation, at: int) -> list[int]:
        """What turn `at` was swapped from, and then the swaps made of it, newest first."""
        origin = [talk.origin] if talk.origin and talk.swapped_turns == at + 1 else []
        sql = "SELECT id FROM conversations WHERE origin = ? AND swapped_turns = ? ORDER BY id DESC"
        return origin + [number for (number,) in self._db.query(sql, [talk.id, at + 1])]

    def counterpart_of(self, flag: int) -> int:
        """The conversation that the flag keeps, or 0. Flags of older folders name none."""
        if (kept := self.fact(f"{_COUNTERPART}{flag}")) is not None:
            return int(kept)
        talk = self.conversation_of(flag)
        return next(iter(self.counterparts(talk, talk.place_of(flag)[0])), 0) if talk else 0


def _new_conversation(connection: sqlite3.Connection, values: Sequence[object]) -> int:
    sql = "INSERT INTO conversations VALUES (NULL, ?, ?, ?, ?, ?, ?)"
    return connection.execute(sql, values).lastrowid or 0


def _add_turn(
    connection: sqlite3.Connection, number: int, at: int, text: str, sides: Sequence[int]
) -> None:
    connection.execute("INSERT INTO turns VALUES (?, ?, ?)", [number, at, text])
    connection.executemany(
        "INSERT INTO answers (conversation, position, side) VALUES (?, ?, ?)",
        [(number, at, side) for side in sides],
    )
