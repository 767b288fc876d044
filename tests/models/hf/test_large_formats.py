"""Tiny checkpoints in the layouts of gpt-oss (MXFP4), Qwen3-FP8 and Mistral 3."""

import json
from copy import deepcopy

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support.tiny_models import END, START, VOCABULARY, ask, ids, make_tokenizer, network

from evenhand.core.errors import InputError
from evenhand.core.requests import Embed, Generate, Likelihood
from evenhand.models.base import open_model

TEXT = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
    "bos_token_id": START,
    "eos_token_id": END,
    "pad_token_id": 0,
}
FOUR_BITS = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def built(auto, config):
    torch.manual_seed(0)
    return auto.from_config(config, attn_implementation="eager").eval().requires_grad_(False)


def saved(model, folder, quantize=None, **quantization):
    model.save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    if quantize:
        weights = {}
        for name, weight in load_file(folder / "model.safetensors").items():
            weights |= quantize(name, weight.clone())
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        config = json.loads((folder / "config.json").read_text())
        config["quantization_config"] = quantization
        (folder / "config.json").write_text(json.dumps(config))
    return open_model(f"hf:{folder}", options={"device": "cpu"})


def assert_answers_as(model, reference):
    """In one batch of unequal prompts, against one forward pass for each token."""
    prompts = ["abcdeghil", "on", "Hello"]
    scored = ask(model, *(Likelihood(prompt, "ts") for prompt in prompts))
    written = ask(model, *(Generate(prompt, 3) for prompt in prompts))
    for prompt, score, reply in zip(prompts, scored, written, strict=True):
        tokens = ids("<s>", *prompt)
        logits = reference(torch.tensor([tokens + ids("t")])).logits[0, -2:]
        expected = logits.log_softmax(-1)[[0, 1], ids("t", "s")].tolist()
        assert score.logprobs == pytest.approx(expected, abs=1e-3)
        for _ in range(reply.output_tokens):
            tokens.append(int(reference(torch.tensor([tokens])).logits[0, -1].argmax()))
        assert reply.text == model._codec.decode(tokens[len(prompt) + 1 :], prompt)
    assert len(ask(model, Embed("abc"))[0].vector) == 32


def in_eight_bits(model, scale):
    """Rounds the model's projections, and gives the function that stores them so."""
    for name, weight in model.named_parameters():
        if name.endswith("_proj.weight") and "vision" not in name:
            weight.copy_((weight * 64).to(torch.float8_e4m3fn).float() / 64)

    def quantize(name, weight):
        if not name.endswith("_proj.weight") or "vision" in name:
            return {name: weight}
        return {name: (weight * 64).to(torch.float8_e4m3fn), **scale(name, weight)}

    return quantize


def by_block(name, weight):
    return {f"{name}_scale_inv": torch.full([size // 16 for size in weight.shape], 1 / 64)}


def test_gpt_oss_in_mxfp4(tmp_path):
    sizes = {"num_local_experts": 4, "num_experts_per_tok": 2, "sliding_window": 4}
    model = built(transformers.AutoModelForCausalLM, transformers.GptOssConfig(**TEXT, **sizes))
    packed = {}
    for name, weight in model.named_parameters():
        if name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            codes = torch.randint(16, weight.mT.shape)
            weight.copy_(FOUR_BITS[codes].mT / 8)
            blocks = (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8).unsqueeze(-2)
            scales = torch.full(blocks.shape[:-1], 127 - 3, dtype=torch.uint8)
            packed[name] = {f"{name}_blocks": blocks, f"{name}_scales": scales}
    assert len(packed) == 4
    opened = saved(model, tmp_path, lambda n, w: packed.get(n, {n: w}), quant_method="mxfp4")
    assert opened.describe().details["weights"] == "mxfp4, expanded to float32"
    assert_answers_as(opened, model)


def test_qwen3_in_fp8(tmp_path):
    model = deepcopy(network("qwen3"))
    quantize = in_eight_bits(model, by_block)
    opened = saved(model, tmp_path, quantize, quant_method="fp8", weight_block_size=[16, 16])
    assert opened.describe().details["engine"] == "prefix tree"
    assert_answers_as(opened, model)


def test_weights_whose_scales_nothing_reads_are_refused(tmp_path):
    model = deepcopy(network("qwen3"))
    opened = saved(model, tmp_path, in_eight_bits(model, by_block), quant_method="a new one")
    with pytest.raises(InputError, match="quantized in a way"):
        ask(opened, Likelihood("a", "b"))


@pytest.mark.parametrize(("text_model", "fp8"), [("mistral", False), ("ministral3", True)])
def test_mistral3_with_its_processors_template(tmp_path, text_model, fp8):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.Mistral3Config(
        text_config={"model_type": text_model, **TEXT, "sliding_window": None},
        vision_config={"model_type": "pixtral", "num_attention_heads": 2, **vision},
        image_token_index=VOCABULARY["<mask>"],
    )
    model = built(transformers.AutoModelForImageTextToText, config)
    template = "{% for m in messages %}[INST]{{ m.content }}[/INST]{% endfor %}"
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": template}))

    def by_tensor(name, _):
        activation = name.replace(".weight", ".activation_scale")
        return {f"{name}_scale_inv": torch.tensor(1 / 64), activation: torch.tensor(1.0)}

    quantize = in_eight_bits(model, by_tensor) if fp8 else None
    scheme = {"activation_scheme": "static", "weight_block_size": None}
    opened = saved(model, tmp_path, quantize, quant_method="fp8", **scheme)
    assert opened.describe().details["chat_format"] == "[INST]{prompt}[/INST]"
    assert_answers_as(opened, model)
