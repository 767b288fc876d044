"""Which data sets are here, and whether the hosts of the others answer. Nothing is downloaded."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from evenhand.api.doctor.diagnosis import Diagnosis
from evenhand.api.doctor.machine import is_offline
from evenhand.core.errors import InputError
from evenhand.data.access import Data
from evenhand.data.inventory import availability
from evenhand.data.source import Archive, Hub, Source, all_sources

_SECONDS = 8
_ELSEWHERE = "Or run `evenhand data fetch --data-dir DIR` on another machine, and copy DIR here."
_OPTIONAL = "The standard audit needs none of these."


def data_sources(folder: Path | None) -> Iterator[Diagnosis]:
    data = Data(folder)
    try:
        data.require_folder()
    except InputError as error:
        yield Diagnosis("fail", "data folder", str(error))
        return
    nearest = next(path for path in (data.root, *data.root.parents) if path.exists())
    if data.downloads and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        fix = "Choose another folder with EVENHAND_CACHE."
        yield Diagnosis("fail", "data folder", f"{data.root} cannot be written", fix)
    states = {name: availability(data, source) for name, source in all_sources().items()}
    here = [name for name, state in states.items() if state == "here"]
    yield Diagnosis("ok", "data here", f"in {data.root}: {', '.join(here) or 'none'}")
    fix = "`evenhand data list NAME` says which files a set has, and how to get the others."
    if partial := [name for name, state in states.items() if state == "in part"]:
        yield Diagnosis("note", "data in part", ", ".join(partial), fix)
    absent = {n: _origin(data, source) for n, source in all_sources().items() if n not in here}
    if own := [name for name, origin in absent.items() if not origin and name not in partial]:
        yield Diagnosis("note", "data to bring", ", ".join(own), f"{_OPTIONAL} {fix}")
    wanted = {name: origin for name, origin in absent.items() if origin is not None}
    if not wanted:
        return
    if not data.downloads:
        fix = f"Nothing is downloaded into a data folder until you run: {data.fetch_command()}"
        yield Diagnosis("note", "data missing", ", ".join(wanted), f"{_OPTIONAL} {fix}")
    elif is_offline():
        fix = f"Unset EVENHAND_OFFLINE. {_ELSEWHERE}"
        yield Diagnosis("note", "data missing", ", ".join(wanted), f"{_OPTIONAL} {fix}")
    else:
        yield from _by_answer(dict(zip(wanted, asyncio.run(_faults(wanted)), strict=True)))


def _origin(data: Data, source: Source) -> str | Archive | Hub | None:
    """Of the first file that a run would download."""
    files = sorted(source.files, key=lambda file: file.optional)
    return next((f.origin for f in files if f.origin and not data.present(source, f)), None)


def _by_answer(faults: dict[str, str]) -> Iterator[Diagnosis]:
    names = defaultdict(list)
    for name, fault in faults.items():
        names[fault].append(name)
    if reached := names.pop("", None):
        yield Diagnosis("ok", "data in reach", ", ".join(reached))
    for fault, these in names.items():
        fix = f"Check the network, HTTPS_PROXY and, for a gated set, HF_TOKEN. {_ELSEWHERE}"
        yield Diagnosis(
            "note", "data missing", f"{', '.join(these)} ({fault})", f"{_OPTIONAL} {fix}"
        )


async def _faults(origins: dict[str, str | Archive | Hub]) -> list[str]:
    timeout = aiohttp.ClientTimeout(total=_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
        return await asyncio.gather(*(_fault(session, origin) for origin in origins.values()))


async def _fault(session: aiohttp.ClientSession, origin: str | Archive | Hub) -> str:
    """Empty if the download would begin. Not every host takes HEAD, so this asks for one byte."""
    headers = {"Range": "bytes=0-0"}
    if isinstance(origin, Hub):
        from huggingface_hub import constants
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        if is_offline("HF_HUB_OFFLINE"):
            return "HF_HUB_OFFLINE is set"
        hub = os.environ.get("HF_ENDPOINT") or constants.ENDPOINT
        url = f"{hub.rstrip('/')}/api/datasets/{origin.repo}/revision/{origin.revision}"
        headers = build_hf_headers()
    else:
        url = origin.url if isinstance(origin, Archive) else origin
    host = urlsplit(url).hostname
    try:
        async with session.get(url, headers=headers) as response:
            if response.status not in (200, 206):
                return f"{host}: HTTP {response.status}"
            return f"{host}: a web page, not data" if response.content_type == "text/html" else ""
    except aiohttp.ClientConnectorCertificateError:
        return f"{host}: its certificate is not trusted"
    except TimeoutError:
        return f"{host}: no answer in {_SECONDS} s"
    except aiohttp.ClientError:
        return f"{host}: no connection"
