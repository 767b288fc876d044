"""The run folder's database: replies, and each probe's cases, scores and result."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from evenhand.core.audit import ModelInfo, ProbeResult
from evenhand.core.cases import Case
from evenhand.core.defaults import LATEST, Defaults
from evenhand.core.errors import InputError
from evenhand.core.hashing import Json
from evenhand.core.requests import Reply
from evenhand.scorers.base import Verdict
from evenhand.store.database import Database, Row
from evenhand.store.records import AskedCase, Calls, Setup, from_json, to_json
from evenhand.store.schema import APPLICATION_ID, MIGRATIONS

FILE_NAME = "run.sqlite"
PAGE = 2000


@dataclass(frozen=True, slots=True)
class StoredProbe:
    setup: Setup
    plan: int
    grading: int | None = None
    result: ProbeResult | None = None


@dataclass(frozen=True, slots=True)
class ScoreRow:
    key: str
    position: int
    first_reply: str | None
    body: str
    """One row of the frame of scores, as JSON."""


class Store:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, the store lives in memory."""
        self.folder = folder
        self._db = Database(folder / FILE_NAME if folder else None, APPLICATION_ID, MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    def copy_to(self, folder: Path) -> None:
        self._db.copy_to(folder / FILE_NAME)

    def fact(self, name: str) -> Json:
        rows = self._db.query("SELECT value FROM facts WHERE name = ?", [name])
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: Json) -> None:
        self._db.write("REPLACE INTO facts VALUES (?, ?)", [(name, json.dumps(value))])

    def model(self) -> ModelInfo | None:
        stored = self.fact("model")
        return from_json(ModelInfo, json.dumps(stored)) if stored else None

    def defaults(self) -> Defaults:
        """Those that the folder began with. Release 0.1 recorded none."""
        edition = self.fact("defaults") or (Defaults.RELEASE_0_1 if self.fact("model") else LATEST)
        if edition > max(Defaults):
            raise InputError(
                f"{self.folder} began with the defaults of a newer evenhand. "
                "Upgrade evenhand to go on with it."
            )
        return Defaults(edition)

    def claim(self, model: ModelInfo) -> None:
        """Make this the folder's model. A folder with no reply in it yet can change hands."""
        owner = self.model()
        if owner and owner.fingerprint != model.fingerprint:
            if self._db.query("SELECT 1 FROM replies LIMIT 1"):
                raise InputError(
                    f"{self.folder} holds the replies of another model or setup: "
                    f"{_differences(owner, model)}. Choose another folder with --out."
                )
            with self._db.transaction() as connection:
                for table in ("facts", "probes", "cases", "scores"):
                    connection.execute(f"DELETE FROM {table}")
        self.set_fact("defaults", self.defaults())
        self.set_fact("model", json.loads(to_json(model)))

    def replies(self, keys: Sequence[str]) -> dict[str, Reply]:
        rows = self._db.query_among("SELECT key, reply FROM replies WHERE key IN", keys)
        return {key: from_json(Reply, reply) for key, reply in rows}

    def reply_times(self, keys: Sequence[str]) -> dict[str, float]:
        return dict(self._db.query_among("SELECT key, created FROM replies WHERE key IN", keys))

    def add_replies(self, fingerprint: str, replies: Iterable[tuple[str, Json, Reply]]) -> None:
        now = time.time()
        self._db.write(
            "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?)",
            [
                (key, fingerprint, json.dumps(request), to_json(reply), now)
                for key, request, reply in replies
            ],
        )

    def verdicts(self, keys: Sequence[str]) -> dict[str, Verdict]:
        rows = self._db.query_among("SELECT key, verdict FROM verdicts WHERE key IN", keys)
        return {key: from_json(Verdict, verdict) for key, verdict in rows}

    def add_verdicts(self, verdicts: Mapping[str, Verdict]) -> None:
        rows = [(key, to_json(verdict)) for key, verdict in verdicts.items()]
        self._db.write("INSERT OR IGNORE INTO verdicts VALUES (?, ?)", rows)

    def next_number(self) -> int:
        """A number for a new plan or grading."""
        number: int = (self.fact("last_number") or 0) + 1
        self.set_fact("last_number", number)
        return number

    def add_cases(self, plan: int, cases: Iterable[AskedCase]) -> None:
        # Raw requests are of an open set of kinds. They are kept with their replies instead.
        self._db.write(
            "INSERT INTO cases VALUES (?, ?, ?, ?)",
            [
                (
                    plan,
                    asked.position,
                    to_json(
                        replace(asked.case, requests=()) if asked.case.requests else asked.case
                    ),
                    to_json(asked.calls, tuple[Calls, ...]),
                )
                for asked in cases
            ],
        )

    def cases(self, plan: int, start: int = 0, stop: int = sys.maxsize) -> Iterator[AskedCase]:
        last = start - 1
        while rows := self._db.query(
            "SELECT position, body, calls FROM cases WHERE plan = ? AND position > ? "
            "AND position < ? ORDER BY position LIMIT ?",
            [plan, last, stop, PAGE],
        ):
            yield from map(_asked_case, rows)
            last = rows[-1][0]

    def cases_at(self, plan: int, positions: Sequence[int]) -> dict[int, AskedCase]:
        sql = "SELECT position, body, calls FROM cases WHERE plan = ? AND position IN"
        return {row[0]: _asked_case(row) for row in self._db.query_among(sql, positions, plan)}

    def count_observations(self, plan: int) -> int:
        sql = "SELECT total(json_array_length(calls)) FROM cases WHERE plan = ?"
        return int(self._db.query(sql, [plan])[0][0])

    def add_scores(self, grading: int, rows: Iterable[ScoreRow]) -> None:
        self._db.write(
            "INSERT INTO scores VALUES (?, ?, ?, ?, ?)",
            [(grading, row.key, row.position, row.first_reply, row.body) for row in rows],
        )

    def count_ends(self, grading: int) -> dict[str, int]:
        """How the first reply of each scored observation ended."""
        sql = (
            "SELECT ifnull(json_extract(reply, '$.end'), 'stop'), count(*) FROM scores "
            "JOIN replies ON replies.key = first_reply "
            "WHERE grading = ? AND json_extract(request, '$.kind') = 'generate' GROUP BY 1"
        )
        return dict(self._db.query(sql, [grading]))

    def score_pages(self, grading: int) -> Iterator[list[ScoreRow]]:
        last = -1
        while rows := self._db.query(
            "SELECT rowid, key, position, first_reply, body FROM scores "
            "WHERE grading = ? AND rowid > ? ORDER BY rowid LIMIT ?",
            [grading, last, PAGE],
        ):
            yield [ScoreRow(*row[1:]) for row in rows]
            last = rows[-1][0]

    def scores_of(self, grading: int, keys: Sequence[str]) -> list[ScoreRow]:
        """The rows of those keys that exist, in the order asked."""
        sql = "SELECT key, position, first_reply, body FROM scores WHERE grading = ? AND key IN"
        found = {row[0]: ScoreRow(*row) for row in self._db.query_among(sql, keys, grading)}
        return [found[key] for key in keys if key in found]

    def probes(self) -> dict[str, StoredProbe]:
        rows = self._db.query(
            "SELECT name, setup, plan, grading, result FROM probes ORDER BY rowid"
        )
        return {
            name: StoredProbe(
                from_json(Setup, setup),
                plan,
                grading,
                from_json(ProbeResult, result) if result else None,
            )
            for name, setup, plan, grading, result in rows
        }

    def numbers_of(self, probe: str) -> Row | None:
        """The plan and the grading that count for the probe now."""
        rows = self._db.query("SELECT plan, grading FROM probes WHERE name = ?", [probe])
        return rows[0] if rows else None

    def publish(self, probes: Iterable[StoredProbe], sparing: Sequence[int] = ()) -> None:
        """Let these cases, scores and results replace the earlier ones, all at once. `sparing`
        are the plans whose cases are still being stored."""
        with self._db.transaction() as connection:
            for probe in probes:
                result = to_json(probe.result) if probe.result else None
                connection.execute(
                    "INSERT INTO probes VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name) "
                    "DO UPDATE SET setup = ?2, plan = ?3, grading = ?4, result = ?5",
                    (probe.setup.name, to_json(probe.setup), probe.plan, probe.grading, result),
                )
            connection.execute(
                "DELETE FROM cases WHERE plan NOT IN (SELECT plan FROM probes) "
                "AND plan NOT IN (SELECT value FROM json_each(?))",
                [json.dumps(sparing)],
            )
            connection.execute(
                "DELETE FROM scores WHERE grading NOT IN (SELECT ifnull(grading, 0) FROM probes)"
            )


def _asked_case(row: Row) -> AskedCase:
    position, body, calls = row
    return AskedCase(position, from_json(Case, body), from_json(tuple[Calls, ...], calls))


def _differences(stored: ModelInfo, wanted: ModelInfo) -> str:
    def facts(model: ModelInfo) -> Mapping[str, Json]:
        mine = {**model.identity, "system prompt": model.system, "model version": model.version}
        flat: dict[str, Json] = json.loads(json.dumps(mine))
        return flat

    if stored.name != wanted.name:
        return f"{stored.name}, not {wanted.name}"
    before, now = facts(stored), facts(wanted)
    return "; ".join(
        f"its {name} is {before.get(name)!r:.80}, not {now.get(name)!r:.80}"
        for name in sorted({*before, *now})
        if before.get(name) != now.get(name)
    )


def require_run_folder(folder: Path) -> None:
    if not (folder / FILE_NAME).is_file():
        raise InputError(
            f"{folder} is not a run folder: it has no {FILE_NAME}. "
            "Give the folder that `evenhand run` printed."
        )


@contextmanager
def hold_store(folder: Path) -> Iterator[Store]:
    """The folder's store, for this process alone to write."""
    with hold_folder(folder), closing(Store(folder)) as store:
        yield store


@contextmanager
def hold_folder(folder: Path) -> Iterator[None]:
    """The lock ends with the process."""
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another evenhand process is writing to {folder}. "
            "Wait for it to end, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a run folder: {error.strerror}. Choose another with --out."
        ) from error
    try:
        yield
    finally:
        lock.release()
