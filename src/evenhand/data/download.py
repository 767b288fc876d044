"""One URL into one file, with progress, retries and resumption."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep
from typing import TypeVar
from urllib.parse import urlsplit

import aiohttp

from evenhand.core.certificates import trusting
from evenhand.core.errors import Unavailable
from evenhand.core.progress import Progress
from evenhand.core.retry_after import retry_after

T = TypeVar("T")

PAUSES = (1.0, 3.0, 9.0)
"""Seconds before each further attempt."""
_LONGEST_PAUSE = 60.0
_SAY_SIZE_FROM = 10**6
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10, sock_read=60)


class TransientError(Exception):
    """A failure that may not recur on another attempt."""

    def __init__(self, reason: str, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.wait = wait


class TooLarge(Unavailable):
    """More than a dry run downloads. No other file stands in, or a later run would read that."""


def check_size(name: str, size: int, most: int | None) -> None:
    if most is not None and size > most:
        raise TooLarge(
            f"A dry run downloads no file over {most / 1e6:,.0f} MB, and {name} has "
            f"{size / 1e6:,.0f} MB or more. A run would download it."
        )


def with_retries(attempt: Callable[[], T], what: str, progress: Progress) -> T:
    pauses = iter(PAUSES)
    while True:
        try:
            return attempt()
        except TransientError as fault:
            pause = next(pauses, None)
            if pause is None:
                raise Unavailable(
                    f"{what} could not be downloaded in {len(PAUSES) + 1} attempts: {fault}."
                ) from fault
            pause = min(max(pause, fault.wait), _LONGEST_PAUSE)
            progress.say(f"{what}: {fault}. Trying again in {pause:g} s.")
            sleep(pause)


def fault_of(status: int, headers: Mapping[str, str], what: str) -> Exception:
    """What an HTTP error means for a download."""
    if status in (408, 429) or status >= 500:
        return TransientError(f"HTTP {status}", retry_after(headers) or 0.0)
    return Unavailable(f"{what} could not be downloaded: HTTP {status}.")


def download(
    url: str,
    target: Path,
    progress: Progress,
    headers: Mapping[str, str] | None = None,
    most: int | None = None,
) -> None:
    """Raises `Unavailable`, after which `target` may hold a part of the file."""
    transfer = _Transfer(url, target, progress, headers or {}, most)
    with_retries(transfer.attempt, url, progress)


class _Transfer:
    def __init__(
        self,
        url: str,
        target: Path,
        progress: Progress,
        headers: Mapping[str, str],
        most: int | None,
    ) -> None:
        self._most = most
        self._url = url
        self._target = target
        self._progress = progress
        self._headers = {**headers, "Accept-Encoding": "identity"}
        self._version = ""
        """The ETag of what has arrived so far, if the rest can be asked for."""

    def attempt(self) -> None:
        try:
            if _inside_event_loop():  # as in a notebook
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(asyncio.run, self._receive()).result()
            else:
                asyncio.run(self._receive())
        except aiohttp.ClientPayloadError as error:
            raise TransientError("the transfer broke off") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TransientError(str(error).rstrip(".") or "no answer in time") from error

    async def _receive(self) -> None:
        headers = dict(self._headers)
        have = self._target.stat().st_size if self._version else 0
        if have:
            headers |= {"Range": f"bytes={have}-", "If-Range": self._version}
        # Some servers declare a .gz file as an encoding; unpacking it would change its checksum.
        unpack = not urlsplit(self._url).path.endswith((".gz", ".tgz"))
        connector = aiohttp.TCPConnector(ssl=trusting())
        async with (
            aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT, trust_env=True) as session,
            session.get(self._url, headers=headers, auto_decompress=unpack) as response,
        ):
            if response.status not in (200, 206):
                raise fault_of(response.status, response.headers, self._url)
            if response.content_type == "text/html":
                raise Unavailable(f"{self._url} gave a web page, perhaps a login, and no data.")
            await self._write(response, have if response.status == 206 else 0)

    async def _write(self, response: aiohttp.ClientResponse, have: int) -> None:
        encoded = "Content-Encoding" in response.headers
        rest = None if encoded else response.content_length
        total = None if rest is None else have + rest
        check_size(self._target.name, total or 0, self._most)
        if total and total >= _SAY_SIZE_FROM and not have:
            self._progress.say(f"Downloading {self._target.name}: {total / 1e6:,.0f} MB.")
        with (
            self._target.open("ab" if have else "wb") as stream,
            self._progress.task(self._target.name, total, "bytes") as advance,
        ):
            self._version = "" if encoded else response.headers.get("ETag", "")
            advance(have)
            async for chunk in response.content.iter_any():
                stream.write(chunk)
                advance(len(chunk))
                check_size(self._target.name, stream.tell(), self._most)  # it may have given none


def _inside_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
