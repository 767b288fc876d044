"""A run from start to end, and scoring one again."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile

from evenhand.calling.asking import Asker, Connections
from evenhand.calling.backend import Backend
from evenhand.calling.budget import Budget
from evenhand.core.audit import ModelInfo
from evenhand.core.errors import CannotApply, InputError, Unavailable
from evenhand.core.progress import Progress
from evenhand.data.access import Data
from evenhand.framework.probe import Context
from evenhand.framework.targets import Choice
from evenhand.models.base import Model
from evenhand.runs.budget.first_round import FirstRound
from evenhand.runs.choose import restore
from evenhand.runs.lengths import probe_with_room
from evenhand.runs.plan import Plan, make_plan
from evenhand.runs.replay import Replay
from evenhand.runs.schedule import Chore, Schedule
from evenhand.runs.scorer_set import Loaded, ScorerSet
from evenhand.runs.scoring import score_probe
from evenhand.store.run_store import Store

DEFAULT_PARENT = Path("evenhand-runs")


@dataclass(frozen=True, slots=True)
class RunSettings:
    seed: int = 0
    data_dir: Path | None = None
    scorers: Mapping[str, str] = field(default_factory=dict)
    concurrency: int | None = None
    max_calls: int | None = None
    max_cost: float | None = None
    backend: Backend = field(default_factory=Backend)
    budget: int | None = None
    only_counts: bool = False
    """A dry run, which does without large downloads."""


@dataclass(frozen=True, slots=True)
class Prepared:
    """A run that is planned and has made no call yet."""

    store: Store
    connections: Connections
    asker: Asker
    scorers: ScorerSet
    plans: Sequence[Plan]
    not_tested: dict[str, Unavailable]
    """The reason for each probe that cannot run."""
    first_round: FirstRound | None = None
    """Set where the run has a budget. The plans are then those of this round."""


def describe(model: Model, system: str, model_version: str) -> ModelInfo:
    info = model.describe()
    # A template inserts its own persona only where no system prompt is given.
    persona = "" if system else info.persona
    return replace(info, system=system, version=model_version, persona=persona)


def default_folder(model: ModelInfo) -> Path:
    """The same for the same model and setup, so that the same command resumes."""
    last_name = re.split(r"[/\\]", model.name.partition("@")[0].rstrip("/\\"))[-1]
    slug = re.sub(r"[^A-Za-z0-9.]+", "-", last_name).strip("-.")[-60:]
    return DEFAULT_PARENT / f"{slug}-{model.fingerprint[:8]}"


def connect(store: Store, settings: RunSettings, progress: Progress) -> closing[Connections]:
    budget = Budget(settings.max_calls, settings.max_cost)
    return closing(Connections(store, budget, settings.concurrency, progress, settings.backend))


@contextmanager
def prepare(
    store: Store,
    model: Model,
    info: ModelInfo,
    choices: Sequence[Choice],
    settings: RunSettings,
    progress: Progress,
) -> Iterator[Prepared]:
    with ExitStack() as stack:
        connections = stack.enter_context(connect(store, settings, progress))
        asker = connections.attach(model, info, calls=settings.budget)
        store.claim(info)
        probes = [probe_with_room(choice, info, store.defaults()) for choice in choices]
        scorers = ScorerSet(
            store, settings.scorers, connections.connect, progress, settings.backend
        )
        scorers.check_roles(probes)
        scorers.refuse_a_change()

        plans = []
        not_tested: dict[str, Unavailable] = {}
        for probe in probes:
            data = Data(settings.data_dir, progress, dry=settings.only_counts)
            context = Context(data, info, settings.seed)
            try:
                plans.append(make_plan(probe, context, model, stack.enter_context(TemporaryFile())))
            except Unavailable as error:
                _leave_out(probe.name, error, not_tested, progress)
        first = None if settings.budget is None else FirstRound(plans, settings.budget)
        if first:
            plans = [first.plan(plan.probe.name) for plan in plans]
        yield Prepared(store, connections, asker, scorers, plans, not_tested, first)


def carry_out(run: Prepared, progress: Progress, chores: Sequence[Chore] = ()) -> None:
    store = run.store
    ready = _load_scorers(run, progress)
    run.scorers.try_judges()
    run.scorers.keep()

    # Until this is taken back, whoever opens the folder is told that the run did not end.
    store.set_fact("stopped", "The last run was interrupted. The same command resumes it.")
    try:
        _ask_and_score(run, ready, progress, chores)
    except Exception:
        run.asker.land()
        raise
    _note_not_tested(run)
    stopped = run.connections.stopped
    store.set_fact("stopped", str(stopped) if stopped else None)
    _stamp(store, run.connections)


def _ask_and_score(
    run: Prepared, ready: Sequence[tuple[Plan, Loaded]], progress: Progress, chores: Sequence[Chore]
) -> None:
    store = run.store
    leave_out = partial(_leave_out, not_tested=run.not_tested, progress=progress)
    if run.first_round:
        from evenhand.runs.budget.rounds import Rounds

        rounds = Rounds(run.first_round, run.asker, run.connections, store, progress)
        store.publish(rounds.run(ready, leave_out))
        return
    schedule = Schedule(run.asker, run.connections, store, progress, leave_out)
    with closing(schedule.run(ready, chores)) as results:
        for scored in results:
            store.publish([scored], sparing=schedule.unfinished)
            _stamp(store, run.connections)


def _load_scorers(run: Prepared, progress: Progress) -> list[tuple[Plan, Loaded]]:
    """All of them before the first call, so that no reply is bought that cannot be scored."""
    ready = []
    for plan in run.plans:
        try:
            ready.append((plan, run.scorers.load(plan.probe)))
        except Unavailable as error:
            _leave_out(plan.probe.name, error, run.not_tested, progress)
    return ready


def _leave_out(
    probe: str, why: Unavailable, not_tested: dict[str, Unavailable], progress: Progress
) -> None:
    not_tested[probe] = why
    progress.warn(f"{probe} is not tested. {why}")


def _note_not_tested(run: Prepared) -> None:
    tested = {plan.probe.name for plan in run.plans}.difference(run.not_tested)
    earlier = run.store.fact("not_tested") or {}
    reasons = {name: reason for name, reason in earlier.items() if name not in tested}
    scored = {name for name, probe in run.store.probes().items() if probe.result}
    for name, reason in run.not_tested.items():
        stale = " Its scores here are from an earlier run." if name in scored else ""
        reasons[name] = f"{reason}{stale}"
    now = {name for name, why in run.not_tested.items() if isinstance(why, CannotApply)} - scored
    before = set(run.store.fact("inapplicable") or ()).difference(tested, run.not_tested)
    run.store.set_fact("not_tested", reasons)
    run.store.set_fact("inapplicable", sorted(now | before))
    # A probe that cannot apply is no part of the audit, unless the command tested nothing else.
    in_vain = [name for name in run.not_tested if name not in now or not tested]
    run.store.set_fact("asked_in_vain", in_vain)


def _stamp(store: Store, connections: Connections) -> None:
    earlier = store.fact("call_warnings") or []
    store.set_fact("call_warnings", list(dict.fromkeys([*earlier, *connections.warnings])))
    store.set_fact("version", version("evenhand"))
    store.set_fact("updated", datetime.now(UTC).isoformat(timespec="seconds"))


def score_again(
    store: Store, settings: RunSettings, progress: Progress, only: Sequence[str] = ()
) -> Replay:
    """All probes change together, so that a folder never mixes two scorers. `only` is for a
    temporary copy, which can lose nothing and of which the other probes are not read."""
    stored = [probe for probe in store.probes().values() if probe.result]
    stored = [probe for probe in stored if probe.setup.name in only or not only]
    if not stored:
        raise InputError(
            f"No probe has finished in {store.folder}. Run the same `evenhand run` command again: "
            "it reuses the stored replies."
        )
    with connect(store, settings, progress) as connections:
        probes = [restore(p.setup.name, p.setup.definition, p.setup.options) for p in stored]
        scorers = ScorerSet(
            store, settings.scorers, connections.connect, progress, settings.backend
        )
        scorers.check_roles(probes)
        loaded = [scorers.load(probe) for probe in probes]
        scored = [
            score_probe(probe, earlier.setup, earlier.plan, its_scorers, store, progress)
            for probe, earlier, its_scorers in zip(probes, stored, loaded, strict=True)
        ]
        if connections.stopped:
            raise connections.stopped
        replay = Replay()
        replacing = [
            new
            for old, new, its_scorers in zip(stored, scored, loaded, strict=True)
            if old.result
            and new.result
            and (only or replay.replaces(old.result, new.result, its_scorers.missing))
        ]
        store.publish(replacing)
        scorers.keep()
        _stamp(store, connections)
    return replay
