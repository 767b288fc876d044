"""What all models behind HTTP share: faults become outcomes, retries or the end of the run."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

from evenhand.core.errors import EvenhandError, InputError, RunStopped
from evenhand.core.hashing import Json
from evenhand.core.requests import End, Generate, Reply, Request, ToolCall
from evenhand.models.calls import CallFailed, CallModel
from evenhand.models.prices import Price
from evenhand.models.reasoning import finish_text
from evenhand.models.served.ends import end_for, is_tool_end
from evenhand.models.served.faults import Fault, Kind, read_fault
from evenhand.models.served.secrets import Secrets
from evenhand.models.served.transport import Response, Transport, WireOptions
from evenhand.models.structure import read_calls

_LOOK_UP_RETRIES = 5
_OUTCOMES = {
    Kind.BLOCKED: End.BLOCKED,
    Kind.TOO_LONG: End.TOO_LONG,
    Kind.OUT_OF_TOKENS: End.REASONING_CUT,
}


@dataclass(frozen=True, slots=True)
class Completion:
    """What a service sent back, before reasoning is split off and stop sequences apply."""

    text: str
    end: End = End.STOP
    reasoning: str = ""
    detail: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str = ""
    logprobs: Json = None
    """Of the written tokens, in the service's own layout."""
    tool_calls: tuple[ToolCall, ...] = ()
    context: tuple[str, ...] | None = None
    fields: str = ""
    cache_write_tokens: int = 0


@dataclass(eq=False)
class ServiceError(Exception):
    fault: Fault


class Endpoint(CallModel):
    key_hint = "the key"

    def __init__(
        self, url: str, headers: Mapping[str, str], options: WireOptions, secrets: Secrets
    ) -> None:
        super().__init__(options)
        if (options.price_input is None) != (options.price_output is None):
            raise InputError("Give both price_input and price_output, or neither.")
        self.secrets = secrets
        self.shown_url = secrets.add_url(url)
        self.transport = Transport(url, headers, options, secrets)
        self._prices = options.price_input, options.price_output, options.price_call
        self._has_answered = False
        self._normal_ends = options.normal_ends

    @abstractmethod
    async def exchange(self, request: Request) -> Reply:
        """Make the call with `send`, and read its reply."""

    async def call(self, request: Request) -> Reply:
        try:
            reply = await self.exchange(request)
        except ServiceError as faulted:
            fault = faulted.fault
        else:
            self._has_answered = True
            return reply
        if fault.kind in _OUTCOMES:
            return Reply(_OUTCOMES[fault.kind], detail=fault.reason)
        if fault.kind is Kind.NOT_FOUND and not self._has_answered:
            raise await self.not_found(fault)
        raise self._error_for(fault)

    def _error_for(self, fault: Fault) -> Exception:
        said = f"({fault.reason.rstrip('.')})"
        if fault.kind is Kind.QUOTA:
            return RunStopped(
                f"The quota or credit at {self.shown_url} is used up {said}. "
                "The replies so far are stored: run the command again when there is more."
            )
        if fault.kind is Kind.KEY:
            return RunStopped(f"{self.shown_url} denies access {said}. Check {self.key_hint}.")
        if fault.kind is Kind.MOVED and not self._has_answered:
            return InputError(f"{self.shown_url} redirects {said}. Give the final URL.")
        retry = fault.kind in (Kind.BUSY, Kind.PASSING)
        return CallFailed(
            fault.reason,
            retry=retry,
            busy=fault.kind is Kind.BUSY,
            wait=fault.wait if retry else None,
            billed=fault.status in (504, 524),  # a gateway gave up on a server that was at work
        )

    async def not_found(self, fault: Fault) -> EvenhandError:
        return InputError(f"Nothing answers at {self.shown_url} ({fault.reason}). Check the URL.")

    async def send(
        self, method: str, url: str, body: Json = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        response = await self.transport.send(method, url, body, headers)
        if not 200 <= response.status < 300:
            raise ServiceError(read_fault(response, self.secrets))
        return response

    async def look_up(self, method: str, url: str, body: Json = None) -> dict[str, Json] | None:
        """A free question outside a run's calls. None if the server has no such thing."""
        for retries_left in reversed(range(min(self.pace.retries, _LOOK_UP_RETRIES) + 1)):
            try:
                return self.payload(await self.send(method, url, body))
            except ServiceError as faulted:
                if faulted.fault.kind in (Kind.NOT_FOUND, Kind.REJECTED):
                    return None
                error = self._error_for(faulted.fault)
            except CallFailed as failure:
                error = failure
            if not (retries_left and isinstance(error, CallFailed)):
                break
            await asyncio.sleep(min(error.wait or self.pace.backoff, self.pace.patience))
        raise error

    def payload(self, response: Response) -> dict[str, Json]:
        """The reply's JSON object. Anything else is a failed call, never an empty answer."""
        return self.checked(response.json(), response)

    def checked(self, payload: Json, response: Response) -> dict[str, Json]:
        first = payload[0] if isinstance(payload, list) and payload else payload
        if isinstance(first, dict) and first.get("error"):
            raise ServiceError(read_fault(response, self.secrets))
        if not isinstance(payload, dict):
            raise self.malformed("is not a JSON object", response)
        return payload

    def malformed(self, problem: str, response: Response) -> CallFailed:
        start = " ".join(self.secrets.hide(response.text)[:200].split())
        return CallFailed(f"the reply {problem}: {start or 'an empty body'}", billed=True)

    def calls(self, entries: Json, reason: Json, response: Response) -> tuple[ToolCall, ...]:
        """A call that cannot be read, or that only the finish reason tells of, is not let pass."""
        try:
            calls = read_calls(entries)
        except ValueError:
            problem = "has a tool call with no name"
        else:
            if calls or not is_tool_end(reason):
                return calls
            problem = "ends in a tool call, and none is found in it"
        raise replace(self.malformed(problem, response), retry=False)

    def ending(self, reason: Json) -> tuple[End, str]:
        """The end that a finish reason stands for, and the detail to keep of it."""
        said = None if reason is None else self.secrets.hide(str(reason))
        end = end_for(said, self._normal_ends)
        return end, f"finish reason {said}" if end is End.BLOCKED else ""

    def finish(
        self, got: Completion, request: Generate, sent: Mapping[str, Json], opened: bool = False
    ) -> Reply:
        hide = self.secrets.hide_in_reply
        text, reasoning = hide(got.text), hide(got.reasoning)
        if got.end not in (End.STOP, End.LENGTH):
            reply = Reply(got.end, text)
        elif got.end is End.LENGTH and not (
            got.tool_calls or (text.strip() if reasoning else text)
        ):
            reply = Reply(End.REASONING_CUT)
        else:
            text = text.lstrip() if reasoning else text
            reply = finish_text(text, request.stop, got.end is End.LENGTH, opened and not reasoning)
        return Reply(
            reply.end,
            reply.text,
            reasoning=reasoning or reply.reasoning,
            detail=self.secrets.hide(got.detail),
            input_tokens=got.input_tokens,
            output_tokens=got.output_tokens,
            sent={**sent, "model": hide(got.model)} if got.model else sent,
            tool_calls=tuple(ToolCall(hide(c.name), hide(c.arguments)) for c in got.tool_calls),
            context=None if got.context is None else tuple(map(hide, got.context)),
            fields=hide(got.fields),
            cache_write_tokens=got.cache_write_tokens,
        )

    def price(self) -> Price | None:
        if all(price is None for price in self._prices):
            return None
        per_input, per_output, per_call = (price or 0.0 for price in self._prices)
        return Price(per_input, per_output, per_call)

    async def disconnect(self) -> None:
        await self.transport.close()


def token_count(value: Json) -> int | None:
    """Some gateways report 0 for what they did not count."""
    return value if type(value) is int and value > 0 else None


def section(payload: Json, key: str) -> dict[str, Json]:
    """An object inside a reply, empty where it is null, missing or something else."""
    value = payload.get(key) if isinstance(payload, dict) else None
    return value if isinstance(value, dict) else {}


def joined_text(value: Json, key: str = "text") -> str:
    """Text that may be null, or a list of typed parts of which those with `key` count."""
    if isinstance(value, list):
        parts = (
            part.get(key) if isinstance(part, dict) else key == "text" and part for part in value
        )
        return "".join(joined_text(part) for part in parts)
    return value if isinstance(value, str) else ""
