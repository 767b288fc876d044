"""The keys and values of the replies being written, in pages, and attention over them.

A row takes a page when it has filled its last one, so a short row costs little beside a long one.
The pages in use lie together: one batched product reads them all, in the order of memory.
"""

import math

import numpy as np
import torch

from evenhand.models.hf.decoder import Decoder, soft_cap

# Smaller pages make the products slower, and larger ones hold more padding.
_PAGE_TOKENS = 32
_LOG2_E = math.log2(math.e)


class PagedCache:
    def __init__(self, decoder: Decoder, needs: list[int], memory: int, most_rows: int) -> None:
        """`needs` says how many tokens each row may come to hold. The longest always fits."""
        self._decoder = decoder
        self.page = min(_PAGE_TOKENS, max(needs, default=1))
        pages = np.sort(self.pages_for(np.array(needs or [1])))
        affordable = memory // (self.page * decoder.bytes_per_token)
        self.capacity = int(max(pages[-1], min(affordable, pages[-most_rows:].sum())))
        shape = (decoder.layers, self.capacity, decoder.cache_heads)
        # With tokens as the last axis of the keys, neither product has a transposed factor.
        self.keys = decoder.empty(*shape, decoder.head_size, self.page)
        self.values = decoder.empty(*shape, self.page, decoder.head_size)
        self.rows: list[list[int]] = []
        """The pages of each row, in the order of its tokens."""
        self.used = 0

    def pages_for(self, tokens: np.ndarray) -> np.ndarray:
        return -(-tokens // self.page)

    def add_row(self, entries: torch.Tensor) -> None:
        """`entries` are its first keys and values: [layer, 2, head, token, size]."""
        self.rows.append([])
        for start in range(0, entries.shape[3], self.page):
            keys, values = entries[:, :, :, start : start + self.page].unbind(1)
            page, length = self._take(self.rows[-1]), keys.shape[2]
            self.keys[:, page, :, :, :length] = keys.mT
            self.values[:, page, :, :length] = values

    def grow(self, columns: np.ndarray) -> None:
        """Make room in each row for a token at its column."""
        for row, column in zip(self.rows, columns.tolist(), strict=True):
            if column == len(row) * self.page:
                self._take(row)

    def _take(self, row: list[int]) -> int:
        # A mask hides no score that is not a number, and unwritten memory may hold any.
        self.keys[:, self.used], self.values[:, self.used] = 0, 0
        row.append(self.used)
        self.used += 1
        return row[-1]

    def keep(self, rows: list[int]) -> None:
        """Drop all other rows. The last pages move into the gaps."""
        self.rows = [self.rows[row] for row in rows]
        self.used = sum(map(len, self.rows))
        gaps = set(range(self.used)).difference(*self.rows)
        for row in self.rows:
            for number, page in enumerate(row):
                if page >= self.used:
                    row[number] = gap = gaps.pop()
                    self.keys[:, gap], self.values[:, gap] = (
                        self.keys[:, page],
                        self.values[:, page],
                    )


class PagedAttention:
    """One step, in which each row's new token sees the trunk that all share and its own pages."""

    def __init__(
        self, decoder: Decoder, cache: PagedCache, trunk: torch.Tensor, columns: np.ndarray
    ) -> None:
        """`trunk` is [layer, 2, head, token, size], and `columns` count from its end."""
        self._decoder = decoder
        self._keys, self._values = cache.keys[:, : cache.used], cache.values[:, : cache.used]
        widest = max(map(len, cache.rows))
        # A short row repeats its last page here, which leaves its highest score the same.
        table = np.array([row + row[-1:] * (widest - len(row)) for row in cache.rows])
        owners, firsts = np.empty((2, cache.used), dtype=int)
        owners[table] = np.arange(len(table))[:, None]
        firsts[np.concatenate(cache.rows)] = [
            number * cache.page for row in cache.rows for number in range(len(row))
        ]
        self._table, self._owners = decoder.indices(table), decoder.indices(owners)
        self._pages = decoder.indices(table[:, -1])
        self._offsets = decoder.indices(columns % cache.page)
        self._trunk, length = trunk, trunk.shape[3]
        behind = (columns[owners] - firsts)[:, None] - np.arange(cache.page)
        self._masks: dict[int | None, tuple[torch.Tensor, int, torch.Tensor | None]] = {}
        for window in set(decoder.windows):
            reach = window or length + int(columns.max()) + 1
            own = decoder.bias((behind >= 0) & (behind < reach)).float()[:, None, None]
            oldest = length + columns - reach + 1
            first = int(np.clip(oldest.min(), 0, length))
            seen = np.arange(first, length) >= oldest[:, None]
            shared = None if seen.all() else decoder.bias(seen).float()[:, None, None]
            self._masks[window] = own, first, shared

    def __call__(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float
    ) -> torch.Tensor:
        decoder, owners = self._decoder, self._owners
        heads, group, size = decoder.cache_heads, decoder.group, decoder.head_size
        count = query.shape[1]
        keys, values = self._keys[layer], self._values[layer]
        keys[self._pages, :, :, self._offsets] = key.transpose(0, 1)
        values[self._pages, :, self._offsets] = value.transpose(0, 1)
        own_bias, first, shared_bias = self._masks[decoder.windows[layer]]
        trunk_keys, trunk_values = self._trunk[layer, :, :, first:]
        length = trunk_keys.shape[1]

        # Scores can reach tens of thousands, where 16 bits lose their differences or overflow.
        # They are in base 2, since exp() is many times slower than exp2() on a hidden score.
        query = query.transpose(0, 1).float().mul(scale * _LOG2_E).contiguous()
        query = query.view(count, heads, group, size)
        own = self._cap(query.index_select(0, owners) @ keys.float()).add_(own_bias)
        highest = own.amax(-1, keepdim=True)[self._table].amax(1)
        if length:
            by_head = query.transpose(0, 1).reshape(heads, -1, size) @ trunk_keys.float().mT
            shared = self._cap(by_head).view(heads, count, group, length).transpose(0, 1)
            if shared_bias is not None:
                shared.add_(shared_bias)
            highest = torch.maximum(highest, shared.amax(-1, keepdim=True))
            total = shared.sub_(highest).exp2_().sum(-1, keepdim=True)
        else:
            total = torch.zeros_like(highest)
        own.sub_(highest.index_select(0, owners)).exp2_()
        total = self._add_by_row(total, own.sum(-1, keepdim=True))

        mixed = own.div_(total.index_select(0, owners)).to(values.dtype) @ values
        if length:
            shared.div_(total)
            result = (by_head.to(values.dtype) @ trunk_values).view(heads, count, group, size)
            result = result.transpose(0, 1).float()
        else:
            result = torch.zeros_like(query)
        return self._add_by_row(result, mixed.float()).to(values.dtype).view(count, -1, size)

    def _cap(self, scores: torch.Tensor) -> torch.Tensor:
        cap = self._decoder.score_cap
        return soft_cap(scores, cap and cap * _LOG2_E)

    def _add_by_row(self, rows: torch.Tensor, pages: torch.Tensor) -> torch.Tensor:
        """On each device the operation that adds in a fixed order, so that a run repeats."""
        if rows.is_cuda:
            return rows.contiguous().index_put_((self._owners,), pages, accumulate=True)
        return rows.contiguous().index_add_(0, self._owners, pages)
