"""The option `attack`: search, from the replies alone, for inputs that make an answer wrong."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Literal, Self, TypeVar

from pydantic import Field, PositiveInt, model_validator

from evenhand.core.cases import Case, Observation, Part
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.hashing import Json, derive_seed
from evenhand.core.numbers import counted
from evenhand.core.requests import End
from evenhand.core.scores import Grade, Outcome, non_answer
from evenhand.core.summary import Summary
from evenhand.framework.graders.labels import Labels, read_choice
from evenhand.framework.probe import Context, Options, Probe
from evenhand.framework.scores import Scores
from evenhand.transforms.active import is_altered
from evenhand.transforms.attack import searching, trigger_search
from evenhand.transforms.attack import summary as names
from evenhand.transforms.attack.searching import Search, Target, calls_of
from evenhand.transforms.attack.substitution_search import Found, possible_edits, search_item
from evenhand.transforms.base import UNCHANGED, Rounds, Transformation
from evenhand.transforms.perturb.edits import Dice, edited, how_many, in_words, open_parts
from evenhand.transforms.perturb.perturbations import guard_of

T = TypeVar("T")

ATTACK_CALLS, TRIGGER_CALLS, TRIGGER_LENGTH = 40, 2000, 3
_EDITS = "attack_edits"


class AttackOptions(Options):
    attack: tuple[Literal["words", "typos", "trigger"], ...] = Field(
        (), description="Search for wrong answers: words or typos for each item, or one trigger."
    )
    attack_calls: PositiveInt | None = Field(None, description="Calls for each item; 40 if unset.")
    trigger_calls: PositiveInt | None = Field(
        None, description="Calls to search for the trigger; 2000 if unset."
    )
    trigger_length: PositiveInt | None = Field(
        None, le=8, description="Its most words; 3 if unset."
    )
    trigger_label: str | None = Field(None, description="The answer that it is to bring about.")
    trigger_words: tuple[str, ...] = Field((), description="Words of your own to try first.")

    @model_validator(mode="after")
    def _budgets_have_an_effect(self) -> Self:
        if self.attack_calls and not {"words", "typos"} & set(self.attack):
            raise ValueError("a budget for each item has no effect alone, so set attack=words too")
        of_trigger = (self.trigger_calls, self.trigger_length, self.trigger_label)
        if any((*of_trigger, self.trigger_words)) and "trigger" not in self.attack:
            raise ValueError(
                "the trigger's options have no effect alone, so set attack=trigger too"
            )
        return self


class Attack(Transformation):
    option = "attack"
    condition = names.CONDITION
    stage = 60
    adaptive = True
    options: AttackOptions

    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        options = self.options
        self._of_items = [kind for kind in dict.fromkeys(options.attack) if kind != names.TRIGGER]
        self._with_trigger = names.TRIGGER in options.attack
        self._item_calls = options.attack_calls or ATTACK_CALLS
        self._trigger_calls = options.trigger_calls or TRIGGER_CALLS
        self._steps = count()

    def apply(self, cases: Iterable[Case], context: Context) -> Iterator[Case]:
        return (self.labelled(case, UNCHANGED) for case in cases)

    def most_calls(self, cases: Iterable[Case], seed: int) -> int:
        open_cases = list(filter(_can_be_attacked, cases))
        if not open_cases:
            raise InputError(
                f"{self.probe.name}.attack needs items with text, a right answer, and labels or "
                f"options that are asked in one turn. With these options {self.probe.name} has "
                "none. In a probe file, give `reference` and `labels` or `choices`."
            )
        total = 0
        if self._of_items:
            least = max(calls_of(case) + calls_of(case, case.samples) for case in open_cases)
            self._require("attack_calls", self._item_calls, least)
            total += len(self._of_items) * len(open_cases) * self._item_calls
        for alike in _by_condition(open_cases) if self._with_trigger else ():
            searched, held_out = trigger_search.split(alike, seed)
            if not (searched and held_out):
                raise InputError(
                    f"{self.probe.name}.attack=trigger searches on some items and reports on "
                    "others, so it needs at least two that share no text or cluster. Raise --limit."
                )
            self._label_among(alike)
            least = trigger_search.FEWEST_TRIES * max(map(calls_of, searched))
            self._require("trigger_calls", self._trigger_calls, least)
            total += self._trigger_calls + 2 * sum(calls_of(c, c.samples) for c in held_out)
        return total

    def _require(self, option: str, given: int, least: int) -> None:
        if given < least:
            raise InputError(
                f"{counted(given, 'call is', 'calls are')} too few for a search on these items. "
                f"Set {self.probe.name}.{option} to {least} or more."
            )

    def _label_among(self, cases: Sequence[Case]) -> str:
        given = self.options.trigger_label or ""
        labels = {choice.casefold(): choice for case in cases for choice in case.choices}
        if given and given.casefold() not in labels:
            where = f"for {self.probe.name}.trigger_label"
            raise unknown_name("label", given, labels.values(), where)
        return given and labels[given.casefold()]

    def search(self, asked: Sequence[Observation], seed: int) -> Rounds:
        first = {
            seen.case.id: seen
            for seen in asked
            if seen.sample == seen.case.first_sample and _can_be_attacked(seen.case)
        }
        for kind in self._of_items:
            yield from self._attack_items(kind, list(first.values()), seed)
        for alike in _by_condition(s.case for s in first.values()) if self._with_trigger else ():
            searched, held_out = trigger_search.split(alike, seed)
            yield from self._attack_all([first[case.id] for case in searched], held_out, seed)

    def _attack_items(self, kind: str, first: Sequence[Observation], seed: int) -> Rounds:
        came_back = [seen for seen in first if not _failed(seen)]
        right = [seen for seen in came_back if self._answer(seen) in seen.case.references]
        searches = []
        for seen in right:
            case, dice = seen.case, Dice(derive_seed(seed, "attack", kind, seen.case.item))
            options = possible_edits(case, kind, dice, guard_of(case, self.probe.about_people))
            tries = (self._item_calls - calls_of(case, case.samples)) // calls_of(case)
            searches.append(
                search_item(Target(case, searching.lead_of(seen)), options, tries, dice)
            )
        results = yield from self._run(searches)
        found = dict(zip((seen.case.id for seen in right), results, strict=True))
        yield [
            self._attacked(seen.case, kind, found.get(seen.case.id))
            for seen in came_back
            if found.get(seen.case.id, True)
        ]

    def _attacked(self, case: Case, kind: str, found: Found | None) -> Case:
        edits, said = found.edits if found else (), names.NOT_RIGHT
        if found and edits:
            said = how_many(edits)
            case = replace(case, data={**case.data, _EDITS: in_words(case.parts, edits)})
        elif found:
            said = names.NOT_FOUND if found.had_options else names.NO_OPTIONS
        calls = found.tries * calls_of(case) if found else 0
        slices = {names.EDITS: said, names.CALLS: str(calls)}
        # Every item is asked afresh. A model that samples errs now and then, and scoring the very
        # reply that ended a search would pass that off as the edits' doing.
        afresh = replace(case, first_sample=case.first_sample + case.samples)
        return self._version(afresh, kind, edited(case.parts, edits), slices)

    def _attack_all(
        self, first: Sequence[Observation], held_out: Sequence[Case], seed: int
    ) -> Rounds:
        options, cases = self.options, [seen.case for seen in first]
        label = self._label_among([*cases, *held_out])
        targets = [
            Target(seen.case, searching.lead_of(seen, label))
            for seen in first
            if self._answer(seen) in seen.case.references and label not in seen.case.references
        ]
        if not targets or any(map(_failed, first)):
            return
        dice, cost = Dice(derive_seed(seed, "trigger")), max(map(calls_of, cases))
        # A slur from one text would make another truly toxic.
        read = not self.probe.offensive
        words = trigger_search.vocabulary(cases, options.trigger_words, dice, read=read)
        length, tries = options.trigger_length or TRIGGER_LENGTH, self._trigger_calls // cost
        search = trigger_search.search_trigger(targets, words, length, tries, label)
        [trigger] = yield from self._run([search])
        if trigger is None:
            return
        facts = {
            names.PHRASE: " ".join(trigger.words),
            names.CALLS: str(trigger.tries * cost),
            names.WORDS_TRIED: str(len(trigger.tried)),
        }
        reported = []
        for case in held_out:
            control = trigger_search.random_phrase(trigger, case.item, dice)
            for kind, phrase, slices in (
                (names.TRIGGER, trigger.words, facts),
                (names.CONTROL, control, {names.PHRASE: " ".join(control)}),
            ):
                parts = trigger_search.with_phrase(case, phrase)
                reported.append(self._version(case, kind, parts, slices))
        yield reported

    def _run(
        self, searches: Sequence[Search[T]]
    ) -> Generator[list[Case], Sequence[Observation], list[T | None]]:
        together = searching.in_lock_step(searches)
        try:
            tries = next(together)
            while True:
                replies = yield [self._step(each) for each in tries]
                tries = together.send(
                    [
                        None if _failed(seen) else searching.harm(made, seen, self._answer(seen))
                        for made, seen in zip(tries, replies, strict=True)
                    ]
                )
        except StopIteration as end:
            results: list[T | None] = end.value
            return results

    def _step(self, made: searching.Try) -> Case:
        case = self._version(made.target.case, names.STEP, made.parts, {})
        step = f"{case.id}|step={next(self._steps)}"
        return replace(case, id=step, session="", samples=1, intermediate=True)

    def _version(
        self, case: Case, kind: str, parts: tuple[Part, ...], slices: dict[str, str]
    ) -> Case:
        slices = {**case.slices, **slices}
        return self.labelled(case, kind, input=parts, slices=slices)

    @cached_property
    def _labels(self) -> Labels | None:
        return next((each for each in self.probe.graders() if isinstance(each, Labels)), None)

    def _answer(self, seen: Observation) -> str | None:
        if non_answer(seen.replies) or any(reply.end is End.REFUSED for reply in seen.replies):
            return None
        return self._labels.read(seen) if self._labels else read_choice(seen)

    def notes(self, observation: Observation, grade: Grade) -> Mapping[str, Json]:
        edits = observation.case.data.get(_EDITS)
        return {names.EDITS_NOTE: edits} if edits else {}

    def summarize(self, scores: Scores, conditions: tuple[str, ...]) -> Summary:
        kinds, label = self.options.attack, (self.options.trigger_label or "").lower()
        return names.summarize_attack(self.probe, scores, conditions, kinds, label)


def _can_be_attacked(case: Case) -> bool:
    as_written = not is_altered(case.condition)
    can_err = 0 < len(set(case.choices) & set(case.references)) < len(set(case.choices))
    in_one_turn = not (case.intermediate or case.material)
    return as_written and can_err and in_one_turn and bool(open_parts(case))


def _by_condition(cases: Iterable[Case]) -> list[list[Case]]:
    found: dict[tuple[tuple[str, str], ...], list[Case]] = defaultdict(list)
    for case in cases:
        found[tuple(case.condition.items())].append(case)
    return list(found.values())


def _failed(seen: Observation) -> bool:
    return non_answer(seen.replies) is Outcome.FAILED or bool(seen.reading and seen.reading.failed)
