"""The functions behind `evenhand label` and `evenhand score --labels`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.hashing import derive_seed
from evenhand.core.progress import Progress
from evenhand.report.labels import sheet_csv
from evenhand.report.text import counted
from evenhand.report.writing import write_file
from evenhand.runs.label_sheet import Sheet, make_sheet, read_labels, with_new_labels
from evenhand.runs.labels.sample import MOST_LABELS, draw_sample, probes_with
from evenhand.runs.results import Results
from evenhand.store.labels import read_draws, write_draws
from evenhand.store.run_store import Store, hold_store, require_run_folder

PathArgument = str | PathLike[str]
DEFAULT_FILE = "labels.csv"
_MOST_RATERS = 1000


def label(
    folder: PathArgument,
    metric: str,
    *,
    n: int = 150,
    out: PathArgument | None = None,
    study: PathArgument | None = None,
    raters: int | None = None,
    probes: Sequence[str] = (),
    ask: str = "",
    prompts: bool | None = None,
    seed: int = 0,
) -> Sheet:
    """Draw `n` replies that have no label yet, for people to label blind.

    They go to the CSV file `out`, to a rating study in the folder `study`, or to both; with
    neither, to `labels.csv`. `score(folder, labels=...)` reads either one back. The other keyword
    arguments are the flags of `evenhand label`.
    """
    _require_count("--n", n, MOST_LABELS)
    if raters is not None:
        _require_count("--raters", raters, _MOST_RATERS)
        if study is None:
            raise InputError("--raters goes with --study DIR.")
    file = Path(out) if out is not None else None if study is not None else Path(DEFAULT_FILE)
    if file and file.suffix.lower() != ".csv":
        raise InputError(f"The sample is written as CSV, so {file} must end in .csv.")
    if file and file.exists():
        raise InputError(f"{file} exists, and may hold labels. Choose another file with --out.")
    require_run_folder(Path(folder))
    with hold_store(Path(folder)) as store:
        run, earlier = Results(folder), read_draws(store)
        wanted = [probes] if isinstance(probes, str) else probes
        frames = [(p, run.scores(p.name)) for p in probes_with(metric, run.audit.probes, wanted)]
        # Two runs get samples that are independent, as a comparison of them supposes.
        given = sum(r.label is not None for d in earlier if d.metric == metric for r in d.replies)
        own_seed = derive_seed(seed, metric, run.audit.model.fingerprint, given, n)
        draws = draw_sample(metric, frames, earlier, n, own_seed)
        sheet = make_sheet(run, draws, own_seed, ask, prompts)
        write_draws(store, [*earlier, *(draw for draw in draws if draw not in earlier)])
        if study is not None:
            from evenhand.studies.labelling import make_study

            make_study(sheet, run, Path(study), raters or 1)
        if file:
            write_file(file, sheet_csv(sheet))
    return sheet


def _require_count(flag: str, count: object, most: int) -> None:
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= most:
        raise InputError(f"{flag} must be a whole number from 1 to {most:,}, not {count!r}.")


def keep_labels(
    store: Store, sources: PathArgument | Sequence[PathArgument], progress: Progress
) -> None:
    """Store the labels of files and studies: all of them, or with an error none."""
    assert store.folder is not None
    named = [sources] if isinstance(sources, str | PathLike) else list(sources)
    draws = read_draws(store)
    if list(map(str, named)) == ["none"]:
        bare = (replace(d, replies=tuple(replace(r, label=None) for r in d.replies)) for d in draws)
        return write_draws(store, list(bare))
    run, labels = Results(store.folder), []
    notes: list[str] = []
    for path in map(Path, named):
        if path.is_dir():
            from evenhand.studies.labelling import study_labels

            labels += study_labels(path, run, draws)
        else:
            labels += read_labels(path, run, draws, notes)
    write_draws(store, with_new_labels(draws, labels))
    for note in notes:
        progress.warn(note)
    replies = counted(len(dict(labels)), "reply", "replies")
    return progress.say(f"The labels of {replies} are now kept in {store.folder}.")
