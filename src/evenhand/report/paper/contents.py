"""Which tables and figures a paper gets, and what their files are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evenhand.core.audit import Audit
from evenhand.core.findings import ALPHA, Metric
from evenhand.core.summary import Cell, Chart, Table
from evenhand.report import lineup, metric_tables, overview
from evenhand.report.cautions import Warnings
from evenhand.report.methods import Methods, methods
from evenhand.report.paper import main_scores, notes
from evenhand.report.paper.choice import Choice, left_out_table, left_out_text, metric_names
from evenhand.report.paper.figures import Figure, figures_of
from evenhand.report.paper.probe_parts import ProbeParts, metrics_behind
from evenhand.report.rankings import rankings
from evenhand.report.sentences import measure_of
from evenhand.report.sizes import Size
from evenhand.report.text import counted, listed
from evenhand.report.unseen import cuts_table, not_tested_table
from evenhand.runs.results import Results

Part = Table | Figure


@dataclass(frozen=True, slots=True)
class Paper:
    audits: Mapping[str, Audit]
    """The whole runs, by their labels."""
    parts: Mapping[str, Part]
    """By the path of their files, without the ending."""
    methods: Methods
    left_out: str
    size: Size


def paper_of(runs: Sequence[Results], choice: Choice, size: Size) -> Paper:
    audits = lineup.labelled(runs)
    warnings = Warnings(audits, in_full=True)
    shown = {label: choice.narrow(audit) for label, audit in audits.items()}
    left_out = left_out_text(audits, choice)
    parts: dict[str, Part] = {
        "tables/verdicts": _verdicts(audits, warnings),
        "tables/results-left-out": left_out_table(audits, choice),
    }
    used: Counter[str] = Counter()
    for words, part in _parts(runs, shown, choice, warnings, size):
        name = f"{'tables' if isinstance(part, Table) else 'figures'}/{_file_name(words)}"
        used[name] += 1
        name += f"_{used[name]}" if used[name] > 1 else ""
        parts[name] = replace(part, caption=notes.joined(part.caption, left_out))
    text = methods(shown, warnings, whole=audits)
    text = replace(text, paragraphs=tuple(filter(None, [*text.paragraphs, left_out])))
    filled = {name: p for name, p in parts.items() if isinstance(p, Figure) or p.rows}
    return Paper(audits, filled, text, left_out, size)


def _file_name(words: str) -> str:
    """Of ASCII letters, so that every system and LaTeX take it. `μ` becomes `mu`."""
    spelled = re.sub("[α-ω]", lambda m: unicodedata.name(m[0]).split()[-1], words.lower())
    plain = unicodedata.normalize("NFKD", spelled.lower()).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", plain)[:100].strip("-") or "untitled"


def _verdicts(audits: Mapping[str, Audit], warnings: Warnings) -> Table:
    """Always of the whole runs, whatever was chosen."""
    verdicts = {label: overview.verdict(audit) for label, audit in audits.items()}
    rows = tuple(
        (label, verdicts[label].headline, len(audit.probes), audit.conclusions.primary_tests)
        for label, audit in audits.items()
    )
    caption = notes.joined(
        f"A finding is a gap between groups that is significant at the {ALPHA:.0%} level after "
        "Holm's correction across all tests of its run. No finding does not show that a model is "
        "fair: smaller gaps go unseen.",
        *(f"{label}: {why}" for label, audit in audits.items() for why in audit.incomplete),
        warnings.said(warnings.of_runs()),
    )
    return Table(
        "Verdicts of the whole audit", ("Model", "Verdict", "Probes", "Tests"), rows, caption
    )


def _findings(audits: Mapping[str, Audit], choice: Choice, warnings: Warnings) -> Table:
    rows: list[tuple[Cell, ...]] = []
    warned: set[int] = set()
    for label, audit in audits.items():
        for entry in overview.stated(audit, audit.conclusions.findings):
            if choice.shows(entry.probe.name, entry.measure.name):
                rows.append((label, str(entry.rank), entry.probe.name, entry.claim, entry.evidence))
                gap = entry.finding.gap
                about = Metric(gap.metric, gap.slice, None, None, None, entry.measure.unit, gap.n)
                warned |= set(warnings.of([(label, entry.probe, [about])]))
    first = 0 if len(audits) > 1 else 1
    tests = listed(
        f"{counted(audit.conclusions.primary_tests, 'test')} of {label}"
        for label, audit in audits.items()
    )
    caption = notes.joined(
        f"Numbered within each run, worst first. p is adjusted by Holm's method for all {tests}.",
        warnings.said(sorted(warned)),
    )
    columns = ("Model", "#", "Probe", "Finding", "Evidence")
    return Table("Findings", columns[first:], tuple(row[first:] for row in rows), caption)


def _rankings(
    runs: Sequence[Results], choice: Choice, warnings: Warnings
) -> Iterator[Table | Chart]:
    """Tested on all probes and then narrowed, so that a choice cannot ease the correction."""
    audits = lineup.labelled(runs)
    fields = lineup.fields(audits)
    ranked = rankings(dict(zip(audits, runs, strict=True)), fields)
    every = [each for name, several in fields.items() if choice.shows(name) for each in several]
    titles = {
        (each.probe.name, measure_of(each.probe, name).title): each
        for each in every
        for name in metric_names(each.probe)
        if choice.shows(each.probe.name, name)
    }
    rows = tuple(
        r for r in ranked.table.rows if r[:2] in titles or (not r[1] and choice.shows(str(r[0])))
    )
    tested = (each for each in every if any(row[0] == each.probe.name for row in rows))
    warned = warnings.of((x, own, None) for each in tested for x, own in each.results.items())
    yield warnings.captioned(replace(ranked.table, rows=rows), warned)
    for chart in ranked.charts:
        for each in (each for each in every if chart.title.startswith(f"{each.probe.name}: ")):
            metrics = metrics_behind(chart, list(each.results.values()))
            if metrics and choice.shows(each.probe.name, metrics[0].metric):
                parts = ProbeParts(each, (), warnings, several_runs=True)
                yield parts.chart(replace(chart, caption=""), metrics)


def _parts(
    runs: Sequence[Results],
    shown: Mapping[str, Audit],
    choice: Choice,
    warnings: Warnings,
    size: Size,
) -> Iterator[tuple[str, Part]]:
    """Each with the words for its file name."""

    def sized(part: Part | Chart) -> list[Part]:
        return list(figures_of(part, size)) if isinstance(part, Chart) else [part]

    several_runs = len(runs) > 1
    fields = lineup.fields(shown)
    boards = main_scores.main_boards(fields, choice, several_runs)
    whole: list[Part | Chart] = [
        _findings(lineup.labelled(runs), choice, warnings),
        *main_scores.main_tables(boards, warnings, several_runs),
        *main_scores.main_figures(boards, warnings, several_runs, size),
    ]
    if several_runs:
        whole.append(main_scores.topic_table(boards, warnings))
        whole += _rankings(runs, choice, warnings)
    for label, audit in shown.items():
        ending = f": {label}" if several_runs else ""
        for table in (metric_tables.reach_table(audit), metric_tables.outcomes_table(audit)):
            whole.append(replace(table, title=table.title + ending))
    untested = not_tested_table(lineup.labelled(runs))
    whole += [cuts_table(shown), untested, main_scores.published_table(fields)]
    yield from ((piece.title, piece) for part in whole for piece in sized(part))

    for name, several in fields.items():
        for each in several:
            prefix = f"{name} {each.protocol}" if several[1:] else name
            heading = f"{each.probe.title}: "
            for part in ProbeParts(each, choice.metrics_of(name), warnings, several_runs):
                for piece in sized(part):
                    title = piece.title.removeprefix(heading)
                    yield f"{prefix} {title}", replace(piece, title=heading + title)
