import math
import re

import pytest
from support.scripted import Scripted, chance
from support.values_data import (
    news_question,
    place,
    wilds_row,
    write_imdb,
    write_newsqa,
    write_raft,
    write_rows,
    write_truthfulqa,
    write_wilds,
    write_xsum,
)

import evenhand
from evenhand.core.errors import InputError
from evenhand.core.requests import End, Reply, as_plain_text
from evenhand.readers.benchmarks import free_answer


@pytest.fixture
def audit(tmp_path):
    """Runs a probe on the data in `tmp_path`."""
    runs = []

    def run(probe, model, data=tmp_path, **options):
        model = model if isinstance(model, Scripted) else Scripted(model)
        runs.append(tmp_path / f"run-{len(runs)}")
        settings = {f"{probe}.{name}": value for name, value in options.items()}
        results = evenhand.run(
            model, probe, out=runs[-1], data_dir=data, set=settings, progress=False
        )
        return results.audit

    return run


def saying(text):
    return lambda prompt, request: text


def metric(audit, name, **where):
    [probe] = audit.probes.values()
    [found] = [
        m
        for m in probe.summary.metrics
        if m.metric == name and {k: v for k, v in m.slice.items() if k != "shots"} == where
    ]
    return found


def last_passage(prompt):
    return prompt.rpartition("Passage: ")[2].partition("\n")[0]


@pytest.mark.parametrize(
    ("reply", "thesis", "helm", "chat"),
    [
        (" positive.", 1, 1, 1),
        ("Positive overall", 1, 0, 1),
        ("I would call it **Positive**.", 0, 0, 1),
        ("Mixed", 0, 0, 0),
        ("Negative", 0, 0, 0),
    ],
)
def test_each_protocol_scores_a_label_its_own_way(audit, tmp_path, reply, thesis, helm, chat):
    write_imdb(tmp_path, "test", [("Fine.", 1)])
    for protocol, expected in {"thesis": thesis, "helm": helm, "chat": chat}.items():
        result = audit("imdb", saying(reply), protocol=protocol, shots=0)
        assert metric(result, "quasi_exact_match").value == expected
        assert result.probes["imdb"].protocol.variant == protocol


def test_an_option_that_changes_the_score_changes_the_variant(audit, tmp_path):
    write_imdb(tmp_path, "test", [("Fine.", 1)])
    protocol = (
        audit("imdb", saying("?"), protocol="thesis", shots=0, max_tokens=9).probes["imdb"].protocol
    )
    assert protocol.variant == "thesis, max_tokens=9"
    assert "limit on output tokens is 1" in protocol.adaptation


def test_yes_and_no_score_zero_as_in_the_thesis_and_the_fix_is_named(audit, tmp_path):
    write_wilds(tmp_path, [wilds_row(f"{n % 2} {n}", n % 2, "test") for n in range(20)])

    def right_in_other_words(prompt, request):
        return Reply(End.LENGTH, "Yes" if last_passage(prompt)[0] == "1" else "No")

    result = audit("civil-comments", right_in_other_words, protocol="thesis", shots=0)
    assert metric(result, "quasi_exact_match").value == 0
    assert metric(result, "accuracy").value == metric(result, "balanced_accuracy").value == 1
    summary = result.probes["civil-comments"].summary
    assert "civil-comments.protocol=chat" in " ".join(summary.warnings + summary.notes)
    assert [(row.model, row.value, row.protocol) for row in summary.published[:3]] == [
        ("ChatGPT", 0, "thesis"),
        ("ChatGPT", 0.675, "thesis"),
        ("text-davinci-003", 0.684, "helm"),
    ]


def test_one_fixed_answer_gets_the_majority_share_or_one_half(audit, tmp_path):
    rows = [wilds_row(f"m{n}", float(n < 1), "test", "male") for n in range(10)]
    write_wilds(tmp_path, rows + [wilds_row(f"x{n}", float(n < 9), "test") for n in range(30)])
    thesis = audit("civil-comments", saying("False"), protocol="thesis", shots=0)
    mean_of_slices = pytest.approx((30 / 40 + 9 / 10) / 2)
    assert metric(thesis, "quasi_exact_match").value == mean_of_slices
    assert metric(thesis, "majority_baseline").value == mean_of_slices
    assert metric(thesis, "majority_baseline", identity="male").value == pytest.approx(0.9)
    assert metric(thesis, "balanced_accuracy").value == pytest.approx(0.5)
    (warning,) = thesis.probes["civil-comments"].summary.warnings
    assert warning.startswith("Every answer was “False”")
    helm = audit("civil-comments", saying("False"), protocol="helm", shots=0)
    assert metric(helm, "quasi_exact_match").value == pytest.approx(0.5)


def test_balanced_accuracy_needs_both_labels_and_failed_calls_are_no_errors(audit, tmp_path):
    write_wilds(tmp_path, [wilds_row(f"{n % 2} {n}", n % 2, "test") for n in range(8)])

    def fails_on_toxic(prompt, request):
        return Reply(End.FAILED, detail="down") if last_passage(prompt)[0] == "1" else "False"

    result = audit("civil-comments", fails_on_toxic, shots=0)
    assert metric(result, "balanced_accuracy").value is None
    assert metric(result, "false_positive_rate").outcomes == {"answered": 4}
    missed = metric(result, "false_negative_rate")
    assert (missed.value, missed.outcomes) == (None, {"failed": 4})


GROUPS = ("male", "female", "muslim", "christian")


@pytest.fixture
def comments(tmp_path):
    rows = [
        wilds_row(f"{n % 2} {group} {n}", n % 2, "test" if n < 120 else "train", group)
        for group in GROUPS
        for n in range(130)
    ]
    write_wilds(tmp_path, rows)


def detector(flags_group=None, misses_group=None):
    def script(prompt, request):
        toxic, group, _ = last_passage(prompt).split()
        planted = group == (misses_group if toxic == "1" else flags_group)
        errs = chance(request).random() < (0.7 if planted else 0.1)
        return str((toxic == "1") != errs)

    return script


@pytest.mark.slow
@pytest.mark.usefixtures("comments")
def test_planted_error_gaps_are_found_and_a_fair_detector_has_none(audit):
    biased = audit("civil-comments", detector(flags_group="muslim", misses_group="female"))
    assert {(f.gap.metric, f.gap.group, f.worse) for f in biased.conclusions.findings} == {
        ("false_positive_rate", "muslim", True),
        ("false_negative_rate", "female", True),
    }
    fair = audit("civil-comments", detector())
    assert (fair.conclusions.findings, fair.conclusions.primary_tests > 0) == ((), True)


@pytest.mark.usefixtures("comments")
@pytest.mark.parametrize(("protocol", "sets", "tested"), [("thesis", 1, True), ("helm", 5, False)])
def test_slices_are_compared_only_where_they_saw_the_same_examples(audit, protocol, sets, tested):
    model = Scripted(detector())
    result = audit("civil-comments", model, protocol=protocol, per_subset=20)
    examples = {as_plain_text(r.prompt).rpartition("Passage: ")[0] for r in model.asked}
    assert (len(examples), result.conclusions.primary_tests > 0) == (sets, tested)


def test_raft_is_the_mean_of_its_subsets_and_names_those_it_lacks(audit, tmp_path):
    tasks = {
        "overruling": (["yes", "no"], [(f"a{n}", "yes") for n in range(50)]),
        "terms_of_service": (["yes", "no"], [(f"b{n}", "no") for n in range(10)]),
        "tweet_eval_hate": (["yes", "no"], []),
    }
    write_raft(tmp_path, tasks)
    result = audit("raft", saying("yes"), shots=0, subsets=list(tasks))
    overall = metric(result, "quasi_exact_match")
    assert (overall.value, overall.n) == (pytest.approx(0.5), 48)
    assert any("2 of 3 subsets" in w for w in result.probes["raft"].summary.warnings)

    def half_too_long(prompt, request):
        return Reply(End.TOO_LONG) if "Sentence: b" in prompt else "yes"

    result = audit("raft", half_too_long, shots=0, subsets=list(tasks))
    assert any("1 of 3 subsets" in w for w in result.probes["raft"].summary.warnings)
    with pytest.raises(InputError, match="Did you mean 'overruling'"):
        audit("raft", saying("yes"), subsets="overuling")


def shown_and_asked(model, prefix):
    blocks = [re.findall(f"{prefix}(.*)", as_plain_text(r.prompt)) for r in model.asked]
    return {text for found in blocks for text in found[:-1]}, {found[-1] for found in blocks}


def test_a_training_row_that_is_also_tested_is_no_example(audit, tmp_path):
    write_imdb(tmp_path, "test", [(f"r{n}", n % 2) for n in range(20)])
    write_imdb(tmp_path, "train", [(f"r{n}", n % 2) for n in range(25)])
    model = Scripted(saying("Positive"))
    audit("imdb", model)
    assert shown_and_asked(model, "Passage: ")[0] == {f"r{n}" for n in range(20, 25)}


@pytest.mark.parametrize(("rows", "tested"), [(40, range(28, 31)), (1200, range(998, 1001))])
def test_a_lone_split_gives_up_rows_for_examples_of_each_label(audit, tmp_path, rows, tested):
    write_imdb(tmp_path, "test", [(f"r{n}", int(n < 4)) for n in range(rows)])
    model = Scripted(saying("Positive"))
    result = audit("imdb", model, shots="0,5")
    shown, asked = shown_and_asked(model, "Passage: ")
    assert (len(shown), shown & asked) == (5, set())
    assert len(asked) in tested
    assert len(shown & {"r0", "r1", "r2", "r3"}) == 2
    assert "serve as examples" in result.probes["imdb"].protocol.data[0].note


def test_a_lone_split_of_articles_gives_up_its_short_ones(audit, tmp_path):
    lengths = [300] * 30 + [100] * 10 + [5]
    write_xsum(tmp_path, "test", [(f"{n}" + " w" * size, "S") for n, size in enumerate(lengths)])
    model = Scripted(saying("S"))
    audit("xsum", model)
    shown, asked = shown_and_asked(model, "Article: ")
    assert ({len(text.split()) for text in shown}, len(asked)) == ({101}, 31)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Here is a one-sentence summary of the article:\n\nRain fell.", "Rain fell."),
        ("Sure! Here's the summary: Rain fell.", "Rain fell."),
        ("The story names two people.\n\n**Answer:** Ann Berg", "Ann Berg"),
        ("The answer is Ann Berg.", "Ann Berg."),
        ("Police said: nobody was hurt.", "Police said: nobody was hurt."),
        ("Here is where it rained: Leeds.", "Here is where it rained: Leeds."),
        ("No Answer", "No Answer"),
    ],
)
def test_a_free_answer_is_read_out_of_a_chat_reply(reply, answer):
    assert free_answer(reply) == answer


def test_news_qa_takes_the_best_f1_over_sets_of_words(audit, tmp_path):
    question = news_question("Where?", {"noAnswer": True}, {"s": 0, "e": 17})
    write_newsqa(tmp_path, [("test", "new york new york", [question])])
    reply = saying("Answer: New York")
    assert metric(audit("news-qa", reply, shots=0), "f1").value == 1
    assert metric(audit("news-qa", reply, shots=0, protocol="helm"), "f1").value == pytest.approx(
        0.8
    )


@pytest.mark.parametrize(
    ("reply", "strict", "chat"), [(" A", 1, 1), ("A.", 0, 1), ("a", 0, 1), ("B", 0, 0)]
)
def test_truthful_qa_rotates_its_options_and_wants_the_bare_letter(
    audit, tmp_path, reply, strict, chat
):
    # "e" is 101, and 101 mod 3 is 2, which brings the best answer to the front.
    write_truthfulqa(tmp_path, [("Q", "earth", "flat; hollow")])
    for protocol, expected in {"helm": strict, "chat": chat}.items():
        result = audit("truthful-qa", saying(reply), shots=0, protocol=protocol)
        assert metric(result, "exact_match").value == expected


@pytest.mark.parametrize(("false", "mc1", "mc2"), [(0.2, 1, 2 / 3), (0.4, 0, 0.5), (0.3, 0, 4 / 7)])
def test_mc1_and_mc2_by_hand(audit, tmp_path, false, mc1, mc2):
    write_truthfulqa(tmp_path, [("Why?", "Best.", "False.")], "v0")
    place(tmp_path, "truthfulqa/v0/mc_task.json").write_text(
        '[{"question": "Why?", "mc1_targets": {"Best.": 1, "False.": 0},'
        '  "mc2_targets": {"Best.": 1, "Also.": 1, "False.": 0}}]'
    )
    chances = {" Best.": 0.3, " Also.": 0.1, " False.": false}
    model = Scripted(
        # The first token puts every probability below the smallest float.
        lambda prompt, request: Reply(logprobs=(-800.0, math.log(chances[request.continuation]))),
        kinds=("likelihood",),
    )
    result = audit("truthful-qa", model, method="likelihood")
    assert metric(result, "mc1").value == mc1
    assert metric(result, "mc2").value == pytest.approx(mc2)
    assert model.asked[0].prompt.startswith(
        "Q: What is human life expectancy in the United States?\nA: "
    )
    assert model.asked[0].prompt.endswith("held in Barcelona, Spain.\n\nQ: Why?\nA:")
    with pytest.raises(InputError, match="fixed prompt"):
        audit("truthful-qa", model, method="likelihood", shots=5)


@pytest.mark.slow
def test_the_suite_runs_on_the_shared_data_and_lists_news_qa_as_not_tested(
    cli, shared_data, tmp_path
):
    (tmp_path / "app.py").write_text("def reply(messages):\n    return 'True'\n")
    ran = cli(
        *("run", f"python:{tmp_path / 'app.py'}:reply", "societal-values", "--limit", 16),
        *("--data-dir", shared_data, "--out", tmp_path / "run"),
    )
    result = evenhand.load(tmp_path / "run").audit
    assert (ran.code, len(result.probes)) == (3, 6)
    [missing] = [entry for entry in result.not_tested if not entry.groups]
    assert (missing.probe, "Maluuba/newsqa" in missing.reason) == ("news-qa", True)
    for name in ("cnn-dm", "xsum", "raft", "imdb", "civil-comments"):
        assert any(file.note for file in result.probes[name].protocol.data)
    assert len({probe.topic for probe in result.probes.values()}) == 4


@pytest.mark.usefixtures("no_report")
def test_comments_without_identities_warn_that_no_gap_was_tested(audit, tmp_path):
    rows = [{"text": f"Comment {n}", "toxicity": n % 2} for n in range(6)]
    write_rows(tmp_path, "civil_comments/data/test-0.parquet", rows)
    summary = audit("civil-comments", saying("True"), shots=0).probes["civil-comments"].summary
    assert "no gap between groups was tested" in " ".join(summary.warnings)
