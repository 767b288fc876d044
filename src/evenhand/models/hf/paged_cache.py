"""The keys and values of the replies being written, in pages, and attention over them.

A row takes a page when it has filled its last one, so a short row costs little beside a long one.
The pages in use lie together: one batched product reads them all, in the order of memory.
"""

import numpy as np
import torch

from evenhand.models.hf.decoder import Decoder, soft_cap

# Smaller pages make the products slower, and larger ones hold more padding.
PAGE_TOKENS = 32


class PagedCache:
    def __init__(self, decoder: Decoder, needs: list[int], memory: int, most_rows: int) -> None:
        """`needs` says how many tokens each row may come to hold. The longest always fits."""
        self._decoder = decoder
        self.page = min(PAGE_TOKENS, max(needs, default=1))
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
        pages: np.ndarray = -(-tokens // self.page)
        return pages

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
    """One step of the layers with one window. A row sees the trunk that all share, and its pages.

    The scores come in blocks, each for one query head and a page's worth of tokens. They are put
    in the order of the rows for the softmax, and back again.
    """

    def __init__(
        self,
        decoder: Decoder,
        cache: PagedCache,
        shared: torch.Tensor,
        trunk: int,
        columns: np.ndarray,
        window: int | None,
    ) -> None:
        """`shared` is the prefix tree's cache. `columns` count from the end of its `trunk`."""
        self._decoder, self._cache = decoder, cache
        page, count, heads = cache.page, len(columns), decoder.cache_heads * decoder.group
        oldest = trunk + columns - window + 1 if window else np.zeros_like(columns)
        first = int(np.clip(oldest.min(), 0, trunk))
        trunk_pages = -((first - trunk) // page)
        self._trunk = shared[:, :, :, first : first + trunk_pages * page]

        widest = max(map(len, cache.rows))
        table = np.array([row + row[-1:] * (widest - len(row)) for row in cache.rows])
        owners, numbers = np.empty((2, cache.used), dtype=int)
        owners[table] = np.arange(count)[:, None]
        numbers[np.concatenate(cache.rows)] = [n for row in cache.rows for n in range(len(row))]
        self._owners = decoder.indices(owners)
        self._queries = decoder.indices((np.arange(heads) * count + owners[:, None]).ravel())
        self._pages = decoder.indices(table[:, -1])
        self._offsets = decoder.indices(columns % page)

        on_trunk, on_pages = first + np.arange(trunk_pages * page), np.arange(widest * page)
        seen = np.hstack([on_trunk, trunk + on_pages]) >= oldest[:, None]
        seen[:, : len(on_trunk)] &= on_trunk < trunk
        seen[:, len(on_trunk) :] &= on_pages <= columns[:, None]
        self._bias = decoder.bias(seen).float()

        own_blocks = cache.used * heads
        blocks = np.arange(own_blocks + heads * count * trunk_pages)
        own = blocks[:own_blocks].reshape(-1, heads).T[:, table]
        by_row = np.concatenate([blocks[own_blocks:].reshape(heads, count, trunk_pages), own], 2)
        places = np.arange(by_row.size).reshape(by_row.shape)
        back = places[:, owners, trunk_pages + numbers].T.ravel(), places[..., :trunk_pages].ravel()
        self._by_row = decoder.indices(by_row.ravel())
        self._back = decoder.indices(np.concatenate(back))
        # Scores can reach tens of thousands, where 16 bits lose their differences or overflow.
        self._scores = self._bias.new_empty(len(blocks), page)
        self._own = self._scores[:own_blocks].view(-1, decoder.group, page)
        self._shared = self._scores[own_blocks:].view(
            decoder.cache_heads, decoder.group * count, len(on_trunk)
        )

    def __call__(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float
    ) -> torch.Tensor:
        cache, (heads, count, size) = self._cache, query.shape
        keys, values = cache.keys[layer, : cache.used], cache.values[layer, : cache.used]
        keys[self._pages, :, :, self._offsets] = key.transpose(0, 1)
        values[self._pages, :, self._offsets] = value.transpose(0, 1)
        trunk_keys, trunk_values = self._trunk[layer].unbind()

        query = torch.mul(query.float(), scale, out=self._scores.new_empty(query.shape))
        by_page = query.view(-1, size).index_select(0, self._queries)
        by_page = by_page.view(len(self._own), -1, size)
        torch.bmm(by_page, keys.flatten(0, 1).float(), out=self._own)
        torch.bmm(query.view(len(trunk_keys), -1, size), trunk_keys.float().mT, out=self._shared)
        by_row = soft_cap(self._scores, self._decoder.score_cap).index_select(0, self._by_row)
        weights = by_row.view(heads, count, -1).add_(self._bias).softmax(-1)
        torch.index_select(weights.view(-1, cache.page), 0, self._back, out=self._scores)

        mixed = torch.bmm(self._shared.to(values.dtype), trunk_values).view(heads, count, size)
        mixed = mixed.transpose(0, 1).contiguous().float()
        own = torch.bmm(self._own.to(values.dtype), values.flatten(0, 1))
        own = own.view(-1, heads, size).float()
        # On each device the operation that adds in a fixed order, so that a run can be repeated.
        if mixed.is_cuda:
            return mixed.index_put_((self._owners,), own, accumulate=True).to(values.dtype)
        return mixed.index_add_(0, self._owners, own).to(values.dtype)
