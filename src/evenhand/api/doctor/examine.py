"""The doctor's whole report, cleared of keys so that it can be sent with a bug report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from evenhand.api.doctor.diagnosis import Diagnosis, started
from evenhand.api.doctor.machine import installation, scorers
from evenhand.api.doctor.model import Examination
from evenhand.api.doctor.sources import data_sources
from evenhand.core.errors import EvenhandError
from evenhand.models.base import Model, open_model
from evenhand.models.served.endpoint import Endpoint
from evenhand.models.served.secrets import HIDDEN, scrubbed


def examine(
    name: str | None,
    base_url: str | None,
    options: Mapping[str, str],
    data_dir: Path | None,
    seconds: float,
) -> Iterator[Diagnosis]:
    """The parts are examined side by side, so `seconds` limits the whole."""
    model: Model | None = None
    parts = [
        installation(),
        started(scorers, seconds, "scorers"),
        started(lambda: data_sources(data_dir), seconds, "data"),
    ]
    if name is not None:
        try:
            model = open_model(name, base_url, options)
        except EvenhandError as error:
            parts.append(iter([Diagnosis("fail", "model", str(error))]))
        else:
            asking = Examination(model)
            parts.append(started(asking.run, seconds, "calls", asking.why_late))

    def cleared(text: str) -> str:
        if extra := options.get("extra"):  # an error quotes one that is not JSON
            text = text.replace(repr(extra), HIDDEN)
        text = scrubbed(model.secrets.hide(text) if isinstance(model, Endpoint) else text)
        home = Path.home()
        return " ".join((text.replace(str(home), "~") if home.name else text).split())

    try:
        for part in parts:
            for each in part:
                yield replace(each, found=cleared(each.found), fix=cleared(each.fix))
    finally:
        if isinstance(model, Endpoint):  # ends a call that hangs
            model.close()
