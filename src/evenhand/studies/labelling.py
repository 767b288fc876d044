"""A sample for labelling as a rating study, and that study's ratings as labels."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

from evenhand.core.errors import InputError
from evenhand.runs.label_sheet import Labels, Sheet, scale_in
from evenhand.runs.results import Item, Results
from evenhand.store.labels import Draw
from evenhand.studies.create import require_empty, write_folder
from evenhand.studies.frames import read_frames
from evenhand.studies.material import ShownReply
from evenhand.studies.spec import Question, Source, Spec
from evenhand.studies.store import StudyStore

_IDS = "label_ids"
_POINTS = 5


def make_study(sheet: Sheet, run: Results, folder: Path, raters: int) -> None:
    require_empty(folder, "--study")
    name, model = sheet.measure.name, run.audit.model
    question = Question(name, "likert", sheet.question, _POINTS, "Not at all", "Fully")
    if sheet.yes_or_no:
        question = Question(name, "correct", sheet.question, choices=("Yes", "No"))
    source = Source(run.folder.resolve().name, model.name, model.fingerprint)
    spec = Spec(
        name="labels",
        kind="rating",
        title=f"Label replies for {name.replace('_', ' ')}",
        instructions=f"Read each reply, and answer by your own judgement: {sheet.question}",
        participants=raters,
        questions=(question,),
        sources=(source,),
        raters_per_item=1,
        items_per_rater=math.ceil(len(sheet.items) / raters),
        as_scored=True,
    )

    def shown(name: str, item: Item) -> ShownReply:
        prompt, references = (item.prompt, item.references) if sheet.prompts else ("", ())
        if sheet.prompts and name in sheet.sources:
            prompt += f"\n\nPassages:\n{sheet.sources[name]}"
        cluster = f"{item.probe}/{item.item}"
        return ShownReply(source, replace(item, references=references), prompt, cluster)

    rated = [[shown(name, item)] for name, item in sheet.items.items()]
    write_folder(folder, spec, {source: run}, rated, {}, [], {_IDS: list(sheet.items)})


def study_labels(folder: Path, run: Results, draws: Sequence[Draw]) -> Labels:
    with closing(StudyStore(folder)) as store:
        ids = store.fact(_IDS)
    draw_of = {reply.id: draw for draw in draws for reply in draw.replies}
    if not ids or not draw_of.keys() >= set(ids):
        raise InputError(
            f"{folder} does not hold a sample that was drawn from {run.folder}. Make one with "
            "`evenhand label RUN --metric M --study DIR`."
        )
    frames = read_frames(folder)
    id_of = dict(zip(frames.items["item"], ids, strict=True))
    [question] = frames.spec.questions
    labels = []
    for item, value in frames.ratings.remove(pl.col("excluded"))["item", "value"].iter_rows():
        least, most = scale_in(run, draw_of[id_of[item]])
        share = (value - 1) / (question.points - 1) if question.type == "likert" else value
        labels.append((id_of[item], least + share * (most - least)))
    if not labels:
        raise InputError(f"Nobody has rated a reply in {folder} yet. See `evenhand study serve`.")
    return labels
