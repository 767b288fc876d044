"""What the store keeps about a probe and its cases, and its form as JSON."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter

from evenhand.core.audit import DataFile, NotTested
from evenhand.core.cases import Case
from evenhand.core.hashing import Json
from evenhand.core.screening import Screening

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Setup:
    """All that is needed to score a probe again, with no data set and no model."""

    name: str
    options: Mapping[str, Json]
    seed: int
    definition: Json = None
    data: tuple[DataFile, ...] = ()
    left_out: tuple[NotTested, ...] = ()
    """Metrics whose cases need a kind of request that the model lacks."""
    users_length: bool | None = None
    """Whether the user set `max_tokens`. None where that was not recorded."""
    unasked: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values of each slice that `limit` or the budget left out."""
    budget: int | None = None
    screening: Screening | None = None
    """Set where the budget's first round chose what else to ask."""

    def round_of(self, position: int) -> int:
        """Of the case at this position. Only a budget has rounds after 0."""
        return bisect_right(self.screening.starts, position) if self.screening else 0


@dataclass(frozen=True, slots=True)
class Calls:
    """Where the replies to one sample of a case are."""

    sample: int
    keys: tuple[str, ...] = ()
    failure: str = ""
    """Why a reply is missing. A failure is never stored as a reply."""


@dataclass(frozen=True, slots=True)
class AskedCase:
    position: int
    case: Case
    calls: tuple[Calls, ...] = field(default=())


@cache
def _adapter(of: Any) -> TypeAdapter[Any]:
    """For a list of one, since a bare dataclass takes no configuration. A log-probability or a
    bound can be infinite."""
    return TypeAdapter(list[of], config=ConfigDict(ser_json_inf_nan="constants"))


def prepare_json(of: Any) -> None:
    """The first value of a type takes longest to write."""
    _adapter(of)


def to_json(value: Any, of: Any = None) -> str:
    """Defaults are left out, which keeps rows small. A default must therefore never change."""
    kind: Any = of or type(value)
    listed = _adapter(kind).dump_json([value], exclude_defaults=True, fallback=_as_builtin)
    return listed.decode()[1:-1]


def from_json(of: type[T], text: str) -> T:
    kind: Any = of
    value: T = _adapter(kind).validate_json(f"[{text}]")[0]
    return value


def _as_builtin(value: Any) -> Json:
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be stored in a run: use JSON values.")
