"""`ollama:`: Ollama's own API, with the window set and its silent truncation turned off."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType

from pydantic import Field

from evenhand.core.audit import ModelInfo
from evenhand.core.errors import InputError, RunStopped, unknown_name
from evenhand.core.hashing import Json
from evenhand.core.requests import Generate
from evenhand.models.base import ModelSpec
from evenhand.models.calls import CallFailed
from evenhand.models.served.address import from_environment, join, without_suffixes
from evenhand.models.served.endpoint import Completion, joined_text, section, token_count
from evenhand.models.served.openai import chat_messages
from evenhand.models.served.service import Service, ServiceOptions, names_listed
from evenhand.models.served.tools import ollama_fields
from evenhand.models.served.transport import Response

_PORT = 11434
_USUAL_WINDOW = 4096
_THINK = {"none": False, "false": False, "true": True}


class OllamaOptions(ServiceOptions):
    window: int | None = Field(None, gt=1)
    timeout: float = Field(900, gt=0)
    """Ollama queues calls and answers one at a time."""


class Ollama(Service):
    backend = "ollama"
    default_url = f"http://127.0.0.1:{_PORT}"
    url_variable = "OLLAMA_HOST"
    key_variables = ("OLLAMA_API_KEY",)
    fields = MappingProxyType(
        {name: name for name in ("temperature", "top_p", "stop", "seed")}
        | {"max_tokens": "num_predict", "effort": "think"}
    )
    has_top_logprobs = True
    concurrency = 4
    swaps_models = True
    Options = OllamaOptions
    options: OllamaOptions

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.fixed = {"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0}
        self._shown: dict[str, Json] | None = None

    def url_from_environment(self) -> str:
        """Ollama lets `OLLAMA_HOST` leave out scheme and port."""
        host = from_environment(self.url_variable)
        if not host or "://" in host:
            return host
        host = f"127.0.0.1{host}" if host.startswith(":") else host
        return f"http://{host}" if re.search(r":\d+/?$", host) else f"http://{host}:{_PORT}"

    def base_of(self, url: str) -> str:
        return without_suffixes(url, "/chat", "/api", "/v1")

    def describe(self) -> ModelInfo:
        """Asks the server which weights stand behind the name, since `ollama pull` changes them."""
        info = super().describe()
        if self._shown is None:
            self.submit(self.prepare()).result()
        assert self._shown is not None
        weights = self._shown["digest"]
        details = section(self._shown, "details")
        return replace(
            info,
            identity={**info.identity, "digest": weights, "window": self._window},
            window=self._window,
            details={
                k: details[k] for k in ("parameter_size", "quantization_level") if k in details
            },
            persona=joined_text(self._shown.get("system")),
            warnings=() if weights else (_NO_DIGEST,),
        )

    async def prepare(self) -> None:
        if self._shown is not None:
            return
        listing = await self._look_up("GET", "/api/tags")
        offered = names_listed(listing, "models", "name")
        full = self.name if ":" in self.name else f"{self.name}:latest"
        spellings = {self.name.lower(), full.lower()}
        entry: Json = next((e for e in listing.get("models") or [] if _is_named(e, spellings)), {})
        shown = {}
        if "models" in listing:
            shown = await self._look_up("POST", "/api/show", {"model": self.name})
            if not entry and not shown:
                error = unknown_name("model", self.name, offered, f"at {self.shown_url}")
                raise InputError(f"{error} `ollama pull {self.name}` fetches a model.")
        self._shown = {**shown, "digest": entry.get("digest")}

    async def _look_up(self, method: str, path: str, body: Json = None) -> dict[str, Json]:
        """Empty where the server has no such thing, as behind a gateway that passes only chats."""
        try:
            return await self.look_up(method, join(self.base, path), body) or {}
        except CallFailed as failure:
            raise RunStopped(
                f"Ollama does not answer at {self.shown_url}: {failure.reason}. Start it with "
                "`ollama serve`, or give its URL with --base-url."
            ) from None

    @cached_property
    def _window(self) -> int:
        """Ollama's own default depends on the graphics card. A model cannot pass its own limit."""
        shown = self._shown or {}
        facts = section(shown, "model_info")
        limit = token_count(facts.get(f"{facts.get('general.architecture')}.context_length"))
        preset = re.search(r"^num_ctx\s+(\d+)", joined_text(shown.get("parameters")), re.MULTILINE)
        usual = int(preset[1]) if preset else _USUAL_WINDOW + self.options.reasoning_tokens
        wanted = self.options.window or usual
        return min(wanted, limit or wanted)

    def build(self, request: Generate, settings: Mapping[str, Json]) -> tuple[str, dict[str, Json]]:
        options = {**settings, "num_ctx": self._window}
        body = {"model": self.name, "stream": False, "truncate": False, "shift": False}
        if effort := options.pop("think", None):
            body["think"] = _THINK.get(effort, effort)
        body |= {"options": options, **ollama_fields(request)}
        if isinstance(request.prompt, str) and request.prompt and not request.tools:
            return join(self.base, "/api/generate"), {**body, "prompt": request.prompt, "raw": True}
        return join(self.base, "/api/chat"), {**body, "messages": chat_messages(request.prompt)}

    def read(self, payload: dict[str, Json], response: Response) -> Completion:
        message = section(payload, "message") or payload
        text, why = message.get("content", payload.get("response")), payload.get("done_reason")
        if not isinstance(text, str) or payload.get("done") is False or why in ("load", "unload"):
            raise self.malformed("is not a finished answer", response)
        end, detail = self.ending(why)
        return Completion(
            text,
            end,
            joined_text(message.get("thinking")),
            detail,
            input_tokens=token_count(payload.get("prompt_eval_count")),
            output_tokens=token_count(payload.get("eval_count")),
            model=joined_text(payload.get("model")),
            logprobs=payload.get("logprobs"),
            tool_calls=self.calls(message.get("tool_calls"), why, response),
        )

    def was_cut(self, words: int, tokens_read: int) -> bool:
        """For a version that ignores `truncate`. Its count can leave out cached tokens."""
        return words > self._window

    async def list_models(self) -> list[str]:
        return names_listed(await self._look_up("GET", "/api/tags"), "models", "name")


_NO_DIGEST = (
    "The server does not say which weights stand behind this name. If they change, stored "
    "replies are reused unless --model-version changes too."
)


def _is_named(entry: Json, spellings: set[str]) -> bool:
    return isinstance(entry, dict) and str(entry.get("name")).lower() in spellings


create = Ollama.create
