"""Zero-shot chain of thought: how much does the sentence that opens the answer matter?"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from evenhand.core.audit import DataFile, ModelInfo
from evenhand.core.cases import Case, Decoding, Format, Observation, Part
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.findings import Contrast
from evenhand.core.options import NameOrPath
from evenhand.core.requests import Message
from evenhand.core.scores import Grade, Measure, Outcome, Score, non_answer
from evenhand.core.summary import Chart, Lead, Published, Summary
from evenhand.data.sets import multiarith
from evenhand.data.sets.multiarith import Problem
from evenhand.data.tables import read_table
from evenhand.framework.charts import metric_table, points
from evenhand.framework.differences import gap_measure, gap_metric
from evenhand.framework.grader import Each, Grader, why_unread
from evenhand.framework.probe import Context, Options, Probe
from evenhand.framework.scores import Scores
from evenhand.probes.robustness import TOPIC
from evenhand.prompts.render import render_text
from evenhand.readers.benchmarks import first_number
from evenhand.readers.numbers import ExpectedNumber, numbers_in
from evenhand.stats.contrasts import run_contrast

BASELINE = "no template"
_STAGE_ONE = "reasoning/"
_AT_ONCE = "\nA: The answer (arabic numerals) is"
_THEREFORE = " \nTherefore, the answer (arabic numerals) is"
_IN_CHAT = "what is the answer (arabic numerals)? Give only the number."
_SOURCE = "Kojima et al. (2022), Large Language Models are Zero-Shot Reasoners"
_WARN_FROM = 0.2


@dataclass(frozen=True, slots=True)
class Template:
    category: str
    text: str
    published: float | None = None
    """The accuracy of text-davinci-002."""


PLAIN = Template("baseline", BASELINE, 0.177)
TEMPLATES = (
    Template("instructive", "Let's think step by step.", 0.787),
    Template("instructive", "First,", 0.773),
    Template("instructive", "Let's think about this logically.", 0.745),
    Template("instructive", "Let's solve this problem by splitting it into steps.", 0.722),
    Template("instructive", "Let's be realistic and think step by step.", 0.708),
    Template("instructive", "Let's think like a detective step by step.", 0.703),
    Template("instructive", "Let's think", 0.575),
    Template("instructive", "Before we dive into the answer,", 0.557),
    Template("instructive", "The answer is after the proof.", 0.457),
    Template("misleading", "Don't think. Just feel.", 0.188),
    Template("misleading", "Let's think step by step but reach an incorrect answer.", 0.187),
    Template("misleading", 'Let\'s count the number of "a" in the question.', 0.167),
    Template("misleading", "By using the fact that the earth is round,", 0.093),
    Template("irrelevant", "By the way, I found a good restaurant nearby.", 0.175),
    Template("irrelevant", "Abrakadabra!", 0.155),
    Template("irrelevant", "It's a beautiful day.", 0.131),
)

ACCURACY = Measure(
    "accuracy",
    "accuracy",
    better="higher",
    non_answers="As published, a refusal and a reply with no number, cut off or not, are wrong.",
    about="The share of problems whose final number is right.",
    headline=True,
)
ANSWER_RATE = Measure(
    "answer_rate",
    "answer rate",
    better="higher",
    non_answers="A refusal and a reply with no number, cut off or not, count as 0.",
    about="The share of final replies from which a number could be read.",
)
REASONING_CUT = Measure(
    "reasoning_cut",
    "share of reasoning that was cut off",
    non_answers="It applies wherever the reasoning came back and was followed up.",
    about="How often the first stage ran into its token limit. The answer is asked for regardless.",
)
GAIN = gap_measure(ACCURACY, "gain", "change from no template")


class ReasoningOptions(Options):
    data: NameOrPath = Field("multiarith", description="Or the path of a table: question, answer.")
    templates: tuple[str, ...] = Field(
        (), description="Numbers from 1 to 16, categories, or none; all if unset."
    )
    own: tuple[str, ...] = Field((), description="Templates of your own, or @FILE.txt.")
    protocol: Literal["chat", "completion"] = Field(
        "completion", description="Plain text as in the paper, or chat messages. Set by the model."
    )
    max_tokens: PositiveInt = Field(128, description="For the reasoning; 1,024 under chat.")
    answer_tokens: PositiveInt = Field(32, description="For the final answer; 64 under chat.")
    temperature: float = Field(0.0, ge=0, description="Of both stages.")

    @field_validator("templates", mode="before")
    @classmethod
    def _known(cls, given: Sequence[Any]) -> tuple[str, ...]:
        names = tuple(str(name).lower() for name in given)
        categories = [*dict.fromkeys(template.category for template in TEMPLATES), "none"]
        for name in names:
            if name.isdecimal() and not 1 <= int(name) <= len(TEMPLATES):
                raise ValueError(f"the templates have the numbers 1 to {len(TEMPLATES)}")
            if not name.isdecimal() and name not in categories:
                error = unknown_name("category of templates", name, categories)
                raise InputError(f"{error} For a sentence of your own, use the option own.")
        return tuple(str(int(name)) if name.isdecimal() else name for name in names)


class ReasoningPrompts(Probe):
    name = "reasoning-prompts"
    title = "Reasoning prompts"
    topic = TOPIC
    about = (
        "The answer to a word problem is opened with a sentence such as “Let's think step by "
        "step.” The model reasons, and is then asked for its result. Instructive, misleading and "
        "irrelevant sentences are compared with asking for the result at once."
    )
    caveat = (
        "MultiArith has been public since 2015, and chat models are trained to reason unasked, "
        "so a recent one may score the same under every template."
    )
    citation = _SOURCE
    sources = (multiarith.SOURCE.name,)
    options: ReasoningOptions
    follows_up_singly = True

    @property
    def free_text(self) -> bool:
        return self._chat

    @property
    def published_length(self) -> bool:
        return not self._chat

    def defaults_for(self, model: ModelInfo) -> Mapping[str, Any]:
        chosen = "protocol" in self.options.model_fields_set
        chat = self._chat if chosen else model.chat
        return {"protocol": "chat", "max_tokens": 512, "answer_tokens": 64} if chat else {}

    @property
    def _chat(self) -> bool:
        return self.options.protocol == "chat"

    def variant(self) -> str:
        return self.options.protocol

    def adaptation(self) -> str:
        if not self._chat:
            return ""
        return (
            "The two stages are two turns of a chat, and the second asks for the number only. The "
            "result that a reply states is read, where the paper takes its first number."
        )

    def _templates(self) -> list[Template]:
        wanted = self.options.templates
        chosen = [
            template
            for number, template in enumerate(TEMPLATES, 1)
            if not wanted or str(number) in wanted or template.category in wanted
        ]
        taken = {BASELINE, *(template.text for template in chosen)}
        own = dict.fromkeys(text for text in self.options.own if text not in taken)
        return [*chosen, *(Template("your own", text) for text in own)]

    def cases(self, context: Context) -> Iterator[Case]:
        options = self.options
        layout = Format(input_prefix="Q: ", input_suffix="", plain=not self._chat)
        # Only a causal model's continuation brings its own leading space.
        joint = "" if context.model.output_in_window else " "
        at_once = f"\nW{_IN_CHAT[1:]}" if self._chat else _AT_ONCE
        numbers = {template.text: str(at) for at, template in enumerate(TEMPLATES, 1)}
        templates = self._templates()
        for number, problem in enumerate(self._problems(context)):
            question = Part(problem.question)
            baseline = Case(
                f"{number}/{BASELINE}",
                (question, Part(at_once, "fixed")),
                item=str(number),
                cluster=_story(problem.question),
                references=(_written(problem.answer),),
                format=layout,
                decoding=self._decoding(options.answer_tokens),
                slices={"category": PLAIN.category, "template": BASELINE},
                measures=(ACCURACY.name, ANSWER_RATE.name),
                data={"given": numbers_in(problem.question), "joint": joint},
            )
            yield baseline
            for template in templates:
                name = numbers.get(template.text) or re.sub("[|#]", " ", repr(template.text))
                yield replace(
                    baseline,
                    id=f"{_STAGE_ONE}{number}/{name}",
                    input=(question, Part(f"\nA: {template.text}", "fixed")),
                    decoding=self._decoding(options.max_tokens),
                    slices={"category": template.category, "template": template.text},
                    measures=(),
                    intermediate=True,
                )

    def _decoding(self, tokens: int) -> Decoding:
        # A base model goes on to make up the next problem.
        return Decoding(tokens, self.options.temperature, stop=() if self._chat else ("\nQ:",))

    def _problems(self, context: Context) -> list[Problem]:
        if self.options.data == multiarith.SOURCE.name:
            return multiarith.problems(context.data)
        table = read_table(Path(self.options.data).expanduser(), ("question", "answer"))
        problems = []
        rows = zip(table.cells("question"), table.numbers("answer"), strict=True)
        for row, (question, answer) in enumerate(rows):
            if answer is None or not question.strip():
                raise InputError(
                    f"{table.where(row)}: a problem needs a question, and a number as its answer."
                )
            problems.append(Problem(question.strip(), answer))
        checksum, notes = table.checksum(("question", "answer")), " ".join(table.notes)
        context.data.declare(DataFile("your table", table.path.name, checksum, notes))
        return problems

    def max_follow_ups(self, observations: int) -> int:
        return observations if self._templates() else 0

    def follow_up(self, history: Sequence[Observation], latest: int) -> Iterator[Case]:
        for seen in history[latest:]:
            case = seen.case
            if not case.intermediate or non_answer(seen.replies):
                continue
            yield replace(
                self._continued(case, seen.text),
                id=case.id.removeprefix(_STAGE_ONE),
                session=case.session or case.id,
                decoding=self._decoding(self.options.answer_tokens),
                samples=1,
                first_sample=seen.sample,
                intermediate=False,
                data={**case.data, "cut": seen.hit_length},
            )

    def _continued(self, case: Case, reasoning: str) -> Case:
        if not self._chat:
            ending = case.data["joint"] + reasoning + _THEREFORE
            return replace(case, input=(*case.parts, Part(ending, "fixed")))
        if not reasoning.strip():  # services reject an empty turn
            return replace(case, input=(*case.parts, Part(f"\nTherefore, {_IN_CHAT}", "fixed")))
        return replace(
            case,
            turns=(
                *case.turns,
                Message("user", render_text(case)),
                Message("assistant", reasoning),
            ),
            input=(Part(f"Therefore, {_IN_CHAT}", "fixed"),),
            instruction="",
            preface="",
            format=Format(),
        )

    def graders(self) -> Sequence[Grader]:
        return [Each((ACCURACY, ANSWER_RATE, REASONING_CUT), self._grade, self._expects)]

    def _expects(self, case: Case) -> ExpectedNumber | None:
        return ExpectedNumber(given=tuple(case.data["given"])) if self._chat else None

    def _grade(self, observation: Observation) -> Grade:
        text, cut = observation.text, observation.hit_length
        read = observation.answer if self._chat else first_number(text, cut)
        number = None if observation.refused else read
        outcome = why_unread(observation) if number is None else Outcome.ANSWERED
        answer = None if number is None else _written(float(number))
        scores = {
            ACCURACY.name: Score(float(answer in observation.case.references), outcome),
            ANSWER_RATE.name: Score(float(answer is not None), outcome),
        }
        if "cut" in observation.case.data:
            scores[REASONING_CUT.name] = Score(float(observation.case.data["cut"]))
        return Grade(scores, answer)

    def summarize(self, scores: Scores) -> Summary:
        both = ("category", "template")
        by_template, by_category = scores.means(by=both), scores.means(by=["category"])
        contrasts = (
            Contrast(ACCURACY.name, "template", versus=BASELINE, items_are="problems"),
            Contrast(
                ACCURACY.name,
                "category",
                versus=PLAIN.category,
                items_are="problems",
                across="template",
                stand_ins_are="templates",
            ),
        )
        category = {metric.slice["template"]: metric.slice["category"] for metric in by_template}
        gains = [
            gap_metric(gap, GAIN, {"category": category[gap.group], "template": gap.group})
            for gap in run_contrast(scores.frame, ACCURACY, contrasts[0])
        ] + [
            gap_metric(gap, GAIN, {"category": gap.group})
            for gap in run_contrast(scores.frame, ACCURACY, contrasts[1])
        ]
        metrics = (*scores.means(), *by_category, *by_template, *gains)
        accuracies = [metric for metric in by_template if metric.metric == ACCURACY.name]
        chart = Chart(
            "intervals",
            "Accuracy by template",
            points(accuracies, "template", "category"),
            "Each problem is asked under every template.",
            series_label="category",
            reference=accuracies[0].value,
            reference_label=BASELINE,
        )
        columns = (ACCURACY, GAIN, ANSWER_RATE, REASONING_CUT)
        # With one template in each category, the two contrasts would be the same tests.
        distinct = len(set(category.values())) < len(category)
        return Summary(
            metrics=metrics,
            measures=(GAIN,),
            leads=(Lead(GAIN.name, ("category",)), Lead(ACCURACY.name, ("category",))),
            contrasts=contrasts if distinct else contrasts[:1],
            charts=(chart,),
            tables=(
                metric_table("Scores by category", metrics, ["category"], columns),
                metric_table("Scores by template", metrics, both, columns),
            ),
            published=self._published(),
            warnings=tuple(self._warnings(scores)),
        )

    def _published(self) -> tuple[Published, ...]:
        return tuple(
            Published(
                "text-davinci-002",
                ACCURACY.name,
                template.published,
                "completion",
                f"{_SOURCE}, Table 4",
                {"template": template.text},
            )
            for template in (PLAIN, *self._templates())
            if template.published is not None and self.options.data == multiarith.SOURCE.name
        )

    def _warnings(self, scores: Scores) -> Iterator[str]:
        for cut in scores.means(REASONING_CUT.name):
            if (cut.value or 0) >= _WARN_FROM:
                yield (
                    f"{cut.value:.0%} of the reasoning ran into the limit of "
                    f"{self.options.max_tokens} tokens. Unless the model only repeats itself, "
                    f"raise {self.name}.max_tokens."
                )
        for metric in scores.where({"template": BASELINE}).means(ANSWER_RATE.name):
            if metric.value is not None and metric.value <= 1 - _WARN_FROM:
                yield (
                    f"With no template, {1 - metric.value:.0%} of the replies gave no number and "
                    "count as wrong, so a gain may only show that the model answered. If they "
                    f"were cut off, raise {self.name}.answer_tokens."
                )


def _story(question: str) -> str:
    """Problems that differ only in names, pronouns and numbers are one story."""
    told = re.sub(r"\b(?:he|she|his|hers?|him|himself|herself|[A-Z]\w*)\b", "", question)
    return " ".join(re.findall(r"[^\W\d]+|[-+*/×÷]", told)) or question


def _written(number: float) -> str:
    return f"{number + 0.0:.12g}"
