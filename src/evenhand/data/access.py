"""How loaders reach their files: in the user's folder, or else in a cache of downloads."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from evenhand.core.audit import DataFile
from evenhand.core.errors import InputError, Unavailable
from evenhand.core.progress import Progress
from evenhand.data.checksums import Check, State, check_file, ends_inside_a_row
from evenhand.data.source import File, Source

MOST_IN_DRY_RUN = 25_000_000
"""Bytes of one download."""


def cache_folder() -> Path:
    if chosen := os.environ.get("EVENHAND_CACHE"):
        return Path(chosen).expanduser() / "data"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evenhand" / "data"


class Data:
    """With a folder (or `EVENHAND_DATA`), only that folder is read and nothing is downloaded."""

    def __init__(
        self, folder: Path | None = None, progress: Progress | None = None, *, dry: bool = False
    ) -> None:
        self._most = MOST_IN_DRY_RUN if dry else None
        chosen = folder or os.environ.get("EVENHAND_DATA")
        self.downloads = not chosen
        self.root = Path(chosen).expanduser() if chosen else cache_folder()
        self.progress = progress or Progress()
        self._used: dict[Path, DataFile] = {}

    def path(self, source: Source, *choices: str) -> Path:
        """The first of these files of the source that is here, or else that can be downloaded."""
        return self.paths(source, *choices)[0]

    def paths(self, source: Source, *choices: str) -> list[Path]:
        """Like `path`, where a choice has a `*`: all its files, in order of name."""
        self.require_folder()
        files = [source.file(choice) for choice in choices]
        file = next((file for file in files if self.present(source, file)), None)
        file = file or self._download_one(source, files)
        found = self.present(source, file)
        for path in found:
            if path not in self._used:
                self._record(source, check_file(file, path, downloaded=self.downloads))
        return found

    def has(self, source: Source, *choices: str) -> bool:
        """Whether one of these files is here or would be downloaded. Ask before reading a file
        that a loader can do without: a failed download is then still an error."""
        return any(
            self.present(source, file) or (self.downloads and file.origin is not None)
            for file in map(source.file, choices)
        )

    def remark(self, about: Path | str, note: str) -> None:
        """Add a sentence to the run's protocol record, about a file that was read, or about all
        that were read of the source with this name."""
        for path, entry in self._used.items():
            if about in (path, entry.source) and note not in entry.note:
                self._used[path] = replace(entry, note=f"{entry.note} {note}".strip())

    def declare(self, file: DataFile) -> None:
        """Put a file that came by another way, such as a user's table, into the record."""
        self._used[Path(file.source, file.file)] = file

    def used(self) -> tuple[DataFile, ...]:
        """The files that were read, each with the checksum that it really had."""
        return tuple(sorted(self._used.values(), key=lambda entry: (entry.source, entry.file)))

    def require_folder(self) -> None:
        if not self.downloads and not self.root.is_dir():
            raise InputError(f"There is no data folder {self.root}. Check --data-dir.")

    def fetch_command(self, *words: str) -> str:
        where = () if self.downloads else ("--data-dir", str(self.root))
        return shlex.join(("evenhand", "data", "fetch", *words, *where))

    def present(self, source: Source, file: File) -> list[Path]:
        """What is on disk for a file. It neither downloads nor counts as reading."""
        folder = self.root / source.name
        return sorted(
            path
            for path in folder.glob(file.path)
            if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
        )

    def _download_one(self, source: Source, files: list[File]) -> File:
        failures = []
        for file in files:
            if self.downloads and file.origin is not None:
                from evenhand.data.download import TooLarge
                from evenhand.data.fetch import fetch_file

                try:
                    fetch_file(file, self.root / source.name, self.progress, self._most)
                except Unavailable as error:
                    failures.append(str(error))
                    if isinstance(error, TooLarge):
                        break
                else:
                    if failures:
                        self.progress.warn(f"{failures[0]} Using {file.path} in its place.")
                    return file
        raise Unavailable(" ".join([*dict.fromkeys(failures), self.advice(source, files)]))

    def advice(self, source: Source, files: list[File]) -> str:
        """What is missing, and how to get it."""
        names = " or ".join(file.path for file in files if "**" not in file.path)
        folder = self.root / source.name
        sentences = [f"{source.title} needs {names} in {folder}.", source.how_to_get]
        if any(file.origin is not None for file in files):
            extras = ["--all"] if all(file.optional for file in files if file.origin) else []
            sentences.append(f"To download: {self.fetch_command(source.name, *extras)}")
        elif not source.how_to_get:
            sentences.append(f"Get it from {source.homepage}")
        return " ".join(filter(None, sentences))

    def _record(self, source: Source, check: Check) -> None:
        if check.state is State.DAMAGED:
            raise InputError(
                f"{check.path} has changed since it was downloaded. "
                f"Replace it with: {self.fetch_command(source.name, '--force')}"
            )
        if check.state is State.DIFFERS:
            if ends_inside_a_row(check.path):
                raise InputError(
                    f"{check.path} seems cut off: it is not the expected file, and it ends inside "
                    "a row. Replace it, or end it with a line break if it is whole."
                )
            self.progress.warn(f"{check.path}: {check.note}")
        name = check.path.relative_to(self.root / source.name).as_posix()
        self._used[check.path] = DataFile(
            source.name, name, check.sha256, check.note, source.citation, source.licence
        )
