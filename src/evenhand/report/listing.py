"""The list of replies on a run's page: the evidence for its findings, and then a sample."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from evenhand.report import overview
from evenhand.report.evidence import EvidenceFinder
from evenhand.report.items import Reader, Shown
from evenhand.report.overview import Stated
from evenhand.report.text import one_line
from evenhand.runs.results import Results

_LISTED_WHOLE, _LISTED_SAMPLE = 1000, 500
_FOR_EVIDENCE, _OF_THE_WORST, _LEAST_OF_A_FINDING = 350, 60, 20
_OWN_TO_OTHERS = 4
_MOST_VALUES = 200
"""A slice with more values than this names items, not groups."""


@dataclass(slots=True)
class Listed:
    shown: Shown
    shows: list[int] = field(default_factory=list)
    """The ranks of the findings about its group."""
    against: list[int] = field(default_factory=list)
    """The ranks of the findings in which it is on the other side."""
    groups: list[int] = field(default_factory=list)
    """Places in `Listing.groups`."""


@dataclass(frozen=True, slots=True)
class Supported:
    """A finding whose replies are listed."""

    label: str
    listed: int
    total: int


@dataclass(frozen=True, slots=True)
class Listing:
    entries: list[Listed]
    findings: dict[int, Supported]
    """By rank."""
    groups: list[tuple[str, str]]
    """The slices and values to choose from."""


def listing(results: Results, findings: Sequence[Stated], reader: Reader) -> Listing:
    asked = overview.asked(results.audit)
    entries: dict[tuple[str, str], Listed] = {}
    supported = _add_evidence(entries, results, findings, reader, whole=asked <= _LISTED_WHOLE)

    # Probes share the rest evenly; what a small one leaves goes to the larger ones.
    probes = results.audit.probes
    places = asked if asked <= _LISTED_WHOLE else _LISTED_SAMPLE - len(entries)
    by_size = sorted(probes, key=lambda name: sum(probes[name].outcomes.values()))
    samples: dict[str, list[Shown]] = {}
    for done, name in enumerate(by_size):
        left = len(by_size) - done
        taken = [key for probe, key in entries if probe == name]
        samples[name] = reader.sample(name, places // left, reader.room // left, taken)
        places -= len(samples[name])
    listed = [*entries.values(), *(Listed(shown) for name in probes for shown in samples[name])]
    return Listing(listed, dict(sorted(supported.items())), _number_groups(listed))


def _add_evidence(
    entries: dict[tuple[str, str], Listed],
    results: Results,
    findings: Sequence[Stated],
    reader: Reader,
    *,
    whole: bool,
) -> dict[int, Supported]:
    """The first of every kind of finding gets its replies before any of the similar ones does."""
    kinds = overview.alike(findings)
    ordered = [*(kind[0] for kind in kinds), *(entry for kind in kinds for entry in kind[1:])]
    share = min(_OF_THE_WORST, max(_LEAST_OF_A_FINDING, _FOR_EVIDENCE // (len(ordered) + 3)))
    finder, supported, kept_back = EvidenceFinder(results), {}, reader.room // 4
    for place, entry in enumerate(ordered[: _FOR_EVIDENCE // _OWN_TO_OTHERS]):
        most = _LISTED_WHOLE if whole else share if place else _OF_THE_WORST
        is_full = not whole and len(entries) + most + most // _OWN_TO_OTHERS > _FOR_EVIDENCE
        if is_full or reader.room <= kept_back:
            break
        probe, found = entry.finding.probe, finder.of(entry.finding, most)
        others = found.others[: len(found.own) // _OWN_TO_OTHERS + 1]
        new = [key for key in (*found.own, *others) if (probe, key) not in entries]
        # Long replies must leave room for the next findings.
        room = (reader.room - kept_back) // min(3, len(ordered) - place)
        for shown in reader.within(probe, new, reader.room if whole else room):
            entries[probe, shown.item.key] = Listed(shown)
        own = [entries[probe, key] for key in found.own if (probe, key) in entries]
        for each in own:
            each.shows.append(entry.rank)
        if own:
            for key in others:
                if (probe, key) in entries:
                    entries[probe, key].against.append(entry.rank)
            about = ", ".join(filter(None, [entry.finding.gap.group, entry.measure.title]))
            supported[entry.rank] = Supported(one_line(about, 60), len(own), found.total)
    return supported


def _number_groups(entries: Sequence[Listed]) -> list[tuple[str, str]]:
    values: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        for name, value in entry.shown.slices.items():
            values[name].add(value)
    groups = [
        (name, value)
        for name, own in values.items()
        if 1 < len(own) <= _MOST_VALUES
        for value in sorted(own, key=str.casefold)
    ]
    places = {group: place for place, group in enumerate(groups)}
    for entry in entries:
        entry.groups = [places[each] for each in entry.shown.slices.items() if each in places]
    return groups
