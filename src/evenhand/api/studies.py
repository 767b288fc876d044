"""The functions behind the commands on a study's results, which Python users call too."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.report import files
from evenhand.runs.results import Results
from evenhand.studies.results import StudyResults, analyse, is_study
from evenhand.studies.results.files import import_table, write_results
from evenhand.studies.results.page import study_annex
from evenhand.studies.results.table_import import Layout

PathArgument = str | PathLike[str]


def study_results(
    study: PathArgument, *, out: PathArgument | None = None, keep_excluded: bool = False
) -> StudyResults:
    """Analyse a study as it stands, and write its `report.html` and `results.json`."""
    results = analyse(study, keep_excluded=keep_excluded)
    write_results(results, out)
    return results


def import_ratings(
    table: PathArgument,
    out: PathArgument,
    *,
    columns: Mapping[str, str] | None = None,
    questions: Sequence[str] = (),
    raters: Sequence[str] = (),
    metrics: Sequence[str] = (),
    scale: str | Mapping[str, str] = "",
    title: str = "",
    simulated: bool = False,
    sheet: str = "",
    encoding: str = "",
) -> StudyResults:
    """Make a study folder `out` of ratings that were collected elsewhere, with its report.

    The keyword arguments are the flags of `evenhand study import`. `scale` is one for all
    questions, or one for each.
    """
    lists = ([each] if isinstance(each, str) else each for each in (questions, raters, metrics))
    questions, raters, metrics = lists
    scales = {"": scale} if isinstance(scale, str) else scale
    layout = Layout(columns or {}, questions, raters, metrics, scales, sheet, encoding)
    import_table(Path(table), Path(out), layout, title, simulated)
    return study_results(out)


def opened(source: Results | StudyResults | PathArgument) -> Results | StudyResults:
    if isinstance(source, Results | StudyResults):
        return source
    return analyse(source) if is_study(source) else Results(source)


def write_report(
    *sources: Results | StudyResults | PathArgument,
    out: PathArgument | None = None,
    probes: Sequence[str] = (),
    metrics: Sequence[str] = (),
    width: float | None = None,
) -> Path:
    """Write the report of runs and studies, and return the page's path.

    One run or one study with no `out` gets `report.html` and `results.json` in its own folder.
    Several runs stand side by side, and studies follow them on the same page. A folder `out` gets
    the page, and the runs' tables, figures and methods for a paper. An `out` that ends in `.html`
    gets the page alone.

    `probes` and `metrics` choose what is shown, and the report says what they leave out. A metric
    is `NAME` or `PROBE.NAME`. `width` is that of the figures in millimetres, 85 by default. With
    any of the three, one run with no `out` gets the folder `paper` inside its own.
    """
    everything = [opened(source) for source in sources]
    runs = [each for each in everything if isinstance(each, Results)]
    studies = [each for each in everything if isinstance(each, StudyResults)]
    if studies and not runs and (probes or metrics or width is not None):
        raise InputError("--probe, --metric and --width are for runs. Name a run folder too.")
    if len(studies) == 1 and not runs:
        return write_results(studies[0], out)
    if studies and not runs:
        raise InputError("Studies share a page only beside a run. Name one, or a single study.")
    if len({study.folder.resolve() for study in studies}) < len(studies):
        raise InputError("A study folder is named twice. Name each one once.")
    if out is not None and is_study(Path(out).parent if Path(out).name == files.PAGE else out):
        raise InputError(f"{out} has the report of the study there. Choose another --out.")
    annexes = [study_annex(study, place) for place, study in enumerate(studies, 1)]
    return files.write_report(
        *runs, out=out, annexes=annexes, probes=probes, metrics=metrics, width=width
    )
