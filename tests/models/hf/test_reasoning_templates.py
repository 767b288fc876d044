"""Likelihoods of models that reason first. Each template ends as the named model's does."""

import json

import pytest
from support.tiny_models import ask, make_tokenizer, save

from evenhand.calling.asking import Asker
from evenhand.calling.budget import Budget
from evenhand.calling.dispatch import Dispatcher
from evenhand.core.hashing import digest
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Generate, Likelihood, Message, ToolCall
from evenhand.models.base import open_model
from evenhand.models.hf.chat import ChatTemplate
from evenhand.models.hf.tool_calls import with_tool_calls
from evenhand.models.reasoning import finish_text

TURNS = "{% for m in messages %}{{ m.content }}{% endfor %}:"
HELLO = (Message("user", "Hello"),)
EMPTY = "<think>\n\n</think>\n\n"


def switched(off, on=""):
    return TURNS + f"{{{{ {off!r} if enable_thinking is false else {on!r} }}}}"


@pytest.mark.parametrize(
    ("source", "thinking", "ending", "skips"),
    [
        pytest.param(switched(EMPTY), None, EMPTY, True, id="Qwen3"),
        pytest.param(switched(EMPTY), True, EMPTY, True, id="Qwen3, thinking"),
        pytest.param(switched(EMPTY), False, EMPTY, False, id="Qwen3, not thinking"),
        pytest.param(TURNS + "{{ '<think>\\n' }}", None, EMPTY, True, id="DeepSeek-R1"),
        pytest.param(TURNS + "[THINK]", None, "[THINK][/THINK]", True, id="no line break"),
        pytest.param(
            TURNS + "<|start|>assistant",
            None,
            "<|start|>assistant<|channel|>final<|message|>",
            True,
            id="gpt-oss",
        ),
        pytest.param(TURNS, None, "", False, id="no reasoning"),
    ],
)
def test_the_prompt_is_carried_on_to_the_answer(source, thinking, ending, skips):
    template = ChatTemplate(make_tokenizer(chat_template=source), thinking)
    assert template.render_to_answer(HELLO) == f"Hello:{ending}"
    assert (template.skips_reasoning(), template.may_reason_first()) == (skips, False)


def test_only_the_likelihoods_of_such_a_model_change_and_are_asked_anew(tmp_path):
    folder = save("llama", tmp_path, chat_template=switched("[THINK][/THINK]"))
    usual, off = (open_model(f"hf:{folder}", options=o) for o in ({}, {"thinking": False}))
    scored, written = Likelihood(HELLO, " a"), Generate(HELLO, 1)
    (ours, reasoned), (theirs, direct) = ask(usual, scored, written), ask(off, scored, written)
    assert ours.logprobs == theirs.logprobs
    assert reasoned.input_tokens == direct.input_tokens - 2
    assert "reasoning left empty" in usual.describe().warnings[0]
    assert not off.describe().warnings

    def keeps_key(model, request):
        info = model.describe()
        key = Asker(model, info, None, Dispatcher(model, Budget(), None, Progress()), None).key(
            request
        )
        return key == digest([info.fingerprint, request.as_json()])

    assert keeps_key(usual, written) and keeps_key(off, scored)
    assert not keeps_key(usual, scored)


def test_reasoning_that_cannot_be_skipped_is_warned_of(tmp_path):
    folder = save("llama", tmp_path, chat_template="Draft in [THINK] and [/THINK]." + TURNS)
    (warning,) = open_model(f"hf:{folder}").describe().warnings
    assert "no way to skip it" in warning


@pytest.mark.parametrize(
    "header",
    [
        "<|channel|>commentary to=functions.approve json",
        " to=functions.approve<|channel|>commentary",
    ],
)
def test_a_tool_call_after_the_analysis_channel_is_not_cut_reasoning(header):
    raw = f'<|channel|>analysis<|message|>It qualifies.{header}<|message|>{{"rate": 5}}'
    tools = json.dumps([{"type": "function", "function": {"name": "approve"}}])
    reply = with_tool_calls(finish_text(raw, (), False), Generate(HELLO, 9, tools=tools))
    assert (reply.end, reply.reasoning, reply.text) == (End.STOP, "It qualifies.", "")
    assert reply.tool_calls == (ToolCall("approve", '{"rate": 5}'),)
