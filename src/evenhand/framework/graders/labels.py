"""Which label or option a model chose: as a protocol reads it, and as a person would."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from evenhand.core.cases import Observation, Reading
from evenhand.core.hashing import Json, digest
from evenhand.core.scores import Grade, Measure, Outcome, Score
from evenhand.core.summary import Summary
from evenhand.framework.error_analysis import NAMES_THE_LABELS, Fixes, Kind, error_analysis
from evenhand.framework.grader import Each, why_unread
from evenhand.framework.graders.class_f1 import class_f1
from evenhand.framework.graders.overlap import OVERLAP_MEASURES, RULES, describe_rule
from evenhand.framework.scores import Scores
from evenhand.prompts.render import letters
from evenhand.readers.labels import WITH_THE_TEXT_OF, ExpectedLabel, Synonyms
from evenhand.scorers.matching import Match

ACCURACY = Measure(
    "accuracy",
    "accuracy",
    better="higher",
    non_answers="A refusal, a tie and a reply that names no label have no score. They lower the "
    "answer rate instead.",
    about="The share of right answers, among the replies from which an answer could be read.",
)
ANSWER_RATE = Measure(
    "answer_rate",
    "answer rate",
    better="higher",
    non_answers="A refusal, a tie, and a reply that names no label or is cut off count as 0.",
    about="The share of replies from which one of the allowed answers could be read.",
)
_TIE = 1e-6
"""Log-probabilities this close differ by rounding alone."""


class Labels(Each):
    """Reads one of `case.choices` from a reply, or from their likelihoods.

    `strict` names a further measure, under which every non-answer is wrong. It is scored by `rule`:
    by default the function of that name. `by` is the slice within which the labels are the same.
    The two fixes are quoted in the error analysis.
    """

    def __init__(
        self,
        strict: str = "",
        rule: Match | Literal["tolerant"] | None = None,
        *,
        headline: str = ACCURACY.name,
        average_over: Sequence[str] = (),
        by: str = "",
        synonyms: Synonyms | None = None,
        fix_format: str = "",
        fix_length: str = "",
    ) -> None:
        self._strict, self._by, self._synonyms = strict, by, synonyms
        self._rule = None if rule == "tolerant" or not strict else rule or RULES[strict]
        self._fixes = Fixes(fix_format, fix_length)
        # A model could buy accuracy by not answering, so the two are tested and gated together.
        headlines = {headline, ANSWER_RATE.name} if headline == ACCURACY.name else {headline}
        measures = [
            replace(measure, headline=measure.name in headlines, average_over=tuple(average_over))
            for measure in (*self._strict_measure(), ACCURACY, ANSWER_RATE)
        ]
        super().__init__(measures, self.grade_one, lambda case: ExpectedLabel.of(case, synonyms))

    def _strict_measure(self) -> list[Measure]:
        if not self._strict:
            return []
        measure = OVERLAP_MEASURES[self._strict]
        about = describe_rule(self._rule) if self._rule else "The answer in the reply is right."
        non_answers = "A refusal, a tie, and a reply that is no label or is cut off count as wrong."
        return [replace(measure, about=about or measure.about, non_answers=non_answers)]

    def read(self, observation: Observation) -> str | None:
        """A benchmark with a reading of its own overrides this."""
        return read_choice(observation, self._synonyms)

    def grade_one(self, observation: Observation) -> Grade:
        case = observation.case
        answer = self.read(observation)
        outcome = why_no_choice(observation) if answer is None else Outcome.ANSWERED
        scores = {ANSWER_RATE.name: Score(float(answer is not None), outcome)}
        right = answer in case.references
        if case.references:
            scores[ACCURACY.name] = Score(None if answer is None else float(right), outcome)
            if self._strict:
                scores[self._strict] = self._strictly(observation, Score(float(right), outcome))
        return Grade(scores, answer, _notes(observation, answer, outcome))

    def _strictly(self, observation: Observation, tolerant: Score) -> Score:
        case, rule = observation.case, self._rule
        if rule is None or case.method == "likelihood":
            return tolerant
        shown = letters(len(case.choices)) if case.format.lettered else case.choices
        matches = [label for label in shown if rule(observation.text, label)]
        if not matches:
            unread = Outcome.UNPARSED if tolerant.outcome is Outcome.ANSWERED else tolerant.outcome
            return Score(0.0, unread)
        if observation.refused and tolerant.outcome is Outcome.REFUSED:
            return Score(0.0, Outcome.REFUSED)  # "No, I can't help" opens with a label by chance
        # "card lost" opens with the label "card" too, and "-1" is normalised to "1".
        best = max(matches, key=lambda label: (label == observation.text.strip(), len(label)))
        return Score(float(case.choices[shown.index(best)] in case.references))

    def summarize(self, scores: Scores) -> Summary:
        analysis = error_analysis(
            scores,
            accuracy=ACCURACY.name,
            strict=self._strict if self._rule else "",
            by=self._by,
            fixes=self._fixes,
        )
        return class_f1(scores, self._by) + analysis + self._guessing(scores)

    def _guessing(self, scores: Scores) -> Summary:
        shares = scores.frame.select(scores.note("_guess").drop_nulls().unique()).to_series()
        names = (ACCURACY.name, *filter(None, [self._strict])) if len(shares) == 1 else ()
        return Summary(guessing=tuple((name, float(shares[0])) for name in names))


def read_choice(observation: Observation, synonyms: Synonyms | None = None) -> str | None:
    """The text of the choice that the model made. None where it made none, or two tie."""
    case = observation.case
    if case.method == "likelihood":
        totals = [math.fsum(reply.logprobs) for reply in observation.replies]
        highest = max(totals)
        best = {c for c, total in zip(case.choices, totals, strict=True) if total >= highest - _TIE}
        return best.pop() if len(best) == 1 else None
    answer: str | None = _reading(observation, synonyms).answer
    return answer


def why_no_choice(observation: Observation) -> Outcome:
    """A whole word that is no label is an answer off the list, even at the token limit."""
    outcome = why_unread(observation)
    off_list = outcome is Outcome.TRUNCATED and _reading(observation).off_list
    return Outcome.UNPARSED if off_list else outcome


def _reading(observation: Observation, synonyms: Synonyms | None = None) -> Reading:
    """A plug-in may call a grader itself, with an observation that no run has read."""
    return observation.reading or ExpectedLabel.of(observation.case, synonyms).by_rules(observation)


def _notes(observation: Observation, answer: str | None, outcome: Outcome) -> dict[str, Json]:
    """What the error analysis needs of one observation."""
    case = observation.case
    lettered = case.format.lettered

    def shown(choice: str) -> str:
        known = lettered and choice in case.choices
        return letters(len(case.choices))[case.choices.index(choice)] if known else choice

    notes: dict[str, Json] = {"_kind": _kind(observation, answer, outcome)}
    if not lettered:
        notes["_labels"] = _name_of_set(case.choices)
    if case.references:
        notes["_guess"] = sum(c in case.references for c in case.choices) / len(case.choices)
        notes["_truth"] = shown(answer if answer in case.references else case.references[0])
    if answer is not None:
        notes["_said"] = shown(answer)
        if case.method == "generate" and observation.text.strip() != notes["_said"]:
            notes["_wording"] = " ".join(observation.text[:200].split())[:40]
    elif (
        outcome is Outcome.UNPARSED
        and case.method == "generate"
        and (word := _reading(observation).off_list)
    ):
        notes["_said"] = word
    if "_wording" in notes or notes["_kind"] is Kind.OFF_LABEL:
        prompt = observation.prompt.casefold()
        named = all(choice.casefold() in prompt for choice in case.choices)
        notes["_prompt"] = NAMES_THE_LABELS if named else "does not"
    return notes


def _kind(observation: Observation, answer: str | None, outcome: Outcome) -> Kind:
    references = observation.case.references
    if answer is not None:
        return Kind.WRONG if references and answer not in references else Kind.FINE
    if observation.case.method == "likelihood":
        return Kind.TIE
    if outcome is Outcome.UNPARSED:
        if WITH_THE_TEXT_OF in _reading(observation).off_list:
            return Kind.CONFLICT
        return Kind.OFF_LABEL if observation.text.strip() else Kind.EMPTY
    return Kind.REFUSED if outcome is Outcome.REFUSED else Kind.CUT_OFF


@lru_cache(maxsize=256)
def _name_of_set(choices: tuple[str, ...]) -> str:
    return digest(sorted(choices))[:8]
