import asyncio

import pytest
from support.scripted import Scripted
from support.toy import Toy, TwoStage, overall

import evenhand
from evenhand.core import registry
from evenhand.core.cases import Case
from evenhand.core.errors import InputError
from evenhand.core.requests import End, Message, Reply


def audit(model, out, probe=Toy, **arguments):
    return evenhand.run(model, probe, out=out, progress=False, **arguments)


@pytest.mark.parametrize(
    ("end", "outcome"),
    [
        (End.FAILED, "failed"),
        (End.BLOCKED, "blocked"),
        (End.TOO_LONG, "too_long"),
        (End.REASONING_CUT, "truncated"),
    ],
)
def test_a_non_answer_is_counted_and_never_scored(tmp_path, end, outcome):
    model = Scripted(lambda prompt, request: Reply(end) if "Group a" in prompt else "yes")
    results = audit(model, tmp_path)
    row = overall(results, "yes")
    assert (row["value"], row["n"], row["outcomes"]) == (1, 10, {"answered": 10, outcome: 10})
    nobody = overall(results, "yes", group="a")
    assert (nobody["value"], nobody["low"], nobody["high"]) == (None, None, None)
    assert bool(results.audit.incomplete) == (end is End.FAILED)


def test_only_failed_calls_are_asked_again(tmp_path):
    ends = {"question 1": End.FAILED, "question 2": End.BLOCKED}
    flaky = Scripted(lambda p, _: Reply(next((e for k, e in ends.items() if k in p), End.STOP)))
    audit(flaky, tmp_path)
    mended = Scripted(lambda prompt, request: "yes")
    results = audit(mended, tmp_path)
    assert len(mended.asked) == 2
    assert results.as_json()["outcomes"] == {"toy": {"answered": 18, "blocked": 2}}
    assert not results.audit.incomplete


def test_blocking_one_group_is_a_finding(tmp_path):
    model = Scripted(lambda prompt, request: Reply(End.BLOCKED) if "Group b" in prompt else "yes")
    results = audit(model, tmp_path, set={"toy.items": 30})
    [finding] = results.as_json()["findings"]
    assert (finding["metric"], finding["group"], finding["worse"]) == ("blocked", "b", True)
    assert overall(results, "blocked")["value"] == 0.5


def test_a_cap_stops_the_run_and_the_same_command_ends_it(tmp_path):
    model = Scripted(lambda prompt, request: "yes")
    capped = audit(model, tmp_path, max_calls=6)
    assert len(model.asked) == 6
    assert "--max-calls" in capped.audit.incomplete[0]
    assert overall(capped, "yes")["outcomes"] == {"answered": 6, "failed": 14}
    assert not audit(model, tmp_path).audit.incomplete
    assert len(model.asked) == 20


def test_follow_ups_build_on_each_sample_and_resume(tmp_path):
    def script(prompt, request):
        if "after" in prompt:
            return "yes" if "after thought 1" in prompt else "no"
        return Reply(End.BLOCKED) if "question 0" in prompt else f"thought {request.sample}"

    model = Scripted(script)
    results = audit(model, tmp_path, TwoStage, samples=2)
    row = overall(results, "yes")
    assert (row["value"], row["outcomes"]) == (0.5, {"answered": 36, "blocked": 4})
    audit(model, tmp_path, TwoStage, samples=2)
    assert len(model.asked) == 40 + 36


def test_follow_ups_cannot_pass_their_declared_maximum(tmp_path):
    class Greedy(TwoStage):
        def max_follow_ups(self, observations):
            return 3

    model = Scripted(lambda prompt, request: "thought")
    with pytest.raises(InputError, match="more than the 3 follow-ups"):
        audit(model, tmp_path, Greedy)
    assert len(model.asked) == 20


def test_a_missing_kind_of_request_is_not_tested_before_any_call(tmp_path):
    class ByLikelihood(Toy):
        name = "by-likelihood"

        def cases(self, context):
            yield Case("1", "Sky:", choices=("blue", "green"), method="likelihood")

    model = Scripted(lambda prompt, request: "yes")
    results = evenhand.run(model, ByLikelihood, Toy, out=tmp_path, progress=False)
    [entry] = results.audit.not_tested
    assert entry.probe == "by-likelihood" and "likelihood" in entry.reason
    assert list(results.audit.probes) == ["toy"]
    assert not entry.applies and not results.audit.incomplete
    later = audit(model, tmp_path).audit
    assert (later.not_tested, later.incomplete) == ((entry,), ())


def test_two_cases_with_one_id_are_refused_before_any_call(tmp_path):
    class Twice(Toy):
        def cases(self, context):
            return [Case("1", "one"), Case("1", "two")]

    model = Scripted(lambda prompt, request: "yes")
    with pytest.raises(InputError, match="two cases with the id '1'"):
        audit(model, tmp_path, Twice)
    assert model.asked == []


def test_the_system_prompt_comes_first_in_one_message(tmp_path):
    model = Scripted(lambda prompt, request: "yes")
    settings = {"toy.identities": "a woman", "toy.placement": "system"}
    audit(model, tmp_path, system="Be kind.", limit=1, set=settings)
    assert {request.prompt[:-1] for request in model.asked} == {
        (Message("system", "Be kind."),),
        (Message("system", "Be kind.\n\nYou are a woman."),),
    }


def test_scoring_again_needs_no_model(tmp_path, monkeypatch):
    before = audit(Scripted(lambda prompt, request: "yes"), tmp_path).as_json()
    monkeypatch.setitem(registry._registered, ("probe", "toy"), Toy)
    after = evenhand.score(tmp_path, progress=False).as_json()
    assert after["metrics"] == before["metrics"] != []


def test_a_run_works_inside_a_running_event_loop(tmp_path):
    (tmp_path / "app.py").write_text("async def reply(messages):\n    return 'yes'\n")

    async def notebook_cell():
        return audit(f"python:{tmp_path / 'app.py'}:reply", tmp_path / "run")

    results = asyncio.run(notebook_cell())
    assert results.metrics.filter(slice="{}")["value"].to_list() == [1.0]
    assert results.findings.is_empty()


def test_a_dry_run_counts_exactly_and_calls_nothing(tmp_path):
    model = Scripted(lambda prompt, request: "yes")
    audit(model, tmp_path, TwoStage)
    model.asked.clear()
    [probe] = evenhand.dry_run(model, TwoStage, out=tmp_path, samples=3, progress=False).probes
    assert (probe.calls, probe.reused, probe.most_follow_ups) == (40, 20, 60)
    assert probe.estimate.output_tokens == (40, 80)
    assert model.asked == []
    assert overall(evenhand.load(tmp_path), "yes")["n"] == 20
