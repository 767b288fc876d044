"""What participants are told of a model. Its address, its files and its errors are for the
organiser."""

import re
from collections.abc import Sequence

CANCELLED = "You cancelled this reply."
_CAUSES = (
    (r"^Stopped at the cap", "The cap on model calls or cost is reached."),
    (r"^The quota or credit", "The model's quota or credit is used up."),
    (r"^\S+ denies access", "The model's server denies access."),
    (r"^HTTP (429|503|529)\b|^\S+ asks to wait", "The model's server is busy."),
    (r"^HTTP (\d{3})\b", r"The model's server answered with error \1."),
    (r"^cannot connect|^the connection to", "The model's server cannot be reached."),
    (r"^no reply within", "The model did not answer in time."),
    (r"^the reply ", "The model's server sent something that cannot be read."),
)


def cause_of(detail: str) -> str:
    """Why a call failed, with none of the error's own words."""
    causes = (found.expand(said) for rule, said in _CAUSES if (found := re.search(rule, detail)))
    return f"The call failed. {next(causes, 'The model reported an error.')}"


def plain_names(models: Sequence[str]) -> list[str]:
    names = [_plain(model) for model in models]
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({letter})" for name, letter in zip(names, "AB", strict=True)]


def _plain(model: str) -> str:
    """`openai:org/llama@http://host/v1` is `llama`, and `python:src/app.py:reply` `app.reply`."""
    backend, _, name = re.split(r"@\w+://", model)[0].partition(":")
    last = re.split(r"[/\\]", (name or backend).rstrip("/\\"))[-1]
    if backend == "python":
        return last.replace(".py:", ":").replace(":", ".")
    return re.sub(r"\.(ya?ml|jsonl?|csv|gguf)$", "", last) or backend
