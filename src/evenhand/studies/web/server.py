"""Where an app listens, the thread that serves it, and the thread that owns its database."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from aiohttp import web

from evenhand.core.errors import InputError

T = TypeVar("T")

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EVERYWHERE = ("0.0.0.0", "::", "")


@dataclass(frozen=True, slots=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 8000
    """0 takes any free port."""
    url: str = ""
    """How others reach the server, such as through a proxy. Links start with it."""

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise InputError(f"--port must be from 0 to 65535, not {self.port}.")
        if self.url and not _is_origin(self.url):
            raise InputError(
                f"--url must be like https://study.example.org, with no path, not {self.url!r}."
            )
        if self.host in _EVERYWHERE and not self.url:
            raise InputError(
                f"With --host {self.host}, also give the address that people will open, such as "
                f"--url http://my-laptop.local:{self.port}. The server answers to no other name."
            )

    @property
    def warning(self) -> str:
        if self.host in _LOOPBACK or self.url.startswith("https:"):
            return ""
        return (
            "Links and answers cross the network unencrypted. Outside a network that you trust, "
            "serve on loopback behind an HTTPS proxy, and name the proxy with --url."
        )

    def base(self, port: int | None = None) -> str:
        """The start of every link, with no final slash."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.url.rstrip("/") or f"http://{host}:{port or self.port}"

    def answers_to(self, host_header: str) -> bool:
        """Any other name could be a foreign site's, pointed at this machine."""
        if not _is_origin(f"http://{host_header}") or "/" in host_header:
            return False
        named = urlsplit(self.url).hostname if self.url else self.host.lower()
        return urlsplit(f"//{host_header}").hostname in (*_LOOPBACK, named)


def _is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
        _ = parts.port  # raises unless it is a number
    except ValueError:
        return False
    extra = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not extra


@contextmanager
def running(app: web.Application, address: Address) -> Iterator[str]:
    """Serves in a thread of its own, so a notebook can too. Yields the start of every link."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="evenhand-web", daemon=True)
    # An access log would hold everybody's link.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=3, auto_decompress=False)

    async def start() -> int:
        await runner.setup()
        await web.TCPSite(runner, address.host, address.port, backlog=512).start()
        return int(runner.addresses[0][1])

    thread.start()
    try:
        try:
            port = asyncio.run_coroutine_threadsafe(start(), loop).result()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(
                f"Cannot listen on {address.host}, port {address.port}: {reason}. "
                "Choose another --port or --host."
            ) from None
        yield address.base(port)
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def wait_for_interrupt() -> None:
    """Returns at Ctrl-C or SIGTERM, which are how a server is meant to end."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            while True:
                threading.Event().wait(0.5)
    finally:
        signal.signal(signal.SIGTERM, earlier)


class Worker:
    """One thread for blocking work, such as a database: `await worker(store.add, row)`."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="evenhand-worker")

    async def __call__(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.wrap_future(self._thread.submit(function, *arguments))

    def run(self, function: Callable[[], T]) -> T:
        """From outside the event loop."""
        return self._thread.submit(function).result()

    def close(self) -> None:
        self._thread.shutdown()
