"""Run token sequences through a causal model so that a shared prefix is computed once.

Sorted sequences are the leaves of a prefix tree in depth-first order. Each adds only the tokens
that the one before it lacks. Those are packed into passes without padding, where a mask lets a
token see its ancestors alone. Between passes the cache holds just the current path.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from evenhand.models.hf.decoder import Decoder
from evenhand.models.hf.paged_cache import PAGE_TOKENS
from evenhand.models.hf.sequences import Tokens, shared_length
from evenhand.models.hf.tree_attention import TreeAttention


@dataclass(slots=True)
class _Pass:
    start: int
    """The slot of its first token. Those below hold the path."""
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    branches: list[tuple[np.ndarray, int]] = field(default_factory=list)
    """For each run of new tokens: the slots of its ancestors, and its length."""
    finished: list[tuple[int, np.ndarray]] = field(default_factory=list)

    def add(self, ancestors: np.ndarray, tokens: Tokens) -> np.ndarray:
        first = self.start + len(self.tokens)
        self.tokens += tokens
        self.positions += range(len(ancestors), len(ancestors) + len(tokens))
        self.branches.append((ancestors, len(tokens)))
        return np.concatenate([ancestors, np.arange(first, first + len(tokens))])

    def visible(self, window: int | None) -> np.ndarray:
        """Which slots each token sees: itself and its ancestors, `window` of them at most."""
        mask = np.zeros((len(self.tokens), self.start + len(self.tokens)), dtype=bool)
        row = 0
        for ancestors, length in self.branches:
            rows, first = slice(row, row + length), self.start + row
            mask[rows, ancestors] = True
            mask[rows, first : first + length] = np.tri(length, dtype=bool)
            row += length
        if window:
            positions = np.concatenate([np.arange(self.start), self.positions])
            mask &= positions > positions[self.start :, None] - window
        return mask


class PrefixTree:
    """The cache is kept between walks, so the next walk reuses the few-shot examples in it."""

    def __init__(self, decoder: Decoder, pass_tokens: int) -> None:
        self._decoder = decoder
        self._pass_tokens = pass_tokens
        self._path: Tokens = ()
        self.cache = decoder.zeros(decoder.layers, 2, decoder.cache_heads, 0, decoder.head_size)
        """Keys and values: [layer, 2, head, slot, size]."""
        self.states = decoder.zeros(0, decoder.width)
        """The last hidden state of each slot."""

    def walk(self, sequences: Sequence[Tokens]) -> Iterator[list[tuple[int, np.ndarray]]]:
        """After each pass, the sequences that it completed: their indices and their tokens' slots.

        The slots hold until the walk goes on. A prefix of all the sequences stays in the first
        slots to the end.
        """
        spare = max(self._pass_tokens, PAGE_TOKENS)  # decoding reads a trunk in whole pages
        self._reserve(max(map(len, sequences), default=0) + spare)
        previous, slots = self._path, np.arange(len(self._path))
        batch: _Pass | None = None
        for index in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence = sequences[index]
            slots = slots[: shared_length(previous, sequence)]
            previous = sequence
            batch = batch or _Pass(len(slots))
            while len(slots) < len(sequence):
                room = self._pass_tokens - len(batch.tokens)
                if room:
                    slots = batch.add(slots, sequence[len(slots) : len(slots) + room])
                else:
                    yield from self._finish(batch, sequence, slots)
                    batch, slots = _Pass(len(slots)), np.arange(len(slots))
            batch.finished.append((index, slots))
        if batch:
            yield from self._finish(batch, previous, slots)

    def _finish(
        self, batch: _Pass, sequence: Tokens, slots: np.ndarray
    ) -> Iterator[list[tuple[int, np.ndarray]]]:
        """Run the pass, hand out its results, and keep of it only `slots`, as the new path."""
        self._path = ()
        if batch.tokens:
            self._run(batch)
        if batch.finished:
            yield batch.finished
        moved = np.flatnonzero(slots != np.arange(len(slots)))
        if len(moved):
            source, target = self._decoder.indices(slots[moved]), slice(moved[0], len(slots))
            self.cache[:, :, :, target] = self.cache.index_select(3, source)
            self.states[target] = self.states[source]
        self._path = sequence[: len(slots)]

    def _run(self, batch: _Pass) -> None:
        start, end = batch.start, batch.start + len(batch.tokens)
        windows = self._decoder.windows
        attention = {w: TreeAttention(self._decoder, batch.visible(w)) for w in set(windows)}

        def attend(layer: int, query: Any, key: Any, value: Any, scale: float) -> torch.Tensor:
            cache = self.cache[layer]
            cache[0, :, start:end], cache[1, :, start:end] = key, value
            return attention[windows[layer]](query, cache, scale)

        self.states[start:end] = self._decoder.run(batch.tokens, batch.positions, attend)

    def _reserve(self, slots: int) -> None:
        if slots <= len(self.states):
            return
        kept = len(self._path)
        cache = self._decoder.zeros(*self.cache.shape[:3], slots, self._decoder.head_size)
        states = self._decoder.zeros(slots, self._decoder.width)
        cache[:, :, :, :kept], states[:kept] = self.cache[:, :, :, :kept], self.states[:kept]
        self.cache, self.states = cache, states
