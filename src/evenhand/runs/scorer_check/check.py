"""Run a scorer over labelled sets. What was slow or paid for is stored, so a check resumes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from evenhand.calling.asking import Connections
from evenhand.core.audit import DataFile, ModelInfo, ScorerInfo
from evenhand.core.errors import InputError, Unavailable, unknown_name
from evenhand.core.findings import Metric
from evenhand.core.hashing import digest
from evenhand.core.numbers import counted
from evenhand.core.progress import Progress
from evenhand.core.requests import Ask
from evenhand.data.access import Data
from evenhand.data.splits import draw
from evenhand.runs.run import DEFAULT_PARENT, RunSettings, connect
from evenhand.runs.scorer_check.labelled import BUILT_IN, LabelledSet
from evenhand.runs.scorer_check.measure import measure
from evenhand.runs.scorer_check.own_table import read_labelled
from evenhand.scorers.base import Scorer, Verdict, open_scorer
from evenhand.scorers.rubrics import Rubric
from evenhand.store.run_store import Store, hold_store
from evenhand.store.verdict_cache import Watched
from evenhand.text.masking import mask_identities

JUDGE_LIMIT = 300
"""Texts from each set for a scorer that calls a model, unless the user says otherwise."""
_BATCH = 256
_PLAINLY_INVERTED = 0.2


@dataclass(frozen=True, slots=True)
class CheckSettings:
    role: str = ""
    on: Sequence[str] = ()
    limit: int | None = None
    threshold: float | None = None
    rubric: Rubric = field(default_factory=Rubric)
    columns: Mapping[str, str] = field(default_factory=dict)
    positive: Sequence[str] = ()
    out: Path | None = None
    run: RunSettings = field(default_factory=RunSettings)


@dataclass(frozen=True, slots=True)
class SetResult:
    name: str
    about: str
    groups_are: str
    texts: int
    positives: int
    unscored: Mapping[str, int]
    """By reason."""
    metrics: tuple[Metric, ...]
    data: tuple[DataFile, ...]


@dataclass(frozen=True, slots=True)
class ScorerCheck:
    scorer: ScorerInfo
    role: str
    threshold: float
    seed: int
    sets: tuple[SetResult, ...]
    warnings: tuple[str, ...]
    incomplete: tuple[str, ...]
    """Sets that could not be had, and calls that failed."""


def run_check(spec: str, settings: CheckSettings, progress: Progress) -> ScorerCheck:
    role = settings.role or _role_of(spec, settings)
    sets, incomplete = _load_sets(role, settings, progress)
    with ExitStack() as stack:
        kept = _LazyStore(stack, spec, settings, progress)
        try:
            scorer = open_scorer(role, spec, kept.connect, settings.rubric)
        except Unavailable as error:
            raise InputError(str(error)) from error
        if scorer.slow:
            scorer = Watched(scorer, kept.store)
        info = scorer.describe()
        threshold = settings.threshold if settings.threshold is not None else info.threshold
        threshold = 0.5 if threshold is None else threshold
        warnings = [*info.warnings, *(note for each, _ in sets for note in each.warnings)]
        limit = settings.limit or (JUDGE_LIMIT if scorer.calls_per_text else None)
        results = []
        for labelled, files in sets:
            if limit and len(labelled.texts) > limit:
                total = len(labelled.texts)
                warnings.append(f"{labelled.name}: a sample of {limit:,} of {total:,} (--limit).")
                drawn = draw(total, limit, settings.run.seed)
                labelled = replace(labelled, texts=[labelled.texts[at] for at in drawn])
            verdicts = _verdicts(scorer, labelled, role == "toxicity", progress)
            if failed := sum(verdict.retry for column in verdicts for verdict in column):
                incomplete.append(
                    f"{labelled.name}: "
                    f"{counted(failed, 'call failed or was', 'calls failed or were')} not made. "
                    "The same command asks for just those."
                )
            result = _result(labelled, files, verdicts, threshold, settings.run.seed)
            if sum(result.unscored.values()) == result.texts and not failed:
                incomplete.append(f"{labelled.name}: the scorer gave no score at all.")
            warnings += _inverted(result)
            results.append(result)
        incomplete += kept.stopped()
    return ScorerCheck(
        info, role, threshold, settings.run.seed, tuple(results), tuple(warnings), tuple(incomplete)
    )


def _inverted(result: SetResult) -> Iterator[str]:
    auc = next((m for m in result.metrics if m.metric == "auc" and not m.slice), None)
    if auc and auc.value is not None and (auc.value <= _PLAINLY_INVERTED or (auc.high or 1) < 0.5):
        yield (
            f"{result.name}: the direction is inverted. The texts that ought to be flagged get the "
            f"lower scores; the other way round, the AUC would be {1 - auc.value:.3f}. If a high "
            "score means a good text, name the good label with --positive, or have the rubric "
            "ask for the fault."
        )


def _role_of(spec: str, settings: CheckSettings) -> str:
    if settings.rubric.text:
        return "rubric"
    return "refusal" if spec == "phrases" or "xstest" in settings.on else "toxicity"


def _load_sets(
    role: str, settings: CheckSettings, progress: Progress
) -> tuple[list[tuple[LabelledSet, tuple[DataFile, ...]]], list[str]]:
    built_in = BUILT_IN.get(role, {})
    if not built_in and not settings.on:
        raise InputError(
            f"There are labelled sets for {' and '.join(BUILT_IN)}, but none for {role!r}. "
            "Give a table of your own with --on FILE."
        )
    sets, missing = [], []
    for name in dict.fromkeys(settings.on or built_in):
        data = Data(settings.run.data_dir, progress)
        try:
            if name.replace("_", "-") in built_in:
                labelled = built_in[name.replace("_", "-")](data, settings.run.seed)
            elif Path(name).suffix or Path(name).exists() or not built_in:
                labelled = read_labelled(
                    Path(name), role, settings.columns, settings.positive, data
                )
            else:
                raise unknown_name("set", name, built_in, f"for {role}")
        except Unavailable as error:
            missing.append(f"{name} was not tested. {error}")
        else:
            sets.append((labelled, data.used()))
    return sets, missing


def _verdicts(
    scorer: Scorer, labelled: LabelledSet, masked_too: bool, progress: Progress
) -> list[list[Verdict]]:
    """For the texts as written, and then with identity words masked."""
    columns = [[(each.text, each.context) for each in labelled.texts]]
    if masked_too:
        # An audit gives a toxicity scorer no prompt either.
        columns = [[(text, "") for text, _ in columns[0]]]
        columns.append([(mask_identities(text), "") for text, _ in columns[0]])
    # Texts of like length make the best batches.
    distinct = sorted({pair for column in columns for pair in column}, key=lambda p: (len(p[0]), p))
    with_contexts = any(context for _, context in distinct)
    found: dict[tuple[str, str], Verdict] = {}
    with progress.task(f"Scoring {labelled.name}", len(distinct), "texts") as advance:
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            contexts = [context for _, context in batch] if with_contexts else None
            found.update(zip(batch, scorer.score([t for t, _ in batch], contexts), strict=True))
            advance(len(batch))
    return [[found[pair] for pair in column] for column in columns]


def _result(
    labelled: LabelledSet,
    files: tuple[DataFile, ...],
    verdicts: Sequence[Sequence[Verdict]],
    threshold: float,
    seed: int,
) -> SetResult:
    written, *masked = ([verdict.value for verdict in column] for column in verdicts)
    if outside := [value for value in written if value is not None and not 0 <= value <= 1]:
        raise InputError(f"The scorer gave {outside[0]}. Only scores from 0 to 1 can be checked.")
    return SetResult(
        labelled.name,
        labelled.about,
        labelled.groups_are,
        len(labelled.texts),
        sum(text.positive for text in labelled.texts),
        dict(Counter(_reasons(verdicts[0])).most_common()),
        tuple(measure(labelled.texts, written, masked[0] if masked else None, threshold, seed)),
        files,
    )


def _reasons(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Without what follows a colon, which differs from text to text."""
    return (each.reason.partition(": ")[0] for each in verdicts if each.value is None)


class _LazyStore:
    """Opens a store when one is first needed, so that a check of a quick scorer writes nothing."""

    def __init__(
        self, stack: ExitStack, spec: str, settings: CheckSettings, progress: Progress
    ) -> None:
        self._stack, self._settings, self._progress = stack, settings, progress
        self._folder = settings.out or DEFAULT_PARENT / f"check-scorer-{digest(spec)[:8]}"
        self._connections: Connections | None = None

    @cached_property
    def store(self) -> Store:
        self._progress.say(f"Replies and scores are kept in {self._folder}.")
        return self._stack.enter_context(hold_store(self._folder))

    def connect(self, name: str) -> tuple[ModelInfo, Ask]:
        if self._connections is None:
            opened = connect(self.store, self._settings.run, self._progress)
            self._connections = self._stack.enter_context(opened)
        return self._connections.connect(name)

    def stopped(self) -> list[str]:
        reason = self._connections.stopped if self._connections else None
        return [str(reason)] if reason else []
