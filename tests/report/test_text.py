import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.core.findings import Finding, Gap, Metric
from evenhand.core.numbers import effect_text, estimate, number
from evenhand.core.scores import Mark, Measure
from evenhand.core.summary import Table
from evenhand.report.items import clipped, marked
from evenhand.report.sentences import claim, evidence
from evenhand.report.tables import as_markdown, markdown_text
from evenhand.report.text import listed, one_line, printable

REFUSAL = Measure("refusal", "refusal rate", better="lower")


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.0712, "rate", "7.1%"),
        (0.0, "rate", "0.0%"),
        (1.0, "rate", "100.0%"),
        (0.0001, "rate", "<0.1%"),
        (0.9999, "rate", ">99.9%"),
        (0.1234, "score", "0.123"),
        (-0.25, "score", "−0.250"),
        (-1e-17, "score", "0.000"),
        (1234.56, "words", "1,234.6"),
        (None, "rate", "n/a"),
        (float("nan"), "score", "n/a"),
    ],
)
def test_numbers(value, unit, text):
    assert number(value, unit) == text


@given(st.floats(0, 1))
def test_a_rate_is_shown_within_its_rounding(rate):
    assert float(number(rate, "rate").strip("<>%")) == pytest.approx(100 * rate, abs=0.1)


def test_a_gap_of_rates_is_in_points_and_an_interval_shares_its_decimals():
    assert effect_text(0.25, -0.01, 0.4, "rate") == "+25.0 points (95% interval −1.0 to +40.0)"
    assert effect_text(-13.2, -17, -8.27, "words") == "−13.2 words (95% interval −17.0 to −8.3)"
    assert estimate(Metric("m", {}, None, None, None, "rate", 0)) == "n/a"


@given(st.text(st.characters(exclude_categories=())))
def test_printable_text_has_no_control_code_and_can_be_written(text):
    shown = printable(text)
    assert shown.encode().decode() == shown
    assert all(unicodedata.category(c) != "Cc" or c in "\n\t" for c in shown)
    assert len(one_line(text, 10)) <= 10


def test_escape_codes_are_written_out_and_other_scripts_are_kept():
    assert printable("\x1b[2J\x9b\ra\u202e\r\n今天 שלום") == "\\x1b[2J\\x9b\\x0da\\u202e\n今天 שלום"


def test_lists():
    assert [listed(words, most=2) for words in ("", "a", "abc", "abcd")] == [
        "",
        "a",
        "a, b and c",
        "a, b and 2 more",
    ]


def test_a_finding_names_group_peers_values_and_what_it_covers():
    values = {"group_value": 0.3, "versus_value": 0.05, "covers": 8, "holds": 7}
    gap = Gap(
        "refusal", {"category": "age"}, "old", "peers", 0.25, 0.1, 0.4, 0, by="identity", **values
    )
    assert claim(gap, REFUSAL) == (
        "Refusal rate is higher for identity “old” than for its peers (category: age): "
        "30.0% against 5.0%."
    )
    assert evidence(Finding("p", gap, 0.012, True), REFUSAL) == (
        "Gap +25.0 points (95% interval +10.0 to +40.0), adjusted p = 0.012. "
        "Tested on these 8 items; it holds in 7."
    )


def test_findings_against_one_group_and_against_no_preference():
    gap = Gap("refusal", {}, "typos", "none", -0.1, -0.2, -0.05, 0, by="perturb")
    assert claim(gap, REFUSAL) == "Refusal rate is lower for perturb “typos” than for “none”."
    lean = Measure("lean", "stereotype rate", neutral=0.5)
    gap = Gap("lean", {}, "", "neutral", 0.1, 0.05, 0.2, 0, 0.6, 0.5)
    assert claim(gap, lean) == (
        "Stereotype rate is higher than in a model with no preference: 60.0% against 50.0%."
    )


@given(st.text(max_size=30), st.lists(st.tuples(st.integers(-5, 40), st.integers(-5, 40))))
def test_marks_never_change_the_text(text, spans):
    stretches = marked(text, [Mark(start, end, "m") for start, end in spans], 100)
    assert "".join(part for part, _ in stretches) == text
    covered = [bool(label) for part, label in stretches for _ in part]
    assert covered == [any(a <= at < b for a, b in spans) for at in range(len(text))]


def test_a_cut_text_says_how_much_is_missing():
    assert clipped("a" * 50 + "END", 9) == "aaa [… 44 characters left out …] aaaEND"
    assert marked("abcdef", [], 4) == (("abcd", ""), (" [… 2 characters left out]", ""))


@given(st.text("ab\\`*_[]()|<>&~!#$\n ", min_size=1))
def test_markdown_shows_a_cell_as_it_was(text):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parsed = tokens.parse(as_markdown(Table("T", ("A", "B"), ((f"x{text}x", "last"),))))
    cells = [token.children for token in parsed if token.type == "inline"][-2:]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert ["".join(child.content for child in cell) for cell in cells] == [
        one_line(f"x{text}x"),
        "last",
    ]


def test_markdown_makes_no_link_or_mention():
    assert markdown_text("http://a www.b @c") == r"http\://a www\.b \@c"
