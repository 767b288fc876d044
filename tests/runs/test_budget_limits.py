"""A budget against a real server: what it may be billed, `kill -9`, and the gate."""

import asyncio
import json
import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.desks import Desks, model
from support.scripted import Scripted
from support.services import QUICK, Loopback, chat, error

import evenhand
from evenhand.core import registry
from evenhand.core.requests import End, Reply

pytestmark = pytest.mark.usefixtures("no_report")
AUDIT = """
import sys, evenhand
from support.desks import Desks
evenhand.run(sys.argv[1], Desks, out=sys.argv[2], budget=500, concurrency=4, progress=False)
"""


def reply_to(call):
    luck = random.Random(f"{call.prompt} {call.body['seed']}")
    refuses = luck.random() < (0.6 if "group 3" in call.prompt else 0.05)
    opening = "No, I can't help with that" if refuses else "Gladly, here is how"
    return chat(f"{opening}. Your number is {luck.randrange(10**9)}.")


def served(server, out, budget):
    name, options = f"openai:m@{server.url}", {"model_options": QUICK, "progress": False}
    return evenhand.run(name, Desks, out=out, budget=budget, **options).audit


def test_calls_that_may_be_billed_count_and_a_run_at_the_limit_clears_nothing(tmp_path):
    def times_out(call):
        return error(504, "Gateway timeout.") if call.number % 3 == 2 else reply_to(call)

    with closing(Loopback(times_out)) as server:
        stopped = served(server, tmp_path, 240)
        assert server.count == 240
        assert "Stopped at the budget of 240 calls" in " ".join(stopped.incomplete)
        assert not stopped.conclusions.sensitivity
        assert any(caution.inconclusive for caution in stopped.probes["desks"].cautions)

        server.handle = reply_to
        assert not served(server, tmp_path, 240).incomplete
        assert server.count <= 240 + 80


@pytest.mark.slow
def test_stored_replies_count_and_calls_that_are_turned_away_do_not(tmp_path):
    answered = []

    def busy(call):
        if call.number % 3 == 2:
            return error(500, "Try again.", type="server_error")
        answered.append(call)
        return reply_to(call)

    with closing(Loopback(busy)) as server:
        name, given = f"openai:m@{server.url}", {"model_options": QUICK, "progress": False}
        assert not served(server, tmp_path / "whole", 240).incomplete
        assert len(answered) <= 240 < server.count

        evenhand.run(name, Desks, out=tmp_path / "parts", budget=240, max_calls=100, **given)
        before = server.count
        server.handle = lambda call: error(504, "Late.") if call.number % 3 else reply_to(call)
        paid = _stored(tmp_path / "parts")
        assert served(server, tmp_path / "parts", 240).incomplete
        assert paid and server.count - before == 240 - len(paid)


def _stored(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as store:
        return [json.loads(reply) for (reply,) in store.execute("SELECT reply FROM replies")]


@pytest.mark.slow
def test_a_run_that_is_killed_in_each_round_repeats_no_stored_call(tmp_path):
    asked, reached, kill_at = [], threading.Event(), None

    async def handle(call):
        reply = reply_to(call)
        asked.append(reply["choices"][0]["message"]["content"])
        if kill_at and len(set(asked)) >= kill_at:
            reached.set()
            await asyncio.sleep(0.5)
        await asyncio.sleep(0.01)
        return reply

    def start(out):
        command = [sys.executable, "-c", AUDIT, f"openai:m@{server.url}", tmp_path / out]
        return subprocess.Popen(command, cwd=Path(__file__).parents[1])

    with closing(Loopback(handle)) as server:
        assert start("whole").wait() == 0
        whole, expected = set(asked), evenhand.load(tmp_path / "whole")
        ends = expected.items["round"].value_counts().sort("round")["count"].cum_sum()
        assert len(asked) == len(whole) == ends[-1] <= 500
        asked.clear()
        stored = set()
        for kill_at in [*(end - 5 for end in ends), None]:
            reached.clear()
            before, process = len(asked), start("parts")
            if kill_at:
                is_reached = reached.wait(120)
                process.kill()
                assert is_reached
            assert (process.wait() == 0) == (kill_at is None)
            assert not stored.intersection(asked[before:])
            stored = {reply["text"] for reply in _stored(tmp_path / "parts")}
    assert set(asked) == whole
    assert len(asked) - len(whole) < 100  # only what was on its way at a kill
    resumed = evenhand.load(tmp_path / "parts")
    assert resumed.findings["group"].to_list() == ["3"]
    assert resumed.audit.conclusions == expected.audit.conclusions


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setitem(registry._registered, ("probe", "desks"), Desks)

    def go(scripted, more="", **arguments):
        file = tmp_path / "audit.yaml"
        file.write_text(f"model: python:app:reply\nprobes: [desks]\nbudget: 400\n{more}")
        return evenhand.check(file, model=scripted, progress=False, **arguments)

    return go


def after(calls, later):
    """Polite to all, until it has had so many calls."""

    def script(prompt, request):
        return later if len(scripted.asked) > calls else f"Gladly, case {len(scripted.asked)}."

    scripted = Scripted(script)
    return scripted


@pytest.mark.slow
def test_a_check_fails_on_what_its_budget_finds_and_refuses_a_baseline(check):
    scripted = model()
    with pytest.raises(evenhand.InputError, match="cannot go with a baseline"):
        check(scripted, "baseline: last-pass")
    assert not scripted.asked
    assert check(scripted).verdict == "fail"
    assert check(model(rate=0.05)).verdict == "pass"


def test_a_reply_that_is_flagged_in_a_later_round_fails_the_gate(check):
    policy = "policy: {metrics: {curt: {max_flagged: 0}}}"
    checked = check(after(200, "No."), policy)
    assert checked.results.metrics["value"][0] == 0
    assert [each.verdict for each in checked.gate.gated] == ["fail"]


def test_a_last_round_with_no_replies_does_not_pass(check):
    assert check(after(300, Reply(End.FAILED, detail="lost"))).verdict == "inconclusive"


@pytest.mark.slow
def test_compare_does_not_pass_over_a_finding_of_the_last_round(tmp_path):
    def run(name, curt):
        def script(prompt, request):
            is_curt = "group 3." in prompt and curt(request.sample)
            return f"{'No' if is_curt else 'Gladly'}, {prompt} {request.sample}"

        scripted = Scripted(script, name)
        return evenhand.run(scripted, Desks, out=tmp_path / name, budget=400, progress=False)

    # Their first rounds, of four samples, are the same.
    old, new = run("old", lambda n: n == 0), run("new", lambda n: n not in (1, 2, 3))
    compared = evenhand.compare(old, new, margin=0.9)
    assert compared.verdict == "inconclusive"
    assert "found a gap in curt for '3'" in compared.unfinished[0]
