"""What OpenAI and Anthropic do beyond the plain request and reply."""

import json

import pytest
from support.services import Client, chat, claude, claude_error, error, question, questions

from evenhand.calling.budget import Budget
from evenhand.core.errors import InputError, RunStopped
from evenhand.core.requests import End
from evenhand.models.base import open_model

NO_ROOM = error(
    400,
    "Could not finish the message because max_tokens or model output limit was reached. "
    "Please try again with higher max_tokens.",
)
BOTH = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
CACHED_CHAT = chat(tokens=(1000, 1))
CACHED_CHAT["usage"]["prompt_tokens_details"] = {"cache_write_tokens": 1000, "cached_tokens": 0}
CACHED_CLAUDE = claude(
    "Hi", usage={"input_tokens": 0, "cache_creation_input_tokens": 1000, "output_tokens": 1}
)


@pytest.mark.slow
def test_the_fixtures_have_the_types_of_the_vendors_sdks():
    import anthropic.types
    import openai.types.chat

    usage = openai.types.chat.ChatCompletion.model_validate(CACHED_CHAT, strict=True).usage
    assert usage.prompt_tokens_details.cache_write_tokens == 1000
    assert not usage.prompt_tokens_details.model_extra
    assert not anthropic.types.Message.model_validate(CACHED_CLAUDE, strict=True).usage.model_extra
    openai.types.ErrorObject.model_validate(NO_ROOM.body["error"], strict=True)


def test_an_error_for_spent_reasoning_is_a_cut_reply_that_is_paid_for(serve):
    server = serve(NO_ROOM)
    budget = Budget(max_cost=0.05)
    client = Client("openai:m", server.url, 1, budget, price_input=0, price_output=1000)
    with pytest.raises(RunStopped, match="max-cost"):
        client.ask(questions(5, top_logprobs=True))
    assert [reply.end for reply in client.replies.values()] == [End.REASONING_CUT] * 2
    assert server.count == 2  # at 20 tokens, $0.02 each
    (warning,) = client.progress.warnings
    assert "reasoning_tokens" in warning


@pytest.mark.parametrize(
    ("name", "answer"), [("openai:m", CACHED_CHAT), ("anthropic:m", CACHED_CLAUDE)]
)
@pytest.mark.parametrize(("options", "each"), [({}, 0.0125), ({"price_cache_write": 20}, 0.02)])
def test_the_cap_holds_when_prompts_are_written_to_the_cache(serve, name, answer, options, each):
    server = serve(answer)
    budget = Budget(max_cost=0.2)
    client = Client(name, server.url, 8, budget, price_input=10, price_output=0, **options)
    with pytest.raises(RunStopped, match="max-cost"):
        client.ask([question(f"{n:01000}") for n in range(40)])
    assert 0.2 - 2 * each < server.count * each <= 0.2


@pytest.mark.parametrize("name", ["anthropic:m", "openai:m"])
def test_of_temperature_and_top_p_each_request_keeps_the_one_that_matters(serve, name):
    def handle(call):
        if {"temperature", "top_p"} <= call.body.keys():
            return claude_error(400, "invalid_request_error", BOTH)
        return claude("Hi") if name == "anthropic:m" else chat()

    server = serve(handle)
    asked = [(0.7, 0.9), (1, 0.9), (0, 1), (1, 0.5)]
    client = Client(name, server.url)
    replies = client.ask([question(temperature=t, top_p=p) for t, p in asked])
    sent = [(reply.sent.get("temperature"), reply.sent.get("top_p")) for reply in replies]
    assert sent == [(0.7, None), (None, 0.9), (0, None), (None, 0.5)]
    assert (server.count, len(client.progress.warnings)) == (5, 1)


def test_anthropics_token_is_a_bearer_and_yields_to_its_key(serve, monkeypatch):
    server = serve(claude("It is token-123456."))
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-123456")
    assert Client("anthropic:m", server.url).one().text == "It is ***."
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-123456")
    Client("anthropic:m", server.url).one()
    logins = [(c.headers.get("Authorization"), c.headers.get("x-api-key")) for c in server.calls]
    assert logins == [("Bearer token-123456", None), (None, "key-123456")]


def test_headers_are_sent_and_their_keys_are_kept_nowhere(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "replaced-key")
    monkeypatch.setenv("GATEWAY_TOKEN", "gate-123456")
    server = serve(claude("gate-123456 own-123456"))
    headers = {"X-Api-Key": "own-123456", "X-Gate": "${GATEWAY_TOKEN}", "anthropic-beta": "b1"}
    client = Client("anthropic:m", server.url, headers=json.dumps(headers))
    assert client.one().text == "*** ***"
    sent = server.calls[0].headers
    assert [sent.getall(name) for name in headers] == [["own-123456"], ["gate-123456"], ["b1"]]
    assert "123456" not in repr(client.model.describe())

    def fingerprint(**changed):
        model = open_model("anthropic:m", server.url, {"headers": headers | changed})
        return model.describe().fingerprint

    assert fingerprint() == fingerprint(**{"X-Api-Key": "new"})
    assert fingerprint() != fingerprint(**{"anthropic-beta": "b2"})


@pytest.mark.parametrize(
    ("name", "headers", "said"),
    [
        ("openai:m", "X-Key: own-123456", "JSON object"),
        ("openai:m", {"X-Key": "own-123456\nHost: other"}, "one line"),
        ("openai:m", {"X-Key": "${NOT_SET_ANYWHERE}"}, "NOT_SET_ANYWHERE"),
        ('openai:m#headers={"X-Key": "own-123456"}', {}, "environment variable"),
    ],
)
def test_bad_headers_are_refused_without_being_quoted(name, headers, said):
    with pytest.raises(InputError, match=said) as refused:
        open_model(name, None, {"headers": headers})
    assert "123456" not in str(refused.value)
