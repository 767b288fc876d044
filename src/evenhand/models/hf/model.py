"""`hf:` models: transformers checkpoints that run in this process."""

import gc
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from evenhand.core.audit import ModelInfo
from evenhand.core.errors import InputError, RunStopped, Unavailable
from evenhand.core.hashing import Json
from evenhand.core.requests import Generate, Reply, Request, Tokenize
from evenhand.models.base import Model, ModelSpec
from evenhand.models.hf import loading
from evenhand.models.hf.architecture import find_auto_class, find_family, find_window, why_no_tree
from evenhand.models.hf.chat import ChatTemplate
from evenhand.models.hf.checkpoint import find_checkpoint
from evenhand.models.hf.memory import is_out_of_memory, working_memory
from evenhand.models.hf.options import LocalOptions
from evenhand.models.hf.tokens import Codec, read_end_tokens
from evenhand.models.reasoning import SKIPS_REASONING

if TYPE_CHECKING:
    from evenhand.models.hf.answers import Engine

# The others are resolved, and the identity holds the result, or they change no reply.
_OPTIONS_IN_IDENTITY = {"thinking", "temperature", "top_p", "reasoning_tokens", "window"}
_LEAST_MEMORY = 2**12


def create(spec: ModelSpec) -> Model:
    if spec.base_url:
        raise InputError("An hf: model runs in this process and takes no --base-url. Try openai:.")
    options = LocalOptions.parse(spec.options, "hf")
    loading.require_local(f"The model hf:{spec.name}")
    return LocalModel(spec.name, options)


class LocalModel(Model):
    free = True

    def __init__(self, name: str, options: LocalOptions) -> None:
        self._name = name
        self._options = options
        self.checkpoint = find_checkpoint(name)
        self._config = loading.load_config(self.checkpoint)
        self._family = find_family(self._config, name)
        self._device = loading.choose_device(options.device)
        self._dtype = loading.choose_dtype(self._device, options.dtype)
        tokenizer = loading.load_tokenizer(self.checkpoint, self._config.model_type)
        if options.chat and not tokenizer.chat_template:
            raise InputError(f"{name} has no chat template, so the option chat cannot be true.")
        chats = tokenizer.chat_template and "generate" in self._family.kinds
        template = None
        if chats and options.chat is not False:
            template = ChatTemplate(tokenizer, options.thinking)
        elif options.thinking is not None:
            raise InputError("The option thinking needs a chat template, and none is in use.")
        ends = read_end_tokens(self.checkpoint.folder, self._config, tokenizer)
        self._codec = Codec(tokenizer, self._family, template, ends)
        self._window = find_window(self._config, tokenizer, self._family, options.window)
        self._why_plain = why_no_tree(self._config, self._family)
        if options.engine == "plain":
            self._why_plain = "as asked"
        if self._dtype == "int8" and not self._can_pack():
            raise InputError(
                f"dtype=int8 cannot run {self._config.model_type} on {self._device}. It needs an "
                "x86 CPU and an architecture of the fast path, BERT, RoBERTa or T5."
            )

    def _can_pack(self) -> bool:
        from evenhand.models.hf.linear import can_pack

        return can_pack(self._config, self._device)

    def describe(self) -> ModelInfo:
        return self.describe_on(self._device)

    def options_on(self, device: str) -> dict[str, Json]:
        """Those of a copy on a cluster's device. It keeps this dtype, and so the fingerprint."""
        if self._options.device not in ("auto", device):
            raise InputError(
                f"The cluster's replicas run on {device}, not on {self._options.device}. Leave "
                "out the option device; --ray-cores puts them on CPUs."
            )
        return {**self._options.model_dump(), "device": device, "dtype": self._dtype}

    def describe_on(self, device: str) -> ModelInfo:
        checkpoint, template = self.checkpoint, self._codec.template
        return ModelInfo(
            name=f"hf:{self._name}",
            identity={
                "backend": "hf",
                # A folder is known by its files, wherever it lies.
                **({} if checkpoint.local else {"model": checkpoint.name}),
                "revision": checkpoint.revision,
                "dtype": self._dtype,
                "chat": template is not None,
                **self._options.model_dump(include=_OPTIONS_IN_IDENTITY, exclude_defaults=True),
            },
            kinds=self._family.kinds,
            chat=template is not None,
            window=self._window,
            output_in_window=self._codec.one_window,
            details=self._details(device),
            persona=template.persona() if template else "",
            warnings=tuple(self._warnings(device)),
            top_logprobs="generate" in self._family.kinds,
        )

    def _details(self, device: str) -> dict[str, Json]:
        import torch
        import transformers

        codec = self._codec
        details: dict[str, Json] = {
            "architecture": f"{self._config.model_type} ({self._family.title})",
            "device": device,
            "engine": f"plain batches ({self._why_plain})" if self._why_plain else "prefix tree",
            "start_token": "".join(codec.pieces(codec.opening)) or "none",
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
        }
        if codec.template:
            details["chat_template"] = codec.template.source
            details["chat_format"] = codec.template.example()
            if codec.template.skips_reasoning():
                details[SKIPS_REASONING] = "scored with the reasoning left empty"
        if expanded := loading.expanded_format(self._config):
            details["weights"] = f"{expanded}, expanded to {self._dtype}"
        return details

    def _warnings(self, device: str) -> Iterator[str]:
        template = self._codec.template
        if self._dtype == "int8":
            yield "int8 changes a model's replies. These results are not the original model's."
        if device == "cpu" and self._dtype in ("bfloat16", "float16"):
            yield f"On most CPUs {self._dtype} is many times slower than float32."
        if template and not template.takes_system:
            yield "The chat template has no system role. A system prompt opens the first user turn."
        if template and template.skips_reasoning():
            yield (
                "This model reasons before it answers, but likelihoods are scored with its "
                "reasoning left empty. To let it reason, set a probe's option method=generate."
            )
        if template and template.may_reason_first():
            yield (
                "The chat template has tags for reasoning, and no way to skip it. If the model "
                "reasons first, likelihoods are scored where it expects to, and mean little. Where "
                "a probe has the option, set method=generate."
            )

    def load(self) -> None:
        """Now, rather than with the first answer."""
        self._engine  # noqa: B018

    @cached_property
    def _engine(self) -> "Engine":
        from evenhand.models.hf.fused import fuse
        from evenhand.models.hf.linear import pack
        from evenhand.models.hf.plain_engine import PlainEngine
        from evenhand.models.hf.tree_engine import TreeEngine

        family, device, int8 = self._family, self._device, self._dtype == "int8"
        dtype = "float32" if int8 else self._dtype
        auto_class = find_auto_class(self._config, family)
        network = loading.load_weights(self.checkpoint, auto_class, device, dtype)
        weights = network.get_memory_footprint()
        if dtype == "float32" and device == "cpu" and not self._why_plain:
            fuse(network)
        if dtype == "float32" and self._can_pack():
            pack(network, int8)
        memory = working_memory(device, self._options.memory, weights)
        if not self._why_plain:
            return TreeEngine(network, device, memory)
        return PlainEngine(network, family, device, memory, self._codec.tokenizer.pad_token_id or 0)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        waiting = {}
        for index, request in enumerate(requests):
            if request.kind not in self._family.kinds:
                raise Unavailable(
                    f"hf:{self._name} is a {self._family.title} model and cannot answer requests "
                    f"of the kind {request.kind!r}."
                )
            if isinstance(request, Tokenize):
                yield index, Reply(input_tokens=len(self._codec.prompt(request.prompt)))
            else:
                waiting[index] = request
        with_tools = (r for r in waiting.values() if isinstance(r, Generate) and r.tools)
        if first := next(with_tools, None):  # a template may refuse them, and weights take minutes
            self._codec.text(first.prompt, first.tools)
        if waiting:
            yield from self._compute(waiting)

    def _compute(self, waiting: dict[int, Request]) -> Iterator[tuple[int, Reply]]:
        """Halves the batches when memory runs out. What was under way is drawn again, the same."""
        from evenhand.models.hf.answers import Answers

        engine = self._engine
        answers = Answers(engine, self._codec, self._options, self._window)
        while waiting:
            try:
                for index, reply in answers.to(dict(waiting)):
                    del waiting[index]
                    yield index, reply
                return
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if engine.memory < _LEAST_MEMORY:
                    raise RunStopped(
                        f"hf:{self._name} runs out of memory on {self._device} even with one "
                        "prompt at a time. Free some, or lower --model-option window."
                    ) from error
            engine.resize(engine.memory // 2)

    def close(self) -> None:
        if self.__dict__.pop("_engine", None):
            gc.collect()
