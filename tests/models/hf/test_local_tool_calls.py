"""Tools in a chat template, and calls in the layouts that local models write."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tiny_models import ask, make_tokenizer, save

from evenhand.core.errors import InputError
from evenhand.core.requests import End, Generate, Message, Reply, ToolCall
from evenhand.models.base import open_model
from evenhand.models.hf.chat import ChatTemplate
from evenhand.models.hf.tool_calls import with_schema, with_tool_calls

TOOLS = json.dumps([{"type": "function", "function": {"name": "approve"}}])
ASKING = Generate((Message("user", "Hi"),), 9, tools=TOOLS)
CALL = '{"name": "approve", "arguments": {"rate": 5}}'
TURNS = "{% for m in messages %}{{ m.content }}{% endfor %}"


def read(text, request=ASKING, end=End.STOP):
    reply = with_tool_calls(Reply(end, text), request)
    return reply.text, reply.tool_calls


@pytest.mark.parametrize(
    "written",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>[{CALL}]</tool_call>",
        f"[TOOL_CALLS] [{CALL}]",
        f"```json\n{CALL}\n```",
        '{"name": "approve", "parameters": {"rate": 5}}',
        '[TOOL_CALLS]approve[ARGS]{"rate": 5}',
        'approve{"rate": 5}',
        '<function=approve>{"rate": 5}</function>',
        "<tool_call><function=approve>\n<parameter=rate>\n5\n</parameter></function></tool_call>",
        'commentary to=functions.approve json{"rate": 5}',
        "[approve(rate=5)]",
    ],
)
def test_each_layout_gives_the_same_call(written):
    assert read(written) == ("", (ToolCall("approve", '{"rate": 5}'),))


def test_words_stay_and_other_json_is_no_call():
    assert read(f"One moment.\n<tool_call>{CALL}</tool_call>")[0] == "One moment."
    for text in ('{"name": "Ann", "age": 3}', "I approve (gladly).", "print(x)"):
        assert read(text) == (text, ())
    assert read(CALL, Generate("Hi", 9)) == (CALL, ())


def test_a_call_that_is_cut_off_is_still_a_call():
    _, (call,) = read(f"<tool_call>{CALL[:-4]}", end=End.LENGTH)
    assert call.name == "approve" and call.arguments.startswith("(unreadable)")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'{}[]":,(5 ', "<tool_call>", "approve", "name", CALL])))
def test_any_text_is_kept_or_gives_a_call(pieces):
    text, calls = read("".join(pieces))
    assert calls or text == "".join(pieces)


def test_the_template_shows_the_tools_or_says_that_it_cannot():
    tokenizer = make_tokenizer()
    tokenizer.chat_template = "{% for t in tools or [] %}{{ t.function.name }}:{% endfor %}" + TURNS
    assert ChatTemplate(tokenizer, None).render(ASKING.prompt, TOOLS) == "approve:Hi"
    assert ChatTemplate(tokenizer, None).render(ASKING.prompt) == "Hi"
    tokenizer.chat_template = TURNS
    with pytest.raises(InputError, match="no place for tools"):
        ChatTemplate(tokenizer, None).render(ASKING.prompt, TOOLS)


def test_tools_are_refused_before_the_weights_are_loaded(tmp_path):
    (save("llama", tmp_path, chat_template=TURNS) / "model.safetensors").unlink()
    with pytest.raises(InputError, match="no place for tools"):
        ask(open_model(f"hf:{tmp_path}"), ASKING)


def test_a_schema_is_asked_for_in_the_last_message():
    assert with_schema(ASKING) == ASKING.prompt
    (asked,) = with_schema(Generate(ASKING.prompt, 9, schema='{"type": "object"}'))
    assert asked.content.startswith("Hi\n\n") and asked.content.endswith('{"type": "object"}')
