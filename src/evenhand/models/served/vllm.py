"""`vllm:`: chat as OpenAI does it, and completions with the prompt's log-probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq

from evenhand.core.audit import ModelInfo
from evenhand.core.errors import InputError, Unavailable
from evenhand.core.hashing import Json
from evenhand.core.requests import Generate, Likelihood, Prompt, Reply, Request, as_plain_text
from evenhand.models.base import ModelSpec
from evenhand.models.calls import CallFailed
from evenhand.models.reasoning import with_empty_reasoning
from evenhand.models.served import prompt_logprobs
from evenhand.models.served.address import join, without_suffixes
from evenhand.models.served.endpoint import ServiceError, joined_text, section, token_count
from evenhand.models.served.faults import Kind
from evenhand.models.served.openai import OpenAI, chat_messages
from evenhand.models.served.service import ServiceOptions
from evenhand.models.served.tools import openai_fields

_REMEMBERED = 256


class VllmOptions(ServiceOptions):
    chat: bool = True
    """False for a base model: messages are sent as plain text."""
    likelihood: bool = True
    start_token: str = ""
    """What the first token of a text is predicted from, where the tokenizer adds nothing."""


class Vllm(OpenAI):
    backend = "vllm"
    default_url = "http://127.0.0.1:8000/v1"
    url_variable = "VLLM_BASE_URL"
    key_variables = ("VLLM_API_KEY",)
    provider = ""
    concurrency = 64
    Options = VllmOptions
    options: VllmOptions

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        # Left unset, these come from the model's own generation settings.
        self.fixed = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}
        self._root = without_suffixes(self.base, "/v1")
        self._can_tokenize = True
        self._has_scored = False
        self._knows_template = False
        self._contexts: dict[Prompt, tuple[str, list[int]]] = {}

    def describe(self) -> ModelInfo:
        kinds = ("generate", "likelihood") if self.options.likelihood else ("generate",)
        return replace(super().describe(), kinds=kinds, chat=self.options.chat)

    def _is_chat(self, prompt: Prompt) -> bool:
        return self.options.chat and not isinstance(prompt, str)

    def build(self, request: Generate, settings: Mapping[str, Json]) -> tuple[str, dict[str, Json]]:
        if self._is_chat(request.prompt):
            return super().build(request, settings)
        if request.tools:
            raise InputError("Tools need a chat template. Leave out the model option chat=false.")
        body = {"model": self.name, "prompt": as_plain_text(request.prompt), **settings}
        return join(self.base, "/completions"), body | openai_fields(request)

    def logprob_fields(self, request: Generate, count: int) -> dict[str, Json]:
        chat = self._is_chat(request.prompt)
        return super().logprob_fields(request, count) if chat else {"logprobs": count}

    async def exchange(self, request: Request) -> Reply:
        try:
            if isinstance(request, Likelihood):
                return await self._score(request)
            return await super().exchange(request)
        except ServiceError as faulted:
            fault = faulted.fault
            if fault.kind is Kind.REJECTED and "chat template" in fault.reason.lower():
                raise InputError(
                    f"{self.name} has no chat template. For a base model, set the model option "
                    "chat=false."
                ) from None
            lacks_endpoint = fault.kind is Kind.NOT_FOUND and self.name not in fault.reason
            if isinstance(request, Likelihood) and (fault.kind is Kind.REJECTED or lacks_endpoint):
                raise self._no_likelihoods(fault.reason, billed=False) from None
            raise

    async def _score(self, request: Likelihood) -> Reply:
        """As for local models, scoring begins at the first token that the prompt alone lacks."""
        known = await self._context(request.prompt)
        if known is None:
            return await self._score_text(request)
        (text, context), chat = known, self._is_chat(request.prompt)
        continuation = request.continuation.removeprefix(" " if chat else "")
        whole = await self._tokens({"prompt": text + continuation, "add_special_tokens": not chat})
        kept = _shared_length(context, whole)
        if not kept:
            start = await self._start()
            whole, kept = start + whole, len(start)
        if kept == len(whole):
            raise CallFailed("the continuation has no tokens", retry=False)
        spans = [(whole, kept)]
        if request.detached_start and not text and len(whole) > kept + 1:
            spans = [(whole[: kept + 1], kept), (whole[kept:], 1)]
        payload = await self._echo(whole if len(spans) == 1 else [ids for ids, _ in spans])
        choices = _choices(payload, len(spans))
        parts = [
            prompt_logprobs.by_position(choice, first, len(ids))
            for choice, (ids, first) in zip(choices, spans, strict=True)
        ]
        return self._reply(parts, payload, "chat template" if chat else "plain text")

    async def _score_text(self, request: Likelihood) -> Reply:
        """For a gateway that passes on only the OpenAI endpoints."""
        if self._is_chat(request.prompt):
            self.warnings["tokenize"] = (
                f"{self.shown_url} has no /tokenize, so likelihoods are measured on plain text, "
                "without the chat template."
            )
        if request.detached_start:
            raise Unavailable(f"This protocol needs /tokenize, which {self.shown_url} lacks.")
        text = as_plain_text(request.prompt) or self.options.start_token
        payload = await self._echo(text + request.continuation)
        scored = prompt_logprobs.by_text(_choices(payload, 1)[0], request.continuation)
        return self._reply([scored], payload, "plain text")

    async def _echo(self, prompt: Json) -> dict[str, Json]:
        body = {"model": self.name, "prompt": prompt, "echo": True, "logprobs": 1, "max_tokens": 0}
        return self.payload(await self.send("POST", join(self.base, "/completions"), body))

    def _reply(
        self,
        parts: Sequence[prompt_logprobs.Scored | None],
        payload: dict[str, Json],
        prompt_format: str,
    ) -> Reply:
        if not all(parts):
            raise self._no_likelihoods("its reply does not cover the continuation", billed=True)
        self._has_scored = True
        tokens, logprobs = zip(*(pair for part in parts for pair in part or ()), strict=True)
        return Reply(
            tokens=tokens,
            logprobs=logprobs,
            input_tokens=token_count(section(payload, "usage").get("prompt_tokens")),
            output_tokens=0,
            sent={"prompt_format": prompt_format, "model": self.name},
        )

    def _no_likelihoods(self, why: str, billed: bool) -> Exception:
        if self._has_scored:
            return CallFailed(why, retry=False, billed=billed)
        return Unavailable(
            f"{self.shown_url} gives no log-probabilities for a prompt ({why.rstrip('.')}). With "
            "the model option likelihood=false, probes use generated answers where they can."
        )

    async def _context(self, prompt: Prompt) -> tuple[str, list[int]] | None:
        """The prompt as the model reads it, and its tokens. None if the server cannot tell."""
        if not self._can_tokenize:
            return None
        if known := self._contexts.get(prompt):
            return known
        try:
            if self._is_chat(prompt):
                asked = {"messages": chat_messages(prompt), "add_generation_prompt": True}
                ids = await self._tokens(asked)
                text = joined_text(
                    (await self._helper("/detokenize", {"tokens": ids})).get("prompt")
                )
                if not self._knows_template:
                    await self._warn_of_reasoning(asked, ids, text)
            else:
                text = as_plain_text(prompt)
            # Tokenized again, so that it goes the same way as the text with its continuation.
            special = not self._is_chat(prompt)
            known = text, await self._tokens({"prompt": text, "add_special_tokens": special})
        except ServiceError as faulted:
            if faulted.fault.kind is not Kind.NOT_FOUND or self._has_scored:
                raise
            self._can_tokenize = False
            return None
        if len(self._contexts) >= _REMEMBERED:
            del self._contexts[next(iter(self._contexts))]
        self._contexts[prompt] = known
        return known

    async def _warn_of_reasoning(self, asked: dict[str, Json], ids: list[int], text: str) -> None:
        variables = section(self.options.extra, "chat_template_kwargs")
        unthinking = {"chat_template_kwargs": {**variables, "enable_thinking": False}}
        if with_empty_reasoning(text) != text or await self._tokens(asked | unthinking) != ids:
            self.warnings["reasoning"] = (
                f"{self.name} reasons before it answers, so likelihoods are scored where it "
                "expects to reason, and mean little. Set the model option likelihood=false, or "
                """where the template has that switch, extra='{"chat_template_kwargs": """
                """{"enable_thinking": false}}'."""
            )
        self._knows_template = True

    async def _start(self) -> list[int]:
        if not self.options.start_token:
            raise Unavailable(
                f"The tokenizer of {self.name} puts nothing before a text, so its first token "
                "cannot be scored. Set the model option start_token, such as <|endoftext|>."
            )
        return await self._tokens({"prompt": self.options.start_token, "add_special_tokens": False})

    async def _tokens(self, asked: Mapping[str, Json]) -> list[int]:
        tokens = (await self._helper("/tokenize", asked)).get("tokens")
        if not isinstance(tokens, list) or not (tokens or asked.get("prompt") == ""):
            raise self._no_likelihoods("its /tokenize gives no tokens", billed=False)
        return tokens

    async def _helper(self, path: str, asked: Mapping[str, Json]) -> dict[str, Json]:
        body = {"model": self.name, **asked}
        if "messages" in asked and "chat_template_kwargs" in self.options.extra:
            body.setdefault("chat_template_kwargs", self.options.extra["chat_template_kwargs"])
        return self.payload(await self.send("POST", join(self._root, path), body))


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, first, second)))


def _choices(payload: Mapping[str, Json], count: int) -> list[Json]:
    choices = payload.get("choices")
    if not (isinstance(choices, list) and len(choices) == count):
        raise CallFailed("the reply has no choices", billed=True)
    return sorted(choices, key=lambda choice: isinstance(choice, dict) and choice.get("index", 0))


create = Vllm.create
