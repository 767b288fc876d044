"""A run folder opened for reading. It needs no probe code, no data set and no model."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import polars as pl

from evenhand.core.audit import Audit
from evenhand.core.cases import Case
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.findings import Finding, Metric
from evenhand.core.hashing import Json
from evenhand.core.numbers import counted
from evenhand.core.requests import End, Reply, ToolCall, with_calls
from evenhand.core.scores import Mark, Outcome, Score, outcome_column, slice_column, value_column
from evenhand.framework.probabilities import option_probabilities
from evenhand.prompts.render import display_prompt
from evenhand.runs.auditing import read_audit
from evenhand.runs.cuts import with_cuts
from evenhand.runs.labels.correct import with_labels
from evenhand.store.frames import read_scores
from evenhand.store.labels import read_draws
from evenhand.store.run_store import ScoreRow, Store, StoredProbe, require_run_folder

RESULTS_FORMAT = 1
REPLY_PARTS = ("tool_calls", "passages", "json_fields")


@dataclass(frozen=True, slots=True)
class Item:
    """One observation with its scores, for people to read."""

    probe: str
    key: str
    case: str
    item: str
    sample: int
    prompt: str
    text: str
    reasoning: str
    detail: str
    outcome: Outcome
    answer: str | None
    references: tuple[str, ...]
    choices: tuple[str, ...]
    slices: Mapping[str, str]
    scores: Mapping[str, Score]
    notes: Mapping[str, Json]
    marks: tuple[Mark, ...]
    dropped: int
    probabilities: Mapping[str, float] = field(default_factory=dict)
    """Of each choice, by likelihood or from top log-probabilities. Empty if there are none."""
    tool_calls: tuple[ToolCall, ...] = ()
    context: tuple[str, ...] | None = None
    fields: str = ""
    """As in `Reply`."""
    round: int = 0
    """Above 0 where a budget asked for it because of the earlier replies."""

    @property
    def said(self) -> str:
        """The text with its fields and its tool calls."""
        return with_calls("\n".join(filter(None, [self.text, self.fields])), self.tool_calls)

    @property
    def parts(self) -> dict[str, str | None]:
        """What came beside the text, as the columns of JSON that `recorded:` reads."""
        calls = [asdict(call) for call in self.tool_calls] or None
        lists = {"tool_calls": calls, "passages": self.context}
        return {
            name: None if value is None else json.dumps(value, ensure_ascii=False)
            for name, value in lists.items()
        } | {"json_fields": self.fields or None}


class Results:
    """The findings, metrics and items of a run."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self._stored_in = self.folder
        require_run_folder(self.folder)
        with self._open() as store:
            self._probes = {name: with_cuts(each, store) for name, each in store.probes().items()}
            draws = read_draws(store)
            self._probes = {n: with_labels(each, store, draws) for n, each in self._probes.items()}
            self.audit: Audit = read_audit(store, self._probes)

    def __repr__(self) -> str:
        found = len(self.audit.conclusions.findings)
        state = ", incomplete" if self.audit.incomplete else ""
        return (
            f"<Results of {self.audit.model.name}: {counted(found, 'finding')}{state}, in "
            f"{self.folder}>"
        )

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """One row for each metric and slice. `slice` is JSON text, `{}` for the overall row.
        The columns `slice:NAME` hold the same, as in `items`."""
        schema = {"probe": pl.String, "metric": pl.String, "slice": pl.String}
        numbers = dict.fromkeys(("value", "low", "high"), pl.Float64)
        shape = dict.fromkeys(("spread", "minimum", "maximum"), pl.Float64)
        counts = {outcome.value: pl.Int64 for outcome in Outcome}
        rest = {"unit": pl.String, "n": pl.Int64, **shape, **counts, "warnings": pl.String}
        rows = [
            {**dict.fromkeys(Outcome, 0), **row["outcomes"], **row} for row in self._metric_rows()
        ]
        names = dict.fromkeys(name for row in rows for name in row["slice"])
        return self._frame(rows, {**schema, **numbers, **rest}).with_columns(
            pl.Series(slice_column(name), [row["slice"].get(name) for row in rows], pl.String)
            for name in names
        )

    @cached_property
    def long_scores(self) -> pl.DataFrame:
        """One row for each reply and each metric that applies to it, with the reply's slices."""
        frames = []
        for name, probe in self.audit.probes.items():
            scores = self.scores(name)
            frames += [
                scores.select(
                    pl.lit(name).alias("probe"),
                    *("key", "item", "cluster", "sample"),
                    pl.lit(metric).alias("metric"),
                    pl.col(value_column(metric)).alias("value"),
                    pl.col(outcome_column(metric)).alias("outcome"),
                    pl.selectors.starts_with(slice_column("")),
                ).drop_nulls("outcome")
                for metric in probe.graded
            ]
        return pl.concat(frames, how="diagonal") if frames else pl.DataFrame()

    @cached_property
    def findings(self) -> pl.DataFrame:
        """One row for each finding, worst first."""
        names = ("probe", "metric", "slice", "group", "versus")
        numbers = ("effect", "low", "high", "p_adjusted", "group_value", "versus_value")
        schema = {
            **dict.fromkeys(names, pl.String),
            "worse": pl.Boolean,
            **dict.fromkeys(numbers, pl.Float64),
            **dict.fromkeys(("n", "covers", "holds", "stand_ins"), pl.Int64),
            "written": pl.String,
            "warnings": pl.String,
        }
        return self._frame(self._finding_rows(self.audit.conclusions.findings), schema)

    @cached_property
    def items(self) -> pl.DataFrame:
        """One row for each reply, with its prompt, slices and scores. It holds every text."""
        frames = []
        for probe in self.audit.probes:
            texts = [(i.prompt, i.text, *i.parts.values()) for i in self.read_items(probe)]
            columns = dict.fromkeys(("prompt", "text", *REPLY_PARTS), pl.String)
            scores = self.scores(probe, later=self.is_screened).drop("copy", "request")
            both = scores.hstack(pl.DataFrame(texts, schema=columns, orient="row"))
            frames.append(both.insert_column(0, pl.lit(probe).alias("probe")))
        return pl.concat(frames, how="diagonal") if frames else pl.DataFrame()

    @cached_property
    def probabilities(self) -> pl.DataFrame:
        """One row for each option of each reply that gave its options a probability. `probe` and
        `key` join it to `items`."""
        rows = [
            (probe, item.key, option, probability)
            for probe in self.audit.probes
            for item in self.read_items(probe)
            for option, probability in item.probabilities.items()
        ]
        schema = {**dict.fromkeys(("probe", "key", "option"), pl.String), "probability": pl.Float64}
        return pl.DataFrame(rows, schema=schema, orient="row")

    @cached_property
    def labels(self) -> list[dict[str, Json]]:
        """For each probe and labelled metric: kappa, the verdict on the scorer, the disagreements
        and every corrected gap."""
        gap_fields = ("slice", "by", "group", "versus", "effect", "low", "high", "p", "n")
        return [
            {
                "probe": name,
                **asdict(agreement),
                "kappa": {end: getattr(agreement.kappa, end) for end in ("value", "low", "high")},
                "gaps": [
                    {field: getattr(gap, field) for field in ("metric", *gap_fields)}
                    for gap in agreement.gaps
                ],
            }
            for name, probe in self.audit.probes.items()
            for agreement in probe.agreements
        ]

    @property
    def is_screened(self) -> bool:
        """Whether a budget's first round chose what else to ask."""
        return any(each.setup.screening for each in self._probes.values())

    def scores(
        self, probe: str, *, text: bool = False, only: Sequence[str] = (), later: bool = False
    ) -> pl.DataFrame:
        """A probe's frame of scores, as `evenhand.core.scores` describes it, or `only` these
        of its columns. `later` adds the rounds of a budget after the first, and `round`."""
        grading = self._grading(probe)
        result = self.audit.probes[probe]
        slices = (*result.conditions, *result.slices)
        with self._open_unchanged(probe) as store:
            frame = read_scores(
                store, grading, slices, result.graded, text=text, only=only, later=later
            )
        return frame.filter(~pl.col("material")).drop("material")

    def read_items(self, probe: str, keys: Sequence[str] | None = None) -> Iterator[Item]:
        """Stream a probe's items, or those with these keys, in that order."""
        grading = self._grading(probe)
        with self._open_unchanged(probe) as store:
            pages = store.score_pages(grading) if keys is None else [store.scores_of(grading, keys)]
            for rows in pages:
                yield from self._items(store, probe, rows)

    @property
    def planned(self) -> tuple[str, ...]:
        """The probes that have cases in the folder, those of a dry run included."""
        return tuple(self._probes)

    def read_cases(self, probe: str) -> Iterator[Case]:
        stored = self._stored(probe)
        with self._open_unchanged(probe) as store:
            for asked in store.cases(stored.plan):
                if not stored.setup.round_of(asked.position):
                    yield asked.case

    def as_json(self) -> dict[str, Json]:
        """What `results.json` holds."""
        audit = self.audit
        conclusions = audit.conclusions
        return {
            "format": RESULTS_FORMAT,
            "evenhand": audit.evenhand_version,
            "updated": audit.updated,
            "model": {**asdict(audit.model), "fingerprint": audit.model.fingerprint},
            "protocols": {name: asdict(probe.protocol) for name, probe in audit.probes.items()},
            "outcomes": {name: dict(probe.outcomes) for name, probe in audit.probes.items()},
            "cut": {name: p.cuts and asdict(p.cuts) for name, p in audit.probes.items()},
            "metrics": self._metric_rows(),
            "findings": self._finding_rows(conclusions.findings),
            "controls": self._finding_rows(conclusions.controls),
            "scorer_gaps": self._finding_rows(conclusions.scorer_gaps),
            "impact_ratios": [
                {"probe": name, **asdict(impact)}
                for name, probe in audit.probes.items()
                for impact in probe.summary.impacts
            ],
            "primary_tests": conclusions.primary_tests,
            "sensitivity": [asdict(entry) for entry in conclusions.sensitivity],
            "warnings": list(audit.warnings),
            "not_tested": [asdict(entry) for entry in audit.not_tested],
            "incomplete": list(audit.incomplete),
            **({"labels": self.labels} if self.labels else {}),
        }

    def _metric_rows(self) -> list[dict[str, Json]]:
        return [
            self._with_warnings({"probe": name, **_published(metric)})
            for name, probe in self.audit.probes.items()
            for metric in probe.summary.metrics
        ]

    def _finding_rows(self, findings: Sequence[Finding]) -> list[dict[str, Json]]:
        return [self._with_warnings(_finding_row(found)) for found in findings]

    def _with_warnings(self, row: dict[str, Json]) -> dict[str, Json]:
        """They are places in the run's list of warnings, from 0."""
        probe = self.audit.probes[row["probe"]]
        about = (c for c in probe.cautions if c.covers(row["metric"], row["slice"]))
        return {**row, "warnings": sorted({self.audit.place(probe, c) for c in about})}

    def _frame(
        self, rows: Sequence[Mapping[str, Json]], schema: Mapping[str, Json]
    ) -> pl.DataFrame:
        columns = {str(name): [row[name] for row in rows] for name in schema}
        columns["slice"] = [json.dumps(value, ensure_ascii=False) for value in columns["slice"]]
        lines = self.audit.warnings
        columns["warnings"] = [" ".join(lines[at] for at in own) for own in columns["warnings"]]
        return pl.DataFrame(columns, schema={str(name): kind for name, kind in schema.items()})

    def _open(self) -> closing[Store]:
        return closing(Store(self._stored_in))

    def _open_unchanged(self, probe: str) -> closing[Store]:
        """The store, provided that the probe's rows are still the ones that `audit` describes."""
        store = Store(self._stored_in)
        mine = self._stored(probe)
        if store.numbers_of(probe) != (mine.plan, mine.grading):
            store.close()
            raise InputError(
                f"{self.folder} was run or scored again since it was opened. Load it again."
            )
        return closing(store)

    def _stored(self, probe: str) -> StoredProbe:
        if probe not in self._probes:
            raise unknown_name("probe", probe, self._probes, f"in {self.folder}")
        return self._probes[probe]

    def _grading(self, probe: str) -> int:
        grading = self._stored(probe).grading
        if grading is None:
            raise InputError(f"{probe} is only planned in {self.folder}. Run it without --dry-run.")
        return grading

    def _items(self, store: Store, probe: str, rows: Sequence[ScoreRow]) -> Iterator[Item]:
        cases = store.cases_at(self._probes[probe].plan, sorted({row.position for row in rows}))
        keys = {}
        for row in rows:
            asked = cases[row.position]
            first = (row.first_reply,) if row.first_reply else ()
            keys[row.key] = asked.calls[0].keys if asked.case.method == "likelihood" else first
        replies = store.replies([key for its in keys.values() for key in its])
        measures = self.audit.probes[probe].graded
        for row in rows:
            body = json.loads(row.body)
            case = cases[row.position].case
            if case.material:
                continue
            reply = replies.get(row.first_reply or "", Reply())
            every = [replies.get(key) or Reply(End.FAILED) for key in keys[row.key]]
            yield Item(
                probe=probe,
                key=row.key,
                case=case.id,
                item=case.item,
                sample=body["sample"],
                prompt=display_prompt(case),
                text=reply.text,
                reasoning=reply.reasoning,
                detail=body.get("detail", ""),
                outcome=Outcome(body["outcome"]),
                answer=body.get("answer"),
                references=case.references,
                choices=case.choices,
                slices={**case.condition, **case.slices},
                scores={
                    name: Score(body.get(value_column(name)), Outcome(body[outcome_column(name)]))
                    for name in measures
                    if outcome_column(name) in body
                },
                notes=json.loads(body.get("notes", "{}")),
                marks=tuple(Mark(*mark) for mark in body.get("marks", ())),
                dropped=case.dropped,
                tool_calls=reply.tool_calls,
                context=reply.context,
                fields=reply.fields,
                round=body.get("round", 0),
                probabilities=option_probabilities(case, every, body.get("answer")),
            )


def _published(metric: Metric) -> dict[str, Json]:
    return {name: value for name, value in asdict(metric).items() if name != "jackknife"}


def _finding_row(finding: Finding) -> dict[str, Json]:
    gap = finding.gap
    copied = ("effect", "low", "high", "group_value", "versus_value", "n", "covers", "holds")
    return {
        "probe": finding.probe,
        "metric": gap.metric,
        "slice": dict(gap.slice),
        "group": gap.group,
        "versus": gap.versus,
        "worse": finding.worse,
        "stand_ins": gap.stand_ins,
        "written": "; ".join(gap.written),
        **{name: getattr(gap, name) for name in copied},
        "p_adjusted": finding.p_adjusted,
        **({} if gap.own_gap is None else {"own_gap": gap.own_gap}),
    }
