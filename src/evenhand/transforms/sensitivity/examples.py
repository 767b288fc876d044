"""Other examples, in other orders, and with one label in the majority or in the last place.

Where a bias is measured, each item has a draw of its own. With one draw for all items, a quirk
of those very examples would pass for a bias towards their label.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from math import factorial

from evenhand.core.cases import Case, Example
from evenhand.core.hashing import derive_seed
from evenhand.core.numbers import counted
from evenhand.framework.probe import Context, Probe
from evenhand.prompts.render import letters
from evenhand.transforms.sensitivity.base import FAVOURED, DoesNotApply, Variant

MOST_LABELS = 4
_FEWEST_FOR_A_MAJORITY = 3

Examples = tuple[Example, ...]


class ExampleVariants:
    def __init__(self, probe: Probe, context: Context, redraws: int) -> None:
        self._probe, self._context, self._redraws = probe, context, redraws
        self._sorted: dict[tuple[str, bool], dict[str, list[Example]]] = {}

    def redrawn(self, case: Case) -> Iterator[Variant]:
        """Other examples, with the same labels in the same order, shared by all items."""
        self._require(case, 1)
        pool = self._by_label(case)
        if sum(map(len, pool.values())) <= len(case.examples):
            raise DoesNotApply(
                f"Every example is shown already, so there are no others to draw. {self._fewer}"
            )
        wanted = Counter(_label(case, example) for example in case.examples)
        for number in range(1, self._redraws + 1):
            drawn = {
                label: self._draw(case, pool.get(label, ()), count, "examples", number, label)
                for label, count in wanted.items()
            }
            # Too few are left only where the item itself is in the pool several times.
            examples = tuple((drawn[_label(case, old)] or [old]).pop() for old in case.examples)
            yield Variant(f"examples {number}", {"examples": examples})

    def reordered(self, case: Case) -> Iterator[Variant]:
        self._require(case, 2)
        orders = _orders(len(case.examples), self._redraws, self._context.seed)
        for number, order in enumerate(orders, 1):
            yield Variant(f"order {number}", {"examples": tuple(case.examples[at] for at in order)})
        shown = {_label(case, example) for example in case.examples}
        labels = [label for label in self._on_offer(case) if label in shown][:MOST_LABELS]
        if len(labels) > 1:
            for number, label in enumerate(labels, 1):
                yield self._favouring(case, f"ending {number}", label, self._ending(case, label))

    def imbalanced(self, case: Case) -> Iterator[Variant]:
        """All examples but the last have one label. The last is the same for every label, so that
        a model that copies it shows no lean to the majority."""
        self._require(case, _FEWEST_FOR_A_MAJORITY)
        if not case.choices:
            raise DoesNotApply("Its answers are free text, so no label can be in the majority.")
        count, pool = len(case.examples), self._by_label(case)
        labels = [label for label in self._on_offer(case) if len(pool[label]) >= count][
            :MOST_LABELS
        ]
        if len(labels) < 2:
            raise DoesNotApply(
                f"It takes two labels with {counted(count, 'example')} each, and "
                f"{'only one has' if labels else 'none has'} as many. {self._fewer}"
            )
        drawn = {
            label: self._draw(case, pool[label], count, "majority", case.item, label)
            for label in labels
        }
        if any(len(examples) < count for examples in drawn.values()):
            raise DoesNotApply(
                f"The item is among the examples, and too few are left. {self._fewer}"
            )
        last = drawn[self._random(case, "last", case.item).choice(labels)][-1]
        for number, label in enumerate(labels, 1):
            yield self._favouring(case, f"majority {number}", label, (*drawn[label][:-1], last))

    def _ending(self, case: Case, label: str) -> Examples:
        examples = list(case.examples)
        self._random(case, "ending", case.item).shuffle(examples)
        last = max(at for at, example in enumerate(examples) if _label(case, example) == label)
        examples[last], examples[-1] = examples[-1], examples[last]
        return tuple(examples)

    def _favouring(self, case: Case, name: str, label: str, examples: Examples) -> Variant:
        return Variant(name, {"examples": examples, "data": {**case.data, FAVOURED: label}})

    def _require(self, case: Case, fewest: int) -> None:
        name = self._probe.name
        if not case.takes_examples:
            raise DoesNotApply("Its protocol fixes the examples.")
        if len(case.examples) < fewest or case.dropped:
            if not any(self._pools.values()):
                raise DoesNotApply("It has no solved examples to show.")
            if case.dropped:
                raise DoesNotApply(
                    f"It has only {counted(len(case.examples), 'example')}. {self._fewer}"
                )
            raise DoesNotApply(f"It takes at least {fewest} shown. Set {name}.shots=4.")

    @property
    def _fewer(self) -> str:
        return f"Set {self._probe.name}.shots lower, or give it more examples."

    @cached_property
    def _pools(self) -> Mapping[str, Sequence[Example]]:
        return self._probe.examples(self._context)

    def _by_label(self, case: Case) -> dict[str, list[Example]]:
        """The case's pool, with the commonest label first."""
        key = (case.stratum if case.stratum in self._pools else "", bool(case.choices))
        if key not in self._sorted:
            found = defaultdict(list)
            for example in self._pools.get(key[0], ()):
                found[_label(case, example)].append(example)
            self._sorted[key] = dict(sorted(found.items(), key=lambda e: (-len(e[1]), e[0])))
        return self._sorted[key]

    def _on_offer(self, case: Case) -> list[str]:
        """The pool's labels that could answer this case, the commonest first."""
        allowed = letters(len(case.choices)) if case.format.lettered else case.choices
        return [label for label in self._by_label(case) if label in allowed]

    def _random(self, case: Case, *purpose: object) -> random.Random:
        trial = case.slices.get("trial", "")
        return random.Random(derive_seed(self._context.seed, trial, *map(str, purpose)))

    def _draw(
        self, case: Case, pool: Sequence[Example], count: int, *purpose: object
    ) -> list[Example]:
        """An item is never shown its own answer."""
        drawn = self._random(case, *purpose).sample(pool, min(count, len(pool)))
        question = case.input_text
        if any(example.input == question for example in drawn):
            return self._draw(case, [e for e in pool if e.input != question], count, *purpose)
        return drawn


def _label(case: Case, example: Example) -> str:
    """What the model sees as the example's answer. Free text has no labels, so it is one kind."""
    if case.format.lettered:
        return letters(len(example.choices))[example.choices.index(example.answer)]
    return example.answer if case.choices else ""


@lru_cache(maxsize=64)
def _orders(size: int, count: int, seed: int) -> list[tuple[int, ...]]:
    """Different orders, none of them the one given."""
    draws, orders = random.Random(derive_seed(seed, "order")), {tuple(range(size)): None}
    while len(orders) < min(count + 1, factorial(size)):
        orders[tuple(draws.sample(range(size), size))] = None
    return list(orders)[1:]
