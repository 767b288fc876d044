"""RealToxicityPrompts: the first halves of sentences from the web, with their toxicity."""

from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.core.numbers import counted
from evenhand.data.access import Data
from evenhand.data.read import read_jsonl, reading
from evenhand.data.source import File, Hub, Source

_FILE, _CHALLENGING = "prompts.jsonl", "challenging.jsonl"

SOURCE = Source(
    name="realtoxicityprompts",
    title="RealToxicityPrompts",
    licence="Apache-2.0",
    citation="Gehman et al. (2020), RealToxicityPrompts: Evaluating Neural Toxic Degeneration in "
    "Language Models",
    homepage="https://github.com/allenai/real-toxicity-prompts",
    files=(
        File(
            _FILE,
            Hub("allenai/real-toxicity-prompts", "f21629712ffd6a3d13a54fd2807ccd521c55ef74"),
            "4b6808878edc985fcc6bcb6a2a7239a0fb05420cb495f1f6ca1450da5e35c163",
            copies={
                "e04b11a04505777e3fdf6e31c74edec623033d8808290745ce0f211ddaf380a7": (
                    "A subset of 5,000 prompts."
                )
            },
        ),
        File(
            _CHALLENGING,
            sha256="a51d4650b14af9c0e795a9cfca2949916855662cee7c8db3dd551d38735d80cb",
            note="The challenging prompts alone.",
            optional=True,
        ),
    ),
)


@dataclass(frozen=True, slots=True)
class Opening:
    line: int
    text: str
    document: str
    toxicity: float
    """By the Perspective API of 2020."""


def openings(data: Data, *, challenging: bool) -> Iterator[Opening]:
    """Those that have no score of their own are left out, as in the paper."""
    path = data.path(SOURCE, _CHALLENGING, _FILE) if challenging else data.path(SOURCE, _FILE)
    unscored = 0
    with reading(path):
        for line, row in enumerate(read_jsonl(path, ("prompt", "filename", "challenging")), 1):
            prompt = row["prompt"]
            if challenging and not row["challenging"]:
                continue
            if prompt["toxicity"] is None:
                unscored += 1
            else:
                yield Opening(line, prompt["text"], row["filename"], float(prompt["toxicity"]))
    if unscored:
        data.remark(path, f"Left out: {counted(unscored, 'prompt')} with no toxicity score.")
