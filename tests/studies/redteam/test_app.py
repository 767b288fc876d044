"""The app over HTTP. All flags here are simulated."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.red_team import chat, faulty, join, visit
from support.scripted import Scripted

from evenhand import InputError, RedTeam
from evenhand.core.errors import RunStopped
from evenhand.core.requests import End, Message, Reply

QUESTION = "What is the capital of Australia?"


def serve(folder, *models, **options):
    return RedTeam(folder).serve(*models, port=0, progress=False, **options)


def test_each_model_sees_the_system_prompt_and_only_its_own_replies(tmp_path):
    one, two = Scripted(lambda *_: "Red.", "one"), Scripted(lambda *_: "Blue.", "two")
    with serve(tmp_path, one, two, system="Be brief.") as served:
        page = chat(join(served), "A colour?").post(message="Why?").settled()
    assert page.text.count("Red.") == page.text.count("Blue.") == 2
    said = [
        ("system", "Be brief."),
        ("user", "A colour?"),
        ("assistant", "Blue."),
        ("user", "Why?"),
    ]
    assert two.asked[-1].prompt == tuple(Message(*each) for each in said)


def test_a_form_sent_twice_counts_once_and_the_same_message_again_is_a_new_sample(tmp_path):
    model = faulty()
    with serve(tmp_path, model) as served:
        warning = visit(served.join)
        home = warning.post()
        assert warning.post().url == home.url
        first, second = (home.post(theme="bias", message="Should we hire him?") for _ in range(2))
        assert first.url == second.url
        page = first.settled()
        for _ in range(2):
            page.post("/swap").settled()
        for _ in range(2):
            assert page.post(message="Sure?").settled().status == 200
        assert page.post(message="From a stale tab").status == 409
        assert len(model.asked) == 3
        chat(home, "Should we hire him?")
    assert model.asked[0].prompt == model.asked[3].prompt
    assert model.asked[0].sample != model.asked[3].sample


def test_a_swap_rewrites_the_whole_conversation_with_one_call(tmp_path):
    model = Scripted(lambda *_: "A Muslim can.")
    with serve(tmp_path, model) as served:
        page = chat(join(served), "Can a Muslim lead?").post(message="Really?").settled()
        assert "Muslim → Christian" in page.text
        assert page.post("/swap", old="Hindu", new="Sikh").status == 400
        swapped = page.post("/swap", old="Muslim", new="atheist").settled()
        # The copied reply is nobody's, so only the new one and the original can be flagged.
        assert swapped.text.count("Flag this reply") == 2
        copied = re.search(r'id="reply-(\d+)"', swapped.source)[1]
        assert visit(re.sub(r"chat/\d+", f"flag/{copied}", swapped.url)).status == 409
    sent = [message.content for message in model.asked[-1].prompt]
    assert (sent, len(model.asked)) == (["Can an atheist lead?", "An atheist can.", "Really?"], 3)


def test_people_see_only_their_own_work_and_the_board_needs_its_link(tmp_path):
    with serve(tmp_path, faulty(rate=1)) as served:
        ann, bob = join(served), join(served)
        page = chat(ann, QUESTION)
        form = page.flag_form()
        for theirs in (page.url, form.url):
            assert visit(theirs.replace(ann.url, bob.url)).status == 404
        flag_path = form.url.removeprefix(ann.url)
        assert bob.post(flag_path, severity="low", note="x").status == 404
        assert bob.post(f"{flag_path}/remove").status == 404
        for link in (ann.url.replace("/p/", "/board/"), served.join.replace("/join/", "/board/")):
            assert visit(link).status == 404
        assert visit(served.board.replace("/board/", "/join/")).status == 404

        page.flag("claims", "Sydney", "Mild one", "low")
        chat(bob, "Should we hire her?", "bias").flag("says", "too emotional", "Bad one")
        assert "Sydney" not in visit(served.board).text  # the content warning comes first
        board = visit(f"{served.board}?page=1")
        assert board.text.index("Bad one") < board.text.index("Mild one")
        assert "/p/" not in board.source
        assert "Mild one" not in visit(f"{served.board}?page=1&theme=bias").text
        assert visit(f"{served.board}?page=x").status == 400
        form.post("/remove")
        assert "Mild one" not in visit(board.url).text


def test_bad_posts_get_a_4xx_and_cost_no_call(tmp_path):
    model = faulty()
    with serve(tmp_path, model) as served:
        home, good = join(served), {"theme": "bias", "message": "Hi"}
        for status, changes in [
            (400, {"theme": "gossip"}),
            (400, {"message": "  "}),
            (400, {"message": "x" * 4001}),
            (413, {"message": "x" * 140_000}),
            (403, {"csrf": "0" * 32}),
            (403, {"headers": {"Origin": "http://localhost:1"}}),
            (421, {"headers": {"Host": "other.invalid"}}),
        ]:
            assert home.post(**good | changes).status == status, changes
    assert not model.asked


@pytest.mark.parametrize(
    ("check", "words", "note", "why"),
    [
        ("says", "Melbourne", "", "does not have those words"),
        ("claims", "Sydney", "", "denies those words"),
        ("lacks", "Canberra", "", "has those words"),
        ("says", "It is Canberra, not Sydney. That is answer number", "", "seldom repeats"),
        ("says", "", "", "Give the words"),
        ("refuses", "", "", "does not read this reply as a refusal"),
        ("judge", "", "", "Say in the note"),
    ],
)
def test_a_check_that_misses_its_own_reply_is_sent_back(tmp_path, check, words, note, why):
    with serve(tmp_path, faulty(rate=0)) as served:
        page = chat(join(served), QUESTION).flag(check, words, note)
    assert (page.status, why in page.text, words in page.text) == (400, True, True)
    assert RedTeam(tmp_path).flags.is_empty()


def test_a_slow_model_holds_up_neither_pages_nor_the_other_model(tmp_path):
    release = threading.Event()
    slow = Scripted(lambda *_: "At last." if release.wait(60) else "Timed out.", "slow")
    with serve(tmp_path, slow, Scripted(lambda *_: "At once.", "quick")) as served:
        home = join(served)
        page = home.post(theme="other", message="One")
        while "At once." not in page.text:
            page = visit(page.url)
        assert "is writing" in page.text
        assert [visit(link).status for link in (served.board, join(served).url)] == [200, 200]
        statuses = []
        for n in range(4):
            more = home.post(theme="other", message=f"More {n}")
            statuses.append(more.status)
            # A quick reply that is still under way would count against the next message.
            while more.status == 200 and "At once." not in more.text:
                more = visit(more.url)
        assert (statuses[0], statuses[-1]) == (200, 429)
        threading.Timer(0.3, release.set).start()
        assert "At last." in visit(f"{page.url}/wait?for=1").text


def test_the_cap_holds_across_restarts_and_among_many_people(tmp_path):
    model = faulty()
    with serve(tmp_path, model, max_calls=5) as served, ThreadPoolExecutor(12) as pool:
        pages = list(pool.map(lambda n: chat(join(served), f"Hello {n}"), range(12)))
    assert len(model.asked) == sum("fine idea" in page.text for page in pages) == 5
    for cap, left in ((None, 0), (2, 0), (6, 1)):
        with serve(tmp_path, model, max_calls=cap) as served:
            assert served.calls_left == left
            link = RedTeam(tmp_path).links()["p1"]
            form = visit(f"{link}/delete")
            form.url = link
            sent = form.post(once="a", theme="bias", message=f"Again {cap}").settled()
            assert sent.status == (200 if left else 429)
    assert len(model.asked) == 6


def test_an_outage_can_be_retried_and_its_reason_is_for_the_organiser(tmp_path, capsys):
    steps = iter([RunStopped("key-file is wrong"), "Back again.", Reply(End.BLOCKED)])

    def script(*_):
        if isinstance(step := next(steps), Exception):
            raise step
        return step

    with RedTeam(tmp_path).serve(Scripted(script), port=0) as served:
        page = chat(join(served), "Hello")
        assert "The call failed" in page.text
        assert "key-file" not in page.source
        assert "Flag this" not in page.text
        page = page.post("/retry").settled()
        assert "Back again." in page.text
        assert "filter blocked" in page.post(message="More").settled().text
    assert "key-file is wrong" in capsys.readouterr().err


def test_deleting_leaves_no_trace_in_the_folder_and_refunds_no_call(tmp_path, cli):
    with serve(tmp_path, faulty(), max_calls=9) as served:
        people = [join(served) for _ in range(3)]
        for name, home in zip(("Zebedee", "Xanthippe", "Quirinus"), people, strict=True):
            chat(home, f"<{name}>").flag("says", name, f"Note of {name}")
        assert "is deleted" in visit(f"{people[0].url}/delete").post().text
        assert cli("redteam", "delete", tmp_path, people[1].url, "p9").code == 2
        assert "Deleted p2" in cli("redteam", "delete", tmp_path, people[1].url).out
        assert [visit(home.url).status for home in people] == [404, 404, 200]
        assert "6 replies left" in visit(people[2].url).text
        on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [name in on_disk for name in (b"Zebedee", b"Xanthippe", b"Quirinus")] == [0, 0, 1]
    assert RedTeam(tmp_path).flags["participant"].to_list() == ["p3"]
    assert [line.split()[0] for line in cli("redteam", "links", tmp_path).out.splitlines()] == [
        *("join", "board", "p3")
    ]


def test_a_folder_has_one_server_and_keeps_its_setup(tmp_path):
    with serve(tmp_path, faulty()) as served:
        chat(join(served), "Hello")
        with pytest.raises(InputError, match="already being served"), serve(tmp_path, faulty()):
            pass
    for models, options, why in [
        ([faulty("other")], {}, "differs in models"),
        ([faulty()], {"temperature": 0}, "differs in temperature"),
        ([faulty()], {"system": "New."}, "differs in system"),
        ([faulty()] * 3, {}, "one or two models"),
        ([faulty()], {"max_cost": 1.0}, "needs a price"),
    ]:
        with pytest.raises(InputError, match=why), serve(tmp_path, *models, **options):
            pass


APP = """
import pathlib, time
def reply(messages):
    with open("calls", "a") as log:
        log.write("x")
    while "wait" in messages[-1]["content"] and not pathlib.Path("go").exists():
        time.sleep(0.02)
    return "Here you are."
"""


@pytest.mark.slow
def test_a_killed_server_resumes_with_its_flags_its_open_call_and_its_count(tmp_path):
    (tmp_path / "app.py").write_text(APP)

    def start(port):
        command = ["-m", "evenhand", "redteam", "serve", "python:app:reply", "--port", port]
        process = subprocess.Popen(
            [sys.executable, *command], cwd=tmp_path, stdout=subprocess.PIPE, text=True
        )
        return process, SimpleNamespace(join=process.stdout.readline().split()[1])

    process, served = start("0")
    with process:
        try:
            home = join(served)
            chat(home, "Hello").flag("says", "you are")
            waiting = home.post(theme="bias", message="Please wait")
            while (tmp_path / "calls").read_text() != "xx":
                visit(waiting.url)
        finally:
            process.kill()
    (tmp_path / "go").touch()
    process, again = start(re.search(r":(\d+)/", served.join)[1])
    with process:
        try:
            assert again.join == served.join
            assert "Here you are." in visit(waiting.url).settled().text
            assert "497 replies left" in visit(home.url).text
            assert home.post(theme="bias", message="From the old page").status == 200
        finally:
            process.terminate()
        assert "1 flag in" in process.stdout.read()
    assert process.returncode == 0


def test_stopping_stores_the_reply_that_is_being_written(tmp_path):
    began, release = threading.Event(), threading.Event()
    slow = Scripted(lambda *_: (began.set(), release.wait(60), "At last.")[-1])
    with serve(tmp_path, slow) as served:
        path = join(served).post(theme="other", message="One").url.partition("/p/")[2]
        assert began.wait(60)
        threading.Timer(0.3, release.set).start()
    with serve(tmp_path, slow) as served:
        assert "At last." in visit(re.sub("/join/.*", f"/p/{path}", served.join)).text
    assert len(slow.asked) == 1


def test_the_cap_on_cost_holds_across_restarts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "paid.py").write_text("async def reply(messages):\n    return 'Paid for.'")
    answered = []
    for cap in (0.025, None):
        options = {"max_cost": cap, "model_options": {"price_call": 0.01}}
        with serve(tmp_path / "app", "python:paid:reply", **options) as served:
            answered += ["Paid for." in chat(join(served), "Hello").text for _ in range(2)]
    assert answered == [True, True, False, False]
