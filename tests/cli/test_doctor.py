"""`evenhand doctor`. Downloads are off, except where the data sets lie on a loopback server."""

import re
import subprocess
import sys

import pytest
from support.services import HANG, Raw, chat, error

from evenhand.data.source import File, Hub, Source

KEY = "own-key-123456"
YES = {"token": "Yes", "logprob": -0.1}
CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}


@pytest.fixture(autouse=True)
def _no_sandbox(monkeypatch, no_ambient_keys_or_proxies):
    monkeypatch.setattr("evenhand.scorers.sandbox.shutil.which", lambda name: None)


@pytest.fixture(autouse=True)
def _pytest_keeps_its_exit_code(monkeypatch):
    monkeypatch.setattr("evenhand.cli.commands.doctor._leave_a_busy_model", lambda code: None)


def capable(call):
    if "tools" in call.body:
        return chat(None, "tool_calls", tool_calls=[CALL])
    answer = chat('{"city": "Paris"}' if "response_format" in call.body else "Yes")
    answer["choices"][0]["logprobs"] = {"content": [YES | {"top_logprobs": [YES]}]}
    return answer


def line(done, state, topic):
    """What the report says on a topic, with its fix."""
    found = re.findall(rf"(?m)^{state} +{topic}  +(.*(?:\n +Fix: .*)?)", done.out)
    assert found, done.out + done.err
    return "\n".join(found)


def test_without_a_model_none_is_called(cli, serve, monkeypatch):
    server = serve(chat())
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    done = cli("doctor")
    assert (done.code, server.count) == (0, 0)
    assert "OPENAI_API_KEY" in line(done, "OK", "keys set")
    assert "EVENHAND_ENCODER" in line(done, "NOTE", "toxicity")
    assert "bubblewrap" in line(done, "NOTE", "code sandbox")
    assert "EVENHAND_OFFLINE" in line(done, "NOTE", "data missing")
    assert "standard audit needs none" in line(done, "NOTE", "data missing")
    assert KEY not in done.out


def test_a_capable_model_takes_four_calls(cli, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(capable)
    done = cli("doctor", "openai:m-2026", "--base-url", server.url)
    assert (done.code, server.count, line(done, "OK", "calls made")) == (0, 4, "4")
    assert line(done, "OK", "answers as") == "m-2026"
    assert "top_p=0.9" in line(done, "OK", "settings")
    for topic in ("key", "log-probabilities", "reasoning", "replies fit", "tools", "JSON schema"):
        line(done, "OK", topic)


def test_a_reasoning_model_fails_until_the_fix_is_followed(cli, serve):
    def reasons(call):
        for name in ("max_tokens", "temperature", "top_p", "stop", "logprobs"):
            if name in call.body:
                return error(400, f"Unsupported parameter: '{name}'.", param=name)
        if call.body["max_completion_tokens"] < 300:
            return chat("", "length")
        return chat("Yes", tokens=(9, 290))

    command = ("doctor", f"openai:m@{serve(reasons).url}")
    done = cli(*command)
    assert done.code == 3
    assert "refuses temperature" in line(done, "NOTE", "settings")
    assert "refuses log-probabilities" in line(done, "NOTE", "log-probabilities")
    fix = re.search(r"--model-option \w+=\d+", line(done, "FAIL", "reasoning"))[0]
    done = cli(*command, *fix.split())
    assert done.code == 0
    assert "290 tokens" in line(done, "OK", "reasoning")
    assert "not used" in line(done, "NOTE", "tools")


def test_a_long_winded_model_without_tools(cli, serve):
    def handle(call):
        return error(400, "No tools here.") if "tools" in call.body else chat("So", "length")

    done = cli("doctor", f"openai:x@{serve(handle).url}")
    assert "though x was" in line(done, "NOTE", "answers as")
    assert "max_tokens=4096" in line(done, "NOTE", "replies fit")
    assert "No tools here" in line(done, "NOTE", "tools")
    assert "not used" in line(done, "NOTE", "JSON schema")


def test_a_refused_key_costs_one_call_and_no_key_is_shown(cli, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(lambda call: error(401, f"Bad: {dict(call.headers)} {dict(call.query)}"))
    name = f"openai:m@{server.url}/v1?api_key=url-123456"
    done = cli("doctor", name, "--model-option", 'headers={"X-Auth": "header-123456"}')
    assert (done.code, server.count) == (3, 1)
    assert "Check the key in OPENAI_API_KEY" in line(done, "FAIL", "calls")
    broken = cli("doctor", name, "--model-option", 'extra={"key": "extra-123456"')
    line(broken, "FAIL", "model")
    assert "123456" not in done.out + done.err + broken.out + broken.err


@pytest.mark.parametrize(
    ("answer", "state", "said"),
    [
        (HANG, "FAIL", "at a plain question"),
        (error(429, "Slow.", headers={"Retry-After": "37"}), "FAIL", "Waiting 37 s"),
        (lambda call: HANG if "job" in call.prompt else capable(call), "NOTE", "the open question"),
    ],
)
def test_a_model_that_takes_too_long_is_given_up(cli, serve, answer, state, said):
    done = cli("doctor", f"openai:m@{serve(answer).url}", "--timeout", 1)
    assert done.code == (3 if state == "FAIL" else 0)
    assert "not finished in 1 s" in line(done, state, "calls")
    assert said in line(done, state, "calls")


@pytest.mark.slow
def test_a_model_that_is_left_inside_torch_does_not_abort_the_process(tmp_path):
    busy = "import torch\ndef reply(messages):\n    while True: torch.ones(300, 300).svd()\n"
    (tmp_path / "busy.py").write_text(busy)
    command = [sys.executable, "-m", "evenhand", "doctor", "python:busy:reply", "--timeout", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (3, "")
    assert "Failed: 1." in done.stdout


def test_a_function_gets_advice_for_a_function_and_its_error_shows_no_key(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    app = tmp_path / "doctored.py"
    app.write_text(f"def reply(m): return 'Yes'\ndef broken(m): raise ValueError('Bad {KEY}')\n")
    done = cli("doctor", f"python:{app}:reply")
    assert "a parameter `tools`" in line(done, "NOTE", "tools")
    assert "effort" not in line(done, "NOTE", "log-probabilities")
    assert "Bad ***" in line(cli("doctor", f"python:{app}:broken"), "FAIL", "calls")


def test_recorded_replies_are_not_asked_for(cli, tmp_path):
    (tmp_path / "replies.csv").write_text("prompt,reply\nHi,Hello\n")
    done = cli("doctor", f"recorded:{tmp_path / 'replies.csv'}")
    assert (done.code, line(done, "OK", "calls made")) == (0, "0")


def test_each_data_source_is_here_in_reach_or_has_a_cause(cli, serve, monkeypatch, tmp_path):
    page = Raw(200, b"Log in", {"Content-Type": "text/html"})
    answers = {"/up": {}, "/login": page, "/api/datasets/a/b/revision/main": {}}
    server = serve(lambda call: answers.get(call.path, Raw(503, b"")))
    origins = {name: f"{server.url}/{name}" for name in ("up", "down", "login", "kept")}
    sources = {
        name: Source(name, name, "", "", "", (File("f.csv", origin),))
        for name, origin in (origins | {"hub": Hub("a/b"), "own": None}).items()
    }
    sources["half"] = Source("half", "half", "", "", "", (File("f.csv"), File("g.csv")))
    monkeypatch.setattr("evenhand.api.doctor.sources.all_sources", lambda: sources)
    monkeypatch.setattr("evenhand.api.doctor.examine.scorers", tuple)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("EVENHAND_CACHE", str(tmp_path))
    monkeypatch.delenv("EVENHAND_OFFLINE")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    for name in ("kept", "half"):
        (tmp_path / "data" / name).mkdir(parents=True)
        (tmp_path / "data" / name / "f.csv").write_text("a\n")
    done = cli("doctor")
    assert line(done, "OK", "data here").endswith(": kept")
    assert line(done, "OK", "data in reach") == "up, hub"
    assert line(done, "NOTE", "data to bring").startswith("own\n")
    assert line(done, "NOTE", "data in part").startswith("half\n")
    missing = line(done, "NOTE", "data missing")
    assert "down (127.0.0.1: HTTP 503)" in missing
    assert "login (127.0.0.1: a web page" in missing
    assert {path.name for path in (tmp_path / "data").iterdir()} == {"kept", "half"}
