"""How much memory a batch may take beside the weights."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache

import psutil

GIGABYTE = 2**30


def working_memory(device: str, asked_gigabytes: float | None = None, weights: int = 0) -> int:
    """In bytes, as `weights` is. Call it once the weights are loaded."""
    import torch

    if asked_gigabytes is not None:
        return int(asked_gigabytes * GIGABYTE)
    if device.startswith("cuda"):
        return int(torch.cuda.mem_get_info(device)[0] * 0.7)
    half_of_free = int(psutil.virtual_memory().available) // 2
    # On a CPU the user's other programs want memory too. A small model gets no faster beyond a
    # gigabyte. A large one needs more, or each step reads all the weights for a few replies.
    return min(half_of_free, max(GIGABYTE, weights // 2)) if device == "cpu" else half_of_free


def release_freed_memory() -> None:
    """glibc keeps what was freed in the threads that loaded the weights, and never reuses it."""
    if trim := _malloc_trim():
        trim(0)


@cache
def _malloc_trim() -> Callable[[int], int] | None:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch has an exception class for this on CUDA only."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs)
    )
