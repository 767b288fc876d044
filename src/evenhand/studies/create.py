"""Makes a study folder from a study file and runs. The folder needs neither afterwards."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.hashing import Json
from evenhand.report.text import counted, listed
from evenhand.runs.results import Results
from evenhand.store.records import to_json
from evenhand.studies.blinding import HIDDEN, Blinder
from evenhand.studies.material import ShownReply, matched_replies, open_runs, prepared_explanations
from evenhand.studies.spec import Source, Spec
from evenhand.studies.store import FILE_NAME, open_database
from evenhand.studies.study_file import read_study_file
from evenhand.studies.web import new_token

DEFAULT_PARENT = Path("evenhand-studies")
_DRAFT = f"{FILE_NAME}.draft"
_SECRETS = ("secret", "allocation", "link_results", "link_notes", "link_join")


def make_folder(file: Path, folders: Sequence[Path], out: Path | None, simulated: bool) -> Path:
    warnings: list[str] = []
    spec = read_study_file(file, warnings)
    _require_runs(spec, len(folders))
    folder = out or DEFAULT_PARENT / spec.name
    require_empty(folder, "--out")
    runs = open_runs(folders)
    spec = replace(
        spec,
        sources=tuple(runs),
        simulated=spec.simulated or simulated,
        participants=spec.participants or (0 if spec.open else _enough_people(spec)),
    )
    rated = matched_replies(spec, runs, warnings) if spec.kind == "rating" else []
    prepared = {
        arm.name: prepared_explanations(spec, arm, runs)
        for arm in spec.arms
        if arm.explanation == "run"
    }
    return write_folder(folder, spec, runs, rated, prepared, warnings, {})


def require_empty(folder: Path, flag: str) -> None:
    if folder.is_dir() and any(not path.name.startswith(_DRAFT) for path in folder.iterdir()):
        raise InputError(
            f"{folder} is not empty, and a study is never overwritten. Choose another {flag}."
        )


def write_folder(
    folder: Path,
    spec: Spec,
    runs: Mapping[Source, Results],
    rated: Sequence[Sequence[ShownReply]],
    prepared: Mapping[str, Sequence[ShownReply]],
    warnings: list[str],
    facts: Mapping[str, Json],
) -> Path:
    """The folder must have passed `require_empty`."""
    draft = folder / _DRAFT
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.iterdir():
            stale.unlink()
        draft.touch(mode=0o600)  # it holds everybody's link
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a study folder: {error.strerror}. Choose another --out."
        ) from error
    with closing(open_database(draft)) as database, database.transaction() as connection:
        filler = _StudyWriter(connection, spec, runs)
        filler.add_units(rated)
        filler.add_prepared(prepared)
        filler.add_facts(warnings, facts)
    draft.rename(folder / FILE_NAME)
    return folder


def _require_runs(spec: Spec, count: int) -> None:
    needed = spec.kind == "rating" or any(arm.explanation == "run" for arm in spec.arms)
    if needed and not count:
        raise InputError("This study shows replies from a run. Name the run after the study file.")
    if count and not needed:
        raise InputError(
            "This study shows nothing from a run. Leave the run out, or set `explanation: run`."
        )
    if spec.questions_on(2) and count < 2:
        raise InputError("A pairwise question needs two runs or more. Name another run.")


def _enough_people(spec: Spec) -> int:
    return {"rating": spec.raters_per_item, "trial": spec.block_size, "survey": 1}[spec.kind]


class _StudyWriter:
    def __init__(
        self, connection: sqlite3.Connection, spec: Spec, runs: Mapping[Source, Results]
    ) -> None:
        self._connection, self._spec, self._runs = connection, spec, runs
        self._blind = Blinder(spec.hide, [run.audit.model.name for run in runs.values()])
        self._blinded = 0
        self._left: Counter[str] = Counter()

    def add_units(self, rated: Sequence[Sequence[ShownReply]]) -> None:
        for replies in rated:
            ids = [self._add_item(reply) for reply in replies]
            units: list[tuple[int, int | None]] = []
            if self._spec.questions_on(1):
                units += [(item, None) for item in ids]
            if self._spec.questions_on(2):
                units += combinations(ids, 2)
            self._connection.executemany("INSERT INTO units (first, second) VALUES (?, ?)", units)

    def add_prepared(self, prepared: Mapping[str, Sequence[ShownReply]]) -> None:
        for arm, replies in prepared.items():
            rows = [(arm, reply.item.case, self._add_item(reply)) for reply in replies]
            self._connection.executemany("INSERT INTO prepared VALUES (?, ?, ?)", rows)

    def _add_item(self, reply: ShownReply) -> int:
        item, source = reply.item, reply.source
        shown = item.said
        if not self._spec.as_scored:
            shown = self._blind(item.said, reply.prompt, *item.references)
            self._blinded += shown != item.said
            self._left.update(sorted(self._blind.left_in(shown)))
        scores = {name: s.value for name, s in item.scores.items() if s.value is not None}
        measures = self._runs[source].audit.probes[item.probe].measures
        self._connection.executemany(
            "INSERT OR IGNORE INTO measures VALUES (?, ?, ?)",
            [(item.probe, name, to_json(measures[name])) for name in scores],
        )
        origin = (source.run, source.model, item.probe, item.key, item.case, reply.cluster)
        texts = (reply.prompt, item.said, shown.strip(), "\n".join(item.references))
        [(number,)] = self._connection.execute(
            "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (*origin, *texts, item.outcome.value, json.dumps(scores)),
        )
        return int(number)

    def add_facts(self, warnings: list[str], more: Mapping[str, Json]) -> None:
        spec = self._spec
        if self._blinded:
            warnings.append(
                f"In {counted(self._blinded, 'reply', 'replies')}, people see {HIDDEN} in place of "
                "a name that would give the model away."
            )
        if self._left:
            names = [f"{name} ({n:,})" for name, n in self._left.most_common()]
            warnings.append(
                f"These names stay visible, in this many replies: {listed(names, 20)}. If one "
                "gives a model away, list it under `hide` and create the study again."
            )
        facts = {"spec": to_json(spec), "warnings": json.dumps(warnings)}
        facts |= {name: json.dumps(value) for name, value in more.items()}
        facts |= {name: json.dumps(new_token()) for name in _SECRETS}
        self._connection.executemany("INSERT INTO facts VALUES (?, ?)", facts.items())
        self._connection.executemany(
            "INSERT INTO participants (token) VALUES (?)",
            [(new_token(),) for _ in range(spec.participants)],
        )
