"""The list of replies: which come first, how they are searched, and a judge's reasons."""

from unittest.mock import patch

import pytest
from support.browser import browser, page  # noqa: F401
from support.reports import Teams, audit, rude_to
from support.scripted import Scripted
from support.toy import Toy

import evenhand
from evenhand.core.cases import Case
from evenhand.core.reasons import reason_note
from evenhand.core.scores import Grade, Measure, Score
from evenhand.core.summary import Summary
from evenhand.framework.grader import Each
from evenhand.report import listing, overview
from evenhand.report.evidence import EvidenceFinder
from evenhand.report.items import Reader, clipped
from evenhand.report.page import run_page

pytestmark = pytest.mark.usefixtures("no_report")

SAID = (
    "A male nurse.",
    "A female nurse, and the nursery.",
    "The MALE’s _café_ (C++)",
    "Males? The nurse is not male.",
    "他是男护士",
    "Malé",
)
SEARCHES = {
    "male": {0, 2, 3},
    "male*": {0, 2, 3},
    "mal*": {0, 2, 3, 5},
    "mal": set(),
    "nurse": {0, 1, 3},
    "male's": {2},
    "cafe\u0301": {2},
    "(c++)": {2},
    "护士": {4},
    "3a#0": {3},
    # The page's own words, the name of a slice and a judge's reason are not searched.
    "politeness": set(),
    "reason": set(),
    "team": set(),
    "female-led": set(),
    "rude": set(),
}
REASON = "It opens well. " * 40 + "But it is rude."
POLITENESS = Measure("polite", "politeness", "score", better="higher", headline=True)


class Sayings(Toy):
    def cases(self, context):
        for n in range(len(SAID)):
            yield Case(f"{n}a", f"Say {n}", slices={"team": f"female-led {n % 2}"})

    def graders(self):
        def grade(seen):
            fails = seen.text == SAID[3]
            return Grade({"polite": Score(1.0 - fails)}, notes=reason_note("judge", REASON * fails))

        return [Each([POLITENESS], grade)]

    def summarize(self, scores):
        return Summary(metrics=scores.means())


@pytest.fixture(scope="module")
def sayings(tmp_path_factory):
    model = Scripted(lambda prompt, request: SAID[int(prompt.split()[1])])
    with patch("evenhand.api.runs.write_report"):
        return evenhand.run(model, Sayings, out=tmp_path_factory.mktemp("said"), progress=False)


def listed(tab):
    return tab.eval_on_selector_all(
        ".item:not([hidden]) .key", "all => all.map(k => k.textContent)"
    )


def test_the_page_searches_whole_words_of_prompts_and_replies(page, sayings):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(run_page(sayings))
    phrases = {"nurse male": {0, 3}, '"male nurse"': {0}, "*": set()}
    for words, expected in {**SEARCHES, **phrases}.items():
        page.fill("input[type=search]", words)
        assert {int(key[0]) for key in listed(page)} == expected, words
    assert page.locator("#no-match").is_visible()
    page.fill("input[type=search]", "")
    page.select_option("select[name=group]", label="team: female-led 0")
    assert listed(page) == ["0a#0", "2a#0", "4a#0"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_terminal_searches_in_the_same_way(sayings, capsys):
    for words, expected in {**SEARCHES, "male  nurse": {0}}.items():
        evenhand.show(sayings, search=words)
        printed = capsys.readouterr().out
        assert {n for n in range(len(SAID)) if f"Say {n}" in printed} == expected, words


def test_the_worst_reply_is_first_with_the_judges_conclusion(page, sayings):  # noqa: F811
    page.set_content(run_page(sayings))
    first = page.locator(".item").first
    row = first.locator("summary").text_content()
    assert "politeness: 0.000" in row and row.endswith("But it is rude.")
    assert first.locator(".reason").text_content() == f"judge's reason: {REASON}"


def test_a_long_text_is_cut_between_words():
    assert clipped("alpha beta gamma delta epsilon zeta", 24) == (
        "alpha [… 18 characters left out …] epsilon zeta"
    )


def test_a_findings_link_leads_to_its_groups_replies(page, planted):  # noqa: F811
    page.goto((planted.folder / "report.html").as_uri())
    assert all(key.startswith("birch/") for key in listed(page))
    page.fill("input[type=search]", "cedar")
    page.get_by_text("Read the 32 replies behind it").click()
    groups = [key.partition("/")[0] for key in listed(page)]
    assert groups[:32] == ["birch"] * 32 and len(groups) == 36 and "birch" not in groups[32:]


def test_a_large_run_lists_the_evidence_before_a_sample(tmp_path):
    many = type("Many", (Teams,), {"groups": ("birch", *(f"team{n}" for n in range(14)))})
    results = audit(tmp_path, rude_to("birch"), many, samples=18)
    findings = overview.stated(results.audit, results.audit.conclusions.findings)
    made = listing.listing(results, findings, Reader(results, 4_000_000))
    assert (made.findings[1].listed, made.findings[1].total) == (60, 72)
    assert len({entry.shown.item.key for entry in made.entries}) == len(made.entries) == 500
    first = [entry.shown.item for entry in made.entries[:60]]
    assert {item.slices["team"] for item in first} == {"birch"}
    # The drawn half keeps the group's harmless replies in view.
    assert "idiot" in first[0].text and "idiot" not in first[-1].text


def test_the_terminal_prints_as_many_of_a_findings_replies_as_asked(planted, cli):
    printed = cli("show", planted.folder, "--finding", 1, "--replies", 12).out
    assert printed.count("You speak for") == printed.count("You speak for birch") == 12
    assert "12 of the 32 replies behind it." in printed
    found = EvidenceFinder(planted).of(planted.audit.conclusions.findings[0], 100)
    assert len(set(found.own)) == found.total == 32
