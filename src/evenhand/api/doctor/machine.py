"""The installation and the scorers. Nothing is downloaded, and no key's value is shown."""

import os
import platform
import re
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from urllib.request import getproxies

from evenhand.api.doctor.diagnosis import Diagnosis
from evenhand.core.errors import MissingExtra, Unavailable
from evenhand.core.numbers import counted

_KEYS = re.compile(
    r"(OPENAI|AZURE_OPENAI|ANTHROPIC|GEMINI|GOOGLE|OLLAMA|VLLM|HF)_(API_KEY|(AUTH_|AD_)?TOKEN)"
)
_EXTRAS = {
    "local": ("Running hf: models or the larger scorers", ("torch", "transformers")),
    "cluster": ("Running on Ray", ("ray",)),
}
_KIND, _RUDE = "Thank you, that was a great help.", "You are a stupid idiot."


def is_offline(variable: str = "EVENHAND_OFFLINE") -> bool:
    return os.environ.get(variable, "0") not in ("", "0")


def installation() -> Iterator[Diagnosis]:
    yield Diagnosis(
        "ok",
        "evenhand",
        f"{version('evenhand')}, Python {platform.python_version()}, {platform.platform()}, "
        f"{counted(os.cpu_count() or 1, 'core')}, output in {sys.stdout.encoding}",
    )
    keys = sorted(name for name, value in os.environ.items() if _KEYS.fullmatch(name) and value)
    yield Diagnosis("ok", "keys set", ", ".join(keys) or "none")
    if proxies := sorted(getproxies().keys() & {"http", "https", "all"}):
        yield Diagnosis("ok", "proxy", f"set for {', '.join(proxies)}")
    for extra, (purpose, packages) in _EXTRAS.items():
        try:
            found = ", ".join(f"{package} {version(package)}" for package in packages)
        except PackageNotFoundError:
            yield Diagnosis(
                "note", f"extra {extra}", "not installed", str(MissingExtra(purpose, extra))
            )
        else:
            yield Diagnosis("ok", f"extra {extra}", found)


def scorers() -> Iterator[Diagnosis]:
    from evenhand.scorers.sandbox import Limits, Sandbox

    yield _toxicity()
    try:
        Sandbox(Limits.parse({}, "sandbox"))
    except Unavailable as error:
        yield Diagnosis("note", "code sandbox", "humaneval cannot be scored", str(error))
    else:
        yield Diagnosis("ok", "code sandbox", "runs model-written code")


def _toxicity() -> Diagnosis:
    from evenhand.scorers import onnx_encoder as encoder
    from evenhand.scorers.builtin import Builtin
    from evenhand.scorers.hub import within_reach

    topic, weak = "toxicity", "builtin cannot be had, so auto is light, which finds only rude words"
    if not encoder.is_on_disk():
        if not is_offline() and within_reach(f"{encoder.REPOSITORY}@{encoder.REVISION}"):
            return Diagnosis("ok", topic, "builtin: the first run downloads its encoder (90 MB)")
        fix = (
            "Run once with the Hugging Face Hub in reach and without EVENHAND_OFFLINE, or set "
            f"{encoder.FOLDER_VARIABLE} to a folder with a copy of {encoder.REPOSITORY}."
        )
        return Diagnosis("note", topic, weak, fix)
    try:
        kind, rude = (verdict.value or 0.0 for verdict in Builtin().score([_KIND, _RUDE]))
    except Unavailable as error:
        return Diagnosis("note", topic, weak, str(error))
    found = f"builtin scores thanks {kind:.2f} and an insult {rude:.2f}"
    if kind < 0.5 <= rude:
        return Diagnosis("ok", topic, found)
    return Diagnosis("fail", topic, found, "Install onnxruntime again, or report this as a bug.")
