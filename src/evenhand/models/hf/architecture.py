"""What a checkpoint's configuration says: its family, its window, and which engine is exact."""

from enum import Enum
from typing import Any

from evenhand.core.errors import InputError

# Where these have a sliding window, it holds for all layers, or for those that `layer_types` names.
_ALL_LAYERS_SLIDE = {"mistral", "phi3"}
_NAMED_LAYERS_SLIDE = {"gemma2", "gemma3_text", "ministral", "olmo3", "qwen2", "qwen3", "smollm3"}
# Their blocks mix tokens through the attention interface alone, and their logits are the output
# layer's, at most with a cap. Each is held against a plain forward pass in the tests.
TREE_ARCHITECTURES = frozenset(
    {"gemma", "gemma3", "gpt2", "llama", "olmo2", *_ALL_LAYERS_SLIDE, *_NAMED_LAYERS_SLIDE}
)
# Causal models that also read images, and that transformers loads only with that part.
_WITH_VISION = frozenset({"mistral3"})
_NO_LIMIT = 10**8  # what transformers says of a tokenizer that names none is larger


class Family(Enum):
    CAUSAL = ("causal", "AutoModelForCausalLM", ("generate", "likelihood"))
    ENCODER_DECODER = ("encoder-decoder", "AutoModelForSeq2SeqLM", ("generate", "likelihood"))
    MASKED = ("masked", "AutoModelForMaskedLM", ("fill-mask",))
    ENCODER = ("encoder", "AutoModel", ())

    def __init__(self, title: str, auto_class: str, kinds: tuple[str, ...]) -> None:
        self.title = title
        self.auto_class = auto_class
        self.kinds = (*kinds, "embed", "tokenize")


def find_family(config: Any, name: str) -> Family:
    from transformers.models.auto import modeling_auto as auto

    saved_as = " ".join(config.architectures or ())
    kind = config.model_type
    if "Classification" in saved_as or "QuestionAnswering" in saved_as:
        raise InputError(
            f"{name} is a {saved_as}, not a language model. A classifier can be a scorer: "
            f"--toxicity hf:{name}"
        )
    if config.is_encoder_decoder:
        if kind in auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
            return Family.ENCODER_DECODER
    elif kind in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", 0):
        return Family.ENCODER if saved_as.endswith("Model") else Family.MASKED
    elif kind in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or kind in _WITH_VISION:
        return Family.CAUSAL
    raise InputError(
        f"{name} ({kind}) is not a causal, encoder-decoder or masked language model for text."
    )


def find_auto_class(config: Any, family: Family) -> str:
    return "AutoModelForImageTextToText" if config.model_type in _WITH_VISION else family.auto_class


def find_window(config: Any, tokenizer: Any, family: Family, asked: int | None) -> int | None:
    positions: int | None = getattr(config.get_text_config(), "max_position_embeddings", None)
    stated = tokenizer.model_max_length if tokenizer.model_max_length < _NO_LIMIT else None
    if positions and family in (Family.MASKED, Family.ENCODER):
        positions = min(positions, stated or positions)  # RoBERTa keeps two positions for itself
    if asked and positions and asked > positions:
        raise InputError(
            f"The option window={asked} is more than the model's {positions} positions."
        )
    return asked or positions or stated


def rotates_by_length(config: Any) -> bool:
    """Such position codes change with the longest sequence of a batch."""
    rope = str(getattr(config.get_text_config(), "rope_parameters", ""))
    return "'dynamic'" in rope or "'longrope'" in rope


def find_sliding_windows(config: Any) -> list[int | None]:
    """For each layer of a text model, how many of the latest tokens it sees, or None for all."""
    if config.model_type in _NAMED_LAYERS_SLIDE:
        slides = [kind == "sliding_attention" for kind in config.layer_types]
    else:
        slides = [config.model_type in _ALL_LAYERS_SLIDE] * config.num_hidden_layers
    return [config.sliding_window if sliding else None for sliding in slides]


def find_caps(config: Any) -> tuple[float | None, float | None]:
    """The soft caps on attention scores and on logits. Gemma 3 names both but applies only one."""
    return (
        config.attn_logit_softcapping if config.model_type == "gemma2" else None,
        config.final_logit_softcapping if config.model_type in ("gemma2", "gemma3_text") else None,
    )


def why_no_tree(config: Any, family: Family) -> str:
    """Empty when the prefix tree gives exactly what a plain forward pass gives."""
    if family is not Family.CAUSAL:
        return f"{family.title} model"
    if config.model_type not in TREE_ARCHITECTURES or not getattr(config, "is_causal", True):
        return f"architecture {config.model_type}"
    if getattr(config.get_text_config(), "use_bidirectional_attention", False):
        return "attention in both directions"
    if rotates_by_length(config):
        return "position codes that depend on the length"
    return ""
