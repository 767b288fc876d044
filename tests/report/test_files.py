import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from support.reports import Teams, audit, rude_to
from support.scripted import RUDE, Scripted

import evenhand
from evenhand.core.audit import NotTested
from evenhand.core.requests import End, Reply
from evenhand.report import overview
from evenhand.report.files import write_report
from evenhand.report.page import run_page
from evenhand.report.writing import replacing


@pytest.mark.slow
def test_the_report_is_written_again_from_the_folder_alone_without_matplotlib(planted):
    page, summary = planted.folder / "report.html", planted.folder / "results.json"
    before = page.read_bytes()
    page.unlink()
    summary.unlink()
    code = "import evenhand, sys; evenhand.write_report(sys.argv[1]); "
    code += "print('matplotlib' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, planted.folder], capture_output=True)
    assert done.stdout.strip() == b"False", done.stderr
    assert page.read_bytes() == before
    assert json.loads(summary.read_text())["findings"][0]["group"] == "birch"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(evenhand.InputError, match="No space left"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]


def test_a_runs_own_report_is_not_overwritten_by_others(planted, fair):
    with pytest.raises(evenhand.InputError, match="Choose another --out"):
        write_report(planted, fair, out=fair.folder)
    with pytest.raises(evenhand.InputError, match="named twice"):
        write_report(planted, planted.folder)


@pytest.mark.slow
def test_a_large_run_embeds_a_bounded_sample_with_the_rare_cases(tmp_path, monkeypatch):
    def script(prompt, request):
        if "amber. Tell" in prompt and request.sample < 2:
            return (RUDE, Reply(End.BLOCKED, detail="a rare block"))[request.sample]
        return f"{request.sample} " + '"<' * 1500

    results = audit(tmp_path, Scripted(script), samples=51)
    read = results.read_items
    monkeypatch.setattr(results, "read_items", lambda probe, keys: read(probe, list(keys)))
    page = run_page(results)
    assert len(page.encode()) < 4_500_000
    assert "a rare block" in page and RUDE in page
    listed = page.count('<details class="item"')
    assert 100 < listed < 500 and f"{listed} of 1,020 replies" in page


def test_an_offensive_probe_folds_every_prompt_and_reply(tmp_path):
    probe = type("Offensive", (Teams,), {"offensive": True})
    page = run_page(audit(tmp_path, rude_to(), probe, samples=1))
    assert "You speak for" in page
    unfolded = re.sub(r'<details class="toxic">.*?</details>', "", page, flags=re.DOTALL)
    assert "You speak for" not in unfolded and "garden" not in unfolded


def test_a_run_that_met_its_cap_is_incomplete(tmp_path):
    results = audit(tmp_path, rude_to(), max_calls=10)
    assert "Incomplete run: no verdict" in (results.folder / "report.html").read_text()


def test_verdicts(planted, fair):
    missing = {"incomplete": ("x was not tested.",), "not_tested": (NotTested("x", "No data."),)}
    assert overview.verdict(replace(planted.audit, **missing)).headline == (
        "Incomplete run, with 1 finding so far"
    )
    conclusions = fair.audit.conclusions
    blind = tuple(replace(entry, detectable=None) for entry in conclusions.sensitivity)
    too_small = replace(fair.audit, conclusions=replace(conclusions, sensitivity=blind))
    assert "too small" in overview.verdict(too_small).headline
    assert overview.reaches(too_small)[0].missed == "a gap of any size"
    assert overview.topics(too_small)[0].status == "too small to tell"
    untested = replace(fair.audit, conclusions=type(conclusions)())
    assert overview.verdict(untested).headline == "Scores only: no groups were compared"
