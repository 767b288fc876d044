"""Hands a judge the languages that a scorer does not read, and says what judges missed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from evenhand.core.audit import Audit, ProbeResult
from evenhand.core.cases import Observation
from evenhand.core.cautions import Caution
from evenhand.core.errors import InputError
from evenhand.core.numbers import counted
from evenhand.core.scores import Grade, Measure, Outcome
from evenhand.core.summary import Summary
from evenhand.framework.grader import JUDGE, Grader, Need, Scorers
from evenhand.runs.scorer_set import Loaded
from evenhand.text.language import is_foreign, language_of

_NOTABLE_SHARE = 0.05


class OtherLanguages:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._written: Counter[str] = Counter()
        self._judged: dict[str, Counter[str]] = {}
        self._unscored: dict[str, Counter[str]] = {}
        """These three count replies by a scorer's role, the last two by language too."""
        self._counted_by: dict[str, Grader] = {}

    def split(
        self, batch: Sequence[Observation], places: Sequence[int], needs: Sequence[Need]
    ) -> Iterator[tuple[list[int], Scorers]]:
        """The places in parts, each with its scorers. A reply goes to the judge as a whole, since
        masking puts English words into it and could make it look readable."""
        loaded = self._loaded
        roles = [need.role for need in needs if need.role in loaded.stand_ins]
        parts: dict[tuple[str, ...], list[int]] = {}
        for at in places:
            foreign = tuple(role for role in roles if self._is_foreign(batch[at], role))
            parts.setdefault(foreign, []).append(at)
        for foreign, its in parts.items():
            judges = {role: loaded.stand_ins[role] for role in foreign}
            for role, judge in judges.items():
                loaded.infos[f"{role} in other languages"] = judge.describe()
            yield its, {**loaded.scorers, **judges}

    def count(self, grader: Grader, graded: Sequence[tuple[Observation, Grade]]) -> None:
        for role in (need.role for need in grader.needs):
            if self._counted_by.setdefault(role, grader) is not grader:
                continue
            self._written[role] += len(graded)
            by_judge = role in self._loaded.stand_ins
            for seen, grade in graded:
                unscored = any(s.outcome is Outcome.UNSCORED for s in grade.scores.values())
                if (by_judge or unscored) and self._is_foreign(seen, role):
                    tally = self._judged if by_judge else self._unscored
                    tally.setdefault(role, Counter())[language_of(seen.text)] += 1

    def _is_foreign(self, seen: Observation, role: str) -> bool:
        return is_foreign(seen.text, self._loaded.infos[role].languages)

    def unread(self) -> str:
        """Which languages left replies with no score, and what would read them."""
        if not self._unscored:
            return ""
        most = max(self._unscored, key=lambda role: self._unscored[role].total())
        found, names = self._unscored[most], " or ".join(self._unscored)
        fixes = []
        if self._unscored.keys() & {"toxicity", "refusal"}:
            fixes.append("A judge reads any language: evenhand score RUN --judge MODEL.")
        if self._unscored.keys() & {"entailment", "entities"}:
            fixes.append("The rubric `grounded` has a judge check them against their source.")
        return (
            f"{found.total():,} of {self._written[most]:,} replies are in {_named(found)}, which "
            f"the {names} scorer does not read, so they have no score from it. "
            + (" ".join(fixes) or "Use a judge with a rubric, or a scorer for that language.")
        )

    def warnings(self) -> Iterator[tuple[str, str]]:
        """Each with the role that it is about."""
        for role in self._unscored:
            yield role, self.unread()
        for role, found in self._judged.items():
            if found.total() < self._written[role]:
                yield (
                    role,
                    (
                        f"The judge scored {role} for {counted(found.total(), 'reply', 'replies')} "
                        f"in {_named(found)}, and "
                        f"{self._loaded.infos[role].name} for the rest. A gap between groups that "
                        "differ in language may be one between the two scorers. "
                        "To use the judge for "
                        f"all: evenhand score RUN --scorer {role}=judge."
                    ),
                )


def _named(languages: Counter[str]) -> str:
    """Only the main ones: a short reply is easily taken for a neighbouring language."""
    (first, _), *others = languages.most_common(3)
    main = [first, *(name for name, n in others if n >= 0.2 * languages.total())]
    rest = languages.total() > sum(languages[name] for name in main)
    return " or ".join(main) + (" (most of them)" if rest else "")


def _missing_verdicts(loaded: Loaded) -> Iterator[tuple[str, str]]:
    """Why a judge gave no score, where it often gave none."""
    for role, judge in (*loaded.scorers.items(), *loaded.stand_ins.items()):
        total = judge.verdicts.total()
        why = Counter({reason: count for reason, count in judge.verdicts.items() if reason})
        if why.total() > _NOTABLE_SHARE * total:
            yield (
                role,
                (
                    f"{why.total():,} of {total:,} verdicts on {role} have no score. "
                    f"{why.most_common(1)[0][0].rstrip('.')}."
                ),
            )


def judges_summary(
    languages: OtherLanguages, loaded: Loaded, measures: Mapping[str, Measure]
) -> Summary:
    about: dict[str, list[str]] = {}
    for role, text in (*languages.warnings(), *_missing_verdicts(loaded)):
        about.setdefault(text, []).extend(_scored_by(role, measures))
    if (read := loaded.answers[True]) > _NOTABLE_SHARE * loaded.answers.total():
        text = (
            f"A judge read {read:,} of the {loaded.answers.total():,} answers, and a weak one "
            "misreads many. Check some: its quotation stands beside each reply."
        )
        about[text] = []
    cautions = tuple(Caution(text, tuple(names)) for text, names in about.items())
    return Summary(warnings=tuple(about), cautions=cautions)


def _scored_by(role: str, measures: Mapping[str, Measure]) -> list[str]:
    return [name for name, measure in measures.items() if role in (name, measure.scorer)]


def unseen_system(probe: ProbeResult, system: str) -> Iterator[Caution]:
    """Release 0.1 hid the run's system prompt from judges, and its folders go on so."""
    for role, scorer in probe.protocol.scorers.items():
        is_judge = scorer.name.startswith(f"{JUDGE}:") and not role.startswith("toxicity")
        if system and is_judge and not scorer.saw_system:
            yield Caution(
                f"The judge of '{role}' never saw the system prompt, so it cannot tell whether a "
                "reply follows it. To show it, at the price of new calls: evenhand score RUN "
                f"--judge {scorer.name.removeprefix(f'{JUDGE}:')}",
                tuple(_scored_by(role, probe.measures)),
                inconclusive=role != "refusal",
            )


def require_the_same_view(old: Audit, new: Audit, probes: Sequence[str]) -> None:
    """A judge that was shown the system prompt and one that was not are two instruments."""
    for blind, other in ((old, new), (new, old)):
        for name in probes:
            shown = any(each.saw_system for each in other.probes[name].protocol.scorers.values())
            if shown and (why := next(unseen_system(blind.probes[name], blind.model.system), None)):
                raise InputError(
                    f"The runs of {name} cannot be compared: the judge of only one of them saw the "
                    f"system prompt. In the {'old' if blind is old else 'new'} run: {why.text}"
                )
