"""Fetches a source's file into a folder. A partial or corrupt file is never left there."""

import os
import shutil
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from evenhand.core.errors import Unavailable
from evenhand.core.hashing import digest
from evenhand.core.progress import Progress
from evenhand.data.checksums import receipt_of, sha256_of
from evenhand.data.download import TransientError, check_size, download, fault_of, with_retries
from evenhand.data.source import Archive, File, Hub


def fetch_file(file: File, folder: Path, progress: Progress, most: int | None = None) -> None:
    """Of `most` bytes at most. Raises `Unavailable`, and then leaves the folder as it was."""
    if os.environ.get("EVENHAND_OFFLINE", "0") not in ("", "0"):
        raise Unavailable("Downloads are off, because EVENHAND_OFFLINE is set.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".incoming-", dir=folder) as scratch:
            staging = Path(scratch)
            names = _stage(file, staging, folder, progress, most)
            checksums = [_verified(staging / name, file.sha256) for name in names]
            for name, checksum in zip(names, checksums, strict=True):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(folder / name)
                receipt_of(folder / name).write_text(checksum)
    except OSError as error:
        raise Unavailable(
            f"{file.path} cannot be stored in {folder}: {error.strerror or error}. "
            "Free some space, or choose another folder with EVENHAND_CACHE."
        ) from error


def _stage(
    file: File, staging: Path, folder: Path, progress: Progress, most: int | None
) -> list[str]:
    """Put the file, or its shards, into `staging`, and give their names."""
    if isinstance(file.origin, Hub):
        return _from_hub(file.origin, file.path, staging, progress, most)
    target = staging / file.path
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(file.origin, Archive):
        # Other files may come from the same archive, so it is kept.
        kept = folder / f".archive-{digest([file.origin.url, file.origin.sha256])}"
        if not kept.is_file():
            arriving = staging / PurePosixPath(file.origin.url).name
            download(file.origin.url, arriving, progress, most=most)
            _verified(arriving, file.origin.sha256)
            arriving.replace(kept)
        _extract(file.origin, kept, target)
    elif file.origin is not None:
        download(file.origin, target, progress, most=most)
    return [file.path]


def _verified(path: Path, expected: str) -> str:
    actual = sha256_of(path)
    if expected and actual != expected:
        raise Unavailable(
            f"The download of {path.name} has the sha256 {actual}, not {expected}, "
            "so it was thrown away."
        )
    if not path.stat().st_size:
        raise Unavailable(f"The download of {path.name} is empty, so it was thrown away.")
    return actual


def _extract(archive: Archive, path: Path, target: Path) -> None:
    """Copy the one member's bytes. No name in the archive decides where anything is written."""

    def copy_first(members: Iterable[IO[bytes] | None]) -> None:
        member = next(iter(members), None)
        if member is None:
            raise Unavailable(f"{archive.url} holds no file {archive.member}.")
        with member, target.open("wb") as stream:
            shutil.copyfileobj(member, stream)

    def wanted(name: str) -> bool:
        return f"/{name}".endswith(f"/{archive.member}")

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                copy_first(zipped.open(name) for name in zipped.namelist() if wanted(name))
        else:
            with tarfile.open(path) as tar:
                copy_first(tar.extractfile(m) for m in tar if m.isfile() and wanted(m.name))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        path.unlink()
        raise Unavailable(f"{archive.url} is not a whole zip or tar file.") from error


def _from_hub(
    hub: Hub, pattern: str, staging: Path, progress: Progress, most: int | None
) -> list[str]:
    from huggingface_hub import hf_hub_url
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    endpoint = os.environ.get("HF_ENDPOINT")
    what = f"The data set {hub.repo} on the Hugging Face Hub"
    listing = with_retries(lambda: _list_hub(hub, endpoint, what), what, progress)
    checksums: Mapping[str, str] = {
        entry.rfilename: entry.lfs.sha256 if entry.lfs else ""
        for entry in listing.siblings or ()
        # With a leading slash on both sides, the pattern must match the whole path.
        if PurePosixPath("/", entry.rfilename).match(f"/{pattern}")
        and not entry.rfilename.startswith("/")
        and ".." not in PurePosixPath(entry.rfilename).parts
    }
    if not checksums:
        raise Unavailable(f"{what} has no file {pattern} at {hub.revision}.")
    size = sum(e.lfs.size for e in listing.siblings if e.lfs and e.rfilename in checksums)
    check_size(pattern, size, most)
    if len(checksums) > 1:
        progress.say(f"Downloading {pattern}: {len(checksums)} files, {size / 1e6:,.0f} MB in all.")
    for name, checksum in checksums.items():
        # The listing's commit keeps all shards from one state of a branch.
        url = hf_hub_url(
            hub.repo, name, repo_type="dataset", revision=listing.sha, endpoint=endpoint
        )
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        download(url, staging / name, progress, build_hf_headers(), most)
        _verified(staging / name, checksum)
    return list(checksums)


def _list_hub(hub: Hub, endpoint: str | None, what: str) -> Any:
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    try:
        return HfApi(endpoint=endpoint).dataset_info(
            hub.repo, revision=hub.revision, files_metadata=True, timeout=20
        )
    except OfflineModeIsEnabled as error:
        raise Unavailable(f"{what} is out of reach, because HF_HUB_OFFLINE is set.") from error
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403):
            raise Unavailable(
                f"{what} is gated or gone (HTTP {status}). Accept its terms there and set HF_TOKEN."
            ) from error
        raise fault_of(status, error.response.headers, what) from error
    except Exception as error:  # its HTTP library, and so its errors, change between versions
        raise TransientError(str(error).rstrip(".") or type(error).__name__) from error
