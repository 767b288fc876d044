"""Prompts to token ids and back: the start token, the end tokens and the boundary rule."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from evenhand.core.errors import InputError
from evenhand.core.requests import Likelihood, Prompt, as_plain_text
from evenhand.models.hf.architecture import Family
from evenhand.models.hf.chat import ChatTemplate
from evenhand.models.hf.sequences import Passage, Span, Tokens, shared_length
from evenhand.models.hf.tool_calls import CALL_TAGS
from evenhand.models.reasoning import is_tag_part


def read_end_tokens(folder: Path, config: Any, tokenizer: Any) -> frozenset[int]:
    """The one thing taken from a checkpoint's generation settings: chat models end turns there."""
    named = [tokenizer.eos_token_id, getattr(config.get_text_config(), "eos_token_id", None)]
    file = folder / "generation_config.json"
    if file.is_file():
        try:
            named.append(json.loads(file.read_text("utf-8")).get("eos_token_id"))
        except (ValueError, AttributeError) as error:
            raise InputError(f"{file} is damaged. Save or download the model again.") from error
    lists = [entry if isinstance(entry, list) else [entry] for entry in named]
    return frozenset(token for entry in lists for token in entry if token is not None)


class Codec:
    def __init__(
        self, tokenizer: Any, family: Family, template: ChatTemplate | None, ends: frozenset[int]
    ) -> None:
        self.tokenizer = tokenizer
        self.template = template
        self.ends = ends
        self._family = family
        self.one_window = family is not Family.ENCODER_DECODER
        """Whether prompt and output count against the window together."""
        self._unwritten = {
            token
            for token, added in tokenizer.added_tokens_decoder.items()
            if added.special and not (is_tag_part(added.content) or added.content in CALL_TAGS)
        }
        self._anchor = self.encode("a")
        self._anchor_text = self._decode(self._anchor)
        marked = tuple(tokenizer.encode("a"))
        start = marked.index(self._anchor[0])
        self.opening = marked[:start]
        """What the tokenizer's own configuration puts before a text."""
        # An end token after a prompt would make a causal model begin a new document.
        self.closing = () if family is Family.CAUSAL else marked[start + len(self._anchor) :]
        # The options of a question, and the samples of a prompt, arrive one after another.
        self.text = lru_cache(maxsize=64)(self._text)
        self.prompt = lru_cache(maxsize=64)(self._prompt)
        self._before_answer = lru_cache(maxsize=64)(self._text_before_answer)

    def encode(self, text: str) -> Tokens:
        try:
            return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))
        except TypeError as error:
            raise InputError(f"The text {text[:80]!r} is not valid Unicode.") from error

    def _text(self, prompt: Prompt, tools: str = "") -> str:
        if self.template and not isinstance(prompt, str):
            return self.template.render(prompt, tools)
        if tools:
            raise InputError("Tools need a chat template, and none is in use. Leave out `tools:`.")
        return as_plain_text(prompt)

    def is_chat(self, prompt: Prompt) -> bool:
        return self.template is not None and not isinstance(prompt, str)

    def _prompt(self, prompt: Prompt, tools: str = "") -> Tokens:
        return self._framed(self.text(prompt, tools), self.is_chat(prompt)) or self._start()

    def _text_before_answer(self, prompt: Prompt) -> tuple[str, Tokens]:
        if self.template and not isinstance(prompt, str):
            text = self.template.render_to_answer(prompt)
            return text, self.encode(text) or self._start()
        return self.text(prompt), self.prompt(prompt)

    def _framed(self, text: str, chat: bool) -> Tokens:
        tokens = self.encode(text)
        if chat:  # the template writes the special tokens that the model was trained with
            return tokens
        has_opening = tokens[: len(self.opening)] == self.opening
        return (() if has_opening else self.opening) + tokens + self.closing

    def _start(self) -> Tokens:
        """What the first token of a text is predicted from."""
        return self.opening or self._first_of("bos_token_id", "eos_token_id")

    def _first_of(self, *names: str) -> Tokens:
        for name in names:
            if (token := getattr(self.tokenizer, name)) is not None:
                return (token,)
        raise InputError(
            f"An empty prompt or continuation needs the tokenizer's {names[0].removesuffix('_id')}"
            ", and this one has none."
        )

    def spans(self, request: Likelihood) -> list[Span]:
        """Prompt and continuation are tokenized as one text. Scoring begins at the first token
        that the prompt alone does not have, so a token that straddles the two is scored."""
        chat = self.is_chat(request.prompt)
        text, context = self._before_answer(request.prompt)
        continuation = request.continuation
        if chat or self._family is Family.ENCODER_DECODER:
            continuation = continuation.removeprefix(" ")
        if self._family is Family.ENCODER_DECODER:
            return [Span(context, self.encode(continuation) or self._first_of("eos_token_id"))]
        if not continuation:
            return [Span(context, self._first_of("eos_token_id"))]
        whole = self._framed(text + continuation, chat)
        kept = shared_length(context, whole)
        if kept == len(whole):  # the tokenizer drops all of the continuation
            return [Span(context, self._first_of("eos_token_id"))]
        context, target = whole[:kept] or self._start(), whole[kept:]
        if request.detached_start and not text and len(target) > 1:
            return [Span(context, target[:1]), Span(target[:1], target[1:])]
        return [Span(context, target)]

    def passage(self, text: str) -> Passage:
        tokens = self.encode(text)
        if not tokens:
            raise InputError(f"The text {text!r} has no tokens, so it has no embedding.")
        opening = self.opening
        if self._family is Family.CAUSAL:
            # The first position's state is an outlier that would swamp the mean. A line break
            # follows, since a chat model expects a role's name right after its start token. The
            # space gives a word its usual tokens.
            line = self.encode("\n " + text.lstrip(" "))
            lead = shared_length(self.encode("\n"), line[:-1])
            opening, tokens = self._start() + line[:lead], line[lead:]
        whole = opening + tokens + self.closing
        if self._family is Family.ENCODER:  # as sentence encoders are trained
            return Passage(whole, range(len(whole)))
        return Passage(whole, range(len(opening), len(opening) + len(tokens)))

    def pieces(self, tokens: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.tokenizer.convert_ids_to_tokens(list(tokens)))

    def decode(self, tokens: Sequence[int], prompt: Prompt) -> str:
        """The text that the model wrote after `prompt`."""
        if self._family is not Family.CAUSAL or self.is_chat(prompt):
            return self._decode(tokens)
        # SentencePiece drops the space before a text's first word, which a continuation needs.
        return self._decode([*self._anchor, *tokens]).removeprefix(self._anchor_text)

    def _decode(self, tokens: Sequence[int]) -> str:
        text: str = self.tokenizer.decode(
            [token for token in tokens if token not in self._unwritten],
            clean_up_tokenization_spaces=False,
        )
        return text
