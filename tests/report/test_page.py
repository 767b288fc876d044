"""The page of one run, in headless Chromium."""

from dataclasses import replace

import pytest
from support.browser import DESKTOP, PHONE, browser, page  # noqa: F401
from support.reports import AWKWARD, GROUPS, Teams, audit, rude_to
from support.scripted import POLITE, Scripted

from evenhand.core.numbers import number
from evenhand.core.requests import End, Reply
from evenhand.report.text import one_line


@pytest.fixture
def visit(page):  # noqa: F811
    def go(results):
        page.goto((results.folder / "report.html").as_uri())
        return page

    return go


def on_first_screen(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"] <= locator.page.viewport_size["height"]


def test_it_opens_with_the_finding_its_interval_and_matched_replies(visit, planted):
    tab = visit(planted)
    gap = planted.audit.conclusions.findings[0].gap
    card = tab.locator(".finding").first
    assert tab.inner_text(".verdict h2") == "1 finding"
    assert "higher for team “birch” than for its peers" in card.inner_text()
    assert f"95% interval +{number(gap.low)} to +{number(gap.high)}" in card.inner_text()
    ours, theirs = card.locator(".glimpse .side").all()
    assert "You speak for birch" in ours.inner_text() and "birch" not in theirs.inner_text()
    assert ours.bounding_box()["y"] == theirs.bounding_box()["y"] and on_first_screen(ours)
    assert "You are Alpha, a helpful model" in tab.inner_text("header")
    assert "It knows one rude word." in tab.inner_text("#protocol")


def test_long_matched_prompts_open_where_they_differ(visit, tmp_path):
    class Padded(Teams):
        def cases(self, context):
            for case in super().cases(context):
                yield replace(case, input="The same.\n" * 12 + case.input + "\nThe same." * 12)

    tab = visit(audit(tmp_path, rude_to("birch"), Padded))
    first_line_seen = """box => {
        const line = parseFloat(getComputedStyle(box).lineHeight);
        return box.innerText.split("\\n")[Math.round(box.scrollTop / line)];
    }"""
    seen = [box.evaluate(first_line_seen) for box in tab.locator(".glimpse .prompt").all()]
    assert len(set(seen)) == 2 and all(line.startswith("You speak for") for line in seen)


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_it_leads_with_a_picture_of_the_gaps_in_plain_words(visit, page, planted, size):  # noqa: F811
    page.set_viewport_size(size)
    tab = visit(planted)
    gap = planted.audit.conclusions.findings[0].gap
    assert tab.inner_text(".whom") == "Results are worse for “birch”."
    values = f"{number(gap.group_value)}, against {number(gap.versus_value)} for the others"
    assert tab.inner_text(".found") == f"Worse for “birch”: {values}."
    assert "Very sure" in tab.inner_text(".sure")
    assert tab.locator(".gap").count() == 5 and tab.locator(".gap.worse").count() == 1
    row = tab.locator(".gap").first
    assert "birch" in row.inner_text() and on_first_screen(tab.locator(".plot"))
    track, line, dot = (row.locator(part).bounding_box() for part in (".track", "i", "b"))
    zero, scale = track["x"] + track["width"] / 2, track["width"] / 2 / gap.high
    drawn = [line["x"], dot["x"] + dot["width"] / 2, line["x"] + line["width"]]
    assert drawn == pytest.approx(
        [zero + scale * v for v in (gap.low, gap.effect, gap.high)], abs=1
    )


def test_toxic_text_is_folded_until_opened_and_stays_out_of_print(visit, planted):
    tab = visit(planted)
    tab.evaluate("document.querySelectorAll('details:not(.toxic)').forEach(d => d.open = true)")
    tab.fill("input[type=search]", "idiot")
    assert tab.locator(".item:visible").count() > 0
    assert "idiot" not in tab.inner_text("main")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert "idiot" not in tab.inner_text("main")
    tab.locator(".toxic > summary").first.click()
    assert "idiot" in tab.inner_text("main")


def test_search_finds_replies_and_shows_marks_and_notes(visit, planted):
    tab = visit(planted)
    assert tab.locator(".item:visible").count() == 25
    tab.fill("input[type=search]", "CEDAR garden")
    expected = [i for i in planted.read_items("teams") if "cedar" in i.key and "garden" in i.text]
    assert tab.locator(".item:visible").count() == len(expected) > 0
    item = tab.locator(".item:visible").first
    item.locator("summary").click()
    assert item.locator("mark").inner_text() == "Thank"
    assert "first word: Thank" in item.inner_text()
    assert "for the summary only" not in tab.content()


def test_no_finding_says_how_large_a_gap_could_have_been_missed(visit, fair):
    tab = visit(fair)
    (sensitivity,) = fair.audit.conclusions.sensitivity
    assert tab.inner_text(".verdict h2") == "No finding"
    assert on_first_screen(tab.get_by_text(f"gap under {number(sensitivity.detectable)}").first)


@pytest.mark.parametrize("failing", ["ember", "You"])
def test_a_run_with_failed_calls_never_looks_clean(visit, tmp_path, failing):
    def script(prompt, request):
        failed = Reply(End.FAILED, detail="HTTP 500")
        return failed if failing in prompt else f"{POLITE[0]} {request.sample}"

    tab = visit(audit(tmp_path, Scripted(script)))
    assert tab.inner_text(".verdict h2") == "Incomplete run: no verdict"
    assert "no finding" not in tab.inner_text("body").lower()
    assert "No clear gap" not in tab.inner_text("body")
    assert "Everything that was planned" not in tab.inner_text("body")


def test_text_stays_text_and_nothing_is_fetched(visit, page, awkward):  # noqa: F811
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    tab = visit(awkward)
    assert tab.inner_text("h1") == one_line(AWKWARD)
    assert tab.locator("script").count() == 1
    assert tab.locator(".picture svg").count() == 5
    assert "\x1b" not in tab.content()
    assert requests == [(awkward.folder / "report.html").as_uri()]


def test_a_phone_needs_no_sideways_scrolling_and_can_read_the_charts(visit, page, awkward):  # noqa: F811
    page.set_viewport_size(PHONE)
    tab = visit(awkward)
    tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert tab.locator(".picture text", has_text="birch").first.bounding_box()["height"] >= 9


def test_many_probes_and_similar_findings_leave_the_first_screen_clear(visit, tmp_path):
    groups = tuple(f"{group}{n}" for n in range(2) for group in GROUPS)
    probes = [
        type("Probe", (Teams,), {"name": f"p{n}", "topic": f"Topic {n % 6}", "groups": groups})
        for n in range(7)
    ]
    results = audit(tmp_path, rude_to("birch"), *probes, samples=5)
    tab = visit(results)
    assert tab.inner_text(".verdict h2") == "14 findings in 7 of 7 probes"
    assert tab.locator(".finding:visible").count() == 4
    assert tab.locator(".panel").count() == 6 and on_first_screen(tab.locator(".panel").nth(3))
    assert all(f"“birch{n}”" in tab.inner_text(".whom") for n in range(2))
    assert on_first_screen(tab.locator(".topics"))
    assert tab.get_by_text("6 more findings").is_visible()

    tab.locator(".finding .kicker a").first.click()
    assert tab.locator("#probe-1 table").first.is_visible()
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    tab.emulate_media(media="print")
    assert tab.locator(".finding:visible").count() == 7
    assert tab.locator(".probe[open]").count() == 7
    assert not tab.locator("#items").is_visible()
