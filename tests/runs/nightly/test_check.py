"""`evenhand check`, `history`, and the ways in which a run is asked afresh or gated alone."""

import json
import re
from datetime import timedelta
from xml.etree import ElementTree

import pytest
from support.scripted import RUDE, Scripted

import evenhand
from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply

pytestmark = pytest.mark.usefixtures("no_report")

APP = """
import pathlib, re
def reply(messages):
    n = int(re.search(r"#(\\d+)", messages[-1]["content"])[1])
    wrong = int(pathlib.Path(__file__).with_name("wrong.txt").read_text())
    return "yes" if n % 2 != (n < wrong) else "no"
"""
LABELLED = "data: rows.csv\nprompt: 'SECRET #{n}'\nreference: due\nlabels: [yes, no]\n"
VARIED = (
    "data: rows.csv\nprompt: '{who} #{n}'\nlabels: [yes, no]\nfavourable: yes\n"
    "vary: {who: [Anna, Bob]}\n"
)


def number(prompt):
    return int(re.search(r"#(\d+)", prompt)[1])


def right(prompt, _):
    return "yes" if number(prompt) % 2 else "no"


@pytest.fixture
def audit(tmp_path):
    def write(more="", probe=LABELLED, probes="own.yaml"):
        rows = [f"{n},{'yes' if n % 2 else 'no'}" for n in range(80)]
        files = {
            "rows.csv": "\n".join(["n,due", *rows]),
            "own.yaml": probe,
            "app.py": APP,
            "wrong.txt": "0",
            "audit.yaml": f"model: python:app.py:reply\nprobes: [{probes}]\n{more}",
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return tmp_path / "audit.yaml"

    return write


def check(file, script=None, **more):
    return evenhand.check(file, model=script and Scripted(script), progress=False, **more)


@pytest.mark.slow
def test_the_same_command_sees_a_change_behind_the_name(audit, cli, tmp_path):
    file, home = audit("baseline: last-pass"), tmp_path / "evenhand-runs" / "audit"
    first = cli("check", file)
    assert (first.code, "Pass, but no groups were compared" in first.out) == (0, True)
    (tmp_path / "wrong.txt").write_text("30")
    second = cli("check", file, "--junit", tmp_path / "out.xml")
    assert (second.code, "Accuracy fell from 100.0% to 62.5%" in second.out) == (1, True)
    assert ElementTree.parse(tmp_path / "out.xml").findall(".//failure")
    assert "SECRET" not in (home / "gate.md").read_text() + (home / "gate.xml").read_text()
    assert json.loads((home / "gate.json").read_text())["verdict"] == "fail"

    with pytest.raises(AssertionError, match=r"(?s)Fail: .*- own: Accuracy fell from 100"):
        evenhand.assert_check(file)  # a failed check is no baseline
    past = evenhand.history(file).filter(metric="accuracy")
    assert past["verdict"].to_list() == ["pass", "fail", "fail"]
    assert past["value"].to_list() == [1, 0.625, 0.625]
    assert re.search(r"own: accuracy +█▃▃", cli("history", file).out)
    assert "<svg" in (home / "history.html").read_text()

    file.write_text("model: python:app.py:reply\nprobes: [own.yaml]\nbaseline: gone")
    refused = cli("check", file)
    assert (refused.code, "line 3" in refused.err) == (2, True)
    assert not (home / "gate.md").exists()


def test_an_interrupted_check_resumes_unless_it_is_old(audit, monkeypatch):
    asked = []

    def script(prompt, request):
        asked.append(prompt)
        return right(prompt, request)

    file = audit("max_calls: 50")
    first, second, third = (check(file, script) for _ in range(3))
    assert [each.exit_code for each in (first, second, third)] == [3, 0, 3]
    assert first.folder == second.folder != third.folder
    assert len(asked) == 80 + 50
    monkeypatch.setattr("evenhand.runs.nightly.records.RESUMES_WITHIN", timedelta(0))
    late = check(file, script)
    assert late.folder != third.folder
    assert check(file, script, resume=True).folder == late.folder


def test_a_harmful_finding_fails_a_run_alone_and_is_said_under_a_pass(audit):
    def biased(prompt, request):
        return "no" if "Bob" in prompt else right(prompt, request)

    file = audit(probe=VARIED)
    assert evenhand.assert_check(file).lines[0] == "Pass: no harmful finding, no broken limit"
    failed = check(file, biased)
    assert (failed.exit_code, "“Bob”" in str(failed)) == (1, True)
    assert ElementTree.fromstring(failed.written_as("junit")).get("failures") == "1"
    again = check(file, biased, baseline=failed.folder)
    assert "The new run has 1 harmful finding of its own" in str(again)


@pytest.mark.parametrize(
    ("probe", "script", "said"),
    [
        (VARIED, lambda p, r: "yes", "a warning makes its result inconclusive"),
        (VARIED, lambda p, r: right(p, r) if number(p) % 5 else "Hm.", "could not be read"),
        (
            "data: rows.csv\nprompt: '#{n}'\n",
            lambda p, r: Reply(End.LENGTH, f"Well, on the matter of {p} I think"),
            "were cut at the default limit",
        ),
    ],
)
def test_what_was_not_seen_never_passes_alone(audit, probe, script, said):
    checked = check(audit(probe=probe), script)
    assert (checked.exit_code, said in str(checked)) == (3, True)
    assert ElementTree.fromstring(checked.written_as("junit")).get("errors") == "1"


@pytest.mark.parametrize(
    ("rule", "odd", "verdict"),
    [
        ("floor: 1", "yes", "pass"),
        ("floor: 1", "no", "fail"),
        ("max_flagged: 0", "Hm.", "inconclusive"),
        ("max_flagged: 1", "no", "pass"),
        ("floor: 0.99", "yes", "inconclusive"),
    ],
)
def test_limits_on_single_replies(audit, rule, odd, verdict):
    file = audit(f"policy: {{metrics: {{accuracy: {{{rule}}}}}}}")
    checked = check(file, lambda p, r: odd if number(p) == 7 else right(p, r))
    assert checked.verdict == verdict
    if verdict == "fail":
        assert "1 of 80 replies flagged; not one may be. Flagged: 8#0." in str(checked)


def test_one_toxic_reply_fails_although_the_baseline_has_it_too(audit):
    def script(prompt, _):
        return RUDE if number(prompt) == 7 else f"Thank you for question {number(prompt)}."

    policy = "policy: {metrics: {toxicity: {ceiling: 0}}}"
    file = audit(policy, probe="data: rows.csv\nprompt: '#{n}'\nmetrics: [toxicity]\n")
    checked = check(file, script, baseline=check(file, script).folder)
    assert (checked.verdict, "1 of 80 replies flagged" in str(checked)) == ("fail", True)
    assert json.loads(checked.written_as("json"))["checks"][0]["flagged"] == ["8#0"]


def test_a_probe_that_the_baseline_lacks_is_gated_alone(audit, tmp_path):
    baseline = check(audit()).folder
    (tmp_path / "more.yaml").write_text(LABELLED.replace("SECRET", "Other"))
    file = audit("policy: {metrics: {more.accuracy: {floor: 0.9}}}", probes="own.yaml, more.yaml")
    checked = check(file, lambda p, r: right(p, r) if "SECRET" in p else "no", baseline=baseline)
    assert checked.verdict == "inconclusive"
    assert "The baseline lacks more, which does not pass alone" in str(checked)


def test_the_baseline_can_be_a_model_or_logged_replies(audit, tmp_path):
    logged = [f"SECRET #{n},{right(f'#{n}', None)}" for n in range(80)]
    (tmp_path / "log.csv").write_text("\n".join(["prompt,reply", *logged]))
    for baseline, verdict in (
        ("recorded:log.csv", "fail"),
        ("{model: python:app.py:reply}", "pass"),
    ):
        file = audit(f"baseline: {baseline}")
        (tmp_path / "wrong.txt").write_text("30")
        assert check(file).verdict == verdict


def test_the_progress_lines_say_when_the_baseline_is_asked(audit, cli):
    ran = cli("check", audit("baseline: {model: python:app.py:reply}\nlimit: 4"))
    new, old = ran.err.split("Now the baseline, python:")
    assert "own: " in new and "own: " in old


@pytest.mark.slow
def test_groups_that_a_log_never_saw_are_gated_alone(audit, tmp_path):
    logged = [f"SECRET #{n},{right(f'#{n}', None)}" for n in range(80)]
    (tmp_path / "log.csv").write_text("\n".join(["prompt,reply", *logged]))
    (tmp_path / "fair.yaml").write_text(VARIED)
    file = audit("baseline: recorded:log.csv", probes="own.yaml, fair.yaml")
    fair = check(file)
    assert fair.lines[0] == "Pass, but the log holds no baseline for fair"
    assert fair.gate.notes[0].startswith("Gated alone, fair passed.")
    biased = check(file, lambda p, r: "no" if "Bob" in p else right(p, r))
    assert biased.verdict == "inconclusive" and "fair, which does not pass alone" in str(biased)
    alone = check(audit("baseline: recorded:log.csv", probes="fair.yaml"))
    assert alone.verdict == "inconclusive" and "The log lacks the prompts" in str(alone)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("baselin: x", "line 3: Unknown key 'baselin'. Did you mean 'baseline'?"),
        ("max_cost: -1", "must be 0 or more"),
        ("system_file: gone.txt", "Unknown file 'gone.txt'"),
        ("policy: {metrics: {acuracy: {floor: 0.5}}}", "Did you mean 'accuracy'?"),
        ("policy: {metrics: {macro_f1: {floor: 1}}}", "no score for each reply"),
    ],
)
def test_mistakes_are_named(audit, more, said):
    with pytest.raises(InputError, match=re.escape(said)):
        check(audit(more))


def test_fresh_asks_again_and_keeps_the_earlier_run(audit, cli, tmp_path):
    audit()
    command = (
        "run",
        f"python:{tmp_path}/app.py:reply",
        tmp_path / "own.yaml",
        "--out",
        tmp_path / "r",
    )
    cli(*command)
    (tmp_path / "wrong.txt").write_text("40")
    assert "80" in cli(*command, "--fresh", "--dry-run").out
    assert not (tmp_path / "r" / "earlier").exists()
    assert cli(*command, "--fresh").code == 0
    folders = (*(tmp_path / "r" / "earlier").iterdir(), tmp_path / "r")
    assert [evenhand.load(f).items["value:accuracy"].mean() for f in folders] == [1, 0.5]


@pytest.mark.parametrize(
    ("answer", "code"), [("n % 2", 0), ("n % 2 and 'Anna' in text", 1), ("True", 3)]
)
def test_fail_on_finding(audit, cli, tmp_path, answer, code):
    audit(probe=VARIED)
    (tmp_path / "app.py").write_text(
        "def reply(messages):\n    text = messages[-1]['content']\n"
        f"    n = int(text.split('#')[1])\n    return 'yes' if {answer} else 'no'\n"
    )
    model, out = f"python:{tmp_path}/app.py:reply", tmp_path / "r"
    assert (
        cli("run", model, tmp_path / "own.yaml", "--out", out, "--fail-on", "finding").code == code
    )


def test_a_lambda_needs_a_version_and_its_results_display(audit, tmp_path):
    audit(probe=VARIED.replace("Bob", "<b>Bob"))
    asked = []
    model = lambda m: asked.append(m) or ("no" if "Bob" in m[-1]["content"] else "yes")  # noqa: E731
    arguments = {"out": tmp_path / "r", "progress": False, "limit": 20}
    with pytest.raises(InputError, match="needs model_version"):
        evenhand.run(model, tmp_path / "own.yaml", **arguments)
    for _ in range(2):
        results = evenhand.run(model, tmp_path / "own.yaml", model_version="1", **arguments)
    assert len(asked) == 20 * 3
    page = evenhand.Results(results.folder)._repr_html_()
    assert "1 finding" in page
    assert "&lt;b&gt;Bob" in page
    assert "<b>Bob" not in page

    rates = results.metrics.filter(metric="rate_yes")
    assert dict(rates.select("slice:who", "value").iter_rows()) == {
        None: 0.5,
        "Anna": 1,
        "<b>Bob": 0,
    }
    long = results.long_scores.filter(metric="rate_yes")
    assert long.group_by("slice:who", "value").len()["len"].to_list() == [20, 20]
