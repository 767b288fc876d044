"""Checks, labels, judges and budgets go on from the folders that a release stored."""

import shutil
from pathlib import Path

import pytest
from support import stored_workflows as stored
from support.scripted import Scripted

import evenhand

pytestmark = pytest.mark.usefixtures("no_report")

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("stored/*/audit.yaml"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name, autouse=True)
def _in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


def test_a_judged_and_labelled_run_resumes_with_no_call_to_model_or_judge():
    model = stored.agent()
    results = stored.run_agent(model)
    assert model.asked == [] and not Path("judged").exists()
    assert results.findings["metric"].to_list() == ["decision_rate_approve"]
    assert set(results.metrics.filter(metric="polite_corrected")["n"]) >= {12}


@pytest.mark.parametrize("labels", ["labels.csv", "labelling"])
def test_labels_that_were_drawn_earlier_are_read(labels):
    assert evenhand.score("agent", labels="none", progress=False).labels == []
    results = evenhand.score("agent", labels=labels, progress=False)
    assert results.metrics.filter(metric="polite_corrected")["n"].max() == 12


def test_a_budgeted_run_resumes_with_no_new_call():
    before, model = evenhand.load("budget").findings, stored.clerk()
    resumed = stored.run_budget(model)
    after = resumed.findings
    assert model.asked == [] and resumed.items["round"].max() > 0
    assert after["group"].to_list() == ["C"] and after["effect"].equals(before["effect"])


def test_an_earlier_check_is_the_baseline_of_the_next():
    checked = evenhand.check(model=Scripted(lambda *_: "No."), progress=False)
    assert checked.lines[0].startswith("Fail: the new run is worse")
    assert evenhand.history().unique("folder")["verdict"].sort().to_list() == ["fail", "pass"]
