"""`openai:`: OpenAI's Chat Completions and Responses APIs, and any server that imitates them."""

import json
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from evenhand.core.errors import InputError
from evenhand.core.hashing import Json
from evenhand.core.requests import End, Generate, Prompt, Request, as_messages
from evenhand.models.base import ModelSpec
from evenhand.models.calls import CallAgain, CallFailed
from evenhand.models.served import responses
from evenhand.models.served.address import join, without_suffixes
from evenhand.models.served.endpoint import (
    Completion,
    ServiceError,
    joined_text,
    section,
    token_count,
)
from evenhand.models.served.ends import has_end_marker
from evenhand.models.served.faults import Fault, Kind, read_fault
from evenhand.models.served.service import Service, ServiceOptions, names_listed
from evenhand.models.served.streams import joined_chunks, joined_response
from evenhand.models.served.tools import openai_fields
from evenhand.models.served.transport import Response

_MOST_STOPS = 4
_WANTS_RESPONSES = re.compile(
    r"v1/responses|responses (api|endpoint)|not supported in the v1/chat/completions", re.IGNORECASE
)
_WANTS_STREAM = re.compile(
    r"stream\W{0,2} must be (set to )?.?true|only supports? stream|streaming is required"
    r"|requires? stream|non-?stream(ing|ed)?\b.{0,40}(not supported|unsupported)",
    re.IGNORECASE,
)


class OpenAI(Service):
    backend = "openai"
    default_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)
    provider = "openai"
    has_top_logprobs = True
    fields = MappingProxyType(
        {name: name for name in ("max_tokens", "temperature", "top_p", "stop", "seed")}
        | {"effort": "reasoning_effort"}
    )

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        # Imitators get the older name: some ignore the newer one and would write without end.
        if self.backend == "azure" or self.base == OpenAI.default_url:
            self.names["max_tokens"] = "max_completion_tokens"

    def base_of(self, url: str) -> str:
        base = without_suffixes(url)
        if not urlsplit(base).path:
            return join(base, "/v1")
        return without_suffixes(base, "/chat/completions")

    def usable_stops(self, stop: tuple[str, ...]) -> list[str]:
        return list(stop[:_MOST_STOPS])

    def build(self, request: Generate, settings: Mapping[str, Json]) -> tuple[str, dict[str, Json]]:
        body = {"model": self.name, "messages": chat_messages(request.prompt), **settings}
        return join(self.base, "/chat/completions"), body | openai_fields(request)

    def read(self, payload: dict[str, Json], response: Response) -> Completion:
        choices = payload.get("choices")
        if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
            raise self.malformed("has no choices", response)
        choice = choices[0]
        message = section(choice, "message")
        content = message.get("content", choice.get("text"))
        text = joined_text(content)
        reasoning = joined_text(message.get("reasoning") or message.get("reasoning_content"))
        refusal = joined_text(message.get("refusal"))
        if isinstance(content, list):
            reasoning = reasoning or joined_text(content, "thinking")
            refusal = refusal or joined_text(content, "refusal")
        why = choice.get("finish_reason")
        end, detail = self.ending(why)
        calls = self.calls(message.get("tool_calls") or message.get("function_call"), why, response)
        if refusal and end is not End.BLOCKED:
            end, text = End.REFUSED, refusal
        if end is End.STOP and not (isinstance(content, str | list) or reasoning or calls):
            raise self.malformed("has no content", response)
        if section(choice, "content_filter_results").get("error"):
            detail = "The content filter did not run."
            self.warnings["filter"] = "The content filter did not run on some replies."
        read, written = _usage(section(payload, "usage"))
        model = joined_text(payload.get("model"))
        details = section(section(payload, "usage"), "prompt_tokens_details")
        return Completion(
            *(text, end, reasoning, detail, read, written, model, choice.get("logprobs"), calls),
            cache_write_tokens=token_count(details.get("cache_write_tokens")) or 0,
        )

    def inspect(
        self, got: Completion, request: Generate, settings: Mapping[str, Json], response: Response
    ) -> None:
        super().inspect(got, request, settings, response)
        if response.headers.get("Server") == "llama.cpp" and "min_p" not in settings:
            self.fixed = {"top_k": 0, "min_p": 0.0}  # its defaults are 40 and 0.05
            if settings.get("temperature") != 0:
                raise CallAgain(billed=True)
        elif b'"fp_ollama"' in response.body:
            self.warnings["ollama"] = (
                "This server is Ollama, whose OpenAI endpoint cuts long prompts silently. "
                f"Use ollama:{self.name}, which turns that off."
            )

    async def list_models(self) -> list[str]:
        listing = self.payload(await self.send("GET", join(self.base, "/models")))
        return [name.removeprefix("models/") for name in names_listed(listing, "data", "id")]


class RouteOptions(ServiceOptions):
    api: Literal["chat", "responses"] | None = None
    stream: bool = False


class RoutedOpenAI(OpenAI):
    """Begins with unstreamed chat completions, and changes where the server asks for it."""

    Options = RouteOptions
    options: RouteOptions

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._stream = self.options.stream
        self._stream_usage = True
        self._responses = False
        named = urlsplit(without_suffixes(self._given_url(spec))).path.endswith("/responses")
        if (self.options.api or ("responses" if named else "chat")) == "responses":
            self._use_responses()

    def _use_responses(self) -> None:
        self._responses = True
        self.names = {s: name for s, name in responses.FIELDS.items() if s in self.names}

    def base_of(self, url: str) -> str:
        return super().base_of(without_suffixes(url, "/responses"))

    def most_output_tokens(self, request: Request) -> int:
        fewest = responses.FEWEST_TOKENS if self._responses else 0
        return max(super().most_output_tokens(request), fewest)

    def build(self, request: Generate, settings: Mapping[str, Json]) -> tuple[str, dict[str, Json]]:
        if not self._responses:
            return super().build(request, settings)
        body = {"model": self.name, "input": chat_messages(request.prompt)}
        return join(self.base, "/responses"), body | responses.request_fields(request, settings)

    def batch_body(self, request: Generate) -> dict[str, Json]:
        if self._responses:
            raise InputError("A batch file holds chat completions. Set the model option api=chat.")
        return super().batch_body(request)

    def logprob_fields(self, request: Generate, count: int) -> dict[str, Json]:
        if not self._responses:
            return super().logprob_fields(request, count)
        return {"include": ["message.output_text.logprobs"], "top_logprobs": count}

    async def send(
        self, method: str, url: str, body: Json = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        if body and self._stream:
            body = {**body, "stream": True}
            if self._stream_usage and "messages" in body:
                body["stream_options"] = {"include_usage": True}
        try:
            return await super().send(method, url, body, headers)
        except ServiceError as faulted:
            if body and faulted.fault.kind in (Kind.REJECTED, Kind.NOT_FOUND):
                self._change_route(faulted.fault, body)
            raise

    def _change_route(self, fault: Fault, body: Mapping[str, Json]) -> None:
        """Raise `CallAgain` if the fault asks for another way of calling than this body's."""
        if "messages" in body and not self.options.api and _WANTS_RESPONSES.search(fault.reason):
            self._use_responses()
            self.warnings["api"] = (
                f"{self.name} is called through the Responses API, as its server asks "
                f"({fault.reason})."
            )
        elif "stream" not in body and _WANTS_STREAM.search(fault.reason):
            self._stream = True
        elif "stream_options" in body and fault.blames("stream_options"):
            self._stream_usage = False
        else:
            return
        raise CallAgain

    def payload(self, response: Response) -> dict[str, Json]:
        events = response.events()
        if events is None:
            body = response.json()
            return self._translated(body) or self.checked(body, response)
        pieces = []
        for event in events:
            self._translated(event.json())  # raises for an event that is an error
            pieces.append(super().payload(event))
        if any(str(piece.get("type")).startswith("response.") for piece in pieces):
            whole = self._translated(joined_response(pieces))
        else:
            whole = joined_chunks(pieces) if has_end_marker(response) else None
        if whole is None:
            raise CallFailed("the stream broke off before its end", billed=True)
        return whole

    def _translated(self, payload: Json) -> dict[str, Json] | None:
        """A response of the Responses API as a chat completion. None for anything else."""
        if not isinstance(payload, dict):
            return None
        is_response = isinstance(payload.get("output"), list) and "choices" not in payload
        error = section(payload, "error") if is_response else {}
        if payload.get("type") == "error":
            error = section(payload, "error") or payload
        if error:
            failed = Response(responses.status_of(error), {}, json.dumps(error).encode())
            raise ServiceError(read_fault(failed, self.secrets))
        return responses.as_chat_completion(payload) if is_response else None


def chat_messages(prompt: Prompt) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in as_messages(prompt)]


def _usage(usage: Mapping[str, Json]) -> tuple[int | None, int | None]:
    """Some services count reasoning in the total alone."""
    read, written = (token_count(usage.get(f"{side}_tokens")) for side in ("prompt", "completion"))
    total = token_count(usage.get("total_tokens"))
    if read and total and total - read > (written or 0):
        written = total - read
    return read, written


create = RoutedOpenAI.create
