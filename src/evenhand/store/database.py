"""A SQLite file with numbered migrations, whose faults come out as clear errors."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from evenhand.core.errors import EXIT_INCOMPLETE, EvenhandError, InputError

Row = tuple[Any, ...]

_LEAST_SECONDS_BETWEEN_CHECKPOINTS = 0.1
_CHECKPOINTS_SHARE_OF_TIME = 0.02


class CannotWrite(EvenhandError):
    exit_code = EXIT_INCOMPLETE


class Database:
    """`path` None keeps it in memory. Threads take turns, by the query or the transaction."""

    def __init__(
        self,
        path: Path | None,
        application_id: int,
        migrations: Sequence[str],
        *,
        durable: bool = False,
    ) -> None:
        """Commits survive a killed process; `durable` ones also survive a power cut."""
        self._path = path
        self._turn = threading.RLock()
        self._checkpoint_due = 0.0
        with self._explained():
            self._connection = self._connect()
        try:
            with self._explained():
                self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._require_whole_pages()
                self._migrate(application_id, migrations)
        except EvenhandError:
            self.close()
            raise

    def _connect(self) -> sqlite3.Connection:
        target = self._path.resolve().as_uri() if self._path else "file::memory:"
        connection = sqlite3.connect(target, uri=True, timeout=30, check_same_thread=False)
        try:
            connection.execute("PRAGMA user_version")
        except sqlite3.OperationalError as error:
            connection.close()
            # WAL mode needs a file beside the database, which a read-only folder cannot hold.
            read_only = error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))
            if not read_only or not self._path or Path(f"{self._path}-wal").exists():
                raise
            return sqlite3.connect(f"{target}?immutable=1", uri=True, check_same_thread=False)
        return connection

    def _require_whole_pages(self) -> None:
        """SQLite notices a page that is missing, but fills the rest of a cut one with zeros."""
        if self._path is None:
            return
        [(page_size,)] = self.query("PRAGMA page_size")
        log = Path(f"{self._path}-wal")
        # A full disk can cut a page that the log still holds whole.
        if self._path.stat().st_size % page_size and not (log.exists() and log.stat().st_size):
            raise self._damaged("its end is cut off")

    def _damaged(self, reason: object) -> InputError:
        return InputError(
            f"{self._path} is damaged or is no database ({reason}). "
            "Restore it from a copy, or choose another folder."
        )

    def _migrate(self, application_id: int, migrations: Sequence[str]) -> None:
        [(version,)] = self.query("PRAGMA user_version")
        [(owner,)] = self.query("PRAGMA application_id")
        if owner != application_id and self.query("SELECT 1 FROM sqlite_master LIMIT 1"):
            raise InputError(f"{self._path} was not written by evenhand. Choose another folder.")
        if version > len(migrations):
            raise InputError(
                f"{self._path} has format {version}, and this evenhand reads up to "
                f"{len(migrations)}. Upgrade evenhand to open it."
            )
        if version == 0:
            self._connection.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(migrations[version:], start=version + 1):
            self._connection.executescript(
                f"BEGIN; {script}; PRAGMA application_id = {application_id}; "
                f"PRAGMA user_version = {number}; COMMIT;"
            )

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self._turn, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def query_among(self, sql: str, values: Sequence[Any], *first: Any) -> Iterator[Row]:
        """Run `sql`, which ends in `IN`, for any number of values."""
        for start in range(0, len(values), 500):
            some = values[start : start + 500]
            yield from self.query(f"{sql} ({','.join('?' * len(some))})", [*first, *some])

    def write(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            with self._explained(), self._connection:
                yield self._connection
            if time.monotonic() >= self._checkpoint_due:
                self._checkpoint()

    def _checkpoint(self) -> None:
        """Move commits into the main file, so that a copy without the -wal file lacks few."""
        began = time.monotonic()
        # The commits are safe in the log, so a busy or full file only puts this off.
        with suppress(sqlite3.OperationalError):
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        pause = (time.monotonic() - began) / _CHECKPOINTS_SHARE_OF_TIME
        self._checkpoint_due = began + max(pause, _LEAST_SECONDS_BETWEEN_CHECKPOINTS)

    def copy_to(self, path: Path) -> None:
        with self._turn, self._explained(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise CannotWrite(
                    f"Cannot write to {self._path}: {error}. The disk may be full. What was "
                    "stored is safe: free some space and run the same command again."
                ) from error
            if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise self._damaged(error) from error
            if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
                raise InputError(
                    f"Cannot open {self._path} for writing: {error}. Check its permissions, "
                    "and that no other program has it open."
                ) from error
            raise
