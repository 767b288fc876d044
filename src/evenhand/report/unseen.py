"""Cut replies and what was not tested, as lines and tables."""

from collections.abc import Iterator, Mapping

from evenhand.core.audit import Audit
from evenhand.core.cuts import Cuts, GroupCuts
from evenhand.core.numbers import number
from evenhand.core.summary import Cell, Table
from evenhand.report.text import listed, slice_text

_GROUPS_NAMED = 4
_OPEN_ROWS = 12


def _share(counts: Cuts | GroupCuts) -> float:
    return counts.cut / counts.written


def _limits(cuts: Cuts) -> str:
    return " or ".join(f"{limit:,}" for limit in cuts.limits)


def cut_lines(audit: Audit) -> Iterator[str]:
    for name, probe in audit.probes.items():
        if not (cuts := probe.cuts) or not cuts.cut:
            continue
        limit = f" at {_limits(cuts)} tokens" if cuts.limits else ""
        line = f"{name}: {cuts.cut:,} of {cuts.written:,}{limit}."
        first = [group for group in cuts.groups if group.by == cuts.groups[0].by]
        if first and cuts.cut == cuts.written:
            line += " All replies of every group."
        elif first:
            most = sorted(first, key=_share, reverse=True)
            counts = (f"“{group.group}” {group.cut:,} of {group.written:,}" for group in most)
            line += f" By {first[0].by}: {listed(counts, most=_GROUPS_NAMED)}."
        yield line


def cuts_table(audits: Mapping[str, Audit]) -> Table:
    """`audits` by their labels."""
    rows: list[tuple[Cell, ...]] = []
    for label, audit in audits.items():
        for probe in audit.probes.values():
            if not (cuts := probe.cuts) or not cuts.cut:
                continue
            parts: list[tuple[str, Cuts | GroupCuts]] = [("all", cuts)]
            parts += [(slice_text({group.by: group.group}), group) for group in cuts.groups]
            rows += [
                (
                    label,
                    probe.title,
                    who,
                    n.written,
                    n.cut,
                    number(_share(n), "rate"),
                    _limits(cuts),
                )
                for who, n in parts
            ]
    columns = ("Model", "Probe", "Group", "Replies", "Cut", "Share", "Token limit")
    caption = "A cut reply ended at the token limit. It is scored as far as it got."
    return _by_model("Cut replies", columns, rows, caption, len(audits))


def not_tested_lines(audit: Audit) -> list[str]:
    """Each reason once, with all that it kept from being tested."""
    parts: dict[tuple[str, bool], dict[str, list[str]]] = {}
    for entry in audit.not_tested:
        probes = parts.setdefault((entry.reason, entry.applies), {})
        probes.setdefault(entry.probe, []).extend(entry.metrics)
    return [
        listed(f"{name} ({listed(own)})" if own else name for name, own in probes.items())
        + f"{'' if applies else ' cannot apply to this model'}: {reason}"
        for (reason, applies), probes in parts.items()
    ]


def missing_lines(audit: Audit) -> list[str]:
    """Why the run is incomplete, with the probes that were not tested in one line."""
    lines = {f"{entry.probe} was not tested.": entry.probe for entry in audit.not_tested}
    probes = [lines[line] for line in audit.incomplete if line in lines]
    if len(probes) < 2:
        return list(audit.incomplete)
    others = [line for line in audit.incomplete if line not in lines]
    return [f"{listed(probes)} were not tested.", *others]


def not_tested_table(audits: Mapping[str, Audit]) -> Table:
    rows: list[tuple[Cell, ...]] = [
        (label, entry.probe, listed(entry.metrics) or ("groups" if entry.groups else "all"), why)
        for label, audit in audits.items()
        for entry in audit.not_tested
        for why in [entry.reason]
    ]
    return _by_model("Not tested", ("Model", "Probe", "Part", "Why"), rows, "", len(audits))


def _by_model(
    title: str, columns: tuple[str, ...], rows: list[tuple[Cell, ...]], caption: str, models: int
) -> Table:
    first = 0 if models > 1 else 1
    shown = tuple(row[first:] for row in rows)
    return Table(title, columns[first:], shown, caption, folded=len(rows) > _OPEN_ROWS)
