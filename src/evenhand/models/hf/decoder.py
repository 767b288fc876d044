"""A transformers model that uses our attention, through the public attention interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from evenhand.models.hf.architecture import find_caps, find_sliding_windows

Attend = Callable[[int, torch.Tensor, torch.Tensor, torch.Tensor, float], torch.Tensor]
"""Layer, query, key, value as [heads, tokens, size], and scale, to [tokens, heads, size]."""

_ATTENTION = "evenhand"


def _delegate(
    module: Any, query: Any, key: Any, value: Any, _mask: Any, *, attend: Attend, **settings: Any
) -> tuple[torch.Tensor, None]:
    scale = settings["scaling"]
    return attend(module.layer_idx, query[0], key[0], value[0], scale).unsqueeze(0), None


AttentionInterface.register(_ATTENTION, _delegate)


def soft_cap(values: torch.Tensor, cap: float | None) -> torch.Tensor:
    """Gemma 2 bends its scores and logits so that none passes a cap. This overwrites them."""
    return values if cap is None else values.div_(cap).tanh_().mul_(cap)


class Decoder:
    def __init__(self, network: Any) -> None:
        network.set_attn_implementation(_ATTENTION)
        config = network.config.get_text_config()
        self._body = network.base_model
        self._embeddings = network.get_input_embeddings().weight
        self.device: torch.device = self._embeddings.device
        self._output_layer = network.get_output_embeddings()
        self.score_cap, self._logit_cap = find_caps(network.config)
        self.windows = find_sliding_windows(config)
        self.vocabulary: int = config.vocab_size
        self.layers: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        heads = config.num_attention_heads
        self.cache_heads: int = getattr(config, "num_key_value_heads", None) or heads
        self.group: int = heads // self.cache_heads
        self.head_size: int = getattr(config, "head_dim", None) or self.width // heads
        values = 2 * self.layers * self.cache_heads * self.head_size
        self.bytes_per_token: int = values * self._embeddings.element_size()

    def zeros(self, *shape: int) -> torch.Tensor:
        return self._embeddings.new_zeros(shape)

    def empty(self, *shape: int) -> torch.Tensor:
        if self.device.type != "cpu":
            return self._embeddings.new_empty(shape)
        # NumPy asks the system for huge pages, which are faster to fill and to read at random.
        unwritten = np.empty(shape, f"i{self._embeddings.element_size()}")
        return torch.from_numpy(unwritten).view(self._embeddings.dtype)

    def indices(self, values: Sequence[int] | np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self.device)

    def bias(self, visible: np.ndarray) -> torch.Tensor:
        """A mask to add to attention scores."""
        hidden = torch.as_tensor(~visible, device=self.device)
        return self.zeros(*visible.shape).masked_fill_(hidden, -torch.inf)

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        return soft_cap(self._output_layer(states), self._logit_cap)

    def run(self, tokens: list[int], positions: list[int], attend: Attend) -> torch.Tensor:
        """The last hidden state of each token."""
        output = self._body(
            input_ids=self.indices(tokens)[None],
            position_ids=self.indices(positions)[None],
            use_cache=False,
            attend=attend,
        )
        return output.last_hidden_state[0]
