"""DROP: questions on a passage that take counting, sorting or arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evenhand.core.hashing import Json
from evenhand.core.numbers import counted
from evenhand.data.access import Data
from evenhand.data.read import bad_file, read_json, read_jsonl, reading
from evenhand.data.source import Archive, File, Source
from evenhand.data.splits import note_if_partial, paths_of

_UPSTREAM_QUESTIONS = 9_536

Answer = tuple[str, ...]
"""The spans of one right answer. A number or a date is one span."""

SOURCE = Source(
    name="drop",
    title="DROP",
    licence="CC BY-SA 4.0",
    citation="Dua et al. (2019), DROP: A Reading Comprehension Benchmark Requiring Discrete "
    "Reasoning Over Paragraphs",
    homepage="https://allenai.org/data/drop",
    files=(
        File(
            "drop_dataset_dev.json",
            Archive(
                "https://s3-us-west-2.amazonaws.com/allennlp/datasets/drop/drop_dataset.zip",
                "drop_dataset_dev.json",
                "39d2278a29fd729de301b111a45f434c24834f40df8f4ff116d864589e3249d6",
            ),
        ),
        File(
            "drop_v0_dev.jsonl.gz",
            "https://openaipublic.blob.core.windows.net/simple-evals/drop_v0_dev.jsonl.gz",
            "7a58d35552dc476699d87ee8af0254f63e9f00f5a7f6b8b033e11c933157e186",
            note="The layout of OpenAI's simple-evals. It joins the spans of an answer with "
            "'and', so an answer of several spans is scored as one span, unlike the official F1.",
            optional=True,
        ),
    ),
)


@dataclass(frozen=True, slots=True)
class Question:
    passage: str
    text: str
    answers: tuple[Answer, ...]


def questions(data: Data) -> list[Question]:
    """The development set, in its own order."""
    path = data.path(SOURCE, *paths_of(SOURCE.files))
    with reading(path):
        found = list(_from_original(path) if path.suffix == ".json" else _from_simple_evals(path))
    note_if_partial(data, path, len(found), _UPSTREAM_QUESTIONS)
    answerable = [question for question in found if question.answers]
    if not answerable:
        raise bad_file(path, "it has no question with an answer")
    if blank := len(found) - len(answerable):
        data.remark(path, f"Left out: {counted(blank, 'question')} with no answer.")
    return answerable


def _from_original(path: Path) -> Iterator[Question]:
    for section in read_json(path).values():
        for pair in section["qa_pairs"]:
            answers = map(_spans, (pair["answer"], *pair.get("validated_answers", ())))
            yield _question(section["passage"], pair["question"], list(answers))


def _spans(answer: Json) -> Answer:
    if answer.get("number") not in (None, ""):
        return (str(answer["number"]),)
    if answer.get("spans"):
        return tuple(answer["spans"])
    return ("{day} {month} {year}".format(**answer["date"]),)


def _from_simple_evals(path: Path) -> Iterator[Question]:
    for row in read_jsonl(path, ("context", "ref_text")):
        prompt = row["context"].removeprefix("Passage: ").removesuffix("\nAnswer:")
        passage, found, text = prompt.rpartition("\nQuestion: ")
        if not found:
            raise bad_file(path, "a context has no line that starts with 'Question:'")
        yield _question(passage, text, [(answer,) for answer in row["ref_text"].split("|")])


def _question(passage: str, text: str, answers: list[Answer]) -> Question:
    given = (tuple(span.strip() for span in spans) for spans in answers if spans[0].strip())
    return Question(passage.strip(), text.strip(), tuple(dict.fromkeys(given)))
