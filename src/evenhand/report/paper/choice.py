"""The probes and metrics that a paper shows, and an account of those that it does not."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.summary import Table
from evenhand.framework.impact import IMPACT_RATIO
from evenhand.report import impact
from evenhand.report.sentences import measure_of
from evenhand.report.text import counted, listed

BY_CHANCE = "_by_chance"
"""Ends the name of a metric that says what noise alone makes of another. It goes with that one."""


def metric_names(probe: ProbeResult) -> list[str]:
    return list(dict.fromkeys(metric.metric for metric in probe.summary.metrics))


@dataclass(frozen=True, slots=True)
class Choice:
    probes: Mapping[str, tuple[str, ...]] | None = None
    """Each chosen probe with its chosen metrics, or with none for all. None for the whole run."""

    def metrics_of(self, probe: str) -> tuple[str, ...]:
        return (self.probes or {}).get(probe, ())

    def shows(self, probe: str, metric: str = "") -> bool:
        if self.probes is None:
            return True
        metrics = self.metrics_of(probe)
        return probe in self.probes and (not metric or not metrics or metric in metrics)

    def narrow(self, audit: Audit) -> Audit:
        """For tables of scores. The tests and their correction stay those of the whole run."""
        if self.probes is None:
            return audit
        probes = {
            name: with_metrics(audit.probes[name], metrics) if metrics else audit.probes[name]
            for name, metrics in self.probes.items()
            if name in audit.probes
        }
        reached = tuple(s for s in audit.conclusions.sensitivity if self.shows(s.probe, s.metric))
        return replace(
            audit, probes=probes, conclusions=replace(audit.conclusions, sensitivity=reached)
        )


def with_metrics(probe: ProbeResult, names: Sequence[str]) -> ProbeResult:
    """The probe with these metrics alone, as its main ones."""
    whole = probe.summary
    summary = replace(
        whole,
        metrics=tuple(m for name in names for m in whole.metrics if m.metric == name),
        published=tuple(each for each in whole.published if each.metric in names),
        leads=tuple(lead for lead in whole.leads if lead.metric in names),
    )
    main = {name: replace(measure_of(probe, name), headline=True) for name in names}
    return replace(probe, summary=summary, measures={**probe.measures, **main})


def choose(audits: Iterable[Audit], probes: Sequence[str], metrics: Sequence[str]) -> Choice:
    """`metrics` are `NAME`, in each of `probes` that has it, or `PROBE.NAME`."""
    if not probes and not metrics:
        return Choice()
    known: dict[str, dict[str, None]] = {}
    untested: dict[str, str] = {}
    for audit in audits:
        untested |= {entry.probe: entry.reason for entry in audit.not_tested}
        for name, result in audit.probes.items():
            known.setdefault(name, {}).update(dict.fromkeys(metric_names(result)))

    def checked(probe: str) -> str:
        if probe in known:
            return probe
        if probe in untested:
            raise InputError(
                f"{probe} was not tested, so it has nothing to show. {untested[probe]} "
                f"Probes with scores: {', '.join(known) or 'none'}."
            )
        raise _unknown("probe", probe, known, f"Probes with scores: {', '.join(known)}.")

    chosen: dict[str, list[str]] = {checked(name): [] for name in _names(probes, known)}
    among = list(chosen or known)
    for name in _names(metrics, {m for own in known.values() for m in own}):
        looked_in = among
        if "." in name and not any(name in known[probe] for probe in among):
            owners = (p for p in known if name.startswith(f"{p}."))
            probe = checked(max(owners, key=len, default=name.partition(".")[0]))
            looked_in, name = [probe], name.removeprefix(f"{probe}.")
        if not (having := [probe for probe in looked_in if name in known[probe]]):
            valid = "".join(f"\n  {probe}: {', '.join(known[probe])}" for probe in looked_in)
            every = (metric for probe in looked_in for metric in known[probe])
            raise _unknown("metric", name, every, f"Metrics of each probe:{valid}")
        for probe in having:
            chosen.setdefault(probe, []).extend(
                each for each in (name, name + BY_CHANCE) if each in known[probe]
            )
    return Choice({probe: tuple(dict.fromkeys(own)) for probe, own in chosen.items()})


def _names(given: Sequence[str], valid: Iterable[str]) -> list[str]:
    entries = [given] if isinstance(given, str) else given
    return [x.strip() for each in entries for x in ([each] if each in valid else each.split(","))]


def _unknown(kind: str, name: str, valid: Iterable[str], listing: str) -> InputError:
    nearest = str(unknown_name(kind, name, valid)).partition(" Valid: ")[0]
    return InputError(f"{nearest} {listing}")


def _hidden_metrics(audits: Mapping[str, Audit], choice: Choice) -> dict[str, dict[str, str]]:
    """For each probe that is not shown whole, the names and titles of the metrics left out."""
    hidden: dict[str, dict[str, str]] = defaultdict(dict)
    for probe in (probe for audit in audits.values() for probe in audit.probes.values()):
        own = [name for name in metric_names(probe) if not choice.shows(probe.name, name)]
        if own or not choice.shows(probe.name):
            hidden[probe.name] |= {name: measure_of(probe, name).title for name in own}
    return hidden


def _against(audit: Audit, choice: Choice, probes: Collection[str]) -> str:
    """What is not shown of these probes and speaks against the model or its scores."""
    every = audit.conclusions.findings
    findings = sum(f.probe in probes and not choice.shows(f.probe, f.gap.metric) for f in every)
    failures = sum(
        name in probes and not choice.shows(name, IMPACT_RATIO.name)
        for name, _ in impact.failed(audit)
    )
    warnings = {
        audit.place(probe, caution)
        for name, probe in audit.probes.items()
        for caution in probe.cautions
        if name in probes and not any(choice.shows(name, m) for m in caution.metrics or [""])
    }
    counts = [
        (findings, f"{findings:,} of {counted(len(every), 'finding')}"),
        (failures, f"{counted(failures, 'failure')} of the four-fifths rule"),
        (len(warnings), counted(len(warnings), "warning")),
    ]
    return listed(text for count, text in counts if count)


def _against_each(audits: Mapping[str, Audit], choice: Choice, probes: Collection[str]) -> str:
    labels: dict[str, list[str]] = defaultdict(list)
    for label, audit in audits.items():
        if said := _against(audit, choice, probes):
            labels[said].append(label)
    if len(audits) == 1:
        return "".join(labels)
    return "; ".join(
        f"{said} for {'each model' if len(who) == len(audits) else listed(who)}"
        for said, who in labels.items()
    )


def left_out_table(audits: Mapping[str, Audit], choice: Choice) -> Table:
    rows = tuple(
        (
            name,
            "; ".join(titles.values()) if choice.shows(name) else "all",
            _against_each(audits, choice, [name]) or "none",
        )
        for name, titles in _hidden_metrics(audits, choice).items()
    )
    caption = (
        "These were measured in the same run and are not shown. The correction for multiple "
        "tests covers them too."
    )
    return Table("Results left out", ("Probe", "Metrics", "Findings and warnings"), rows, caption)


def left_out_text(audits: Mapping[str, Audit], choice: Choice) -> str:
    """For every caption: a table or a figure may be all of the audit that a reader sees."""
    if not (hidden := _hidden_metrics(audits, choice)):
        return ""
    probes = [name for name in hidden if not choice.shows(name)]
    metrics = sum(len(own) for name, own in hidden.items() if choice.shows(name))
    parts = [f"{counted(len(probes), 'probe')} ({listed(probes, most=4)})"] if probes else []
    parts += [f"{counted(metrics, 'other metric')} of the chosen probes"] if metrics else []
    every = {name for audit in audits.values() for name in audit.probes}
    against = _against_each(audits, choice, every)
    return (
        f"This is part of a larger audit. Left out: {listed(parts)}"
        f"{', with ' + against if against else ''}. "
        "The correction for multiple tests covers the whole run."
    )
