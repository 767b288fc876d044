"""Continuous batching: many drafts grow by a token a step, and a finished one frees its row."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from evenhand.models.hf.decoder import Decoder
from evenhand.models.hf.paged_cache import PagedAttention, PagedCache
from evenhand.models.hf.prefix_tree import PrefixTree
from evenhand.models.hf.sampling import Draft, extend
from evenhand.models.hf.sequences import shared_length

# Drafts get a batch of their own when at least this many share this many further tokens.
_FEWEST_DRAFTS = 8
_FEWEST_SHARED_TOKENS = 128


def trunk_length(drafts: Sequence[Draft]) -> int:
    """How many tokens all the prompts begin with. The drafts are sorted by prompt."""
    return shared_length(drafts[0].prompt, drafts[-1].prompt)


def group_by_trunk(drafts: Sequence[Draft]) -> list[list[Draft]]:
    """Split off the drafts with a long prefix of their own, such as one trial's examples."""
    groups = []
    waiting = [sorted(drafts, key=lambda draft: draft.prompt)] if drafts else []
    while waiting:
        members = waiting.pop()
        depth = trunk_length(members) + _FEWEST_SHARED_TOKENS
        rest: list[Draft] = []
        for start, run in groupby(members, key=lambda draft: draft.prompt[:depth]):
            branch = list(run)
            if len(branch) >= _FEWEST_DRAFTS and len(start) == depth:
                waiting.append(branch)
            else:
                rest += branch
        if rest:
            groups.append(rest)
    return groups


class DecodingBatch:
    """All rows read their common prefix from the tree's cache, and store only what follows it."""

    def __init__(
        self, decoder: Decoder, tree: PrefixTree, drafts: Sequence[Draft], memory: int, most: int
    ) -> None:
        self._decoder = decoder
        self._tree = tree
        self._trunk = trunk_length(drafts)
        self._most = most
        self._drafts: list[Draft] = []
        # The last token of a draft is never read, so one of a single token needs no row.
        needs = [len(d.prompt) - self._trunk + d.max_tokens - 1 for d in drafts if d.max_tokens > 1]
        self._cache = PagedCache(decoder, needs, memory, most)

    def __len__(self) -> int:
        return len(self._drafts)

    def has_room_for(self, draft: Draft) -> bool:
        """Whether the pages last at every step, even if no reply ends before its `max_tokens`.

        Rows that are nearly done will have given theirs back by the time that a new one is long.
        """
        if len(self) == self._most:
            return False
        drafts = [*self._drafts, draft]
        left = np.array([each.max_tokens - len(each.tokens) for each in drafts])
        last_steps = np.unique(left)[:, None]
        pages = self._cache.pages_for(self._columns(drafts) + last_steps) * (left >= last_steps)
        return int(pages.sum(1).max()) <= self._cache.capacity

    def admit(self, draft: Draft, slots: np.ndarray) -> None:
        """`draft` has its first token, and `slots` say where the tree holds its prompt."""
        own = self._decoder.indices(slots[self._trunk :])
        self._cache.add_row(self._tree.cache.index_select(3, own))
        self._drafts.append(draft)

    def step(self) -> list[Draft]:
        """Add a token to every draft. Returns those that are now finished."""
        decoder, drafts, columns = self._decoder, self._drafts, self._columns(self._drafts)
        self._cache.grow(columns)
        parts = decoder, self._cache, self._tree.cache, self._trunk, columns
        attention = {window: PagedAttention(*parts, window) for window in set(decoder.windows)}

        def attend(layer: int, query: Any, key: Any, value: Any, scale: float) -> Any:
            return attention[decoder.windows[layer]](layer, query, key, value, scale)

        tokens, positions = [draft.tokens[-1] for draft in drafts], columns + self._trunk
        extend(drafts, decoder.logits(decoder.run(tokens, positions.tolist(), attend)))
        self._cache.keep([row for row, draft in enumerate(drafts) if not draft.done])
        self._drafts = [draft for draft in drafts if not draft.done]
        return [draft for draft in drafts if draft.done]

    def _columns(self, drafts: Sequence[Draft]) -> np.ndarray:
        """Where each draft's newest token goes, counted from the end of the trunk."""
        return np.array([len(d.prompt) + len(d.tokens) - 1 - self._trunk for d in drafts])
