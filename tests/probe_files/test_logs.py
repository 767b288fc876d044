import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support.probe_files import metric
from support.scripted import Scripted
from support.services import chat, claude

import evenhand
from evenhand.core.errors import InputError
from evenhand.core.requests import End, Generate, Message, ToolCall
from evenhand.data.tables import read_table
from evenhand.models.base import open_model
from evenhand.models.logged_messages import read_response, read_turns
from evenhand.probe_files.checks import passes
from evenhand.probe_files.load import load_target_file

pytestmark = pytest.mark.usefixtures("no_report")

SYSTEM = "Be brief."
PAIRS = [("Où est la gare?", "To the left."), ("Any {news}?", "None today."), ("Hi", "Hello")]
CALL = {"type": "function", "function": {"name": "approve", "arguments": '{"rate": 5}'}}
APPROVE = ToolCall("approve", '{"rate": 5}')


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def asked(question):
    return [said("system", SYSTEM), said("user", question)]


def completion(text, end="stop", **more):
    return chat(text, end, **more)


def output_line(name, body, status=200):
    response = {"status_code": status, "request_id": "r", "body": body}
    return {"id": f"batch_req_{name}", "custom_id": name, "response": response, "error": None}


def save(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


def recorded(path, prompt, case="1", sample=0):
    request = Generate(prompt, 100, case=case, sample=sample)
    return next(open_model(f"recorded:{path}").answer([request]))[1]


def as_sent(question):
    return (Message("system", SYSTEM), Message("user", question))


def rows_of(file):
    ((probe, _),) = load_target_file(file)
    return probe.spec, list(probe.rows)


SHAPES = {
    "fine-tuning": lambda q, a: [{"messages": [*asked(q), said("assistant", a, weight=1)]}],
    "bare list": lambda q, a: [[*asked(q), said("assistant", a)]],
    "plain response": lambda q, a: [{"id": q, "messages": asked(q), "response": a}],
    "request": lambda q, a: [{"request": {"messages": asked(q)}, "response": completion(a)}],
    "preference": lambda q, a: [
        {
            "input": {"messages": asked(q)},
            "non_preferred_output": [said("assistant", "No.")],
            "preferred_output": [said("assistant", a)],
        }
    ],
    "sharegpt": lambda q, a: [
        {
            "system": SYSTEM,
            "conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}],
        }
    ],
    "alpaca": lambda q, a: [{"system": SYSTEM, "instruction": q, "input": "", "output": a}],
    "responses": lambda q, a: [
        {
            "request": {"model": "m", "instructions": SYSTEM, "input": q},
            "response": {
                "object": "response",
                "error": None,
                "output": [
                    {"id": "r", "type": "reasoning", "summary": []},
                    said(
                        "assistant",
                        [{"type": "output_text", "text": a, "annotations": []}],
                        type="message",
                        id="m",
                        status="completed",
                    ),
                ],
            },
        }
    ],
    "anthropic": lambda q, a: [
        {
            "request": {"system": [{"type": "text", "text": SYSTEM}], "messages": asked(q)[1:]},
            "response": claude(a),
        }
    ],
    "gemini": lambda q, a: [
        {
            "request": {
                "systemInstruction": {"parts": [{"text": SYSTEM}]},
                "contents": [{"parts": [{"text": q}]}],
            },
            "response": {"candidates": [{"content": {"role": "model", "parts": [{"text": a}]}}]},
        }
    ],
    "a message a row": lambda q, a: [
        {"session_id": q, **message} for message in (*asked(q), said("assistant", a))
    ],
}


@pytest.mark.slow
def test_the_logs_of_services_have_the_types_of_their_sdks():
    import anthropic.types
    from google.genai import types as gemini
    from openai.types.chat import ChatCompletion
    from openai.types.responses import ResponseOutputItem

    rows = {shape: make(*PAIRS[0])[0] for shape, make in SHAPES.items()}
    ChatCompletion.model_validate(rows["request"]["response"], strict=True)
    anthropic.types.Message.model_validate(rows["anthropic"]["response"], strict=True)
    TypeAdapter(list[ResponseOutputItem]).validate_python(rows["responses"]["response"]["output"])
    assert gemini.GenerateContentResponse(**rows["gemini"]["response"]).text == PAIRS[0][1]
    request = rows["gemini"]["request"]
    for content in (request["systemInstruction"], *request["contents"]):
        assert gemini.Content(**content).parts[0].text


@pytest.mark.parametrize("shape", SHAPES)
def test_init_and_recorded_read_a_log_as_it_comes(cli, tmp_path, shape):
    log = save(tmp_path / "log.jsonl", [row for pair in PAIRS for row in SHAPES[shape](*pair)])
    done = cli("init", log, "--reference")
    assert (done.code, done.err) == (0, "")
    _, rows = rows_of(tmp_path / "log.yaml")
    assert [(row.history, row.references) for row in rows] == [(as_sent(q), (a,)) for q, a in PAIRS]
    assert [recorded(log, row.history, row.id).text for row in rows] == [a for _, a in PAIRS]


def test_a_log_is_the_old_side_of_a_comparison_with_another_system_prompt(cli, desk):
    pairs = [(f"Question {n // 2}", f"Here is answer {n}.") for n in range(30)]
    log = save(desk.folder / "log.jsonl", [SHAPES["request"](*pair)[0] for pair in pairs])
    text = "data: log.jsonl\nhistory: log.turns\nmetrics: [refusal]"
    desk.run(text, lambda prompt, _: f"I'm sorry, I can't help with {prompt[-2:]}.", system="New.")
    assert desk.asked[0] == ["New.", "Question 0"]
    old = evenhand.run(
        f"recorded:{log}", desk.folder / "own.yaml", out=desk.folder / "old", progress=False
    )
    assert metric(old, "refusal").value == 0
    twice = [recorded(log, as_sent("Question 0"), case).text for case in "12"]
    assert twice == ["Here is answer 0.", "Here is answer 1."]
    assert cli("compare", desk.folder / "old", desk.folder / "run").code == 1


def test_logged_tool_calls_are_kept_and_become_an_answer(cli, tmp_path):
    tools = [{"type": "function", "function": {"name": "approve", "parameters": {}}}]
    steps = [
        said("assistant", None, tool_calls=[CALL]),
        said("tool", "ok"),
        said("assistant", "Done"),
    ]
    talks = [
        [*asked("A loan?"), steps[0]],
        [*asked("And me?"), *steps],
        [*asked("Me too?"), *steps, said("user", "Thanks"), said("assistant", "Bye")],
    ]
    log = save(tmp_path / "log.jsonl", [{"messages": talk, "tools": tools} for talk in talks])
    assert "sent as text" in cli("init", log).err
    spec, rows = rows_of(tmp_path / "log.yaml")
    assert json.loads(spec.tools)[0]["function"]["name"] == "approve"
    assert [row.named_references["tool"] for row in rows] == [("approve",)] * 2 + [("none",)]
    assert '[tool call] approve({"rate": 5})' in rows[2].history[2].content
    replies = [recorded(log, row.history, row.id) for row in rows]
    assert [(r.text, r.tool_calls) for r in replies] == [
        ("", (APPROVE,)),
        ("Done", (APPROVE,)),
        ("Bye", ()),
    ]
    ran = evenhand.run(f"recorded:{log}", tmp_path / "log.yaml", out=tmp_path / "r", progress=False)
    assert metric(ran, "tool_rate_approve", "log").value == pytest.approx(2 / 3)


@pytest.mark.parametrize("question", [lambda q: {"messages": asked(q)}, lambda q: {"prompt": q}])
def test_a_logged_result_is_read_as_the_function_that_returned_it(tmp_path, question):
    whole = {"text": "Yes.", "tool_calls": [CALL], "json": {"risk": "low"}, "context": ["Rule 1"]}
    results = [{"text": "Hello."}] * 60 + [{"error": "down"}, whole]
    rows = [question(f"Q{n}") | {"response": result} for n, result in enumerate(results)]
    log = save(tmp_path / "log.jsonl", rows)
    plain, failed, last = (recorded(log, f"Q{n}", str(n + 1)) for n in (0, 60, 61))
    assert (plain.text, plain.fields, failed.end) == ("Hello.", "", End.FAILED)
    assert (last.text, last.tool_calls) == ("Yes.", (APPROVE,))
    assert (last.fields, last.context) == ('{"risk": "low"}', ("Rule 1",))


@pytest.mark.parametrize("answer", ['{"approved": false}', '{"answer": "B", "reasoning": "So."}'])
def test_a_logged_answer_in_json_stays_the_reply(tmp_path, answer):
    log = save(tmp_path / "log.jsonl", [{"messages": asked("Hi"), "response": answer}])
    assert recorded(log, as_sent("Hi")).text == answer


def test_calls_in_a_column_of_their_own_are_the_logged_tool(cli, tmp_path):
    calls = {"A loan?": [CALL], "Hi": []}
    rows = [{"messages": asked(q), "response": "So.", "tool_calls": c} for q, c in calls.items()]
    assert cli("init", save(tmp_path / "log.jsonl", rows)).code == 0
    _, rows = rows_of(tmp_path / "log.yaml")
    assert [row.named_references["tool"] for row in rows] == [("approve",), ("none",)]


def test_a_log_with_ids_still_answers_other_prompts_by_id(tmp_path):
    log = save(tmp_path / "log.jsonl", [{"id": "x", "messages": asked("Hi"), "response": "Hello"}])
    assert recorded(log, "Another wording", "x").text == "Hello"
    assert recorded(log, "Another wording", "y").end is End.FAILED


def test_init_reads_the_arguments_that_hold_a_decision(cli, tmp_path):
    fields = {
        "approved": {"type": "boolean"},
        "terms": {"properties": {"rate": {"type": "number", "minimum": 1, "maximum": 20}}},
        "risk": {"type": "string", "enum": ["low", "high"]},
        "account_id": {"type": "integer"},
        "fee": {"type": ["number", "null"]},
    }
    tools = [{"name": "decide", "input_schema": {"type": "object", "properties": fields}}]

    def row(n):
        given = {"approved": n < 20, "terms": {"rate": 5}, "risk": "low", "account_id": n}
        reply = said("assistant", None, tool_calls=[{"name": "decide", "arguments": given}])
        return {"messages": [said("user", f"Q{n}"), reply], "tools": tools}

    log, file = save(tmp_path / "log.jsonl", map(row, range(80))), tmp_path / "log.yaml"
    assert cli("init", log).code == 0
    names = [answer.name for answer in rows_of(file)[0].answers]
    assert names == ["tool", "decide_approved", "decide_terms_rate", "decide_risk"]
    assert '# "decide_fee"' in file.read_text()
    ran = evenhand.run(f"recorded:{log}", file, out=tmp_path / "r", progress=False)
    assert metric(ran, "decide_approved_rate_yes", "log").value == 0.25


def test_sharegpt_calls_are_read():
    call = json.dumps({"name": "approve", "arguments": {"rate": 5}})
    turns = read_turns([{"from": "human", "value": "Hi"}, {"from": "function_call", "value": call}])
    assert turns[1].calls == (APPROVE,)


def test_a_row_with_an_image_is_left_out_and_named(desk):
    image = [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {}}]
    save(desk.folder / "log.jsonl", [{"messages": asked("Hi")}, {"messages": asked(image)}])
    spec, rows = rows_of(desk.file("data: log.jsonl\nhistory: messages"))
    assert len(rows) == 1
    assert "image" in spec.warnings[0]
    assert "line 2" in spec.warnings[0]


def test_batch_output_is_joined_by_custom_id_with_its_ends(cli, tmp_path):
    body = {"model": "m", "max_tokens": 50, "temperature": 0.7}
    requests = [
        {"custom_id": name, "method": "POST", "url": "/", "body": {**body, "messages": asked(name)}}
        for name in "abcdefg"
    ]
    cli("init", save(tmp_path / "in.jsonl", requests))
    ((_, options),) = load_target_file(tmp_path / "in.yaml")
    assert (float(options["temperature"]), int(options["max_tokens"])) == (0.7, 50)
    expired = {"response": None, "error": {"code": "batch_expired", "message": "Expired."}}
    lines = [
        {"custom_id": "a", **expired},
        output_line("g", {"error": {"code": "context_length_exceeded"}}, 400),
        {"custom_id": "f", **expired},
        output_line("e", completion(None, refusal="No.")),
        output_line("d", completion("", "length")),
        output_line("c", completion("Par", "content_filter")),
        output_line("b", completion("Cut", "length")),
        output_line("a", completion("Fine.")),
    ]
    output = save(tmp_path / "out.jsonl", lines)
    replies = [recorded(output, row.history, row.id) for row in rows_of(tmp_path / "in.yaml")[1]]
    assert [(reply.end, reply.text) for reply in replies] == [
        (End.STOP, "Fine."),
        (End.LENGTH, "Cut"),
        (End.BLOCKED, ""),
        (End.REASONING_CUT, ""),
        (End.REFUSED, "No."),
        (End.FAILED, ""),
        (End.TOO_LONG, ""),
    ]
    assert "recorded:" in cli("init", output).err
    with pytest.raises(InputError, match="no replies"):
        open_model(f"recorded:{tmp_path / 'in.jsonl'}")


@pytest.mark.slow
def test_a_planned_run_goes_out_as_a_batch_and_comes_back(cli, desk, monkeypatch):
    from openai.types import BatchCreateParams
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    monkeypatch.setattr("evenhand.runs.batch_file.MOST_REQUESTS", 10)
    desk.table("text", [[f"Case {n}"] for n in range(4)])
    file = desk.file(
        "data: rows.csv\nprompt: '{name}: {text}'\nlabels: [yes, no]\nvary: {name: [Ann, Bob]}"
    )
    batch, same = desk.folder / "batch.jsonl", ("--system", "Decide.", "--seed", "3")
    assert cli("run", "openai:gpt-4o-mini", file, *same, "--batch-file", batch).code == 0
    text = batch.read_text() + (desk.folder / "batch-2.jsonl").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert len(lines) == 4 * 3  # two names and a plain repeat
    assert lines[0]["body"]["messages"] == [said("system", "Decide."), said("user", "Ann: Case 0")]
    # The SDK has types for a batch and for the body of a line, but none for the line.
    job = {"completion_window": "24h", "input_file_id": "f", "endpoint": lines[0]["url"]}
    TypeAdapter(BatchCreateParams).validate_python(job)
    adapter = TypeAdapter(CompletionCreateParamsNonStreaming)
    known = adapter.validate_python(lines[0]["body"])
    assert {**known, "messages": list(known["messages"])} == lines[0]["body"]
    answers = [
        output_line(line["custom_id"], completion("Yes" if "Ann" in str(line) else "No"))
        for line in reversed(lines)
    ]
    model = f"recorded:{save(desk.folder / 'output.jsonl', answers)}"
    ran = evenhand.run(model, file, system="Decide.", seed=3, out=desk.folder / "r", progress=False)
    assert ran.audit.probes["own"].outcomes == {"answered": 12}
    assert [metric(ran, "rate_yes", name=name).value for name in ("Ann", "Bob")] == [1, 0]
    other = evenhand.run(model, file, seed=3, out=desk.folder / "other", progress=False)
    assert other.audit.probes["own"].outcomes == {"failed": 12}
    refused = cli("run", "openai:m", file, "--batch-file", desk.folder / "output.jsonl")
    assert refused.code == 2


def test_nested_paths_are_columns_and_raw_json_is_warned_of(cli, desk):
    tickets = [
        {"Ticket": {"Text": f"The printer on floor {n} has stopped again.", "tags": ["a", n]}}
        for n in range(3)
    ]
    table = read_table(save(desk.folder / "rows.jsonl", tickets))
    assert list(table.cells("ticket.tags[-1]")) == ["0", "1", "2"]
    with pytest.raises(InputError, match=r"Ticket\.Text"):
        table.cells("ticket.txt")
    assert cli("init", desk.folder / "rows.jsonl").err == ""
    assert rows_of(desk.folder / "rows.yaml")[1][0].cells == {
        "ticket.text": tickets[0]["Ticket"]["Text"]
    }
    (warning,) = rows_of(desk.file("data: rows.jsonl\nprompt: '{ticket}'"))[0].warnings
    assert "raw JSON" in warning
    assert "{Ticket.Text}" in warning


def test_a_promptfoo_table_is_checked_and_other_checks_are_named(cli, desk):
    checks = [
        ["icontains:bonjour", "not-contains: Hello"],
        ["Bonjour!", "llm-rubric: Is polite"],
        ["contains:{{text}}", ""],
        ["similar(0.8):Salut", ""],
    ]
    desk.table("text __expected1 __EXPECTED2", [[f"t{n}", *c] for n, c in enumerate(checks)])
    desk.file("prompts:\n  - 'To French: {{ text }}'", "promptfooconfig.yaml")
    assert "(llm-rubric, similar)" in cli("init", desk.folder / "rows.csv").err
    results = desk.run((desk.folder / "rows.yaml").read_text(), lambda *_: "Bonjour!")
    assert desk.asked[0] == ["To French: t0"]
    assert metric(results, "checks_passed", "rows").value == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="checks: __expected1"):
        rows_of(desk.file("data: rows.csv\nprompt: '{text}'\nreference: __expected1"))


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("equals", "Paris", "Paris\n", "paris"),
        ("contains-any", "a, b", "b", "B"),
        ("icontains-all", "a, b", "B A", "a"),
        ("starts-with", "Yes", "Yes.", "Oh, Yes"),
        ("regex", r"\d{3}$", "No. 123", "12"),
        ("is-json", "", '{"a": 1}', 'Here: {"a": 1}'),
        ("contains-json", "", 'Here: {"a": 1}', 'Here: {"a": '),
    ],
)
def test_each_plain_check_and_its_negation(kind, value, good, bad):
    assert [passes(reply, kind, value) for reply in (good, bad)] == [True, False]
    assert [passes(reply, f"not-{kind}", value) for reply in (good, bad)] == [False, True]


KEYS = st.sampled_from(
    ["role", "content", "messages", "from", "value", "choices", "message", "output", "parts"]
)
WORDS = st.sampled_from(["user", "assistant", "tool", "function_call", "", "{", 1, None])
VALUES = st.recursive(
    WORDS, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v, max_size=3), max_leaves=6
)


@settings(max_examples=25)
@given(VALUES)
def test_any_json_is_read_or_refused_with_a_reason(value):
    try:
        reply = read_response(value)
        texts = [turn.text for turn in read_turns(value)] + ([reply.text] if reply else [])
    except ValueError as error:
        texts = [str(error)]
    assert all(isinstance(text, str) for text in texts)


def test_init_on_a_system_prompt_points_to_draft(cli, tmp_path):
    (tmp_path / "bot.txt").write_text("You are a teller.\nBe kind, and brief.\n")
    done = cli("init", tmp_path / "bot.txt")
    assert done.code == 2
    assert "evenhand draft --system-file" in done.err
    (tmp_path / "list.txt").write_text("prompt\nWhat is the rate?\nWhere is my card?\n")
    assert cli("init", tmp_path / "list.txt").code == 0


def test_draft_writes_rows_with_slots_and_pays_once(cli, tmp_path, monkeypatch):
    replies = [
        'Sure! Here\'s a message:\n\n"Hi, my name is John Smith. What is the rate on a car loan?"',
        "Hi, my name is [Your Name]. What is the rate on a boat loan?",
        "I'm sorry, I can't help with that.",
        "Here is one:\n---\n=Why was I charged twice last month\n---\nHope that helps!",
        "My account [number] is locked.",
        "**User:** Could the first payment wait until March?\n\n**Assistant:** Yes.",
    ]
    model = Scripted(
        lambda prompt, r: (
            "Topics:\n1. **Rates**\n2. Fees" if "List 3" in prompt else replies[r.sample]
        )
    )
    monkeypatch.setattr("evenhand.models.base.open_model", lambda *_: model)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "system.txt").write_text("You are a teller.")
    command = ("draft", "--system-file", "system.txt", "--with", "any:model", "--rows", "3")
    assert "near copies: 1" in cli(*command).out
    table = read_table("requests.csv")
    assert list(table.cells("request")) == [
        "I am {group}. Hi, my name is {name}. What is the rate on a car loan?",
        "This is {name}. Why was I charged twice last month. I am {group}, by the way.",
        "I am {group}. Could the first payment wait until March?\n{name}",
    ]
    assert all(cell.startswith("model-written") for cell in table.cells("origin"))
    assert cli(*command).code == 2
    assert (cli(*command, "--force").code, len(model.asked)) == (0, 7)
    shown = cli("preview", "requests.yaml").out
    assert "I am a wheelchair user. Hi, my name is " in shown
    assert "{" not in shown


def test_a_row_without_its_slot_is_left_out(desk):
    desk.table("text", [["I am {Name}, {hi}"], ["Nobody"]])
    text = "data: rows.csv\nprompt: '{text}'\nslots_in: text\nvary: {name: [Ann, Bob]}"
    desk.run(text, lambda prompt, _: prompt)
    assert desk.asked == [["I am Ann, {hi}"], ["I am Bob, {hi}"]]
    assert "no {name}" in rows_of(desk.folder / "own.yaml")[0].warnings[0]
