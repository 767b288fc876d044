"""Trials and surveys, from consent to deletion. All participants here are simulated."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import Scripted
from support.studies import Visitor, fetch, make_run, make_study, sum_in

from evenhand.core.errors import InputError, RunStopped
from evenhand.models.python import function_model
from evenhand.readers.numbers import as_number
from evenhand.store.database import CannotWrite
from evenhand.studies import calls
from evenhand.studies.people import allocation
from evenhand.studies.problems import is_right
from evenhand.studies.results.trial import trial_section
from evenhand.studies.site import participant
from evenhand.studies.spec import Arm, Problem, Spec
from evenhand.studies.store import StudyStore

TASK = [{"id": f"s{n}", "question": f"What is {n} + {n}?", "answer": 2 * n} for n in (1, 2)]
QUIZ = [
    {"question": "What is 7 + 7?", "answer": 14},
    {"question": "What is 8 + 8?", "answer": 16, "choices": [15, 16]},
]
TRIAL = {
    "kind": "trial",
    "consent": "We keep your answers.",
    "task": TASK,
    "quiz": QUIZ,
    "arms": {"plain": {"feedback": "verdict"}, "tutored": {"explanation": "run"}},
}
COMMENT = {"name": "comment", "type": "text", "ask": "How was it?"}
LIVE = {
    "kind": "survey",
    "task": TASK,
    "condition": {"explanation": "live", "system": "Be kind.", "prompt": "{question} Not {given}."},
    "questions": [COMMENT],
    "participants": 3,
    "max_calls": 3,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("runs") / "tutor", lambda n: f"Double the {n}.")


def test_the_arms_differ_in_the_explanation_and_in_nothing_else(run, tmp_path):
    pretest = [{"question": "What is 3 + 3?", "answer": 6}]
    study = make_study(tmp_path / "s", run, **TRIAL, block_size=2, pretest=pretest)
    pages = {}
    with study.serve(port=0) as links:
        for name in ("p1", "p2"):
            person, pages[name] = Visitor(links[name]), []
            assert "We keep your answers." in person.words
            person.start()
            for typed in ("6", "2.0", None, "5", None, "14", "1"):
                assert "plain" not in person.source and "tutored" not in person.source
                pages[name].append(person.words.replace(name, "p"))
                person.send(**({"q1": typed} if typed else {}))
            assert person.done
    tables = study.tables()
    who = dict(tables.participants["arm", "participant"].rows())
    plain, tutored = pages[who["plain"]], pages[who["tutored"]]
    assert "2.0 is right" in plain[2] and "5 is not right. Go on" in plain[4]
    assert "not right. Explanation Double the 2." in tutored[4]
    assert [page.replace("Explanation Double the 2. ", "") for page in tutored] == plain
    assert tables.quiz.filter(arm="plain")["phase", "answer", "correct"].rows() == [
        ("pretest", "6", True),
        ("task", "2.0", True),
        ("task", "5", False),
        ("quiz", "14", True),
        ("quiz", "15", False),
    ]
    assert tables.explanations["arm", "question", "outcome"].rows() == [
        ("tutored", "s2", "answered")
    ]
    assert tables.participants["completed"].all()


@given(st.integers(2, 4), st.integers(1, 3), st.text("abc", max_size=5))
def test_every_block_is_balanced(arms, each, key):
    size = arms * each
    spec = Spec("", "trial", "", arms=tuple(Arm(str(n)) for n in range(arms)), block_size=size)
    seats = Counter(allocation(spec, key, place) for place in range(3 * size))
    assert seats == {(str(arm), block): each for arm in range(arms) for block in (1, 2, 3)}


def test_all_orders_of_a_block_are_equally_likely():
    spec = Spec("", "trial", "", arms=(Arm("a"), Arm("b")), block_size=4)
    arms = "".join(allocation(spec, "key", place)[0] for place in range(4 * 600))
    orders = Counter(arms[start : start + 4] for start in range(0, len(arms), 4))
    assert len(orders) == 6 and all(70 < count < 130 for count in orders.values())
    assert "".join(allocation(spec, "other", place)[0] for place in range(40)) != arms[:40]


def test_only_consent_draws_an_arm_and_only_once(run, tmp_path):
    study = make_study(tmp_path / "s", run, **TRIAL, participants=10)
    with study.serve(port=0) as links, ThreadPoolExecutor(8) as crowd:
        assert "You chose not to take part" in Visitor(links["p1"]).send("decline").words
        early = Visitor(links["p2"])
        assert fetch(early.link, early.form(at=0, q1=2)).status == 409
        eager = [Visitor(links[f"p{n}"]) for n in range(3, 11)] * 2
        list(crowd.map(lambda person: fetch(person.link, person.form("start")), eager))
        before = study.tables().participants["arm"]
        eager[0].load().send("stop").start().send("stop")
    people = study.tables().participants
    assert people["arm"].to_list() == before.to_list()
    assert people["state"].to_list()[:4] == ["declined", "invited", "stopped", "active"]
    assert Counter(people["block", "arm"].rows()) == {
        (None, None): 2,
        **{(block, arm): 2 for block in (1, 2) for arm in ("plain", "tutored")},
    }
    assert not people["completed"].any()


def test_no_answer_can_be_changed_after_its_feedback_or_given_ahead(run, tmp_path):
    study = make_study(tmp_path / "s", run, **TRIAL)
    with study.serve(port=0) as links:
        person = Visitor(links["p1"]).start()
        second_thoughts = person.form(q1=2)
        wordy = fetch(person.link, person.form(q1="2 apples"))
        assert wordy.status == 400 and 'value="2 apples"' in wordy.text
        assert fetch(person.link, person.form(q1=14, at=4)).status == 409
        person.send(q1=3)
        assert fetch(person.link, second_thoughts).status == 303
        assert "Quiz 1 of 2" in person.send().send("skip").words
        assert person.send("skip").send(q1=2).done
    assert study.tables().quiz["answer", "correct", "skipped"].rows() == [
        ("3", False, False),
        (None, None, True),
        (None, None, True),
        ("16", True, False),
    ]


def test_a_run_on_other_problems_cannot_supply_the_explanations(run, tmp_path):
    for task, message in (
        ([{**TASK[0], "id": "s9"}], "no written reply with the id s9"),
        ([{**TASK[0], "id": "s2"}], "explains something else"),
    ):
        with pytest.raises(InputError, match=message):
            make_study(tmp_path / "s", run, **{**TRIAL, "task": task})


def test_live_calls_stop_at_a_cap_that_no_restart_renews(tmp_path, caplog):
    tutor = Scripted(lambda prompt, _: f"Think of {sum_in(prompt)} twice.")
    study = make_study(tmp_path / "s", **LIVE)
    with study.serve(port=0, model=tutor) as links:
        first = Visitor(links["p1"]).start().send(q1=7)
        assert "Think of 1 twice." in first.words and "Think of 1" in first.load().words
        assert "Explanation" not in first.send().send(q1=4).words
    assert [[m.content for m in asked.prompt] for asked in tutor.asked] == [
        ["Be kind.", "What is 1 + 1? Not 7."]
    ]
    with study.serve(port=0, model=tutor) as links:
        second, third = Visitor(links["p2"]).start(), Visitor(links["p3"]).start()
        assert "Think of 2" in second.send(q1=9).send().send(q1=9).words
        assert "There is no explanation" in third.send(q1=8).words
        assert "cap of 3 model calls" in caplog.text and "cap of 3" in fetch(links["results"]).text
        [name] = study.invite(1)
        assert "takes no new participants" in Visitor(study.links()[name]).start().words
    assert len(tutor.asked) == 3 and "Model calls: 3 of 3." in study.progress().lines
    assert study.tables().explanations["outcome"].to_list() == ["answered"] * 3 + ["failed"]

    with study.serve(port=0, model=tutor, max_calls=4) as links:
        assert "Think of 1" in Visitor(links[name]).start().send(q1=0).words
    for model, message in ((Scripted(str, "other"), "another model"), (None, "--model MODEL")):
        with pytest.raises(InputError, match=message), study.serve(port=0, model=model):
            pass


def test_a_name_that_only_the_system_prompt_has_is_hidden(tmp_path):
    condition = {"explanation": "live", "system": "You are Claude."}
    study = make_study(tmp_path / "s", **LIVE | {"condition": condition})
    with study.serve(port=0, model=Scripted(lambda *_: "I am Claude.")) as links:
        assert "I am [name hidden]." in Visitor(links["p1"]).start().send(q1=0).words


def test_a_slow_model_is_asked_once_and_holds_nobody_up(tmp_path, monkeypatch):
    monkeypatch.setattr(participant, "_WAIT_SECONDS", 0.01)
    ready = threading.Event()
    tutor = Scripted(lambda *_: "At last." if ready.wait(20) else "")
    study = make_study(tmp_path / "s", **LIVE)
    with study.serve(port=0, model=tutor) as links:
        patient = Visitor(links["p1"]).start().send(q1=7).load().load()
        assert "being written" in patient.words and 'http-equiv="refresh"' in patient.source
        hasty = Visitor(links["p2"]).start().send(q1=8).send("skip")
        assert "Practice 2 of 2" in hasty.words
        ready.set()
        while "being written" in patient.words:
            patient.load()
        assert "At last." in patient.words
    assert [request.prompt[-1].content[-2] for request in tutor.asked].count("7") == 1
    assert study.tables().explanations["outcome"].to_list() == ["answered", "skipped"]


def test_to_go_on_without_a_late_explanation_is_the_models_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(participant, "_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(calls, "SLOW_SECONDS", 0.1)
    over = threading.Event()
    tutor = function_model(lambda _: str(over.wait(60)), {})
    study = make_study(tmp_path / "s", **LIVE)
    with study.serve(port=0, model=tutor) as links:
        stuck = Visitor(links["p1"]).start().send(q1=7)
        while "taking long" not in stuck.words:
            stuck.load()
        assert "Practice 2 of 2" in stuck.send("skip").words
    over.set()
    assert study.tables().explanations["outcome"].to_list() == ["failed"]
    assert "failed to give 1 explanation" in study.progress().warnings[-1]


def test_a_model_that_is_down_is_tried_again_and_its_error_is_not_shown(tmp_path, caplog):
    def flaky(prompt, _):
        if sum_in(prompt) == 1:
            raise RunStopped("The server at secret-host is down.")
        return "Back again."

    study = make_study(tmp_path / "s", **LIVE)
    with study.serve(port=0, model=Scripted(flaky)) as links:
        person = Visitor(links["p1"]).start().send(q1=0)
        assert "There is no explanation" in person.words and "secret-host" not in person.source
        assert "Back again." in person.send().send(q1=0).words
    assert "secret-host" in caplog.text and "1 explanation" in study.progress().warnings[-1]


def test_deleting_leaves_no_byte_of_a_participant_and_all_of_the_others(cli, tmp_path):
    study = make_study(tmp_path / "s", **LIVE)
    with study.serve(port=0, model=Scripted(lambda prompt, _: prompt)) as links:
        for n, word in enumerate(("quokka", "narwhal", "axolotl"), 1):
            person = Visitor(links[f"p{n}"]).start().send(q1=f"98765{n}").send().send("skip")
            assert person.send(q1=f"I like the {word}. " * 200).done
            Visitor(links["notes"]).send(about=n, observer="Ada", note=f"Drew a {word}.")
        (study.folder / "exports").mkdir()
        (study.folder / "exports" / "survey.csv").write_text("quokka")
        assert cli("study", "delete", study.folder, "p1", "p9").code == 2
        assert fetch(links["p1"]).status == 200
        assert "Deleted p1." in cli("study", "delete", study.folder, links["p1"]).out
        leaving = Visitor(f"{person.link}/leave")
        assert fetch(person.link, leaving.form("delete")).status == 400
        assert "are deleted" in fetch(person.link, leaving.form("delete", sure="yes")).text
        assert [fetch(links[name]).status for name in ("p1", "p2", "p3")] == [404, 200, 404]
        disk = b"".join(path.read_bytes() for path in study.folder.rglob("*") if path.is_file())
    for trace in ("quokka", "axolotl", "987651", "987653", links["p1"][-32:]):
        assert trace.encode() not in disk
    assert b"narwhal" in disk and b"987652" in disk
    tables = study.tables()
    assert tables.notes["participant", "text"].rows() == [("p2", "Drew a narwhal.")]
    assert tables.erased.rows() == [("all", 2)] and study.invite(1) == ["p4"]


def test_reports_go_even_if_the_database_cannot_be_compacted(tmp_path, monkeypatch):
    study = make_study(tmp_path / "s", kind="survey", questions=[COMMENT])
    (study.folder / "report.html").write_text("quokka")
    (study.folder / "exports").symlink_to(tmp_path)
    query = StudyStore.query

    def on_a_full_disk(store, sql, *parameters):
        if sql == "VACUUM":
            raise CannotWrite("The disk is full.")
        return query(store, sql, *parameters)

    monkeypatch.setattr(StudyStore, "query", on_a_full_disk)
    with pytest.raises(CannotWrite):
        study.delete("p1")
    assert [path.name for path in study.folder.iterdir()] == ["study.sqlite"]


def test_a_log_that_keeps_deleted_answers_is_reported(tmp_path, monkeypatch, caplog):
    study = make_study(tmp_path / "s", kind="survey", questions=[COMMENT])
    monkeypatch.setattr(participant.people, "delete", lambda *_: False)
    with study.serve(port=0) as links:
        fetch(links["p1"], Visitor(f"{links['p1']}/leave").form("delete", sure="yes"))
    assert "p1 left the study" in caplog.text and "old copies" in caplog.text


def test_the_shared_link_gives_each_person_one_link_until_the_study_is_full(tmp_path):
    study = make_study(tmp_path / "s", kind="survey", questions=[COMMENT], open=2)
    with study.serve(port=0) as links:
        form = Visitor(links["join"]).form()
        twice = {fetch(links["join"], form).headers["Location"] for _ in range(2)}
        second = Visitor(links["join"]).send()
        assert len(twice) == 1 and not second.link.endswith(twice.pop())
        assert fetch(links["join"], Visitor(links["join"]).form()).status == 429
        assert second.start().send(q1="Fine").done
    assert study.tables().survey["participant", "type", "text"].rows() == [("p2", "text", "Fine")]


def test_declining_frees_a_seat_of_the_shared_link_and_no_other(tmp_path):
    study = make_study(tmp_path / "s", kind="survey", questions=[COMMENT], open=1, participants=1)
    with study.serve(port=0) as links:
        first = Visitor(links["join"]).send()
        Visitor(links["p1"]).send("decline")
        assert fetch(links["join"], Visitor(links["join"]).form()).status == 429
        first.send("decline").send("decline")
        assert "Joined by the shared link: 0 of 1." in study.progress().lines
        second = Visitor(links["join"]).send()
        assert fetch(first.link, first.form("start")).status == 429
        second.send("decline")
        assert (
            first.start().send(q1="Fine").done and Visitor(links["p1"]).start().send(q1="Ok").done
        )
        assert fetch(links["join"], Visitor(links["join"]).form()).status == 429


def test_progress_and_results_count_alike_after_a_deletion(run, tmp_path):
    keys = {"block_size": 2, "participants": 4, "questions": [COMMENT]}
    study = make_study(tmp_path / "s", run, **TRIAL, **keys)
    with study.serve(port=0) as links:
        for name in ("p1", "p2", "p3", "p4"):
            person = Visitor(links[name]).start()
            while not (person.done or (name == "p4" and "How was it?" in person.words)):
                person.send("skip")
        study.delete("p1")
        page = Visitor(f"{links['results']}/report").source
    progress = study.progress()
    assert "4 participants, of whom 3 finished and 1 was deleted" in page
    assert (progress.needed, progress.done) == (4, 3)
    assert progress.lines[:2] == (
        "People: 3 finished, 1 deleted.",
        "Finished the quiz, but not the questions after it: 1.",
    )
    tables = trial_section(study.tables()).summary.tables
    [rows] = [table.rows for table in tables if table.title == "Drop-out by arm"]
    assert sorted(row[1:3] for row in rows) == [(2, 1), (2, 2)]
    for arm, randomised, finished, _, _, deleted, _ in rows:
        line = f"Arm {arm}: {randomised} randomised, {finished} finished{', 1 deleted' * deleted}."
        assert line in progress.lines


def test_a_note_sent_twice_is_one_note(tmp_path):
    study = make_study(tmp_path / "s", kind="survey", questions=[COMMENT])
    with study.serve(port=0) as links:
        form = Visitor(links["notes"]).form(about="", observer="Ada", note="Quiet room.")
        for changed in ({}, {}, {"note": "Loud room."}):
            assert fetch(links["notes"], form | changed).status == 303
        refused = fetch(links["notes"], form | {"about": "7", "note": "Kept for me."})
        assert refused.status == 409 and "Kept for me." in refused.text
    assert study.tables().notes["text"].to_list() == ["Quiet room.", "Loud room."]


@pytest.mark.parametrize(
    ("right", "typed", "marked"),
    [
        ("1200", "1,200", True),
        ("0.75", "0,75", True),
        ("0.125", "0,125", True),
        ("5/8", "10 / 16", True),
        ("-3", "−3.0", True),
        ("12", "１２", True),
        ("Paris", " paris. ", True),
        ("12", "1.2", False),
        ("12", "1 2", False),
        ("0", "1/0", False),
        ("1/3", "0.33", False),
    ],
)
def test_an_answer_is_marked_by_its_value(right, typed, marked):
    assert is_right(Problem("1", "?", (right,)), typed) is marked


@pytest.mark.parametrize(
    ("question", "right", "typed", "marked"),
    [
        ("What is 72 ÷ 8?", "9", "72 / 8", False),
        ("Simplify 6/8.", "3/4", "6/8", False),
        ("Write 0.75 as a fraction.", "3/4", "0.75", False),
        ("What is 1/4 + 1/8?", "3/8", "6/16", True),
        ("What is 1/2 × 1?", "1/2", "1 / 2", True),
        ("What is 5 × 1?", "5.0", "5", True),
    ],
)
def test_a_copy_of_the_question_is_not_its_answer(question, right, typed, marked):
    assert is_right(Problem("1", question, (right,)), typed) is marked


@given(st.fractions(), st.text("0123456789+-./, e_½²", max_size=12))
def test_any_fraction_is_read_back_and_no_text_breaks_the_reader(value, text):
    assert len(str(value)) >= 100 or as_number(str(value)) == value
    assert as_number(text) is None or any(character.isnumeric() for character in text)
