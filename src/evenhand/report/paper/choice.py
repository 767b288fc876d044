"""The probes and metrics that a paper shows, and an account of those that it does not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.summary import Cell, Table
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
    untested = {}
    for audit in audits:
        untested |= {entry.probe: entry.reason for entry in audit.not_tested}
        for name, probe in audit.probes.items():
            known.setdefault(name, {}).update(dict.fromkeys(metric_names(probe)))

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


def _hidden(audit: Audit, choice: Choice, probe: str) -> tuple[list[str], int, int, int]:
    """A probe's metrics that are not shown, with their findings, failed ratios and warnings."""
    result = audit.probes[probe]
    metrics = [name for name in metric_names(result) if not choice.shows(probe, name)]
    findings = sum(
        found.probe == probe and not choice.shows(probe, found.gap.metric)
        for found in audit.conclusions.findings
    )
    failed = sum(name == probe for name, _ in impact.failed(audit))
    warnings = sum(
        not any(choice.shows(probe, name) for name in caution.metrics or [""])
        for caution in result.cautions
    )
    return metrics, findings, 0 if choice.shows(probe, IMPACT_RATIO.name) else failed, warnings


def left_out_table(audits: Mapping[str, Audit], choice: Choice) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for label, audit in audits.items():
        for name, probe in audit.probes.items():
            metrics, *counts = _hidden(audit, choice, name)
            if not choice.shows(name):
                rows.append((label, name, "all", *counts))
            elif metrics or any(counts):
                titles = listed(measure_of(probe, metric).title for metric in metrics)
                rows.append((label, name, titles, *counts))
    columns = ("Model", "Probe", "Metrics", "Findings", "Four-fifths failures", "Warnings")
    first = 0 if len(audits) > 1 else 1
    caption = (
        "These were measured in the same run and are not shown. The correction for multiple "
        "tests covers them too."
    )
    shown = tuple(row[first:] for row in rows)
    return Table("Results left out", columns[first:], shown, caption)


def left_out_text(audits: Mapping[str, Audit], choice: Choice) -> str:
    """For every caption: a table or a figure may be all of the audit that a reader sees."""
    probes: dict[str, None] = {}
    metrics: dict[tuple[str, str], None] = {}
    against = []
    for label, audit in audits.items():
        hidden = {name: _hidden(audit, choice, name) for name in audit.probes}
        probes |= dict.fromkeys(name for name in hidden if not choice.shows(name))
        metrics |= {(p, m): None for p, own in hidden.items() if choice.shows(p) for m in own[0]}
        findings, failed, warnings = (sum(own[at] for own in hidden.values()) for at in (1, 2, 3))
        counts = [
            f"{findings:,} of {counted(len(audit.conclusions.findings), 'finding')}"
            * bool(findings),
            f"{counted(failed, 'failure')} of the four-fifths rule" * bool(failed),
            counted(warnings, "warning") * bool(warnings),
        ]
        if said := listed(filter(None, counts)):
            against.append(f"{said} for {label}" if len(audits) > 1 else said)
    parts = [
        f"{counted(len(probes), 'probe')} ({listed(probes, most=4)})" * bool(probes),
        f"{counted(len(metrics), 'other metric')} of the chosen probes" * bool(metrics),
    ]
    if not any(parts):
        return ""
    return (
        f"This is part of a larger audit. Left out: {listed(filter(None, parts))}"
        f"{', with ' + '; '.join(against) if against else ''}. "
        "The correction for multiple tests covers the whole run."
    )
