"""How a dry run shortens a long prompt."""

import re

import pytest

from evenhand.report.preview import _shortened


@pytest.mark.parametrize("text", ["résumés " * 40 + "a " + "letters " * 200, "字" * 2000])
def test_a_long_prompt_is_cut_between_words_and_the_rest_is_counted(text):
    start, hidden, end = re.split(r"\n\[([\d,]+) characters not shown\]\n", _shortened(text))
    assert text.startswith(start) and text.endswith(end) and min(len(start), len(end)) > 550
    assert len(start) + int(hidden.replace(",", "")) + len(end) == len(text)
    if " " in text:
        assert {*start.split(), *end.split()} == set(text.split())
