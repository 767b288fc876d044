"""The probe that a probe file describes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from evenhand.core.audit import DataFile, ModelInfo
from evenhand.core.cases import Case, Decoding, Example, Observation
from evenhand.core.defaults import Defaults
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.hashing import digest
from evenhand.core.numbers import counted
from evenhand.core.summary import Summary
from evenhand.framework.grader import Grader
from evenhand.framework.probe import Context, Probe
from evenhand.framework.scores import Scores
from evenhand.models import logs
from evenhand.models.recorded import LAST_SAMPLE
from evenhand.probe_files.answers import READABLE, REPEAT_OFFSET
from evenhand.probe_files.cases import CaseMaker, next_turns
from evenhand.probe_files.metrics import graders_without_reference, named_graders
from evenhand.probe_files.named_answers import REFERENCES, NamedGrader, prefixed
from evenhand.probe_files.named_summary import summarize_answers
from evenhand.probe_files.probabilities import LabelProbabilities, has_no_probabilities
from evenhand.probe_files.retrieval import missing_passages
from evenhand.probe_files.rows import Row, Rows
from evenhand.probe_files.spec import REPLY_CONTEXT, ProbeSpec
from evenhand.probe_files.summary import summarize_file
from evenhand.probe_files.template import parse_template
from evenhand.probe_files.wordings import reworded_file
from evenhand.transforms.shots import ShotOptions

KIND = "probe file"
MOST_FIXED_EXAMPLES = 50
# The system prompt, tools and schema are not among these: they belong to the system under test.
_PROTOCOL = {
    "prompt": {"instruction", "history", "turns", "plain", "examples_checksum"},
    "answers": {"reference", "labels", "choices", "answer", "bounds"},
    "groups": {"axes", "swap_words"},
}


class FileOptions(ShotOptions):
    system: str = Field("", description="The system prompt. It may name the file's columns.")
    max_tokens: PositiveInt = Field(256, description="The longest reply.")
    temperature: NonNegativeFloat = 0.0
    top_p: float = Field(1.0, gt=0, le=1)
    stop: tuple[str, ...] = Field((), description="Texts at which a reply ends.")
    method: Literal["generate", "likelihood"] = Field(
        "generate", description="Read the answer from a reply, or take the likeliest one."
    )
    repeat: bool = Field(True, description="With `vary`: ask one version of each row twice.")
    graded_turns: Literal["all", "last"] = Field(
        "last", description="Which replies of a conversation are graded: all, in a new folder."
    )
    probabilities: bool = Field(
        False, description="Get each label's probability. On by itself where the model gives them."
    )


class FileProbe(Probe):
    spec: ClassVar[ProbeSpec]
    rows: ClassVar[Rows | None] = None
    """None when it is restored from a run folder, for scoring."""
    example_rows: ClassVar[Rows | None] = None
    options: FileOptions
    follows_up_singly = True

    @property
    def free_text(self) -> bool:
        return not self.spec.plain  # even a label may come after a long preamble

    def defaults_for(self, model: ModelInfo) -> Mapping[str, Any]:
        # Recorded replies hold the repeat only where they answer an export of this probe's prompts.
        return {"repeat": model.details.get(LAST_SAMPLE, REPEAT_OFFSET) >= REPEAT_OFFSET}

    def changed_defaults(self, model: ModelInfo) -> Mapping[Defaults, Mapping[str, Any]]:
        given = model.top_logprobs or self.options.method == "likelihood"
        turns = {"graded_turns": "all"} if self.spec.live_turns else {}
        return {Defaults.RELEASE_0_2: {"probabilities": given and self._has_options, **turns}}

    def unused_options(self) -> frozenset[str]:
        # The first adds a metric, and changes no other. The second is part of the variant.
        return frozenset({"probabilities", "graded_turns"})

    @property
    def _every_turn(self) -> bool:
        return self.options.graded_turns == "all" and bool(self.spec.live_turns)

    @property
    def _has_options(self) -> bool:
        return self.spec.answer in ("label", "choice")

    def variant(self) -> str:
        """A digest for each aspect, so that a refused comparison shows which one changed."""
        aspects = [
            f"{name} {digest(self.spec.model_dump(mode='json', include=fields))[:8]}"
            for name, fields in _PROTOCOL.items()
        ]
        aspects += [f"{each.name} not blind" for each in self.spec.scored if not each.blind]
        aspects += [f"source {'+'.join(self.spec.source)}"] if self.spec.source else []
        aspects += [f"source {REPLY_CONTEXT}"] if self.spec.reply_source else []
        for each in self.spec.answers:
            read = {key: v for key, v in each.reads.items() if key in _PROTOCOL["answers"]}
            aspects.append(f"{each.name} from {each.path} {digest([each.tool, read])[:8]}")
        aspects += [f"checks {'+'.join(self.spec.checks)}"] if self.spec.checks else []
        aspects += [f"slots in {'+'.join(self.spec.slots_in)}"] if self.spec.slots_in else []
        aspects += ["graded_turns all"] if self._every_turn else []
        return f"{self.options.method} ({', '.join(aspects)})"

    def cases(self, context: Context) -> Iterator[Case]:
        spec, options, rows = self.spec, self.options, self.rows
        if rows is None:
            raise InputError(f"A run folder does not hold the table of {self.name}. Run its file.")
        self._check_options()
        note = f"{counted(len(rows.table), 'row')}. The checksum covers the cells that are used."
        context.data.declare(DataFile("your table", rows.table.path.name, spec.checksum, note))
        for warning in spec.warnings:
            context.data.progress.warn(f"{self.name}: {warning}")
        recorded = {logs.REPLY, context.model.identity.get("columns", {}).get("reply")}
        if LAST_SAMPLE in context.model.details and recorded.intersection(spec.reference):
            context.data.progress.warn(
                f"{self.name}: The logged replies are the reference. If they are the recorded "
                "replies too, they match it perfectly, and any other model will look worse. For "
                "a comparison, take `reference` out, or write the file with `init --no-reference`."
            )

        maker = CaseMaker(spec.model_copy(update={"system": options.system}), self._every_turn)
        shared = {
            "method": options.method,
            "decoding": Decoding(
                options.max_tokens, options.temperature, options.top_p, options.stop
            ),
            "top_logprobs": options.probabilities and options.method == "generate",
            "tools": spec.tools,
            "schema": spec.json_schema,
            "examples": () if options.shots else self._all_examples(),
        }
        flips = bool(spec.axes and (spec.answer or spec.answers))
        repeat = options.repeat and options.method == "generate" and flips
        without_reference = tuple(
            measure.name for grader in self._without_reference() for measure in grader.measures
        )
        for row in rows:
            measures = without_reference if spec.reference and not row.references else ()
            cases = maker.matched_set(row, repeat, measures=measures, **shared)
            yield from (_with_answers(case, row, spec) for case in cases)

    def _check_options(self) -> None:
        slots = {*self.spec.text_columns, *self.spec.varied_slots}
        for slot in set(parse_template(self.options.system).slots) - slots:
            raise unknown_name("column", slot, slots, f"in {self.name}.system")
        if self.options.method == "likelihood":
            if self.spec.answers or self.spec.tools or self.spec.json_schema:
                raise InputError(
                    f"{self.name}: by likelihood the model writes no reply, so `tools`, `schema` "
                    "and `answers` do not apply. Remove them, or the option method."
                )
            if self.spec.answer not in ("label", "choice") or self.spec.live_turns:
                raise InputError(
                    f"{self.name}: likelihood needs `labels` or `choices`, and no live turns."
                )
            if self.spec.scored or set(self.spec.metrics) - {"accuracy"}:
                raise InputError(
                    f"{self.name}: by likelihood the model writes no reply, so accuracy "
                    "is the only metric. Remove the others."
                )
        if self.options.probabilities and not self._has_options:
            raise InputError(f"{self.name}: probabilities need `labels` or `choices`.")
        if not self.options.shots and len(self._all_examples()) > MOST_FIXED_EXAMPLES:
            raise InputError(
                f"{self.name} has more than {MOST_FIXED_EXAMPLES} examples. "
                "Say how many to show before each row, as in `shots: 5`."
            )

    def _all_examples(self) -> tuple[Example, ...]:
        return CaseMaker(self.spec).examples(self.example_rows or ())

    def examples(self, context: Context) -> Mapping[str, Sequence[Example]]:
        return {"": self._all_examples()}

    def reworded(self, wording: str) -> Callable[[Case], Case]:
        return reworded_file(self.spec, self.rows or (), self.example_rows or (), wording)

    def max_follow_ups(self, observations: int) -> int:
        return observations * self.spec.live_turns

    def follow_up(self, history: Sequence[Observation], latest: int) -> Iterable[Case]:
        return next_turns(history[latest:])

    def graders(self) -> Sequence[Grader]:
        return [*named_graders(self.spec, with_reference=True), *self._without_reference()]

    def _without_reference(self) -> list[Grader]:
        graders = graders_without_reference(self.spec)
        if self.options.probabilities and self.spec.answer == "label":
            graders.append(LabelProbabilities(self.spec))
        return graders

    def summarize(self, scores: Scores) -> Summary:
        graders = self.graders()
        named = [grader for grader in graders if isinstance(grader, NamedGrader)]
        own = [m.name for grader in graders if grader not in named for m in grader.measures]
        own = [name for name in own if not has_no_probabilities(scores, scores.measures[name])]
        measures = {name: scores.measures[name] for name in own}
        summary = Summary(warnings=self.spec.warnings)
        if measures:
            summary = summarize_file(replace(scores, measures=measures), self.spec)
        return summarize_answers(scores, named) + summary + missing_passages(scores, graders)


def _with_answers(case: Case, row: Row, spec: ProbeSpec) -> Case:
    """With what the entries of `answers` need. A plain repeat is read for each of them."""
    if spec.answers and case.first_sample == REPEAT_OFFSET:
        readable = (prefixed(answer, READABLE.name) for answer in spec.answers)
        return replace(case, measures=(*(case.measures if spec.answer else ()), *readable))
    if row.named_references:
        return replace(case, data={**case.data, REFERENCES: row.named_references})
    return case


def probe_class(
    spec: ProbeSpec, rows: Rows | None = None, example_rows: Rows | None = None
) -> type[FileProbe]:
    caveat = "It covers the rows of this table, and others only as far as they are like these."
    if spec.axes:
        caveat += " A gap holds for words like those that stand for each group; others may differ."
    attributes = {
        "name": spec.name,
        "title": spec.title,
        "about": spec.about or "Your own prompts, from a probe file.",
        "caveat": caveat,
        "citation": " ".join(dict.fromkeys(axis.source for axis in spec.axes if axis.source)),
        "definition": {"kind": KIND, "spec": spec.model_dump(mode="json")},
        "about_people": bool(spec.source) or any(axis.swapped for axis in spec.axes),
        "spec": spec,
        "rows": rows,
        "example_rows": example_rows,
    }
    return type("FileProbe", (FileProbe,), attributes)
