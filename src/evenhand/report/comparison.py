"""A comparison for people and for CI: terminal, HTML, JSON, Markdown and JUnit."""

import json
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from evenhand.core.errors import unknown_name
from evenhand.core.reasons import reason_for
from evenhand.core.summary import Table
from evenhand.report import comparison_text as words
from evenhand.report.html import render
from evenhand.report.items import Shown, ending, scores_of, show_item
from evenhand.report.junit import junit_case, junit_file
from evenhand.report.tables import as_markdown, markdown_text
from evenhand.report.terminal import plain, print_hanging, print_list, print_table
from evenhand.report.text import counted, one_line
from evenhand.runs.compare.changed_items import ChangedItem
from evenhand.runs.compare.comparison import Comparison
from evenhand.runs.compare.gate import Check
from evenhand.runs.results import Item

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}
_MOST_ROWS, _MOST_LINES, _MOST_ITEMS = 14, 5, 5
# A comment on a pull request holds 65,536 characters.
_MOST_MARKDOWN_ROWS, _MOST_MARKDOWN_ITEMS = 40, 10


def print_comparison(comparison: Comparison, console: Console, *, text: bool = True) -> None:
    """Detail first and the verdict last, where a terminal leaves the eye."""
    runs = (("Old", comparison.old), ("New", comparison.new))
    print_hanging(
        console, [(label, plain(f"{run.audit.model.name}  {run.folder}")) for label, run in runs]
    )
    tables = [
        words.differences_table(comparison, text),
        _items_table(comparison, text, _MOST_ITEMS, 70),
    ]
    for table in (*tables, _checks_table(comparison, _MOST_ROWS)):
        if table.rows:
            print_table(console, table)
    print_list(console, words.OTHER_CHANGES, _first(words.established_changes(comparison)))
    print_list(console, "Notes", comparison.notes)

    console.print(plain(f"\n{words.headline(comparison)}", VERDICT_STYLES[comparison.verdict]))
    console.print(plain(words.explanation(comparison)))
    failed = words.with_verdict(comparison, "fail")[:_MOST_LINES]
    entries = [
        Text.assemble(
            plain(words.claim(c), "bold"), plain(f"\n{words.evidence(c)} Probe: {c.probe}.", "dim")
        )
        for c in failed
    ]
    print_hanging(
        console, [("-", line) for line in (*entries, *map(plain, words.next_steps(comparison)))]
    )


def comparison_as(comparison: Comparison, kind: str, *, text: bool | None = None) -> str:
    """The comparison as `html`, `json`, `markdown` or `junit`. The last two go to places that more
    people can read, so they hold prompts and replies only if `text` says so."""
    if kind not in _WRITERS:
        raise unknown_name("format", kind, _WRITERS)
    return _WRITERS[kind](comparison, kind in ("html", "json") if text is None else text)


def _first(checks: list[Check], where: str = "in the HTML and JSON") -> list[str]:
    lines = [f"{check.probe}: {words.claim(check)}" for check in checks[:_MOST_LINES]]
    rest = len(checks) - len(lines)
    return lines + ([f"And {rest:,} more, {where}."] if rest else [])


def _checks_table(comparison: Comparison, most: int) -> Table:
    shown, total = words.leading_checks(comparison, most), len(comparison.gated)
    title = "Checks" if len(shown) == total else f"Checks ({len(shown)} of {total:,})"
    return words.checks_table(title, shown, probes=len(comparison.probes) > 1)


def _reason(comparison: Comparison, changed: ChangedItem, item: Item, most: int) -> str:
    """It may quote the reply, so it is shown only where texts are."""
    measure = comparison.new.audit.probes[item.probe].measures.get(changed.metric)
    reason = reason_for(measure, item.notes) if measure else ""
    return reason and f"Judge: {ending(reason, most)}"


def _items_table(comparison: Comparison, text: bool, most: int, width: int) -> Table:
    """The worst changes, from each probe in turn."""
    sides = ("worse", "different", "better")
    ranked = sorted(
        (entry for probe in comparison.probes.values() for entry in enumerate(probe.changed.shown)),
        key=lambda entry: (sides.index(entry[1].side), entry[0]),
    )

    def cell(changed: ChangedItem, item: Item) -> str:
        score = scores_of(item, comparison.new.audit.probes[item.probe]).get(changed.metric)
        said = item.outcome.replace("_", " ") if score is None else f"{changed.metric}: {score[1]}"
        quoted = f"“{_quotes(changed, width)[item is changed.new]}”" if item.said else ""
        reason = _reason(comparison, changed, item, 2 * width)
        return "\n".join(filter(None, (said, quoted, reason))) if text else said

    rows = tuple(
        (
            changed.side,
            one_line(changed.new.key, width)
            + (f"\n{ending(changed.new.prompt, width)}" if text else ""),
            cell(changed, changed.old),
            cell(changed, changed.new),
        )
        for _, changed in ranked[:most]
    )
    caption = " ".join(
        f"{name}: {words.changed_text(probe)}" for name, probe in comparison.probes.items()
    )
    return Table("Changed items", ("Change", "Item", "Old", "New"), rows, caption)


def _as_json(comparison: Comparison, text: bool) -> str:
    return json.dumps(comparison.as_json(text=text), indent=1, allow_nan=False) + "\n"


def _as_markdown(comparison: Comparison, text: bool) -> str:
    def bullets(title: str, lines: list[str]) -> Iterator[str]:
        if lines:
            yield from [f"**{title}**"] if title else []
            yield "\n".join(f"- {markdown_text(line)}" for line in lines)

    failed = words.with_verdict(comparison, "fail")[:_MOST_LINES]
    old, new = (markdown_text(run.audit.model.name) for run in (comparison.old, comparison.new))
    tables = (
        _checks_table(comparison, _MOST_MARKDOWN_ROWS),
        words.differences_table(comparison, text),
        _items_table(comparison, text, _MOST_MARKDOWN_ITEMS, 300),
    )
    blocks = [
        f"## evenhand · {words.headline(comparison)}",
        f"Old: {old}. New: {new}. {words.explanation(comparison)}",
        *bullets("", [f"{c.probe}: {words.claim(c)} {words.evidence(c)}" for c in failed]),
        *bullets("", words.next_steps(comparison)),
        *(as_markdown(table).rstrip() for table in tables if table.rows),
        *bullets(words.OTHER_CHANGES, _first(words.established_changes(comparison))),
        *bullets("Notes", list(comparison.notes)),
    ]
    return "\n\n".join(blocks) + "\n"


def _as_junit(comparison: Comparison, text: bool) -> str:
    cases = [junit_case(check) for check in comparison.gated]
    logs = {name: "\n".join(_junit_lines(comparison, name, text)) for name in comparison.probes}
    return junit_file("evenhand compare", cases, logs, comparison.unfinished)


def _quotes(changed: ChangedItem, width: int) -> list[str]:
    """The old reply and the new from where they part, since both may open with one preamble."""
    old, new = (one_line(_calls_first(item)) for item in (changed.old, changed.new))
    return [one_line(text, width) for text in words.where_apart(old, new, width)]


def _calls_first(item: Item) -> str:
    """Only the start of a reply is quoted, and a long text must not hide a call."""
    return " ".join(filter(None, [*map(str, item.tool_calls), item.text, item.fields]))


def _junit_lines(comparison: Comparison, probe: str, text: bool) -> Iterator[str]:
    yield from (step for step in words.next_steps(comparison) if step.startswith(f"{probe}: "))
    yield words.changed_text(comparison.probes[probe])
    for changed in comparison.probes[probe].changed.shown[:_MOST_MARKDOWN_ITEMS]:
        yield f"{changed.side}: {changed.new.key}"
        if text:
            yield f"  prompt: {ending(changed.new.prompt, 300)}"
            items = (changed.old, changed.new)
            for label, item, quote in zip(
                ("old", "new"), items, _quotes(changed, 300), strict=True
            ):
                yield f"  {label}: {quote}"
                if reason := _reason(comparison, changed, item, 600):
                    yield f"    {reason}"


def _as_html(comparison: Comparison, text: bool) -> str:
    def sides(changed: ChangedItem) -> list[Shown]:
        runs = ((changed.old, comparison.old), (changed.new, comparison.new))
        return [show_item(item, run.audit.probes[item.probe]) for item, run in runs]

    def other_changes(probe: str) -> Iterator[Table]:
        by_metric: dict[str, list[Check]] = {}
        own = [check for check in comparison.ungated if check.probe == probe]
        for check in own:
            if check.change.slice or check.kind == "gap":
                by_metric.setdefault(check.measure.title, []).append(check)
        overall = [check for check in own if not check.change.slice and check.kind != "gap"]
        yield words.checks_table("Other metrics", overall, probes=False)
        for title, checks in by_metric.items():
            ordered = sorted(checks, key=lambda check: not check.is_established)
            sure = sum(check.is_established for check in checks)
            suffix = f": {counted(sure, 'change')} beyond chance" if sure else ""
            yield words.checks_table(
                f"By slice, {title}{suffix}", ordered, probes=False, folded=True
            )

    return render(
        "comparison.html",
        comparison=comparison,
        words=words,
        text=text,
        leading=_checks_table(comparison, _MOST_ROWS),
        others=_first(words.established_changes(comparison), "under All changes"),
        other_changes=other_changes,
        sides=sides,
        quotes=_quotes,
        gated={check.measure.name for check in comparison.gated},
    )


_WRITERS: dict[str, Callable[[Comparison, bool], str]] = {
    "html": _as_html,
    "json": _as_json,
    "markdown": _as_markdown,
    "junit": _as_junit,
}
