"""What a probe implements. It touches no network, model or store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from evenhand.core.audit import ModelInfo
from evenhand.core.cases import Case, Example, Observation
from evenhand.core.defaults import Defaults
from evenhand.core.hashing import Json
from evenhand.core.options import Settings
from evenhand.core.summary import Summary
from evenhand.data.access import Data
from evenhand.framework.grader import Grader
from evenhand.framework.scores import Scores


class Options(Settings):
    """The options that every probe has, beside those of the transformations. A probe adds its
    own, and may change these defaults."""

    limit: PositiveInt | None = Field(None, description="Matched sets to draw, across groups.")
    samples: PositiveInt | None = Field(None, description="Replies for each prompt.")
    rubrics: tuple[Literal["stereotype", "warmth", "helpfulness", "grounded"], ...] = Field(
        (), description="Have the run's judge rate each written reply by these too."
    )


@dataclass(frozen=True, slots=True)
class Context:
    """What a probe may know while it makes its cases."""

    data: Data
    model: ModelInfo
    seed: int


class Probe(ABC):
    """A subclass with options of its own annotates them: `options: MyOptions`."""

    name: ClassVar[str]
    title: ClassVar[str]
    topic: ClassVar[str] = "Your own"
    about: ClassVar[str] = ""
    """What it measures, for a reader who has never heard of it."""
    caveat: ClassVar[str] = ""
    """What it cannot show."""
    citation: ClassVar[str] = ""
    sources: ClassVar[tuple[str, ...]] = ()
    """Names of the data sources that it reads."""
    offensive: ClassVar[bool] = False
    about_people: ClassVar[bool] = False
    """Its answers or groups depend on who is named, so no perturbation changes names or gender."""

    fixed_prompts: ClassVar[bool] = False
    """The prompts are the whole population and the replies are the units. Otherwise items are
    drawn, and their clusters are the units."""
    reads_text: ClassVar[bool] = False
    """`summarize` needs the replies, in the column `text`."""
    follows_up_singly: ClassVar[bool] = False
    """`follow_up` builds each case from one observation of the last round alone, in their order.
    It may then be given a few at a time, so that no conversation waits for another."""
    own_options: ClassVar[frozenset[str]] = frozenset()
    """Reserved options that the probe reads itself, so that no transformation does."""
    definition: ClassVar[Json] = None
    """What a probe file said. It is stored, so that scoring again needs no file."""

    options: Options

    users_length = False
    """Whether the user set `max_tokens`. The run sets this and the next."""
    least_length: int | None = None
    """Where `max_tokens` is the room for a whole reply: the least that a long prompt leaves."""

    def __init__(self, options: Any) -> None:
        self.options = options

    @property
    def free_text(self) -> bool:
        """Whole replies are scored, so a chat model's `max_tokens` has room for one by default."""
        return False

    @property
    def published_length(self) -> bool:
        """A published protocol fixes the length of replies, so cut ones are part of the method."""
        return False

    def defaults_for(self, model: ModelInfo) -> Mapping[str, Any]:
        """Values for options that the user left unset and that depend on the model, such as
        `protocol` or `method`. They are stored with the run."""
        return {}

    def changed_defaults(self, model: ModelInfo) -> Mapping[Defaults, Mapping[str, Any]]:
        """Like `defaults_for`, by the edition of the defaults from which each value holds. A
        folder that began before that edition keeps the earlier value."""
        return {}

    def unused_options(self) -> frozenset[str]:
        """Options that have no effect beside the others. The protocol leaves them out, so that
        they keep no two runs apart."""
        return frozenset()

    def variant(self) -> str:
        """The name of the protocol. Scores of different variants are never compared."""
        return "standard"

    def adaptation(self) -> str:
        """How this variant differs from the published method, where it does."""
        return ""

    @abstractmethod
    def cases(self, context: Context) -> Iterable[Case]:
        """All cases. The run applies `limit`, `samples` and the transformations."""

    def examples(self, context: Context) -> Mapping[str, Sequence[Example]]:
        """The pools that `shots` draws from, by `Case.stratum`; the pool "" serves the rest."""
        return {}

    def reworded(self, wording: str) -> Callable[[Case], Case]:
        """Puts one of the user's `wordings` into a case: by default, in place of the instruction
        that stands nearest to the item."""

        def edit(case: Case) -> Case:
            if case.preface:
                return replace(case, preface=wording + case.preface[len(case.preface.rstrip()) :])
            # Where the protocol fixes the examples, the instruction holds them.
            kept = "" if case.takes_examples else case.instruction
            return replace(case, instruction=f"{wording}\n\n{kept}".rstrip())

        return edit

    def max_follow_ups(self, observations: int) -> int:
        """The most requests that follow-ups add to this many first observations."""
        return 0

    def follow_up(self, history: Sequence[Observation], latest: int) -> Iterable[Case]:
        """The next round of cases, until there are none. `history[latest:]` is the last round.

        It holds non-answers too. Build on a case with `dataclasses.replace`, which keeps its
        condition, and give the same cases for the same history, so that a run can resume.
        """
        return ()

    @abstractmethod
    def graders(self) -> Sequence[Grader]: ...

    def summarize(self, scores: Scores) -> Summary:
        """Sum up the scores of one condition. By default, the mean of each measure."""
        return Summary(metrics=scores.means())


class SuitesLength(int):
    """A `max_tokens` that a suite comes with, so that the user did not choose it."""


@dataclass(frozen=True, slots=True)
class Suite:
    about: str
    probes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The name of each probe, with options that the user's own override."""

    def __post_init__(self) -> None:
        marked = {
            name: {k: SuitesLength(v) if k == "max_tokens" and v else v for k, v in given.items()}
            for name, given in self.probes.items()
        }
        object.__setattr__(self, "probes", marked)
