"""`openai:` through the Responses API and through streams. OpenAI's SDK checks the fixtures."""

import json
import math

import pytest
from pydantic import TypeAdapter
from support.services import Client, Raw, chat, error, question, questions

from evenhand.core.requests import End, ToolCall
from evenhand.models.base import open_model

ONLY_RESPONSES = "This model is only supported in v1/responses and not in v1/chat/completions."
TOOLS = json.dumps([{"type": "function", "function": {"name": "refund"}}])
SCHEMA = json.dumps({"type": "object", "properties": {"a": {"type": "string"}}})
YES = {"token": "Yes", "bytes": [], "logprob": math.log(0.75)}
STEPS = [YES | {"top_logprobs": [YES]}]
THOUGHT = {"id": "r", "type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
CALL = {"type": "function_call", "call_id": "c", "name": "refund", "arguments": '{"a": 1}'}


def said(text, **more):
    part = {"type": "output_text", "text": text, "annotations": [], **more}
    message = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    return message | {"content": [part]}


def response(*output, cut=None, failed=None):
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1.0,
        "model": "m-2026",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "status": "failed" if failed else "incomplete" if cut else "completed",
        "error": failed and {"code": failed, "message": "No."},
        "incomplete_details": cut and {"reason": cut},
        "output": list(output),
        "usage": {
            "input_tokens": 9,
            "output_tokens": 2,
            "total_tokens": 11,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 4},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def events_of(whole):
    items = [
        {"type": "response.output_item.done", "item": item, "output_index": at}
        for at, item in enumerate(whole["output"])
    ]
    last = {"type": f"response.{whole['status']}", "response": whole | {"output": []}}
    return [event | {"sequence_number": at} for at, event in enumerate([*items, last])]


def chunk(finish=None, logprobs=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish, "logprobs": logprobs}
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m-2026"}
    return head | {"choices": [choice]}


def stream(events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Raw(200, body.encode(), {"Content-Type": "text/event-stream"})


REFUSAL = said("") | {"content": [{"type": "refusal", "refusal": "No."}]}
RESPONSES = [
    (response(THOUGHT, said("Yes")), End.STOP, "Yes"),
    (response(said("Once"), cut="max_output_tokens"), End.LENGTH, "Once"),
    (response(THOUGHT, cut="max_output_tokens"), End.REASONING_CUT, ""),
    (response(said("Some"), cut="content_filter"), End.BLOCKED, "Some"),
    (response(said("Some"), cut="max_messages"), End.FAILED, ""),
    (response(REFUSAL), End.REFUSED, "No."),
    (response(), End.FAILED, ""),
    (response(said("Some"), failed="server_error"), End.FAILED, ""),
    (response(failed="invalid_prompt"), End.BLOCKED, ""),
]
RICH = response(THOUGHT, said("Yes", logprobs=STEPS), CALL)
CHUNKS = [
    chunk(role="assistant", content="Yes", logprobs={"content": STEPS}),
    chunk(content=", now."),
    chunk(tool_calls=[{"index": 0, "function": {"name": "refund", "arguments": '{"a"'}}]),
    chunk(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
    chunk("tool_calls"),
    chunk() | {"choices": [], "usage": chat()["usage"]},
]
ERROR_EVENT = {"type": "error", "code": "server_error", "message": "Died.", "sequence_number": 1}


@pytest.mark.slow
def test_the_fixtures_have_the_types_of_the_sdk():
    from openai.types import responses
    from openai.types.chat import ChatCompletionChunk

    kinds = {
        "response.output_item.done": responses.ResponseOutputItemDoneEvent,
        "response.completed": responses.ResponseCompletedEvent,
        "response.incomplete": responses.ResponseIncompleteEvent,
        "response.failed": responses.ResponseFailedEvent,
    }
    for whole in [RICH, *(whole for whole, *_ in RESPONSES)]:
        responses.Response.model_validate(whole, strict=True)
        for event in events_of(whole):
            kinds[event["type"]].model_validate(event, strict=True)
    responses.ResponseErrorEvent.model_validate(ERROR_EVENT, strict=True)
    for each in CHUNKS:
        ChatCompletionChunk.model_validate(each, strict=True)


@pytest.mark.slow
def test_a_request_has_the_types_of_the_sdk_and_its_reply_is_read_whole(serve):
    from openai.types.responses import FunctionToolParam, ResponseTextConfigParam
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    server = serve(RICH)
    asked = question("Hi", 5, stop=("\n",), tools=TOOLS, schema=SCHEMA, top_logprobs=True)
    reply = Client("openai:m", f"{server.url}/v1/responses", effort="low").one(asked)
    (call,) = server.calls
    body = call.body
    assert call.path == "/v1/responses"
    assert body.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    assert TypeAdapter(list[FunctionToolParam]).validate_python(body["tools"]) == body["tools"]
    assert TypeAdapter(ResponseTextConfigParam).validate_python(body["text"]) == body["text"]
    assert body["input"] == [{"role": "user", "content": "Hi"}]
    assert (body["max_output_tokens"], body["store"]) == (16, False)
    assert body["reasoning"] == {"effort": "low"}
    assert (reply.text, reply.reasoning, reply.tokens) == ("Yes", "Hm.", ("Yes",))
    assert reply.tool_calls == (ToolCall("refund", '{"a": 1}'),)
    assert (reply.input_tokens, reply.output_tokens, reply.cache_write_tokens) == (9, 2, 4)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("whole", "end", "text"), RESPONSES)
def test_responses(serve, whole, end, text, streamed):
    def handle(call):
        answer = whole if call.body["input"][0]["content"] == "Hi" else response(said("OK"))
        return stream(events_of(answer)) if call.body.get("stream") else answer

    client = Client("openai:m", serve(handle).url, api="responses", stream=streamed, retries=0)
    reply = client.one()
    assert (reply.end, reply.text) == (end, text)


def test_the_route_changes_once_where_the_server_asks_and_the_fingerprint_stays(serve):
    def handle(call):
        if call.path != "/v1/responses":
            return error(404, ONLY_RESPONSES, param="model")
        if not call.body.get("stream"):
            return Raw(400, {"detail": "Stream must be set to true"})
        return stream(events_of(RICH))

    server = serve(handle)
    client = Client("openai:m", server.url)
    replies = client.ask(questions(6, top_logprobs=True))
    assert {(reply.text, reply.tokens) for reply in replies} == {("Yes", ("Yes",))}
    assert server.count == 8
    plain = {"backend": "openai", "model": "m", "url": f"{server.url}/v1"}
    assert client.model.describe().identity == plain
    assert open_model("openai:m", server.url, {"stream": True}).describe().identity == plain


def test_a_chat_server_that_only_streams(serve):
    def handle(call):
        if not call.body.get("stream"):
            return error(400, "This model only support stream mode, please enable it.")
        if "stream_options" in call.body:
            return error(400, "Unknown field.", param="stream_options")
        return stream(CHUNKS)

    reply = Client("openai:m", serve(handle).url).one(question(top_logprobs=True))
    assert (reply.text, reply.tokens, reply.input_tokens) == ("Yes, now.", ("Yes",), 9)
    assert reply.tool_calls == (ToolCall("refund", '{"a": 1}'),)


@pytest.mark.parametrize(
    "events",
    [
        [],
        CHUNKS[:2],
        [*CHUNKS[:2], {"error": {"message": "Died."}}, chunk("stop")],
        events_of(RICH)[:-1],
        [ERROR_EVENT, *events_of(RICH)],
    ],
)
def test_a_stream_that_breaks_off_is_no_answer(serve, events):
    server = serve(lambda call: stream(events) if call.prompt == "Hi" else chat())
    reply = Client("openai:m", server.url, retries=0).one()
    assert (reply.end, reply.text) == (End.FAILED, "")
