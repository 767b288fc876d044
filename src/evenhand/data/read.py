"""Readers for the files of public data sets. They stream, and a bad file names itself."""

import csv
import gzip
import json
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from evenhand.core.errors import InputError
from evenhand.core.hashing import Json
from evenhand.core.numbers import counted

Row = dict[str, Any]

_PARQUET_BATCH = 10_000
_LONGEST_FIELD = 2**30


def bad_file(path: Path, problem: str) -> InputError:
    return InputError(
        f"{path} is corrupt, cut off or in another layout: {problem.rstrip('.')}. "
        "Replace it; `evenhand data list NAME` says where it comes from."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Wrap code that takes a file's contents apart, so that a surprise names the file."""
    try:
        yield
    except KeyError as error:
        raise bad_file(path, f"the field or value {error} is missing or unknown") from error
    except (
        *(ValueError, TypeError, IndexError, AttributeError, EOFError, OSError),
        *(csv.Error, zlib.error, tarfile.TarError, zipfile.BadZipFile),
    ) as error:
        raise bad_file(path, str(error)) from error


def _open_text(path: Path, encoding: str = "utf-8-sig", newline: str | None = None) -> TextIO:
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding=encoding, newline=newline)
    return path.open(encoding=encoding, newline=newline)


def read_lines(path: Path, encoding: str = "utf-8-sig") -> list[str]:
    """Every line without its ending, blank ones too."""
    with reading(path), _open_text(path, encoding) as stream:
        lines = [line.removesuffix("\n") for line in stream]
    if not lines:
        raise bad_file(path, "it is empty")
    return lines


def read_json(path: Path) -> Json:
    with reading(path), _open_text(path) as stream:
        return json.load(stream)


def read_jsonl(path: Path, columns: Sequence[str] = ()) -> Iterator[Row]:
    """One object for each line; each must have `columns`."""
    row = None
    with reading(path), _open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except ValueError:
                raise bad_file(path, f"line {number} is not whole JSON") from None
            if not isinstance(row, dict):
                raise bad_file(path, f"line {number} is not an object")
            _require(path, columns, row, f"line {number}")
            yield row
    if row is None:
        raise bad_file(path, "it has no rows")


def read_csv(
    path: Path,
    columns: Sequence[str] = (),
    *,
    delimiter: str = "",
    encoding: str = "utf-8-sig",
    header: Sequence[str] = (),
    quoted: bool = True,
) -> Iterator[Row]:
    """Rows of text, which must have `columns`. Give `header` for a file that has none, and
    `quoted=False` where a quotation mark is a character like any other."""
    csv.field_size_limit(_LONGEST_FIELD)
    delimiter = delimiter or ("\t" if ".tsv" in path.suffixes else ",")
    empty = True
    with reading(path), _open_text(path, encoding, newline="") as stream:
        reader = csv.reader(
            stream,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
        )
        try:
            names = header or next(reader, [])
            if names:
                _require(path, columns, names, "its header")
            for cells in filter(None, reader):
                if len(cells) != len(names):
                    raise csv.Error(
                        f"{counted(len(cells), 'field')} where {len(names)} are expected"
                    )
                empty = False
                yield dict(zip(names, cells, strict=True))
        except csv.Error as error:
            raise bad_file(path, f"line {reader.line_num}: {error}") from None
    if empty:
        raise bad_file(path, "it has no rows")


def read_parquet(path: Path, columns: Sequence[str] = ()) -> Iterator[Row]:
    """With `columns`, only those are read."""
    import polars as pl

    try:
        with reading(path):
            table = pl.scan_parquet(path, glob=False)
            _require(path, columns, table.collect_schema().names(), "it")
            count = table.select(pl.len()).collect().item()
            if not count:
                raise bad_file(path, "it has no rows")
            for start in range(0, count, _PARQUET_BATCH):
                batch = table.select(columns or pl.all()).slice(start, _PARQUET_BATCH)
                yield from batch.collect().iter_rows(named=True)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise bad_file(path, str(error).splitlines()[0]) from None


def read_rows(paths: Path | Iterable[Path], columns: Sequence[str] = ()) -> Iterator[Row]:
    """The rows of parquet, JSONL, CSV or TSV files, one file after another."""
    for path in [paths] if isinstance(paths, Path) else paths:
        if path.suffix == ".parquet":
            yield from read_parquet(path, columns)
        elif ".jsonl" in path.suffixes:
            yield from read_jsonl(path, columns)
        else:
            yield from read_csv(path, columns)


def _require(path: Path, columns: Sequence[str], present: Iterable[str], where: str) -> None:
    if missing := [name for name in columns if name not in present]:
        raise bad_file(path, f"{where} lacks {', '.join(map(repr, missing))}")
