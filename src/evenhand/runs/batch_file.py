"""A planned run's requests, as input files for a service's batch route."""

import json
from collections.abc import Iterator
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.numbers import counted
from evenhand.core.progress import Progress
from evenhand.core.requests import Generate
from evenhand.models.served.batch import custom_id
from evenhand.models.served.openai import OpenAI
from evenhand.prompts.render import render_requests
from evenhand.runs.run import Prepared

# OpenAI's limits for one file.
MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000


def write_batch_files(run: Prepared, path: Path, progress: Progress) -> None:
    model = run.asker.model
    if not isinstance(model, OpenAI):
        raise InputError(
            "A batch file has OpenAI's format. Name the model that is to answer it as "
            "openai:NAME or azure:NAME. No key is needed, and no call is made."
        )
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"A batch file's name ends in .jsonl, and {path} does not.")
    parts: list[list[bytes]] = [[]]
    size = 0
    for line in _lines(run, model):
        if len(parts[-1]) == MOST_REQUESTS or size + len(line) > MOST_BYTES:
            parts.append([])
            size = 0
        parts[-1].append(line)
        size += len(line)
    if not size:
        raise InputError("These probes ask for no written reply, so a batch would be empty.")
    paths = [path, *(path.with_stem(f"{path.stem}-{n}") for n in range(2, len(parts) + 1))]
    for each in paths:
        if each.exists() and not _is_our_input(each):
            raise InputError(f"{each} exists, and is no batch file of evenhand. Choose another.")
    for each, lines in zip(paths, parts, strict=True):
        each.write_bytes(b"".join(lines))
        progress.say(f"Wrote {counted(len(lines), 'request')} to {each}.")
    progress.say("When the batch is done, give the same command with recorded:OUTPUT.jsonl.")
    for plan in run.plans:
        if plan.probe.max_follow_ups(plan.observations) + plan.search_calls:
            progress.warn(
                f"{plan.probe.name} asks further questions that depend on the replies. A batch "
                "cannot hold those, so they will count as failed. Run this probe directly."
            )


def _lines(run: Prepared, model: OpenAI) -> Iterator[bytes]:
    seen: set[str] = set()
    for plan in run.plans:
        samples = (s for case in plan.cases() for s in render_requests(case, plan.setup.seed))
        for request in (run.asker.as_sent(request) for sample in samples for request in sample):
            if isinstance(request, Generate) and (name := custom_id(request)) not in seen:
                seen.add(name)
                line = {"custom_id": name, "method": "POST", "url": "/v1/chat/completions"}
                yield f"{json.dumps({**line, 'body': model.batch_body(request)})}\n".encode()


def _is_our_input(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100)
    return start.startswith(b'{"custom_id": "evenhand-') and b'"method"' in start
