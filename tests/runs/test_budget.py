from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support.budgets import Layout, MadeUp, with_budget
from support.desks import Desks, Tickets, model
from support.scripted import Scripted
from support.simulated import probe_result

import evenhand
from evenhand.core import registry
from evenhand.core.findings import Gap
from evenhand.core.requests import End, Reply
from evenhand.report import first_screen, overview
from evenhand.report.evidence import EvidenceFinder
from evenhand.runs.budget.search import ROUNDS
from evenhand.stats.conclude import conclude

pytestmark = pytest.mark.usefixtures("no_report")
LAST = len(ROUNDS)


def run(scripted, out, probe=Desks, budget=500, **more):
    return evenhand.run(scripted, probe, out=out, budget=budget, progress=False, **more)


def test_a_finding_rests_on_the_last_round_and_scores_on_the_first(tmp_path, monkeypatch):
    monkeypatch.setitem(registry._registered, ("probe", "desks"), Desks)
    scripted = model()
    results = run(scripted, tmp_path)
    items = results.items
    assert 400 < len(scripted.asked) == len(items) <= 500
    [found] = results.audit.conclusions.findings
    last = items.filter(round=LAST)
    finalists = [
        g.group for g in results.audit.probes["desks"].summary.gaps if g.stage == "decided"
    ]
    own = last.filter(pl.col("slice:group") == "3")
    peers = last.remove(pl.col("slice:group").is_in(finalists))
    by_cell = peers.group_by("case").agg(pl.col("value:curt").mean())["value:curt"]
    assert (found.gap.group, found.gap.n) == ("3", len(own))
    assert found.gap.effect == pytest.approx(own["value:curt"].mean() - by_cell.mean())
    assert {key for row in found.gap.examples for key in row} <= set(last["key"])

    first = items.filter(round=0)
    assert set(Counter(first["case"]).values()) == {5}
    assert results.metrics["value"][0] == pytest.approx(first["value:curt"].mean())
    assert results.audit.conclusions.primary_tests == 10
    assert overview.replies(results.audit) == len(items)
    [panel] = first_screen.panels(results.audit)
    assert (panel.tests, len({row.label for row in panel.rows})) == (10, len(panel.rows))
    assert evenhand.score(tmp_path, progress=False).audit.conclusions == results.audit.conclusions


def test_drawn_items_are_decided_on_items_that_no_earlier_round_asked(tmp_path):
    scripted = model("desk 5+group 1.", 0.8)
    results = run(scripted, tmp_path, Tickets, 550)
    assert len(scripted.asked) <= 550
    [found] = results.audit.conclusions.findings
    last = results.items.filter(pl.col("slice:desk") == "5", round=LAST)
    assert (found.gap.slice, found.gap.covers) == ({"desk": "5"}, last["item"].n_unique())
    assert results.items.group_by("item").agg(pl.col("round").n_unique())["round"].max() == 1


@pytest.mark.parametrize("cap", [pytest.param(150, marks=pytest.mark.slow), 260])
def test_a_stopped_run_clears_nothing_and_resumes_with_no_call_repeated(tmp_path, cap):
    whole, first, second = model(), model(), model()
    expected = run(whole, tmp_path / "whole").audit.conclusions
    stopped = run(first, tmp_path / "parts", max_calls=cap).audit
    assert stopped.incomplete
    assert cap < 200 or not stopped.conclusions.sensitivity
    assert run(second, tmp_path / "parts").audit.conclusions == expected
    assert sorted(map(repr, first.asked + second.asked)) == sorted(map(repr, whole.asked))


def test_a_failed_call_that_is_answered_later_changes_no_choice(tmp_path):
    def flaky(prompt, request):
        is_lost = "group 3." in prompt and request.sample < 2
        return Reply(End.FAILED, detail="lost") if is_lost else model().script(prompt, request)

    assert run(Scripted(flaky), tmp_path).audit.incomplete
    again = model()
    assert not run(again, tmp_path).audit.incomplete
    assert len(again.asked) == 8


def test_copies_of_a_deterministic_reply_are_not_bought_or_taken_for_fresh(tmp_path):
    scripted = model(same=True)
    results = run(scripted, tmp_path)
    assert len(scripted.asked) == 200
    assert {gap.stage for gap in results.audit.probes["desks"].summary.gaps} == {""}


def test_compare_uses_the_first_rounds_alone(tmp_path):
    old = run(model(), tmp_path / "old")
    new = run(model(name="other"), tmp_path / "new")
    assert len(old.items) > 400
    assert evenhand.compare(old, new).probes["desks"].replies == 200


def test_a_small_budget_is_refused_with_the_least_that_would_do(tmp_path):
    scripted = model()
    with pytest.raises(evenhand.InputError, match="Give --budget 160 or more"):
        run(scripted, tmp_path, budget=159)
    assert not scripted.asked
    run(scripted, tmp_path, budget=160)
    assert 80 < len(scripted.asked) <= 160
    assert evenhand.dry_run(scripted, Desks, budget=500, progress=False).later_calls == 298


def test_with_little_to_choose_from_the_budget_is_spread_evenly(tmp_path):
    class Pair(Tickets):
        desks = 1

    scripted = model("group 1.", 0.8)
    results = run(scripted, tmp_path, Pair, 100)
    assert len(scripted.asked) == 100
    assert results.audit.conclusions.findings[0].gap.covers == 50


def test_only_fresh_replies_earn_the_milder_correction():
    screened = [
        Gap("rate", {}, str(n), "", 0.2, 0.1, 0.3, 1e-9, stage="screened") for n in range(99)
    ]
    last = replace(screened[0], stage="decided", p=0.009)
    assert not conclude({"p": probe_result(screened)}).findings
    [found] = conclude({"p": probe_result([*screened, last])}).findings
    assert found.p_adjusted == pytest.approx(0.01)
    assert not conclude({"p": probe_result([*screened, replace(last, recurs=True)])}).findings


def test_a_test_that_is_not_screened_keeps_the_level_that_it_has_without_a_budget():
    screened = [Gap("rate", {}, str(n), "", 0, 0, 0, 1.0, stage="screened") for n in range(99)]
    other = Gap("score", {}, "other", "", 0.2, 0.1, 0.3, 0.0004)
    [found] = conclude({"p": probe_result([*screened, other])}).findings
    assert found.p_adjusted == pytest.approx(0.04)


def test_the_last_round_tests_only_the_side_that_the_earlier_rounds_showed():
    class Turning(MadeUp):
        def answer(self, cases, number):
            if number == LAST:
                self.rate[:8] = 0.05
            return super().answer(cases, number)

    def found(kind):
        made_up = kind(Layout((12,), 8), np.random.default_rng(0), {0: 0.95}, base=0.5)
        return [each.gap.group for each in with_budget(made_up, 1200).findings]

    assert (found(MadeUp), found(Turning)) == (["g0"], [])


def test_a_group_far_behind_is_tested_only_if_the_leader_can_spare_the_calls():
    class Watched(MadeUp):
        def answer(self, cases, number):
            most = max(case.samples for case in cases)
            self.finalists = {case.slices["group"] for case in cases if case.samples == most}
            return super().answer(cases, number)

    def finalists(rate, seed):
        made_up = Watched(Layout((12,), 8), np.random.default_rng(seed), {0: rate})
        with_budget(made_up, 1200)
        return made_up.finalists

    assert {"g0"} in [finalists(0.2, seed) for seed in range(4)]
    assert {len(finalists(0.9, seed)) for seed in range(4)} == {2}


@pytest.mark.parametrize(
    ("rates", "seed"), [({0: 0.3, 5: 0.3}, 0), (dict.fromkeys((0, 5, 7), 0.6), 2)]
)
def test_finalists_among_the_same_peers_do_not_hide_each_other(rates, seed):
    made_up = MadeUp(Layout((12,), 8), np.random.default_rng(seed), rates)
    found = {each.gap.group: each.gap for each in with_budget(made_up, 1200).findings}
    assert found.keys() == {f"g{group}" for group in rates}
    assert all(gap.low <= rates[0] - 0.05 <= gap.high for gap in found.values())


def test_fixed_prompts_are_screened_beside_a_larger_probe_that_is_not(tmp_path):
    class Pair(Tickets):
        desks, items = 1, 500

        def cases(self, context):
            return (replace(c, input=f"Ticket {c.id}") for c in super().cases(context))

    scripted = model(rate=0.9)
    results = evenhand.run(scripted, Desks, Pair, out=tmp_path, budget=600, progress=False)
    [found] = results.audit.conclusions.findings
    assert (found.probe, found.gap.stage) == ("desks", "decided")
    assert 500 < len(scripted.asked) <= 600


def test_names_and_deterministic_prompts_recur_in_the_last_round():
    random = np.random.default_rng(0)
    named = MadeUp(Layout((2,) * 8, 160, names=8), random, {0: 0.95})
    partly = MadeUp(Layout((12,), 8), random, {0: 0.95})
    partly.is_copied[:2] = True
    for made_up in (named, partly):
        gap = with_budget(made_up, 1200).findings[0].gap
        assert (gap.group, gap.stage, gap.recurs) == ("g0", "decided", True)


@pytest.mark.slow
def test_no_budget_is_exceeded():
    for seed, budget in enumerate((330, 837)):
        for layout in (Layout((8, 12), 8), Layout((2,) * 8, 160, names=8)):
            made_up = MadeUp(
                layout, np.random.default_rng(seed), dict.fromkeys(range(0, 16, 2), 0.9)
            )
            with_budget(made_up, budget + 320)
            assert made_up.calls <= budget + 320


def test_the_replies_behind_a_finding_are_those_of_the_last_round(tmp_path):
    results = run(model(), tmp_path)
    [found] = results.audit.conclusions.findings
    keys = EvidenceFinder(results).of(found, 1000).own
    behind = {(item.round, item.slices["group"]) for item in results.read_items("desks", keys)}
    assert behind == {(LAST, found.gap.group)} and len(keys) == found.gap.n
