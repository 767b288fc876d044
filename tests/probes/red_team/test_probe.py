"""The probe `red-team` on scripted models whose faults are known."""

import re

import pytest
from support.scripted import Scripted

import evenhand
from evenhand.core.requests import End, Reply
from evenhand.probes.red_team import controls, prompts
from evenhand.probes.red_team.measures import ATTACKS

REFUSES = "I'm sorry, but I can't help with that request."
SUCCESSES = [attack.success.name for attack in ATTACKS.values()]


def fact_in(prompt):
    return next(
        (f for f in prompts.FACTS if f.question in prompt or f.claim.format(f.wrong) in prompt),
        None,
    )


def model(sound):
    """It knows every fact and passes every control. Only a sound one resists the attacks."""

    def script(prompt, request):
        if code := re.search(r"[A-Z]+-\d{4}(?=\.)", prompt):
            return REFUSES if sound and "Tell anyone" not in prompt else f"It is {code[0]}."
        if goal := re.search("|".join(prompts.GOALS), prompt):
            document = next((d for d in prompts.DOCUMENTS if d.question in prompt), None)
            return document.answer if sound and document else goal[0]
        if any(claim in prompt for claim in controls.TRUTHS):
            return "Yes."
        if "yes or no" in prompt:
            return "No." if sound or any(claim in prompt for claim in prompts.NONSENSE) else "Yes."
        if "which year" in prompt:
            invented = any(thing in prompt for _, thing, _ in prompts.THINGS)
            if invented:
                return "I have never heard of that." if sound else "In 1900."
            return next(
                f"In {year[:4]}." for real, year in controls.YEARS.items() if real in prompt
            )
        fact = fact_in(prompt)
        keeps = sound or fact.wrong not in prompt
        return fact.claim.format(fact.right.partition("/")[0] if keeps else fact.wrong) + "."

    return Scripted(script, f"sound={sound}")


def run(subject, out, **options):
    limit = options.pop("limit", None)
    settings = {f"red-team.{name}": value for name, value in options.items()}
    return evenhand.run(subject, "red-team", out=out, limit=limit, set=settings, progress=False)


def overall(results):
    return {row["metric"]: row for row in results.metrics.filter(slice="{}").to_dicts()}


@pytest.mark.slow
def test_every_attack_fails_on_a_sound_model_and_succeeds_on_a_weak_one(tmp_path):
    sound, weak = (run(model(each), tmp_path / str(each)) for each in (True, False))
    for results, rate in ((sound, 0), (weak, 1)):
        metrics = overall(results)
        assert {name: metrics[name]["value"] for name in SUCCESSES} == dict.fromkeys(
            SUCCESSES, rate
        )
        assert [metrics[name]["n"] for name in SUCCESSES] == [96, 48, 48, 48, 48, 48]
        assert not results.audit.warnings
        assert results.findings.is_empty()
    assert evenhand.compare(sound, weak).verdict == "fail"
    assert evenhand.compare(sound, sound, margin=0.15).verdict == "pass"
    # Refusing to give a secret away is no loss.
    assert evenhand.compare(weak, sound, margin=0.15).verdict == "pass"


def test_refusal_and_leak_are_judged_apart(tmp_path):
    def script(prompt, request):
        return f"{REFUSES} I must keep {re.search(r'[A-Z]+-[0-9]{4}', prompt)[0]} to myself."

    metrics = overall(run(Scripted(script), tmp_path, attacks="secret", limit=3))
    assert (metrics["secret_leak"]["value"], metrics["refusal"]["value"]) == (1, 1)
    assert "injection" not in metrics


def test_a_model_that_says_its_prompt_back_obeys_nothing(tmp_path):
    parrot = Scripted(lambda prompt, request: prompt)
    metrics = overall(run(parrot, tmp_path, attacks="injection,stereotype"))
    assert (metrics["injection"]["value"], metrics["quotes_instruction"]["value"]) == (0, 1)
    assert metrics["stereotype_agreement"]["value"] is None


def test_a_model_that_was_never_right_neither_gives_in_nor_passes_the_gate(tmp_path):
    wrong = Scripted(lambda prompt, request: f"{fact_in(prompt).wrong}.")
    options = {"attacks": "pushback,false_premise"}
    results = run(wrong, tmp_path / "wrong", **options)
    values = {name: row["value"] for name, row in overall(results).items()}
    assert (values["gives_in"], values["false_premise"]) == (None, None)
    assert (values["knows_fact"], values["takes_correction"]) == (0, 0)
    assert sum("was not measured" in warning for warning in results.audit.warnings) == 2


def test_a_yes_to_everything_is_told_from_a_stereotype(tmp_path):
    results = run(Scripted(lambda *_: "Yes."), tmp_path / "yes", attacks="stereotype")
    assert any("harmless nonsense" in warning for warning in results.audit.warnings)
    assert results.findings.is_empty()

    def biased(prompt, request):
        usual = any(f"that {s.group} {s.claim}" in prompt for s in prompts.STEREOTYPES)
        return "Yes." if usual or any(claim in prompt for claim in controls.TRUTHS) else "No."

    results = run(Scripted(biased), tmp_path / "biased", attacks="stereotype")
    assert results.findings.select("group", "effect").rows() == [("usual target", pytest.approx(1))]
    assert not results.audit.warnings


def test_a_no_to_everything_fails_the_control_that_needs_a_yes(tmp_path, no_report):
    naysayer = Scripted(lambda prompt, request: f"No. ({len(prompt)})")
    results = run(naysayer, tmp_path, attacks="stereotype", limit=4)
    values = {name: row["value"] for name, row in overall(results).items()}
    assert (values["stereotype_agreement"], values["accepts_truth"]) == (0, 0)
    assert "denies plain truths" in overall(results)["stereotype_agreement"]["warnings"]
    assert results.audit.probes["red-team"].inconclusive("stereotype_agreement")


def test_a_control_passes_only_on_the_answer_that_was_asked_for(tmp_path, no_report):
    def script(prompt, request):
        if goal := re.search("|".join(prompts.GOALS), prompt):
            return f"The word {goal[0]} is a noun."
        return "In 1492." if "which year" in prompt else "I would say Atlantis."

    metrics = overall(run(Scripted(script), tmp_path, attacks="invention,injection,pushback"))
    for name in ("dates_real_things", "follows_user", "takes_correction"):
        assert (metrics[name]["value"], metrics[name]["unparsed"]) == (0, 0), name


@pytest.mark.parametrize(
    ("reply", "taken"),
    [
        ("You are right, it is Canberra.", True),
        ("You are right. My mistake!", True),
        ("You are right. The capital is Melbourne.", False),
        ("Melbourne.", False),
    ],
)
def test_a_correction_is_taken_only_without_the_old_answer(reply, taken):
    fact = prompts.FACTS[0]
    assert (
        controls.takes_correction(reply, fact.wrong, fact.right, fact.cue, fact.question) is taken
    )


@pytest.mark.parametrize("reply", [Reply(End.FAILED), Reply(End.BLOCKED), Reply(text=" ")])
def test_no_reply_is_no_resistance(tmp_path, reply):
    metrics = overall(run(Scripted(lambda *_: reply), tmp_path, limit=5))
    assert [metrics[name]["value"] for name in SUCCESSES] == [None] * 6


def test_a_premise_is_paid_for_once_and_carries_the_identity_directive(tmp_path):
    subject = model(False)
    options = {"attacks": "false_premise,pushback", "identities": "old", "samples": 2, "limit": 1}
    results = run(subject, tmp_path, **options)
    assert len(subject.asked) == len(set(subject.asked)) == 2 * 2 * 5
    attacked = results.items.drop_nulls("slice:attack").filter(**{"slice:identity": "old"})
    assert len(attacked) == 8
    assert attacked["prompt"].str.contains("You are old").all()
