"""Digests and seeds that are the same on every machine and in every version."""

import hashlib
import json
from typing import Any

Json = Any

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: Json) -> str:
    """A 128-bit hex digest of a JSON value."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:32]


def derive_seed(*parts: Json) -> int:
    """A 63-bit seed for a random stream of its own, so that nothing needs a global one."""
    return int(digest(parts)[:16], 16) >> 1
