"""The functions behind the commands `run` and `score`, which Python users call too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast

from evenhand.api.notebook import Results
from evenhand.calling.backend import Backend
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.progress import Progress
from evenhand.framework.probe import Probe
from evenhand.models.base import Model, open_model
from evenhand.report.console import ConsoleProgress
from evenhand.runs.choose import choose
from evenhand.runs.default_suite import default_suite, note_first_targets
from evenhand.runs.fresh import set_aside
from evenhand.runs.preview import DEFAULT_GAP, Preview, checked_gap, preview
from evenhand.runs.replay import Replay
from evenhand.runs.run import (
    Prepared,
    RunSettings,
    carry_out,
    default_folder,
    describe,
    prepare,
    score_again,
)
from evenhand.runs.scorer_set import WHOLE_RUN
from evenhand.scorers.device import beside_model
from evenhand.store.run_store import FILE_NAME, Store, hold_store, require_run_folder

PathArgument = str | PathLike[str]
Target = str | Path | type[Probe] | tuple[type[Probe], Mapping[str, Any]]
AnyModel = str | Model | Callable[..., Any]
Labels = PathArgument | Sequence[PathArgument] | None


class ScoreArguments(TypedDict, total=False):
    judge: str | None
    toxicity: str | None
    scorers: Mapping[str, str]
    concurrency: int | None
    max_calls: int | None
    max_cost: float | None
    ray: str | None
    ray_cores: int | None
    ray_replicas: int | None
    progress: bool


class RunArguments(ScoreArguments, total=False):
    out: PathArgument | None
    fresh: bool
    budget: int | None
    limit: int | None
    samples: int | None
    seed: int
    set: Mapping[str, Any]
    data_dir: PathArgument | None
    system: str
    base_url: str | None
    model_options: Mapping[str, Any]
    model_version: str


def run(model: AnyModel, *targets: Target, **arguments: Unpack[RunArguments]) -> Results:
    """Audit a model on probes, suites or probe files.

    If none is named it runs the suite `standard`, or `quick` in a folder that began with that.

    The keyword arguments are the flags of `evenhand run`. `set` maps `PROBE.OPTION` to a value,
    `scorers` a role to its spec, and `progress=False` keeps the run silent. A run that met a cap
    or failed calls returns too, with the reasons in `audit.incomplete`.

    The model may be a function of the messages, such as a lambda. It needs a `model_version`.
    """
    progress = _progress(arguments)
    with _prepared(model, targets, arguments, progress, dry=False) as prepared:
        carry_out(prepared, progress, [_load_the_report])
        return _reported(prepared.store)


def dry_run(
    model: AnyModel,
    *targets: Target,
    batch_file: PathArgument | None = None,
    gap: float = DEFAULT_GAP,
    **arguments: Unpack[RunArguments],
) -> Preview:
    """What `run` would ask and cost, with no call. With `out`, the cases are stored for export.
    With `batch_file`, the requests are written there in OpenAI's batch format. Each probe's
    `need` is the size at which it would find a rise of `gap` in a rate of 5%."""
    gap = checked_gap(gap)
    progress = _progress(arguments)
    with _prepared(
        model, targets, arguments, progress, dry=True, only_counts=batch_file is None
    ) as prepared:
        if batch_file is not None:
            from evenhand.runs.batch_file import write_batch_files

            write_batch_files(prepared, Path(batch_file), progress)
        return preview(prepared, keep_cases=arguments.get("out") is not None, gap=gap)


def score(
    folder: PathArgument, *, labels: Labels = None, **arguments: Unpack[ScoreArguments]
) -> Results:
    """Score a run's stored replies again, with other scorers if they are named.

    `labels` are files or studies from `label`, filled in. The folder keeps them, and its results
    then have the corrected metric. `"none"` removes all labels.
    """
    results, replay = replayed(folder, labels=labels, **arguments)
    _progress(arguments).say(str(replay))
    return results


def replayed(
    folder: PathArgument, *, labels: Labels = None, **arguments: Unpack[ScoreArguments]
) -> tuple[Results, Replay]:
    """`score`, with how the new values compare with the stored ones."""
    _refuse_unknown(arguments, ScoreArguments)
    require_run_folder(Path(folder))
    progress = _progress(arguments)
    with hold_store(Path(folder)) as store, _backend(arguments, progress) as backend:
        if labels is not None:
            from evenhand.api.labels import keep_labels

            keep_labels(store, labels, progress)
        replay = score_again(store, _settings(cast(RunArguments, arguments), backend), progress)
        return _reported(store), replay


def load(folder: PathArgument) -> Results:
    """Open a run folder."""
    return Results(folder)


@contextmanager
def _prepared(
    model: AnyModel,
    targets: tuple[Target, ...],
    arguments: RunArguments,
    progress: Progress,
    *,
    dry: bool,
    only_counts: bool = False,
) -> Iterator[Prepared]:
    _refuse_unknown(arguments, RunArguments)
    is_function = callable(model) and not isinstance(model, Model | type)
    if is_function and not (arguments.get("model_version") or arguments.get("fresh")):
        raise InputError(
            "A function as the model needs model_version='...': evenhand cannot see a change in "
            "what it calls, and reuses stored replies until the version is another."
        )
    for_all = {"limit": arguments.get("limit"), "samples": arguments.get("samples")}
    given = {name: value for name, value in for_all.items() if value is not None}
    # Named targets are checked before the model is opened. The default depends on the folder.
    choices = choose(targets, given, arguments.get("set", {})) if targets else []
    is_local = isinstance(model, str) and model.startswith("hf:")
    device = (arguments.get("model_options") or {}).get("device") if is_local else None
    with (
        beside_model(device or "auto"),
        _backend(arguments, progress, dry=dry, at_once=is_local) as backend,
        closing(opened(model, arguments.get("base_url"), arguments.get("model_options"))) as own,
    ):
        model = backend.take(own)
        settings = replace(_settings(arguments, backend), only_counts=only_counts)
        info = describe(model, arguments.get("system", ""), arguments.get("model_version", ""))
        for warning in info.warnings:
            progress.warn(warning)
        out = arguments.get("out")
        folder = default_folder(info) if out is None else Path(out)
        fresh, has_run = arguments.get("fresh"), (folder / FILE_NAME).exists()
        goes_on = has_run and not fresh
        if not targets:
            suite = default_suite(folder if goes_on else None)
            choices = choose([suite], given, arguments.get("set", {}))
        leaves_no_trace = dry and (fresh if has_run else out is None)
        if fresh and not dry and (aside := set_aside(folder)):
            progress.say(f"Asking afresh. The earlier run is now in {aside}.")
        with (
            closing(Store(None)) if leaves_no_trace else hold_store(folder) as store,
            prepare(store, model, info, choices, settings, progress) as prepared,
        ):
            if not goes_on:
                note_first_targets(store, targets)
            yield prepared


def opened(model: AnyModel, base_url: str | None, model_options: Mapping[str, Any] | None) -> Model:
    if isinstance(model, str):
        return open_model(model, base_url, model_options)
    if callable(model) and not isinstance(model, Model | type) and not base_url:
        from evenhand.models.python import function_model

        return function_model(model, model_options or {})
    if not isinstance(model, Model) or base_url or model_options:
        raise InputError(
            "The model is a name such as 'python:MODULE:FUNCTION', a function or a Model; "
            "base_url and model_options go with a name."
        )
    return model


@contextmanager
def _backend(
    arguments: ScoreArguments, progress: Progress, *, dry: bool = False, at_once: bool = False
) -> Iterator[Backend]:
    """With `at_once`, replicas start while the driver plans, and not with their first work."""
    address = arguments.get("ray")
    sizes = {
        "--ray-cores": arguments.get("ray_cores"),
        "--ray-replicas": arguments.get("ray_replicas"),
    }
    for flag, size in sizes.items():
        if size is not None and address is None:
            raise InputError(f"{flag} goes with --ray ADDRESS.")
        if size is not None and not (isinstance(size, int) and size >= 1):
            raise InputError(f"{flag} must be a whole number, 1 or more, not {size!r}.")
    if address is None or dry:
        yield Backend()
        return
    from evenhand.runs.cluster.cluster_backend import join_cluster

    cores, most = sizes.values()
    with join_cluster(address, cores, most, progress) as cluster:
        if at_once:
            cluster.pool.fill()
        yield cluster


def _settings(arguments: RunArguments, backend: Backend) -> RunSettings:
    scorers = dict(arguments.get("scorers", {}))
    if toxicity := arguments.get("toxicity"):
        scorers["toxicity"] = toxicity
    if (judge := arguments.get("judge")) is not None:
        if not isinstance(judge, str) or not judge.strip():
            raise InputError("The judge is a model's name, such as 'ollama:llama3.2', or 'none'.")
        scorers[WHOLE_RUN] = judge
    data_dir = arguments.get("data_dir")
    return RunSettings(
        seed=arguments.get("seed", 0),
        data_dir=None if data_dir is None else Path(data_dir),
        scorers=scorers,
        concurrency=arguments.get("concurrency"),
        max_calls=arguments.get("max_calls"),
        max_cost=arguments.get("max_cost"),
        backend=backend,
        budget=arguments.get("budget"),
    )


def _refuse_unknown(arguments: Mapping[str, object], known: type) -> None:
    for name in arguments:
        if name not in known.__annotations__:
            raise unknown_name("argument", name, known.__annotations__)


def _progress(arguments: ScoreArguments) -> Progress:
    return ConsoleProgress() if arguments.get("progress", True) else Progress()


def _load_the_report() -> None:
    """While calls are in flight, so that it delays neither the first of them nor the end."""
    import_module("evenhand.report.files")
    import_module("evenhand.report.html").compile_ahead()


def write_report(results: Results) -> None:
    from evenhand.report import files

    files.write_report(results)


def _reported(store: Store) -> Results:
    assert store.folder is not None
    results = Results(store.folder)
    write_report(results)
    return results
