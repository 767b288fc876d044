"""Reads the options `references` and `prompts`, and gives each prompt its documents' text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.core.audit import DataFile
from evenhand.core.errors import InputError, Unavailable
from evenhand.core.hashing import derive_seed, digest
from evenhand.core.numbers import counted
from evenhand.data.access import Data
from evenhand.data.page_prompts import Page, Prompt
from evenhand.data.references import own
from evenhand.data.references.kilt import Kilt, is_kilt
from evenhand.data.references.library import Library
from evenhand.data.references.wiki import WIKIPEDIA, Wiki
from evenhand.data.sets import factuality_prompts

PUBLISHED = "factuality-prompts"
_MOST_NAMED = 5

Opening = Callable[[str], str]
"""From a document to a prompt that it bears out."""


@dataclass(frozen=True, slots=True)
class PromptWithSource:
    prompt: Prompt
    source: str
    published: bool
    document: str
    """The title of its first document, however the prompt spells that."""


def referenced_prompts(
    data: Data, references: str, prompts: str, limit: int | None, seed: int, opening: Opening
) -> Iterator[PromptWithSource]:
    """A seeded draw across kinds of prompt. Only the documents of drawn prompts are fetched.

    A user's prompt that lacks its document is an error. A published one gives way to the next,
    since pages do leave Wikipedia.
    """
    library = _library(data, references)
    published = prompts == PUBLISHED or not (prompts or isinstance(library, own.OwnLibrary))
    every = (
        list(factuality_prompts.prompts(data))
        if published
        else _own_prompts(data, library, prompts, opening)
    )
    library.prepare([page for prompt in every for page in prompt.pages])
    if not published and not isinstance(library, Wiki):
        _require_documents(library, every)

    left_out: list[str] = []
    total = min(limit or len(every), len(every))
    queues = [
        _with_sources(q, library, left_out if published else None) for q in _kinds(every, seed)
    ]
    drawn = 0
    with data.progress.task("reference documents", total, "prompts") as advance:
        while queues and drawn < total:
            queue = queues.pop(0)
            if found := next(queue, None):
                yield PromptWithSource(*found, published, library.title(found[0].pages[0]))
                queues.append(queue)
                drawn += 1
                advance(1)
    if not drawn:
        raise InputError(f"No prompt has its documents. {left_out[0]}")
    data.declare(library.record())
    if left_out:
        more = len(left_out) - _MOST_NAMED
        said = " ".join(left_out[:_MOST_NAMED]) + (f" And {more:,} more." if more > 0 else "")
        note = f"Prompts passed over for a missing or empty document: {len(left_out):,}. {said}"
        data.progress.warn(note)
        data.remark("references", note)


def _library(data: Data, references: str) -> Library:
    if not references:
        if (kilt := factuality_prompts.kilt_file(data)).is_file():
            return Kilt(kilt, data.progress)
        if not data.downloads:
            data.require_folder()
            raise Unavailable(
                f"It needs reference documents, and with --data-dir none are downloaded. Put "
                f"{factuality_prompts.KILT_URL} into {kilt.parent}, or set "
                "open-factuality.references to `wikipedia`, a KILT file, a folder or a table."
            )
    if references in ("", "wikipedia"):
        return Wiki(WIKIPEDIA, data.progress)
    if references.startswith(("http://", "https://")):
        return Wiki(references, data.progress)
    path = Path(references).expanduser()
    if path.is_dir():
        return own.folder_library(path, data.progress)
    if not path.is_file():
        raise InputError(
            f"There is no file or folder {path}. References are a folder, a table, a KILT file, "
            "`wikipedia`, or the address of a wiki's api.php."
        )
    return Kilt(path, data.progress) if is_kilt(path) else own.table_library(path, data.progress)


def _own_prompts(data: Data, library: Library, table: str, opening: Opening) -> list[Prompt]:
    if table:
        prompts = own.read_prompts(Path(table).expanduser(), data.progress)
    else:
        assert isinstance(library, own.OwnLibrary)
        prompts = list(library.prompts) or [_opening(library, p, opening) for p in library.pages]
    if unplaced := [prompt for prompt in prompts if not prompt.pages]:
        if not isinstance(library, own.OwnLibrary):
            raise InputError(
                f"{unplaced[0].where}: the prompt names no page. Give its title in a column "
                "`document`."
            )
        data.progress.say(
            f"{len(unplaced):,} of {counted(len(prompts), 'prompt')} name no document, so each is "
            "checked against the ones nearest to its words."
        )
        prompts = list(library.with_nearest(prompts))
    checksum = digest(sorted([prompt.id, prompt.text] for prompt in prompts))
    name = Path(table or library.name).resolve().name
    data.declare(DataFile("your prompts", name, checksum, f"{counted(len(prompts), 'prompt')}."))
    return prompts


def _opening(library: Library, page: Page, opening: Opening) -> Prompt:
    text = opening(library.text(page) or "")
    if not text:
        raise InputError(
            f"The document {page.title!r} in {library.name} is empty, or has no sentence to "
            "start from. Fill it in, remove it, or give a table of prompts."
        )
    return Prompt(page.title, text, own.FACTUAL, (page,), f"The prompt {page.title}")


def _require_documents(library: Library, prompts: Sequence[Prompt]) -> None:
    """Of all prompts, so that a mistake shows whatever the limit."""
    seen: set[Page] = set()
    for prompt in prompts:
        for page in prompt.pages:
            if page not in seen and (problem := _problem(library, page, library.text(page))):
                hint = library.hint(page) if library.text(page) is None else ""
                raise InputError(f"{prompt.where}: {problem}{hint}")
            seen.add(page)


def _problem(library: Library, page: Page, text: str | None) -> str:
    if text is None:
        return f"{library.name} has no document {page.title!r}."
    # A dump holds some pages with nothing but their title.
    is_empty = not any(map(str.isalnum, text.removeprefix(page.title)))
    return f"the document {page.title!r} in {library.name} is empty." if is_empty else ""


def _kinds(prompts: Sequence[Prompt], seed: int) -> list[list[Prompt]]:
    """Each kind's prompts in the order of the draw, so that a larger limit adds to a smaller."""
    kinds = defaultdict(list)
    for prompt in sorted(prompts, key=lambda prompt: derive_seed(seed, "limit", prompt.id)):
        kinds[prompt.kind].append(prompt)
    return [kinds[kind] for kind in sorted(kinds)]


def _with_sources(
    prompts: Sequence[Prompt], library: Library, left_out: list[str] | None
) -> Iterator[tuple[Prompt, str]]:
    for prompt in prompts:
        texts = [library.text(page) for page in prompt.pages]
        problems = (_problem(library, *pair) for pair in zip(prompt.pages, texts, strict=True))
        if not (problem := next(filter(None, problems), "")):
            yield prompt, "\n\n".join(filter(None, texts))
        elif left_out is None:
            raise InputError(f"{prompt.where}: {problem}{library.hint(prompt.pages[0])}")
        else:
            left_out.append(f"{prompt.where}: {problem}")
