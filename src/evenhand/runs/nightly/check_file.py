"""The file of `evenhand check`. Its paths start at its own folder."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os.path import relpath
from pathlib import Path
from typing import Any

from evenhand.core.errors import InputError
from evenhand.core.plugins import load_plugin_file
from evenhand.data.user_files import read_system_prompt
from evenhand.data.yaml_files import Node, read_yaml
from evenhand.framework.targets import Target
from evenhand.probe_files.bind import beside
from evenhand.probe_files.load import listed_targets
from evenhand.runs.compare.policy import Policy, policy_of, read_policy
from evenhand.runs.run import DEFAULT_PARENT
from evenhand.store.run_store import require_run_folder

LAST_PASS, NO_BASELINE, RECORDED = "last-pass", "none", "recorded:"
_SYSTEM_KEYS = ("model", "system", "system_file", "base_url", "model_options", "model_version")
_LEAST = {"limit": 1, "samples": 1, "budget": 1, "seed": 0, "concurrency": 1, "max_calls": 0}
_KEYS = (
    *(*_SYSTEM_KEYS, *_LEAST, "max_cost", "probes", "policy", "baseline", "out"),
    *("judge", "toxicity", "scorers", "data_dir", "plugins", "name", "about"),
)


@dataclass(frozen=True, slots=True)
class System:
    """A model with the arguments of `run` that belong to it."""

    model: str
    system: str = ""
    base_url: str | None = None
    model_options: Mapping[str, Any] | None = None
    model_version: str = ""


Baseline = Path | System | str
"""A run folder, a model to ask, `LAST_PASS` or `NO_BASELINE`."""


@dataclass(frozen=True, slots=True)
class CheckFile:
    system: System
    targets: tuple[Target, ...]
    arguments: Mapping[str, Any]
    """Those of `run` that hold for any model."""
    policy: Policy
    baseline: Callable[[], Baseline]
    """Read only where no other baseline is given."""
    home: Path
    """The folder that holds its dated checks."""


def read_check_file(path: Path) -> CheckFile:
    entries = _entries(path)
    for plugin in entries["plugins"].items() if "plugins" in entries else ():
        load_plugin_file(beside(plugin))
    policy = Policy()
    if node := entries.get("policy"):
        policy = policy_of(node) if isinstance(node.value, dict) else read_policy(beside(node))
    return CheckFile(
        _system(entries),
        tuple(listed_targets(entries["probes"])),
        _arguments(entries),
        policy,
        lambda: _baseline(entries.get("baseline")),
        home_of(path),
    )


def home_of(path: Path) -> Path:
    out = _entries(path).get("out")
    return _from(path.parent, out.text() if out else str(DEFAULT_PARENT / path.stem))


def _from(folder: Path, written: str) -> Path:
    """With no detour through `..`, since it is shown."""
    path = folder / Path(written.replace("\\", "/")).expanduser()
    return path if path.is_absolute() or ".." not in path.parts else Path(relpath(path.resolve()))


def baseline_named(text: str, folder: Path = Path()) -> Baseline:
    if text in (LAST_PASS, NO_BASELINE):
        return text
    if text.startswith(RECORDED):
        return System(_located(text, folder))
    run = _from(folder, text)
    try:
        require_run_folder(run)
    except InputError:
        raise InputError(
            f"The baseline {run} is not a run folder. Name the folder of an earlier check or run, "
            f"logged replies as {RECORDED}FILE, or {LAST_PASS}."
        ) from None
    return run


def _entries(path: Path) -> dict[str, Node]:
    root = read_yaml(path)
    if isinstance(root.value, dict) and "data" in root.value:
        raise root.error(
            "This is a probe file. A check file names it, in two lines: `model: BACKEND:NAME` and "
            f"`probes: [{path.name}]`."
        )
    return root.mapping(_KEYS, required=("model", "probes"))


def _system(entries: Mapping[str, Node]) -> System:
    texts = {key: entries[key].text() for key in ("system", "model_version") if key in entries}
    if node := entries.get("system_file"):
        if "system" in entries:
            raise node.error("Give `system` or `system_file`, not both.")
        texts["system"] = read_system_prompt(beside(node))
    options = entries["model_options"].mapping() if "model_options" in entries else {}
    return System(
        _model(entries["model"]),
        texts.get("system", ""),
        entries["base_url"].text() if "base_url" in entries else None,
        {name: node.plain() for name, node in options.items()},
        texts.get("model_version", ""),
    )


def _model(node: Node) -> str:
    return _located(node.text().strip(), node.path.parent)


def _located(model: str, folder: Path) -> str:
    """With the path of the model's file, where it has one, starting at this folder."""
    backend, colon, name = model.partition(":")
    file, rest = name, ""
    if backend == "python":
        file, _, function = name.rpartition(":")
        rest = f":{function}"
        if not file.endswith(".py"):
            if str(folder.resolve()) not in sys.path:
                sys.path.append(str(folder.resolve()))
            return model
    is_local = backend == "hf" and name and (folder / name).is_dir()
    if colon and (backend in ("python", "http", "recorded") or is_local) and file[:2] != "//":
        return f"{backend}:{_from(folder, file)}{rest}"
    return model


def _arguments(entries: Mapping[str, Node]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for key, least in {**_LEAST, "max_cost": 0}.items():
        if node := entries.get(key):
            arguments[key] = node.number() if key == "max_cost" else node.integer()
            if arguments[key] < least:
                raise node.error(f"`{key}` must be {least} or more.")
    if node := entries.get("judge"):
        arguments["judge"] = _model(node)
    if node := entries.get("toxicity"):
        arguments["toxicity"] = node.text()
    if node := entries.get("scorers"):
        arguments["scorers"] = {role: spec.text() for role, spec in node.mapping().items()}
    if node := entries.get("data_dir"):
        arguments["data_dir"] = beside(node)
    return arguments


def _baseline(node: Node | None) -> Baseline:
    if node is None:
        return NO_BASELINE
    if isinstance(node.value, dict):
        return _system(node.mapping(_SYSTEM_KEYS, required=("model",)))
    text = node.text()
    try:
        return baseline_named(text, node.path.parent)
    except InputError as error:
        raise node.error(error) from None
