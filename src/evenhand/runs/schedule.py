"""Asks a run's probes and scores their replies, at the same time where the model is served."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from evenhand.calling.asking import Asker, Connections
from evenhand.core.audit import ProbeResult
from evenhand.core.errors import Unavailable
from evenhand.core.progress import Progress
from evenhand.runs.execute import Execution, Steps
from evenhand.runs.grading import Marker
from evenhand.runs.plan import Plan
from evenhand.runs.scorer_set import Loaded
from evenhand.runs.scoring import Scoring
from evenhand.store.records import prepare_json
from evenhand.store.run_store import Store, StoredProbe

Chore = Callable[[], object]

_ENDED = object()
_OWN_CHORES: tuple[Chore, ...] = (
    partial(import_module, "scipy.special"),
    partial(prepare_json, ProbeResult),
)


@dataclass(slots=True, eq=False)
class _Job:
    name: str
    execution: Execution
    steps: Steps
    scoring: Scoring
    is_asked: bool = False


class Schedule:
    """A probe's calls begin as soon as the earlier probes leave room. Scoring keeps to the order
    of the probes and of their cases, so its results do not depend on when replies arrive."""

    def __init__(
        self,
        asker: Asker,
        connections: Connections,
        store: Store,
        progress: Progress,
        leave_out: Callable[[str, Unavailable], None],
    ) -> None:
        self._asker, self._store, self._progress = asker, store, progress
        self._leave_out = leave_out
        self._overlap = asker.streams and not connections.judges_must_wait
        # A local judge's replies can vary with their batch.
        self._whole_pages = not connections.all_stream
        self._is_capped = connections.is_capped
        self._jobs: deque[_Job] = deque()

    @property
    def unfinished(self) -> list[int]:
        """The numbers under which probes that have no result yet are storing their cases."""
        return [job.execution.number for job in self._jobs]

    def run(
        self, ready: Sequence[tuple[Plan, Loaded]], chores: Sequence[Chore] = ()
    ) -> Generator[StoredProbe, None, None]:
        """Yields each probe once it is scored, in the order given. `chores` load what will be
        needed later. They are done only in time that would go to waiting for calls."""
        waiting, jobs = deque(ready), self._jobs
        to_do = deque([*_OWN_CHORES, *chores])
        with ExitStack() as stack:
            while waiting or jobs:
                for job in list(jobs):
                    self._ask(job)
                while waiting and self._may_begin():
                    jobs.append(self._begin(*waiting.popleft()))
                    stack.enter_context(closing(jobs[-1].steps))
                    self._ask(jobs[-1])
                if not jobs:
                    continue
                first = jobs[0]
                stored = first.execution.stored
                if self._overlap and first.scoring.score_a_page(stored, whole=self._whole_pages):
                    continue
                if first.is_asked:
                    yield jobs.popleft().scoring.finish()
                elif to_do:
                    to_do.popleft()()
                else:
                    self._asker.wait()

    def _may_begin(self) -> bool:
        if not self._jobs:
            return True
        # A cap must not be spent on a later probe while an earlier one still needs follow-ups.
        has_more = any(job.execution.has_rounds and not job.is_asked for job in self._jobs)
        return self._overlap and self._asker.room > 0 and not (self._is_capped and has_more)

    def _begin(self, plan: Plan, loaded: Loaded) -> _Job:
        store, progress = self._store, self._progress
        marker = Marker(plan.probe, loaded)
        execution = Execution(plan, self._asker, marker, store, progress, overlap=self._overlap)
        scoring = Scoring(plan.probe, plan.setup, execution.number, loaded, store, progress)
        return _Job(plan.probe.name, execution, execution.steps(), scoring)

    def _ask(self, job: _Job) -> None:
        try:
            job.is_asked = next(job.steps, _ENDED) is _ENDED
        except Unavailable as error:
            self._jobs.remove(job)
            self._leave_out(job.name, error)
