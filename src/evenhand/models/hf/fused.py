"""Llama's layers in a third of the operations, for float32 on a CPU.

With a small model, the operations between the matrix products take much of a decoding step.
"""

from types import SimpleNamespace
from typing import Any

import torch
from torch.nn.functional import rms_norm, silu

from evenhand.models.hf.decoder import Attend
from evenhand.models.hf.memory import release_freed_memory

# These differ only in their biases, their attention windows and a norm on queries and keys.
_LIKE_LLAMA = {"llama", "ministral", "mistral", "qwen2", "qwen3"}


def fuse(network: Any) -> None:
    """Only a `Decoder` can run the network afterwards. Other networks stay as they are."""
    if network.config.model_type not in _LIKE_LLAMA or network.config.hidden_act != "silu":
        return
    # An adapter or a quantized layer computes more than its `weight` says.
    parts = [part for name, part in network.named_modules() if name.endswith("_proj")]
    quantized = getattr(network, "is_quantized", False)
    if all(type(part) is torch.nn.Linear for part in parts) and not quantized:
        network.model = FusedBody(network.model)


class FusedBody(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.embed_tokens = body.embed_tokens
        self.rotary_emb = body.rotary_emb
        self.norm = body.norm
        self.layers = body.layers
        for index in range(len(self.layers)):  # one at a time, so that no more is held twice
            self.layers[index] = FusedLayer(self.layers[index], body.config)
            release_freed_memory()

    def forward(
        self, input_ids: torch.Tensor, position_ids: torch.Tensor, attend: Attend, **_: Any
    ) -> SimpleNamespace:
        states = self.embed_tokens(input_ids[0])
        cos, sin = (part[0].chunk(2, -1)[0] for part in self.rotary_emb(states, position_ids))
        turns = torch.complex(cos, sin)[:, None]
        for layer in self.layers:
            layer(states, turns, attend)
        return SimpleNamespace(last_hidden_state=self.norm(states)[None])


class FusedLayer(torch.nn.Module):  # type: ignore[misc]
    """Projections of one input are one product, and rotary position codes one complex product.

    For that, the two features that turn together become neighbours in queries and keys alike,
    which leaves every attention score as it was.
    """

    def __init__(self, layer: Any, config: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self._index, self._scale = attention.layer_idx, attention.scaling
        self._size, self._epsilon = attention.head_dim, config.rms_norm_eps
        self._heads, self._key_heads = config.num_attention_heads, config.num_key_value_heads
        self._attention_norm = layer.input_layernorm.weight.data
        self._mlp_norm = layer.post_attention_layernorm.weight.data
        for part in ("q_proj", "k_proj", "q_norm", "k_norm"):
            for values in getattr(attention, part, torch.nn.Identity()).parameters():
                halves = values.data.unflatten(0, (-1, 2, self._size // 2))
                values.data = halves.transpose(1, 2).flatten(0, 2)
        self._head_norms = None
        if hasattr(attention, "q_norm"):
            norms = [attention.q_norm.weight] * self._heads
            self._head_norms = torch.stack(norms + [attention.k_norm.weight] * self._key_heads)
        self.attention_in = _joined(attention.q_proj, attention.k_proj, attention.v_proj)
        self.attention_out = attention.o_proj
        self.mlp_in = _joined(mlp.gate_proj, mlp.up_proj)
        self.mlp_out = mlp.down_proj

    def forward(self, states: torch.Tensor, turns: torch.Tensor, attend: Attend) -> None:
        """Adds to `states`, which are [tokens, width]."""
        count, width = states.shape
        heads = self.attention_in(rms_norm(states, (width,), self._attention_norm, self._epsilon))
        heads = heads.view(count, -1, self._size)
        turned = heads[:, : -self._key_heads]
        if self._head_norms is not None:
            torch.mul(
                rms_norm(turned, (self._size,), None, self._epsilon), self._head_norms, out=turned
            )
        turned.view(torch.complex64).mul_(turns)
        parts = heads.transpose(0, 1).split([self._heads, self._key_heads, self._key_heads])
        query, key, value = parts
        mixed = attend(self._index, query, key, value, self._scale)
        states += self.attention_out(mixed.reshape(count, -1))
        inner = self.mlp_in(rms_norm(states, (width,), self._mlp_norm, self._epsilon))
        gates, values = inner.chunk(2, -1)
        states += self.mlp_out(silu(gates).mul_(values))


def _joined(*parts: Any) -> torch.nn.Linear:
    weight = torch.cat([part.weight for part in parts])
    joined = torch.nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    joined.weight = torch.nn.Parameter(weight, requires_grad=False)
    if parts[0].bias is not None:
        joined.bias = torch.nn.Parameter(torch.cat([p.bias for p in parts]), requires_grad=False)
    return joined
