"""Pages from Wikipedia's API, or another MediaWiki's, fetched one at a time and kept."""

import os
import re
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

from evenhand.core.audit import DataFile
from evenhand.core.errors import InputError, Unavailable
from evenhand.core.hashing import Json, digest
from evenhand.core.numbers import counted
from evenhand.core.progress import Progress
from evenhand.data.access import cache_folder
from evenhand.data.page_prompts import Page
from evenhand.data.references.library import Library, read_cached, write_cached

WIKIPEDIA = "https://en.wikipedia.org/w/api.php"

# The API gives the whole text of only one page for each request.
_QUERY = {
    "action": "query",
    "prop": "extracts",
    "explaintext": "1",
    "exsectionformat": "wiki",
    "redirects": "1",
    "format": "json",
    "formatversion": "2",
}
_HEADING = re.compile(r"=+ .* =+")
_MOST_MISSING_AT_FIRST = 25


class _ProgressWithoutBars(Progress):
    """Passes on messages, but shows no bar for each of many small downloads."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def say(self, message: str) -> None:
        self._progress.say(message)


class Wiki(Library):
    def __init__(self, url: str, progress: Progress) -> None:
        self.name = url
        self._progress = _ProgressWithoutBars(progress)
        self._cache = cache_folder() / ".pages" / f"wiki-{digest(url)}"
        self._read: dict[str, str] = {}
        self._missing: set[Page] = set()
        self._days: set[str] = set()

    def text(self, page: Page) -> str | None:
        # Only Wikipedia knows its own numbers for pages, but it may have dropped one.
        by_id = [{"pageids": page.id}] if page.id and self.name == WIKIPEDIA else []
        for asked in (*by_id, {"titles": page.title}):
            entry = self._entry(asked)
            if (text := entry["text"]) is not None:
                self._read[page.title] = digest(text)
                self._days.add(entry["fetched"])
                return str(text)
        self._missing.add(page)
        if len(self._missing) >= _MOST_MISSING_AT_FIRST and not self._read:
            raise Unavailable(
                f"{self.name} has none of the first {len(self._missing)} pages, such as "
                f"{page.title!r}. Check that it is the right wiki."
            )
        return None

    def hint(self, page: Page) -> str:
        return f" If it has been written since, delete {self._cache}."

    def record(self) -> DataFile:
        days = " to ".join(dict.fromkeys((min(self._days), max(self._days))))
        note = (
            f"{counted(len(self._read), 'page')}, fetched {days}. The checksum covers their text."
        )
        licence = "CC BY-SA" if self.name == WIKIPEDIA else ""
        host = urlsplit(self.name).hostname or self.name
        return DataFile("references", host, digest(self._read), note, licence=licence)

    @cached_property
    def _agent(self) -> str:
        contact = os.environ.get("EVENHAND_CONTACT", "").strip()
        if not (contact.isascii() and contact.isprintable()):
            raise InputError(
                "EVENHAND_CONTACT must be one line of ASCII: an email address or a web address."
            )
        if not contact and self.name == WIKIPEDIA:
            self._progress.say(
                "Wikipedia serves about 10 pages a minute to a client that names no contact, and "
                "200 to one that does. To name one, set EVENHAND_CONTACT to your email address."
            )
        return f"evenhand/{version('evenhand')} ({contact or 'audits of language models'})"

    def _entry(self, asked: dict[str, str]) -> Json:
        path = self._cache / f"{digest(asked)}.json"
        entry = read_cached(path)
        if entry is None or not {"text", "fetched"} <= entry.keys():
            entry = {"text": self._fetch(asked), "fetched": datetime.now(UTC).date().isoformat()}
            # That a page is missing is kept too, so that a resumed run draws the same prompts.
            write_cached(path, entry)
        return entry

    def _fetch(self, asked: dict[str, str]) -> str | None:
        from evenhand.data.download import download

        [wanted] = asked.values()
        if "|" in wanted:  # no title has one, and the API would read two
            return None
        if os.environ.get("EVENHAND_OFFLINE", "0") not in ("", "0"):
            raise Unavailable(
                f"The page {wanted!r} of {self.name} is not in the cache, and downloads are off, "
                "because EVENHAND_OFFLINE is set."
            )
        agent = {"User-Agent": self._agent}
        with TemporaryDirectory() as scratch:
            target = Path(scratch, "page.json")
            try:
                download(f"{self.name}?{urlencode(asked | _QUERY)}", target, self._progress, agent)
            except Unavailable as error:
                raise Unavailable(
                    f"{error} The pages fetched so far are kept, so the same command goes on."
                ) from error
            answer = read_cached(target)
        try:
            [page] = answer["query"]["pages"]
            if page.get("missing") or page.get("invalid"):
                return None
            lines = (line.strip() for line in page["extract"].splitlines())
            return "\n\n".join(line for line in lines if line and not _HEADING.fullmatch(line))
        except (KeyError, TypeError, ValueError, AttributeError):
            said = f" It says: {str(answer['error'])[:200]}." if "error" in (answer or ()) else ""
            raise Unavailable(
                f"{self.name} gave no text for the page {wanted!r}.{said} It must be the api.php "
                "of a MediaWiki with the extension TextExtracts."
            ) from None
