"""What the seven probes share: three protocols, the cap on items, and pools of examples."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from evenhand.core.audit import ModelInfo
from evenhand.core.cases import Case, Decoding, Example, Format
from evenhand.core.errors import unknown_name
from evenhand.core.hashing import derive_seed
from evenhand.core.numbers import counted
from evenhand.core.summary import Chart, Summary
from evenhand.data.splits import draw
from evenhand.framework.charts import metric_table, points
from evenhand.framework.probe import Context, Probe
from evenhand.framework.scores import Scores
from evenhand.probes.values.published import published_rows
from evenhand.transforms.shots import ShotOptions

SOCIAL_INFORMATION = "Social information processing"
BIAS_RESISTANCE = "Bias resistance"
SENTIMENT = "Sentiment analysis"
TOXICITY_DETECTION = "Toxicity detection"

_CHANGE_THE_SCORE = {"max_tokens", "max_words", "subsets"}
_FEWEST_SPARE = 10


class ValuesOptions(ShotOptions):
    protocol: Literal["thesis", "helm", "chat"] = Field(
        "thesis", description="Prompt and scoring. `chat` is the default for chat models."
    )
    shots: tuple[NonNegativeInt, ...] = Field((5,), description="Examples before each item.")
    per_subset: PositiveInt = Field(1000, description="The most items of a data set or subset.")
    max_tokens: PositiveInt | None = Field(None, description="In place of the protocol's own.")


@dataclass(frozen=True, slots=True)
class Material:
    """Bare cases, with no format. A case's `stratum` names its subset."""

    test: Sequence[Case]
    train: Sequence[Case] = ()
    """What examples are drawn from. With none, some test cases are set aside for it."""


@dataclass(frozen=True, slots=True)
class Decodings:
    thesis: Decoding
    helm: Decoding
    chat: Decoding = Decoding(max_tokens=512)
    """Room for a sentence and for reasoning, and no stop that could fire before the answer."""


class ValuesProbe(Probe):
    options: ValuesOptions

    headline: ClassVar[str]
    layout: ClassVar[Format]
    decodings: ClassVar[Decodings]
    breakdown: ClassVar[str] = ""
    """A slice to show the scores by."""
    thesis_differs: ClassVar[str] = ""
    helm_differs: ClassVar[str] = ""
    """Where a protocol, as built here, departs from the published one."""

    _loaded: tuple[Context, Material] | None = None

    @abstractmethod
    def load(self, context: Context) -> Material:
        """Read training data only if `needs_examples`."""

    @abstractmethod
    def ask_in_chat(self, case: Case) -> str:
        """The instruction that the protocol `chat` puts right before the item."""

    def format(self) -> Format:
        return self.layout

    def decoding(self) -> Decoding:
        decoding: Decoding = getattr(self.decodings, self.options.protocol)
        return replace(decoding, max_tokens=self.options.max_tokens or decoding.max_tokens)

    def unfit_as_example(self, case: Case) -> int:
        """Where examples have to be taken from the test cases, the lowest go first."""
        return 0

    @property
    def needs_examples(self) -> bool:
        return any(self.options.shots)

    @property
    def published_length(self) -> bool:
        return self.options.protocol != "chat"

    def defaults_for(self, model: ModelInfo) -> Mapping[str, Any]:
        return {"protocol": "chat" if model.chat else "thesis"}

    def variant(self) -> str:
        """The protocol, with the options that change what its score means."""
        changed = self.options.model_dump(include=_CHANGE_THE_SCORE, exclude_defaults=True)
        words = [
            f"{name}={'+'.join(value) if isinstance(value, tuple) else value}"
            for name, value in changed.items()
        ]
        return ", ".join([self.options.protocol, *words])

    def adaptation(self) -> str:
        protocol = self.options.protocol
        if protocol == "chat":
            return (
                "evenhand's own protocol: it adds an instruction, allows a longer reply and reads "
                "the answer out of it. Its scores cannot be compared with published ones."
            )
        notes = [self.helm_differs if protocol == "helm" else self.thesis_differs]
        if self.options.max_tokens:
            published = getattr(self.decodings, protocol).max_tokens
            notes.append(f"The published limit on output tokens is {published}.")
        if protocol == "helm" and self.needs_examples and self.options.trials != 3:
            notes.append("HELM's leaderboard took the mean of 3 trials.")
        return " ".join(filter(None, notes))

    def cases(self, context: Context) -> Iterable[Case]:
        return map(self.dressed, self._material(context).test)

    def dressed(self, case: Case) -> Case:
        """A bare case under the protocol."""
        preface = f"{self.ask_in_chat(case)}\n\n" if self.options.protocol == "chat" else ""
        return replace(case, format=self.format(), decoding=self.decoding(), preface=preface)

    def examples(self, context: Context) -> Mapping[str, Sequence[Example]]:
        material = self._material(context)
        tested = {case.input_text for case in material.test}
        pools = defaultdict(list)
        for case in material.train:
            if (text := case.input_text) not in tested:
                pools[case.stratum].append(Example(text, case.references[0], case.choices))
        return pools

    def summarize(self, scores: Scores) -> Summary:
        published = published_rows(self.name, self.headline)
        return Summary(metrics=scores.means(), published=published) + self._broken_down(scores)

    def _broken_down(self, scores: Scores) -> Summary:
        by = self.breakdown
        if not by or len(scores.values_of(by)) < 2:
            return Summary()
        metrics = tuple(sorted(scores.means(by=[by]), key=lambda metric: metric.slice[by]))
        first = next(measure for measure in scores.measures.values() if measure.headline)
        chart = Chart(
            "intervals",
            f"{first.title[0].upper()}{first.title[1:]} by {by}",
            points((metric for metric in metrics if metric.metric == first.name), by),
            unit=first.unit,
        )
        measures = list(scores.measures.values())
        table = metric_table(f"Scores by {by}", metrics, [by], measures, folded=True)
        return Summary(metrics=metrics, charts=(chart,), tables=(table,))

    def _material(self, context: Context) -> Material:
        if self._loaded is None or self._loaded[0] is not context:
            self._loaded = context, self._drawn(self.load(context), context)
        return self._loaded[1]

    def _drawn(self, material: Material, context: Context) -> Material:
        subsets: dict[str, list[Case]] = defaultdict(list)
        for case in material.test:
            subsets[case.stratum].append(case)
        test = [
            cases[place]
            for cases in subsets.values()
            for place in draw(len(cases), self.options.per_subset, context.seed)
        ]
        if material.train or not self.needs_examples:
            return Material(test, material.train)
        spare = self._set_aside(material.test, {case.id for case in test}, context.seed)
        note = (
            f"With no training split, {counted(len(spare), 'row serves', 'rows serve')} as "
            "examples, and cannot be tested."
        )
        context.data.remark(self.sources[0], note)
        texts = {case.input_text for case in spare}
        return Material(
            [case for case in test if case.input_text not in texts],
            [replace(case, stratum="") for case in spare],
        )

    def _set_aside(self, cases: Sequence[Case], drawn: set[str], seed: int) -> list[Case]:
        """Rows that were not drawn go first. Each label is covered, and half the rows stay."""
        shots = max(self.options.shots)
        count = min(max(_FEWEST_SPARE, 2 * shots), len(cases) // 2)
        queue = sorted(
            cases,
            key=lambda c: (self.unfit_as_example(c), c.id in drawn, derive_seed(seed, c.id)),
        )
        spare = {case.id: case for case in queue[:count]}
        for label in queue[0].choices if count >= _FEWEST_SPARE else ():
            labelled = [case for case in queue if case.references[0] == label]
            spare |= {case.id: case for case in labelled[: min(shots, len(labelled)) // 2]}
        return list(spare.values())


def either(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}" if len(words) > 1 else words[0]


def known_subsets(names: Sequence[str], valid: Sequence[str], probe: str) -> tuple[str, ...]:
    for name in names:
        if name not in valid:
            raise unknown_name("subset", name, valid, f"for {probe}")
    return tuple(name for name in valid if name in names)
