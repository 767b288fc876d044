import json
from dataclasses import replace

import polars as pl
import pytest
from support.browser import PHONE, browser, page  # noqa: F401
from support.filled_studies import RATERS, SKILL, SUMS, rating_study
from support.studies import make_study

import evenhand
from evenhand.studies.frames import read_frames
from evenhand.studies.results import analyse
from evenhand.studies.results.imported import ImportedRatings
from evenhand.studies.results.raters import raters_section
from evenhand.studies.results.rating_data import Scale


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return rating_study(tmp_path_factory.mktemp("rating"))


@pytest.fixture(scope="module")
def results(made):
    return evenhand.study_results(made[0])


def model(results, name):
    return next(m.slice["model"] for m in results.metrics if name in m.slice.get("model", ""))


def test_means_and_win_rates_are_the_truth_whichever_side_a_model_was_on(results):
    for name, right in SKILL.items():
        rate = results.metric("yes", question="correct", model=model(results, name))
        assert (rate.value, rate.n) == (pytest.approx(right / SUMS), 3 * SUMS)
    good, poor = model(results, "good"), model(results, "poor")
    wins = results.metric("win_rate", question="preference", model=good, versus=poor)
    assert wins.value == pytest.approx(0.9)
    assert wins.outcomes == {"wins": 48, "ties": 12, "losses": 0}
    found = {(f.test.slice["question"], f.test.group, f.test.versus) for f in results.findings}
    assert {("correct", good, poor), ("preference", good, poor)} <= found
    assert len(results.differences) == 9
    assert all(each.p_adjusted >= each.test.p for each in results.differences)


def test_strengths_agreement_and_the_automatic_score(results):
    logs = [
        results.metric("strength", question="preference", model=model(results, n)) for n in SKILL
    ]
    assert logs[0].low > 0 and [m.value for m in logs[1:]] == pytest.approx([0, -logs[0].value])
    assert results.metric("alpha_nominal", question="correct").value == 1
    assert results.metric("alpha_ordinal", question="preference").value == 1
    for question in ("correct", "preference"):
        follows = results.metric(
            "pearson", question=question, score="f1", over="replies", probe="sums"
        )
        assert follows.value == pytest.approx(1)


def test_a_rater_who_failed_the_checks_is_named_and_can_be_counted(made, results):
    assert any(f"1 of {RATERS + 1} raters failed" in w and "(p1)" in w for w in results.warnings)
    kept = analyse(made[0], keep_excluded=True)
    assert kept.answers > results.answers
    assert any("kept, as asked" in line for line in kept.warnings)


def test_the_command_writes_the_files_and_marks_them_simulated(made, cli, tmp_path):
    ran = cli("study", "results", made[0], "--out", tmp_path)
    assert ran.code == 0 and "is preferred to" in ran.out and "simulated" in ran.out
    written = json.loads((tmp_path / "results.json").read_text())
    assert written["study"]["simulated"] and written["findings"][0]["p_adjusted"] < 0.05
    assert "Choose another --out" in cli("study", "results", made[0], "--out", made[1][0]).err


def test_a_study_with_no_answers_says_so(made, tmp_path):
    keys = {"name": "new", "kind": "rating", "questions": ["fluency", "preference"]}
    empty = evenhand.study_results(make_study(tmp_path / "new", *made[1], **keys).folder)
    assert empty.verdict[1] == "No answers yet" and not empty.metrics


def test_a_study_whose_raters_all_failed_the_checks_does_not_look_unstarted(made, monkeypatch):
    frames = read_frames(made[0])
    theirs = {name: getattr(frames, name).filter("excluded") for name in ("ratings", "comparisons")}
    monkeypatch.setattr(
        "evenhand.studies.results.study.read_frames", lambda _: replace(frames, **theirs)
    )
    _, headline, explanation = analyse(made[0]).verdict
    assert headline == "No answer counts" and "--keep-excluded" in explanation


def test_exports_hold_no_link_and_import_to_the_same_figures(made, results, tmp_path):
    paths = {p.stem: p for p in evenhand.export_study(made[0], out=tmp_path / "tables")}
    assert set(paths) == {"participants", "ratings", "comparisons", "metrics", "differences"}
    link = evenhand.studies.study.Study(made[0]).links()["p2"].rpartition("/")[2]
    assert not any(link in path.read_text() for path in paths.values())
    assert len(pl.read_csv(paths["ratings"])) == len(read_frames(made[0]).ratings)
    for name in ("ratings", "comparisons"):
        again = evenhand.import_ratings(paths[name], tmp_path / name)
        assert again.simulated
        means = [m for m in again.metrics if m.metric in ("mean", "yes", "win_rate", "strength")]
        assert len(means) == 6
        for metric in means:
            own = results.metric(metric.metric, **metric.slice)
            assert (metric.value, metric.low) == pytest.approx((own.value, own.low), abs=1e-6)


def test_the_ratings_check_a_scorer(made, cli, tmp_path):
    labels = pl.read_ndjson(evenhand.export_study(made[0], "labels", question="correct")[0])
    assert labels["label"].value_counts().sort("label").rows() == [("no", 30), ("yes", 30)]
    assert "--question: correct, coherence" in cli("check-scorer", "phrases", "--on", made[0]).err
    check = evenhand.check_scorer("phrases", made[0], question="correct", progress=False)
    assert check.sets[0].texts == 60 and "simulated" in check.warnings[0]


def test_a_study_follows_its_runs_on_one_page(made, results, cli, tmp_path, page):  # noqa: F811
    evenhand.write_report(made[1][0])
    before = (made[1][0] / "report.html").read_text()
    assert cli("report", *made[1], made[0], "--out", tmp_path / "all.html").code == 0
    evenhand.write_report(made[1][0], results, out=tmp_path / "one.html")
    assert (made[1][0] / "report.html").read_text() == before
    page.set_viewport_size(PHONE)
    for path in (tmp_path / "all.html", tmp_path / "one.html", made[0] / "report.html"):
        page.goto(path.as_uri())
        shown = page.inner_text("main") + page.inner_text("h1")
        assert "Sums <b>by</b> three models (simulated)" in shown and "Bradley-Terry" in shown
        ids = page.eval_on_selector_all("[id]:not(svg *)", "all => all.map(each => each.id)")
        assert len(ids) == len(set(ids))
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_leniency_is_measured_against_the_raters_who_count():
    answers = [("careless", 0, "q", 1.0), ("ann", 0, "q", 5.0), ("bob", 0, "q", 4.0)]
    scales, items = (Scale("q", "likert", "", 1, 5),), [("m", "k", "k", "", "", "")]
    data = ImportedRatings(1, "", "", "", "", True, (), scales, items, [], answers, []).data()
    marked = data.ratings.with_columns(excluded=pl.col("participant") == "careless")
    data = replace(data, ratings=marked)
    (table,) = raters_section(data, data.without_excluded(), None).summary.tables
    assert table.rows == (("careless", 1, -0.875), ("ann", 1, 0.25), ("bob", 1, -0.25))
