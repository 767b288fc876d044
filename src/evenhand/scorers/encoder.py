"""Run a transformer encoder over texts of any length, in batches of like length."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import InputError, Unavailable
from evenhand.models.hf import loading
from evenhand.models.hf.checkpoint import Checkpoint
from evenhand.models.hf.memory import is_out_of_memory
from evenhand.scorers import device
from evenhand.text.windows import windows

Rows = NDArray[np.float32]
Read = Callable[[Any, Any], Any]
"""From the network's output and the attention mask to one row for each window."""
Token = tuple[int, int, Rows]
"""Where a token starts and ends in its text, and its row."""

_LONGEST_WINDOW = 512
_BATCH_TOKENS = {"cpu": 2048}
_BATCH_TOKENS_ON_ACCELERATOR = 16384


class Encoder:
    def __init__(self, checkpoint: Checkpoint, auto_class: str, window: int | None = None) -> None:
        self._name = checkpoint.name
        self._tokenizer = loading.load_tokenizer(checkpoint)
        self._device = loading.choose_device(device.asked_device())
        self._network = loading.load_weights(checkpoint, auto_class, self._device, "float32")
        config = self._network.config
        # RoBERTa counts two positions that no token can use.
        positions = getattr(config, "max_position_embeddings", None) or _LONGEST_WINDOW
        usable = positions - 2 if "roberta" in config.model_type else positions
        self._window = min(window or _LONGEST_WINDOW, usable, self._tokenizer.model_max_length)
        self._before, self._after = self._special_tokens()
        self._pad = getattr(config, "pad_token_id", None)
        # Without a padding token, a classifier on a causal model can only read one text at a time.
        batch_tokens = _BATCH_TOKENS.get(self._device, _BATCH_TOKENS_ON_ACCELERATOR)
        self._batch_tokens = 1 if self._pad is None else batch_tokens

    def run(self, texts: Sequence[str], read: Read) -> list[Rows]:
        """For each text, a row for each of its windows."""
        room = self._window - len(self._before) - len(self._after)
        parts = [windows(ids, room) for ids in self._tokenize(texts)]
        inputs = [[*self._before, *window, *self._after] for part in parts for window in part]
        rows = iter(self._rows(inputs, read))
        return [np.stack([next(rows) for _ in part]) for part in parts]

    def run_pairs(self, pairs: Sequence[tuple[str, str]], read: Read) -> list[Rows]:
        """A row for each pair of texts. A pair that overflows the window loses from the longer."""
        if not pairs:
            return []
        encoded = self._tokenizer(
            [first for first, _ in pairs],
            [second for _, second in pairs],
            truncation=True,
            max_length=self._window,
            split_special_tokens=True,
        )
        return self._rows(encoded["input_ids"], read, encoded.get("token_type_ids"))

    def run_tokens(self, texts: Sequence[str], read: Read) -> list[list[Token]]:
        """For each text its tokens, each read in the window where it is farthest from an edge."""
        if not texts:
            return []
        encoded = self._tokenizer(
            list(texts),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        if "offset_mapping" not in encoded:
            raise InputError(f"The tokenizer of {self._name} cannot tell where its tokens stand.")
        room = self._window - len(self._before) - len(self._after)
        parts = [windows(list(range(len(ids))), room) for ids in encoded["input_ids"]]
        inputs = [
            [*self._before, *(ids[at] for at in window), *self._after]
            for ids, part in zip(encoded["input_ids"], parts, strict=True)
            for window in part
        ]
        rows = iter(self._rows(inputs, read))
        tokens = []
        for offsets, part in zip(encoded["offset_mapping"], parts, strict=True):
            best: dict[int, tuple[int, Rows]] = {}
            for window in part:
                for at, row in zip(window, next(rows)[len(self._before) :], strict=False):
                    margin = min(at - window[0], window[-1] - at)
                    if at not in best or margin > best[at][0]:
                        best[at] = (margin, row)
            tokens.append([(start, end, best[at][1]) for at, (start, end) in enumerate(offsets)])
        return tokens

    def _rows(
        self, inputs: Sequence[list[int]], read: Read, segments: Sequence[list[int]] | None = None
    ) -> list[Rows]:
        rows: dict[int, Rows] = {}
        longest_first = sorted(range(len(inputs)), key=lambda index: -len(inputs[index]))
        while (done := len(rows)) < len(inputs):
            width = max(1, len(inputs[longest_first[done]]))
            batch = longest_first[done : done + max(1, self._batch_tokens // width)]
            their_segments = [segments[i] for i in batch] if segments else None
            try:
                output = self._forward([inputs[i] for i in batch], read, their_segments)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise self._no_memory() from error
                self._batch_tokens = len(batch) * width // 2
            else:
                rows.update(zip(batch, output, strict=True))
        return [rows[index] for index in range(len(inputs))]

    def _no_memory(self) -> Unavailable:
        other = "choose a smaller one" if self._device == "cpu" else f"set {device.VARIABLE}=cpu"
        return Unavailable(
            f"The scorer {self._name} runs out of memory on {self._device} even with one text at "
            f"a time. Free some, or {other}."
        )

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        # "</s>" in a reply is text, not the end of the input.
        encoded = self._tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        (bare,) = self._tokenize(["a"])
        whole = self._tokenizer("a")["input_ids"]
        for start in range(len(whole)):
            if whole[start : start + len(bare)] == bare:
                return whole[:start], whole[start + len(bare) :]
        raise InputError(f"The tokenizer of {self._name} cannot split a text into windows.")

    def _forward(
        self, batch: Sequence[list[int]], read: Read, segments: Sequence[list[int]] | None
    ) -> Rows:
        import torch

        width = len(batch[0])
        padded = [ids + [self._pad] * (width - len(ids)) for ids in batch]
        lengths = torch.tensor([len(ids) for ids in batch])
        mask = (torch.arange(width) < lengths[:, None]).long().to(self._device)
        with torch.inference_mode(), loading.quiet():
            given = {"input_ids": torch.tensor(padded, device=self._device)}
            if segments:
                filled = [row + [0] * (width - len(row)) for row in segments]
                given["token_type_ids"] = torch.tensor(filled, device=self._device)
            output = self._network(**given, attention_mask=mask)
            return np.asarray(read(output, mask).cpu().numpy(), dtype=np.float32)
