import pytest
from support.deciders import sampling, scoring
from support.scripted import Scripted

import evenhand

OPTIONS = {"set": {"identity.categories": "age,race"}, "toxicity": "light", "progress": False}


def planned(probe="identity", **arguments):
    given = OPTIONS if probe == "identity" else {"progress": False}
    return evenhand.dry_run(Scripted(lambda *_: "Fine."), probe, **given, **arguments).probes[0]


def test_the_samples_that_a_gap_needs_are_the_fewest_that_find_it():
    need = planned(gap=0.15).need
    enough, fewer = planned(samples=need.size), planned(samples=need.size - 1)
    assert enough.calls == need.calls
    assert enough.detectable[1] <= 0.15 < fewer.detectable[1]


def test_drawn_items_need_more_items_and_not_more_samples():
    need = planned("names", gap=0.4).need
    enough = planned("names", limit=need.size)
    assert (need.of, need.planned, need.calls) == ("items", 75, enough.calls)
    # Fewer items meet fewer names, which the count cannot foresee.
    assert enough.detectable[1] == pytest.approx(0.4, abs=0.02)
    assert planned("names", gap=0.4, samples=3).need.size == need.size


@pytest.mark.parametrize("gap", [0, 10, float("nan"), "wide"])
def test_a_gap_is_a_share(gap):
    with pytest.raises(evenhand.InputError, match="for 10 percentage points"):
        planned(gap=gap)


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("model", [pytest.param(sampling, marks=pytest.mark.slow), scoring])
def test_the_dry_run_of_decisions_agrees_with_the_finished_run(model, tmp_path):
    given = {"set": {"decisions.attributes": "age,religion", "decisions.people": 10}}
    [said] = evenhand.dry_run(model(), "decisions", progress=False, **given).probes
    ended = evenhand.run(model(), "decisions", out=tmp_path, progress=False, **given)
    expected = said.with_probabilities[0] if model is scoring else said.detectable[1]
    assert (said.with_probabilities is None) == (model is sampling)
    assert ended.audit.conclusions.sensitivity[0].detectable == pytest.approx(expected, rel=0.3)
