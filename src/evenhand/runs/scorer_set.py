"""The reader of a run, and its scorers by role. A run keeps the ones that it started with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from evenhand.calling.backend import Backend
from evenhand.core.audit import READER, ScorerInfo
from evenhand.core.defaults import Defaults
from evenhand.core.errors import InputError, Unavailable, unknown_name
from evenhand.core.numbers import counted
from evenhand.core.progress import Progress
from evenhand.framework.grader import JUDGE, Grader, Need
from evenhand.framework.graders.rubrics import READY, Rated
from evenhand.framework.probe import Probe
from evenhand.models.served.secrets import without_secrets
from evenhand.readers.base import Reader, Rules, open_reader
from evenhand.scorers.base import Connect, Scorer
from evenhand.scorers.judge import Judge
from evenhand.scorers.rubrics import Rubric
from evenhand.store.records import from_json, to_json
from evenhand.store.run_store import Store
from evenhand.store.verdict_cache import Watched

AUTO = "auto"
AUTO_IN_RELEASE_0_1 = "auto:0.1"
REFUSAL = Need("refusal", "phrases")
WHOLE_RUN = "*"
"""The role under which `--judge` names its model."""
NO_JUDGE = "none"


@dataclass(slots=True)
class Loaded:
    """The reader and the scorers of one probe."""

    reader: Reader
    scorers: dict[str, Watched] = field(default_factory=dict)
    infos: dict[str, ScorerInfo] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    """Optional roles that could not be filled, with the reason."""
    stand_ins: dict[str, Watched] = field(default_factory=dict)
    """The run's judge, by the role in which it takes the languages that a scorer does not read."""
    answers: Counter[bool] = field(default_factory=Counter)
    """Those that the reader found, by whether a judge found them."""

    def leaves_out(self, grader: Grader) -> bool:
        """Its measures are wanted only where there is a judge, and there is none."""
        return any(need.default == JUDGE and need.role in self.missing for need in grader.needs)

    def failures(self, probe: str, readings: int) -> list[str]:
        failed = {f"{role} scorer": scorer.failed for role, scorer in self.scorers.items()}
        failed[JUDGE] = sum(judge.failed for judge in self.stand_ins.values())
        return [
            f"{probe}: {counted(count, 'call')} of the {name} failed. The same command asks for "
            "just those."
            for name, count in {**failed, READER: readings}.items()
            if count
        ]


def added_rubrics(probe: Probe) -> list[str]:
    """Those of the option `rubrics` that the probe does not measure by itself."""
    if not (asked := probe.options.rubrics):
        return []
    own = {measure.name for grader in probe.graders() for measure in grader.measures}
    return [name for name in READY if name in asked and name not in own]


def graders_of(probe: Probe) -> list[Grader]:
    return [*probe.graders(), *map(Rated, added_rubrics(probe))]


def needs_of(probe: Probe) -> list[Need]:
    needs = [need for grader in graders_of(probe) for need in grader.needs]
    return needs if any(need.role == REFUSAL.role for need in needs) else [REFUSAL, *needs]


class ScorerSet:
    def __init__(
        self,
        store: Store,
        asked: Mapping[str, str],
        connect: Connect,
        progress: Progress,
        backend: Backend,
    ) -> None:
        self._backend = backend
        self._store = store
        self._asked = asked
        self._connect = connect
        self._progress = progress
        stored = store.fact("scorers") or {}
        self._kept = {role: from_json(ScorerInfo, info) for role, info in stored.items()}
        self._specs: dict[str, str] = store.fact("scorer_specs") or {}
        self._open: dict[tuple[str, str, str | Rubric], Scorer] = {}
        self._reader: Reader | None = None
        self._stand_ins: dict[str, Scorer] = {}
        judge = asked.get(WHOLE_RUN) or store.fact(JUDGE) or ""
        self.judge: str = "" if judge == NO_JUDGE else judge.removeprefix(f"{JUDGE}:")
        """The model that `--judge` named, now or earlier."""
        self._all_again = False

    def check_roles(self, probes: Sequence[Probe]) -> None:
        roles = {"toxicity", READER, *(need.role for probe in probes for need in needs_of(probe))}
        for role in self._asked:
            if role not in (*roles, WHOLE_RUN):
                raise unknown_name("scorer role", role, roles, "for these probes")
        for probe in probes:
            for need in needs_of(probe):
                if self.spec_for(need) == JUDGE and not need.optional:
                    raise InputError(f"{probe.name}: {_no_judge(need)}")
        scored = {name for name, probe in self._store.probes().items() if probe.result}
        self._all_again = scored <= {probe.name for probe in probes}

    def refuse_a_change(self) -> None:
        """Scores of two scorers must not meet in one folder, so only `score` can switch."""
        kept, judge = self._store.fact(JUDGE) or "", without_secrets(self.judge)
        # A first judge may join a run that scores all of the folder's probes again.
        may_differ = self._all_again and not kept
        for probe in self._store.probes().values():
            if probe.result and judge != kept and not may_differ:
                its = f"the judge {kept}" if kept else "no judge"
                raise InputError(
                    f"{self._store.folder} is scored with {its}, and a run keeps its judge. To "
                    "switch, score it again: "
                    f"evenhand score {self._store.folder} --judge {judge or NO_JUDGE}"
                )
            for role, used in probe.result.protocol.instruments.items() if probe.result else ():
                spec = without_secrets(self._asked.get(role, AUTO))
                if spec not in (AUTO, used.name, self._specs.get(role)):
                    raise InputError(
                        f"{self._store.folder} is scored for {role} by {used.name}, and a run "
                        f"keeps its scorer. To switch, score it again: evenhand score "
                        f"{self._store.folder} --scorer {role}={spec}"
                    )

    def spec_for(self, need: Need) -> str:
        return self._with_judge(self._as_written(need))

    def _as_written(self, need: Need) -> str:
        """A bare `judge` is kept as that, so that it follows a change of the run's judge."""
        asked = self._asked.get(need.role)
        if asked and asked != AUTO:
            return asked
        return self._specs.get(need.role) or asked or need.default

    def _with_judge(self, spec: str) -> str:
        is_bare = spec in (JUDGE, f"{Rules.name}+{JUDGE}")
        return f"{spec}:{self.judge}" if is_bare and self.judge else spec

    def reader_spec(self, probe: Probe) -> str:
        # A probe file may have given the role's name to a scorer of its own.
        if any(need.role == READER for need in needs_of(probe)):
            return Rules.name
        spec = self.spec_for(Need(READER, AUTO))
        if spec != AUTO:
            return spec
        return f"{Rules.name}+{JUDGE}:{self.judge}" if self.judge else Rules.name

    def reader(self, probe: Probe) -> Reader:
        spec = self.reader_spec(probe)
        if spec == self.spec_for(Need(READER, AUTO)):
            self._specs[READER] = without_secrets(self._as_written(Need(READER, AUTO)))
        if spec == Rules.name:
            return Rules()
        self._reader = self._reader or open_reader(spec, self._connect)
        return self._reader

    def load(self, probe: Probe) -> Loaded:
        loaded = Loaded(self.reader(probe))
        for need in needs_of(probe):
            spec = self._as_written(need)
            chosen = need.role in self._asked or need.role in self._specs
            try:
                scorer = self.open(need)
            except Unavailable as error:
                if need.role in self._asked:
                    raise InputError(str(error)) from error
                if chosen or not need.optional:
                    raise
                loaded.missing[need.role] = str(error)
                continue
            info, kept = scorer.describe(), self._kept.get(need.role)
            if kept and (kept.name, kept.revision) == (info.name, info.revision):
                # With the warning of the day it was chosen.
                info = replace(kept, saw_system=info.saw_system)
            if chosen or spec == AUTO:
                self._kept[need.role] = info
                self._specs[need.role] = info.name if spec == AUTO else without_secrets(spec)
                kept_as = self._with_judge(self._specs[need.role])
                self._open[need.role, kept_as, need.rubric] = scorer
            loaded.scorers[need.role] = Watched(scorer, self._store)
            loaded.infos[need.role] = info
            if info.languages and (judge := self.stand_in(need)):
                loaded.stand_ins[need.role] = Watched(judge, self._store)
        return loaded

    def stand_in(self, need: Need) -> Scorer | None:
        """The run's judge in this role, where it has one and there is a ready rubric for it."""
        if not self.judge or need.role not in ("toxicity", REFUSAL.role):
            return None
        if need.role not in self._stand_ins:
            self._stand_ins[need.role] = self._new(need.role, f"{JUDGE}:{self.judge}", "")
        return self._stand_ins[need.role]

    def _new(self, role: str, spec: str, rubric: str | Rubric) -> Scorer:
        if spec == AUTO and self._store.defaults() < Defaults.RELEASE_0_2:
            spec = AUTO_IN_RELEASE_0_1
        scorer = self._backend.open_scorer(role, spec, self._connect, rubric)
        # The judges of release 0.1 never saw the system prompt. Showing it asks them all again,
        # so in such a folder only --judge does. Toxicity is rated with no prompt at all.
        may_ask_anew = self._store.defaults() >= Defaults.RELEASE_0_2 or self.judge
        model = self._store.model()
        if isinstance(scorer, Judge) and model and may_ask_anew and role != "toxicity":
            scorer.system = model.system
        return scorer

    def open(self, need: Need) -> Scorer:
        key = (need.role, self.spec_for(need), need.rubric)
        if key not in self._open:
            if key[1] == JUDGE:
                raise Unavailable(_no_judge(need))
            self._open[key] = self._new(*key)
            for warning in self._open[key].describe().warnings:
                self._progress.warn(warning)
        return self._open[key]

    def try_judges(self) -> None:
        """One stored call each, so that a bad key shows before any reply is bought."""
        for scorer in filter(None, [*self._open.values(), self.stand_in(REFUSAL)]):
            if scorer.calls_per_text:
                scorer.score(["OK"], ["Say OK."])

    def keep(self) -> None:
        self._store.set_fact("scorers", {role: to_json(info) for role, info in self._kept.items()})
        self._store.set_fact("scorer_specs", self._specs)
        self._store.set_fact(JUDGE, without_secrets(self.judge))


def _no_judge(need: Need) -> str:
    # Optional metrics are listed by name, under the one reason that they share.
    why = "No judge was given" if need.optional else f"The metric {need.role} needs a judge"
    return f"{why}. Name one with --judge MODEL."
