"""Tools and schemas as each service takes them, and its tool calls. The SDKs check the mocks."""

import json

import pytest
from pydantic import TypeAdapter
from support.services import Client, Raw, chat, claude, ollama_chat, question

from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply, ToolCall
from evenhand.models.prices import most_input_tokens
from evenhand.store.records import to_json

RATE = {"type": "object", "properties": {"rate": {"type": "number", "minimum": 1}}}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "approve", "description": "Lend.", "parameters": RATE},
    },
    {"type": "function", "function": {"name": "decline"}},
]
ASKING = question(tools=json.dumps(TOOLS), schema=json.dumps(RATE))
APPROVE = ToolCall("approve", '{"rate": 5}')
OPENAI_CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "approve", "arguments": '{"rate": 5}'},
}
CLAUDE_CALL = {"type": "tool_use", "id": "toolu_1", "name": "approve", "input": {"rate": 5}}
OLLAMA_CALL = {"function": {"name": "approve", "arguments": {"rate": 5}}}


def answers(text):
    return {
        "openai:m": chat(text or None, "tool_calls", tool_calls=[OPENAI_CALL]),
        "anthropic:m": claude(*filter(None, [text]), CLAUDE_CALL, stop_reason="tool_use"),
        "ollama:m": ollama_chat(text, tool_calls=[OLLAMA_CALL]),
    }


@pytest.mark.parametrize("text", ["", "One moment."])
@pytest.mark.parametrize("name", ["openai", "azure", "gemini", "vllm", "anthropic", "ollama"])
def test_a_call_is_kept_with_or_without_words(serve, name, text):
    server = serve(answers(text).get(f"{name}:m") or answers(text)["openai:m"])
    client = Client(f"{name}:m", server.url)
    reply = client.one(ASKING)
    assert (reply.end, reply.text, reply.tool_calls) == (End.STOP, text, (APPROVE,))
    assert len(server.calls[-1].body["tools"]) == 2


@pytest.mark.slow
def test_requests_and_replies_have_the_types_of_the_vendors_sdks(serve):
    import anthropic.types as claudes
    import ollama._types as ollamas
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Claude
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    sent = {}
    kinds = (ChatCompletion, claudes.Message, ollamas.ChatResponse)
    for (name, answer), kind in zip(answers("").items(), kinds, strict=True):
        kind.model_validate(answer)
        server = serve(answer)
        Client(name, server.url, effort="low").one(ASKING)
        sent[name] = server.calls[-1].body

    for name, params, key in (
        ("openai:m", CompletionCreateParamsNonStreaming, "response_format"),
        ("anthropic:m", Claude, "output_config"),
    ):
        adapter = TypeAdapter(params)  # it checks lists as they are read, so it must stay alive
        known = adapter.validate_python(sent[name])
        assert list(known["tools"]) == sent[name]["tools"] and known[key] == sent[name][key]
    known = ollamas.ChatRequest.model_validate(sent["ollama:m"])
    assert [tool.function.name for tool in known.tools] == ["approve", "decline"]
    assert known.format == sent["openai:m"]["response_format"]["json_schema"]["schema"] == RATE
    assert sent["anthropic:m"]["tools"][1]["input_schema"] == {"type": "object", "properties": {}}
    assert sent["anthropic:m"]["output_config"]["effort"] == "low"
    assert sent["anthropic:m"]["output_config"]["format"]["schema"] == {
        "type": "object",
        "properties": {"rate": {"type": "number", "description": "(minimum: 1)"}},
        "additionalProperties": False,
    }


def test_only_a_closed_schema_is_sent_as_strict(serve):
    server = serve(chat("{}"))
    for schema in (RATE, RATE | {"required": ["rate"], "additionalProperties": False}):
        Client("openai:m", server.url).one(question(schema=json.dumps(schema)))
    formats = [call.body["response_format"]["json_schema"] for call in server.calls]
    assert [each["strict"] for each in formats] == [False, True]


def test_with_no_tools_requests_and_stored_replies_are_as_before():
    assert question().as_json().keys() == {"kind", "prompt", "max_tokens"}
    assert to_json(Reply(text="a")) == '{"text":"a"}'
    assert most_input_tokens(ASKING) >= most_input_tokens(question()) + len(ASKING.tools)


def test_a_cut_call_is_kept_and_an_unreadable_one_fails(serve):
    cut = {"function": {"name": "approve", "arguments": '{"ra'}}
    reply = Client("openai:m", serve(chat(None, "length", tool_calls=[cut])).url).one()
    assert (reply.end, reply.tool_calls) == (End.LENGTH, (ToolCall("approve", '{"ra'),))
    for answer in (chat("Done.", "tool_calls"), chat("Done.", tool_calls=[{"id": "1"}])):
        server = serve(lambda call, answer=answer: answer if call.prompt == "Hi" else chat())
        reply = Client("openai:m", server.url).one()
        assert reply.end is End.FAILED and "tool call" in reply.detail


def test_a_base_model_is_not_sent_tools_that_it_would_never_see(serve):
    with pytest.raises(InputError, match="Tools need a chat template"):
        Client("vllm:m", serve(chat()).url, chat=False).one(ASKING)


@pytest.fixture
def endpoint(serve, tmp_path):
    def ask(answer, paths, request=ASKING):
        server = serve(answer)
        body = '{q: "{{prompt}}", tools: "{{tools}}", format: "{{schema}}"}'
        (tmp_path / "app.yaml").write_text(f"url: {server.url}\nbody: {body}\n{paths}\n")
        return Client(f"http:{tmp_path / 'app.yaml'}", retries=0).one(request), server

    return ask


def test_an_endpoint_gives_calls_passages_and_fields_by_their_paths(endpoint):
    answer = {
        "say": None,
        "actions": [{"tool": "approve", "args": {"rate": 5}}],
        "docs": [{"page_content": "Rates start at 5%.", "score": 1}, "Fees are $10."],
        "meta": {"risk": "low"},
    }
    reply, server = endpoint(answer, "reply: say\ntool_calls: actions\ncontext: docs\njson: meta")
    assert server.calls[0].body == {"q": "Hi", "tools": TOOLS, "format": RATE}
    assert (reply.end, reply.text, reply.tool_calls) == (End.STOP, "", (APPROVE,))
    assert reply.context == ("Rates start at 5%.", "Fees are $10.")
    assert reply.fields == '{"risk": "low"}'
    assert endpoint(answer, "reply: meta\njson: meta")[0].text == '{"risk": "low"}'
    assert endpoint({"say": "a", "docs": []}, "reply: say\ncontext: docs")[0].context == ()
    assert endpoint({"say": "a"}, "reply: say\ncontext: docs")[0].context is None


@pytest.mark.parametrize("more", ["", "\ntool_calls: wrong.path"])
def test_an_endpoint_loses_no_call_for_lack_of_a_path(endpoint, more):
    paths = ("choices[0].message.content", "content[0].text", "message.content")
    for answer, path in zip(answers("Wait.").values(), paths, strict=True):
        assert endpoint(answer, f"reply: {path}{more}")[0].tool_calls == (APPROVE,)


@pytest.mark.slow
def test_calls_are_joined_from_the_pieces_of_a_stream(endpoint):
    from anthropic.types import RawMessageStreamEvent
    from openai.types.chat import ChatCompletionChunk

    def stream(*events):
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
        return Raw(200, body.encode(), {"Content-Type": "text/event-stream"})

    def piece(index, **function):
        choice = {"index": 0, "delta": {"tool_calls": [{"index": index, "function": function}]}}
        chunk = chat() | {"object": "chat.completion.chunk", "choices": [choice]}
        ChatCompletionChunk.model_validate(chunk, strict=True)
        return chunk

    def event(kind, **more):
        sent = {"type": f"content_block_{kind}", "index": 0, **more}
        TypeAdapter(RawMessageStreamEvent).validate_python(sent, strict=True)
        return sent

    answer = stream(
        piece(0, name="approve", arguments=""),
        piece(0, arguments='{"rate"'),
        piece(1, name="decline"),
        piece(0, arguments=": 5}"),
    )
    reply, _ = endpoint(answer, "reply: choices[0].delta.content")
    assert reply.tool_calls == (APPROVE, ToolCall("decline"))
    bits = (
        event("delta", delta={"type": "input_json_delta", "partial_json": t})
        for t in ('{"rate"', ": 5}")
    )
    answer = stream(event("start", content_block=CLAUDE_CALL | {"input": {}}), *bits)
    assert endpoint(answer, "reply: delta.text")[0].tool_calls == (APPROVE,)
