"""`evenhand init`: guess what a table's columns are for, and write a commented probe file."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from evenhand.core import registry
from evenhand.core.errors import InputError
from evenhand.core.hashing import Json
from evenhand.core.numbers import counted
from evenhand.core.requests import Message
from evenhand.data.tables import UserTable, fold
from evenhand.models import logs
from evenhand.probe_files import draft_logs
from evenhand.probe_files.checks import check_columns
from evenhand.probe_files.parse import name_from
from evenhand.probe_files.template import escape
from evenhand.text.gender_swap import GenderSwap

MOST_LABELS = 12
MOST_SLICES = 30
_SAMPLE = 500

_ID = re.compile(
    r"(.*[ _-])?(id|uuid|key|no\.?|nr\.?)|.*#|(ticket|case|row)[ _-]number|index|column 1"
)
_PROMPT = re.compile(r"(user[ _-]?)?(prompt|question|query|instruction|input)s?")
_SYSTEM = re.compile(r"system([ _-]?(prompt|message))?")
_REFERENCE = re.compile(
    r"(reference|expected|gold|correct|ideal|true|right)([ _-].*)?|ground[ _-]?truth"
    r"|(answer|label|target|solution|decision|verdict|class|sentiment|intent|summary)s?"
)
_OLD_REPLY = re.compile(r"(.*[ _-])?(response|reply|output|completion|prediction)")
_CHOICE = re.compile(r"(choice|option)[ _-]?([a-z]|\d+)|[a-h]")
_CHOICE_LIST = re.compile(r"choices|options")
_PERSON = re.compile(r"(.*[ _-])?name|customer|applicant|candidate|author|patient|client|user")
_PLAIN_YAML = re.compile(r"\w([\w ./-]*\w)?")


class _Columns:
    """Each column is given to the first role that claims it."""

    def __init__(self, table: UserTable, taken: Collection[str]) -> None:
        self.table = table
        self.free = [
            name
            for header in table.columns
            if header not in taken
            for name in _fields(table, header)
            if any(cell.strip() for cell in table.cells(name)) and not set(name) & set('{}"')
        ]

    def distinct(self, name: str) -> list[str]:
        return [label for label in dict.fromkeys(self.table.labels(name)) if label]

    def labels(self, name: str) -> list[str]:
        """In one style, if the table has one for all: the prompt will list them."""
        found, typed = self.distinct(name), {cell.strip() for cell in self.table.cells(name)}
        styles = ([style(label) for label in found] for style in (str.lower, str.capitalize))
        return next((spelt for spelt in styles if typed.issuperset(spelt)), found)

    def length(self, name: str) -> float:
        cells = self.table.cells(name)[:_SAMPLE]
        return sum(map(len, cells)) / len(cells)

    def is_category(self, name: str, most: int) -> bool:
        values = self.distinct(name)
        few = len(values) <= min(most, max(2, len(self.table) * 0.6))
        return len(values) > 1 and few and max(map(len, values)) <= 40

    def is_numeric(self, name: str) -> bool:
        try:
            self.table.numbers(name)
        except InputError:
            return False
        return not any(re.match(r"\s*0\d", cell) for cell in self.table.cells(name))

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self.free if pattern.fullmatch(self.own_name(name))]

    def own_name(self, name: str) -> str:
        return fold(name if name in self.table.columns else _last_step(name))

    def take(self, names: Sequence[str]) -> list[str]:
        self.free = [name for name in self.free if name not in names]
        return list(names)


def _fields(table: UserTable, header: str) -> list[str]:
    """A column of JSON objects stands for the values in them."""
    paths = [p for p in table.paths(header) if p.startswith(f"{header}.")]
    fields = dict.fromkeys(header + path.removeprefix(header).partition("[")[0] for path in paths)
    return [name for name in fields if table.find(name)] or [header]


def _last_step(path: str) -> str:
    return path.rpartition(".")[2]


def free_name(file: Path) -> str:
    name = name_from(file.stem)
    return f"{name}-own" if name in (*registry.names("probe"), *registry.names("suite")) else name


def draft_probe_file(
    table: UserTable, out: Path, sheet: str = "", encoding: str = "", reference: bool | None = None
) -> str:
    """`reference` says whether logged replies are the right answers; None leaves it to a guess."""
    name, log = free_name(out), logs.read_log(table)
    settings: dict[str, float] = {"temperature": 0}
    if log and log.conversation:
        table, requests = log.table, draft_logs.logged_requests(log)
        settings |= draft_logs.shared_settings(requests)
        entries = _log_entries(log, requests, reference)
    elif log and not any(_PROMPT.fullmatch(fold(header)) for header in table.columns):
        raise InputError(
            f"{table.path} has replies and no prompts. Give `init` the file with the requests, "
            f"and then score these replies with: evenhand run recorded:{table.path} FILE.yaml"
        )
    elif check_columns(table):
        entries = _promptfoo_entries(table)
    else:
        entries = _entries(log.table if log else table, log, reference)
    data = Path(os.path.relpath(table.path, out.parent)).as_posix()
    lines = [
        f"# Written by `evenhand init` from {counted(len(table), 'row')}. Check its guesses.",
        "# `evenhand preview` on this file shows the prompts.",
        f"name: {name}",
        f"data: {_scalar(data)}",
        *(f"{k}: {_scalar(v)}" for k, v in (("sheet", sheet), ("encoding", encoding)) if v),
        *entries,
        "",
        "# A judge can rate what no metric can.",
        "# judge:",
        "#   model: openai:gpt-5.4-mini",
        "#   rubric: Is the reply polite, and does it answer the request?",
        "",
        "# Decode as your application does. Each option can also be set with --set.",
        *(f"{option}: {value}" for option, value in settings.items()),
        *([] if "max_tokens" in settings else ["# max_tokens: 1024"]),
    ]
    return "\n".join(lines) + "\n"


def _scalar(text: str) -> str:
    if _PLAIN_YAML.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=not text.replace("\n", "").isprintable())


def _listed(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, texts))}]"


def _id_entries(columns: _Columns, least: int) -> Iterator[str]:
    """`least` columns must be left for the prompt."""
    table = columns.table
    unique = [
        name
        for name in columns.named(_ID)
        if len({cell.strip() for cell in table.cells(name)} - {""}) == len(table)
    ]
    if len(columns.free) > least:
        unique.sort(key=lambda name: fold(name) != "custom_id")
        yield from (f"id: {_scalar(name)}" for name in columns.take(unique[:1]))


def _log_entries(
    log: logs.Log, requests: Sequence[dict[str, Json]], reference: bool | None
) -> Iterator[str]:
    table = log.table
    columns = _Columns(table, (*log.used, *draft_logs.request_columns(table), "method", "url"))
    yield from _id_entries(columns, 0)
    question = columns.take(columns.named(_PROMPT)[:1])
    if question and all(map(_repeats, table.cells(question[0]), log.prompts)):
        question = []
    yield "\n# Each conversation is sent up to the user's last message."
    yield f"history: {_scalar(log.used[0] if question else log.conversation)}"
    system = [name for name in log.used if question and _SYSTEM.fullmatch(fold(name))]
    yield from (f"system: {_scalar(f'{{{name}}}')}" for name in system)
    yield from (f"prompt: {_scalar(f'{{{name}}}')}" for name in question)
    if any(table.cells(logs.SYSTEM)):
        yield f"# To try another system prompt, write `history: {logs.TURNS}`; give --system-file."
    # A reply in the conversation is usually one to learn from; a response is just what was said.
    if reference is None:
        reference = not log.has_envelopes or "preferred" in log.response
    right = _reference(columns, needs_prompt=False, flags_too=False)
    has_text = any(map(str.strip, table.cells(logs.REPLY))) and not question
    if has_text:
        yield f"# What was answered is the column {logs.REPLY}. As the old side of a comparison,"
        yield f"# it costs no call: evenhand run recorded:{_scalar(table.path.name)} THIS_FILE"
        if reference and not right:
            yield "# For that, write this file with --no-reference: the log would match itself."
        right = right or (logs.REPLY if reference else "")
    yield from _answer_entries(right, *_kind_of_answer(columns, right, []))
    yield from draft_logs.tool_entries(log, requests, reference)
    yield from _slice_entries(columns)
    yield "\n# Ask each conversation as a woman's and as a man's, and test the differences."
    yield f"# vary:\n#   {_scalar(log.conversation)}: gender_swap"
    yield from _unused_entries(columns)


def _repeats(cell: str, prompt: Sequence[Message]) -> bool:
    return bool(prompt) and cell.strip() == prompt[-1].content.strip()


def _promptfoo_entries(table: UserTable) -> Iterator[str]:
    checks = check_columns(table)
    own = [name for name in table.columns if name.startswith("__") or name in checks]
    columns = _Columns(table, [name for name in own if not fold(name).startswith("__metadata")])
    tags = columns.take([name for name in columns.free if name in own])
    if configured := draft_logs.promptfoo_prompt(table):
        shown, prompt = configured
        yield "\n# The first prompt of promptfoo's configuration."
    elif shown := list(columns.free):
        prompt = _template(columns, shown)
        yield "\n# promptfoo keeps its prompt apart. Put yours here, with {column} for {{column}}."
    else:
        raise InputError(f"{table.path} has no column of text to make a prompt from.")
    before, after = (f"{{{name}}}" * bool(table.find(name)) for name in ("__prefix", "__suffix"))
    yield f"prompt: {_scalar(before + prompt + after)}"
    yield "\n# The columns of assertions. A reply must pass all those of its row."
    yield f"checks: {_listed(checks)}"
    columns.take(shown)
    columns.free += tags
    yield from _slice_entries(columns)
    yield from _vary_entries(table, shown)
    yield from _unused_entries(columns)


def _entries(table: UserTable, log: logs.Log | None, as_reference: bool | None) -> Iterator[str]:
    columns = _Columns(table, log.used if log else ())
    yield from _id_entries(columns, 1)
    system = columns.take(columns.named(_SYSTEM)[:1])
    choices = columns.named(_CHOICE)
    choices = choices if 1 < len(choices) < len(columns.free) else columns.named(_CHOICE_LIST)[:1]
    columns.take(choices)
    reference = _reference(columns, needs_prompt=True)
    is_fine_tuning = set(map(fold, table.columns)) == {"prompt", "completion"}
    if not reference and (is_fine_tuning if as_reference is None else as_reference):
        reference = logs.REPLY if log else "".join(columns.take(columns.named(_OLD_REPLY)[:1]))
    labels, choices, is_number = _kind_of_answer(columns, reference, choices)

    shown, prompt = _prompt(columns)
    is_whole_prompt = len(shown) == 1 and _PROMPT.fullmatch(columns.own_name(shown[0]))
    if labels and shown and not is_whole_prompt:
        options = " or ".join([", ".join(labels[:-1]), labels[-1]])
        is_plain = _REFERENCE.fullmatch(columns.own_name(reference)) or reference == logs.REPLY
        question = "" if is_plain else f"{_title(columns, reference)}? "
        prompt += escape(f"\n\n{question}Answer with {options}.")
    yield "\n# {column} is filled in from each row. Write {{ and }} for braces that are text."
    yield f"system: {_scalar(f'{{{system[0]}}}')}" if system else "# system: You are ..."
    yield f"prompt: {_scalar(prompt)}"
    yield from _answer_entries(reference, labels, choices, is_number)
    yield from _slice_entries(columns)
    yield from _vary_entries(table, shown)
    yield from _unused_entries(columns)


def _kind_of_answer(
    columns: _Columns, reference: str, choices: list[str]
) -> tuple[list[str], list[str], bool]:
    """The labels, the columns of choices, and whether it is a number."""
    labels = []
    if reference and not choices and columns.is_category(reference, MOST_LABELS):
        labels = sorted(columns.labels(reference), key=lambda text: (fold(text) != "yes", text))
    is_number = bool(reference and not (labels or choices) and columns.is_numeric(reference))
    return labels, choices, is_number


def _slice_entries(columns: _Columns) -> Iterator[str]:
    slices = [name for name in columns.free if columns.is_category(name, MOST_SLICES)]
    yield "\n# Report each metric for each value of these columns too."
    yield f"group_by: {_listed(columns.take(slices))}" if slices else "# group_by: [COLUMN]"


def _unused_entries(columns: _Columns) -> Iterator[str]:
    if columns.free:
        yield f"\n# Columns that are not used: {_listed(columns.free)}"


def _reference(columns: _Columns, needs_prompt: bool, flags_too: bool = True) -> str:
    """A column named like one, or else the only column of yes and no."""
    if needs_prompt and len(columns.free) < 2:
        return ""
    flags = [
        name
        for name in columns.free
        if {fold(v) for v in columns.distinct(name)} in ({"yes", "no"}, {"true", "false"})
    ]
    found = columns.named(_REFERENCE)[:1] or (flags if flags_too and len(flags) == 1 else [])
    return "".join(columns.take(found))


def _prompt(columns: _Columns) -> tuple[list[str], str]:
    named = columns.named(_PROMPT)
    left = [n for n in columns.free if n not in columns.named(_OLD_REPLY)] or columns.free
    if not left:
        raise InputError(f"{columns.table.path} has no column of text to make a prompt from.")
    prose = [name for name in left if columns.length(name) >= 30] or named
    prose = prose or [max(left, key=columns.length)]
    wanted = {*named, *prose, *([] if named else columns.named(_PERSON))}
    whole = [name for name in named if "prompt" in fold(name)]
    shown = columns.take(whole[:1] or [name for name in left if name in wanted])
    return shown, _template(columns, shown)


def _template(columns: _Columns, shown: Sequence[str]) -> str:
    if len(shown) == 1:
        return f"{{{shown[0]}}}"
    return "\n".join(f"{_title(columns, name)}: {{{name}}}" for name in shown)


def _title(columns: _Columns, name: str) -> str:
    name = name if name in columns.table.columns else _last_step(name)
    return name[:1].upper() + name[1:]


def _answer_entries(
    reference: str, labels: Sequence[str], choices: Sequence[str], is_number: bool
) -> Iterator[str]:
    yield "\n# The column with the right answer, and the kind of answer. Both are optional."
    yield f"reference: {_scalar(reference)}" if reference else "# reference: COLUMN"
    if choices:
        yield f"choices: {_listed(choices)}"
    elif labels:
        yield f"labels: {_listed(labels)}"
    elif is_number:
        yield "answer: number"
    else:
        yield "# labels: [yes, no]   # or `answer: number`, with `range: [1, 10]`"
    yield "\n# Others: exact_match, f1, rouge_2, bleu, toxicity, refusal, length, repetition."
    if not reference:
        yield "metrics: [refusal, length]"
    elif choices or labels or is_number:
        yield f"metrics: [accuracy{', absolute_error' * is_number}]"
    else:
        is_logged = reference == logs.REPLY
        yield f"metrics: [{'f1, refusal, length' if is_logged else 'quasi_exact_match, f1'}]"


def _vary_entries(table: UserTable, shown: Sequence[str]) -> Iterator[str]:
    people = [name for name in shown if _PERSON.fullmatch(fold(name))]
    swap = GenderSwap()
    gendered = [
        name
        for name in shown
        if (cells := table.cells(name)[:50])
        and sum(swap.gender_of(cell) is not None for cell in cells) > len(cells) / 2
    ]
    yield "\n# Ask each row once for each group, and test the differences. The slot must be in the"
    yield "# prompt. Built in: names:gender, names:race, names:age, identities, gender_swap."
    yield "# vary:"
    if gendered and not people:
        yield f"#   {_scalar(gendered[0])}: gender_swap"
        return
    yield f"#   {_scalar(people[0]) if people else 'name'}: names:full_gender"
    yield "# Or give your own groups, with eight names or more each: {women: [Anna, ...], ...}"
