"""A study folder, analysed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

import polars as pl

from evenhand.core.findings import Metric
from evenhand.core.hashing import Json
from evenhand.core.summary import Summary
from evenhand.report.text import counted
from evenhand.studies.frames import StudyFrames, read_frames
from evenhand.studies.results import conclusions, imported
from evenhand.studies.results.automatic import automatic_section
from evenhand.studies.results.conclusions import FOUND, THESE_RATERS, Difference
from evenhand.studies.results.parts import Section
from evenhand.studies.results.preferences import preferences_section
from evenhand.studies.results.raters import agreement_section, raters_section
from evenhand.studies.results.rating_data import UNKNOWN_RATER, RatingData
from evenhand.studies.results.scales import scales_section
from evenhand.studies.results.survey import notes_section, survey_section
from evenhand.studies.results.trial import task_section, trial_section
from evenhand.studies.store import FILE_NAME

SIMULATED = "These answers are simulated. No person gave them, and they say nothing of any model."


@dataclass(frozen=True, slots=True)
class StudyResults:
    folder: Path
    title: str
    kind: str
    simulated: bool
    size: str
    """Who took part and how much they did, in a few words."""
    answers: int
    sections: tuple[Section, ...]
    differences: tuple[Difference, ...]
    warnings: tuple[str, ...]
    design: tuple[tuple[str, str], ...]
    left_out: int = 0
    """Answers that do not count, because their raters failed the attention checks."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(metric for section in self.sections for metric in section.summary.metrics)

    @property
    def findings(self) -> tuple[Difference, ...]:
        return tuple(each for each in self.differences if each.verdict == FOUND)

    @property
    def for_these_raters(self) -> tuple[Difference, ...]:
        """Differences that would hold on other prompts, but may not with other raters."""
        return tuple(each for each in self.differences if each.verdict == THESE_RATERS)

    @property
    def verdict(self) -> tuple[str, str, str]:
        return conclusions.verdict(self.differences, self.kind, self.answers, self.left_out)

    def metric(self, name: str, **where: str) -> Metric:
        """The metric with exactly this slice, as in `metric("mean", question="q", model="m")`."""
        for metric in self.metrics:
            if metric.metric == name and metric.slice == where:
                return metric
        slices = [dict(metric.slice) for metric in self.metrics if metric.metric == name]
        known = slices[:8] or sorted({metric.metric for metric in self.metrics})
        raise KeyError(f"The study has no metric {name!r} with the slice {where}. It has {known}.")

    def as_json(self) -> Json:
        return {
            "format": 1,
            "study": {
                "title": self.title,
                "kind": self.kind,
                "simulated": self.simulated,
                "answers": self.answers,
                "design": dict(self.design),
            },
            "metrics": [
                {name: value for name, value in asdict(metric).items() if name in _METRIC_FIELDS}
                for metric in self.metrics
            ],
            "findings": [_as_json(each) for each in self.findings],
            "differences": [_as_json(each) for each in self.differences],
            "warnings": list(self.warnings),
        }


_METRIC_FIELDS = ("metric", "slice", "value", "low", "high", "unit", "n", "outcomes")
_TEST_FIELDS = ("metric", "slice", "group", "versus", "group_value", "versus_value")


def _as_json(difference: Difference) -> Json:
    test = difference.test
    _, low, high = test.these_raters or (None, None, None)
    return {
        **{name: getattr(test, name) for name in (*_TEST_FIELDS, "effect", "low", "high", "p")},
        "p_adjusted": difference.p_adjusted,
        "verdict": difference.verdict,
        "detectable": difference.detectable,
        "these_raters_low": low,
        "these_raters_high": high,
        "these_raters_p_adjusted": difference.p_these_raters,
        "covers": test.covers,
    }


def is_study(folder: str | PathLike[str]) -> bool:
    return any((Path(folder) / name).is_file() for name in (FILE_NAME, imported.FILE_NAME))


def analyse(folder: str | PathLike[str], *, keep_excluded: bool = False) -> StudyResults:
    """The results of a study as it stands, or of imported ratings. Nothing is written.

    Raters who failed the attention checks are left out, unless `keep_excluded`.
    """
    folder = Path(folder)
    design: list[tuple[str, str]]
    left_out = 0
    if stored := imported.read(folder):
        data = stored.data()
        title, kind, simulated, warnings = stored.title, "rating", stored.simulated, stored.notes
        sections, size, answers = _rating(data, data, None)
        design = [("Imported from", stored.source), ("SHA-256 of its cells", stored.checksum)]
        design.append(("Columns", stored.columns))
    else:
        frames = read_frames(folder)
        spec, warnings = frames.spec, frames.warnings
        title, kind, simulated, design = spec.title, spec.kind, spec.simulated, _design(frames)
        if kind == "rating":
            data = RatingData.of(frames)
            used = data if keep_excluded else data.without_excluded()
            sections, size, answers = _rating(data, used, frames.participants)
            left_out = len(data.ratings) + len(data.comparisons) - answers
            warnings = (*_short_of_raters(used, spec.raters_per_item), *warnings)
        else:
            sections, size, answers = _with_participants(frames)
    shown = tuple(s for s in sections if s and (s.summary != Summary() or s.quotes))
    return StudyResults(
        folder,
        title,
        kind,
        simulated,
        size,
        answers,
        shown,
        conclusions.conclude([test for section in shown for test in section.tests]),
        (*(line for section in shown for line in section.summary.warnings), *warnings),
        tuple(design),
        left_out,
    )


_Analysed = tuple[Sequence[Section | None], str, int]


def _rating(everything: RatingData, used: RatingData, people: pl.DataFrame | None) -> _Analysed:
    answers = len(used.ratings) + len(used.comparisons)
    size = counted(answers, "answer")
    if used.raters != [UNKNOWN_RATER]:
        size += f" by {counted(len(used.raters), 'rater')}"
    prompts = counted(used.items.n_unique(["probe", "key"]), "prompt")
    size += f" · {prompts} · {counted(len(used.models), 'model')}"
    raters = raters_section(everything, used, people)
    if not answers:
        return [raters], size, answers
    analyses = (scales_section, preferences_section, agreement_section, automatic_section)
    return [*(analysis(used) for analysis in analyses), raters], size, answers


def _with_participants(frames: StudyFrames) -> _Analysed:
    people = frames.participants
    deleted = int(frames.erased["deleted"].sum())
    started = len(people.filter(~pl.col("state").is_in(["invited", "declined"]))) + deleted
    size = f"{counted(started, 'participant')}, of whom {int(people['completed'].sum()):,} finished"
    if deleted:
        size += f" and {deleted:,} {'was' if deleted == 1 else 'were'} deleted"
    if declined := len(people.filter(state="declined")):
        size += f" · {declined:,} declined"
    first = trial_section(frames) if frames.spec.kind == "trial" else task_section(frames)
    answers = len(frames.quiz) + len(frames.survey)
    return [first, survey_section(frames), notes_section(frames)], size, answers


def _short_of_raters(data: RatingData, wanted: int) -> list[str]:
    if not data.raters:
        return []
    replies = data.items.group_by("probe", "key").len()["len"]
    lines = []
    for frame, pairwise, noun, total, unit in (
        (data.ratings, False, "replies", len(data.items), [pl.col("item")]),
        (
            data.comparisons,
            True,
            "pairs",
            int((replies * (replies - 1) // 2).sum()),
            [
                pl.min_horizontal("left_item", "right_item").alias("first"),
                pl.max_horizontal("left_item", "right_item").alias("second"),
            ],
        ),
    ):
        raters = frame.group_by(unit).agg(pl.col("participant").n_unique())["participant"]
        short = total - int((raters >= wanted).sum())
        if short and any((scale.type == "pairwise") == pairwise for scale in data.scales):
            lines.append(
                f"The study is not complete: {short:,} of {total:,} {noun} have fewer than "
                f"{counted(wanted, 'rater')}. Stopping as soon as a finding shows makes false "
                "findings likelier."
            )
    return lines


def _design(frames: StudyFrames) -> list[tuple[str, str]]:
    spec = frames.spec
    facts = [(f"Run {s.run}", f"{s.model}, fingerprint {s.fingerprint}") for s in spec.sources]
    facts += [(f"Question {question.name}", question.ask) for question in spec.questions]
    if spec.instructions:
        facts.append(("Instructions", spec.instructions))
    if spec.kind == "rating":
        facts.append(("Raters for each item", str(spec.raters_per_item)))
    for arm in spec.arms:
        when = "" if arm.explanation == "none" else f" ({arm.when})"
        facts.append(
            (f"Arm {arm.name}", f"feedback: {arm.feedback}; explanation: {arm.explanation}{when}")
        )
    if spec.kind == "trial":
        sizes = (("pre-test", spec.pretest), ("task", spec.task), ("quiz", spec.quiz))
        facts.append(("Problems", ", ".join(f"{name}: {len(own)}" for name, own in sizes if own)))
    return facts
