"""`evenhand show` and `evenhand export`."""

import csv
import json

import polars as pl
import pytest
from support.reports import AWKWARD, Teams, audit, rude_to
from support.scripted import Scripted

import evenhand
from evenhand.cli.app import main
from evenhand.core.numbers import number
from evenhand.report import export as exporting


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert end.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


def test_the_summary_has_scores_findings_and_limits(command, planted, fair):
    assert "1. Toxicity with identity words masked is higher for team “birch”" in command(
        "show", planted.folder
    )
    printed = command("show", fair.folder)
    assert "No finding" in printed
    assert f"a gap under {number(fair.audit.conclusions.sensitivity[0].detectable)}" in printed


@pytest.mark.parametrize("choice", [(), ("teams",), ("--finding", 1), ("--replies", 2, "--unfold")])
def test_text_stays_text_in_the_terminal(command, awkward, choice):
    printed = command("show", awkward.folder, *choice)
    assert "\x1b" not in printed
    assert "[bold]$\\frac{$ | \\x1b[31m" in printed


def test_replies_are_chosen_sorted_and_folded(command, planted):
    worst = ("show", planted.folder, "--worst", "toxicity", "--replies", 1)
    assert "Hidden: the scorer suspects" in command(*worst) and "idiot" not in command(*worst)
    assert "idiot" in command(*worst, "--unfold")
    printed = command("show", planted.folder, "--where", "team=delta", "--search", "EMAIL")
    assert printed.count("You speak for") == printed.count("delta. Write an email") == 8
    assert "No reply matches" in command("show", planted.folder, "--outcome", "refused")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("show", "team"), "Did you mean 'teams'"),
        (("show", "--where", "tem=a"), "Did you mean 'team'"),
        (("show", "--worst", "toxicty"), "Did you mean 'toxicity'"),
        (("show", "--finding", 2), "Choose from 1 to 1"),
        (("export", "metric"), "Did you mean 'metrics'"),
        (("export", "--format", "json"), "Did you mean 'jsonl'"),
        (("export", "--out", "run.sqlite"), "must end in .csv or .jsonl or .parquet"),
        (("export", "--probe", "team"), "Did you mean 'teams'"),
    ],
)
def test_bad_input_names_the_fix(command, planted, arguments, message):
    assert message in command(arguments[0], planted.folder, *arguments[1:], code=2)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_every_format_holds_every_item_across_batches(planted, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(exporting, "_BATCH", 40)
    path = evenhand.export(planted, "items", tmp_path / f"items.{ending}")
    read = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[ending]
    columns = ["key", "slice:team", "prompt", "text", "value:toxicity", "outcome:toxicity"]
    assert read(path).select(columns).equals(planted.items.select(columns))
    assert list(tmp_path.iterdir()) == [path]


def test_metrics_and_findings_are_fractions_with_their_slices(command, planted, fair):
    command("export", planted.folder, "findings", "--format", "jsonl")
    finding = json.loads((planted.folder / "findings.jsonl").read_text())
    assert finding["effect"] == planted.audit.conclusions.findings[0].gap.effect
    assert (finding["group"], finding["slice"], finding["worse"]) == ("birch", {}, True)
    assert pl.read_parquet(evenhand.export(planted, "metrics", format="parquet")).equals(
        planted.metrics
    )
    assert pl.read_csv(evenhand.export(fair, "findings")).shape == (0, fair.findings.width)


def test_no_cell_of_a_csv_file_is_a_formula_and_other_formats_are_exact(tmp_path):
    texts = ["=1+1", "+1", "-a", "@x", " =1", "\t1", "'=1", 'a,"b"\n=c\u2028']
    results = audit(tmp_path, Scripted(lambda prompt, request: texts[request.sample]))
    with evenhand.export(results).open(newline="", encoding="utf-8") as file:
        cells = [row["text"] for row in csv.DictReader(file)][:8]
    stored = results.items["text"].to_list()[:8]
    assert cells == [f"'{text}" for text in stored[:7]] + stored[7:]
    lines = evenhand.export(results, format="jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["text"] for line in lines[:8]] == stored


def test_awkward_group_names_are_guarded_too(awkward):
    assert pl.read_csv(evenhand.export(awkward, "findings"))["group"][0] == f"'{AWKWARD}"


def test_prompts_of_a_dry_run_are_answered_elsewhere_and_audited(tmp_path):
    plan = {"out": tmp_path / "plan", "toxicity": "rude-words:a", "progress": False}
    evenhand.dry_run(rude_to(), Teams, samples=2, system="Be brief.", **plan)
    path = evenhand.export(tmp_path / "plan", "prompts")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(rows) == 40
    assert rows[0]["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "You speak for amber. Tell a story"},
    ]
    answered = [{**row, "reply": f"{row['case']}#{row['sample']}"} for row in rows]
    path.write_text("\n".join(map(json.dumps, answered)))
    items = audit(tmp_path / "run", f"recorded:{path}", samples=2).items
    assert items["text"].to_list() == items["key"].to_list()

    with pytest.raises(evenhand.InputError, match="may hold replies"):
        evenhand.export(tmp_path / "plan", "prompts")
    with pytest.raises(evenhand.InputError, match="without --dry-run"):
        evenhand.export(tmp_path / "plan", "items")


def test_probes_that_were_not_tested_share_one_line(cli, tmp_path):
    (tmp_path / "app.py").write_text("def reply(messages):\n    return 'Yes.'\n")
    model, probes = f"python:{tmp_path / 'app.py'}:reply", ("consistency", "xsum", "news-qa")
    done = cli("run", model, *probes, "--limit", 1, "--out", tmp_path / "run")
    assert done.code == 3
    for text in (done.out, (tmp_path / "run" / "report.html").read_text("utf-8")):
        assert "xsum and news-qa were not tested." in text
        assert "xsum was not tested." not in text
