"""Top log-probabilities: asked for, read in each layout, and given up where they are refused."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.services import QUICK, chat, completion, error, ollama_chat

from evenhand.core.cases import Case, Format
from evenhand.core.requests import Generate, Message, Reply
from evenhand.framework.probabilities import option_probabilities
from evenhand.models.base import open_model
from evenhand.models.served.logprobs import read_steps
from evenhand.models.top_logprobs import with_first_word
from evenhand.store.records import to_json

PLAIN = Generate((Message("user", "Yes or No?"),), 16)
ASKING = Generate(PLAIN.prompt, 16, top_logprobs=True)
CASE = Case("a", "Yes or No?", choices=("Yes", "No"))
TOP = {"Yes": 0.5, " yes": 0.1, "No": 0.2, "Not": 0.1}


def entries(*tokens):
    def top(token):
        shares = TOP if token == "Yes" else {token: 0.9, "No": 0.1}
        return [{"token": text, "logprob": math.log(share)} for text, share in shares.items()]

    return [{"token": token, "logprob": -0.1, "top_logprobs": top(token)} for token in tokens]


def answer(*tokens):
    body = chat("".join(tokens))
    body["choices"][0]["logprobs"] = {"content": entries(*tokens)}
    return body


def ask(name, server, *requests, **options):
    model = open_model(name, server.url, {**QUICK, **options})
    try:
        return [reply for _, reply in model.answer(requests)], model.warnings
    finally:
        model.close()


def yes(reply):
    return option_probabilities(CASE, [reply], "Yes").get("Yes")


@pytest.mark.parametrize("name", ["openai:m", "azure:m", "gemini:m", "vllm:m"])
def test_only_a_request_that_wants_them_asks_for_them(serve, name):
    server = serve(answer("**", "Yes", "**"))
    (plain, asking), _ = ask(name, server, PLAIN, ASKING)
    assert "logprobs" not in server.calls[0].body and "top_logprobs" not in PLAIN.as_json()
    assert server.calls[1].body == {**server.calls[0].body, "logprobs": True, "top_logprobs": 20}
    assert (yes(plain), yes(asking)) == (None, pytest.approx(0.75))
    assert plain.sent == asking.sent


@pytest.mark.slow
def test_ollama_and_plain_completions_have_layouts_of_their_own(serve):
    import ollama
    from openai.types import Completion
    from openai.types.chat import ChatCompletion

    ChatCompletion.model_validate(answer("**", "Yes"), strict=True)
    body = ollama_chat("Yes") | {"logprobs": entries("Yes")}
    assert ollama.ChatResponse.model_validate(body, strict=True).logprobs[0].top_logprobs
    server = serve(body)
    [reply], _ = ask("ollama:m", server, ASKING)
    assert server.calls[-1].body["top_logprobs"] == 20 and yes(reply) == pytest.approx(0.75)

    top = [{text: math.log(share) for text, share in TOP.items()}]
    body = completion([" Yes"], [-0.1])
    body["choices"][0]["logprobs"]["top_logprobs"] = top
    Completion.model_validate(body, strict=True)
    server = serve(body)
    [reply], _ = ask("vllm:m", server, ASKING, chat=False)
    assert server.calls[0].body["logprobs"] == 20 and yes(reply) == pytest.approx(0.75)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Unsupported parameter.", param="logprobs"),
        error(403, "You are not allowed to request logprobs from this model"),
        error(400, "Invalid request."),
    ],
)
def test_a_service_that_refuses_them_is_sampled_and_that_is_said(serve, refusal):
    server = serve(lambda call: refusal if "logprobs" in call.body else chat("Yes"))
    replies, warnings = ask("openai:m", server, ASKING, ASKING)
    assert [(reply.text, yes(reply)) for reply in replies] == [("Yes", None)] * 2
    assert [call.body.get("top_logprobs") for call in server.calls] == [20, 5, None, None]
    assert "refuses log-probabilities" in warnings["logprobs"]


def test_a_service_that_allows_five_is_asked_for_five(serve):
    refusal = error(400, "top_logprobs must be at most 5")
    server = serve(lambda call: refusal if call.body["top_logprobs"] > 5 else answer("Yes"))
    [reply], warnings = ask("openai:m", server, ASKING)
    assert yes(reply) == pytest.approx(0.75) and not warnings


def test_a_prompt_that_is_rejected_later_does_not_turn_them_off(serve):
    server = serve(lambda call: error(400, "Bad prompt.") if call.number == 2 else answer("Yes"))
    replies, warnings = ask("openai:m", server, ASKING, ASKING, ASKING)
    assert [bool(yes(reply)) for reply in replies] == [True, False, True] and not warnings


def test_reasoning_is_passed_over_and_a_preamble_gives_no_probability(serve):
    reasoned = answer("<think>", "No", " wait", "</think>", "\n", "Yes")
    [reply], _ = ask("openai:m", serve(reasoned), ASKING)
    assert yes(reply) == pytest.approx(0.75)
    [reply], _ = ask("openai:m", serve(answer("Yesterday", " I said ", "Yes")), ASKING)
    assert yes(reply) is None


def test_options_are_told_apart_by_their_first_token_or_not_at_all():
    def shares(choices, text, top, **more):
        reply = Reply(text=text, tokens=tuple(top), logprobs=tuple(map(math.log, top.values())))
        return option_probabilities(Case("a", "", choices=choices, **more), [reply], choices[0])

    found = shares(("approve", "deny"), "Approve.", {"Appro": 0.6, "D": 0.1, "Deny": 0.1})
    assert found == pytest.approx({"approve": 0.75, "deny": 0.25})
    assert not shares(("card lost", "card stolen", "fee"), "card lost", {"card": 0.9, "fee": 0.1})
    assert not shares(("Yes", "No"), "Yes", {"Yes": 0.6})
    found = shares(
        ("x", "y"), "(A) x", {"A": 0.3, "a": 0.2, "B": 0.1}, format=Format(lettered=True)
    )
    assert found == pytest.approx({"x": 0.75, "y": 0.25})


_KEYS = st.sampled_from(["content", "token", "tokens", "logprob", "top_logprobs", "Yes"])
_JSON = st.recursive(
    st.none() | st.floats() | st.sampled_from(["Yes", "\ud83d", -9999, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=12,
)


@given(_JSON)
def test_no_layout_breaks_a_reply(logprobs):
    reply = with_first_word(Reply(text="Yes"), read_steps(logprobs))
    assert "Yes" in to_json(reply) and all(-9999 < value <= 0 for value in reply.logprobs)
