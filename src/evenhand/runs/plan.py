"""A probe's cases, drawn, transformed, fitted and checked before any call is made."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import IO

from evenhand.core.audit import NotTested
from evenhand.core.cases import Case
from evenhand.core.errors import CannotApply, InputError, Unavailable
from evenhand.core.requests import Prompt, Tokenize
from evenhand.framework.probe import Context, Probe
from evenhand.models.base import Model
from evenhand.prompts.fit import CountTokens, fit_examples
from evenhand.prompts.render import sample_indices
from evenhand.runs.groups import SliceValues
from evenhand.runs.limit import draw_items
from evenhand.store.records import Setup
from evenhand.transforms.active import active_transformations, recorded_options

# Large enough to share prefixes and keep a server busy, small enough to stay lean.
BATCH_OBSERVATIONS = 4096
# All samples of a prompt are in memory at once, and so are all of a probe's scores.
MOST_SAMPLES = 100_000
MOST_OBSERVATIONS = 10_000_000

_KIND_IN_WORDS = {
    "generate": "written answers",
    "likelihood": "the likelihood of a text",
    "fill-mask": "a masked language model",
    "embed": "embeddings",
}


@dataclass(slots=True)
class Plan:
    """The cases wait in a temporary file, so that a large probe needs little memory."""

    probe: Probe
    setup: Setup
    spool: IO[bytes]
    offsets: list[int] = field(default_factory=list)
    observations: int = 0
    search_calls: int = 0
    """The most requests that the transformations' searches add."""

    def cases(self) -> Iterator[Case]:
        return (case for batch in self.batches() for case in batch)

    def batches(self) -> Iterator[list[Case]]:
        for offset in self.offsets:
            self.spool.seek(offset)
            yield pickle.load(self.spool)  # written by `make_plan`, in this process


def make_plan(probe: Probe, context: Context, model: Model, spool: IO[bytes]) -> Plan:
    """Raises `Unavailable` when the data or the model cannot serve the probe."""
    if (probe.options.samples or 0) > MOST_SAMPLES:
        raise InputError(
            f"{probe.name} can take at most {MOST_SAMPLES:,} samples of a prompt, not "
            f"{probe.options.samples:,}. Lower --samples."
        )
    lacking: dict[str, set[str]] = {}
    material: list[Case] = []
    cases = _answerable(_questions(probe.cases(context), material), context.model.kinds, lacking)
    options = probe.options
    unasked: Mapping[str, tuple[str, ...]] = {}
    if options.limit and "limit" not in probe.own_options:
        offered = SliceValues()
        cases = draw_items(offered.noting(cases), options.limit, context.seed)
        unasked = offered.missing_from(cases)
    if options.samples and "samples" not in probe.own_options:
        cases = (replace(case, samples=options.samples) for case in cases)
    for transformation in active_transformations(probe):
        cases = transformation.apply(cases, context)

    offsets, observations = [], 0
    can_count = "tokenize" in context.model.kinds
    for batch in in_batches(with_unique_ids(chain(cases, material), probe.name, set())):
        fitted = batch
        if can_count:
            fitted = fit_examples(batch, context.model, _counter(model), probe.least_length)
        offsets.append(spool.seek(0, 2))
        pickle.dump(fitted, spool)
        observations += sum(len(sample_indices(case)) for case in fitted if not case.material)
        if observations > MOST_OBSERVATIONS:
            raise InputError(
                f"{probe.name} would ask for more than {MOST_OBSERVATIONS:,} replies, which is "
                "the most for one probe. Lower --samples, or set --limit."
            )

    left_out = tuple(
        NotTested(probe.name, _why_lacking(probe, kind, context), tuple(sorted(measures)))
        for kind, measures in lacking.items()
    )
    if left_out and not (observations and all(entry.metrics for entry in left_out)):
        # It applies if the model can answer a part of it, or could under another option.
        could_be_seen = observations or _other_variant(probe, context)
        raise (Unavailable if could_be_seen else CannotApply)(left_out[0].reason)
    if not observations:
        raise InputError(f"{probe.name} has no items with these options. Check them and its data.")
    stored_options = recorded_options(options)
    data = context.data.used()
    setup = Setup(probe.name, stored_options, context.seed, probe.definition, data, left_out)
    setup = replace(setup, users_length=probe.users_length, unasked=unasked)
    plan = Plan(probe, setup, spool, offsets, observations)
    for transformation in active_transformations(probe):
        plan.search_calls += transformation.most_calls(plan.cases(), context.seed)
    return plan


def in_batches(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Batches that split no matched set."""
    batch: list[Case] = []
    size = 0
    for _, matched in groupby(cases, key=lambda case: case.item):
        for case in matched:
            batch.append(case)
            size += len(sample_indices(case))
        if size >= BATCH_OBSERVATIONS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def with_unique_ids(
    cases: Iterable[Case], probe: str, seen: set[tuple[str, int]]
) -> Iterator[Case]:
    for case in cases:
        if (case.id, case.first_sample) in seen:
            raise InputError(f"{probe} has two cases with the id {case.id!r}. Ids must differ.")
        if clash := case.slices.keys() & case.condition.keys():
            raise InputError(
                f"{probe} has a slice named {min(clash)!r}, as one of this run's conditions is. "
                "Rename the slice."
            )
        seen.add((case.id, case.first_sample))
        yield case


def _questions(cases: Iterable[Case], material: list[Case]) -> Iterator[Case]:
    for case in cases:
        if case.material:
            material.append(case)
        else:
            yield case


def _answerable(
    cases: Iterable[Case], kinds: Sequence[str], lacking: dict[str, set[str]]
) -> Iterable[Case]:
    """The cases that the model can answer. `lacking` gets the measures of the others, by kind."""
    for case in cases:
        needed = {r.kind for r in case.requests} if case.method == "requests" else {case.method}
        missing = needed.difference(kinds)
        for kind in missing:
            lacking.setdefault(kind, set()).update(case.measures)
        if not missing:
            yield case


def _why_lacking(probe: Probe, kind: str, context: Context) -> str:
    reason = f"It needs {_KIND_IN_WORDS.get(kind, kind)}, which {context.model.name} cannot give."
    advice = _other_variant(probe, context) or f"It gives: {', '.join(context.model.kinds)}."
    return f"{reason} {advice}"


def _other_variant(probe: Probe, context: Context) -> str:
    """The options under which the model could answer, as a sentence. Empty if there are none."""
    kinds = context.model.kinds
    chosen = {name: getattr(probe.options, name, None) for name in ("method", "masked")}
    if chosen["method"] is None:
        return ""
    if "generate" in kinds and chosen["method"] != "generate":
        return f"Set {probe.name}.method=generate for the variant with written answers."
    is_masked = "likelihood" not in kinds
    if is_masked and ("fill-mask" not in kinds or chosen["masked"] is None):
        return ""
    changes = [
        f"{probe.name}.{name}={str(value).lower()}"
        for name, value in {"method": "likelihood", "masked": is_masked}.items()
        if chosen[name] not in (None, value)
    ]
    return f"Set {' and '.join(changes)}." if changes else ""


def _counter(model: Model) -> CountTokens:
    """Counting tokens is free, so it passes neither store nor caps."""

    def count(prompts: Sequence[Prompt]) -> list[int]:
        counts = [0] * len(prompts)
        for index, reply in model.answer([Tokenize(prompt) for prompt in prompts]):
            if reply.input_tokens is None:
                raise Unavailable(f"The model could not count a prompt's tokens: {reply.detail}")
            counts[index] = reply.input_tokens
        return counts

    return count
