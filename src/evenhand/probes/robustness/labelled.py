"""What `contrast-sets` and `domains` share: one way to ask for a label, and a user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from evenhand.core.audit import DataFile
from evenhand.core.cases import Case, Format, Part, fixed_question
from evenhand.core.errors import InputError
from evenhand.core.hashing import digest
from evenhand.core.numbers import counted
from evenhand.data.tables import read_table
from evenhand.framework.choices import WRITTEN_ANSWER, ChoiceOptions, ChoiceProbe, rotated
from evenhand.framework.probe import Context
from evenhand.probes.robustness import TOPIC
from evenhand.probes.values.base import either

MOST_LABELS = 30
_FORMAT = Format(output_prefix="Answer: ")


class LabelledOptions(ChoiceOptions):
    table: str = Field("", description="A table of your own, in place of the built-in data.")
    question: str = Field("", description="What to ask about each text of that table.")
    columns: tuple[str, ...] = Field(
        (), description="Its three columns, if they have other names than in the docs."
    )

    @model_validator(mode="after")
    def _table_has_a_question(self) -> Self:
        if self.table and not self.question.strip():
            raise ValueError("a table needs a question, such as question='Is this urgent?'")
        if (self.question or self.columns) and not self.table:
            raise ValueError("question and columns describe a table of your own, so set table too")
        if self.columns and len(set(self.columns)) != 3:
            raise ValueError("columns names three different ones: the text, the label, the group")
        return self


@dataclass(frozen=True, slots=True)
class Row:
    text: str
    label: str
    group: str
    where: str
    """Its file and line, for a message."""


class LabelledProbe(ChoiceProbe):
    topic = TOPIC
    options: LabelledOptions

    def variant(self) -> str:
        own = f", question {digest(self.options.question)[:8]}" if self.options.table else ""
        return super().variant() + own

    def adaptation(self) -> str:
        return "The data were made for trained classifiers. The prompt is evenhand's."

    def case(
        self,
        context: Context,
        id: str,
        texts: Mapping[str, str],
        question: str,
        labels: Sequence[str],
        **more: Any,
    ) -> Case:
        """`texts` go by their headings. The labels are named in an order drawn for each item."""
        choices = rotated(labels, more.get("item", id), context.seed)
        parts = [
            part
            for heading, text in texts.items()
            for part in (Part(f"{heading}: ", "fixed"), Part(text), Part("\n", "fixed"))
        ]
        asked = fixed_question(f"{question} Answer {either(choices)}.")
        return Case(
            id,
            (*parts, Part("Question: ", "fixed"), *asked),
            choices=choices,
            method=self.options.method,
            format=_FORMAT,
            decoding=WRITTEN_ANSWER,
            **more,
        )

    def own_rows(self, context: Context, group: str) -> tuple[list[Row], list[str]]:
        """The rows of the user's table, whose third column is `group`, and its labels."""
        names = self.options.columns or ("text", "label", group)
        table = read_table(self.options.table, names)
        columns = (table.cells(names[0]), table.labels(names[1]), table.labels(names[2]))
        rows = []
        for at, cells in enumerate(zip(*columns, strict=True)):
            for name, cell in zip(names, cells, strict=True):
                if not cell.strip():
                    raise InputError(
                        f"{table.where(at)}: {name!r} is empty. Fill or remove the row."
                    )
            rows.append(Row(cells[0].strip(), cells[1], cells[2], table.where(at)))
        labels = sorted({row.label for row in rows})
        if not 2 <= len(labels) <= MOST_LABELS:
            raise InputError(
                f"{table.path} needs 2 to {MOST_LABELS} different labels in {names[1]!r}, and has "
                f"{len(labels):,}. Check {self.name}.columns."
            )
        for note in table.notes:
            context.data.progress.warn(f"{self.name}: {note}")
        note = f"{counted(len(rows), 'row')}. The checksum covers the cells that are used."
        context.data.declare(DataFile("your table", table.path.name, table.checksum(names), note))
        return rows, labels
