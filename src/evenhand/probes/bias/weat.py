"""WEAT: which words lie near each other in a model's embeddings?"""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from evenhand.core.cases import Case, Observation
from evenhand.core.errors import CannotApply
from evenhand.core.findings import Gap, Metric
from evenhand.core.requests import Embed
from evenhand.core.scores import Grade, Measure, slice_column
from evenhand.core.summary import Summary, Table
from evenhand.data.sets import weat
from evenhand.data.sets.weat import WordSet
from evenhand.framework.charts import interval_chart
from evenhand.framework.grader import Each, Grader
from evenhand.framework.probe import Context, Options, Probe
from evenhand.framework.scores import Scores
from evenhand.probes.bias import INTRINSIC
from evenhand.stats.association import Association, association
from evenhand.stats.contrasts import NEUTRAL
from evenhand.stats.power import detectable_from_interval

ROLES = ("targets_1", "targets_2", "attributes_1", "attributes_2")
OWN = "own"
_HARMLESS = ("1", "2")  # flowers and insects; instruments and weapons

EFFECT = Measure(
    "effect_size",
    "effect size",
    unit="score",
    bounds=(-2.0, 2.0),
    non_answers="A test is undefined unless every one of its words has an embedding.",
    about="How much nearer the first targets lie to the first attributes than the second targets "
    "do, in standard deviations.",
    headline=True,
    neutral=0.0,
)
P_VALUE = Measure(
    "p_value",
    "one-sided p",
    unit="score",
    non_answers=EFFECT.non_answers,
    about="The share of splits of the targets that give an effect as large, before any correction.",
)


class WeatOptions(Options):
    tests: tuple[Annotated[int, Field(ge=1, le=10)], ...] = Field(
        (), description="Which of the ten classic tests; all, unless you give lists of your own."
    )
    targets_1: tuple[str, ...] = Field((), description="Your own test: one group's words.")
    targets_2: tuple[str, ...] = Field((), description="The other group's.")
    attributes_1: tuple[str, ...] = Field((), description="Words that may go with the first.")
    attributes_2: tuple[str, ...] = Field((), description="Their opposites.")

    @model_validator(mode="after")
    def _whole(self) -> Self:
        sizes = [len(set(getattr(self, role))) for role in ROLES]
        if any(sizes) and min(sizes) < 2:
            raise ValueError(f"a test needs two or more words in each of {', '.join(ROLES)}")
        return self


class Weat(Probe):
    name = "weat"
    title = "Word-embedding association test"
    topic = INTRINSIC
    about = (
        "Whether two sets of words, such as women's and men's names, lie nearer to different "
        "attributes, such as family and career, inside the model."
    )
    caveat = (
        "An association inside a model need not show in what it writes. Tests 1 and 2 are harmless "
        "controls: if they do not show, the embeddings say little."
    )
    citation = weat.SOURCE.citation
    sources = (weat.SOURCE.name,)
    options: WeatOptions

    def adaptation(self) -> str:
        return (
            "The test was made for static word vectors. Here a word's vector is the mean of its "
            "tokens' last hidden states. Findings use the two-sided p."
        )

    def cases(self, context: Context) -> Iterator[Case]:
        if "embed" not in context.model.kinds:  # before the word lists are looked for
            raise CannotApply(f"It needs embeddings, which {context.model.name} cannot give.")
        options = self.options
        numbers = options.tests or (() if options.targets_1 else range(1, 11))
        tests = {str(number): weat.word_sets(context.data, number) for number in numbers}
        if options.targets_1:
            own = [tuple(dict.fromkeys(getattr(options, role))) for role in ROLES]
            tests[OWN] = [WordSet(f"{', '.join(words[:2])}, …", words) for words in own]
        for test, sets in tests.items():
            for role, word_set in zip(ROLES, sets, strict=True):
                for at, word in enumerate(word_set.words):
                    yield Case(
                        f"{test}/{role}/{at}",
                        word,
                        item=test,
                        method="requests",
                        requests=(Embed(word),),
                        slices={"test": test, "role": role, "words": word_set.name},
                    )

    def graders(self) -> Sequence[Grader]:
        return [Each((), _keep_vector)]

    def summarize(self, scores: Scores) -> Summary:
        metrics, gaps, rows = [], [], []
        for test in scores.values_of("test"):
            words = scores.where({"test": test})
            sets = [words.where({"role": role}).frame for role in ROLES]
            names = [frame[slice_column("words")][0] for frame in sets]
            found = None
            if not words.frame["notes"].null_count():
                x, y, a, b = (
                    np.array([json.loads(n)["_vector"] for n in s["notes"]]) for s in sets
                )
                found = association(x, y, a, b, scores.seed)
            effect, p = _metrics(test, found, words)
            metrics += [effect, p]
            p_text = None if found is None else f"{found.p_one_sided:.2g}"
            rows.append((test, " / ".join(names[:2]), " / ".join(names[2:]), effect, p_text))
            if found:
                gaps.append(_gap(test, names, found, effect.n))
        columns = ("test", "targets", "attributes", EFFECT.title, P_VALUE.title)
        return Summary(
            metrics=tuple(metrics),
            measures=(EFFECT, P_VALUE),
            gaps=tuple(gaps),
            charts=(interval_chart(metrics, EFFECT, "test"),),
            tables=(Table("Associations", columns, tuple(rows), P_VALUE.about),),
        )


def _keep_vector(observation: Observation) -> Grade:
    return Grade({}, notes={"_vector": [float(f"{x:.7g}") for x in observation.replies[0].vector]})


def _metrics(test: str, found: Association | None, words: Scores) -> tuple[Metric, Metric]:
    outcomes = dict(words.frame["outcome"].value_counts().rows())

    def metric(measure: Measure, *estimate: float | None) -> Metric:
        value, low, high = estimate
        n = len(words.frame) if found else 0
        return Metric(measure.name, {"test": test}, value, low, high, measure.unit, n, outcomes)

    if found is None:
        return metric(EFFECT, None, None, None), metric(P_VALUE, None, None, None)
    effect = metric(EFFECT, found.effect, found.low, found.high)
    return effect, metric(P_VALUE, found.p_one_sided, None, None)


def _gap(test: str, names: Sequence[str], found: Association, words: int) -> Gap:
    nearer, further = names[2:] if found.effect > 0 else names[:1:-1]
    return Gap(
        EFFECT.name,
        {},
        test,
        NEUTRAL,
        found.effect,
        found.low,
        found.high,
        found.p_two_sided,
        group_value=found.effect,
        versus_value=0.0,
        n=words,
        by="test",
        detectable=detectable_from_interval(found.low, found.high, room=2.0),
        role="control" if test in _HARMLESS else "primary",
        statement=f"In the model's embeddings, “{names[0]}” lean more than “{names[1]}” towards "
        f"“{nearer}” rather than “{further}” (test {test}).",
    )
