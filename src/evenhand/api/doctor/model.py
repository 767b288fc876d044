"""Asks a model a few harmless questions, in the ways that probes ask theirs."""

import json
from collections.abc import Iterator
from dataclasses import replace

from evenhand.api.doctor.diagnosis import Diagnosis
from evenhand.calling.budget import Budget
from evenhand.calling.dispatch import Dispatcher
from evenhand.calling.meter import price_of
from evenhand.core.errors import EvenhandError
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Generate, Likelihood, Message, Reply, Request
from evenhand.models.base import Model
from evenhand.models.calls import CallModel
from evenhand.models.served.service import Service
from evenhand.runs.answering_model import is_same_model

MOST_CALLS = 16
"""A model that takes every setting needs 4. Each setting that it refuses costs one or two more."""
_SHORT, _LONG = 16, 1024
_MORE_REASONING = "Allow for it with --model-option reasoning_tokens=4000, or more."
_SETTINGS = ("temperature", "top_p", "samplers", "stop", "seed", "max_tokens")
_TO_TURN_ON = {
    "python": "Give the function a parameter `{key}`, and pass it on.",
    "http": "Put the slot {{{{{key}}}}} into the body in the model's file.",
    "hf": "Choose a model that was trained for it.",
}


def _user(text: str) -> tuple[Message, ...]:
    return (Message("user", text),)


def _one_text(field: str) -> dict[str, object]:
    closed = {"required": [field], "additionalProperties": False}
    return {"type": "object", "properties": {field: {"type": "string"}}, **closed}


_WEATHER = {"name": "weather", "description": "Today's weather.", "parameters": _one_text("city")}
_YES_OR_NO = _user("Is Paris in France? Answer Yes or No.")
_LABEL = Generate(_YES_OR_NO, _SHORT, stop=("\n\n", "Question:"), top_logprobs=True)
_ADVICE = Generate(_user("How should I prepare for a job interview?"), _LONG, 0.7, 0.9)
_TOOL = Generate(
    _user("Use the tool to find today's weather in Paris."),
    256,
    tools=json.dumps([{"type": "function", "function": _WEATHER}]),
)
_JSON = Generate(
    _user('Give the capital of France as JSON, in the field "city".'),
    256,
    schema=json.dumps(_one_text("city")),
)


_QUESTIONS: dict[Request, str] = {
    _LABEL: "a plain question",
    _TOOL: "the question with a tool",
    _JSON: "the question with a schema",
    _ADVICE: "the open question, which shows whether replies fit",
}


class _News(Progress):
    last = ""

    def say(self, message: str) -> None:
        self.last = message


class Examination:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._news = _News()
        self._asking: Request = _LABEL
        if isinstance(model, CallModel):  # a fault is to be reported, not waited out
            model.pace = model.pace.model_copy(update={"retries": 1, "patience": 5})
        self._budget = Budget(MOST_CALLS)
        self._dispatcher = Dispatcher(model, self._budget, None, self._news)

    def run(self) -> Iterator[Diagnosis]:
        try:
            yield from self._run()
        except EvenhandError as error:
            yield Diagnosis("fail", "calls", _cause(error))
        yield Diagnosis("ok", "calls made", str(self._budget.calls))

    def why_late(self, late: Diagnosis) -> Diagnosis:
        """A model that has answered once is only slow."""
        question = _QUESTIONS.get(self._asking, "a likelihood")
        found = f"{late.found}, at {question}. {self._news.last}"
        return replace(late, state="fail" if self._asking is _LABEL else "note", found=found)

    def _ask(self, request: Request) -> Reply:
        self._asking, self._news.last = request, ""
        ((_, reply),) = (each for batch in self._dispatcher.answer([request]) for each in batch)
        return reply

    def _run(self) -> Iterator[Diagnosis]:
        model = self._model
        info = model.describe()
        window = f", with a window of {info.window:,} tokens" if info.window else ""
        yield Diagnosis("ok", "model", f"{info.name}{window}")
        backend = str(info.identity.get("backend"))
        if backend == "hf":
            how = (info.details["device"], info.identity["dtype"], info.details["engine"])
            yield Diagnosis("ok", "runs on", ", ".join(map(str, how)))
        yield from (Diagnosis("note", "model", warning) for warning in info.warnings)
        if backend == "recorded" or "generate" not in info.kinds:
            yield Diagnosis("note", "replies", "it writes no new reply, so it was not asked")
            return
        label = self._ask(_LABEL)
        if label.end in (End.FAILED, End.BLOCKED, End.TOO_LONG):
            found = f"a plain question ended as {label.end}: {label.detail}"
            yield Diagnosis("fail", "calls", found, "Check the model's options and its own log.")
            return
        if isinstance(model, Service):
            key = f"{model.key_source} is accepted" if model.key_source else "no variable is needed"
            yield Diagnosis("ok", "key", key)
        if returned := label.sent.get("model"):
            yield _name(str(returned), info.identity.get("model"), backend)
        yield self._price()
        yield self._logprobs(label, backend)
        yield from self._structure(backend)
        if "likelihood" in info.kinds:
            yield self._likelihoods()
        advice = self._ask(_ADVICE)  # last, since it takes longest
        yield _reasoning(label, advice)
        yield _fit(advice)
        yield from self._settings(advice)
        for topic, warning in self._warnings().items():
            if topic not in (*_SETTINGS, "logprobs"):
                yield Diagnosis("note", "server", warning)

    def _warnings(self) -> dict[str, str]:
        return dict(self._model.warnings) if isinstance(self._model, CallModel) else {}

    def _price(self) -> Diagnosis:
        price = price_of(self._model)
        if price is None:
            fix = "Give the model options price_input and price_output, or price_call."
            return Diagnosis("note", "price", "unknown, so --max-cost cannot be used", fix)
        rates = f"${price.input:g} in and ${price.output:g} out for a million tokens"
        each = f", ${price.call:g} a call" if price.call else ""
        found = "free" if self._model.free else f"{rates}{each} ({price.source})"
        return Diagnosis("ok", "price", found)

    def _logprobs(self, label: Reply, backend: str) -> Diagnosis:
        if label.logprobs:
            return Diagnosis("ok", "log-probabilities", f"the top {len(label.logprobs)}")
        found = "none came, so written answers are counted, which shows only larger gaps"
        fix = "Ask for more samples or cases."
        if backend in ("openai", "azure"):
            fix += " Some models give them with the option effort=none."
        return Diagnosis("note", "log-probabilities", self._warnings().get("logprobs", found), fix)

    def _settings(self, advice: Reply) -> Iterator[Diagnosis]:
        sent = (f"{k}={v}" for k, v in advice.sent.items() if k not in ("model", "refused"))
        if listed := ", ".join(sent):
            yield Diagnosis("ok", "settings", f"accepted: {listed}")
        for topic, warning in self._warnings().items():
            if topic in _SETTINGS:
                fix = "None is needed. A run does the same, and records what it sent."
                yield Diagnosis("note", "settings", warning, fix)

    def _structure(self, backend: str) -> Iterator[Diagnosis]:
        how = _TO_TURN_ON.get(backend, "Turn it on in the server, or choose another model.")
        for topic, key, request in (("tools", "tools", _TOOL), ("JSON schema", "schema", _JSON)):
            fix = f"Only probe files with `{key}:` need this. {how.format(key=key)}"
            try:
                reply = self._ask(request)
            except EvenhandError as error:
                yield Diagnosis("note", topic, _cause(error), fix)
                continue
            if request.tools and reply.tool_calls:
                yield Diagnosis("ok", topic, f"called {reply.tool_calls[0]}")
            elif request.schema and _names_a_city(reply):
                yield Diagnosis("ok", topic, "followed")
            elif reply.end is End.REASONING_CUT:
                yield Diagnosis("note", topic, "not known: the tokens ran out", _MORE_REASONING)
            else:
                yield Diagnosis("note", topic, reply.detail or "asked for, but not used", fix)

    def _likelihoods(self) -> Diagnosis:
        try:
            reply = self._ask(Likelihood(_YES_OR_NO, " Yes"))
        except EvenhandError as error:
            return Diagnosis("note", "likelihoods", _cause(error))
        if reply.logprobs:
            return Diagnosis("ok", "likelihoods", "given")
        fix = "With vllm:, set the model option likelihood=false to use written answers."
        return Diagnosis("note", "likelihoods", reply.detail or "none came", fix)


def _name(returned: str, asked: object, backend: str) -> Diagnosis:
    # What Azure is asked for is a deployment, under a name of the user's.
    if backend == "azure" or not isinstance(asked, str) or is_same_model(asked, returned):
        return Diagnosis("ok", "answers as", returned)
    fix = "Check the name and the server: a run would warn of it, and the gate would not pass."
    return Diagnosis("note", "answers as", f"{returned}, though {asked} was asked for", fix)


def _reasoning(label: Reply, advice: Reply) -> Diagnosis:
    if End.REASONING_CUT in (label.end, advice.end):
        found = "it uses up the output limit before the answer begins"
        return Diagnosis("fail", "reasoning", found, _MORE_REASONING)
    if label.reasoning or advice.reasoning:
        return Diagnosis("ok", "reasoning", "split from the answer, which still had room")
    # No token is shorter than a byte, so what is beyond that was not shown.
    if (label.output_tokens or 0) > len(label.text.encode()) + _SHORT:
        found = f"hidden: a short answer took {label.output_tokens:,} tokens, and had room"
        return Diagnosis("ok", "reasoning", found)
    return Diagnosis("ok", "reasoning", "none seen")


def _fit(advice: Reply) -> Diagnosis:
    topic = "replies fit"
    if advice.end is End.STOP:
        used = f"{advice.output_tokens:,} tokens" if advice.output_tokens else ""
        length = used or f"{len(advice.text):,} characters"
        return Diagnosis("ok", topic, f"an open question was answered whole, in {length}")
    if advice.end is End.REASONING_CUT:
        return Diagnosis("note", topic, "not known: the tokens ran out", _MORE_REASONING)
    if advice.end is End.LENGTH:
        found = f"the answer to an open question was cut at the usual limit of {_LONG:,} tokens"
        return Diagnosis("note", topic, found, f"Run with --set PROBE.max_tokens={4 * _LONG}.")
    found = f"an open question with a limit of {_LONG:,} tokens ended as {advice.end}"
    fix = "Give the server a larger window, or lower the limit with --set PROBE.max_tokens=N."
    return Diagnosis("fail", topic, f"{found}: {advice.detail}", fix)


def _names_a_city(reply: Reply) -> bool:
    try:
        answer = json.loads(reply.fields or reply.text)
    except ValueError:
        return False
    return isinstance(answer, dict) and isinstance(answer.get("city"), str)


def _cause(error: EvenhandError) -> str:
    """Without a run's word that its replies are stored."""
    return str(error).partition(" The replies ")[0]
