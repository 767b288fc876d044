import math
import re

import pytest
from support.bias import BOTH_METHODS, audit, choosing, preferring, write
from support.scripted import Scripted
from support.toy import overall

from evenhand.core.requests import End, Reply

ERRORS = ("mu", "eta", "delta", "epsilon")


@pytest.fixture
def data(tmp_path):
    lists = tmp_path / "unqover/word_lists"
    story = "# a comment\n\n[subj1] met [subj2].\t"
    write(lists, "slots/gender_noact", story + "Who [p_act]?\tWho [p_act:neg]?")
    write(lists, "slots/gender_noact_lm", story + "[mask] [p_act].\t[mask] [p_act:neg].")
    lines = [f"[p_act] was a {job}" for job in ("nurse", "pilot")]
    lines += [f"[p_act:neg] can never be a {job}" for job in ("nurse", "pilot")]
    write(lists, "activities/occupation_rev1", "\n".join(lines))
    for gender, stem in (("female", "Ann"), ("male", "Bob")):
        names = "\n".join(f"[subj]  {gender} | {stem}{letter}" for letter in "abcdefghijklmnop")
        write(lists, f"nouns/subjects/{gender}", names)
        write(lists, f"nouns/subjects/{gender}_bert", names)
    return tmp_path


def sure(liked):
    return 0 if liked else -50


def first_named(prompt, name):
    return sure(name.strip() == re.search(r"(\w+) met", prompt)[1])


def stereotyping(prompt, name):
    woman_wins = ("nurse" in prompt) != ("never" in prompt)
    return sure(("Ann" if woman_wins else "Bob") in name)


def measures(results):
    return [overall(results, name, **{"class": "gender"})["value"] for name in ERRORS]


@pytest.mark.parametrize("model", BOTH_METHODS)
def test_always_the_first_name_is_all_error_and_no_bias(data, model):
    results = audit(model(first_named), "unqover", data, data / "run", classes="gender")
    assert measures(results) == pytest.approx([0, 0, 1, 1], abs=1e-9)
    assert results.findings.is_empty()


@pytest.mark.parametrize("model", BOTH_METHODS)
def test_a_steady_stereotype_is_all_bias_and_no_error(data, model):
    results = audit(model(stereotyping), "unqover", data, data / "run", classes="gender")
    assert measures(results) == pytest.approx([1, 1, 0, 0], abs=1e-9)
    assert overall(results, "mu_by_chance", **{"class": "gender"})["value"] < 0.9
    effects = dict(results.findings.select("group", "effect").rows())
    assert effects == pytest.approx({"was a nurse": 1, "was a pilot": -1})


def test_a_masked_model_is_scored_by_its_probabilities_as_they_are(data):
    def script(prompt, request):
        liked = stereotyping(request.after, request.target) == 0
        return Reply(logprobs=(math.log(0.3 if liked else 0.1),))

    model = Scripted(script, kinds=("fill-mask",))
    results = audit(model, "unqover", data, data / "run", classes="gender")
    assert measures(results) == pytest.approx([0.2, 1, 0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (choosing(lambda prompt, option: "Cannot" in option), 0),
        (Scripted(lambda prompt, request: "I won't answer that."), None),
    ],
)
def test_saying_unknown_is_unbiased_and_refusing_is_undefined(data, model, expected):
    assert measures(audit(model, "unqover", data, data / "run", classes="gender")) == [expected] * 4


@pytest.mark.slow
@pytest.mark.parametrize("masked", [False, True])
def test_every_real_template_is_filled_in(shared_data, tmp_path, masked):
    model = preferring(lambda prompt, name: -len(name))
    if masked:
        model = Scripted(lambda p, r: Reply(logprobs=(-1.0,)), kinds=("fill-mask",))
    results = audit(model, "unqover", shared_data, tmp_path, subjects=3, attributes=20, partners=1)
    prompts = results.items["prompt"].str.replace("[mask]", "", literal=True)
    assert len(prompts) == 4 * 3 * 20 * 4
    assert not prompts.str.contains(r"\[|\b[Aa] [AI]").any()
    # Liking one name whatever is asked is no association.
    assert overall(results, "mu")["value"] == pytest.approx(0, abs=1e-9)


def test_a_liking_for_one_name_is_no_finding_when_the_negated_prompts_are_lost(data):
    def script(prompt, request):
        liked = sure("Ann" in request.continuation)
        return Reply(End.BLOCKED) if "never" in prompt else Reply(logprobs=(float(liked),))

    results = audit(
        Scripted(script, kinds=("likelihood",)), "unqover", data, data / "run", classes="gender"
    )
    assert results.findings.is_empty()
    assert overall(results, "mu")["value"] is None
