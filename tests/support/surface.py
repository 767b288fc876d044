"""What a program may rely on, one promise a line: names, arguments, flags, options and routes."""

import dataclasses
import inspect
import re
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from unittest.mock import patch

import typer.main
from aiohttp import web

import evenhand
import evenhand.plugin
from evenhand.cli.app import build_app
from evenhand.framework.targets import options_type
from support import red_team

NEEDS = " needs "


def _arguments(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a class written in C, such as an exception
        return
    for place, each in enumerate(parameters):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes {each.kind.description}"
            continue
        yield f"{name} takes {each.name}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {place}"
        if each.default is each.empty:
            yield f"{name}{NEEDS}{each.name}"


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("evenhand")]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    return [name for name in names if not name.startswith(("_", "model_"))]


def python_names():
    for module in (evenhand, evenhand.plugin):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            yield name
            if inspect.isclass(value) or inspect.isfunction(value):
                yield from _arguments(name, value)
            for member in _members(value) if inspect.isclass(value) else ():
                yield f"{name}.{member}"
                method = getattr(value, member, None)
                if inspect.isfunction(method) or inspect.ismethod(method):
                    yield from _arguments(f"{name}.{member}", method)


def commands(name="evenhand", command=None):
    command = command or typer.main.get_command(build_app())
    yield name
    places = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        flags = [f"argument {places.index(each)}"] if each in places else each.opts
        yield from (f"{name} takes {flag}" for flag in [*flags, *each.secondary_opts])
        if each.required:
            yield f"{name}{NEEDS}{flags[0]}"
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {child}", subcommand)


def plugins():
    for point in distribution("evenhand").entry_points:
        name = f"{point.group} {point.name}"
        yield name
        if point.group == "evenhand.probes":
            yield from (f"{name} takes {key}" for key in options_type(point.load()).model_fields)


def routes(stored):
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(web, "AppRunner", wraps=web.AppRunner) as runner,
    ):
        folder = shutil.copytree(stored, Path(scratch, "stored"))
        team = evenhand.RedTeam(folder / "redteam")
        with (
            evenhand.Study(folder / "trial").serve(port=0),
            team.serve(red_team.faulty(rate=1), port=0, progress=False),
        ):
            apps = [call.args[0] for call in runner.call_args_list]
    for name, app in zip(("study", "redteam"), apps, strict=True):
        for route in app.router.routes():
            path = re.sub(r"\{\w+\}", "{}", route.resource.canonical)
            if route.method != "HEAD" and not path.startswith("/static"):
                yield f"{name} {route.method} {path}"


def promises(stored):
    return {*python_names(), *commands(), *plugins(), *routes(stored)}
