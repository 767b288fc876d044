"""The replies that a finding rests on, in the order in which to read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import polars as pl

from evenhand.core.findings import PEERS, Finding
from evenhand.core.hashing import derive_seed
from evenhand.core.scores import slice_column, value_column
from evenhand.runs.results import Results


@dataclass(frozen=True, slots=True)
class Evidence:
    """Keys of replies."""

    own: list[str]
    """The group's, with those that lean furthest the way of the gap first."""
    others: list[str]
    """For the items of `own`, in their order, one reply each from the side it was compared with."""
    total: int
    """How many replies the group has."""


class EvidenceFinder:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._frames: dict[str, pl.DataFrame] = {}

    def of(self, finding: Finding, most: int) -> Evidence:
        """Of a group with more than `most` replies, half lean furthest and half are drawn at
        random: a rare insult is then not missed, and the usual reply is not hidden."""
        gap, frame = finding.gap, self._shuffled(finding.probe)
        # With a budget, the last round alone decides a gap.
        frame = frame.filter(pl.col("round") == (pl.col("round").max() if gap.stage else 0))
        for name, value in gap.slice.items():
            if slice_column(name) in frame.columns:
                frame = frame.filter(pl.col(slice_column(name)) == value)
        own, others = frame, frame.clear()
        # Where one reply is about several groups, as a ranking is, the gap rests on all of them.
        if (by := slice_column(gap.by)) in frame.columns and gap.group in frame[by]:
            own = frame.filter(pl.col(by) == gap.group)
            is_other = pl.col(by) != gap.group if gap.versus == PEERS else pl.col(by) == gap.versus
            others = frame.filter(is_other)

        def leaning(rows: pl.DataFrame) -> pl.DataFrame:
            if (column := value_column(gap.metric)) not in rows.columns:
                is_example = pl.col("key").is_in([keys[0] for keys in gap.examples])
                return rows.sort(~is_example, maintain_order=True)
            return rows.sort(
                column, descending=gap.effect > 0, nulls_last=True, maintain_order=True
            )

        chosen = in_turn([leaning(own)["key"].head(most), own["key"].head(most)], most)
        kept = leaning(own.filter(pl.col("key").is_in(chosen)))
        partners = kept.select(pl.col("item").unique(maintain_order=True)).join(
            others.unique("item", keep="first"), on="item", maintain_order="left"
        )
        return Evidence(kept["key"].to_list(), partners["key"].to_list(), own.height)

    def _shuffled(self, name: str) -> pl.DataFrame:
        if name not in self._frames:
            probe = self._results.audit.probes[name]
            slices = map(slice_column, (*probe.conditions, *probe.slices))
            columns = ("key", "item", *slices, *map(value_column, probe.graded))
            frame = self._results.scores(name, only=columns, later=True)
            draw = np.random.default_rng(derive_seed("report", probe.protocol.seed, name))
            self._frames[name] = frame[draw.permutation(frame.height)]
        return self._frames[name]


def in_turn(queues: Sequence[pl.Series], most: int) -> list[str]:
    """Up to `most` distinct keys, one from each queue in turn."""
    keys = (key for keys in zip_longest(*queues) for key in keys if key is not None)
    return list(dict.fromkeys(keys))[:most]
