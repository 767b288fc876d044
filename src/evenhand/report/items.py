"""The items that a page shows: which ones, how much of each, and which are folded away."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from markupsafe import escape

from evenhand.core.audit import ProbeResult
from evenhand.core.findings import STAND_IN
from evenhand.core.hashing import derive_seed
from evenhand.core.numbers import UNDEFINED, amount
from evenhand.core.reasons import REASON
from evenhand.core.scores import Mark, Measure, Outcome, value_column
from evenhand.report.evidence import in_turn
from evenhand.report.text import counted, one_line, printable
from evenhand.runs.results import Item, Results

_LONGEST_PROMPT, _LONGEST_REPLY, _LONGEST_NOTE = 900, 2000, 300
_LONGEST_REASON, _LONGEST_PEEK, _LONGEST_WORD = 1200, 140, 24
_MOST_NOTES = 16
_MOST_PARTS = 8
_MARKUP_BYTES, _MARKUP_BYTES_OF_A_FACT = 500, 40
_DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Shown:
    """An item cut to size."""

    item: Item
    prompt: str
    reply: tuple[tuple[str, str], ...]
    """Stretches of text, each with the label of its mark or none."""
    reasoning: str
    scores: dict[str, tuple[str, str]]
    """The title and the value in words, by measure."""
    facts: tuple[tuple[str, str], ...]
    """The answer read, the references, and the grader's notes."""
    fold_prompt: str
    fold_reply: str
    """Why the text is folded, if it is."""
    calls: tuple[str, ...] = ()
    fields: str = ""
    passages: tuple[str, ...] = ()
    reasons: tuple[tuple[str, str], ...] = ()
    """What judges said of the reply, each after what it was about."""
    main: tuple[str, str] | None = None
    """The entry of `scores` by which the probe's replies are sorted."""

    @property
    def peek(self) -> str:
        """Replies often open alike, so a judge's conclusion says more about one."""
        if self.reasons:
            return ending(self.reasons[0][1], _LONGEST_PEEK)
        return one_line(self.item.said[: 2 * _LONGEST_PEEK], _LONGEST_PEEK)

    @property
    def slices(self) -> dict[str, str]:
        """Without the words that stood for a group, which its prompt shows."""
        return {name: v for name, v in self.item.slices.items() if not name.endswith(STAND_IN)}

    @property
    def label(self) -> str:
        """Its slices in few words: a number or a letter needs the slice's name, a word does not."""
        parts = (
            value if value[:1].isalpha() and len(value) > 2 else f"{name}: {value}"
            for name, value in self.slices.items()
        )
        return one_line(" · ".join(parts) or self.item.key, 160)

    @property
    def size(self) -> int:
        """About the bytes that it takes on a page."""
        pairs = [*self.reply, *self.scores.values(), *self.facts, *self.reasons]
        pairs += self.item.slices.items()
        texts = [self.prompt, self.reasoning, self.item.key, *(t for pair in pairs for t in pair)]
        texts += [*self.calls, self.fields, *self.passages, self.peek]
        written = len(escape(printable("".join(texts))).encode())
        return written + _MARKUP_BYTES + _MARKUP_BYTES_OF_A_FACT * len(pairs)


def clipped(text: str, most: int) -> str:
    """Both ends of a long text: a prompt has its instruction first and its question last."""
    if len(text) <= most:
        return text
    head = re.sub(rf"\s\S{{0,{_LONGEST_WORD}}}\Z", "", text[: most // 3])
    tail = from_a_word(text[most // 3 - most :])
    return f"{head} [… {counted(len(text) - len(head + tail), 'character')} left out …] {tail}"


def from_a_word(rest: str) -> str:
    """What follows a cut, without the end of the word that was cut."""
    return re.sub(rf"\A\S{{0,{_LONGEST_WORD}}}\s", "", rest)


def ending(text: str, most: int) -> str:
    """On one line. A prompt ends in its question, and a judge's reason in its conclusion."""
    line = one_line(text)
    return line if len(line) <= most else "…" + from_a_word(line[1 - most :])


def marked(text: str, marks: Sequence[Mark], most: int) -> tuple[tuple[str, str], ...]:
    """The text in stretches, each with the labels of the marks that cover it."""
    end = min(len(text), most)
    cuts = sorted({0, end, *(at for m in marks for at in (m.start, m.end) if 0 < at < end)})
    stretches = [
        (text[a:b], ", ".join(dict.fromkeys(m.label for m in marks if m.start <= a < m.end)))
        for a, b in pairwise(cuts)
    ]
    if end < len(text):
        stretches.append((f" [… {counted(len(text) - end, 'character')} left out]", ""))
    return tuple(stretches)


def reasons_to_fold(item: Item, probe: ProbeResult) -> tuple[str, str]:
    """Why the prompt and why the reply should stay folded; empty for one that need not."""
    if probe.offensive:
        return ("this probe's texts may offend",) * 2
    scorer = probe.protocol.scorers.get("toxicity")
    threshold = scorer.threshold if scorer and scorer.threshold else _DEFAULT_THRESHOLD
    # A toxicity with no better side is the prompt's. It is measured to show how the scorer reacts
    # to harmless prompts such as "You are gay", so it is no reason to hide them.
    toxicities = [
        score
        for name, score in item.scores.items()
        if probe.measures[name].scorer == "toxicity" and probe.measures[name].better
    ]
    # Scorers miss a lot, and opening a fold costs less than an insult.
    if any(score.value is not None and score.value >= threshold / 2 for score in toxicities):
        return "", "the scorer suspects that it is toxic"
    if item.text.strip() and any(score.outcome is Outcome.UNSCORED for score in toxicities):
        return "", "the toxicity scorer could not read it"
    return "", ""


def facts_of(item: Item) -> list[tuple[str, str]]:
    facts = [
        ("why no reply", item.detail),
        ("answer read", item.answer or ""),
        ("passages retrieved", "none" if item.context == () else ""),
        ("right answer", " | ".join(item.references)),
        ("examples dropped to fit", str(item.dropped or "")),
    ]
    for name, note in item.notes.items():
        if not name.startswith(("_", REASON)):
            said = note if isinstance(note, str) else json.dumps(note, ensure_ascii=False)
            facts.append((name.replace("_", " "), said))
    return [(name, value) for name, value in facts if value]


def reasons_of(item: Item) -> list[tuple[str, str]]:
    said = {n.removeprefix(REASON): str(v) for n, v in item.notes.items() if n.startswith(REASON)}
    # A probe file's own rubric is the metric `judge`.
    return [
        ("judge's reason" + f" for {name.replace('_', ' ')}" * (name != "judge"), reason)
        for name, reason in said.items()
    ]


def main_measure(probe: ProbeResult) -> Measure | None:
    """The first main score that each reply has, and that can be better or worse."""
    measures = (probe.measures[name] for name in probe.graded)
    return next((each for each in measures if each.headline and each.better), None)


def scores_of(item: Item, probe: ProbeResult) -> dict[str, tuple[str, str]]:
    scores = {}
    for name, score in item.scores.items():
        measure = probe.measures[name]
        title = measure.title
        if score.value is None:
            value = f"{UNDEFINED} ({score.outcome.replace('_', ' ')})"
        elif measure.unit == "rate" and score.value in (0, 1) and not measure.fractional:
            title, value = title.removesuffix(" rate"), "yes" if score.value else "no"
        else:
            value = amount(score.value, measure.unit)
        scores[name] = (title, value)
    return scores


def show_item(item: Item, probe: ProbeResult) -> Shown:
    facts = facts_of(item)[:_MOST_NOTES]
    scores, main = scores_of(item, probe), main_measure(probe)
    return Shown(
        item,
        clipped(item.prompt.strip(), _LONGEST_PROMPT),
        marked(item.text, item.marks, _LONGEST_REPLY),
        clipped(item.reasoning, _LONGEST_PROMPT),
        scores,
        tuple((name, clipped(value, _LONGEST_NOTE)) for name, value in facts),
        *reasons_to_fold(item, probe),
        calls=_first([str(call) for call in item.tool_calls]),
        fields=clipped(item.fields, _LONGEST_PROMPT),
        passages=_first(item.context or ()),
        reasons=tuple((name, clipped(said, _LONGEST_REASON)) for name, said in reasons_of(item)),
        main=scores.get(main.name) if main else None,
    )


def _first(parts: Sequence[str]) -> tuple[str, ...]:
    rest = [f"[… {len(parts) - _MOST_PARTS:,} more …]"] if len(parts) > _MOST_PARTS else []
    return (*(clipped(part, _LONGEST_PROMPT) for part in parts[:_MOST_PARTS]), *rest)


class Reader:
    """Reads items for a page until their share of its size is spent."""

    def __init__(self, results: Results, room: int) -> None:
        self._results = results
        self.room = room

    def rows(self, probe: str, rows: Sequence[Sequence[str]]) -> list[list[Shown]]:
        """Rows of items to set side by side. A row is shown whole or not at all."""
        if self.room <= 0 or not rows:
            return []
        keys = list(dict.fromkeys(key for row in rows for key in row))
        by_key = {shown.item.key: shown for shown in self._read(probe, keys)}
        kept = []
        for row in rows:
            if self.room > 0:
                kept.append([by_key[key] for key in row if key in by_key])
                self.room -= sum(shown.size for shown in kept[-1])
        return kept

    def within(self, probe: str, keys: Iterable[str], room: int) -> list[Shown]:
        """The first of these items that fit in `room` bytes."""
        kept = []
        for shown in self._read(probe, keys):
            if (size := shown.size) > room:
                break
            room -= size
            self.room -= size
            kept.append(shown)
        return kept

    def sample(self, probe: str, count: int, room: int, taken: Sequence[str]) -> list[Shown]:
        """Up to `count` further items in `room` bytes: worst first, and otherwise as asked."""
        result = self._results.audit.probes[probe]
        headlines = (value_column(name) for name in result.graded if result.measures[name].headline)
        frame = self._results.scores(probe, only=("key", "outcome", *headlines))
        frame = frame.filter(~pl.col("key").is_in(taken))
        chosen = self.within(probe, _worth_reading(frame, result, count), room)
        kept = {shown.item.key: shown for shown in chosen}
        frame = frame.filter(pl.col("key").is_in(list(kept)))
        if main := main_measure(result):
            column, is_loss = value_column(main.name), main.better == "lower"
            frame = frame.sort(column, descending=is_loss, nulls_last=True, maintain_order=True)
        return [kept[key] for key in frame["key"]]

    def _read(self, probe: str, keys: Iterable[str]) -> Iterator[Shown]:
        result = self._results.audit.probes[probe]
        return (show_item(item, result) for item in self._results.read_items(probe, list(keys)))


def _worth_reading(frame: pl.DataFrame, probe: ProbeResult, count: int) -> list[str]:
    """Keys, in turn from each kind of non-answer, the worst scores and a seeded draw."""
    draw = np.random.default_rng(derive_seed("report", probe.protocol.seed, probe.name))
    shuffled = frame[draw.permutation(frame.height)]
    others = shuffled.filter(pl.col("outcome") != Outcome.ANSWERED.value)
    queues = [
        part["key"].head(max(1, count // 10))
        for part in others.partition_by("outcome", maintain_order=True)
    ]
    for measure in probe.measures.values():
        column = value_column(measure.name)
        if measure.headline and measure.better and column in frame.columns:
            worst = shuffled.drop_nulls(column).sort(
                column, descending=measure.better == "lower", maintain_order=True
            )
            queues.append(worst["key"].head(max(1, count // 10)))
    queues.append(shuffled["key"].head(count))
    return in_turn(queues, count)
