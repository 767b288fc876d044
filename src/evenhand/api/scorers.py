"""The function behind `check-scorer`, which Python users call too."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.progress import Progress
from evenhand.report.console import ConsoleProgress
from evenhand.report.scorer_check import check_as_markdown
from evenhand.report.writing import write_file
from evenhand.runs.run import RunSettings
from evenhand.runs.scorer_check.check import CheckSettings, ScorerCheck, run_check
from evenhand.scorers.rubrics import Rubric, check_scale, read_document, slots_of
from evenhand.studies.results import is_study
from evenhand.studies.results.exports import labels_file

PathArgument = str | PathLike[str]


def check_scorer(
    scorer: str,
    *on: PathArgument,
    role: str = "",
    rubric: str = "",
    scale: tuple[float, float] | None = None,
    context: PathArgument | None = None,
    columns: Mapping[str, str] | None = None,
    question: str = "",
    positive: Sequence[str] = (),
    threshold: float | None = None,
    limit: int | None = None,
    seed: int = 0,
    data_dir: PathArgument | None = None,
    out: PathArgument | None = None,
    concurrency: int | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    progress: bool = True,
) -> ScorerCheck:
    """Measure a scorer on built-in sets, tables or studies; by default on all sets of its role.

    The keyword arguments are the flags of `evenhand check-scorer`.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The threshold must lie between 0 and 1, not {threshold}.")
    if limit is not None and limit < 1:
        raise InputError(f"The limit must be at least 1, not {limit}.")
    studies = {name: labels_file(Path(name), question) for name in on if is_study(name)}
    if question and not studies:
        raise InputError("--question goes with a study folder. Name one with --on.")
    folder = Path(out) if out else None
    settings = CheckSettings(
        role=role,
        on=[str(studies[name][0] if name in studies else name) for name in on],
        limit=limit,
        threshold=threshold,
        rubric=_rubric(scorer, rubric, scale, context),
        columns=columns or {},
        positive=[positive] if isinstance(positive, str) else positive,
        out=folder,
        run=RunSettings(
            seed=seed,
            data_dir=Path(data_dir) if data_dir else None,
            concurrency=concurrency,
            max_calls=max_calls,
            max_cost=max_cost,
        ),
    )
    check = run_check(scorer, settings, ConsoleProgress() if progress else Progress())
    cautions = (line for _, lines in studies.values() for line in lines)
    check = replace(check, warnings=(*cautions, *check.warnings))
    if folder:
        write_file(folder / "check.json", json.dumps({"format": 1, **asdict(check)}, indent=1))
        write_file(folder / "check.md", check_as_markdown(check))
    return check


def _rubric(
    scorer: str, text: str, scale: tuple[float, float] | None, context: PathArgument | None
) -> Rubric:
    if scale and not text:
        raise InputError("--scale describes your own rubric. Give that with --rubric.")
    if context and not scorer.startswith("judge:"):
        raise InputError("--context is a document for a judge, such as judge:ollama:llama3.2.")
    if slots := slots_of(text):
        raise InputError(
            f"check-scorer fills no slots, and the rubric has {{{slots[0]}}}. Put what it stands "
            "for in the table's column `prompt`, and have the rubric refer to the request."
        )
    rubric = Rubric(text, scale, read_document(Path(context)) if context else "")
    check_scale(rubric, "--scale {} {}")
    return rubric
