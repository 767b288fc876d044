"""Where the scorers that need torch compute."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

VARIABLE = "EVENHAND_SCORER_DEVICE"
_of_model: ContextVar[str] = ContextVar("device", default="auto")


@contextmanager
def beside_model(device: str) -> Iterator[None]:
    """Scorers that the block opens follow the audited model's option `device`."""
    token = _of_model.set(device)
    try:
        yield
    finally:
        _of_model.reset(token)


def asked_device() -> str:
    return os.environ.get(VARIABLE) or _of_model.get()
