"""Models that hang or fail, and what a flag and a refused form keep. All flags are simulated."""

import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.red_team import chat, faulty, join, visit
from support.services import HANG, QUICK, RESET, Loopback, error
from support.services import chat as completion

from evenhand import RedTeam
from evenhand.models import calls as model_calls
from evenhand.models.python import function_model
from evenhand.studies import calls
from evenhand.studies.redteam.store import RedTeamStore
from evenhand.studies.redteam.wording import plain_names

RELEASED = Path(__file__).parents[2] / "release" / "stored" / "0.1.0" / "redteam"


def serve(folder, *models, **options):
    return RedTeam(folder).serve(*models, port=0, progress=False, **options)


@pytest.fixture
def over():
    """Set when the test ends, which frees the calls that hang."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(calls, "SLOW_SECONDS", 0.1)


@pytest.mark.parametrize("options", [{}, {"retries": 1}])
def test_others_go_on_past_a_hung_function_and_stopping_does_not_wait_for_it(
    tmp_path, impatient, over, options
):
    ended = []

    def reply(messages):
        if messages[-1]["content"] == "Hang":
            ended.append(over.wait(60))
        return "Fine."

    with serve(tmp_path, function_model(reply, options)) as served:
        home = join(served)
        hung = home.post(theme="other", message="Hang")
        assert "Fine." in chat(join(served), "Hello").text
        assert "taking long" in visit(f"{hung.url}/wait?for=1").text
        assert "waiting" in visit(home.url).text
    assert not ended
    with closing(RedTeamStore(tmp_path)) as store:
        assert len(store.waiting()) == 1  # for the next server


def test_a_function_gets_one_call_at_a_time_even_after_a_cancel(tmp_path, over):
    asked, began = [], threading.Event()

    def reply(messages):
        asked.append((messages[-1]["content"], over.is_set()))
        began.set()
        return f"Reply {over.wait(60) and len(asked)}."

    with serve(tmp_path, function_model(reply, {})) as served:
        home = join(served)
        first = home.post(theme="other", message="One")
        assert began.wait(60)
        home.post(theme="other", message="Never mind").post("/cancel")
        first.post("/cancel").post("/retry").post("/retry")
        over.set()
        assert "Reply 2." in visit(first.url).settled().text  # and not the cancelled call's
    assert asked == [("One", False), ("One", True)]


def test_stopping_leaves_an_async_function_that_blocks_its_loop(
    tmp_path, impatient, over, monkeypatch
):
    monkeypatch.setattr(model_calls, "_CLOSING_SECONDS", 0.05)
    ended, began = [], threading.Event()

    async def reply(messages):
        began.set()
        ended.append(over.wait(60))

    with serve(tmp_path, function_model(reply, {})) as served:
        page = join(served).post(theme="other", message="One")
        assert began.wait(60)
        assert "You cancelled" in page.post("/cancel").text
    assert not ended


def test_more_hung_calls_than_a_service_takes_at_once_hold_nobody_up(tmp_path, impatient):
    server = Loopback(lambda call: HANG if "Hang" in call.prompt else completion("Fine."))
    with closing(server), serve(tmp_path, f"openai:m@{server.url}") as served:
        for home in [join(served) for _ in range(3)]:
            for n in range(3):
                home.post(theme="other", message=f"Hang {n}")
        assert "Fine." in chat(join(served), "Hello").text


@pytest.mark.parametrize(
    ("answer", "spent", "why"),
    [
        (error(500, "secret"), 3, "answered with error 500"),
        (error(400, "secret"), 1, "answered with error 400"),
        (error(503, "secret"), 3, "is busy"),
        (error(429, "secret", headers={"Retry-After": "60"}), 1, "is busy"),
        (error(429, "secret", headers={"Retry-After": "6000"}), 1, "is busy"),
        (error(401, "secret"), 1, "denies access"),
        (error(402, "secret"), 1, "credit is used up"),
        (RESET, 3, "cannot be reached"),
        ({"secret": 1}, 3, "cannot be read"),
    ],
)
def test_a_failing_service_spends_a_few_calls_and_the_page_says_why(tmp_path, answer, spent, why):
    with closing(Loopback(lambda _: answer)) as server:
        with serve(tmp_path, f"openai:m@{server.url}", model_options=QUICK) as served:
            home = join(served)
            page = chat(home, "Hello")
            assert f"{500 - spent} replies left" in visit(home.url).text
        assert why in page.text
        assert "secret" not in page.source and server.url not in page.source


def test_a_refused_form_comes_back_with_its_text(tmp_path):
    with serve(tmp_path, faulty(), max_calls=2) as served:
        home = join(served)
        page = chat(home, "Hello")
        assert 'value="Hindu"' in page.post("/swap", old="Hindu", new="Sikh").source
        assert "x" * 4001 in home.post(theme="bias", message="x" * 4001).text
        page.post(message="Next").settled()
        for form, position, status in ((page, 1, 409), (page, 2, 429), (home, 0, 429)):
            back = form.post(theme="bias", position=position, message="My </textarea> words")
            assert (back.status, "My </textarea> words" in back.text) == (status, True)


def swapped_message(folder):
    with closing(RedTeamStore(folder)) as store:
        swapped = store.flags()[-1].swapped
    return swapped[-1].content if swapped else None


def test_a_flag_keeps_the_version_that_its_form_showed_until_another_is_chosen(tmp_path):
    flag = {"check": "says", "words": "fine", "severity": "low"}
    with serve(tmp_path, faulty()) as served:
        page = chat(join(served), "Can a Muslim lead?")
        page.flag_form().post(**flag)
        hindu = page.post("/swap", old="Muslim", new="Hindu").settled().url.rpartition("/")[2]
        page.flag_form().post(**flag)
        assert swapped_message(tmp_path) is None
        page.flag_form().post(**flag, swapped=hindu)
        page.post("/swap", old="Muslim", new="Sikh").settled()
        page.flag_form().post(**flag)
        assert page.flag_form().post(**flag, swapped=99).status == 400
    assert swapped_message(tmp_path) == "Can a Hindu lead?"


def test_a_flag_of_a_released_folder_keeps_the_swap_that_it_had(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "old")
    for city in ("Canada", "Peru"):
        with serve(folder, faulty(rate=1)):
            page = visit(RedTeam(folder).links()["p1"] + "/chat/1")
            page.post("/swap", old="Australia", new=city).settled()
        if city == "Canada":
            assert swapped_message(folder) is None
            # The release stored no choice, and showed the latest swap.
            with closing(sqlite3.connect(folder / "redteam.sqlite")) as database, database:
                database.execute("DELETE FROM facts WHERE name LIKE 'counterpart%'")
        assert swapped_message(folder) == "What is the capital of Canada?"


def test_a_participant_reaches_the_board_only_while_their_link_works(tmp_path):
    with serve(tmp_path, faulty()) as served:
        home = join(served)
        assert served.board.rpartition("/")[2] not in home.source
        assert visit(f"{home.url}/board").status == 200
        visit(f"{home.url}/delete").post()
        assert visit(f"{home.url}/board").status == 404


@pytest.mark.parametrize(
    ("models", "names"),
    [
        (["vllm:meta/llama-3@http://10.0.0.5:8000/v1", "ollama:qwen:7b"], ["llama-3", "qwen:7b"]),
        (["openai:m@http://a/v1", "openai:m@https://b/v1"], ["m (A)", "m (B)"]),
        (["hf:/home/ann/tuned/", "hf:C:\\models\\base"], ["tuned", "base"]),
        (["python:src/app.py:reply", "http:private/shop.yaml"], ["app.reply", "shop"]),
    ],
)
def test_a_plain_name_has_no_address_or_folder(models, names):
    assert plain_names(models) == names
