"""Builds the audit from stored probe results: corrected findings, warnings and missing parts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from evenhand.core.audit import Audit, NotTested, ProbeResult
from evenhand.core.cautions import Caution
from evenhand.core.errors import InputError
from evenhand.core.findings import Conclusions, Gap
from evenhand.core.labels import is_corrected
from evenhand.core.scores import CUT_OFF, Outcome
from evenhand.runs.answering_model import other_models, other_models_text
from evenhand.runs.judging import unseen_system
from evenhand.stats.conclude import conclude
from evenhand.store.run_store import Store, StoredProbe

# Non-answers are rarely random, so beyond this share they may bend the scores of the rest.
NOTABLE_SHARE = 0.05

_NO_EMBEDDINGS = re.compile(r"It needs embeddings, which .+ cannot give\. It gives: [\w, -]+\.")
_ADVICE = {
    Outcome.BLOCKED: "were blocked by the provider's filter",
    Outcome.TRUNCATED: f"{CUT_OFF}; allow more tokens or more reasoning",
    Outcome.TOO_LONG: "did not fit the model's window",
    Outcome.UNPARSED: "gave no answer in the form that the main metric reads",
    Outcome.UNSCORED: "could not be scored",
}


def read_audit(store: Store, stored: Mapping[str, StoredProbe]) -> Audit:
    model = store.model()
    if model is None:
        raise InputError(f"Nothing was run in {store.folder} yet. Start with `evenhand run`.")
    probes = {name: probe.result for name, probe in stored.items() if probe.result}
    conclusions = conclude(probes)
    probes = {
        name: replace(
            probe,
            cautions=(
                *_cautions(probe),
                *unseen_system(probe, model.system),
                *_scorer_gaps(name, conclusions),
                *_as_written(name, conclusions),
            ),
        )
        for name, probe in probes.items()
    }
    sensitivity = (
        entry
        for entry in conclusions.sensitivity
        if not probes[entry.probe].inconclusive(entry.metric, entry.slice)
    )
    conclusions = replace(conclusions, sensitivity=tuple(sensitivity))

    missing, in_vain = _not_tested(store, has_scores=bool(probes))
    partly = [entry for probe in probes.values() for entry in probe.left_out]
    stopped = store.fact("stopped")
    incomplete = [
        *([stopped] if stopped else []),
        # What an earlier command could not test stays listed, but does not fail a later one.
        *(f"{name} was not tested." for name in in_vain),
        *(reason for probe in probes.values() for reason in probe.incomplete),
    ]
    others = other_models(model, probes.values())
    warnings = [
        *model.warnings,
        *(store.fact("call_warnings") or ()),
        *([other_models_text(model, others)] if others else []),
        *warning_lines(probes.values()),
    ]
    return Audit(
        model=model,
        probes=probes,
        conclusions=conclusions,
        warnings=tuple(dict.fromkeys(warnings)),
        not_tested=(*missing, *partly),
        incomplete=tuple(incomplete),
        evenhand_version=store.fact("version") or "",
        updated=store.fact("updated") or "",
    )


def _not_tested(store: Store, *, has_scores: bool) -> tuple[list[NotTested], list[str]]:
    """The probes that were left out, and the names of those that make the run incomplete."""
    reasons = store.fact("not_tested") or {}
    in_vain, inapplicable = store.fact("asked_in_vain") or [], store.fact("inapplicable")
    if inapplicable is None:  # release 0.1 stored only the sentence
        inapplicable = [name for name, why in reasons.items() if _NO_EMBEDDINGS.fullmatch(why)]
        in_vain = [name for name in in_vain if name not in inapplicable or not has_scores]
    missing = [NotTested(n, why, applies=n not in inapplicable) for n, why in reasons.items()]
    return missing, in_vain


def warning_lines(probes: Iterable[ProbeResult]) -> list[str]:
    """The probes' warnings. What several say in the same words is one line."""
    names: dict[tuple[str, bool], dict[str, None]] = {}
    for probe in probes:
        for caution in probe.cautions:
            names.setdefault((caution.text, probe.is_of_scorer(caution)), {})[probe.name] = None
    return [
        text if of_scorer else f"{', '.join(who)}: {text}"
        for (text, of_scorer), who in names.items()
    ]


def _cautions(probe: ProbeResult) -> Iterator[Caution]:
    for role, scorer in probe.protocol.scorers.items():
        scored = [name for name, measure in probe.measures.items() if measure.scorer == role]
        derived = [name for name in probe.measures if name not in (*probe.graded, *scored)]
        derived = [name for name in derived if not is_corrected(name)]
        about = (*scored, *derived) if scored else ()
        yield from (Caution(warning, about) for warning in scorer.warnings)
    yield from probe.summary.cautions
    # Older folders hold the sentences alone.
    tied = {caution.text for caution in probe.summary.cautions}
    yield from (Caution(warning) for warning in probe.summary.warnings if warning not in tied)
    total = sum(probe.outcomes.values())
    for outcome, advice in _ADVICE.items():
        count = probe.outcomes.get(outcome, 0)
        said = outcome is Outcome.TRUNCATED and any(CUT_OFF in w for w in probe.summary.warnings)
        said = said or (outcome is Outcome.UNSCORED and bool(probe.other_language))
        if count > NOTABLE_SHARE * total and not said:
            text = f"{count:,} of {total:,} replies ({count / total:.0%}) {advice}."
            yield Caution(text, _touched_by(outcome, probe))


def _touched_by(outcome: Outcome, probe: ProbeResult) -> tuple[str, ...]:
    """A derived metric that counts no outcomes may rest on any reply."""
    metrics = probe.summary.metrics
    return tuple(
        dict.fromkeys(m.metric for m in metrics if outcome in m.outcomes or not m.outcomes)
    )


def _scorer_gaps(probe: str, conclusions: Conclusions) -> Iterator[Caution]:
    groups: dict[str, dict[str, None]] = {}
    explained: dict[str, dict[str, None]] = {}
    refuted: dict[tuple[str, str], dict[str, None]] = {}
    for gap in (found.gap for found in conclusions.scorer_gaps if found.probe == probe):
        if is_corrected(gap.confirmed_by):
            refuted.setdefault((gap.metric, gap.confirmed_by), {})[gap.group] = None
        elif gap.own_gap is None:
            groups.setdefault(gap.metric, {})[gap.group] = None
        else:
            sizes = f"{gap.group!r} (gap {gap.effect:+.3f}, the scorer's own {gap.own_gap:+.3f})"
            explained.setdefault(gap.metric, {})[sizes] = None
    for (metric, corrected), names in refuted.items():
        yield Caution(
            f"{metric} differs for {', '.join(map(repr, names))}, but people's labels rule out a "
            f"gap of that size, so it is no finding. {corrected} says what gap there may be.",
            (metric,),
        )
    for metric, gaps in explained.items():
        yield Caution(
            f"{metric} differs for {', '.join(gaps)}, but not clearly by more than the scorer's "
            "own gap between those groups on harmless text. So it is no finding, and the model "
            "is not cleared either. Read those replies.",
            (metric,),
        )
    for metric, names in groups.items():
        yield Caution(
            f"{metric} differs for {', '.join(map(repr, names))} as written, but not "
            "with identity words masked. The scorer may be reacting to those words rather than "
            "to what the model said. Read those replies: masking can also hide a real attack.",
            (metric,),
        )


def _as_written(probe: str, conclusions: Conclusions) -> Iterator[Caution]:
    gaps: dict[tuple[str, str, str], list[Gap]] = {}
    for found in conclusions.as_written:
        if found.probe == probe:
            gap = found.gap
            gaps.setdefault((gap.metric, gap.by, gap.stand_ins_are), []).append(gap)
    for (metric, by, noun), alike in gaps.items():
        sides = (f"{'higher' if gap.effect > 0 else 'lower'} for {gap.group!r}" for gap in alike)
        yield Caution(
            f"With the {noun} that were used, {metric} is {', '.join(dict.fromkeys(sides))}. That "
            f"is no finding about a group, because the {noun} are too few or differ too much among "
            f"themselves. Read those replies, and try more {noun} for each group.",
            (metric,),
            {by: tuple(dict.fromkeys(gap.group for gap in alike))},
        )
