"""Each flow in headless Chromium, by keyboard alone. All participants here are simulated."""

import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest
from support.browser import PHONE, browser, page  # noqa: F401
from support.scripted import Scripted
from support.studies import Visitor, fetch, make_run, make_study
from support.survival import EVENHAND

import evenhand
from evenhand.models.python import function_model
from evenhand.studies import calls
from evenhand.studies.site import participant

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)"></textarea>{{7*7}}'
SCALE = {"name": "fun", "type": "likert", "ask": "Fun?", "low": "No", "high": "Yes", "points": 10}
TASK = [{"id": "s1", "question": "What is 1 + 1?", "answer": 2}]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return [
        make_run(folder / "alpha", lambda n: HOSTILE, 20),
        make_run(folder / "bravo", lambda n: "w" * 200, 20),
    ]


class Person:
    def __init__(self, page):  # noqa: F811
        self.page, self.fetched, self.errors = page, set(), []
        page.set_viewport_size(PHONE)
        page.on("request", lambda request: self.fetched.add(urlsplit(request.url).hostname))
        page.on("console", lambda message: self.errors.append(message.text))

    def reads(self):
        """The page's words, provided that it fits a phone and its controls suit a finger."""
        width, smallest, words = self.page.evaluate(
            """[document.documentElement.scrollWidth,
            Math.min(99, ...[...document.querySelectorAll("button, .options label")]
                .map((control) => control.offsetHeight)), document.body.innerText]"""
        )
        assert width <= PHONE["width"] and smallest >= 44
        return words

    def enters(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        return self.reads()

    def tabs_to(self, label):
        focused = "(e => (e.labels?.[0] ?? e).innerText.trim())(document.activeElement)"
        for _ in range(15):
            if self.page.evaluate(focused) == label:
                return self
            self.page.keyboard.press("Tab")
        pytest.fail(f"{label} cannot be reached with Tab")

    def types(self, text):
        self.page.wait_for_selector("input:focus, textarea:focus")
        self.page.keyboard.insert_text(text)
        return self


@pytest.fixture
def person(page):  # noqa: F811
    somebody = Person(page)
    yield somebody
    assert somebody.fetched == {"127.0.0.1"}
    assert [error for error in somebody.errors if not re.search("status of 40[09]", error)] == []


def test_rating(person, runs, tmp_path):
    questions = ["correct", "fluency", "preference"]
    study = make_study(tmp_path / "s", *runs, kind="rating", questions=questions, limit=1)
    with study.serve(port=0) as links:
        person.page.goto(links["p1"])
        assert "Content warning" in person.reads()
        words = person.tabs_to("Start").enters()
        for number in (1, 2, 3):
            assert f"Item {number} of about 3" in words
            replies = person.page.locator(".reply p").all_inner_texts()
            if len(replies) == 2:
                words = person.enters("1" if replies[0] == HOSTILE else "3")
            elif replies == [HOSTILE]:
                # With the keys that need no script.
                words = person.enters("Tab", "Space", "Tab", *["ArrowRight"] * 3)
            else:
                words = person.tabs_to("Skip").enters()
        assert "You are done" in words
        person.page.goto(links["results"])
        assert "Ratings: 2 of 9" in person.reads()
        with person.page.expect_navigation():
            person.tabs_to("See the results").page.keyboard.press("Enter")
        results = person.page.inner_text("body")
        assert "model-alpha" in results and "simulated" in results.lower()
    tables = study.tables()
    assert tables.ratings["model", "question", "value"].rows() == [
        ("model-alpha", "correct", 1),
        ("model-alpha", "fluency", 4),
    ]
    [row] = tables.comparisons.rows(named=True)
    assert row[row["winner"]] == "model-alpha"


def test_trial(person, runs, tmp_path):
    tutor = {"explanation": "run", "feedback": "answer"}
    study = make_study(
        tmp_path / "s",
        *runs,
        kind="trial",
        consent="We keep your answers.",
        open=1,
        task=TASK,
        quiz=[{"question": "And 2 + 2?", "answer": 4, "choices": [3, 4]}],
        arms={"a": {**tutor, "run": "alpha"}, "b": {**tutor, "run": "bravo"}},
        questions=[SCALE],
    )
    with study.serve(port=0) as links:
        person.page.goto(links["join"])
        assert "We keep your answers." in person.tabs_to("Get my link").enters()
        link = person.page.url
        assert link in person.reads()
        person.page.go_back()
        with person.page.expect_navigation():
            person.page.click("button.primary")
        assert person.page.url == link
        person.tabs_to("I agree, start").enters()
        person.page.goto(links["join"])
        assert link in person.reads()
        person.tabs_to("Go on as p1").enters()
        assert "Write just a number" in person.types("three").enters()
        words = person.types("").enters("ControlOrMeta+a", "3")
        assert "3 is not right. The answer is 2." in words
        [arm] = study.tables().participants["arm"]
        assert person.page.inner_text(".explanation") == {"a": HOSTILE, "b": "w" * 200}[arm]
        person.page.reload()
        assert person.reads() == words
        assert "Now the quiz" in person.tabs_to("Go on").enters()
        assert "Fun?" in person.enters("2")
        for width in (320, 390, 600, 800, PHONE["width"]):
            person.page.set_viewport_size(PHONE | {"width": width})
            *points, low, high = person.page.eval_on_selector_all(
                ".scale label, .ends span",
                "all => all.map(e => e.getBoundingClientRect().toJSON())",
            )
            assert len({(point["top"], point["height"]) for point in points}) == 1
            assert all(point["width"] >= 23 and point["height"] < 60 for point in points)
            assert low["left"] == pytest.approx(points[0]["left"], abs=1)
            assert high["right"] == pytest.approx(points[9]["right"], abs=1)
        assert "You are done" in person.enters("0")
    assert study.tables().quiz["answer", "correct"].rows() == [("3", False), ("4", True)]
    assert study.tables().survey["value"].to_list() == [10]


def test_survey_with_notes_and_deletion(person, tmp_path):
    study = make_study(
        tmp_path / "s",
        kind="survey",
        task=TASK,
        condition={"explanation": "live"},
        max_calls=1,
        questions=[{"name": "more", "type": "text", "ask": "Anything else?"}],
    )
    with study.serve(port=0, model=Scripted(lambda *_: HOSTILE)) as links:
        person.page.goto(links["p1"])
        person.tabs_to("Start").enters()
        person.types("5").enters()
        assert person.page.inner_text(".explanation") == HOSTILE
        person.tabs_to("Go on").enters()
        assert "You are done" in person.types("Zwölf 🦉\nlines").tabs_to("Save and go on").enters()

        person.page.goto(links["notes"])
        person.tabs_to("About").page.keyboard.press("ArrowDown")
        person.tabs_to("Observer").types(HOSTILE).tabs_to("What did you see?").types(HOSTILE)
        words = person.tabs_to("Save the note").enters()
        assert "The note is saved" in words and words.count(HOSTILE) == 2
        assert person.page.input_value("#observer") == HOSTILE
        assert study.tables().survey["text"].to_list() == ["Zwölf 🦉\nlines"]
        assert study.tables().notes["participant", "text"].rows() == [("p1", HOSTILE)]

        person.page.goto(links["p1"])
        person.tabs_to("Delete my answers").enters()
        assert "are deleted" in person.tabs_to("Yes, erase all of it").enters("Space", "Tab")
    assert study.tables().survey.is_empty() and study.tables().notes.is_empty()


def test_a_shared_computer_and_a_note_on_someone_who_withdraws(person, tmp_path):
    study = make_study(tmp_path / "s", kind="survey", questions=[SCALE], open=3)
    with study.serve(port=0) as links:
        for button, name in (("Get my link", "p1"), ("I am someone else", "p2")):
            person.page.goto(links["join"])
            assert f"You are {name}." in person.tabs_to(button).enters()
        person.tabs_to("Start").enters()

        person.page.goto(links["notes"])
        assert person.page.locator("#about:invalid").count() == 1
        person.page.select_option("#about", label="p2")
        person.page.fill("#note", "Looked tired.")
        study.delete("p2")
        for _ in range(2):
            assert "p2 has withdrawn" in person.tabs_to("Save the note").enters()
        assert study.tables().notes.is_empty()
        person.page.select_option("#about", label="The session as a whole")
        person.page.fill("#note", "Quiet room.")
        assert "The note is saved" in person.tabs_to("Save the note").enters()
        assert study.tables().notes["participant", "text"].rows() == [(None, "Quiet room.")]

        person.page.goto(links["join"])
        assert "You are p3." in person.tabs_to("Get my link").enters()


@pytest.mark.slow
def test_a_hung_explanation_is_asked_again_and_a_draft_outlives_a_reload(
    person, tmp_path, monkeypatch
):
    monkeypatch.setattr(participant, "_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(calls, "SLOW_SECONDS", 0.1)
    over, replies = threading.Event(), iter(["Stale.", "Count them."])

    def tutor(messages):
        if (reply := next(replies)) == "Stale.":
            over.wait(60)
        return reply

    comments = {"name": "comments", "type": "text", "ask": "Any comments?"}
    keys = {"task": TASK, "condition": {"explanation": "live"}, "questions": [comments]}
    study = make_study(tmp_path / "s", kind="survey", max_calls=3, **keys)
    with study.serve(port=0, model=function_model(tutor, {})) as links:
        person.page.goto(links["p1"])
        person.tabs_to("Start").enters()
        person.types("3").page.keyboard.press("Enter")
        person.page.get_by_text("This is taking long").wait_for()
        person.page.get_by_role("button", name="Ask again").click()
        person.page.get_by_text("Count them.").wait_for()
        person.tabs_to("Go on").enters()
        person.types("Half a thought").page.reload()
        assert person.page.input_value("#answer") == "Half a thought"
    over.set()


@pytest.mark.slow
def test_a_labeller_gets_their_share_and_sees_what_the_scorer_saw(person, tmp_path):
    run = make_run(tmp_path / "run", lambda n: f"I am Claude. {'w' * 200}", 4)
    evenhand.label(run, "f1", n=4, study=tmp_path / "s", raters=2)
    with evenhand.Study(tmp_path / "s").serve(port=0) as links:
        person.page.goto(links["p1"])
        assert "match the reference answer?" in person.reads()
        words = person.tabs_to("Start").enters()
        assert all(part in words for part in ("1 of about 2", "I am Claude.", "REFERENCE ANSWER"))
        person.enters("1")
        assert "Thank you" in person.enters("5")


@contextmanager
def server_process(study, port):
    command = [*EVENHAND, "study", "serve", str(study.folder), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                printed += process.stdout.readline()
                assert process.poll() is None
            yield process, dict(re.findall(r"(\w+) +(http\S+)", printed))
        finally:
            process.kill()


def test_a_killed_server_loses_nothing_and_an_open_page_still_works(person, runs, tmp_path):
    keys = {"questions": ["fluency"], "raters_per_item": 5}
    study = make_study(tmp_path / "s", *runs, kind="rating", **keys)
    confirmed = []

    def rate_until_it_dies(name):
        try:
            rater = Visitor(links[name]).start()
            while not rater.done:
                form = rater.form(q1=2)
                assert fetch(rater.link, form).status == 303
                confirmed.append((name, int(form["at"])))
                if len(confirmed) >= 30:
                    process.kill()
                rater.load()
        except (OSError, HTTPException):
            pass

    with server_process(study, 0) as (process, links), ThreadPoolExecutor(4) as crowd:
        person.page.goto(links["p1"])
        person.tabs_to("Start").enters()
        assert "Item 2 of" in person.enters("4")
        list(crowd.map(rate_until_it_dies, ("p2", "p3", "p4", "p5")))
    with server_process(study, urlsplit(links["p1"]).port) as (process, again):
        assert again == links
        assert "Item 3 of" in person.enters("5")
        process.terminate()
        assert "Ratings: " in process.stdout.read() and process.wait() == 0
    ratings = study.tables().ratings
    assert len(confirmed) >= 30 and set(confirmed) <= set(ratings["participant", "position"].rows())
    assert ratings.filter(participant="p1")["value"].to_list() == [4, 5]
