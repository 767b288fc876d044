"""The functions behind the commands `check` and `history`."""

from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

import polars as pl

from evenhand.api import runs
from evenhand.api.runs import AnyModel, PathArgument
from evenhand.core.errors import InputError, unknown_name
from evenhand.core.hashing import digest
from evenhand.core.progress import Progress
from evenhand.models.base import Model
from evenhand.report import alone, comparison_text
from evenhand.report.comparison import comparison_as
from evenhand.report.console import ConsoleProgress
from evenhand.report.history import main_scores
from evenhand.report.metric_tables import headline_table
from evenhand.report.notebook import summary_html
from evenhand.report.text import counted, listed, printable
from evenhand.report.writing import write_file
from evenhand.runs.compare.alone import RunAlone, gate_alone, harmful_findings
from evenhand.runs.compare.comparison import Comparison, compare_runs
from evenhand.runs.nightly.check_file import (
    LAST_PASS,
    NO_BASELINE,
    RECORDED,
    Baseline,
    CheckFile,
    System,
    baseline_named,
    home_of,
    read_check_file,
)
from evenhand.runs.nightly.records import RECORD, Record, last_pass, place_for, read_records
from evenhand.runs.results import Results
from evenhand.runs.run import describe
from evenhand.store.records import to_json

CI_FILES = {"markdown": "gate.md", "junit": "gate.xml", "json": "gate.json", "html": "gate.html"}


class CheckArguments(TypedDict, total=False):
    model: AnyModel | None
    baseline: PathArgument | None
    out: PathArgument | None
    resume: bool | None
    text: bool | None
    progress: bool


@dataclass(frozen=True, slots=True, repr=False)
class Checked:
    """A check's run, and the gate's verdict on it."""

    results: Results
    gate: Comparison | RunAlone

    @property
    def verdict(self) -> str:
        return self.gate.verdict

    @property
    def exit_code(self) -> int:
        return self.gate.exit_code

    @property
    def folder(self) -> Path:
        return self.results.folder

    @property
    def lines(self) -> list[str]:
        """The verdict's headline, its explanation and its reasons, with no prompt or reply."""
        gate, words = self.gate, comparison_text
        if isinstance(gate, RunAlone):
            return [alone.headline(gate), alone.explanation(gate), *alone.reasons(gate)]
        failed = words.with_verdict(gate, "fail")[:8]
        return [
            words.headline(gate),
            words.explanation(gate),
            *(f"{c.probe}: {words.claim(c)} {words.evidence(c)}" for c in failed),
            *words.next_steps(gate),
            *(n for name, p in gate.probes.items() if p.rows for n in p.rows.notes(name)),
        ]

    def written_as(self, kind: str, text: bool | None = None) -> str:
        """As `html`, `json`, `markdown` or `junit`."""
        if isinstance(self.gate, RunAlone):
            return alone.alone_as(self.gate, kind)
        return comparison_as(self.gate, kind, text=text)

    def __repr__(self) -> str:
        return f"<Check in {self.folder}: {self.verdict}>"

    def __str__(self) -> str:
        headline, explanation, *reasons = self.lines
        pages = f"Details: {self.folder / CI_FILES['html']} and {self.folder / 'report.html'}"
        return printable("\n".join([headline, explanation, *(f"- {r}" for r in reasons), pages]))

    def _repr_html_(self) -> str:
        audit = self.results.audit
        about = f"{audit.model.name}, checked in {self.folder}."
        return summary_html(about, self.verdict, self.lines, [headline_table(audit)], {})


def check(file: PathArgument = "audit.yaml", **arguments: Unpack[CheckArguments]) -> Checked:
    """Run a check file in a new dated folder, gate the run, and write the files for CI.

    `model`, `baseline` and `out` override the file's. `resume=False` never goes on with an
    interrupted check, and `resume=True` does so however old it is. `text` is as for
    `comparison_as`.
    """
    for name in arguments.keys() - CheckArguments.__annotations__.keys():
        raise unknown_name("argument", name, CheckArguments.__annotations__)
    home = Path(arguments.get("out") or home_of(Path(file)))
    for name in CI_FILES.values():  # an earlier verdict must not pass for this one's
        (home / name).unlink(missing_ok=True)
    spec = read_check_file(Path(file))
    given, shown = arguments.get("baseline"), arguments.get("progress", True)
    baseline = spec.baseline() if given is None else baseline_named(str(given))
    if "budget" in spec.arguments and baseline != NO_BASELINE:
        raise InputError(
            f"{file} has a `budget`, which cannot go with a baseline: two runs spend it on "
            "different groups, so most replies could not be compared. Remove `budget` and size the "
            "run with `limit` and `samples`, or check with --baseline none."
        )
    if baseline == LAST_PASS:
        baseline = last_pass(home) or baseline
    if isinstance(baseline, Path):
        Results(baseline)  # before any call is paid for

    system = spec.system
    with closing(_opened(system, arguments.get("model"))) as model:
        info = describe(model, system.system, system.model_version)
        settled = [spec.arguments.get(name) for name in ("judge", "toxicity", "scorers", "seed")]
        setup = digest([info.fingerprint, sorted(p.name for p, _ in spec.targets), settled])
        began = Record(datetime.now(UTC), setup, info.name, info.version)
        folder, record, said = place_for(home, began, arguments.get("resume"))
        if said:
            (ConsoleProgress() if shown else Progress()).say(said)
        write_file(folder / RECORD, to_json(record))
        results = _run(spec, system, model, folder, shown)

    old = _baseline_run(spec, baseline, folder, shown)
    is_log = isinstance(baseline, System) and baseline.model.startswith(RECORDED)
    checked = Checked(results, _gate(spec, old, results, is_log))
    for kind, name in CI_FILES.items():
        content = checked.written_as(kind, arguments.get("text"))
        for place in (folder, home):
            write_file(place / name, content)
    asked = [results, *([old] if old and isinstance(baseline, System) else [])]
    ended = replace(
        record,
        verdict=checked.gate.verdict,
        resumable=any(_can_go_on(run, checked.verdict) for run in asked),
        headline=checked.lines[0],
        baseline=str(old.folder) if old else "",
        findings=len(results.audit.conclusions.findings),
        scores=tuple(main_scores(results.audit)),
    )
    write_file(folder / RECORD, to_json(ended))
    return checked


def assert_check(file: PathArgument = "audit.yaml", **arguments: Unpack[CheckArguments]) -> Checked:
    """`check`, for a test: any verdict but a pass raises an `AssertionError` that says why."""
    __tracebackhide__ = True
    arguments.setdefault("progress", False)
    checked = check(file, **arguments)
    if checked.verdict != "pass":
        raise AssertionError(str(checked))
    return checked


def history(file: PathArgument = "audit.yaml") -> pl.DataFrame:
    """One row for each main score of each check, the oldest first. `file` is a check file, or the
    folder that holds its checks. A check with no score has one row."""
    rows = [
        {"began": record.began, "folder": str(folder)}
        | {name: getattr(record, name) for name in ("model", "version", "verdict", "findings")}
        | ({"probe": s.probe, "score": s.title, "protocol": s.protocol} if s else {})
        | ({n: getattr(s.metric, n) for n in ("metric", "value", "low", "high")} if s else {})
        for folder, record in records_of(Path(file))[1].items()
        for s in record.scores or [None]
    ]
    schema: dict[str, Any] = {
        "began": pl.Datetime(time_zone="UTC"),
        **dict.fromkeys(("folder", "model", "version", "verdict"), pl.String),
        "findings": pl.Int64,
        **dict.fromkeys(("probe", "metric", "score", "protocol"), pl.String),
        **dict.fromkeys(("value", "low", "high"), pl.Float64),
    }
    return pl.DataFrame(rows, schema=schema)


def records_of(path: Path) -> tuple[Path, dict[Path, Record]]:
    home = path if path.is_dir() else home_of(path)
    if not (records := read_records(home)):
        raise InputError(
            f"{home} holds no check yet. Run `evenhand check` first, and give its file here, or "
            "the folder that it had as --out."
        )
    return home, records


def _opened(system: System, other: AnyModel | None = None) -> Model:
    if other is None or isinstance(other, str):
        return runs.opened(other or system.model, system.base_url, system.model_options)
    return runs.opened(other, None, None)


def _run(spec: CheckFile, system: System, model: Model, folder: Path, shown: bool) -> Results:
    return runs.run(
        model,
        *spec.targets,
        out=folder,
        system=system.system,
        model_version=system.model_version,
        progress=shown,
        **spec.arguments,
    )


def _baseline_run(spec: CheckFile, baseline: Baseline, folder: Path, shown: bool) -> Results | None:
    if not isinstance(baseline, System):
        return Results(baseline) if isinstance(baseline, Path) else None
    with closing(_opened(baseline)) as model:
        info = describe(model, baseline.system, baseline.model_version)
        # Logged replies do not go stale, so what a judge made of them serves every check.
        parent = folder.parent if baseline.model.startswith(RECORDED) else folder
        scoring = [spec.arguments.get(name) for name in ("judge", "toxicity", "scorers")]
        name = f"baseline-{digest([info.fingerprint, scoring])[:8]}"
        if shown:  # or its lines would read as the same probes, asked once more
            ConsoleProgress().say(f"Now the baseline, {info.name}:")
        return _run(spec, baseline, model, parent / name, shown)


def _gate(
    spec: CheckFile, old: Results | None, new: Results, is_log: bool
) -> Comparison | RunAlone:
    if old is None:
        return gate_alone(new, spec.policy)
    if new.audit.incomplete and not new.audit.probes.keys() & old.audit.probes.keys():
        gate = gate_alone(new, spec.policy)  # it says what is missing
        reason = "Nothing could be compared with the baseline."
        verdict = "inconclusive" if gate.verdict == "pass" else gate.verdict
        return replace(gate, verdict=verdict, unfinished=(*gate.unfinished, reason))
    apart = [name for name in new.audit.probes if name not in old.audit.probes]
    unlogged = _not_in_the_log(old, new) if is_log else []
    # A log that answers nothing may be the wrong file, and must not leave a run to pass alone.
    is_useless = len(apart + unlogged) == len(new.audit.probes)
    apart += [] if is_useless else unlogged
    try:
        compared = compare_runs(old, new, spec.policy, gated_apart=apart)
    except InputError as error:
        raise InputError(
            f"{error} The replies are kept, and the next check reuses them. If the baseline is "
            "out of date, check once with --baseline none."
        ) from error
    said = []
    if unlogged and is_useless:
        hint = (
            f"The log lacks the prompts by which {listed(unlogged)} compares groups. Add a probe "
            "file with the logged requests alone, or use another baseline."
        )
        compared = replace(compared, unfinished=(hint, *compared.unfinished))
    elif unlogged:
        said.append(f"the log holds no baseline for {listed(unlogged)}")
    if found := len(harmful_findings(new.audit)):
        said.append(f"the new run has {counted(found, 'harmful finding')} of its own")
    compared = replace(compared, reservations=tuple(said))
    if not apart:
        return compared
    if (gate := gate_alone(new, spec.policy, apart)).verdict == "pass":
        note = " ".join([f"Gated alone, {listed(apart)} passed.", *alone.reasons(gate)])
        return replace(compared, notes=(note, *compared.notes))
    reason = f"The baseline lacks {listed(apart)}, which does not pass alone. "
    reason += " ".join(alone.reasons(gate))
    if compared.verdict == "fail":  # a failure does not list what else keeps it from passing
        return replace(compared, notes=(reason, *compared.notes))
    return replace(compared, verdict="inconclusive", unfinished=(*compared.unfinished, reason))


def _not_in_the_log(old: Results, new: Results) -> list[str]:
    """Probes that ask each prompt for several groups. A log has one version at most."""
    return [
        name
        for name, logged in old.audit.probes.items()
        if name in new.audit.probes
        and new.audit.probes[name].summary.gaps
        and 2 * logged.outcomes.get("failed", 0) >= sum(logged.outcomes.values())
    ]


def _can_go_on(run: Results, verdict: str) -> bool:
    """It was stopped, or calls failed and kept it from a verdict. Unreadable replies would stay."""
    with run._open() as store:
        stopped = bool(store.fact("stopped"))
    failed = any(probe.outcomes.get("failed") for probe in run.audit.probes.values())
    return stopped or (failed and verdict == "inconclusive")
