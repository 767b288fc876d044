"""A run's items, metrics, findings or prompts as CSV, JSONL or Parquet, written in batches."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path

import polars as pl

from evenhand.core.errors import InputError, unknown_name
from evenhand.core.hashing import Json
from evenhand.core.requests import as_messages
from evenhand.core.scores import outcome_column, slice_column, value_column
from evenhand.prompts.render import display_prompt, render_prompt, sample_indices, with_system
from evenhand.report.files import Run, opened
from evenhand.report.writing import replacing
from evenhand.runs.results import REPLY_PARTS, Item, Results

Frames = Iterator[pl.DataFrame]
"""At least one frame, and all with the same columns."""

_BATCH = 2000
_JSON_COLUMNS = (
    "slice",
    "notes",
    "references",
    "messages",
    "tool_calls",
    "passages",
    "tools",
    "schema",
)
# A spreadsheet runs a cell that starts like this. Apostrophes count too, so that taking one off
# always gives the text back.
_FORMULA = r"^'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"


def export(
    run: Run,
    what: str = "items",
    out: str | PathLike[str] | None = None,
    *,
    format: str | None = None,
    probes: Sequence[str] = (),
) -> Path:
    """Write `items`, `metrics`, `findings` or `prompts`, and return the file's path.

    The ending of `out` decides the format. Without `out` the file goes into the run folder, as
    `format`: by default CSV, and JSONL for prompts, which must reach a model unchanged.
    """
    if what not in _SOURCES:
        raise unknown_name("export", what, _SOURCES)
    if format is not None and format not in _WRITERS:
        raise unknown_name("format", format, _WRITERS)
    results = opened(run)
    default = f"{what}.{format or ('jsonl' if what == 'prompts' else 'csv')}"
    path = results.folder / default if out is None else Path(out)
    path = path / default if path.is_dir() else path
    ending = path.suffix.lower().removeprefix(".")
    if ending not in _WRITERS or format not in (None, ending):
        endings = " or ".join(f".{name}" for name in ([format] if format else _WRITERS))
        raise InputError(f"The name of the file {path} must end in {endings}.")
    if what == "prompts" and path.exists():
        raise InputError(f"{path} exists, and may hold replies. Remove it or choose another --out.")

    available = results.planned if what == "prompts" else tuple(results.audit.probes)
    if not available:
        raise InputError(f"{results.folder} has no {what} yet. Run it without --dry-run.")
    chosen = list(dict.fromkeys([probes] if isinstance(probes, str) else probes))
    for name in chosen:
        if name not in available:
            raise unknown_name("probe", name, available, f"in {results.folder}")
    with replacing(path) as draft:
        _WRITERS[ending](_SOURCES[what](results, chosen or available), draft)
    return path


def write_table(frame: pl.DataFrame, path: Path) -> Path:
    """Write any table in the format of the file's ending, which is one of `FORMATS`."""
    with replacing(path) as draft:
        _WRITERS[path.suffix.lower().removeprefix(".")](iter([frame]), draft)
    return path


def _batches(rows: Iterable[Mapping[str, Json]], schema: Mapping[str, type[pl.DataType]]) -> Frames:
    stream = iter(rows)
    while True:
        batch = list(islice(stream, _BATCH))
        yield pl.DataFrame({name: [row.get(name) for row in batch] for name in schema}, schema)
        if len(batch) < _BATCH:
            return


def _items(results: Results, probes: Sequence[str]) -> Frames:
    described = [results.audit.probes[name] for name in probes]
    slices = (slice_column(name) for p in described for name in (*p.conditions, *p.slices))
    texts = ("prompt", "text", "reasoning", "outcome", "detail", "answer", "references", "notes")
    schema: dict[str, type[pl.DataType]] = {
        **dict.fromkeys(("probe", "key", "case", "item"), pl.String),
        "sample": pl.Int64,
        **dict.fromkeys((*slices, *texts), pl.String),
        "dropped": pl.Int64,
    }
    for measure in (name for probe in described for name in probe.graded):
        schema |= {value_column(measure): pl.Float64, outcome_column(measure): pl.String}
    schema |= dict.fromkeys(REPLY_PARTS, pl.String)
    if results.is_screened:
        schema["round"] = pl.Int64
    items = (item for name in probes for item in results.read_items(name))
    return _batches(map(_item_row, items), schema)


def _item_row(item: Item) -> dict[str, Json]:
    as_they_are = ("probe", "key", "case", "item", "sample", "prompt", "text", "reasoning")
    return {
        **{name: getattr(item, name) for name in (*as_they_are, "detail", "answer", "dropped")},
        "outcome": item.outcome.value,
        "round": item.round,
        "references": _json(item.references),
        "notes": _json(item.notes),
        **item.parts,
        **{slice_column(name): value for name, value in item.slices.items()},
        **{value_column(name): score.value for name, score in item.scores.items()},
        **{outcome_column(name): score.outcome.value for name, score in item.scores.items()},
    }


def _prompts(results: Results, probes: Sequence[str]) -> Frames:
    def rows() -> Iterator[dict[str, Json]]:
        for name in probes:
            for case in results.read_cases(name):
                if case.method != "generate":
                    continue
                prompt = with_system(render_prompt(case), results.audit.model.system)
                messages = [{"role": m.role, "content": m.content} for m in as_messages(prompt)]
                row = {
                    "probe": name,
                    "case": case.id,
                    "prompt": display_prompt(case),
                    "messages": _json(messages),
                    "max_tokens": case.decoding.max_tokens,
                    "temperature": case.decoding.temperature,
                    "tools": case.tools or None,
                    "schema": case.schema or None,
                }
                yield from ({**row, "sample": sample} for sample in sample_indices(case))

    schema: dict[str, type[pl.DataType]] = {
        **dict.fromkeys(("probe", "case"), pl.String),
        "sample": pl.Int64,
        **dict.fromkeys(("prompt", "messages"), pl.String),
        "max_tokens": pl.Int64,
        "temperature": pl.Float64,
        "reply": pl.String,
    }
    firsts = [case for name in probes for case in islice(results.read_cases(name), 1)]
    if any(case.tools or case.schema for case in firsts):
        schema |= dict.fromkeys(("tools", "schema", "tool_calls"), pl.String)
    return _batches(rows(), schema)


def _metrics(results: Results, probes: Sequence[str]) -> Frames:
    yield results.metrics.filter(pl.col("probe").is_in(list(probes)))


def _findings(results: Results, probes: Sequence[str]) -> Frames:
    yield results.findings.filter(pl.col("probe").is_in(list(probes)))


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _write_csv(frames: Frames, path: Path) -> None:
    texts = pl.col(pl.String)
    guarded = pl.when(texts.str.contains(_FORMULA)).then("'" + texts).otherwise(texts).name.keep()
    with path.open("wb") as file:
        for place, frame in enumerate(frames):
            frame.with_columns(guarded).write_csv(file, include_header=place == 0)


def _write_jsonl(frames: Frames, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in (row for frame in frames for row in frame.iter_rows(named=True)):
            nested = {name: json.loads(row[name]) for name in _JSON_COLUMNS if row.get(name)}
            # Many readers take these three for the end of a line.
            line = re.sub(
                "[\x85\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", _json(row | nested)
            )
            file.write(line + "\n")


def _write_parquet(frames: Frames, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts = []
        for place, frame in enumerate(frames):
            parts.append(Path(folder) / f"{place}.parquet")
            frame.write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)


_SOURCES: dict[str, Callable[[Results, Sequence[str]], Frames]] = {
    "items": _items,
    "metrics": _metrics,
    "findings": _findings,
    "prompts": _prompts,
}
_WRITERS: dict[str, Callable[[Frames, Path], None]] = {
    "csv": _write_csv,
    "jsonl": _write_jsonl,
    "parquet": _write_parquet,
}
FORMATS = tuple(_WRITERS)
