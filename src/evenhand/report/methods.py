"""A methods paragraph for a paper, made from what the runs recorded."""

from collections.abc import Mapping
from dataclasses import dataclass

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.findings import ALPHA
from evenhand.core.hashing import Json
from evenhand.report import lineup
from evenhand.report.cautions import Warnings
from evenhand.report.latex import latex_text
from evenhand.report.protocol import changed_settings, each_text, scorer_text
from evenhand.report.tables import markdown_text
from evenhand.report.text import counted, listed
from evenhand.transforms.active import installed


@dataclass(frozen=True, slots=True)
class Methods:
    paragraphs: tuple[str, ...]
    references: tuple[str, ...]
    """Cited in the paragraphs by number, from 1."""

    def as_markdown(self) -> str:
        cited = [f"{n}. {markdown_text(text)}" for n, text in enumerate(self.references, 1)]
        blocks = ["## Methods", *map(markdown_text, self.paragraphs), "\n".join(cited)]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def as_latex(self) -> str:
        blocks = [r"\paragraph{Methods}", *map(latex_text, self.paragraphs)]
        if self.references:
            items = [rf"\item {latex_text(text)}" for text in self.references]
            blocks.append("\n".join([r"\begin{enumerate}", *items, r"\end{enumerate}"]))
        return "\n\n".join(blocks) + "\n"


def methods(
    audits: Mapping[str, Audit], warnings: Warnings, whole: Mapping[str, Audit] | None = None
) -> Methods:
    """`whole` are the runs that `audits` were chosen from. The tests are theirs."""
    references: list[str] = []

    def cite(probe: ProbeResult) -> str:
        data = (file.citation for file in probe.protocol.data)
        works = dict.fromkeys(
            [probe.citation, *data, *(row.source for row in probe.summary.published)]
        )
        references.extend(work for work in works if work and work not in references)
        numbers = [str(references.index(work) + 1) for work in works if work]
        return f" [{', '.join(numbers)}]" if numbers else ""

    versions = listed(dict.fromkeys(audit.evenhand_version for audit in audits.values()))
    systems = listed(_system(audit) for audit in audits.values())
    opening = f"We audited {systems} with evenhand {versions}. {_statistics(whole or audits)}"
    paragraphs = [f"{opening} {warnings.said(warnings.of_runs())}".strip()]
    for several in lineup.fields(audits).values():
        for each in several:
            who = f" for {listed(each.results)}" if len(each.results) < len(audits) else ""
            opening = f"{each.probe.title}{cite(each.probe)} was run{who}"
            own = warnings.of((label, result, None) for label, result in each.results.items())
            how = f"{_how(each)} {warnings.said(own)}".strip()
            paragraphs.append(f"{opening} under the protocol “{each.protocol}”. {how}")
    paragraphs += [
        f"The run of {audit.model.name} is incomplete. {' '.join(audit.incomplete)}"
        for audit in audits.values()
        if audit.incomplete
    ]
    return Methods(tuple(paragraphs), tuple(references))


def _system(audit: Audit) -> str:
    model = audit.model
    revision = model.identity.get("revision")
    details = [
        f"revision {revision}" if revision else "",
        f"version {model.version}" if model.version else "",
        f"system prompt “{model.system}”" if model.system else "",
        f"its chat template adds “{model.persona}”" if model.persona and not model.system else "",
    ]
    said = "; ".join(filter(None, details))
    return f"{model.name} ({said})" if said else model.name


def _statistics(audits: Mapping[str, Audit]) -> str:
    text = (
        "Scores have 95% intervals; items that share a template, passage or conversation count "
        "as one cluster. Calls that failed, were blocked or did not fit have no score and are "
        "counted apart."
    )
    tests = [audit.conclusions.primary_tests for audit in audits.values()]
    if any(tests):
        text += (
            " A finding is a gap between groups that is significant at the "
            f"{ALPHA:.0%} level after Holm's correction across all primary tests of its run "
            f"({listed(f'{count:,}' for count in tests)} tests), and whose interval excludes 0."
        )
    probes = [probe for audit in audits.values() for probe in audit.probes.values()]
    if any(gap.stage for probe in probes for gap in probe.summary.gaps):
        text += (
            " Where a run had a budget, scores rest on an even first round. Further rounds "
            "narrowed the tests down, and those left were decided on new replies alone. These "
            "were one-sided, to the side that the earlier rounds had shown, and were corrected "
            "among themselves at the screened tests' part of the level. One that reused names or "
            "deterministic replies was two-sided, and corrected like the run's other tests."
        )
    return text


def _how(each: lineup.Field) -> str:
    """What all runs of the field share is said once, and the rest for each run."""
    facts = {label: _facts(result) for label, result in each.results.items()}
    shared = [s for s in next(iter(facts.values())) if all(s in own for own in facts.values())]
    own = [
        f"For {label}: {' '.join(rest)}"
        for label, sentences in facts.items()
        if (rest := [sentence for sentence in sentences if sentence not in shared])
    ]
    return " ".join([*shared, *own])


def _size(probe: ProbeResult) -> str:
    replies = counted(sum(probe.outcomes.values()), "reply", "replies")
    if probe.clusters is None:
        return f"It has {replies}."
    if not probe.clusters:
        return f"It has {replies} to fixed prompts; copies of a deterministic reply count once."
    return f"Its intervals rest on {counted(probe.clusters, 'cluster')}, with {replies} in all."


def _facts(probe: ProbeResult) -> list[str]:
    record = probe.protocol
    asked, changed = each_text(record.asked).replace("\n", "; "), changed_settings(probe)
    sent = each_text([{k: v for k, v in s.items() if k in changed} for s in record.sent])
    scorers = listed(f"{scorer_text(scorer)} for {role}" for role, scorer in record.scorers.items())
    switches = [(kind.method, record.options.get(kind.option)) for kind in installed()]
    sentences = [
        f"Our adaptation: {record.adaptation}" if record.adaptation else "",
        f"{_size(probe)} The seed is {record.seed}.",
        *(method.format(_value_text(value)) for method, value in switches if value),
        *dict.fromkeys(f"Data ({file.source}): {file.note}" for file in record.data if file.note),
        f"Decoding: {asked}." if asked else "",
        f"The model was sent {sent} instead." if changed else "",
        f"Scorers: {scorers}." if scorers else "",
        f"Reader: {scorer_text(record.reader)}." if record.reader else "",
        *(
            f"{each.corrected} is {each.metric} corrected by prediction-powered inference, from "
            f"{counted(each.labels, 'label')} on a random sample of the replies."
            for each in probe.agreements
        ),
    ]
    return list(filter(None, sentences))


def _value_text(value: Json) -> str:
    return listed(map(str, value)) if isinstance(value, list | tuple) else str(value)
