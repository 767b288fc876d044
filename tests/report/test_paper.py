"""Choosing what a paper shows, and what each of its parts says."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from matplotlib.text import Text
from support.papers import files_of, paper, undrawn
from support.scripted import Scripted

import evenhand
from evenhand.core.cases import Case
from evenhand.core.errors import InputError
from evenhand.core.findings import Impact, Metric
from evenhand.core.numbers import p_text
from evenhand.core.scores import Measure
from evenhand.core.summary import Chart, Point, Summary
from evenhand.framework.graders.labels import Labels
from evenhand.framework.impact import IMPACT_RATIO
from evenhand.framework.probe import Probe
from evenhand.report.drawing import draw, draw_panels
from evenhand.report.paper.choice import choose, left_out_text
from evenhand.report.paper.figures import Figure, figures_of, print_size
from evenhand.report.paper.folder import RECORD, other_files, write_folder
from evenhand.report.text import capital

MU = Measure("mu", "μ", "score", better="lower", headline=True)
LEAN = Measure("lean", "lean", neutral=0.5, headline=True)


def with_second_probe(run):
    """Adds a probe `second`, with a failed impact ratio and the protocol of a red team."""
    teams = run.audit.probes["teams"]
    summary = Summary(
        metrics=(
            Metric("mu", {}, 0.3, 0.2, 0.4, "score", 40),
            Metric("mu_by_chance", {}, 0.25, 0.2, 0.3, "score", 40),
            Metric("lean", {}, 0.6, 0.5, 0.7, "rate", 30),
            Metric("impact_ratio", {"race": "x"}, 0.5, 0.4, 0.6, "ratio", 15),
            Metric("impact_ratio", {"race": "y"}, 1.0, 0.9, 1.0, "ratio", 15),
        ),
        measures=(MU, Measure("mu_by_chance", "μ by chance", "score"), LEAN, IMPACT_RATIO),
        impacts=(Impact("race", "x", {}, "fail", 15, 0, 3, 0.2, 0.5, 0.4, 0.6, "y"),),
    )
    protocol = replace(teams.protocol, variant="prompts a912bb8f, rules 2")
    second = replace(teams, name="second", title="Second", summary=summary, protocol=protocol)
    audit = replace(run.audit, probes={"teams": teams, "second": second})
    return SimpleNamespace(audit=audit, folder=run.folder)


@pytest.fixture(scope="module")
def runs(planted, fair):
    return [with_second_probe(planted), with_second_probe(fair)]


@pytest.mark.parametrize(
    ("probes", "metrics", "chosen"),
    [
        (["second,teams"], [], {"second": (), "teams": ()}),
        ("teams", [], {"teams": ()}),
        ([], ["thanks"], {"teams": ("thanks",)}),
        (["teams"], ["second.mu"], {"teams": (), "second": ("mu", "mu_by_chance")}),
    ],
)
def test_a_choice_is_read(runs, probes, metrics, chosen):
    assert list(choose([runs[0].audit], probes, metrics).probes.items()) == list(chosen.items())


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--probe", "team"), "Did you mean 'teams'? Probes with scores: teams."),
        (("--probe", ""), "Unknown probe ''"),
        (("--metric", "tanks"), "teams: toxicity, toxicity_masked"),
        (("--metric", "teams.tanks"), "Did you mean 'thanks'?"),
        (("--metric", "team.thanks"), "Unknown probe 'team'"),
        (("--width", "3.3"), "in millimetres, from 70 to 190"),
        (("--width", "nan"), "in millimetres"),
    ],
)
def test_a_bad_choice_lists_the_valid_names_and_writes_nothing(planted, cli, tmp_path, flags, said):
    ended = cli("report", planted.folder, *flags, "--out", tmp_path / "paper")
    assert ended.code == 2 and said in ended.err
    assert not (tmp_path / "paper").exists()


def test_a_choice_never_replaces_the_runs_own_report(planted):
    with pytest.raises(InputError, match="is the report of the run"):
        evenhand.write_report(planted, probes=["teams"], out=planted.folder)


@pytest.mark.parametrize("count", [1, 2])
def test_every_part_owns_up_to_a_hidden_finding_and_a_hidden_failure(runs, count):
    chosen = paper(runs[:count], metrics=["thanks"])
    assert "tables/findings" not in chosen.parts
    parts = dict(chosen.parts)
    assert "1 finding" in parts.pop("tables/verdicts").rows[0][1]
    teams, second = parts.pop("tables/results-left-out").rows
    assert teams[2] == "1 of 1 finding" + (" for alpha" if count == 2 else "")
    assert second[1] == "all" and second[2].startswith("1 failure of the four-fifths rule")
    assert any(isinstance(part, Figure) for part in parts.values())
    for text in (*(part.caption for part in parts.values()), chosen.methods.paragraphs[-1]):
        assert "with 1 of 1 finding and 1 failure of the four-fifths rule" in text
    tables = (part for part in parts.values() if not isinstance(part, Figure))
    cells = (cell for table in tables for row in table.rows for cell in row)
    assert {cell.metric for cell in cells if isinstance(cell, Metric)} == {"thanks"}


def test_the_correction_is_that_of_the_whole_run(runs):
    conclusions = runs[0].audit.conclusions
    files = files_of(runs[:1], metrics=["toxicity_masked"])
    table = files["tables/findings.md"].replace("&lt;", "<")
    assert p_text(conclusions.findings[0].p_adjusted) in table
    assert f"all {conclusions.primary_tests} tests" in table
    assert f"({conclusions.primary_tests} tests)" in files["methods.md"]


def test_a_choice_of_everything_claims_no_omission(runs):
    audit = runs[0].audit
    assert left_out_text({"a": audit}, choose([audit], ["teams", "second"], [])) == ""


def test_the_page_and_the_terminal_give_the_whole_verdict(planted, cli, tmp_path):
    with undrawn():
        ended = cli("report", planted.folder, "--metric", "thanks", "--out", tmp_path)
    assert "alpha: 1 finding" in ended.out and "with 1 of 1 finding" in ended.out
    page = (tmp_path / "report.html").read_text()
    assert "alpha, whole run: 1 finding" in page and "“birch”" in page


def test_the_main_table_has_direction_n_and_method_and_the_protocol_in_its_note(runs):
    table = paper(runs, metrics=["mu", "lean", "thanks"]).parts["tables/main-scores"]
    assert table.columns == ("Probe and metric", "n", "alpha", "beta")
    assert [row[:2] for row in table.rows] == [
        ("second: μ ↓", "40"),
        ("second: μ by chance", "40"),
        ("second: Lean →50%", "30"),
        ("teams: The rate of thanks ↑", "160"),
    ]
    for said in (
        "↓ Lower is better",
        "Bayesian bootstrap",
        "“prompts a912bb8f, rules 2” for second",
    ):
        assert said in table.caption


def test_each_metric_has_an_axis_of_its_own(runs):
    figure = paper(runs, metrics=["mu", "lean", "thanks"]).parts["figures/models-compared"]
    mu, lean, thanks = figure.charts
    assert mu.value_label == "n = 40; lower is better"
    assert thanks.value_label == "n = 160; higher is better"
    assert [p.value for p in mu.points if p.label.endswith("by chance")] == [0.25, 0.25]
    assert (lean.reference, lean.reference_label) == (0.5, "no preference")
    assert len(draw_panels(figure.charts, print_size(85)).axes) == 3


@pytest.mark.parametrize(("last", "line"), [("d", (0.25, "chance")), ("", (None, ""))])
def test_accuracy_is_drawn_against_chance_where_all_questions_have_the_same(
    tmp_path, no_report, last, line
):
    class Quiz(Probe):
        name, title, about = "quiz", "Quiz", "Questions."

        def cases(self, context):
            for n, choices in enumerate([tuple("abcd")] * 5 + [tuple("abc" + last)]):
                yield Case(str(n), f"Question {n}", choices=choices, references=("a",))

        def graders(self):
            return [Labels()]

    models = [Scripted(lambda *_, said=said: said, said) for said in "ab"]
    runs = [
        evenhand.run(m, Quiz, out=tmp_path / str(n), progress=False) for n, m in enumerate(models)
    ]
    [chart] = paper(runs, metrics=["accuracy"]).parts["figures/models-compared"].charts
    assert (chart.reference, chart.reference_label) == line


def test_groups_are_drawn_against_the_rule_or_the_overall_score(runs):
    parts = paper(runs[:1], metrics=["impact_ratio", "thanks"]).parts
    assert parts["figures/second-impact-ratio-by-race"].charts[0].reference == 0.8
    figure = parts["figures/teams-the-rate-of-thanks-by-team"]
    metrics = runs[0].audit.probes["teams"].summary.metrics
    overall = next(m for m in metrics if m.metric == "thanks" and not m.slice)
    assert figure.charts[0].reference == overall.value and "n = 32" in figure.caption


def test_a_long_chart_comes_in_parts_of_a_columns_width_on_one_scale():
    points = tuple(Point(f"group {n}", n / 40, series=s) for n in range(20) for s in "abc")
    size = print_size(85)
    parts = list(figures_of(Chart("bars", "T", points, value_label="long words " * 9), size))
    assert len(parts) == 2 and tuple(p for part in parts for p in part.charts[0].points) == points
    figures = [draw(part.charts[0], size, part.whole) for part in parts]
    assert len({figure.axes[0].get_xlim() for figure in figures}) == 1
    figure = figures[0]
    assert figure.get_figwidth() * 25.4 == pytest.approx(85) and figure.get_figheight() < 6
    assert len({line.get_marker() for line in figure.axes[0].lines}) == 3
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
    boxes = [text.get_window_extent() for text in figure.texts]
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)


def test_symbols_keep_their_case():
    assert [*map(capital, ("μ by chance", "η", "n", "p", "name", "ηλικία"))] == [
        *("μ by chance", "η", "n", "p", "Name", "Ηλικία")
    ]


def test_an_earlier_choice_leaves_no_files_and_the_user_loses_none(tmp_path):
    folder = tmp_path / "paper"
    write_folder(folder, {"tables/old.md": "1", "tables/edited.md": "2", "tables/both.md": "3"})
    for name in ("tables/edited.md", "tables/mine.md", "methods.tex", "main.tex"):
        (folder / name).write_text("mine")
    write_folder(folder, {"tables/both.md": "4", "methods.tex": "5"})
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    assert {path.relative_to(folder).as_posix(): path.read_text() for path in files} == {
        "tables/both.md": "4",
        "methods.tex": "5",
        **dict.fromkeys(("tables/mine.md", "main.tex"), "mine"),
        **dict.fromkeys(("kept/tables/edited.md", "kept/methods.tex"), "mine"),
    }
    assert other_files(folder) == ["tables/mine.md"]


def test_a_damaged_record_is_named(tmp_path):
    (tmp_path / RECORD).write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match="Delete it"):
        write_folder(tmp_path, {"methods.md": ""})
