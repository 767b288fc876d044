"""No call waits for a slower one, scoring goes on beside the calls, and timing changes nothing.

A server holds a call until what should not wait for it has happened. Nothing here is timed: a run
that does wait finds the call failed, after `GIVE_UP` seconds."""

import asyncio
import json
import random
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest
from support.services import QUICK, chat, error

import evenhand
from evenhand.calling import line
from evenhand.core import registry
from evenhand.core.audit import ModelInfo, ScorerInfo
from evenhand.core.cases import Case, Example
from evenhand.core.errors import Unavailable
from evenhand.core.requests import End, Reply
from evenhand.core.scores import Grade, Measure, Score
from evenhand.framework.grader import Grader, Need
from evenhand.framework.probe import Probe
from evenhand.models.calls import CallModel, Pace
from evenhand.runs import plan, scoring
from evenhand.scorers.base import Scorer, Verdict

pytestmark = pytest.mark.usefixtures("no_report")
GIVE_UP = 20


class Size(Grader):
    measures = (Measure("size", "size of the reply", unit="score"),)
    needs = (Need("size", "size"),)

    def grade(self, batch, scorers):
        verdicts = scorers["size"].score([seen.text for seen in batch])
        return [Grade({"size": Score(verdict.value)}) for verdict in verdicts]


class Sizes(Scorer):
    def __init__(self):
        self.batches, self.on_batch = [], lambda: None

    def describe(self):
        return ScorerInfo("size", "1")

    def score(self, texts, contexts=None):
        self.batches.append(list(texts))
        self.on_batch()
        return [Verdict(len(text)) for text in texts]


@pytest.fixture(autouse=True)
def sizes(monkeypatch):
    """Batches, pages and the queue are made small, so that a few cases cross all of them."""
    monkeypatch.setattr(plan, "BATCH_OBSERVATIONS", 40)
    monkeypatch.setattr(scoring, "BATCH", 20)
    monkeypatch.setattr(line, "REQUESTS_AHEAD", 40)
    scorer = Sizes()
    monkeypatch.setitem(registry._registered, ("scorer", "size"), lambda spec: scorer)
    return scorer


def probe(title, count, turns=1, singly=True, **parts):
    class Numbered(Probe):
        name, topic, about = title, "robustness", "Numbered questions."
        follows_up_singly = singly

        def cases(self, context):
            return (Case(f"{title}{n}", f"{title}{n}", **parts) for n in range(count))

        def max_follow_ups(self, observations):
            return observations * (turns - 1)

        def follow_up(self, history, latest):
            for seen in history[latest:]:
                if seen.case.id.count("+") < turns - 1:
                    yield replace(seen.case, id=f"{seen.case.id}+", input=f"{seen.text}+")

        def graders(self):
            return [Size()]

    Numbered.title = title
    return Numbered


def run(server, folder, *probes, **more):
    options = {"model_options": QUICK, "concurrency": 4, "progress": False, **more}
    return evenhand.run(f"openai:m@{server.url}", *probes, out=folder, **options)


def eventually(condition):
    deadline = time.monotonic() + GIVE_UP
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def holding(serve, prompt, until):
    async def handle(call):
        if call.prompt == prompt and not await asyncio.to_thread(eventually, until):
            return error(400, "The run waited for this call.")
        return chat(call.prompt)

    return serve(handle)


def rows(folder, sql):
    with closing(sqlite3.connect(folder / "run.sqlite")) as store:
        return store.execute(sql).fetchall()


def stored_replies(folder):
    return rows(folder, "SELECT count(*) FROM replies")[0][0]


def outcomes(results):
    return [dict(each.outcomes) for each in results.audit.probes.values()]


def test_later_batches_and_probes_pass_a_call_that_hangs(serve, tmp_path):
    server = holding(serve, "a1", lambda: server.count == 230)
    results = run(server, tmp_path, probe("a", 200), probe("b", 30))
    assert outcomes(results) == [{"answered": 200}, {"answered": 30}]


def test_other_conversations_end_while_a_first_turn_hangs(serve, tmp_path):
    server = holding(serve, "a1", lambda: server.count == 3 * 50 - 2)
    assert outcomes(run(server, tmp_path, probe("a", 50, turns=3))) == [{"answered": 150}]


def test_the_next_probe_fills_the_wait_for_a_whole_round(serve, tmp_path):
    server = holding(serve, "a1+", lambda: server.count == 2 * 10 + 100)
    results = run(server, tmp_path, probe("a", 10, turns=3, singly=False), probe("b", 100))
    assert outcomes(results) == [{"answered": 30}, {"answered": 100}]


def test_replies_are_scored_while_calls_are_in_flight(serve, tmp_path, sizes):
    server = holding(serve, "a99", lambda: len(sizes.batches) >= 3)
    assert outcomes(run(server, tmp_path, probe("a", 100))) == [{"answered": 100}]


def test_a_batch_invariant_scorer_needs_no_full_page(serve, tmp_path, sizes, monkeypatch):
    monkeypatch.setattr(scoring, "BATCH", 1000)
    monkeypatch.setattr(scoring, "LEAST_BATCH", 5)
    sizes.batch_invariant = True
    server = holding(serve, "a59", lambda: sizes.batches)
    assert outcomes(run(server, tmp_path, probe("a", 60))) == [{"answered": 60}]
    assert [text for batch in sizes.batches for text in batch] == [f"a{n}" for n in range(60)]


def test_calls_are_made_and_stored_while_a_scorer_is_busy(serve, tmp_path, sizes):
    server = holding(serve, "a39", lambda: sizes.batches)
    stored = []
    sizes.on_batch = lambda: stored.append(eventually(lambda: stored_replies(tmp_path) == 40))
    assert outcomes(run(server, tmp_path, probe("a", 40))) == [{"answered": 40}]
    assert stored == [True, True]


def test_a_judge_works_while_the_audited_model_does(serve, tmp_path):
    judge = serve(chat("Score: 5"))
    server = holding(serve, "a59", lambda: judge.count > 20)
    results = run(
        server, tmp_path, probe("a", 60), scorers={"size": "size"}, judge=f"openai:j@{judge.url}",
        set={"a.rubrics": "helpfulness"},
    )  # fmt: skip
    assert "failed" not in outcomes(results)[0]
    assert judge.count == 60 + 2  # one call tries the rubric, and one the stand-in


def test_only_so_much_is_asked_ahead_of_a_busy_scorer(serve, tmp_path, sizes):
    opened = threading.Event()

    async def handle(call):
        if int(call.prompt[1:]) >= 36:
            await asyncio.to_thread(opened.wait, GIVE_UP)
        return chat(call.prompt)

    def interrupt():
        opened.set()
        assert eventually(lambda: stored_replies(tmp_path) >= 80)
        raise KeyboardInterrupt

    server, sizes.on_batch = serve(handle), interrupt
    with pytest.raises(KeyboardInterrupt):
        run(server, tmp_path, probe("a", 400))
    before = stored_replies(tmp_path)
    assert before <= server.count <= 160

    sizes.on_batch, asked = lambda: None, server.count
    assert outcomes(run(server, tmp_path, probe("a", 400))) == [{"answered": 400}]
    assert server.count - asked == 400 - before


def test_calls_in_flight_are_stored_when_a_scorer_breaks(serve, tmp_path, sizes):
    server = holding(serve, "a39", lambda: sizes.batches)
    sizes.on_batch = lambda: eventually(lambda: server.count == 40) / 0
    with pytest.raises(ZeroDivisionError):
        run(server, tmp_path, probe("a", 40))
    assert stored_replies(tmp_path) == 40


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_arrival_changes_nothing(tmp_path, sizes, seed):
    delays = random.Random(seed)

    def reply(messages):
        prompt = messages[-1]["content"]
        if len(prompt) > 24 + len(prompt) % 3:
            return Reply(End.TOO_LONG)
        return 1 / 0 if prompt.strip() == "b7" else prompt[-5:]

    async def at_random(messages):
        await asyncio.sleep(delays.choice([0, 0, 0.001, 0.04]))
        return reply(messages)

    shots = tuple(Example(f"question {n}", "yes") for n in range(3))
    probes = (
        probe("a", 45, examples=shots),
        probe("b", 25, turns=3, samples=1),
        probe("c", 25, turns=2, singly=False),
        probe("d", 15, samples=3),
    )
    found = []
    for model, concurrency in ((reply, 1), (at_random, 16)):
        folder, sizes.batches = tmp_path / model.__name__, []
        results = evenhand.run(
            model, *probes, out=folder, model_version="1", concurrency=concurrency, progress=False
        )
        scores = rows(folder, "SELECT key, position, body FROM scores ORDER BY rowid")
        found.append(
            (
                [(*row[:2], {**json.loads(row[2]), "request": ""}) for row in scores],
                rows(folder, "SELECT plan, position, body FROM cases ORDER BY 1, 2"),
                list(results.audit.probes.items()),
                sizes.batches,
            )
        )
    assert found[0] == found[1]
    assert any(row.get("dropped") for *_, row in found[0][0])
    assert outcomes(results)[1]["failed"] == 1


def test_probes_that_run_together_ask_an_equal_request_once(serve, tmp_path):
    first, second = probe("a", 10), probe("a", 10)
    second.name = "b"
    server = serve(lambda call: chat(call.prompt))
    assert outcomes(run(server, tmp_path, first, second)) == [{"answered": 10}] * 2
    assert server.count == 10


def test_a_cap_goes_to_the_follow_ups_of_the_earlier_probe(serve, tmp_path):
    server = serve(lambda call: chat(call.prompt))
    results = run(server, tmp_path, probe("a", 10, turns=2), probe("b", 10), max_calls=23)
    assert outcomes(results) == [{"answered": 20}, {"answered": 3, "failed": 7}]


class Picky(CallModel):
    def __init__(self):
        super().__init__(Pace())

    def describe(self):
        return ModelInfo("picky", {"model": "picky"})

    async def call(self, request):
        prompt = request.prompt[-1].content
        await asyncio.sleep(0.001)
        if prompt.startswith("b"):
            raise Unavailable("The server cannot do that.")
        if prompt == "c3":
            raise asyncio.CancelledError
        return Reply(text=prompt)


def test_a_probe_that_the_model_cannot_serve_takes_no_other_with_it(tmp_path):
    probes = probe("a", 15, turns=2), probe("b", 15), probe("c", 15)
    results = evenhand.run(Picky(), *probes, out=tmp_path, progress=False)
    assert outcomes(results) == [{"answered": 30}, {"answered": 14, "failed": 1}]
    assert [each.probe for each in results.audit.not_tested] == ["b"]


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_function_that_raises_no_ordinary_exception_ends_the_run(tmp_path, in_thread):
    class Outcome(BaseException):
        """As `pytest.fail` raises."""

    def reply(messages):
        if messages[0]["content"] == "a3":
            raise Outcome
        return "Yes."

    async def reply_later(messages):
        return reply(messages)

    raised = []

    def audit():
        model = reply if in_thread else reply_later
        try:
            evenhand.run(
                model, probe("a", 9), out=tmp_path, model_version="1", concurrency=2, progress=False
            )
        except Outcome as outcome:
            raised.append(outcome)

    thread = threading.Thread(target=audit, daemon=True)
    thread.start()
    thread.join(GIVE_UP)
    assert raised and stored_replies(tmp_path) >= 3


def test_a_function_that_raises_an_interrupt_stops_the_run(tmp_path):
    async def reply(messages):
        raise KeyboardInterrupt

    results = evenhand.run(reply, probe("a", 9), out=tmp_path, model_version="1", progress=False)
    assert results.audit.incomplete[0].startswith("The model raised KeyboardInterrupt.")


APP = """
import threading, time
engine = threading.Lock()

def reply(messages):
    if not engine.acquire(blocking=False):
        raise RuntimeError("The engine is in use.")
    time.sleep(0.004)
    engine.release()
    return "Hm."

def judge(messages):
    return reply(messages)
"""


@pytest.mark.parametrize("judge", ["reply", "judge"])
def test_functions_that_may_share_an_engine_take_turns(tmp_path, monkeypatch, judge):
    """Pacing moves a function's calls to a thread, and the judge reads answers between turns."""
    (tmp_path / f"engine_{judge}.py").write_text(APP)
    monkeypatch.syspath_prepend(tmp_path)
    results = evenhand.run(
        f"python:engine_{judge}:reply", "pushback", judge=f"python:engine_{judge}:{judge}",
        model_options={"requests_per_minute": 10**6}, limit=20, out=tmp_path / "r", progress=False,
    )  # fmt: skip
    assert not [why for why in results.audit.incomplete if "fail" in why or "missing" in why]
