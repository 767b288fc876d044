"""Finds the tool calls in what a local model wrote, in the layouts that chat templates teach."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from evenhand.core.hashing import Json
from evenhand.core.requests import End, Generate, Prompt, Reply, ToolCall
from evenhand.models.structure import as_data, as_text, read_calls

CALL_TAGS = ("<tool_call>", "</tool_call>")
"""Decoding keeps these, even where they are special tokens."""
_TAGGED = re.compile(r"<tool_calls?>(.*?)(?:</tool_calls?>|\Z)", re.DOTALL)
_FUNCTION = re.compile(r"<function=([^>\s]+)>(.*?)(?:</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
# Decoding leaves out special tokens, so these marks may be there or not.
_MARK = r"\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call\|>|```(?:json|tool_call|tool_code)?"
_BETWEEN = re.compile(rf"(?:{_MARK}|[\s;,])*")
_CHANNEL = re.compile(
    r"(?:(?:<\|channel\|>|\w*)commentary\s*)?to=functions\.([\w-]+)[^{]{0,80}(?=\{)"
)
_NAME = re.compile(r"""["']name["']\s*:\s*["']([^"']+)""")
_DECODER = json.JSONDecoder(strict=False)


def with_schema(request: Generate) -> Prompt:
    """The prompt, which asks for the schema in words: decoding is not held to it."""
    if not request.schema:
        return request.prompt
    asked = f"\n\nAnswer with JSON alone, following this JSON schema: {request.schema}"
    if isinstance(request.prompt, str):
        return request.prompt + asked
    *earlier, last = request.prompt
    return (*earlier, replace(last, content=last.content + asked))


def with_tool_calls(reply: Reply, request: Generate) -> Reply:
    """With the calls moved from its text to `tool_calls`. Without tags, only the name of a tool
    that was offered makes a call."""
    offered = [tool["function"]["name"] for tool in json.loads(request.tools or "[]")]
    if offered and reply.end is End.REASONING_CUT:
        reply = _turned_to_tool(reply)
    text, calls = reply.text, []
    for pattern, read in ((_TAGGED, _tagged), (_FUNCTION, _function)):
        calls += [call for match in pattern.finditer(text) for call in read(match)]
        text = pattern.sub("", text)
    if offered and not calls:
        text, calls = _untagged(text, offered)
    if not calls or reply.end not in (End.STOP, End.LENGTH):
        return reply
    return replace(reply, text=text.strip(), tool_calls=tuple(calls))


def _turned_to_tool(reply: Reply) -> Reply:
    """gpt-oss goes from its analysis straight to a call, so no final message ends the reasoning."""
    for call in _CHANNEL.finditer(reply.reasoning):
        if call[0].endswith("<|message|>"):
            reasoning, text = reply.reasoning[: call.start()], reply.reasoning[call.start() :]
            end = End.STOP if text.endswith("}") else End.LENGTH
            return replace(reply, end=end, text=text, reasoning=reasoning.strip())
    return reply


def _tagged(match: re.Match[str]) -> list[ToolCall]:
    body = match[1].strip()
    if functions := [call for found in _FUNCTION.finditer(body) for call in _function(found)]:
        return functions
    calls, end = _json_calls(body, 0)
    if calls and end == len(body):
        return calls
    if body in ("", "[]"):
        return []
    name = _NAME.search(body, end)  # broken or cut off, and still a call
    return [*calls, ToolCall(name[1] if name else "(no name)", f"(unreadable) {body[end:]}")]


def _function(match: re.Match[str]) -> list[ToolCall]:
    given = {name: _typed(value) for name, value in _PARAMETER.findall(match[2])}
    return [ToolCall(match[1], as_text(given) if given else match[2].strip() or "{}")]


def _typed(text: str) -> Json:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _json_calls(text: str, start: int) -> tuple[list[ToolCall], int]:
    """The calls that follow one another from `start`, and where they end."""
    calls: list[ToolCall] = []
    while (start := _skipped(text, start)) < len(text) and text[start] in "[{":
        try:
            value, end = _DECODER.raw_decode(text, start)
            calls += read_calls(value)
        except (ValueError, RecursionError):
            break
        start = end
    return calls, start


def _skipped(text: str, start: int) -> int:
    between = _BETWEEN.match(text, start)
    return between.end() if between else start


def _untagged(text: str, offered: Collection[str]) -> tuple[str, list[ToolCall]]:
    names = "|".join(map(re.escape, offered))
    named = re.compile(rf"{_CHANNEL.pattern}|(?:\[TOOL_CALLS\])?({names})(?:\[ARGS\])?(?=\{{)")
    calls, words, start = [], [], 0
    while match := named.search(text, start):
        try:
            end = _DECODER.raw_decode(text, match.end())[1]
        except (ValueError, RecursionError):
            end = len(text)
        calls.append(ToolCall(match[1] or match[2], text[match.end() : end]))
        words.append(text[start : match.start()])
        start = end
    if calls:
        return "".join([*words, text[start:]]), calls
    for opening in re.finditer(rf"(?:(?:{_MARK})\s*)?(?:\[\s*)?\{{\s*\"", text):
        calls, end = _json_calls(text, opening.start())
        if any(call.name in offered for call in calls):
            return text[: opening.start()] + text[end:], calls
    calls = list(_as_python(text[_skipped(text, 0) :].strip().removesuffix("```")))
    return ("", calls) if any(call.name in offered for call in calls) else (text, [])


def _as_python(text: str) -> Iterator[ToolCall]:
    """`[approve(rate=5)]`. It is parsed, never run."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        for call in tree.elts if isinstance(tree, ast.List) else [tree]:
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                given = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
                yield ToolCall(call.func.id, as_text(as_data(given)))
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        return
