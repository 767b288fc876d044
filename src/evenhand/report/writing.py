"""Writes files atomically, so that a failed write keeps the old file."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evenhand.core.errors import EXIT_INCOMPLETE, InputError


class NoRoom(InputError):
    """A full disk. The same command works once there is space."""

    exit_code = EXIT_INCOMPLETE


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` once the block ends without an error."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        reason = error.strerror or error
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fault = NoRoom if full else InputError
        raise fault(f"Cannot write {path}: {reason}. Nothing stored is lost.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_file(path: Path, content: str | bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
