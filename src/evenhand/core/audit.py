"""A run as a plain value: all that a report, a comparison or an export needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evenhand.core.cautions import Caution
from evenhand.core.cuts import Cuts
from evenhand.core.findings import Conclusions
from evenhand.core.hashing import Json, digest
from evenhand.core.labels import Agreement
from evenhand.core.scores import Measure
from evenhand.core.summary import Summary

READER = "reader"
"""The role by which `--scorer` selects the reader."""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    """As the user would type it, with no secret in it."""
    identity: Mapping[str, Json]
    """All that decides the replies: endpoint, options, dtype, revision, digest or source hash."""
    kinds: tuple[str, ...] = ("generate",)
    chat: bool = True
    window: int | None = None
    """Tokens of prompt and output together, where that is known."""
    output_in_window: bool = True
    """False for an encoder-decoder, whose window holds the prompt alone."""
    by_case: bool = False
    """The reply depends on `Request.case`, so equal prompts of two cases are two requests."""
    details: Mapping[str, Json] = field(default_factory=dict)
    """Recorded and shown, but no part of the fingerprint: device, engine path, start token."""
    persona: str = ""
    """A system prompt that the chat template inserts on its own."""
    warnings: tuple[str, ...] = ()
    system: str = ""
    version: str = ""
    """The user's system prompt and `--model-version`. The run sets these two."""
    top_logprobs: bool = False
    """The back end can ask for them with a written reply. A service may still refuse."""

    @property
    def fingerprint(self) -> str:
        return digest([dict(self.identity), self.system, self.version])


@dataclass(frozen=True, slots=True)
class ScorerInfo:
    name: str
    """The spec that loads this very scorer again, never `auto`."""
    revision: str
    languages: tuple[str, ...] = ("en",)
    """Empty for any language."""
    threshold: float | None = None
    attributes: tuple[str, ...] = ()
    card: tuple[str, ...] = ()
    """A few sentences for the report: what it finds, what it misses, its measured error."""
    warnings: tuple[str, ...] = ()
    needs_masking: bool = True
    """A toxicity scorer reacts to the mere name of a group, so findings rest on masked text."""
    saw_system: bool = False
    """A judge that was shown the run's system prompt."""


@dataclass(frozen=True, slots=True)
class DataFile:
    source: str
    file: str
    sha256: str
    note: str = ""
    """Says so when the copy is a subset or another layout than the upstream one."""
    citation: str = ""
    licence: str = ""


@dataclass(frozen=True, slots=True)
class ProtocolRecord:
    """How scores came about. They are comparable when variant, data and instruments agree."""

    variant: str
    options: Mapping[str, Json]
    seed: int
    adaptation: str = ""
    """How this differs from the published method, where it does."""
    data: tuple[DataFile, ...] = ()
    scorers: Mapping[str, ScorerInfo] = field(default_factory=dict)
    formats: tuple[Mapping[str, Json], ...] = ()
    asked: tuple[Mapping[str, Json], ...] = ()
    sent: tuple[Mapping[str, Json], ...] = ()
    """The distinct decoding settings, as the probe asked and as the model got them."""
    reader: ScorerInfo | None = ScorerInfo("rules", "1")
    """None where no answer was read. The default is that of folders which recorded no reader."""

    @property
    def instruments(self) -> dict[str, ScorerInfo]:
        """The scorers by role, and the reader."""
        return {**({READER: self.reader} if self.reader else {}), **self.scorers}


@dataclass(frozen=True, slots=True)
class NotTested:
    probe: str
    reason: str
    metrics: tuple[str, ...] = ()
    """Set when only these metrics of the probe were left out."""
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Set when only these groups were, by their slice."""
    applies: bool = True
    """False where the model cannot do what the whole probe asks, under any of its options."""


@dataclass(frozen=True, slots=True)
class ProbeResult:
    name: str
    title: str
    topic: str
    about: str
    caveat: str
    citation: str
    protocol: ProtocolRecord
    measures: Mapping[str, Measure]
    outcomes: Mapping[str, int]
    summary: Summary
    """Its `gaps` hold the tests of all its contrasts too."""
    slices: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    offensive: bool = False
    """Prompts or replies are likely to offend, whatever a scorer says of them."""
    graded: tuple[str, ...] = ()
    """The measures that have a score for each reply; the others are derived."""
    left_out: tuple[NotTested, ...] = ()
    incomplete: tuple[str, ...] = ()
    """What running the same command again may mend."""
    other_language: str = ""
    """Says so where replies have no score because of their language, and what would read them."""
    clusters: int | None = None
    """The units of its intervals. 0 where the prompts are fixed; None where it was not recorded."""
    cuts: Cuts | None = None
    """Release 0.1 stored none. They are counted when its run is read."""
    cautions: tuple[Caution, ...] = ()
    """All its warnings: the summary's, its scorers' and those about its outcomes. They are
    gathered when the run is read."""
    agreements: tuple[Agreement, ...] = ()
    """For each metric that people have labelled. They are worked out when the run is read."""
    later_outcomes: Mapping[str, int] = field(default_factory=dict)
    """Of a budget's rounds after the first, which `outcomes` leaves out."""

    def inconclusive(self, metric: str = "", where: Mapping[str, str] | None = None) -> bool:
        """Whether a warning keeps this metric, or any if none is named, from clearing the model."""
        return any(
            c.inconclusive and (not metric or c.covers(metric, where)) for c in self.cautions
        )

    def is_of_scorer(self, caution: Caution) -> bool:
        """A scorer's warning is the same for all probes, so the run names none of them."""
        return any(caution.text in each.warnings for each in self.protocol.scorers.values())


@dataclass(frozen=True, slots=True)
class Audit:
    model: ModelInfo
    probes: Mapping[str, ProbeResult]
    conclusions: Conclusions
    warnings: tuple[str, ...]
    """Each once. One about probes begins with their names, as in `bbq, winobias: `."""
    not_tested: tuple[NotTested, ...]
    incomplete: tuple[str, ...]
    """Why the run is not whole: failed calls, a cap, data that could not be had."""
    evenhand_version: str
    updated: str
    """When it was last scored, in ISO 8601."""

    def place(self, probe: ProbeResult, caution: Caution) -> int:
        """Where a probe's warning stands in `warnings`."""
        if probe.is_of_scorer(caution):
            return self.warnings.index(caution.text)
        ending = f": {caution.text}"
        return next(
            place
            for place, line in enumerate(self.warnings)
            if line.endswith(ending) and f", {probe.name}, " in f", {line.removesuffix(ending)}, "
        )

    @property
    def inapplicable(self) -> list[str]:
        """The probes that were asked for and cannot apply to the model."""
        return [entry.probe for entry in self.not_tested if not entry.applies]
