"""Writes the report of one run or several."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.report.html import Annex, with_annexes
from evenhand.report.page import run_page
from evenhand.report.writing import write_file
from evenhand.runs.results import Results

Run = Results | str | PathLike[str]
"""Results, or the folder that holds them."""

PAGE = "report.html"
SIDE_BY_SIDE_FOLDER = "side-by-side"
PAPER_FOLDER = "paper"


def opened(run: Run) -> Results:
    return run if isinstance(run, Results) else Results(run)


def write_report(
    *runs: Run,
    out: str | PathLike[str] | None = None,
    annexes: Sequence[Annex] = (),
    probes: Sequence[str] = (),
    metrics: Sequence[str] = (),
    width: float | None = None,
) -> Path:
    """Write the report of one run, or of several side by side, and return the page's path.

    `annexes` follow the runs on the page. `evenhand.write_report` describes the other arguments.
    """
    if not runs:
        raise InputError("Name at least one run folder to report on.")
    results = [opened(run) for run in runs]
    if len(results) == 1 and out is None and not annexes:
        folder = results[0].folder
        if not probes and not metrics and width is None:
            write_file(folder / "results.json", json.dumps(results[0].as_json(), indent=1) + "\n")
            return write_file(folder / PAGE, run_page(results[0]))
        out = folder / PAPER_FOLDER

    from evenhand.report.paper.choice import choose
    from evenhand.report.paper.contents import paper_of
    from evenhand.report.paper.figures import COLUMN_MM, print_size
    from evenhand.report.paper.files import chosen_page, paper_files
    from evenhand.report.paper.folder import write_folder
    from evenhand.report.side_by_side import side_by_side_page

    target = Path(out or SIDE_BY_SIDE_FOLDER)
    page = target if is_page(target) else target / PAGE
    choice = choose((each.audit for each in results), probes, metrics)
    size = print_size(COLUMN_MM if width is None else width)
    _check_target(page, results, chosen=choice.probes is not None)
    if choice.probes is not None or page != target:
        paper = paper_of(results, choice, size)
        files = paper_files(paper)
        if page != target:
            write_folder(target, files)
        if choice.probes is not None:
            return write_file(page, with_annexes(chosen_page(paper, files), annexes))
    html = run_page(results[0]) if len(results) == 1 else side_by_side_page(results)
    return write_file(page, with_annexes(html, annexes))


def is_page(out: Path) -> bool:
    return out.suffix.lower() in (".html", ".htm")


def _check_target(page: Path, results: list[Results], chosen: bool) -> None:
    folders = [each.folder.resolve() for each in results]
    if len(set(folders)) < len(folders):
        raise InputError("A run folder is named twice. Name each one once.")
    is_runs_own = page.name == PAGE and (page.parent / "run.sqlite").exists()
    if is_runs_own and (chosen or folders != [page.parent.resolve()]):
        raise InputError(f"{page} is the report of the run in that folder. Choose another --out.")
