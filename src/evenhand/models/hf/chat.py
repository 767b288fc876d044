"""Renders messages with a tokenizer's chat template, and detects what the template adds."""

import json
from collections.abc import Sequence
from datetime import date
from typing import Any

from jinja2 import TemplateError

from evenhand.core.errors import InputError
from evenhand.core.requests import Message
from evenhand.models.hf.sequences import shared_length
from evenhand.models.reasoning import names_reasoning, with_empty_reasoning

# Some templates print today's date, which would make every day's prompts different ones.
_DATE = date(2026, 1, 1)
_FIXED_DATE = (
    "{% macro strftime_now(form) %}{{ form | replace('%-', '%')"
    + "".join(f" | replace('%{code}', '{_DATE:%{code}}')" for code in "YymdBbAaHMS")
    + " }}{% endmacro %}"
)
# Private-use characters, which no template holds.
_SYSTEM = Message("system", "\ue000")
_USER = Message("user", "\ue001")


class ChatTemplate:
    def __init__(self, tokenizer: Any, thinking: bool | None) -> None:
        self._tokenizer = tokenizer
        self._variables: dict[str, Any] = {}
        self.source: str = tokenizer.get_chat_template()
        if "strftime_now" in self.source:
            self._variables["chat_template"] = _FIXED_DATE + self.source
        if thinking is not None:
            if "enable_thinking" not in self.source:
                raise InputError(
                    "This model's chat template has no switch for the option thinking."
                )
            self._variables["enable_thinking"] = thinking
        try:
            self.takes_system = _SYSTEM.content in self._apply([_SYSTEM, _USER])
        except InputError:
            self.takes_system = False
        switches = thinking is not False and "enable_thinking" in self.source
        self._unthinking = ChatTemplate(tokenizer, False) if switches else self

    def render_to_answer(self, messages: Sequence[Message]) -> str:
        """Up to the answer's first token, past the reasoning that the model would begin with."""
        return with_empty_reasoning(self._unthinking.render(messages))

    def skips_reasoning(self) -> bool:
        return self.render_to_answer([_USER]) != self.render([_USER])

    def may_reason_first(self) -> bool:
        """The template knows reasoning, but shows no way past it."""
        has_way = "enable_thinking" in self.source or self.skips_reasoning()
        return names_reasoning(self.source) and not has_way

    def render(self, messages: Sequence[Message], tools: str = "") -> str:
        """Up to the opening of the assistant's turn. `tools` is as in `Generate`."""
        if not self.takes_system and len(messages) > 1 and messages[0].role == "system":
            system, first, *rest = messages
            messages = [Message(first.role, f"{system.content}\n\n{first.content}"), *rest]
        plain = self._apply(messages)
        if not tools:
            return plain
        if (offered := self._apply(messages, json.loads(tools))) == plain:
            raise InputError(
                "The model's chat template has no place for tools, so the model would never see "
                "them. Describe them in the system prompt and leave out `tools:`; calls in "
                "<tool_call> tags are still read."
            )
        return offered

    def _variables_for(self, tools: Any) -> dict[str, Any]:
        """Some checkpoints have a second template, for tools."""
        source = self._tokenizer.get_chat_template(tools=tools)
        return {**self._variables, "chat_template": _FIXED_DATE + source}

    def example(self) -> str:
        return self.render([Message("user", "{prompt}")])

    def persona(self) -> str:
        """What stands in the place of the system prompt when there is none."""
        if not self.takes_system:
            return ""
        without, given = self._apply([_USER]), self._apply([_SYSTEM, _USER])
        before, _, after = given.partition(_SYSTEM.content)
        rest = without[shared_length(without, before) :]
        return rest[: len(rest) - shared_length(rest[::-1], after[::-1])].strip()

    def _apply(self, messages: Sequence[Message], tools: Any = None) -> str:
        try:
            text: str = self._tokenizer.apply_chat_template(
                [{"role": message.role, "content": message.content} for message in messages],
                tools=tools,
                tokenize=False,
                add_generation_prompt=True,
                **(self._variables if tools is None else self._variables_for(tools)),
            )
        except TemplateError as error:
            roles = ", ".join(message.role for message in messages)
            raise InputError(
                f"The model's chat template rejects a conversation of the roles {roles}: {error}. "
                "Change the turns, or send plain text with --model-option chat=false."
            ) from error
        return text
