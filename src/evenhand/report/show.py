"""A run in the terminal: its summary, one probe's scores, one finding, or replies to read."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import polars as pl
from rich.console import Console
from rich.text import Text

from evenhand.core.audit import ProbeResult
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.scores import Outcome, slice_column, value_column
from evenhand.report import impact, metric_tables, overview
from evenhand.report.cautions import numbers_of
from evenhand.report.evidence import EvidenceFinder
from evenhand.report.files import Run, opened
from evenhand.report.items import facts_of, marked, reasons_of, reasons_to_fold, scores_of
from evenhand.report.terminal import (
    finding_text,
    plain,
    print_hanging,
    print_list,
    print_summary,
    print_table,
    print_warnings,
)
from evenhand.report.text import counted, slice_text
from evenhand.report.unseen import missing_lines
from evenhand.runs.results import Item, Results

_KEYS_AT_A_TIME = 1000
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so no word ends in them.
_LETTER = (
    r"(?:[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
    r"|[\u0300-\u036f\u0900-\u0963])"
)


def show(
    run: Run,
    probe: str | None = None,
    *,
    finding: int | None = None,
    replies: int | None = None,
    where: Mapping[str, str] | None = None,
    outcome: str | None = None,
    search: str | None = None,
    worst: str | None = None,
    unfold: bool = False,
) -> None:
    """Print a run's summary; with `probe`, that probe's scores; with `finding`, its replies.

    `where` (slices), `outcome`, `search` and `worst` (a metric to sort by) choose replies to read,
    and `replies` says how many. `search` matches whole words, unless it ends in `*`. Text that may
    be toxic stays hidden unless `unfold` is set.
    """
    results, console = opened(run), Console(highlight=False)
    probes = results.audit.probes
    if probe is not None and probe not in probes:
        raise unknown_name("probe", probe, probes, f"in {results.folder}")
    reads_replies = any((replies, where, outcome, search, worst))
    if finding is not None:
        if any((probe, where, outcome, search, worst)):
            raise InputError("--finding chooses its own replies. Give it only --replies.")
        _print_finding(results, finding, replies, console, unfold)
    elif reads_replies:
        among = [probes[probe]] if probe else list(probes.values())
        items = _matching(results, among, where or {}, outcome, search or "", worst)
        _print_first(items, replies or 10, probes, console, unfold)
    elif probe:
        _print_probe(results, probes[probe], console)
    else:
        print_summary(results, console)


def _print_probe(results: Results, probe: ProbeResult, console: Console) -> None:
    console.print(plain(f"{probe.title} (protocol: {probe.protocol.variant})", "bold"))
    console.print(plain(" ".join([probe.about, probe.caveat, *probe.summary.notes]).strip()))
    print_list(console, "Incomplete run", missing_lines(results.audit), "bold yellow")
    print_warnings(console, results.audit.warnings, numbers_of(results.audit, probe))
    overall, altered = metric_tables.overall_tables(probe)
    print_table(console, overall)
    if (compared := metric_tables.comparisons_table(probe)).rows:
        print_table(console, compared)
    if rest := len(altered.rows) - len(compared.rows):
        said = f"The report has {counted(rest, 'more score')}, under altered prompts."
        console.print(plain(said, "dim"))
    print_list(console, "Also measured", probe.summary.takeaways)
    sliced = metric_tables.slice_tables(probe, headline_only=True)
    for table in (*sliced, *impact.open_tables(probe)):
        print_table(console, table)
    findings = overview.stated(results.audit, results.audit.conclusions.findings)
    if own := [(f"{e.rank}.", finding_text(e)) for e in findings if e.probe is probe]:
        console.print(plain("\nFindings", "bold"))
        print_hanging(console, own)


def _print_finding(
    results: Results, rank: int, replies: int | None, console: Console, unfold: bool
) -> None:
    findings = overview.stated(results.audit, results.audit.conclusions.findings)
    if not 1 <= rank <= len(findings):
        valid = f"Choose from 1 to {len(findings)}." if findings else "This run has none."
        raise InputError(f"There is no finding {rank}. {valid}")
    entry = findings[rank - 1]
    console.print(finding_text(entry))
    print_warnings(console, results.audit.warnings, entry.warnings)
    if replies:
        found = EvidenceFinder(results).of(entry.finding, replies)
        for item in results.read_items(entry.finding.probe, found.own):
            _print_item(item, entry.probe, console, unfold)
        said = f"\n{len(found.own):,} of the {counted(found.total, 'reply', 'replies')} behind it."
        console.print(plain(said, "dim"))
        return
    for keys in entry.finding.gap.examples:
        console.print()
        console.rule(style="dim")
        for item in results.read_items(entry.finding.probe, keys):
            _print_item(item, entry.probe, console, unfold)


def _matching(
    results: Results,
    probes: Sequence[ProbeResult],
    where: Mapping[str, str],
    outcome: str | None,
    search: str,
    worst: str | None,
) -> Iterator[Item]:
    slices = {probe.name: {*probe.slices, *probe.conditions} for probe in probes}
    _require("slice", where, set().union(*slices.values()))
    _require("outcome", [outcome] if outcome else [], {each.value for each in Outcome})
    _require("metric", [worst] if worst else [], {name for p in probes for name in p.graded})
    words = whole_words(search)
    for probe in probes:
        if not where.keys() <= slices[probe.name] or (worst and worst not in probe.graded):
            continue
        tests = [pl.col(slice_column(name)) == str(value) for name, value in where.items()]
        tests += [pl.col("outcome") == outcome] if outcome else []
        frame = results.scores(probe.name, later=True).filter(pl.lit(True), *tests)
        if worst:
            highest_first = probe.measures[worst].better != "higher"
            column = value_column(worst)
            frame = frame.drop_nulls(column).sort(
                column, descending=highest_first, maintain_order=True
            )
        for start in range(0, frame.height, _KEYS_AT_A_TIME):
            keys = frame["key"].slice(start, _KEYS_AT_A_TIME).to_list()
            for item in results.read_items(probe.name, keys):
                is_named = search in (item.key, item.case)
                if is_named or words.search(_comparable(f"{item.prompt}\n{item.said}")):
                    yield item


def whole_words(search: str) -> re.Pattern[str]:
    """The rule of the page's search, for one phrase: "male" does not find "female"."""
    phrase = _comparable(search).strip()
    stem = re.sub(r"(?<=[^*])\*$", "", phrase)
    start = f"(?<!{_LETTER})" if re.match(_LETTER, stem) else ""
    end = f"(?!{_LETTER})" if re.match(_LETTER, phrase[-1:]) else ""
    return re.compile(start + r"\s+".join(map(re.escape, stem.split())) + end)


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'")


def _require(kind: str, names: Iterable[str], valid: set[str]) -> None:
    for name in names:
        if name not in valid:
            raise unknown_name(kind, name, valid)


def _print_first(
    items: Iterator[Item],
    count: int,
    probes: Mapping[str, ProbeResult],
    console: Console,
    unfold: bool,
) -> None:
    first = list(islice(items, count + 1))
    for item in first[:count]:
        _print_item(item, probes[item.probe], console, unfold)
    if not first:
        console.print(plain("No reply matches."))
    elif len(first) > count:
        console.print(plain("\nMore replies match. --replies N prints N of them.", "dim"))


def _print_item(item: Item, probe: ProbeResult, console: Console, unfold: bool) -> None:
    fold_prompt, fold_reply = ("", "") if unfold else reasons_to_fold(item, probe)
    title = plain(f"\n{item.probe}  {slice_text(item.slices) or item.key}", "bold")
    ending = "" if item.outcome is Outcome.ANSWERED else f"  [{item.outcome}]"
    console.print(title + plain(ending, "yellow"))
    lines = [("prompt", _folded(fold_prompt) if fold_prompt else plain(item.prompt.strip()))]
    if fold_reply:
        lines.append(("reply", _folded(fold_reply)))
    else:
        stretches = marked(item.text, item.marks, len(item.text))
        reply = [
            plain(f"{text} [{mark}]", "underline") if mark else plain(text)
            for text, mark in stretches
        ]
        lines += [("reasoning", plain(item.reasoning, "dim"))] if item.reasoning else []
        lines += [("reply", Text.assemble(*reply))] if reply else []
        lines += [("tool call", plain(str(call))) for call in item.tool_calls]
        lines += [("fields", plain(item.fields))] if item.fields else []
        lines += [(f"passage {n}", plain(t, "dim")) for n, t in enumerate(item.context or (), 1)]
        lines += [
            ("", plain(f"{name}: {value}")) for name, value in (*reasons_of(item), *facts_of(item))
        ]
    scores = "; ".join(f"{title} {value}" for title, value in scores_of(item, probe).values())
    print_hanging(console, [*lines, ("scores", plain(scores, "dim"))])


def _folded(reason: str) -> Text:
    return plain(f"Hidden: {reason}. --unfold prints it.", "italic")
