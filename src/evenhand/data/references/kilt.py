"""KILT's dump of Wikipedia: tens of gigabytes of JSON lines, read once as a stream."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from evenhand.core.audit import DataFile
from evenhand.core.errors import InputError
from evenhand.core.hashing import digest
from evenhand.core.numbers import counted
from evenhand.core.progress import Progress
from evenhand.data.access import cache_folder
from evenhand.data.page_prompts import Page
from evenhand.data.references.library import Library, read_cached, write_cached
from evenhand.data.tables.table import tidy
from evenhand.data.user_files import place

_CITATION = "Petroni et al. (2021), KILT: a Benchmark for Knowledge Intensive Language Tasks"
_ID = re.compile(rb'"wikipedia_id"\s*:\s*"?(\d+)')
_TITLE = re.compile(rb'"wikipedia_title"\s*:\s*("(?:[^"\\]|\\.)*")')
_MARKUP = re.compile(r"(Section|BULLET)::::-? ?")


def is_kilt(path: Path) -> bool:
    with _opened(path) as (stream, _):
        start = stream.readline(1 << 24)
    return bool(_ID.search(start) and _TITLE.search(start))


class Kilt(Library):
    """The pages that prompts name are copied to the cache, so a later run reads only those."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.name = str(path)
        self._path = path
        self._progress = progress
        state = path.stat()
        version = digest([str(path.resolve()), state.st_size, state.st_mtime_ns])
        self._cache = cache_folder() / ".pages" / f"kilt-{version}"
        self._found: dict[str, str] = {}
        """The digest of each page's text, by its key."""

    def prepare(self, pages: Sequence[Page]) -> None:
        self._wanted = {_key(page) for page in pages}
        self._listing = self._cache / f"listing-{digest(sorted(self._wanted))}.json"
        found = read_cached(self._listing)
        self._found = self._extract() if found is None else found

    def text(self, page: Page) -> str | None:
        key = _key(page)
        if key in self._found and read_cached(self._entry(key)) is None:
            self._found = self._extract()
        return read_cached(self._entry(key))["text"] if key in self._found else None

    def record(self) -> DataFile:
        note = f"The checksum covers the {counted(len(self._found), 'page')} that the prompts name."
        return DataFile(
            "references", self._path.name, digest(self._found), note, _CITATION, "CC BY-SA"
        )

    def _entry(self, key: str) -> Path:
        return self._cache / f"{digest(key)}.json"

    def _extract(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for number, line in self._lines():
            try:
                # Parsing only the wanted lines is what makes the pass fast.
                id, title = _ID.search(line), _TITLE.search(line)
                if not (id and title and line.rstrip().endswith(b"}")):
                    raise ValueError
                keys = {_key(Page("", id[1].decode())), _key(Page(json.loads(title[1])))}
                for key in keys.intersection(self._wanted).difference(found):
                    text = _plain(json.loads(line)["text"])
                    write_cached(self._entry(key), {"text": text})
                    found[key] = digest(text)
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError(
                    f"{place(self._path, number)}: this is no whole KILT page, with wikipedia_id, "
                    "wikipedia_title and text. If the file is cut off, download it again."
                ) from None
            if len(found) == len(self._wanted):
                break
        write_cached(self._listing, found)
        return found

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        size, done = self._path.stat().st_size, 0
        with (
            _opened(self._path) as (stream, file),
            self._progress.task(self._path.name, size, "bytes") as advance,
        ):
            for number, line in enumerate(stream, 1):
                if not line.isspace():
                    yield number, line
                if number % 1000 == 0:
                    advance(file.tell() - done)
                    done = file.tell()


def _key(page: Page) -> str:
    return f"id:{page.id}" if page.id else f"title:{tidy(page.title.replace('_', ' '))}"


def _plain(paragraphs: str | list[str]) -> str:
    kept = []
    for paragraph in paragraphs.split("\n") if isinstance(paragraphs, str) else paragraphs:
        markup = _MARKUP.match(paragraph)
        if not (markup and markup[1] == "Section"):
            kept.append(paragraph[markup.end() if markup else 0 :].strip())
    return "\n\n".join(filter(None, kept))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The content, and the file itself, whose position shows how far that has got."""
    try:
        with path.open("rb", buffering=1 << 20) as file:
            packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file, file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}. Copy it again.") from None
