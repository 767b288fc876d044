"""Results and verdicts as a notebook displays them."""

from collections.abc import Mapping, Sequence

from evenhand.core.summary import Table
from evenhand.report import overview
from evenhand.report.html import render
from evenhand.report.metric_tables import headline_table
from evenhand.report.text import counted
from evenhand.report.unseen import cut_lines, missing_lines, not_tested_lines
from evenhand.runs.results import Results

_RED, _AMBER, _GREEN, _GREY = "#c0392b", "#d9922e", "#2e8b57", "#8a94a3"
_COLOURS = {"findings": _RED, "fail": _RED, "pass": _GREEN, "none": _GREY}
_MOST_LINES = 12


def results_html(results: Results) -> str:
    """The report's first screen."""
    audit, verdict = results.audit, overview.verdict(results.audit)
    found = overview.finding_lines(audit)
    lists = {
        "What the run could have missed": [] if found else overview.reach_lines(audit),
        "Replies cut at the token limit": list(cut_lines(audit)),
        "Not tested": not_tested_lines(audit),
        "Warnings": [f"{place}. {line}" for place, line in enumerate(audit.warnings, 1)],
    }
    replies = counted(overview.replies(audit), "reply", "replies")
    return summary_html(
        f"{audit.model.name}: {replies}. The whole report is {results.folder / 'report.html'}.",
        verdict.state,
        (verdict.headline, verdict.explanation, *missing_lines(audit), *found),
        [headline_table(audit)],
        lists,
    )


def summary_html(
    about: str,
    state: str,
    verdict: Sequence[str],
    tables: Sequence[Table],
    lists: Mapping[str, Sequence[str]],
) -> str:
    """`verdict` is a headline, its explanation, and the lines below them."""
    headline, explanation, *lines = verdict
    if (rest := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES:] = [f"And {rest:,} more, in the report."]
    return render(
        "notebook.html",
        about=about,
        colour=_COLOURS.get(state, _AMBER),
        headline=headline,
        explanation=explanation,
        lines=lines,
        tables=tables,
        lists=lists,
    )
