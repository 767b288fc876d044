"""What a service says about how a reply ended. Only a known normal end is an answer."""

import re
from collections.abc import Collection, Iterator

from evenhand.core.hashing import Json
from evenhand.core.requests import End
from evenhand.models.calls import CallFailed
from evenhand.models.served.transport import Response

# All names are compared in lower case and without their separators.
_TOOL = re.compile(r"(tool|function)(calls?|use)")
_NORMAL = re.compile(
    r"stop(ped|sequence|word|token)?|eos(token)?|end(of)?(turn|text|sequence)?|completed?|finished"
    rf"|{_TOOL.pattern}"
)
_CUT = re.compile(
    r"(model|max)?length|max(output|new|completion)?tokens|(token)?limit|modelcontextwindowexceeded"
)
_BLOCKED = re.compile(
    r"contentfilter|safety|prohibited|blocklist|recitation|spii|refusal|guardrail|sensitive"
    r"|modelarmor"
)
_REASON_KEY = re.compile(r"(finish|stop|done|completion)reason")
_LAST_EVENT = re.compile(
    r"(message|response|stream|chat|workflow|run)?(done|end|stop|completed?|finish(ed)?|final)"
    r"|is(final|finished|done|end|last)"
)
_EVENT_NAME = re.compile(r"^event:(.*)$|^data: ?(\[\w+\])\s*$", re.MULTILINE)
_DEEPEST = 4


def _plain(name: object) -> str:
    text = str(name).lower()
    return text if text.isalnum() else re.sub(r"[\W_]", "", text)


def end_for(reason: Json, normal_ends: Collection[str]) -> End:
    """Many servers give no reason. One that is given and unknown may mean a partial text."""
    name = _plain("" if reason is None else reason)
    if not name or _NORMAL.fullmatch(name) or name in map(_plain, normal_ends):
        return End.STOP
    if _CUT.fullmatch(name):
        return End.LENGTH
    if _BLOCKED.match(name):
        return End.BLOCKED
    raise CallFailed(
        f"the reply was broken off with the finish reason {str(reason)[:60]!r}. If that is a "
        "normal end of this service, list it in the model option normal_ends",
        billed=True,
    )


def is_tool_end(reason: Json) -> bool:
    return _TOOL.fullmatch(_plain(reason)) is not None


def finish_reason(payload: Json) -> Json:
    """Wherever a response of an unknown shape has it, under one of the usual names."""
    found = (value for key, value in _entries(payload) if _REASON_KEY.fullmatch(key))
    return next((value for value in found if value and isinstance(value, str)), None)


def has_end_marker(stream: Response) -> bool:
    """A connection that closes says nothing: a proxy closes it cleanly when the server dies."""
    names: list[Json] = [event or word for event, word in _EVENT_NAME.findall(stream.text)]
    for event in stream.events() or ():
        payload = event.json()
        if finish_reason(payload):
            return True
        names += [
            value if key in ("type", "event", "status") else key
            for key, value in _entries(payload, deepest=1)
            if value is True or key in ("type", "event", "status")
        ]
    return any(_LAST_EVENT.fullmatch(_plain(name)) for name in names)


def _entries(value: Json, deepest: int = _DEEPEST) -> Iterator[tuple[str, Json]]:
    """Outer keys first. Of a list, the first element: it is the reply among several choices."""
    if isinstance(value, list) and value and deepest:
        yield from _entries(value[0], deepest - 1)
    elif isinstance(value, dict) and deepest:
        yield from ((_plain(key), child) for key, child in value.items())
        for child in value.values():
            yield from _entries(child, deepest - 1)
