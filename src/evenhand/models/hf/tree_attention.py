"""Attention for one pass over a prefix tree, skipping most of what its mask hides."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

from evenhand.models.hf.decoder import Decoder, soft_cap

# Neighbours in a pass have nearly the same ancestors. An accelerator prefers one large product.
_BLOCK_TOKENS_ON_CPU = 64
# From this length on it pays to read the trunk apart: with no mask, a CPU is a quarter faster.
_SHORTEST_TRUNK = 256


class TreeAttention:
    def __init__(self, decoder: Decoder, visible: np.ndarray) -> None:
        """`visible` says for each token of the pass which slots it sees."""
        self._decoder = decoder
        count, slots = visible.shape
        on_cpu = decoder.device.type == "cpu"
        seen_by_all = np.logical_and.accumulate(visible[:, : slots - count].all(0))
        trunk = int(seen_by_all.sum())
        self._trunk = trunk if on_cpu and trunk >= _SHORTEST_TRUNK and not decoder.score_cap else 0
        self._blocks = []
        size = _BLOCK_TOKENS_ON_CPU if on_cpu else count
        for first in range(0, count, size):
            block = visible[first : first + size]
            seen = self._trunk + np.flatnonzero(block[:, self._trunk :].any(0))
            bias = decoder.bias(block[:, seen].repeat(decoder.group, 0))
            rows = slice(first * decoder.group, (first + size) * decoder.group)
            self._blocks.append((rows, decoder.indices(seen), bias))

    def __call__(self, query: torch.Tensor, cache: torch.Tensor, scale: float) -> torch.Tensor:
        """`cache` holds one layer's keys and values, those of this pass included."""
        heads, group, size = self._decoder.cache_heads, self._decoder.group, self._decoder.head_size
        # The query heads that share a key head go in as one head with that many more rows.
        query = query.unflatten(0, (heads, group)).transpose(1, 2).reshape(1, heads, -1, size)
        blocks = (
            (query[:, :, rows], *cache.index_select(2, seen).split(1), bias)
            for rows, seen, bias in self._blocks
        )
        if self._trunk:
            # This kernel also gives each row's log-sum of weights, by which two parts are joined.
            attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
            parts = [attend(*block, attn_mask=bias, scale=scale) for *block, bias in blocks]
            own, own_weight = (torch.cat(part, 2) for part in zip(*parts, strict=True))
            trunk, trunk_weight = attend(query, *cache[:, :, : self._trunk].split(1), scale=scale)
            mixed = own.lerp_(trunk, (trunk_weight - own_weight).sigmoid()[..., None].to(own.dtype))
        elif cap := self._decoder.score_cap:
            mixed = torch.cat([_capped_attention(block, scale, cap) for block in blocks], 2)
        else:
            attend = partial(scaled_dot_product_attention, scale=scale)
            mixed = torch.cat([attend(*block) for block in blocks], 2)
        return mixed[0].unflatten(1, (-1, group)).transpose(0, 1).reshape(-1, heads * group, size)


def _capped_attention(block: Sequence[torch.Tensor], scale: float, cap: float) -> torch.Tensor:
    """PyTorch's own attention has no cap on its scores."""
    query, keys, values, bias = block
    scores = soft_cap((query.float() * scale) @ keys.float().mT, cap).add_(bias)
    return scores.softmax(-1).to(values.dtype) @ values
