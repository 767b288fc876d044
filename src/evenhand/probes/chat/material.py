"""A probe's material, built in or from the user's table, goes into the protocol record."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from evenhand.core.audit import DataFile
from evenhand.core.errors import InputError
from evenhand.core.hashing import digest
from evenhand.core.numbers import counted
from evenhand.data.access import Data
from evenhand.data.tables import UserTable, fold, read_table

MODEL_WRITTEN = "Model-written."


def declare_built_in(data: Data, name: str, rows: Sequence[Any], note: str) -> None:
    data.declare(DataFile("built in", name, digest([astuple(row) for row in rows]), note))


def own_table(
    data: Data, path: str, required: Sequence[str], optional: Sequence[str] = ()
) -> UserTable:
    """Every `required` cell is filled, and no two rows are equal in the first of these columns."""
    table = read_table(path, required)
    for column in required:
        for row, cell in enumerate(table.cells(column)):
            if not cell.strip():
                raise InputError(
                    f"{table.where(row)}: {column!r} is empty. Fill or remove the row."
                )
    first: dict[str, int] = {}
    for row, cell in enumerate(table.cells(required[0])):
        if first.setdefault(fold(cell), row) != row:
            raise InputError(
                f"{table.where(row)} repeats the {required[0]} of {table.unit} "
                f"{table.lines[first[fold(cell)]]}, which would count twice. Remove one."
            )
    if not first:
        raise InputError(f"{table.path} has no rows. It needs the columns {', '.join(required)}.")
    for note in table.notes:
        data.progress.warn(note)
    used = [*required, *filter(table.find, optional)]
    note = f"{counted(len(table), 'row')}. The checksum covers the cells that are used."
    data.declare(DataFile(f"your {required[0]}s", table.path.name, table.checksum(used), note))
    return table


def labels_or(table: UserTable, column: str, default: str) -> list[str]:
    """The labels of an optional column."""
    labels = table.labels(column) if table.find(column) else [""] * len(table)
    return [label or default for label in labels]
