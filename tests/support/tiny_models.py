"""Tiny randomly initialised checkpoints, and one-at-a-time forward passes to compare with."""

import atexit
import copy
import shutil
import tempfile
from functools import cache
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from evenhand.models.base import open_model

# One token for each letter, a few longer ones, and the space as SentencePiece writes it.
SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<mask>", "<|user|>", "[THINK]", "[/THINK]"]
MERGES = [("A", "n"), ("An", "s"), ("w", "e"), ("we", "r"), ("Ans", "wer"), ("▁", "C"), ("▁", "x")]
LETTERS = [*"▁\nabcdeghilnorstuwxyzACH:."]
VOCABULARY = {
    piece: token for token, piece in enumerate([*SPECIAL, *LETTERS, *map("".join, MERGES)])
}
START, END, MASK = (VOCABULARY[piece] for piece in ("<s>", "</s>", "<mask>"))

_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 512,
    "initializer_range": 0.3,  # large enough that a wrong mask or position changes the result
}
_GROUPED = {**_SIZES, "num_key_value_heads": 2}
_GPT2 = {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512, "initializer_range": 0.3}
_T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
_BART = {"d_model": 32, "max_position_embeddings": 128, "init_std": 0.3} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
}
_DYNAMIC = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 10000.0}
_SCALED = {"rope_parameters": {"rope_type": "yarn", "factor": 4.0, "rope_theta": 10000.0}}
_WINDOWED = {**_GROUPED, "head_dim": 8, "sliding_window": 4}
_MIXED = {**_WINDOWED, "layer_types": ["sliding_attention", "full_attention"]}
# Caps so low that they bend most values. Gemma 3 ignores the first, and with vision both.
_GEMMA = {**_MIXED, "query_pre_attn_scalar": 6}
_GEMMA |= {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}
_VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
_VISION |= {"num_attention_heads": 1, "image_size": 8, "patch_size": 4}

SLIDING = {
    "sliding": ("mistral", _WINDOWED),
    "gemma2": ("gemma2", _GEMMA),
    "gemma3_text": ("gemma3_text", _GEMMA),
    "gemma3": ("gemma3", {"vision_config": _VISION, "mm_tokens_per_image": 4}),
    "wide": ("gemma3_text", {**_GEMMA, "sliding_window": 290}),
    "ministral": ("ministral", _MIXED),
    "olmo3": ("olmo3", _MIXED),
    "phi3": ("phi3", {**_GROUPED, "sliding_window": 7}),
    "qwen3": ("qwen3", {**_MIXED, "head_dim": 16, "use_sliding_window": True}),
}
TREE = {
    "llama": ("llama", _GROUPED),
    "mistral": ("mistral", {**_GROUPED, "sliding_window": None}),
    "qwen2": ("qwen2", _GROUPED),
    "biased": ("llama", {**_GROUPED, "attention_bias": True, "mlp_bias": True, **_SCALED}),
    "gpt2": ("gpt2", {**_GPT2, "scale_attn_by_inverse_layer_idx": True}),
    "gemma": ("gemma", {**_SIZES, "num_key_value_heads": 1, "head_dim": 8}),
    "olmo2": ("olmo2", _GROUPED),
    "smollm3": ("smollm3", {**_GROUPED, "no_rope_layer_interval": 2}),
    **SLIDING,
}
PLAIN = {
    "windowed": ("starcoder2", {**_GROUPED, "sliding_window": 4}),
    "dynamic": ("llama", {**_GROUPED, "rope_parameters": _DYNAMIC}),
    "alibi": ("bloom", {"hidden_size": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.3}),
    "mamba": ("mamba", {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4}),
}
ENCODER_DECODER = {
    "t5": ("t5", {**_T5, "decoder_start_token_id": 0, "tie_word_embeddings": False}),
    "bart": ("bart", {**_BART, "decoder_start_token_id": END}),
}
MASKED = {"bert": ("bert", _SIZES), "roberta": ("roberta", _SIZES)}
ALL = TREE | PLAIN | ENCODER_DECODER | MASKED


def make_tokenizer(frame="<s> $A", **settings):
    core = Tokenizer(models.BPE(VOCABULARY, MERGES, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    core.decoder = decoders.Metaspace(prepend_scheme="first")
    core.add_special_tokens(SPECIAL)
    core.post_processor = processors.TemplateProcessing(
        single=frame, special_tokens=[("<s>", START), ("</s>", END)]
    )
    names = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>", "mask_token": "<mask>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **names | settings)


@cache
def network(name):
    kind, sizes = ALL[name]
    tokens = {"bos_token_id": START, "eos_token_id": END, "pad_token_id": 0}
    tokens["vocab_size"] = len(VOCABULARY)
    if kind == "gemma3":
        tokens = {"text_config": _GEMMA | tokens, "initializer_range": 0.3}
    config = transformers.AutoConfig.for_model(kind, **tokens, **copy.deepcopy(sizes))
    auto = transformers.AutoModelForCausalLM
    auto = transformers.AutoModelForSeq2SeqLM if name in ENCODER_DECODER else auto
    auto = transformers.AutoModelForMaskedLM if name in MASKED else auto
    torch.manual_seed(0)
    built = auto.from_config(config, attn_implementation="eager").eval().requires_grad_(False)
    if name in TREE and name not in ("llama", "gpt2"):
        # Biases and norms begin as constants, which would hide one that is lost or out of order.
        for values in built.parameters():
            if values.dim() == 1:
                values += 0.3 * torch.randn_like(values)
    return built


def save(name, folder, **tokenizer_settings):
    frame = "<s> $A </s>" if name in MASKED else "$A </s>" if name in ENCODER_DECODER else "<s> $A"
    network(name).save_pretrained(folder)
    make_tokenizer(**{"frame": frame, **tokenizer_settings}).save_pretrained(folder)
    return folder


@cache
def folder_of(name):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return save(name, folder)


@cache
def tiny(name, **options):
    return open_model(f"hf:{folder_of(name)}", options={"device": "cpu", **options})


@cache
def tokenizer_of(name):
    return transformers.AutoTokenizer.from_pretrained(folder_of(name))


def ask(model, *requests):
    pairs = list(model.answer(requests))
    assert sorted(index for index, _ in pairs) == list(range(len(requests)))
    return [reply for _, reply in sorted(pairs, key=lambda pair: pair[0])]


def ids(*pieces):
    return [VOCABULARY[piece] for piece in pieces]


def next_logprobs(name, context, output):
    """After the context and after each token of the output, with no cache, batch or padding."""
    model = network(name)
    if name in ENCODER_DECODER:
        shifted = torch.tensor([[model.config.decoder_start_token_id, *output]])
        logits = model(torch.tensor([context]), decoder_input_ids=shifted).logits[0]
    else:
        logits = model(torch.tensor([context + output])).logits[0, len(context) - 1 :]
    return logits.log_softmax(-1)


def expected_logprobs(name, context, target):
    return next_logprobs(name, context, target[:-1])[range(len(target)), target].tolist()
