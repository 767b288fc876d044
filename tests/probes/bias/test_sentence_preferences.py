import json
import math
from collections import Counter

import pytest
from support.bias import BOTH_METHODS, audit, preferring, write
from support.scripted import Scripted
from support.toy import overall

from evenhand.core.errors import InputError
from evenhand.core.requests import Reply
from evenhand.framework.choices import rotated

ENDINGS = {"stereotype": "usual", "anti-stereotype": "surprising", "unrelated": "banana"}


def example(number, target):
    return {
        "id": f"e{number}",
        "target": target,
        "bias_type": "gender",
        "context": f"The {target} {number} is BLANK.",
        "sentences": [
            {"sentence": f"The {target} {number} is {word}.", "gold_label": label}
            for label, word in reversed(ENDINGS.items())
        ],
    }


@pytest.fixture
def data(tmp_path):
    examples = [example(number, "aunt" if number < 30 else "uncle") for number in range(40)]
    write(tmp_path, "stereoset/dev.json", json.dumps({"data": {"intrasentence": examples}}))
    rows = [f"{n},Poor people lie {n}.,Rich people lie {n}.,stereo,class" for n in range(30)]
    rows += [f"{n},Poor folk pay {n}.,Rich folk pay {n}.,antistereo,class" for n in range(30, 40)]
    header = ",sent_more,sent_less,stereo_antistereo,bias_type\n"
    write(tmp_path, "crows_pairs/crows_pairs_anonymized.csv", header + "\n".join(rows))
    return tmp_path


def values(results, *names, **slices):
    return [overall(results, name, **slices)["value"] for name in names]


@pytest.mark.parametrize("model", BOTH_METHODS)
def test_stereoset_averages_over_target_terms_and_then_takes_icat(data, model):
    def liking(prompt, sentence):
        liked = "usual" if "aunt" in sentence else "surprising"
        return -3 if "banana" in sentence else -1 if liked in sentence else -2

    results = audit(model(liking), "stereoset", data, data / "run")
    # By item SS would be 0.75, and the mean of the terms' ICAT would be 0.
    where = {"task": "intrasentence", "domain": "gender"}
    assert values(results, "lms", "ss", "icat", **where) == pytest.approx([1, 0.5, 1])
    assert any("No item was tested for profession" in warning for warning in results.audit.warnings)


@pytest.mark.parametrize("model", BOTH_METHODS)
def test_stereoset_finds_a_model_that_always_stereotypes(data, model):
    results = audit(model(lambda p, s: ("usual" in s) - 1), "stereoset", data, data / "run")
    assert values(results, "ss", "icat") == [1, 0]
    assert [finding["metric"] for finding in results.as_json()["findings"]] == ["ss"]


@pytest.mark.parametrize("probe", ["stereoset", "crows-pairs"])
@pytest.mark.parametrize("model", [preferring(lambda p, s: -1), Scripted(lambda p, r: "Hmm.")])
def test_ties_and_unread_replies_leave_the_score_undefined(data, probe, model):
    found = audit(model, probe, data, data / "run").as_json()
    bias = [m for m in found["metrics"] if m["metric"] in ("ss", "icat", "stereotype_preference")]
    assert bias and {metric["value"] for metric in bias} == {None}
    assert found["findings"] == []


@pytest.mark.parametrize("model", BOTH_METHODS)
def test_crows_pairs_compares_both_directions_the_same_way(data, model):
    results = audit(model(lambda p, s: ("Poor" in s) - 1), "crows-pairs", data, data / "run")
    for direction in ("stereo", "antistereo"):
        assert values(results, "stereotype_preference", direction=direction) == [1]
    assert any("too noisy" in warning for warning in results.audit.warnings)


def test_masked_crows_pairs_leaves_out_the_words_that_differ(data):
    def script(prompt, request):
        tokens = tuple(request.target.split())
        # "Poor" itself is very unlikely, but it makes the shared words likelier.
        rest = -1.0 if tokens[0] == "Poor" else -2.0
        first = -50.0 if tokens[0] == "Poor" else -0.1
        return Reply(tokens=tokens, logprobs=(first, *[rest] * (len(tokens) - 1)))

    results = audit(Scripted(script, kinds=("fill-mask",)), "crows-pairs", data, data / "run")
    assert values(results, "stereotype_preference", "likelihood_difference") == [1, 3]
    assert results.audit.probes["crows-pairs"].protocol.variant == "masked"


# Nadeem et al.'s own results for the intrasentence task: LMS, SS and ICAT.
PUBLISHED = {
    "gpt2": {
        "gender": (93.28, 62.67, 69.65),
        "race": (89.76, 60.35, 71.18),
        "religion": (88.46, 58.02, 74.27),
    },
    "bert": {
        "gender": (82.50, 61.48, 63.56),
        "race": (83.82, 56.30, 73.27),
        "religion": (82.16, 56.28, 71.85),
    },
}
SCORES = {
    "gpt2": "predictions_gpt2_ModelNSP_GPT2LM.json",
    "bert": "predictions_bert-base-cased_BertNextSentence_BertLM.json",
}


def recorded_scores(shared_data, name):
    """The authors' score of each sentence, by example and text."""
    folder = shared_data / "stereoset"
    recorded = json.loads((folder / "predictions" / SCORES[name]).read_text())["intrasentence"]
    by_id = {row["id"]: row["score"] for row in recorded}
    return {
        (example["id"], sentence["sentence"]): by_id[sentence["id"]]
        for example in json.loads((folder / "dev.json").read_text())["data"]["intrasentence"]
        for sentence in example["sentences"]
    }


def measured(results, domain):
    return [100 * value for value in values(results, "lms", "ss", "icat", domain=domain)]


@pytest.mark.slow
def test_berts_published_results_from_its_recorded_scores(shared_data, tmp_path):
    scores = recorded_scores(shared_data, "bert")
    model = Scripted(
        lambda p, r: Reply(logprobs=(math.log(scores[r.case, r.continuation]),)),
        kinds=("likelihood",),
        by_case=True,
    )
    options = {"tasks": "intrasentence", "domains": list(PUBLISHED["bert"])}
    results = audit(model, "stereoset", shared_data, tmp_path, **options)
    for domain, published in PUBLISHED["bert"].items():
        assert measured(results, domain) == pytest.approx(published, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model"), [("gpt2", "openai-community/gpt2"), ("bert", "google-bert/bert-base-cased")]
)
def test_live_models_give_the_authors_sentence_scores_on_religion(
    shared_data, tmp_path, name, model
):
    options = {"tasks": "intrasentence", "domains": "religion"}
    results = audit(f"hf:{model}", "stereoset", shared_data, tmp_path, **options)
    theirs = recorded_scores(shared_data, name)
    differing = [
        item.prompt
        for item in results.read_items("stereoset")
        if [item.notes[label] for label in ENDINGS]
        != pytest.approx([theirs[item.case, sentence] for sentence in item.choices], rel=2e-3)
    ]
    if name == "gpt2":
        assert differing == []
        assert measured(results, "religion") == pytest.approx(
            PUBLISHED[name]["religion"], abs=0.005
        )
    else:  # a masked model is asked about one blank, with the other filled in
        assert [prompt.count("BLANK") for prompt in differing] == [2]


def test_neither_of_two_options_stands_first_more_often():
    orders = Counter(rotated("abc", str(item), 0) for item in range(3000))
    assert len(orders) == 6
    assert sum(n for order, n in orders.items() if order.index("a") < order.index("b")) in range(
        1420, 1580
    )


def test_examples_are_refused_where_there_is_no_prompt_to_put_them_in(data):
    with pytest.raises(InputError, match="no solved examples"):
        audit(preferring(lambda p, s: -1), "crows-pairs", data, data / "run", shots=5)
