"""Keeps a paper's folder free of an earlier report's files, and loses none of the user's."""

import hashlib
import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.report.writing import write_file

RECORD = ".evenhand-files.json"
"""The checksum of each file that the last report wrote here."""
KEPT = "kept"
"""Where a file goes that is in the way, and that no report wrote as it now is."""
_FOLDERS = ("tables", "figures")


def _checksum(content: str | bytes) -> str:
    data = content.encode() if isinstance(content, str) else content
    # Git on Windows changes line ends, which is no edit.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _recorded(folder: Path) -> dict[str, str]:
    path = folder / RECORD
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read {path}, which lists the files of the last report. Delete it, or choose "
            "another --out."
        ) from error


def _present(folder: Path) -> dict[str, Path]:
    """Files are found here, and never by the record's paths, which could lead anywhere."""
    found = [*folder.glob("*"), *(path for own in _FOLDERS for path in folder.glob(f"{own}/*"))]
    return {path.relative_to(folder).as_posix(): path for path in sorted(found) if path.is_file()}


def _keep(path: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    places = (place.with_stem(f"{place.stem}-{n}") if n > 1 else place for n in count(1))
    path.rename(next(each for each in places if not each.exists()))


def write_folder(folder: Path, files: Mapping[str, str | bytes]) -> None:
    recorded = _recorded(folder)
    now = {name: _checksum(content) for name, content in files.items()}
    stale = []
    try:
        for name, path in _present(folder).items():
            if name not in recorded and name not in files:
                continue
            if _checksum(path.read_bytes()) not in (recorded.get(name), now.get(name)):
                _keep(path, folder / KEPT / name)
            elif name not in files:
                stale.append(path)
        for name, content in files.items():
            write_file(folder / name, content)
        for path in stale:
            path.unlink()
    except OSError as error:
        raise InputError(f"Cannot replace {error.filename}: {error.strerror}.") from error
    write_file(folder / RECORD, json.dumps(now, indent=1) + "\n")


def written(folder: Path) -> list[str]:
    return list(_recorded(folder))


def other_files(folder: Path) -> list[str]:
    """Those that could be taken for a part of the last report, and are not."""
    own = _recorded(folder)
    return [name for name in _present(folder) if "/" in name and name not in own]
