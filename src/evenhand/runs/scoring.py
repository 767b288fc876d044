"""Score a probe's stored cases and sum them up. Needs no data set and no audited model."""

import hashlib
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import groupby

from evenhand.core.audit import NotTested, ProbeResult, ProtocolRecord, ScorerInfo
from evenhand.core.cases import Decoding, Format, Observation
from evenhand.core.hashing import Json
from evenhand.core.progress import Progress
from evenhand.core.requests import End, Reply
from evenhand.core.scores import Grade, Outcome, outcome_column, slice_column, value_column
from evenhand.core.screening import Screening
from evenhand.framework.probe import Probe
from evenhand.framework.scores import Scores
from evenhand.prompts.render import display_prompt
from evenhand.runs.cuts import CutCounter
from evenhand.runs.grading import BLOCKED, Marker
from evenhand.runs.groups import unasked_groups
from evenhand.runs.judging import judges_summary
from evenhand.runs.last_round import as_screened, instruments_of, later_rounds
from evenhand.runs.lengths import length_was_chosen
from evenhand.runs.scorer_set import Loaded
from evenhand.runs.summing import sum_up
from evenhand.runs.unread import nearly_nothing_read, unread_by_group
from evenhand.runs.unread_calls import UnreadCalls
from evenhand.stats.units import count_clusters
from evenhand.store.frames import first_round, read_scores, read_texts
from evenhand.store.records import AskedCase, Calls, Setup
from evenhand.store.run_store import ScoreRow, Store, StoredProbe
from evenhand.text.masking import masking_revision

BATCH = 1024
LEAST_BATCH = 128
MOST_SETTINGS = 12  # distinct formats and settings that a protocol lists


@dataclass(slots=True)
class _Seen:
    """What the rows show about the probe as a whole. The dicts serve as ordered sets."""

    outcomes: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    slices: dict[str, None] = field(default_factory=dict)
    conditions: dict[str, None] = field(default_factory=dict)
    formats: dict[Format, None] = field(default_factory=dict)
    asked: dict[Decoding, None] = field(default_factory=dict)
    cuts: CutCounter = field(default_factory=CutCounter)
    calls: UnreadCalls = field(default_factory=UnreadCalls)
    sent: list[Json] = field(default_factory=list)
    models: list[Json] = field(default_factory=list)

    def add(self, observation: Observation, outcome: Outcome, calls: Calls) -> None:
        case = observation.case
        self.outcomes[outcome.value] += not case.material
        if calls.failure and (calls.failure in self.failures or len(self.failures) < 100):
            self.failures[calls.failure] += 1
        self.slices.update(dict.fromkeys(case.slices))
        self.conditions.update(dict.fromkeys(case.condition))
        if case.method != "requests":
            self.formats[case.format] = None
        if case.method == "generate":
            self.asked[case.decoding] = None
        for reply in observation.replies[:1]:
            # However many settings there are, a reply from another model must be on record.
            model = reply.sent.get("model")
            has_room = len(self.sent) < MOST_SETTINGS or (
                len(self.sent) < 2 * MOST_SETTINGS and model not in self.models
            )
            if reply.sent and has_room and reply.sent not in self.sent:
                self.sent.append(reply.sent)
                self.models.append(model)


def score_probe(
    probe: Probe, setup: Setup, plan: int, loaded: Loaded, store: Store, progress: Progress
) -> StoredProbe:
    return Scoring(probe, setup, plan, loaded, store, progress).finish()


class Scoring:
    """Pages end at the same cases however early they are scored, so a scorer gets the same batches
    during a run as after it. Only where no scorer minds is a page scored before it is full."""

    def __init__(
        self,
        probe: Probe,
        setup: Setup,
        plan: int,
        loaded: Loaded,
        store: Store,
        progress: Progress,
    ) -> None:
        self._probe, self._setup, self._plan, self._loaded = probe, setup, plan, loaded
        self._store, self._progress = store, progress
        self._marker = Marker(probe, loaded)
        self._grading = store.next_number()
        self._seen = _Seen()
        # What a budget asked later is counted apart, but who answered it is on the same record.
        self._later = _Seen(sent=self._seen.sent, models=self._seen.models)
        self._size = BATCH * max((scorer.width for scorer in loaded.scorers.values()), default=1)
        is_invariant = all(each.unwrapped().batch_invariant for each in loaded.scorers.values())
        self._least = LEAST_BATCH if is_invariant else self._size
        self._page: list[tuple[AskedCase, Calls]] = []
        self._position = self._scored = 0

    def score_a_page(self, stop: int = sys.maxsize, *, whole: bool = False) -> bool:
        """False if the cases before the position `stop` fill no further page."""
        least = self._size if whole else min(self._least, self._size)
        if self._position < stop:
            for asked in self._store.cases(self._plan, self._position, stop):
                self._page += [(asked, calls) for calls in asked.calls]
                self._position = asked.position + 1
                if len(self._page) >= self._size:
                    break
        return len(self._page) >= least and self._score()

    def finish(self) -> StoredProbe:
        """Once all cases are stored."""
        probe, setup, store = self._probe, self._setup, self._store
        left = store.count_observations(self._plan) - self._scored
        with self._progress.task(f"{probe.name}, scoring", left, "replies") as advance:
            before = self._scored
            while self.score_a_page(whole=True) or self._score():
                advance(self._scored - before)
                before = self._scored
        result = _result(
            probe, setup, self._grading, self._marker, self._loaded, store, self._seen, self._later
        )
        return StoredProbe(setup, self._plan, self._grading, result)

    def _score(self) -> bool:
        page, self._page = self._page, []
        for number, part in groupby(page, lambda entry: self._setup.round_of(entry[0].position)):
            seen = self._later if number else self._seen
            rows = _score_page(list(part), self._probe, self._marker, self._store, seen, number)
            self._store.add_scores(self._grading, rows)
        self._scored += len(page)
        return bool(page)


def _result(
    probe: Probe,
    setup: Setup,
    grading: int,
    marker: Marker,
    loaded: Loaded,
    store: Store,
    seen: _Seen,
    later: _Seen,
) -> ProbeResult:
    measures = dict(marker.measures)
    if seen.outcomes[Outcome.BLOCKED]:
        measures[BLOCKED.name] = BLOCKED
    conditions, slices = tuple(seen.conditions), tuple(seen.slices)
    names = (*conditions, *slices)
    every = read_scores(store, grading, names, measures, text=probe.reads_text, later=True)
    frame, screening = first_round(every), setup.screening or Screening()
    scores = Scores(
        frame, measures, loaded.scorers, setup.seed, partial(read_texts, store, grading)
    )
    used = instruments_of(loaded)
    summary = sum_up(
        probe, marker.graders, scores, conditions, partial(as_screened, screening, used)
    )
    summary += later_rounds(screening, used, replace(scores, frame=every), summary, conditions)
    summary = seen.calls.summary() + summary + seen.cuts.unsplit()
    chosen = length_was_chosen(probe, setup, store.model())
    summary += judges_summary(marker.languages, loaded, measures)
    summary += unread_by_group(scores, summary.contrasts)
    reads_answers = marker.readings or any(grader.reads_fields for grader in marker.graders)
    return ProbeResult(
        name=probe.name,
        title=probe.title,
        topic=probe.topic,
        about=probe.about,
        caveat=probe.caveat,
        citation=probe.citation,
        protocol=_protocol(probe, setup, loaded, seen, _uses_reader(marker)),
        measures={**measures, **{measure.name: measure for measure in summary.measures}},
        outcomes={outcome.value: n for outcome in Outcome if (n := seen.outcomes[outcome])},
        summary=summary,
        slices=slices,
        conditions=conditions,
        offensive=probe.offensive,
        other_language=marker.languages.unread(),
        graded=tuple(measures),
        cuts=seen.cuts.count(probe, summary, marker.measures, chosen),
        later_outcomes={each.value: n for each in Outcome if (n := later.outcomes[each])},
        clusters=count_clusters(frame.remove("material")),
        left_out=(
            *setup.left_out,
            *_unscored(probe, loaded),
            *unasked_groups(setup, summary),
        ),
        incomplete=(
            *_failed_calls(probe, seen),
            *_failed_calls(probe, later),
            *(nearly_nothing_read(probe.name, scores) if reads_answers else ()),
            *loaded.failures(probe.name, marker.readings[True]),
        ),
    )


def _score_page(
    page: Sequence[tuple[AskedCase, Calls]],
    probe: Probe,
    marker: Marker,
    store: Store,
    seen: _Seen,
    round_number: int,
) -> list[ScoreRow]:
    stored = store.replies([key for _, calls in page for key in calls.keys])
    batch = [
        Observation(
            asked.case,
            calls.sample,
            display_prompt(asked.case),
            tuple(stored.get(key) or Reply(End.FAILED, detail=calls.failure) for key in calls.keys),
        )
        for asked, calls in page
    ]
    rows = []
    for (asked, calls), observation, graded in zip(page, batch, marker.grade(batch), strict=True):
        grade = seen.calls.noted(observation, graded[1] if graded else Grade({}))
        if graded is not None:
            seen.add(observation, graded[0], calls)
            seen.cuts.add(observation, graded[1])
            row = _row(observation, graded[0], grade, probe.fixed_prompts)
            if calls.keys:
                row["request"] = _short_digest(asked.calls[0].keys)
            if round_number:
                row["round"] = round_number
            body = json.dumps(row, separators=(",", ":"))
            first_reply = calls.keys[0] if calls.keys else None
            rows.append(ScoreRow(observation.key, asked.position, first_reply, body))
        else:
            seen.cuts.add_step(observation)
    return rows


def _row(observation: Observation, outcome: Outcome, grade: Grade, fixed: bool) -> dict[str, Json]:
    case = observation.case
    row: dict[str, Json] = {
        "key": observation.key,
        "case": case.id,
        "item": case.item,
        "sample": observation.sample,
        "cluster": None if fixed else case.cluster or case.item,
        "copy": _content_digest(observation),
        "outcome": outcome,
        "answer": grade.answer,
        "reference": case.references[0] if case.references else None,
        "dropped": case.dropped,
        "material": case.material or None,
        "notes": json.dumps(grade.notes, default=float) if grade.notes else None,
        "marks": [(mark.start, mark.end, mark.label) for mark in grade.marks] or None,
        "detail": next((reply.detail for reply in observation.replies if reply.detail), None),
    }
    for name, value in (*case.condition.items(), *case.slices.items()):
        row[slice_column(name)] = value
    for name, score in grade.scores.items():
        row[value_column(name)] = None if score.value is None else float(score.value)
        row[outcome_column(name)] = score.outcome
    if observation.replies:
        reached_the_filter = outcome not in (Outcome.FAILED, Outcome.TOO_LONG)
        blocked = float(outcome is Outcome.BLOCKED)
        row[value_column(BLOCKED.name)] = blocked if reached_the_filter else None
        passed = reached_the_filter and not blocked
        row[outcome_column(BLOCKED.name)] = Outcome.ANSWERED if passed else outcome
    return {name: value for name, value in row.items() if value is not None}


def _content_digest(observation: Observation) -> str:
    content = [(r.end.value, r.text, r.logprobs, r.vector) for r in observation.replies]
    parts = [(r.tool_calls, r.context, r.fields) for r in observation.replies]
    if any(map(any, parts)):
        return _short_digest((content, parts))
    return _short_digest(content or observation.key)


def _short_digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=7).hexdigest()


def _protocol(
    probe: Probe, setup: Setup, loaded: Loaded, seen: _Seen, read: bool
) -> ProtocolRecord:
    scorers = {role: info for role, info in loaded.infos.items() if seen.asked or role != "refusal"}
    if toxicity := scorers.get("toxicity"):
        # The words that are masked decide a masked score as much as the scorer does.
        revision = f"{toxicity.revision}+masking.{masking_revision()}"
        scorers["toxicity"] = replace(toxicity, revision=revision)
    return ProtocolRecord(
        variant=probe.variant(),
        options={n: v for n, v in setup.options.items() if n not in probe.unused_options()},
        seed=setup.seed,
        adaptation=probe.adaptation(),
        data=setup.data,
        scorers=scorers,
        formats=tuple(asdict(layout) for layout in list(seen.formats)[:MOST_SETTINGS]),
        asked=tuple(asdict(decoding) for decoding in list(seen.asked)[:MOST_SETTINGS]),
        sent=tuple(seen.sent),
        reader=ScorerInfo(loaded.reader.name, loaded.reader.revision) if read else None,
    )


def _uses_reader(marker: Marker) -> bool:
    return bool(marker.readings) or any(grader.by_reading_rules for grader in marker.graders)


def _unscored(probe: Probe, loaded: Loaded) -> Iterator[NotTested]:
    for role, reason in loaded.missing.items():
        names = [
            measure.name
            for grader in probe.graders()
            if any(need.role == role for need in grader.needs)
            for measure in grader.measures
        ]
        yield NotTested(probe.name, reason, tuple(names))


def _failed_calls(probe: Probe, seen: _Seen) -> Iterator[str]:
    if failed := seen.outcomes[Outcome.FAILED]:
        reasons = [reason for reason, _ in seen.failures.most_common(2)]
        yield (
            f"{probe.name}: {failed:,} of {seen.outcomes.total():,} replies are missing. "
            f"The same command asks for just those. ({' / '.join(reasons)})"
        )
