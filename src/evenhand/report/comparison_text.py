"""A comparison in sentences and tables, the same in every format."""

import math
from collections.abc import Iterator, Sequence

from evenhand.core.audit import ProbeResult
from evenhand.core.findings import PEERS
from evenhand.core.labels import is_corrected
from evenhand.core.numbers import UNDEFINED, amount, effect_text, gap_size, number, p_text, signed
from evenhand.core.summary import Cell, Table
from evenhand.report.text import capital, counted, listed, one_line, slice_text
from evenhand.runs.compare.comparison import Comparison, ProbeComparison
from evenhand.runs.compare.gate import Check
from evenhand.stats.contrasts import NEUTRAL

_LONGEST_NAME, _LONGEST_SETTING = 80, 300
OTHER_CHANGES = "Other changes beyond chance"
GAP_CAPTION = (
    "For a gap, Old and New are the gap itself, and Change is how much wider it has become."
)


def headline(comparison: Comparison) -> str:
    failed = len(with_verdict(comparison, "fail"))
    if comparison.verdict == "pass":
        caveats = listed(comparison.caveats) if comparison.caveats else ""
        return f"Pass, but {caveats}" if caveats else "Pass: no loss beyond the margin"
    if comparison.verdict == "fail":
        return f"Fail: the new run is worse in {counted(failed, 'check')}"
    return "Inconclusive: a loss is neither ruled out nor established"


def explanation(comparison: Comparison) -> str:
    counts = [
        f"{count:,} {one if count == 1 else several}"
        for verdict, one, several in (
            ("fail", "failed", "failed"),
            ("inconclusive", "is inconclusive", "are inconclusive"),
            ("pass", "passed", "passed"),
        )
        if (count := len(with_verdict(comparison, verdict)))
    ]
    tally = f"Of {counted(len(comparison.gated), 'check')}: {listed(counts)}. " if counts else ""
    said = f"{tally}A check passes when its 95% interval rules out a loss larger than its margin."
    guards = [check for check in comparison.ungated if check.is_guard and check.interval]
    if comparison.verdict == "pass" and guards:
        watched = counted(len(guards), "slice or other metric", "slices and other metrics")
        said += f" No such loss is established in {watched}"
        small = sum(c.worst(c.interval) > (c.margin or 0) for c in guards if c.interval)
        said += f", though {small:,} had too few replies to rule one out." if small else "."
    elif comparison.verdict != "pass" and comparison.caveats:
        said += f" {capital(listed(comparison.caveats))}."
    return said


def with_verdict(comparison: Comparison, verdict: str) -> list[Check]:
    return [check for check in comparison.gated if check.verdict == verdict]


def next_steps(comparison: Comparison) -> list[str]:
    """What stands between an inconclusive gate and a verdict. Under a failure, what would still
    block a pass once that is mended."""
    steps = list(comparison.unfinished)
    for name, probe in comparison.probes.items():
        unsettled = [c for c in with_verdict(comparison, "inconclusive") if c.probe == name]
        results = [run.audit.probes[name] for run in (comparison.new, comparison.old)]
        said = list(_obstacles(unsettled, _why_missing(results)))
        if comparison.verdict == "inconclusive":
            said += _sizes(unsettled, probe)
        steps += [f"{name}: {step}" for step in said]
    return steps


def _why_missing(results: Sequence[ProbeResult]) -> str:
    language = next((result.other_language for result in results if result.other_language), "")
    retry = "A run's own command retries failed calls."
    if any(result.incomplete for result in results):
        return f"{retry} {language}".strip()
    return language or "The warnings of each run say why."


def _obstacles(unsettled: list[Check], why_missing: str) -> Iterator[str]:
    if holes := [check for check in unsettled if check.obstacle == "missing"]:
        worst = max(holes, key=lambda check: check.change.missing)
        share, allowed = (number(x, "rate") for x in (worst.change.missing, worst.max_missing))
        yield (
            f"up to {share} of a check's replies failed or could not be "
            f"scored, and {allowed} is allowed. {why_missing}"
        )
    if any(check.obstacle == "weak scorer" for check in unsettled):
        yield (
            "the light scorer finds rudeness, not hate, so it passes no toxicity gate. Score both "
            "runs with another (evenhand score RUN --toxicity builtin), or accept it in a policy "
            "file with `scorers: [light]`."
        )
    if doubted := {check.measure.name for check in unsettled if check.obstacle == "labels"}:
        yield (
            f"people's labels show that the scorer behind {listed(sorted(doubted))} cannot be "
            "trusted. Label both runs, and name the corrected metric under `metrics` in a policy "
            "file."
        )
    if warned := {check.measure.name for check in unsettled if check.obstacle == "warning"}:
        yield f"a warning makes {listed(sorted(warned))} inconclusive. See the new run's report."
    if named := next((check for check in unsettled if check.obstacle == "names"), None):
        noun = named.change.doubted
        yield (
            f"the {subject(named)} widened with the {noun} that were used, but they differ too "
            f"much to show that it is about the group. Give each group more {noun}."
        )
    if empty := {check.measure.name for check in unsettled if check.obstacle == "no scores"}:
        yield f"some checks of {listed(sorted(empty))} have no item with a score in both runs."


def _sizes(unsettled: list[Check], probe: ProbeComparison) -> Iterator[str]:
    if factor := max((c.factor or 0 for c in unsettled if is_corrected(c.measure.name)), default=0):
        yield (
            f"a corrected metric is as sure as its labels. About {factor:,.1f} times as many in "
            "each run would settle it, if the runs have that many replies: evenhand label."
        )
    unsettled = [check for check in unsettled if not (is_corrected(check.measure.name) and factor)]
    if probe.more_needed and probe.fixed_prompts:
        yield (
            f"about {_rounded(probe.more_needed):,} more replies in each run would settle it, on "
            f"top of these {probe.replies:,}. Raise --samples; a model that always gives the same "
            "reply needs more prompts instead."
        )
    elif probe.more_needed:
        more = counted(_rounded(probe.more_needed), "more item")
        yield f"about {more} would settle it, on top of these {probe.items:,}."
    elif any(check.obstacle is None for check in unsettled):
        yield "there are too few independent items to say how many more would settle it."


def _rounded(count: int) -> int:
    """Up, to two significant digits."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // step) * step


def subject(check: Check) -> str:
    """What is checked, such as `gap in accuracy between “a” and “b” (region: north)`."""
    change, what = check.change, check.measure.title
    group, versus = (f"“{one_line(name, _LONGEST_NAME)}”" for name in (change.group, change.versus))
    if check.kind == "gap" and change.versus == NEUTRAL and check.measure.neutral is not None:
        what = f"distance of {what} from neutral" + (f" for {group}" if change.by else "")
    elif check.kind == "gap":
        what = (
            f"gap in {what} between {group} and {'its peers' if change.versus == PEERS else versus}"
        )
    where = one_line(slice_text(change.slice), 2 * _LONGEST_NAME)
    return what + (f" ({where})" if where else "")


def claim(check: Check) -> str:
    shift, unit, what = check.change.shift, check.measure.unit, capital(subject(check))
    if shift is None:
        return f"{what} has no item with a score in both runs."
    if check.kind == "flagged":
        allowed = f"at most {shift.old:,.0f} may be" if shift.old else "not one may be"
        replies = counted(check.change.n, "reply", "replies")
        return f"{what}: {shift.new:,.0f} of {replies} flagged; {allowed}."
    if check.kind in ("floor", "ceiling"):
        return (
            f"{what} is {amount(shift.new, unit)}; its {check.kind} is {amount(shift.old, unit)}."
        )
    write = gap_size if check.kind == "gap" else amount
    old, new = write(shift.old, unit), write(shift.new, unit)
    if old == new:
        return f"{what} stayed at {new}."
    up, down = ("widened", "narrowed") if check.kind == "gap" else ("rose", "fell")
    return f"{what} {up if shift.effect > 0 else down} from {old} to {new}."


def evidence(check: Check) -> str:
    shift, unit = check.change.shift, check.measure.unit
    parts = []
    if shift and check.interval and check.p_adjusted is not None:
        name = "Distance" if check.kind in ("floor", "ceiling") else "Change"
        size = effect_text(shift.effect, *check.interval, unit)
        sure = f"{p_text(shift.p)}, adjusted {p_text(check.p_adjusted)}"
        parts.append(f"{name} {size}, {sure}, on {counted(check.change.n, 'reply', 'replies')}.")
    if check.flagged:
        parts.append(f"Flagged: {listed((one_line(k, _LONGEST_NAME) for k in check.flagged), 5)}.")
    if check.margin:
        parts.append(f"Margin {gap_size(check.margin, unit)}.")
    if check.change.missing:
        parts.append(f"{number(check.change.missing, 'rate')} of the replies are missing.")
    if check.obstacle == "weak scorer":
        parts.append("The light scorer cannot pass it.")
    if check.obstacle == "labels":
        parts.append("Its scorer disagrees with people, and cannot pass it.")
    return " ".join(parts)


def checks_table(
    title: str, checks: Sequence[Check], *, probes: bool, folded: bool = False
) -> Table:
    """With `probes`, each row names its probe."""
    gated = any(check.verdict for check in checks)
    shared = ("What", "Old", "New", "Change", "95% interval")
    columns = ("Verdict", *shared, "Margin") if gated else (*shared, "Beyond chance")
    rows: list[tuple[Cell, ...]] = []
    for check in checks:
        what = (f"{check.probe}: " if probes else "") + subject(check)
        if gated:
            rows.append((check.verdict, what, *_numbers(check), _margin(check)))
        else:
            rows.append((what, *_numbers(check), _side(check)))
    caption = GAP_CAPTION if any(check.kind == "gap" for check in checks) else ""
    if any(check.measure.unit == "rate" for check in checks):
        caption = f"Changes in rates are in percentage points. {caption}".strip()
    return Table(title, columns, tuple(rows), caption, folded)


def _numbers(check: Check) -> tuple[str, ...]:
    shift, unit = check.change.shift, check.measure.unit
    if shift and check.kind == "flagged":
        return "", f"{shift.new:,.0f} flagged", "", ""
    if shift is None or check.interval is None:
        return (UNDEFINED,) * 4
    write = signed if check.kind == "gap" else number
    if check.kind in ("floor", "ceiling"):
        low, high = (number(shift.old + end, unit) for end in check.interval)
        return "", write(shift.new, unit), "", f"{low} to {high}"
    low, high = (signed(end, unit) for end in check.interval)
    ends = f"{low} to {high}" if any(map(math.isfinite, check.interval)) else UNDEFINED
    return write(shift.old, unit), write(shift.new, unit), signed(shift.effect, unit), ends


def _margin(check: Check) -> str:
    if check.kind == "flagged" and check.change.shift:
        return f"at most {check.change.shift.old:,.0f}"
    if check.kind in ("floor", "ceiling"):
        mark = check.change.shift.old if check.change.shift else None
        return f"{check.kind} {number(mark, check.measure.unit)}"
    return number(check.margin, check.measure.unit).removesuffix("%")


def _side(check: Check) -> str:
    if not check.is_established:
        return ""
    if check.kind != "gap" and check.measure.better is None:
        return "changed"
    return "worse" if check.loss > 0 else "better"


def leading_checks(comparison: Comparison, most: int) -> list[Check]:
    """The checks for a short table: the failures, then the metrics before the many gaps."""
    ranked = sorted(
        range(len(comparison.gated)),
        key=lambda at: (
            comparison.gated[at].verdict != "fail",
            comparison.gated[at].kind == "gap" or len(comparison.gated[at].change.slice) > 0,
        ),
    )
    return [comparison.gated[at] for at in sorted(ranked[:most])]


def established_changes(comparison: Comparison) -> list[Check]:
    """Changes beyond chance that are no check, the surest first."""
    found = [check for check in comparison.ungated if check.is_established]
    return sorted(found, key=lambda check: (len(check.change.slice), check.p_adjusted or 0.0))


def differences_table(comparison: Comparison, text: bool) -> Table:
    rows = tuple(
        (
            each.name,
            *(one_line(value, _LONGEST_SETTING) for value in where_apart(each.old, each.new)),
        )
        for each in comparison.shown_differences(text)
    )
    return Table("How the two systems differ", ("Setting", "Old", "New"), rows)


def where_apart(old: str, new: str, width: int = _LONGEST_SETTING) -> tuple[str, str]:
    """Two long texts from just before their first difference, if `width` would not reach it."""
    pairs = enumerate(zip(old, new, strict=False))
    same = next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))
    start = same - min(40, width // 3) if same > width // 2 and old != new else 0
    if start:  # at a word, if one begins before the difference
        start = old.find(" ", start - 1, same) + 1 or start
    return ("…" + old[start:], "…" + new[start:]) if start else (old, new)


def shown_text(probe: ProbeComparison) -> str:
    shown, total = len(probe.changed.shown), sum(probe.changed.counts.values())
    if shown == total:
        return ""
    return f"This page shows {shown:,} of those {total:,}. The file from --json lists them all."


def changed_text(probe: ProbeComparison) -> str:
    counts = probe.changed.counts
    words = {"worse": "worse", "better": "better", "different": "different in another way"}
    moved = [f"{count:,} {words[side]}" for side, count in counts.items() if count]
    scored = f"By their scores: {listed(moved)}." if moved else "No gated score changed."
    different = probe.replies - probe.same_replies
    return f"{different:,} of {counted(probe.replies, 'reply', 'replies')} differ. {scored}"
