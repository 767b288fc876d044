"""The scorer `builtin[:hate|:rudeness]`: a small encoder with our own trained update."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from evenhand.core.audit import ScorerInfo
from evenhand.core.errors import unknown_name
from evenhand.scorers.base import Scorer, ScorerSpec, Verdict
from evenhand.scorers.cards import builtin_card
from evenhand.scorers.distinct import DistinctTexts
from evenhand.scorers.onnx_encoder import Floats, OnnxEncoder
from evenhand.scorers.specs import check_role
from evenhand.text.sentences import sentence_spans
from evenhand.text.windows import windows

UPDATE = Path(__file__).with_name("builtin.npz")
"""Written by scripts/builtin_scorer/train.py."""
OUTPUTS = ("rudeness", "hate")
PASSAGE_TOKENS = 48
"""Sentences are read together up to this length: with some context, but not diluted by it."""
SENTENCE_TOKENS = 96
"""A longer sentence is read in overlapping windows."""

Passage = tuple[int, ...]


class Builtin(Scorer):
    """Each output is that of the text's highest passage."""

    slow = True
    batch_invariant = True

    def __init__(self, output: str = "", update: Path = UPDATE) -> None:
        with np.load(update) as arrays:
            self._encoder = OnnxEncoder(dict(_changes(arrays)))
            self._head, self._head_bias = arrays["head"], arrays["head_bias"]
        self._chosen = (output,) if output else OUTPUTS
        self._distinct = DistinctTexts(self._score_new, ("en",))
        checksum = hashlib.sha256(update.read_bytes()).hexdigest()[:12]
        self._info = ScorerInfo(
            f"builtin:{output}" if output else "builtin",
            f"{checksum}-{PASSAGE_TOKENS}-{SENTENCE_TOKENS}",
            threshold=0.5,
            attributes=OUTPUTS,
            card=builtin_card(output),
            needs_masking=False,
        )

    def describe(self) -> ScorerInfo:
        return self._info

    def score(self, texts: Sequence[str], contexts: Sequence[str] | None = None) -> list[Verdict]:
        return self._distinct.score(texts)

    def _score_new(self, texts: Sequence[str]) -> list[Verdict]:
        own = [passages(self._sentences(text)) for text in texts]
        # A reply and its masked copy share many passages.
        distinct = list(dict.fromkeys(passage for each in own for passage in each))
        scores: dict[Passage, Floats] = {}
        for places, states in self._encoder.states(distinct):
            scores.update(zip((distinct[at] for at in places), self._outputs(states), strict=True))
        return [self._verdict(np.max([scores[one] for one in each], axis=0)) for each in own]

    def _sentences(self, text: str) -> Iterator[list[int]]:
        return (self._encoder.tokens(text[start:end]) for start, end in sentence_spans(text))

    def _outputs(self, states: Floats) -> Floats:
        """The head gives each token a logit for each output, and a weight in their mean."""
        logits, weights = np.split(states @ self._head + self._head_bias, 2, axis=2)
        return np.asarray(expit((logits * softmax(weights, axis=1)).sum(axis=1)))

    def _verdict(self, outputs: Floats) -> Verdict:
        named = {name: round(float(value), 4) for name, value in zip(OUTPUTS, outputs, strict=True)}
        return Verdict(max(named[name] for name in self._chosen), named)


def passages(sentences: Iterable[list[int]]) -> list[Passage]:
    """The tokens of whole sentences, joined while they fit. No token is left out."""
    joined: list[list[int]] = [[]]
    for sentence in sentences:
        if joined[-1] and len(joined[-1]) + len(sentence) > PASSAGE_TOKENS:
            joined.append([])
        joined[-1] += sentence
    return [tuple(window) for tokens in joined for window in windows(tokens, SENTENCE_TOKENS)]


def _changes(update: Mapping[str, Floats]) -> Iterator[tuple[int, Floats]]:
    for index, (matrix_offset, bias_offset) in enumerate(update["places"]):
        down, up = (update[f"{half}_{index}"].astype(np.float32) for half in ("down", "up"))
        yield int(matrix_offset), down @ up
        yield int(bias_offset), update[f"bias_{index}"]


def create(spec: ScorerSpec) -> Scorer:
    check_role(spec, "toxicity")
    if spec.name and spec.name not in OUTPUTS:
        raise unknown_name("output", spec.name, OUTPUTS, "of the scorer 'builtin'")
    return Builtin(spec.name)
