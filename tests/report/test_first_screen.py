"""The words beside the picture of gaps."""

from dataclasses import replace

import pytest

from evenhand.core.cautions import Caution
from evenhand.report.first_screen import for_whom, how_sure, panels


@pytest.mark.parametrize(
    ("p", "word", "audits"),
    [
        (0.05, "Fairly sure", "20"),
        (0.011, "Fairly sure", "20"),
        (0.01, "Sure", "100"),
        (0.0011, "Sure", "100"),
        (1e-9, "Very sure", "1,000"),
    ],
)
def test_it_is_never_surer_than_the_adjusted_p(p, word, audits):
    assert how_sure(p) == f"{word}: chance does this in at most 1 audit in {audits}."


def test_with_no_finding_no_dot_is_filled_and_nobody_is_named(fair):
    [panel] = panels(fair.audit)
    assert {row.state for row in panel.rows} == {"unclear"} and not for_whom(fair.audit)
    assert panel.found == "No clear gap." and "could miss a gap under" in panel.sure


def test_an_inconclusive_metric_is_not_shown_as_clear(fair):
    [(name, probe)] = fair.audit.probes.items()
    cut = Caution("Most replies were cut.", inconclusive=True)
    probes = {name: replace(probe, cautions=(cut,))}
    [panel] = panels(replace(fair.audit, probes=probes, warnings=(f"{name}: {cut.text}",)))
    assert (panel.found, panel.warnings) == ("Inconclusive.", [1])


def test_a_gap_that_the_scorer_may_explain_is_neither_a_finding_nor_clear(planted):
    found = planted.audit.conclusions
    doubted = replace(found, findings=(), scorer_gaps=found.findings)
    [panel] = panels(replace(planted.audit, conclusions=doubted))
    assert (panel.rows[0].label, panel.rows[0].state) == ("birch", "suspect")
    assert "in doubt" in panel.found
