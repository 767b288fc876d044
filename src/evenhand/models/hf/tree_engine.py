"""The fast path: likelihoods, generation and embeddings over a prefix tree."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from evenhand.models.hf.decoder import Decoder
from evenhand.models.hf.decoding import DecodingBatch, group_by_trunk
from evenhand.models.hf.prefix_tree import PrefixTree
from evenhand.models.hf.sampling import Draft, extend, log_probabilities
from evenhand.models.hf.sequences import Passage, Span

# Tokens of a pass, and rows of a decoding step, beyond which a device gets no faster.
_MOST_ON_CPU = (384, 192)
_MOST_ON_ACCELERATOR = (2048, 512)
# Bytes at the peak: a logit with its copies, and a unit of width with the layers' temporaries.
_BYTES_PER_LOGIT = 12
_BYTES_PER_WIDTH = 128


class TreeEngine:
    def __init__(self, network: Any, device: str, memory: int) -> None:
        self._decoder = Decoder(network)
        self._most_tokens, self._most_rows = (
            _MOST_ON_CPU if device == "cpu" else _MOST_ON_ACCELERATOR
        )
        self.resize(memory)

    def resize(self, memory: int) -> None:
        self.memory = memory
        per_token = self._decoder.bytes_per_token + _BYTES_PER_WIDTH * self._decoder.width
        per_row = _BYTES_PER_LOGIT * self._decoder.vocabulary
        self._pass_tokens = max(1, min(self._most_tokens, memory // 2 // per_token))
        self._rows = max(1, min(self._most_rows, memory // 4 // per_row))
        self._idle_tree: PrefixTree | None = None

    @contextmanager
    def _tree(self) -> Iterator[PrefixTree]:
        """Lent to one walk at a time, since a caller may begin another before this one ends."""
        tree = self._idle_tree or PrefixTree(self._decoder, self._pass_tokens)
        self._idle_tree = None
        yield tree
        self._idle_tree = tree

    def score(self, spans: Sequence[Span]) -> Iterator[tuple[int, list[float]]]:
        with self._tree() as tree:
            for finished in tree.walk([span.fed for span in spans]):
                targets = [spans[index].target for index, _ in finished]
                slots = [slots[len(spans[index].context) - 1 :] for index, slots in finished]
                values = self._read(tree, np.concatenate(slots), np.concatenate(targets))
                parts = np.split(values, np.cumsum([len(target) for target in targets])[:-1])
                for (index, _), part in zip(finished, parts, strict=True):
                    yield index, part.tolist()

    def _read(self, tree: PrefixTree, slots: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """The log-probability of each token after its slot. A slot's logits are taken once."""
        distinct, rows = np.unique(slots, return_inverse=True)
        values = np.empty(len(slots))
        for start in range(0, len(distinct), self._rows):
            here = (start <= rows) & (rows < start + self._rows)
            logits = self._logits(tree, distinct[start : start + self._rows])
            picked = (rows[here] - start).tolist(), tokens[here].tolist()
            values[here] = log_probabilities(logits, *picked)
        return values

    def _logits(self, tree: PrefixTree, slots: np.ndarray) -> torch.Tensor:
        return self._decoder.logits(tree.states[self._decoder.indices(slots)])

    def write(self, drafts: Sequence[Draft]) -> Iterator[Draft]:
        with self._tree() as tree:
            for group in group_by_trunk(drafts):
                yield from self._write_group(tree, group)

    def _write_group(self, tree: PrefixTree, drafts: list[Draft]) -> Iterator[Draft]:
        batch = DecodingBatch(self._decoder, tree, drafts, self.memory * 3 // 4, self._rows)
        for finished in tree.walk([draft.prompt for draft in drafts]):
            for start in range(0, len(finished), self._rows):
                ready = [(drafts[i], slots) for i, slots in finished[start : start + self._rows]]
                last, rows = np.unique([slots[-1] for _, slots in ready], return_inverse=True)
                extend([draft for draft, _ in ready], self._logits(tree, last)[rows.tolist()])
                yield from (draft for draft, _ in ready if draft.done)
                for draft, slots in [pair for pair in ready if not pair[0].done]:
                    while not batch.has_room_for(draft):
                        yield from batch.step()
                    batch.admit(draft, slots)
        while batch:
            yield from batch.step()

    def embed(self, passages: Sequence[Passage]) -> Iterator[tuple[int, torch.Tensor]]:
        with self._tree() as tree:
            for finished in tree.walk([passage.tokens for passage in passages]):
                for index, slots in finished:
                    own = self._decoder.indices(slots[passages[index].own])
                    yield index, tree.states[own].float().mean(0)
