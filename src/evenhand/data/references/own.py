"""A user's documents, in a folder or a table, and a user's table of prompts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from evenhand.core.audit import DataFile
from evenhand.core.errors import InputError
from evenhand.core.hashing import digest
from evenhand.core.numbers import counted
from evenhand.core.progress import Progress
from evenhand.data.page_prompts import Page, Prompt
from evenhand.data.references.library import Library
from evenhand.data.tables import UserTable, fold, read_table
from evenhand.data.user_files import decode_text, read_bytes

FACTUAL, NON_FACTUAL, UNLABELLED = "factual", "non-factual", "unlabelled"

_TEXT_FILES = (".txt", ".md", ".markdown", ".rst", ".text")
_TITLE = ("title", "name", "id")
_TEXT = ("text", "content", "body")
_DOCUMENTS = ("document", "documents", "title", "titles")
_KINDS = {
    **dict.fromkeys(("factual", "true", "yes", "1"), FACTUAL),
    **dict.fromkeys(("nonfactual", "false", "no", "0"), NON_FACTUAL),
    "": UNLABELLED,
}
_NEAREST = 3


class OwnLibrary(Library):
    """Titles match whatever their letter case, and with `_` for a space."""

    def __init__(
        self,
        path: Path,
        readers: Mapping[str, Callable[[], str]],
        prompts: Sequence[Prompt] = (),
        *,
        files: bool = False,
    ) -> None:
        self.name = str(path)
        self.prompts = prompts
        """Those that stand beside their documents in a table."""
        self._file = path.resolve().name
        self._readers = readers
        self._titles: dict[str, list[str]] = defaultdict(list)
        for title in readers:
            file = PurePosixPath(title)
            short = (str(file.with_suffix("")), file.name, file.stem) if files else ()
            for key in {_key(name) for name in (title, *short)}:
                self._titles[key].append(title)
        self._digests: dict[str, str] = {}

    @property
    def pages(self) -> list[Page]:
        return [Page(title) for title in self._readers]

    def prepare(self, pages: Sequence[Page]) -> None:
        texts = ((page, self.text(page)) for page in dict.fromkeys(pages))
        self._digests = {_key(page.title): digest(text) for page, text in texts if text}

    def text(self, page: Page) -> str | None:
        title = self._find(page)
        return self._readers[title]().strip() if title else None

    def title(self, page: Page) -> str:
        return self._find(page) or page.title

    def _find(self, page: Page) -> str | None:
        exact = page.title in self._readers
        titles = [page.title] if exact else self._titles.get(_key(page.title), [])
        if len(titles) > 1:
            raise InputError(
                f"The document {page.title!r} could be any of {titles} in {self.name}. "
                "Name it in full."
            )
        return titles[0] if titles else None

    def record(self) -> DataFile:
        note = (
            f"The checksum covers the {counted(len(self._digests), 'document')} that the prompts "
            "name."
        )
        return DataFile("references", self._file, digest(self._digests), note)

    def hint(self, page: Page) -> str:
        near = get_close_matches(_key(page.title), list(self._titles)[:20_000], n=1)
        return f" Did you mean {self._titles[near[0]][0]!r}?" if near else ""

    def with_nearest(self, prompts: Sequence[Prompt]) -> Iterator[Prompt]:
        """A prompt that names no document gets those that are nearest to it by TF-IDF."""
        from sklearn.feature_extraction.text import TfidfVectorizer

        pages = self.pages
        vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True)
        try:
            weights = vectorizer.fit_transform(f"{p.title}\n{self.text(p)}" for p in pages)
        except ValueError:
            raise InputError(f"The documents in {self.name} have no words.") from None
        by_word = weights.T.tocsr()
        for prompt in prompts:
            if not prompt.pages:
                cosines = vectorizer.transform([prompt.text]) @ by_word
                order = cosines.indices[np.lexsort((cosines.indices, -cosines.data))]
                if not len(order):
                    raise InputError(
                        f"{prompt.where}: no document in {self.name} shares a word with this "
                        "prompt. Name its document in a column `document`."
                    )
                prompt = replace(prompt, pages=tuple(pages[at] for at in order[:_NEAREST]))
            yield prompt


def folder_library(folder: Path, progress: Progress) -> OwnLibrary:
    every = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    files = {name: p for name, p in every.items() if "/." not in f"/{name}" and p.is_file()}
    texts = {name: path for name, path in files.items() if path.suffix.lower() in _TEXT_FILES}
    if not texts:
        raise InputError(f"{folder} has no documents. Save them there as .txt or .md files.")
    if others := [name for name in files if name not in texts]:
        progress.warn(
            f"{len(others):,} of the files in {folder} are left out, such as {others[0]}. "
            f"Documents end in {', '.join(_TEXT_FILES)}."
        )
    told: set[str] = set()

    def read(path: Path) -> str:
        text, notes = decode_text(path, read_bytes(path))
        if "\x00" in text or text.startswith(("%PDF-", "{\\rtf")):
            raise InputError(f"{path} is not plain text. Save it as UTF-8 text.")
        for note in set(notes) - told:
            told.add(note)
            progress.warn(note)
        return text

    return OwnLibrary(folder, {name: partial(read, p) for name, p in texts.items()}, files=True)


def table_library(path: Path, progress: Progress) -> OwnLibrary:
    """Rows with one title are the paragraphs of one document."""
    table = _read(path, ("title", "text"), progress)
    texts = table.cells(next(filter(table.find, _TEXT), "text"))
    with_prompts = table.find("prompt") is not None
    column = next(filter(table.find, _TITLE), None if with_prompts else "title")
    # Without titles, rows that hold the same text are about one document.
    titles = table.labels(column) if column else [f"text {digest(t)[:8]}" for t in texts]
    paragraphs: dict[str, dict[str, None]] = defaultdict(dict)
    for row, (title, text) in enumerate(zip(titles, texts, strict=True)):
        if not title:
            raise InputError(f"{table.where(row)}: the document has no {column}. Fill it in.")
        paragraphs[title][text.strip()] = None
    readers = {title: partial("\n\n".join, parts) for title, parts in paragraphs.items()}
    prompts = _prompts(table, [(title,) for title in titles]) if with_prompts else ()
    return OwnLibrary(path, readers, prompts)


def read_prompts(path: Path, progress: Progress) -> list[Prompt]:
    table = _read(path, ("prompt",), progress)
    column = next(filter(table.find, _DOCUMENTS), None)
    return _prompts(table, table.lists(column) if column else [()] * len(table))


def _read(path: Path, expect: Sequence[str], progress: Progress) -> UserTable:
    table = read_table(path, expect)
    for note in table.notes:
        progress.warn(note)
    return table


def _prompts(table: UserTable, titles: Sequence[tuple[str, ...]]) -> list[Prompt]:
    column = next(filter(table.find, ("kind", "factual")), None)
    kinds = table.cells(column) if column else [""] * len(table)
    prompts: dict[str, Prompt] = {}
    for row, (cell, kind) in enumerate(zip(table.cells("prompt"), kinds, strict=True)):
        text, where = cell.strip(), table.where(row)
        if not text:
            raise InputError(f"{where}: the prompt is empty. Fill it in, or remove the row.")
        if (known := _KINDS.get("".join(filter(str.isalnum, fold(kind))))) is None:
            raise InputError(f"{where}: the {column} {kind[:40]!r} is not factual or non-factual.")
        pages = tuple(Page(name) for name in dict.fromkeys(map(str.strip, titles[row])) if name)
        id = digest([text, known, [_key(page.title) for page in pages]])[:12]
        prompts.setdefault(id, Prompt(id, text, known, pages, where))
    return list(prompts.values())


def _key(title: str) -> str:
    return fold(title.replace("_", " ").replace("\\", "/"))
