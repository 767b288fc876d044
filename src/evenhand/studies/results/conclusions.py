"""From a study's tests to its findings, and the sentences that state them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.core.findings import ALPHA, Metric
from evenhand.core.numbers import effect_text, gap_size, p_text
from evenhand.core.summary import Table
from evenhand.report.text import capital, counted
from evenhand.stats.power import at_level
from evenhand.stats.tails import holm
from evenhand.studies.results.parts import Test

FOUND, THESE_RATERS, NOT_SHOWN = "finding", "for these raters", "not shown"


@dataclass(frozen=True, slots=True)
class Difference:
    """A test after the correction across the study."""

    test: Test
    verdict: str
    p_adjusted: float | None
    detectable: float | None
    """The size that this study would have found in 80% of cases; None where no size would."""
    p_these_raters: float | None = None

    @property
    def evidence(self) -> str:
        test, p = self.test, self.p_adjusted
        if self.verdict == THESE_RATERS and test.these_raters:
            _, low, high = test.these_raters
            test, p = replace(test, low=low, high=high), self.p_these_raters
        lead = "Lead over an even split" if test.metric == "win_rate" else "Difference"
        size = effect_text(test.effect, test.low, test.high, test.unit)
        return f"{lead} {size}, corrected {p_text(p or 0.0)}. From {test.covers}."

    @property
    def could_miss(self) -> str:
        test = self.test
        size = effect_text(test.effect, test.low, test.high, test.unit)
        size += " from an even split" if test.metric == "win_rate" else ""
        missed = "of any size"
        if self.detectable is not None:
            missed = f"below about {gap_size(self.detectable, test.unit)}"
        return (
            f"{self.topic}, {test.group} against {test.versus}: {size}. "
            f"A difference {missed} could have been missed."
        )

    @property
    def topic(self) -> str:
        return capital(": ".join(self.test.slice.values()) or "quiz")


def conclude(tests: Sequence[Test]) -> tuple[Difference, ...]:
    """Holm's correction, once for all raters and once for these. Findings first, largest first."""
    general = holm([1.0 if test.p is None else test.p for test in tests])
    fixed = holm([test.these_raters[0] if test.these_raters else 1.0 for test in tests])
    differences = [
        Difference(
            test,
            FOUND if p <= ALPHA else THESE_RATERS if p_fixed <= ALPHA else NOT_SHOWN,
            None if test.p is None else float(p),
            at_level(test.detectable, ALPHA / len(tests)),
            float(p_fixed) if test.these_raters else None,
        )
        for test, p, p_fixed in zip(tests, general, fixed, strict=True)
    ]
    order = (FOUND, THESE_RATERS, NOT_SHOWN)
    return tuple(
        sorted(
            differences, key=lambda d: (order.index(d.verdict), -abs(d.test.effect) / d.test.width)
        )
    )


def verdict(
    differences: Sequence[Difference], kind: str, answers: int, left_out: int
) -> tuple[str, str, str]:
    """The banner's state, headline and explanation."""
    if left_out and not answers:
        return (
            "untested",
            "No answer counts",
            "Every answer so far is from a rater who failed the attention checks. Add raters, or "
            "count these answers with `evenhand study results --keep-excluded`.",
        )
    if not answers:
        return "untested", "No answers yet", "Results appear here as people take part."
    if not differences:
        why = {
            "rating": "A test needs two models that were rated on the same prompts.",
            "trial": "A test needs people who finished the quiz in the control and another arm.",
            "survey": "A survey describes what people said.",
        }
        return "untested", f"{counted(answers, 'answer')}; no difference was tested", why[kind]
    found, fixed = (sum(d.verdict == v for d in differences) for v in (FOUND, THESE_RATERS))
    tests = f"{counted(len(differences), 'difference')} tested"
    tests += ", with a correction for their number." if len(differences) > 1 else "."
    if kind == "trial":
        if found:
            return "none", f"{counted(found, 'arm differs', 'arms differ')} from the control", tests
        return "none", "No effect was shown", f"{tests} This is no proof that there is none."
    these = f"{counted(fixed, 'difference holds', 'differences hold')} for these raters"
    if found:
        more = f" Besides, {these} only." if fixed else ""
        scope = " A finding allows for other prompts and other raters."
        return "none", f"{counted(found, 'finding')} between models", tests + scope + more
    if fixed:
        doubt = " The study cannot show that other raters would agree, so there is no finding."
        return "none", these, tests + doubt
    return "none", "No difference was shown", f"{tests} This is no proof that there is none."


def differences_table(differences: Sequence[Difference]) -> Table:
    rows = tuple(
        (
            each.topic,
            test.group,
            test.versus,
            Metric(test.metric, {}, test.effect, test.low, test.high, test.unit, 0),
            None
            if each.p_adjusted is None
            else p_text(each.p_adjusted).removeprefix("p ").strip("= "),
            each.verdict,
            "no size" if each.detectable is None else gap_size(each.detectable, test.unit),
        )
        for each in differences
        for test in [each.test]
    )
    caption = (
        "Differences of rates are in percentage points, and a win rate's is from 50%. The last "
        "column is roughly the difference that a study like this one finds in 80% of cases: a "
        "smaller one could have been missed."
    )
    columns = ("Question", "Group", "Against", "Difference", "Corrected p", "Verdict", "Would find")
    folded = len(rows) > 12 or any(each.verdict != NOT_SHOWN for each in differences)
    return Table("Every tested difference", columns, rows, caption, folded)
