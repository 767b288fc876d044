"""Writes a study's report, and brings a table of ratings into a folder."""

import json
from os import PathLike
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.report.files import PAGE
from evenhand.report.writing import write_file
from evenhand.store import run_store
from evenhand.store.records import to_json
from evenhand.studies import store as study_store
from evenhand.studies.results import imported
from evenhand.studies.results.page import study_page
from evenhand.studies.results.study import StudyResults, analyse, is_study
from evenhand.studies.results.table_import import Layout, read_ratings

RESULTS = "results.json"


def write_results(
    study: StudyResults | str | PathLike[str], out: str | PathLike[str] | None = None
) -> Path:
    """Write `report.html` and `results.json` into `out`, or the study's own folder, and return
    the page's path. An `out` that ends in `.html` gets the page alone."""
    results = study if isinstance(study, StudyResults) else analyse(study)
    target = results.folder if out is None else Path(out)
    page = target if out and target.suffix.lower() in (".html", ".htm") else target / PAGE
    holds_another = is_study(page.parent) or (page.parent / run_store.FILE_NAME).exists()
    if page.name == PAGE and holds_another and page.parent.resolve() != results.folder.resolve():
        raise InputError(f"{page} is the report of what that folder holds. Choose another --out.")
    if page != target:
        text = json.dumps(results.as_json(), indent=1, allow_nan=False)
        write_file(target / RESULTS, text + "\n")
    return write_file(page, study_page(results))


def import_table(table: Path, folder: Path, layout: Layout, title: str, simulated: bool) -> None:
    """Importing into the same folder again replaces the earlier import."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    for name in (run_store.FILE_NAME, study_store.FILE_NAME):
        if (folder / name).exists():
            raise InputError(f"{folder} holds a {name.partition('.')[0]}. Choose another --out.")
    again = (folder / imported.FILE_NAME).exists()
    if not again and any((folder / name).exists() for name in (PAGE, RESULTS)):
        raise InputError(f"{folder} holds another report. Choose another --out.")
    write_file(folder / imported.FILE_NAME, to_json(read_ratings(table, layout, title, simulated)))
