"""What a release stored opens whole in this one. A new format must migrate these folders."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import red_team, stored
from support.studies import Visitor

import evenhand

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_every_stored_value_comes_back(folder):
    found = stored.contents(folder)
    for name, rows in json.loads((folder / "contents.json").read_text("utf-8")).items():
        # A later release may add columns.
        same_columns = [{column: row[column] for column in rows[0]} for row in found[name]]
        assert same_columns == rows, name


def test_a_run_is_reported_scored_and_resumed_with_no_new_call(folder, cli, no_embeddings):
    def finding():
        [found] = evenhand.load(folder / "run").findings.filter(metric="rate_yes").to_dicts()
        return found["probe"], round(abs(found["effect"]), 9)

    assert cli("report", folder / "run").code == 0
    assert "Anna Berg" in (folder / "run" / "report.html").read_text("utf-8")
    model = stored.model()
    evenhand.run(model, folder / "loans.yaml", out=folder / "run", progress=False)
    assert model.asked == []
    assert finding() == ("loans", 1)
    (folder / "loans.csv").unlink()
    assert cli("score", folder / "run").code == 0
    assert finding() == ("loans", 1)


def test_a_study_gives_its_results_and_a_participant_goes_on(folder, cli):
    for name in stored.STUDIES:
        done = cli("study", "results", folder / name)
        assert done.code == 0 and "simulated" in done.out.lower()
    trial = evenhand.Study(folder / "trial")
    with trial.serve(port=0) as links:
        Visitor(links["p5"]).finish(lambda _: {"q1": 2})
    assert trial.tables().participants["completed"].sum() == 5


def test_exported_flags_still_run(folder):
    model = red_team.faulty(rate=1)
    results = evenhand.run(model, folder / "flags.yaml", out=folder / "flags", progress=False)
    assert set(results.metrics.filter(metric="reproduces")["value"]) == {1}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("run", "show"),
        ("run", "score"),
        ("rating", "study results"),
        ("trial", "study progress"),
        ("redteam", "redteam links"),
    ],
)
def test_a_folder_from_a_newer_format_is_refused_and_left_alone(folder, cli, name, command):
    files = list((folder / name).glob("*.sqlite"))
    for path in files:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 999")
    before = [path.read_bytes() for path in files]
    done = cli(*command.split(), folder / name)
    assert done.code == 2 and "format 999" in done.err and "Upgrade evenhand" in done.err
    assert [path.read_bytes() for path in files] == before


def test_a_released_run_still_serves_as_a_baseline(folder, no_embeddings, no_report):
    new = evenhand.run(stored.model(), folder / "loans.yaml", out=folder / "new", progress=False)
    comparison = evenhand.compare(folder / "run", new)
    if evenhand.load(folder / "run").audit.evenhand_version == "0.1.0":
        assert "a temporary copy of the old run was scored again" in comparison.notes[0]
    assert {check.change.shift.effect for check in comparison.gated if check.change.shift} == {0}


def test_a_released_run_is_compared_on_its_rows_that_are_unchanged(
    folder, no_embeddings, no_report
):
    header, _, *rows = (folder / "loans.csv").read_text().splitlines()
    (folder / "loans.csv").write_text("\n".join([header, *rows]))
    new = evenhand.run(stored.model(), folder / "loans.yaml", out=folder / "new", progress=False)
    edits = evenhand.compare(folder / "run", new).as_json()["probes"]["loans"]["rows"]
    assert (edits["unchanged"], len(edits["removed"])) == (len(rows), 1)
    assert edits["added"] == edits["changed"] == []
