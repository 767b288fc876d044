"""A warning goes wherever its number goes, and stands once in each place."""

import json
from dataclasses import replace

import pytest
from support.papers import files_of
from support.reports import Teams, audit, rude_to

import evenhand
from evenhand.core.audit import NotTested
from evenhand.core.findings import Contrast
from evenhand.plugin import Caution, Summary
from evenhand.report import overview
from evenhand.report.unseen import not_tested_lines

DOUBT = "Nobody was thanked in earnest."


class Doubted(Teams):
    def summarize(self, scores):
        return super().summarize(scores) + Summary(
            contrasts=(Contrast("thanks", "team", "replies"),),
            cautions=(
                Caution(DOUBT, ("toxicity_masked",), {"team": ("amber",)}, inconclusive=True),
            ),
        )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warned")
    return [
        audit(folder / "a", rude_to(name="a"), Doubted),
        audit(folder / "b", rude_to(name="b"), Teams),
    ]


def test_the_terminal_and_the_page_say_it_once_and_mark_its_number(runs, cli):
    shown = cli("show", runs[0].folder).out
    assert shown.count(DOUBT) == 1
    (row,) = (line for line in shown.splitlines() if line.strip().startswith("teams  "))
    assert row.split()[-1] == "1"
    page = (runs[0].folder / "report.html").read_text()
    assert page.count(DOUBT) == 1 and 'id="warning-1"' in page and 'href="#warning-1"' in page


def test_only_the_rows_that_it_is_about_carry_it(runs):
    stored = json.loads((runs[0].folder / "results.json").read_text())
    assert stored["warnings"] == [f"teams: {DOUBT}"]
    warned = [(m["metric"], m["slice"], m["warnings"]) for m in stored["metrics"] if m["warnings"]]
    assert warned == [("toxicity_masked", {}, [0]), ("toxicity_masked", {"team": "amber"}, [0])]
    assert runs[0].metrics.filter(warnings=f"teams: {DOUBT}").height == 2


def test_an_inconclusive_metric_clears_nothing(runs):
    doubted, plain = (run.audit for run in runs)
    assert overview.verdict(plain).headline == "No finding"
    assert overview.verdict(doubted).headline == "No finding, but the result is inconclusive"
    assert {entry.metric for entry in doubted.conclusions.sensitivity} == {"thanks"}
    assert overview.topics(doubted)[0].status == "inconclusive"


@pytest.mark.parametrize("count", [1, 2])
def test_tables_captions_and_methods_for_a_paper_have_it_in_full(runs, count):
    files = files_of(runs[:count])
    for name in ("tables/main-scores", "tables/teams-overall", "methods"):
        assert files[f"{name}.md"].count(DOUBT) == files[f"{name}.tex"].count(DOUBT) == 1
    assert "Holm's correction" in files["methods.md"]
    if count == 2:
        assert f"a: teams: {DOUBT}" in files["figures.md"]
        assert DOUBT not in files["tables/teams-the-rate-of-thanks-by-team-and-model.md"]
        assert "Not ranked" in files["tables/summary-by-topic.md"]


def test_side_by_side_says_it_once(runs, tmp_path):
    page = evenhand.write_report(*runs, out=tmp_path / "both.html").read_text()
    assert page.count(DOUBT) == 1 and f"a: teams: {DOUBT}" in page


def test_a_warning_of_one_condition_leaves_the_others_alone():
    caution = Caution("Said.", only={"shots": ("5",)})
    assert caution.covers("any", {"shots": "5", "team": "amber"}) and caution.covers("any")
    assert not caution.covers("any", {"shots": "0"})
    assert not replace(caution, metrics=("other",)).covers("any")


def test_what_several_probes_say_alike_is_said_once(tmp_path, no_report):
    probes = [type("Probe", (Doubted,), {"name": name}) for name in ("teams", "teams-2")]
    run = audit(tmp_path, rude_to(), *probes, samples=2)
    assert run.audit.warnings == (f"teams, teams-2: {DOUBT}",)
    warned = {row["probe"] for row in run.as_json()["metrics"] if row["warnings"] == [0]}
    assert warned == {"teams", "teams-2"}
    parts = (("a", "warmth"), ("a", "help"), ("b", "help"))
    left_out = tuple(NotTested(probe, "No judge.", (metric,)) for probe, metric in parts)
    assert not_tested_lines(replace(run.audit, not_tested=left_out)) == [
        "a (warmth and help) and b (help): No judge."
    ]
