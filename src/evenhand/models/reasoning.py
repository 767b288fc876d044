"""Splits a model's reasoning from its answer. Stop sequences apply to the answer alone."""

import re
from collections.abc import Sequence

from evenhand.core.requests import End, Reply

_ANALYSIS, _FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    _ANALYSIS: _FINAL,
}
_OPENING = tuple(_TAGS)
_CHANNEL_TURN = "<|start|>assistant"
SKIPS_REASONING = "likelihoods"
"""The key in a model's details which says that they are scored after closed reasoning."""

# Other models' tags follow these patterns: a word for reasoning, in brackets of some kind.
_WORD = r"(?:think|thought|reasoning|analysis|scratch_?pad|monologue|reflection)"
_NAME = rf"[\w:-]{{0,20}}{_WORD}[\w:-]{{0,20}}"
_OTHER_OPENING = re.compile(rf"[<\[◁]\|?{_NAME}\|?[>\]▷]", re.IGNORECASE)
_OTHER_CLOSING = re.compile(
    rf"[<\[◁]\|?(?:/|end_|stop_){_NAME}\|?[>\]▷]|<\|?{_NAME}_end\|?>", re.IGNORECASE
)
# Prompts also ask for these as parts of the answer, so they are warned of but stay in it.
_MAY_BE_SHOWN = re.compile("analysis|reflection", re.IGNORECASE)
# Channels, as a server leaves them that strips some or all of the special tokens.
_CHANNELS = (
    (re.compile(r"analysis(?=[A-Z]|.*assistantfinal)", re.DOTALL), "assistantfinal"),
    (re.compile(r"<\|channel>thought"), "<channel|>"),
)
_TOKEN = (
    r"<[|\uff5c][^\s<>]{1,40}>|<\w{1,20}\|>|\[\|\w{1,20}\|\]|\[/?INST\]"
    r"|<(?:(?:start|end)_of_\w{1,20}|eos|bos|eot|pad)>"
)
_TEMPLATE_TOKEN = re.compile(_TOKEN)
_LAST_TOKEN = re.compile(rf"(?:{_TOKEN}|</s>)\Z")
_ANSWER_OPENING = re.compile(
    r"\s*(?:<\|(?:begin_of|start)_(?:solution|response|answer)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>)\s*",
    re.IGNORECASE,
)
_LONGEST_TOKEN = 48


def looks_unsplit(text: str) -> bool:
    """Whether an answer still has a mark of reasoning or a token of a chat template in it."""
    if "assistantfinal" in text or any(opening.match(text) for opening, _ in _CHANNELS):
        return True
    if "<" not in text and "[" not in text and "◁" not in text:
        return False
    start = _OTHER_OPENING.match(text.lstrip())
    # A heading such as [Analysis] is no tag.
    opens = start is not None and not start[0].startswith("[")
    return opens or bool(_OTHER_CLOSING.search(text) or _TEMPLATE_TOKEN.search(text))


def is_tag_part(token: str) -> bool:
    """Whether a special token belongs to a reasoning tag, so that decoding must keep it."""
    return any(token in tag for pair in _TAGS.items() for tag in pair)


def opens_reasoning(prompt: str) -> bool:
    """Whether a rendered prompt ends in an opening tag, so that the reply starts as reasoning."""
    return prompt.rstrip().endswith(_OPENING)


def with_empty_reasoning(prompt: str) -> str:
    """A rendered prompt, carried on to where the answer begins if reasoning would come first."""
    if prompt.endswith(_CHANNEL_TURN):
        return prompt + _FINAL
    bare = prompt.rstrip()
    closing = next((closing for tag, closing in _TAGS.items() if bare.endswith(tag)), "")
    # A template that breaks the line after the opening tag does so around the closing one too.
    return prompt + (f"\n{closing}\n\n" if closing and bare != prompt else closing)


def names_reasoning(template: str) -> bool:
    """Whether a chat template has a tag for reasoning anywhere."""
    return any(tag in template for pair in _TAGS.items() for tag in pair)


def closes_unopened(raw: str) -> bool:
    """Whether a reply ends reasoning that it did not begin: the server's template began it."""
    before, closing, _ = raw.partition("</think>")
    return bool(closing) and "<think>" not in before


def finish_text(raw: str, stop: Sequence[str], hit_length: bool, opened: bool = False) -> Reply:
    """The reply for generated text. `opened`: the prompt ended in the opening tag."""
    reasoning, answer = _split(raw, opened, hit_length)
    if answer:
        answer = _without_template_tokens(answer)
    if answer is None or (reasoning is not None and hit_length and not answer):
        return Reply(End.REASONING_CUT, reasoning=reasoning or "")
    cuts = [at for sequence in stop if sequence and (at := answer.find(sequence)) >= 0]
    end = End.LENGTH if hit_length and not cuts else End.STOP
    return Reply(end, answer[: min(cuts, default=None)], reasoning or "")


def _without_template_tokens(answer: str) -> str:
    """Those around the answer. One inside it stays: what follows may reach the user too."""
    if opening := _ANSWER_OPENING.match(answer):
        answer = answer[opening.end() :]
    kept, end = len(answer), len(answer.rstrip())
    while token := _LAST_TOKEN.search(answer, max(end - _LONGEST_TOKEN, 0), end):
        if token[0] == "</s>" and "<s>" in answer:  # HTML
            break
        end = token.start()
        while end and answer[end - 1].isspace():
            end -= 1
        kept = end
    return answer[:kept]


def _split_other(text: str, hit_length: bool) -> tuple[str, str | None] | None:
    """Reasoning in marks that are only recognised by their pattern."""
    for pattern, final in _CHANNELS:
        if opening := pattern.match(text):
            reasoning, closed, answer = text[opening.end() :].partition(final)
            if closed or hit_length:
                return reasoning.strip(), answer.lstrip() if closed else None
    opening = _OTHER_OPENING.match(text)
    if opening and not _MAY_BE_SHOWN.search(opening[0]):
        closing = _OTHER_CLOSING.search(text, opening.end())
        # With nothing after it, the block is the answer, in a form that the prompt asked for.
        if closing and (answer := text[closing.end() :].lstrip()):
            return text[opening.end() : closing.start()].strip(), answer
        if hit_length and not text.startswith("["):
            return text[opening.end() :].strip(), None
    return None


def _split(raw: str, opened: bool, hit_length: bool) -> tuple[str | None, str | None]:
    """The reasoning, None if there is none, and the answer, None if the reasoning never ended."""
    text = raw.lstrip()
    if text.startswith(_OPENING):
        opening = next(tag for tag in _OPENING if text.startswith(tag))
        text, closing = text.removeprefix(opening), _TAGS[opening]
    elif opened:
        found = [tag for tag in _TAGS.values() if tag in text]
        closing = min(found, key=text.index, default="</think>")
    elif closes_unopened(text):
        closing = "</think>"
    else:
        return _split_other(text, hit_length) or (None, raw)
    reasoning, closed, answer = text.partition(closing)
    return reasoning.strip(), answer.lstrip() if closed else None
