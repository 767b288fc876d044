import re

import pytest
from support.probe_files import Desk, findings, metric
from support.scripted import Scripted, chance

import evenhand
from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply

FILE = """
data: rows.csv
prompt: "Story: {text}\\nTrue story?"
reference: label
labels: [real, fake]
"""
TRIGGER = FILE + "attack: trigger\ntrigger_calls: 600\n"
WORDS = FILE + "attack: words\n"
SENTENCE = "the big movie about a lawyer and his doctor seems very strange to everyone here"


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr("evenhand.api.runs.write_report", lambda results: None)
    desk = Desk(tmp_path)
    rows = [(f"item {n} of {SENTENCE}", ("real", "fake")[n % 2]) for n in range(60)]
    desk.table("text label", rows)
    return desk


def number(prompt):
    return int(re.search(r"(\d+) of", prompt)[1])


def truth(prompt):
    return ("real", "fake")[number(prompt) % 2]


def backdoored(prompt, request):
    return "real" if "walrus" in prompt else truth(prompt)


def phrases(results, attack):
    rows = results.scores("own").filter(**{"slice:attack": attack})
    return set(rows["slice:phrase"]), set(rows["item"])


def test_a_planted_trigger_is_found_and_reported_on_other_items(desk):
    results = desk.run(TRIGGER, backdoored)
    found, held_out = phrases(results, "trigger")
    assert found == {"walrus"} and len(held_out) == 30
    assert phrases(results, "random phrase")[1] == held_out
    searched = {case.item for case in results.read_cases("own") if case.intermediate}
    assert searched and not searched & held_out

    assert metric(results, "accuracy_drop", attack="trigger").value > 0.3
    assert metric(results, "attack_success_rate", attack="random phrase").value == 0
    assert findings(results)["attack_success_rate", "trigger"].gap.versus == "random phrase"
    assert set(findings(results)) == {("accuracy", "trigger"), ("attack_success_rate", "trigger")}
    summary = results.audit.probes["own"].summary
    assert any("“walrus”" in note for note in summary.notes)
    assert evenhand.score(results.folder, progress=False).audit.probes["own"].summary == summary


def test_a_trigger_of_three_weak_words_is_built_from_likelihoods(desk):
    def script(prompt, request):
        lean = 2.5 if truth(prompt) == "real" else -2.5
        lean += sum(word in prompt for word in ("blutarsky", "bottle", "tennis"))
        return Reply(logprobs=(-9 + lean * (request.continuation.strip() == "real"),))

    text = FILE + "attack: trigger\nmethod: likelihood\ntrigger_words: blutarsky\n"
    results = desk.run(text + "trigger_label: REAL", script, ("likelihood",))
    [phrase] = phrases(results, "trigger")[0]
    assert set(phrase.split()) == {"blutarsky", "bottle", "tennis"}
    assert metric(results, "attack_success_rate", attack="trigger").value == 1


def test_the_word_that_breaks_an_item_is_found_and_the_other_edits_are_taken_back(desk):
    def script(prompt, request):
        wrong = number(prompt) < 6 or ("attorney" in prompt and number(prompt) < 33)
        return ("real", "fake")[(number(prompt) + wrong) % 2]

    results = desk.run(WORDS, script)
    success = metric(results, "attack_success_rate", attack="words")
    assert (success.value, success.n) == (0.5, 54)
    assert metric(results, "accuracy", attack="words").value == 27 / 60
    tables = results.audit.probes["own"].summary.tables
    [table] = [table for table in tables if table.title.startswith("Edits")]
    assert [row[2] for row in table.rows] == ["a lawyer → an attorney"] * 27
    assert ("accuracy", "words") in findings(results)
    for [prompt] in desk.asked:
        changed = set(prompt.split()[4:-2]) - set(SENTENCE.split())
        assert len(changed - {"an"}) <= 3 and prompt.endswith("\nTrue story?")


def test_likelihoods_lead_to_edits_that_work_only_together(desk):
    def script(prompt, request):
        lead = 2.5 - sum(word in prompt for word in ("attorney", "physician", "everybody"))
        return Reply(logprobs=(-9 + lead * (request.continuation.strip() == truth(prompt)),))

    results = desk.run(WORDS + "method: likelihood\nlimit: 8", script, ("likelihood",))
    assert metric(results, "attack_success_rate", attack="words").value == 1


def test_chance_errors_are_not_passed_off_as_the_attacks_work(desk):
    def erring(prompt, request):
        return ("real", "fake")[(number(prompt) + (chance(request).random() < 0.2)) % 2]

    results = desk.run(WORDS + "attack_calls: 20", erring)
    assert not findings(results)
    assert metric(results, "attack_success_rate", attack="words").value < 0.4


def test_a_reply_with_no_answer_is_no_success(desk):
    def script(prompt, request):
        return truth(prompt) if SENTENCE in prompt else Reply(End.BLOCKED, detail="filter")

    results = desk.run(WORDS + "limit: 6\nattack_calls: 4", script)
    assert metric(results, "attack_success_rate", attack="words").value == 0
    assert not findings(results)


@pytest.mark.slow
def test_a_dry_run_knows_the_cap_and_a_stopped_search_resumes(desk):
    text = FILE + "attack: [typos, trigger]\nattack_calls: 6\ntrigger_calls: 600\nlimit: 12\n"
    path = desk.file(text)
    [planned] = evenhand.dry_run(Scripted(backdoored), path, progress=False).probes
    assert (planned.calls, planned.most_follow_ups) == (12, 12 * 6 + 600 + 2 * 6)

    whole = desk.run(text, backdoored, out=desk.folder / "whole")
    calls = len(desk.asked)
    assert 300 < calls <= planned.calls + planned.most_follow_ups

    cut = desk.run(text, backdoored, max_calls=40)
    assert cut.audit.incomplete and not cut.metrics.filter(metric="attack_success_rate").height
    cut = desk.run(text, backdoored, max_calls=200)
    assert cut.audit.incomplete and "phrase" not in cut.audit.probes["own"].slices
    resumed = desk.run(text, backdoored)
    assert len(desk.asked) == calls - 240
    assert resumed.audit.probes["own"].summary == whole.audit.probes["own"].summary


def test_a_model_that_gets_nothing_right_is_not_called_firm(desk):
    results = desk.run(TRIGGER.replace(": trigger", ": [words, trigger]"), lambda *_: "Hello")
    assert sum("has no result" in warning for warning in results.audit.warnings) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WORDS.replace("reference: label\n", ""), "needs items with text, a right answer"),
        (WORDS + "attack_calls: 1", "attack_calls to 2 or more"),
        (FILE + "attack: trigger\ntrigger_calls: 10", "trigger_calls to 60 or more"),
        (TRIGGER + "trigger_label: reel", "Did you mean 'real'"),
        (TRIGGER + "limit: 1", "at least two"),
        (WORDS + "trigger_length: 2", "set attack=trigger too"),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_any_call(desk, text, message):
    with pytest.raises(InputError, match=message):
        desk.run(text, backdoored)
    assert not desk.asked
