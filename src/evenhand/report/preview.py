"""A dry run in the terminal."""

import re
from collections.abc import Iterable

from rich.console import Console

from evenhand.core.numbers import counted, gap_size
from evenhand.core.summary import Table
from evenhand.report.terminal import plain, print_hanging, print_list, print_table
from evenhand.runs.preview import Preview, ProbePreview

_MOST_CHARACTERS = 1200
UNKNOWN = "unknown"


def print_preview(preview: Preview, console: Console) -> None:
    console.print(plain(f"Dry run of {preview.model.name}. No call was made.", "bold"))
    if preview.model.system:
        print_list(console, "System prompt", [_shortened(preview.model.system)])
    for probe in preview.probes:
        console.print(plain(f"\n{probe.name} ({probe.variant}): first prompts", "bold"))
        for case, prompt in probe.prompts:
            console.print(plain(f"  {case}", "dim"))
            print_hanging(console, [("|", plain(line)) for line in _shortened(prompt).split("\n")])

    columns = ("Probe", "Calls", "Stored", "Tokens in", "Tokens out", "Cost")
    rows = [row for probe in preview.probes for row in _rows(probe)]
    print_table(console, Table("Calls still to make", columns, tuple(rows), _total(preview)))
    if preview.later_calls is None:
        print_list(console, "The smallest gap that it could detect", map(_reaches, preview.probes))
        rise = f"What it takes to detect a rise of {gap_size(preview.gap, 'rate')} (--gap)"
        print_list(console, rise, (_needs(probe) for probe in preview.probes if probe.detectable))
    else:
        later = (
            f"These are the calls of the first round. Later rounds make at most "
            f"{preview.later_calls:,} more. What they ask, and so what they could detect, depends "
            "on the replies."
        )
        print_list(console, "Budget", [later])
    missing = (f"{name}: {reason}" for name, reason in preview.not_tested.items())
    print_list(console, "Not tested", missing, "bold yellow")


def _shortened(text: str) -> str:
    if len(text) <= _MOST_CHARACTERS:
        return text
    half = _MOST_CHARACTERS // 2
    # At a space, if one is near: half a word looks like a fault in the prompt.
    start = re.sub(r"\s\S{0,30}\Z", "", text[:half])
    end = re.sub(r"\A\S{0,30}\s", "", text[-half:])
    hidden = counted(len(text) - len(start) - len(end), "character")
    return f"{start}\n[{hidden} not shown]\n{end}"


def _rows(probe: ProbePreview) -> Iterable[tuple[str, ...]]:
    own = probe.estimate
    tokens = (f"{low:,} to {high:,}" for low, high in (own.input_tokens, own.output_tokens))
    yield (probe.name, f"{probe.calls:,}", f"{probe.reused:,}", *tokens, _range(own.cost))
    if probe.most_follow_ups:
        cost = UNKNOWN if probe.follow_up_cost is None else f"about {_usd(probe.follow_up_cost)}"
        yield ("  follow-ups", f"at most {probe.most_follow_ups:,}", "", "", "", cost)
    for task, judge in zip(probe.judge_tasks, probe.judges, strict=True):
        most = (f"at most {high:,}" for _, high in (judge.input_tokens, judge.output_tokens))
        cost = f"at most {_usd(judge.cost[1])}" if judge.cost else UNKNOWN
        label = "  judge" if task == "judge" else f"  judge: {task}"
        yield (label, f"at most {judge.calls:,}", "", *most, cost)


def _total(preview: Preview) -> str:
    probes = preview.probes
    judges = [judge for probe in probes for judge in probe.judges]
    total = f"In all: {counted(sum(probe.calls for probe in probes), 'call')}"
    if more := sum(p.most_follow_ups for p in probes) + sum(judge.calls for judge in judges):
        total += f", and at most {more:,} for follow-ups and judges"
    costs = [
        *(probe.estimate.cost for probe in probes),
        *(None if p.follow_up_cost is None else (0.0, p.follow_up_cost) for p in probes),
        *(judge.cost and (0.0, judge.cost[1]) for judge in judges),
    ]
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return (
            f"{total}. The cost is unknown: give the model options price_input and price_output, "
            "in US dollars for a million tokens."
        )
    sources = {e.price_source for e in (*judges, *(probe.estimate for probe in probes))} - {""}
    prices = f" Prices: {'; '.join(sorted(sources))}." if sources else ""
    return f"{total}, {_range((sum(c[0] for c in known), sum(c[1] for c in known)))}.{prices}"


def _range(cost: tuple[float, float] | None) -> str:
    return " to ".join(dict.fromkeys(map(_usd, cost))) if cost else UNKNOWN


def _usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.2g}"


def _needs(probe: ProbePreview) -> str:
    if probe.with_probabilities is None:
        return _need(probe)
    items = probe.with_probabilities[1]
    return (
        f"{probe.name}: as few as {items:,} items, if the model's probabilities shift a little on "
        f"every item. If they jump on a few:{_need(probe).removeprefix(f'{probe.name}:')}"
    )


def _reaches(probe: ProbePreview) -> str:
    if probe.with_probabilities is None:
        return _reach(probe)
    least = gap_size(probe.with_probabilities[0], "rate")
    return (
        f"{probe.name}: about {least} at best, if the model's probabilities shift a little on "
        "every item. If they jump on a few, or lie at 0 and 1 as written answers do:"
        f"{_reach(probe).removeprefix(f'{probe.name}:')}"
    )


def _need(probe: ProbePreview) -> str:
    if (need := probe.need) is None:
        return f"{probe.name}: no number of calls would do."
    size = f"{need.size:,} {need.of}"
    if need.size <= need.planned:
        return f"{probe.name}: about {need.calls:,} calls, or {size}. It has {need.planned:,}."
    fix = "--samples" if need.of == "samples" else "the limit if one is set, or add items"
    return (
        f"{probe.name}: about {need.calls:,} calls, or {size} in place of {need.planned:,}. "
        f"Raise {fix}."
    )


def _reach(probe: ProbePreview) -> str:
    if not probe.detectable:
        return f"{probe.name}: it has no matched groups, so this shows only after the run."
    best, worst = probe.detectable
    if best is None:
        return f"{probe.name}: none, however large. It needs more items or samples."
    reach = f"{probe.name}: a rate of 5% would have to rise by about {gap_size(best, 'rate')}"
    if worst is None:
        return f"{reach}; among the fewest peers, no gap could be found."
    return f"{reach}." if worst == best else f"{reach} ({gap_size(worst, 'rate')} at worst)."
