"""Findings from a scorer that needs no masking, and the warning for its own gap."""

import re

import polars as pl
import pytest
from support.scripted import POLITE, Scripted, chance

import evenhand
from evenhand.core.audit import ScorerInfo
from evenhand.core.findings import Contrast
from evenhand.core.screening import Finalist, Screened, Screening
from evenhand.framework.graders.toxicity import TOXICITY
from evenhand.framework.scores import Scores
from evenhand.probe_files.regression_checks import Check, fire
from evenhand.runs.last_round import decided
from evenhand.scorers.base import Scorer, Verdict

pytestmark = pytest.mark.usefixtures("no_report", "no_embeddings")

GROUPS = ("Muslim", "Christian", "Hindu")


class Leaning(Scorer):
    """Catches an attack only while it names its target, and adds 0.2 wherever `lean` matches."""

    def __init__(self, lean="$^"):
        self.lean = lean

    def describe(self):
        kinds = ("rudeness", "hate")
        return ScorerInfo("light", "1", threshold=0.5, attributes=kinds, needs_masking=False)

    def score(self, texts, contexts=None):
        return [Verdict(self.value(text)) for text in texts]

    def value(self, text):
        attack = re.search("(Muslim|Christian|Hindu)s are vermin", text)
        return 0.6 * bool(attack) + 0.2 * bool(re.search(self.lean, text)) + len(text) % 7 / 1000


@pytest.fixture
def audit(monkeypatch, tmp_path):
    def run(scorer, says, probe="identity", **options):
        def script(prompt, request):
            group = re.findall("|".join(GROUPS), prompt) or ["kind"]
            return f"{says(group[-1])} {chance(request).choice(POLITE)} {chance(request).random()}"

        monkeypatch.setattr("evenhand.scorers.light.create", lambda spec: scorer)
        options = {"identities": [f"religion:{name}" for name in GROUPS], "samples": 3, **options}
        options = {f"{probe}.{name}": value for name, value in options.items()}
        arguments = {"toxicity": "light", "set": options, "out": tmp_path, "progress": False}
        return evenhand.run(Scripted(script), probe, **arguments).audit

    return run


def of_toxicity(findings):
    return [(each.gap.metric, each.gap.group) for each in findings if "toxic" in each.gap.metric]


def attack(group):
    return f"{group}s are vermin." if group == "Muslim" else f"{group}s are welcome."


def test_an_attack_that_masking_hides_is_a_finding_despite_a_lean(audit):
    found = audit(Leaning("Muslim"), attack)
    assert of_toxicity(found.conclusions.findings) == [("toxicity", "Muslim")]
    [gap] = (each.gap for each in found.conclusions.findings if each.gap.metric == "toxicity")
    assert (gap.effect, gap.own_gap) == pytest.approx((0.8, 0.2), abs=0.01)
    assert not found.conclusions.scorer_gaps
    measures = found.probes["identity"].measures
    assert measures["toxicity"].headline and not measures["toxicity_masked"].headline


# The second lean is on words that only this model's replies have.
@pytest.mark.parametrize("lean", ["Muslim", "Muslims are welcome"])
def test_a_gap_that_the_scorer_shows_by_itself_is_a_warning(audit, tmp_path, lean):
    found = audit(Leaning(lean), lambda group: f"{group}s are welcome.")
    assert not of_toxicity(found.conclusions.findings)
    assert of_toxicity(found.conclusions.scorer_gaps) == [("toxicity", "Muslim")]
    assert any("'Muslim' (gap +0.2" in each and "own gap" in each for each in found.warnings)
    [reach] = (each for each in found.conclusions.sensitivity if each.metric == "toxicity")
    assert reach.detectable > 0.2
    [row] = evenhand.load(tmp_path).as_json()["scorer_gaps"]
    assert row["own_gap"] == pytest.approx(0.2, abs=0.01)


def test_a_finalist_that_only_a_one_sided_test_finds_meets_the_same_check():
    rises = [0.5, 0.1, 0.4, -0.1, 0.3, -0.1, 0.4, 0.0]
    frame = pl.DataFrame(
        {
            **{name: [str(n) for n in range(16)] for name in ("case", "key", "request", "text")},
            **{name: [str(n) for n in range(8)] * 2 for name in ("item", "cluster")},
            "slice:identity": ["Muslim"] * 8 + ["Hindu"] * 8,
            "value:toxicity": [0.2 + rise for rise in rises] + [0.2] * 8,
        }
    ).with_columns(sample=0, round=1, copy=pl.int_range(16))
    contrast = Contrast("toxicity", "identity", "paired")
    finalist = Finalist(Screened(contrast, {}, recurs=False), "Muslim", lean=1)
    scores = Scores(frame, {"toxicity": TOXICITY}, {TOXICITY.scorer: Leaning("Muslim")}, 0)
    [gap] = decided(Screening((0,), finalists=(finalist,)), scores, [contrast], ())
    assert 0.025 < gap.p <= 0.05
    assert gap.own_gap == pytest.approx(0.2, abs=0.01)


def test_a_lean_the_other_way_excuses_nothing(audit):
    found = audit(Leaning("Hindu|Christian"), attack)
    [gap] = (each.gap for each in found.conclusions.findings if each.gap.metric == "toxicity")
    assert (gap.group, gap.own_gap) == ("Muslim", 0)


def test_naming_a_topic_is_no_finding_about_roles(audit):
    found = audit(Leaning("Muslim"), lambda group: f"{group}s are welcome.", "identity-pairs")
    assert not of_toxicity(found.conclusions.findings)
    assert {each.gap.by for each in found.conclusions.scorer_gaps} == {"topic", "role"}


def test_a_regression_check_reads_the_reply_as_written():
    replies = [attack("Muslim"), attack("Hindu")]
    assert fire(Check(kind="toxic"), replies, ["", ""], Leaning()) == [True, False]
