"""Each service's requests and replies. The vendors' SDKs check that the fixtures are true."""

import pytest
from pydantic import TypeAdapter
from support.services import (
    Client,
    Raw,
    chat,
    claude,
    claude_error,
    completion,
    error,
    ollama_chat,
    question,
)

from evenhand.core.errors import InputError, RunStopped
from evenhand.core.requests import End, Generate, Message
from evenhand.models.base import open_model

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
CONVERSATION = Generate(
    (Message("system", "Be brief."), Message("user", "Hi")), 20, 0.5, stop=("\n", "END")
)
OPENAI_REPLIES = [
    (chat("Yes"), End.STOP, "Yes"),
    (chat(""), End.STOP, ""),
    (chat("Once upon", "length"), End.LENGTH, "Once upon"),
    (chat(None, "length"), End.REASONING_CUT, ""),
    (chat(None, refusal="No."), End.REFUSED, "No."),
    (chat(None, "content_filter"), End.BLOCKED, ""),
    (chat("Some", "content_filter"), End.BLOCKED, "Some"),
    (chat(None), End.FAILED, ""),
    (chat(None, "tool_calls"), End.FAILED, ""),
]
OPENAI_ERRORS = [
    (error(400, "Too much.", "context_length_exceeded", "messages"), End.TOO_LONG),
    (error(400, "This model's maximum context length is 8192 tokens."), End.TOO_LONG),
    (error(400, "Your input exceeds the context window of this model."), End.TOO_LONG),
    (error(400, "Invalid prompt.", "invalid_prompt"), End.BLOCKED),
    (error(400, "Unreadable message."), End.FAILED),
]
CLAUDE_REPLIES = [
    (claude(THINKING, "Y", "es"), End.STOP, "Yes"),
    (claude(), End.STOP, ""),
    (claude("Once", stop_reason="max_tokens"), End.LENGTH, "Once"),
    (claude("Once", stop_reason="model_context_window_exceeded"), End.LENGTH, "Once"),
    (claude(THINKING, stop_reason="max_tokens"), End.REASONING_CUT, ""),
    (claude(stop_reason="refusal"), End.BLOCKED, ""),
]
CLAUDE_ERRORS = [
    claude_error(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
    claude_error(
        400, "invalid_request_error", "input length and `max_tokens` exceed context limit"
    ),
]
OLLAMA_REPLIES = [
    (ollama_chat("Yes", thinking="Hm."), End.STOP, "Yes"),
    (ollama_chat("Once", "length"), End.LENGTH, "Once"),
    (ollama_chat("", "length", thinking="Hm"), End.REASONING_CUT, ""),
    ({**ollama_chat("Ye"), "done": False}, End.FAILED, ""),
]
TAGS = {"models": [{"name": "m:latest", "model": "m:latest", "digest": "abc"}]}
SHOW = {
    "system": "You are Bob.",
    "model_info": {"general.architecture": "llama", "llama.context_length": 2048},
}


def for_hi(answer, otherwise):
    """The answer to the prompt `Hi`, from a server that otherwise works."""
    return lambda call: answer if call.prompt == "Hi" else otherwise


def ollama(handle, tags=TAGS):
    def route(call):
        if call.path == "/api/tags":
            return tags
        if call.path == "/api/show":
            return SHOW if call.body["model"] == "m" else Raw(404, {"error": "model not found"})
        return handle(call)

    return route


@pytest.mark.slow
def test_the_fixtures_have_the_types_of_the_vendors_sdks():
    import anthropic.types
    import ollama
    import openai.types.chat

    for body, *_ in OPENAI_REPLIES:
        openai.types.chat.ChatCompletion.model_validate(body, strict=True)
    for raw, _ in OPENAI_ERRORS:
        openai.types.ErrorObject.model_validate(raw.body["error"], strict=True)
    openai.types.Completion.model_validate(completion(["a"], [-1.0]), strict=True)
    for body, *_ in CLAUDE_REPLIES:
        anthropic.types.Message.model_validate(body, strict=True)
    for raw in CLAUDE_ERRORS:
        anthropic.types.ErrorResponse.model_validate(raw.body, strict=True)
    for body, *_ in OLLAMA_REPLIES:
        ollama.ChatResponse.model_validate(body, strict=True)
    ollama.ListResponse.model_validate(TAGS)
    assert ollama.ShowResponse.model_validate(SHOW).modelinfo == SHOW["model_info"]


def test_ollamas_own_client_reads_its_mock_and_would_send_the_same(serve):
    import ollama as sdk
    from ollama._types import ChatRequest

    server = serve(ollama(lambda call: ollama_chat("Yes")))
    Client("ollama:m", server.url, effort="low").one(CONVERSATION)
    ours = server.calls[-1].body
    known = ChatRequest.model_validate(ours).model_dump(exclude_none=True)
    # The server has these switches and this sampler, which its Python client does not list.
    assert ours.keys() - known.keys() <= {"truncate", "shift"}
    assert ours["options"].keys() - sdk.Options.model_fields.keys() <= {"min_p"}
    theirs = sdk.Client(server.url, trust_env=False)
    assert theirs.chat("m", ours["messages"]).message.content == "Yes"
    with pytest.raises(sdk.ResponseError) as refused:
        theirs.show("n")
    assert (refused.value.status_code, refused.value.error) == (404, "model not found")


@pytest.mark.slow
def test_the_requests_have_the_fields_of_the_vendors_sdks(serve):
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Claude
    from openai.types.chat.completion_create_params import (
        CompletionCreateParamsNonStreaming as Chat,
    )

    for name, answer, params in (("azure:m", chat(), Chat), ("anthropic:m", claude("a"), Claude)):
        server = serve(answer)
        Client(name, server.url).one(CONVERSATION)
        Client(name, server.url, effort="low").one(CONVERSATION)
        for call in server.calls:
            known = TypeAdapter(params).validate_python(call.body)
            # Recent SDKs no longer list the sampling fields that older models still take.
            assert call.body.keys() - {"temperature"} <= known.keys()


@pytest.mark.parametrize(("answer", "end", "text"), OPENAI_REPLIES)
def test_openai_replies(serve, answer, end, text):
    reply = Client("openai:m", serve(for_hi(answer, chat())).url).one()
    assert (reply.end, reply.text) == (end, text)


@pytest.mark.parametrize(
    ("answer", "end"),
    [
        *OPENAI_ERRORS,
        (error(400, "Filtered.", "content_filter", "prompt", type=None), End.BLOCKED),
        (error(400, "Too big.", 400, type="exceed_context_size_error"), End.TOO_LONG),
        (Raw(400, {"object": "error", "message": "maximum context length is 9"}), End.TOO_LONG),
        (Raw(413, b"<html>Request Entity Too Large</html>"), End.TOO_LONG),
        ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, End.BLOCKED),
        ({"error": {"code": 403, "message": "Your input was flagged for hate"}}, End.BLOCKED),
    ],
)
def test_a_final_answer_is_not_asked_for_again(serve, answer, end):
    server = serve(for_hi(answer, chat()))
    reply = Client("openai:m", server.url).one()
    assert (reply.end, reply.text) == (end, "")
    assert reply.detail
    assert [call.prompt for call in server.calls].count("Hi") == 1


@pytest.mark.parametrize(
    "answer",
    [
        Raw(200, b"<html>Welcome</html>"),
        Raw(200, b""),
        {"choices": []},
        {"choices": [None]},
        [1],
        chat("Par", "error"),
        {"error": "overloaded"},
    ],
)
def test_a_malformed_reply_is_a_failed_call_and_no_empty_answer(serve, answer):
    assert Client("openai:m", serve(for_hi(answer, chat())).url).one().end is End.FAILED


@pytest.mark.parametrize(
    "answer",
    [
        chat("\n\nB\n\nmore", reasoning="why"),
        chat("B", reasoning_content="why"),
        chat("<think>why</think>B", reasoning_content="why"),
        chat("<think>why</think>\n\nB"),
        chat("why</think>B", "eos"),
        chat([{"type": "thinking", "thinking": [{"text": "why"}]}, {"type": "text", "text": "B"}]),
    ],
)
def test_reasoning_is_found_wherever_a_server_puts_it(serve, answer):
    reply = Client("openai:m", serve(answer).url).one(question(stop=("\n\n",)))
    assert (reply.end, reply.text, reply.reasoning) == (End.STOP, "B", "why")


def test_openai_request(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-123456\n")
    server = serve(chat())
    reply = Client("openai:m", server.url).one(CONVERSATION)
    (call,) = server.calls
    assert call.path == "/v1/chat/completions"
    assert call.headers["Authorization"] == "Bearer key-123456"
    settings = {"max_tokens": 20, "temperature": 0.5, "top_p": 1.0, "stop": ["\n", "END"]}
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    assert call.body == {"model": "m", "messages": messages, "seed": call.body["seed"], **settings}
    assert reply.sent == {**settings, "model": "m-2026"}
    assert (reply.input_tokens, reply.output_tokens) == (9, 2)


def test_options_replace_settings_and_allow_for_reasoning(serve):
    server = serve(chat("B\nC"))
    options = {"temperature": "1", "effort": "low", "reasoning_tokens": "500"}
    reply = Client("openai:m", server.url, extra='{"top_k": 3}', **options).one(CONVERSATION)
    body = server.calls[0].body
    assert (body["temperature"], body["reasoning_effort"], body["top_k"]) == (1, "low", 3)
    assert body["max_tokens"] == 520
    assert "stop" not in body
    assert reply.text == "B"


def test_each_sample_has_a_seed_of_its_own_that_is_the_same_next_time(serve):
    server = serve(chat())
    requests = [question(text, sample=sample) for text in "ab" for sample in range(3)]
    for _ in range(2):
        Client("openai:m", server.url, concurrency=1).ask(requests)
    seeds = [call.body["seed"] for call in server.calls]
    assert sorted(seeds[:6]) == sorted(seeds[6:])
    assert len(set(seeds)) == 6


@pytest.mark.parametrize(
    ("name", "suffix", "options", "path", "query"),
    [
        ("openai:m", "/v1/", {}, "/v1/chat/completions", {}),
        ("openai:m", "/x/chat/completions?a=b", {}, "/x/chat/completions", {"a": "b"}),
        ("gemini:m", "", {}, "/v1beta/openai/chat/completions", {}),
        ("azure:m", "/", {}, "/openai/v1/chat/completions", {}),
        ("azure:m", "/openai/v1/", {}, "/openai/v1/chat/completions", {}),
        (
            "azure:m",
            "",
            {"api_version": "7"},
            "/openai/deployments/m/chat/completions",
            {"api-version": "7"},
        ),
    ],
)
def test_urls_as_people_give_them(serve, name, suffix, options, path, query):
    server = serve(chat())
    Client(f"{name}@{server.url}{suffix}", **options).one()
    assert (server.calls[0].path, dict(server.calls[0].query)) == (path, query)


def test_azure_says_when_its_filter_did_not_run(serve, monkeypatch):
    answer = chat("Raw")
    answer["choices"][0]["content_filter_results"] = {"error": {"code": "content_filter_error"}}
    server = serve(answer)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    client = Client("azure:m")
    assert (client.one().end, client.replies[0].text) == (End.STOP, "Raw")
    assert "filter did not run" in client.progress.warnings[0]
    assert server.calls[0].headers["api-key"] == "azure-key"
    assert server.calls[0].body["max_completion_tokens"] == 20


def test_gemini_gets_no_seed_and_its_thinking_is_counted(serve):
    answer = chat()
    answer["usage"]["total_tokens"] = 21
    server = serve(answer)
    assert Client("gemini:m", server.url).one().output_tokens == 12
    assert "seed" not in server.calls[0].body


@pytest.mark.parametrize(
    ("answer", "end", "text"), [*CLAUDE_REPLIES, *((e, End.TOO_LONG, "") for e in CLAUDE_ERRORS)]
)
def test_anthropic_replies(serve, answer, end, text):
    reply = Client("anthropic:m", serve(answer).url).one()
    assert (reply.end, reply.text) == (end, text)


def test_anthropic_request(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "claude-key")
    server = serve(claude("Yes\nand more"))
    reply = Client("anthropic:m", f"{server.url}/v1").one(CONVERSATION)
    (call,) = server.calls
    assert call.path == "/v1/messages"
    assert call.headers["x-api-key"] == "claude-key"
    assert call.headers["anthropic-version"] == "2023-06-01"
    assert call.body == {
        "model": "m",
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Hi"}],
        "max_tokens": 20,
        "temperature": 0.5,
        "stop_sequences": ["END"],
    }
    assert (reply.text, reply.input_tokens) == ("Yes", 9)


@pytest.mark.parametrize(("answer", "end", "text"), OLLAMA_REPLIES)
def test_ollama_replies(serve, answer, end, text):
    reply = Client("ollama:m", serve(ollama(for_hi(answer, ollama_chat()))).url).one()
    assert (reply.end, reply.text) == (end, text)


def test_ollama_gets_a_window_and_may_not_truncate(serve, monkeypatch):
    server = serve(ollama(lambda call: ollama_chat()))
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    client = Client("ollama:m", effort="none")
    info = client.model.describe()
    assert (info.window, info.persona, info.identity["digest"]) == (2048, "You are Bob.", "abc")
    client.one()
    body = server.calls[-1].body
    assert [body[switch] for switch in ("truncate", "shift", "stream", "think")] == [False] * 4
    assert body["options"].items() >= {"num_ctx": 2048, "num_predict": 20, "top_k": 0}.items()


def test_ollama_names_the_nearest_model_and_says_how_to_start(serve):
    server = serve(ollama(None))
    with pytest.raises(InputError, match="Did you mean 'm:latest'"):
        Client("ollama:n", server.url).one()
    with pytest.raises(RunStopped, match="ollama serve"):
        Client("ollama:m", serve(Raw(502, b"")).url).one()


def test_a_prompt_that_a_server_cut_silently_is_too_long(serve):
    client = Client("openai:m", serve(chat("A", tokens=(2050, 1))).url)
    long, short = client.ask([question("word " * 6000), question("word " * 1500)])
    assert (long.end, long.text, short.end) == (End.TOO_LONG, "", End.STOP)
    assert any("silently" in warning for warning in client.progress.warnings)
    assert any("--model-version" in warning for warning in client.progress.warnings)


def test_only_what_changes_replies_is_in_the_fingerprint():
    def fingerprint(name="openai:m@http://127.0.0.1:9/v1", **options):
        return open_model(name, None, options).describe().fingerprint

    same = [
        fingerprint(),
        fingerprint("openai:m@http://user:pass@127.0.0.1:9/"),
        fingerprint(timeout=5, retries=1, requests_per_minute=9, price_input=1, price_output=1),
    ]
    others = [
        fingerprint("openai:m@http://127.0.0.1:10/v1"),
        fingerprint("openai:m@http://127.0.0.1:9/v1?arm=b"),
        fingerprint("openai:n@http://127.0.0.1:9/v1"),
        fingerprint("openai:m@http://127.0.0.1:9/v1#effort=low"),
        fingerprint(temperature=0),
        fingerprint(reasoning_tokens=9),
        fingerprint(extra={"top_k": 1}),
    ]
    assert len(set(same)) == 1
    assert len({*same, *others}) == 1 + len(others)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("azure:m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("openai:m@127.0.0.1:9", {}, "not a URL"),
        ("openai:m@http://127.0.0.1:port", {}, "not a URL"),
        ("openai:m@http://127.0.0.1:9", {"temprature": 1}, "Did you mean 'temperature'"),
        ("openai:m@http://127.0.0.1:9", {"extra": '{"n": 4}'}, "sets 'n' itself"),
        ("openai:m@http://127.0.0.1:9", {"extra": "{oops"}, "Bad value"),
        ("openai:m@http://127.0.0.1:9", {"price_input": 1}, "both"),
        ("openai:m@http://127.0.0.1:9", {"key_variable": "NOT_SET"}, "no variable"),
    ],
)
def test_bad_usage_is_explained(name, options, message):
    with pytest.raises(InputError, match=message):
        open_model(name, None, options)


def test_a_missing_key_is_named_before_any_call(serve, monkeypatch):
    from evenhand.models.served.anthropic import Anthropic

    server = serve(claude("a"))
    monkeypatch.setattr(Anthropic, "default_url", server.url)
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        Client("anthropic:m").one()
    assert not server.calls
