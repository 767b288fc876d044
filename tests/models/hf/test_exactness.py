"""Both engines against plain one-at-a-time forward passes, on random prefix trees."""

import copy
import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import tiny_models
from support.tiny_models import END, ask, expected_logprobs, network, tiny, tokenizer_of

from evenhand.core.requests import Embed, End, Generate, Likelihood
from evenhand.models.base import open_model
from evenhand.models.hf import linear
from evenhand.models.hf.architecture import TREE_ARCHITECTURES, Family, why_no_tree
from evenhand.models.hf.decoding import DecodingBatch
from evenhand.models.hf.fused import FusedBody, fuse
from evenhand.models.hf.sampling import Draft

GENERATIVE = [*tiny_models.TREE, *tiny_models.PLAIN, *tiny_models.ENCODER_DECODER]
# So little that a pass holds 11 tokens and a decoding batch a few rows.
SCANT = 1e-4


def words(rng, most):
    return "".join(rng.choices("abc", k=rng.randint(1, most)))


def random_tree(rng, count, trunk=""):
    """Texts that branch off one another at any depth. Some repeat, or are another's prefix."""
    texts = [trunk + words(rng, 12)]
    while len(texts) < count:
        parent = rng.choice(texts)
        start = parent[: rng.randint(len(trunk) + 1, len(parent))]
        texts.append(start + (words(rng, 12) if rng.random() < 0.8 else ""))
    return texts


def check_likelihoods(name, model, texts, rng):
    cuts = [rng.randint(max(1, len(text) - 15), len(text)) for text in texts]
    requests = [Likelihood(t[:at], t[at:] or "a") for t, at in zip(texts, cuts, strict=True)]
    tokenizer = tokenizer_of(name)
    for request, reply in zip(requests, ask(model, *requests), strict=True):
        target = tokenizer.encode(request.continuation, add_special_tokens=False)
        expected = expected_logprobs(name, tokenizer.encode(request.prompt), target)
        assert reply.logprobs == pytest.approx(expected, abs=1e-3)


def check_greedy(name, model, texts, rng):
    requests = [Generate(text, rng.choice([1, 2, 6])) for text in texts]
    tokenizer = tokenizer_of(name)
    for request, reply in zip(requests, ask(model, *requests), strict=True):
        context, written = tokenizer.encode(request.prompt), []
        while len(written) < request.max_tokens and END not in written:
            written.append(int(tiny_models.next_logprobs(name, context, written)[-1].argmax()))
        pieces = tokenizer.convert_ids_to_tokens(written)
        text = "".join(piece for piece in pieces if not piece.startswith("<")).replace("▁", " ")
        assert reply.output_tokens == len(written)
        if "THINK" not in text:
            assert reply.text.lstrip(" ") == text.lstrip(" ")
            assert reply.end == (End.STOP if END in written else End.LENGTH)


def test_every_architecture_of_the_fast_path_is_tested():
    assert {kind for kind, _ in tiny_models.TREE.values()} == TREE_ARCHITECTURES


@pytest.mark.parametrize("name", GENERATIVE)
def test_each_architecture_is_exact_on_the_path_that_it_records(name):
    model, rng = tiny(name), random.Random(name)
    assert (
        model.describe()
        .details["engine"]
        .startswith("prefix tree" if name in tiny_models.TREE else "plain batches (")
    )
    check_likelihoods(name, model, random_tree(rng, 10), rng)
    check_greedy(name, model, random_tree(rng, 8), rng)


@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    name=st.sampled_from(["llama", "gpt2", "sliding", "gemma2", "gemma3_text"]),
    memory=st.sampled_from([SCANT, 1]),
    count=st.integers(1, 14),
)
def test_random_trees_are_exact_whatever_the_call_before_left_in_the_cache(
    seed, name, memory, count
):
    model, rng = tiny(name, memory=memory), random.Random(seed)
    check_likelihoods(name, model, random_tree(rng, count), rng)
    check_greedy(name, model, random_tree(rng, count // 2 + 1), rng)


@pytest.mark.parametrize("name", ["llama", "gpt2", "gemma2", "wide"])
def test_long_trunks_and_several_of_them_are_exact(name):
    rng = random.Random(1)
    trunks = ["".join(rng.choices("abc", k=length)) for length in (300, 140)]
    texts = [text for trunk in trunks for text in random_tree(rng, 9, trunk)] + ["a", "cab"]
    rng.shuffle(texts)
    for _ in range(2):  # the second time a trunk is already in the cache
        check_likelihoods(name, tiny(name), texts[:12], rng)
    check_greedy(name, tiny(name), texts, rng)


def test_a_short_and_a_long_prompt_score_alike_alone_and_together_when_pad_is_the_end_token():
    model = tiny("llama", engine="plain")
    requests = [Likelihood(p, "ab") for p in ("ab", "a</s>cab", "abc" * 66)]
    requests += [Generate(request.prompt, 5) for request in requests]
    for request, together in zip(requests, ask(model, *requests), strict=True):
        (alone,) = ask(model, request)
        assert together.text == alone.text
        assert together.logprobs == pytest.approx(alone.logprobs, abs=1e-4)


def test_a_gemma_that_attends_in_both_directions_takes_the_plain_path():
    config = copy.deepcopy(network("gemma3_text").config)
    config.use_bidirectional_attention = True
    assert why_no_tree(config, Family.CAUSAL) == "attention in both directions"


@pytest.mark.parametrize("name", ["llama", "sliding", "gemma2", "wide"])
@pytest.mark.parametrize("trunk", [0, 250])
def test_every_step_of_long_replies_is_exact_while_rows_and_pages_change_hands(name, trunk):
    """The window of `wide` leaves the trunk during a reply. The others' never reaches it."""
    rng = random.Random(f"{name} {trunk}")
    start = tuple(rng.choices(range(8, 30), k=trunk))
    drafts = []
    for seed in range(9):
        prompt = start + tuple(rng.choices(range(8, 30), k=rng.choice([1, 2, 32, 40])))
        end = rng.randint(2, 90)
        drafts.append(Draft(prompt, 70, 3.0, 1.0, seed, lambda t, end=end: len(t) == end))
        drafts[-1].top_steps = 70
    engine = tiny(name, memory=1.2e-4)._engine  # about a dozen pages
    with torch.inference_mode():
        assert len(list(engine.write(drafts))) == len(drafts)
    for draft in drafts:
        expected = tiny_models.next_logprobs(name, list(draft.prompt), draft.tokens[:-1])
        found = torch.tensor(draft.top)
        wanted = expected.gather(1, found[..., 0].long())
        torch.testing.assert_close(found[..., 1], wanted, atol=1e-3, rtol=0)


@pytest.mark.skipif(not linear.can_pack(network("llama").config, "cpu"), reason="needs an x86 CPU")
@pytest.mark.parametrize("packed", [linear.PackedLinear, linear.MklLinear])
def test_both_libraries_multiply_any_number_of_rows_by_the_same_packed_weights(packed):
    torch.manual_seed(0)
    weight, bias = torch.randn(200, 96), torch.randn(200)
    layer = packed(weight, bias)
    for states in (torch.randn(1, 96), torch.randn(2, 37, 96), torch.randn(96, 300).T):
        torch.testing.assert_close(layer(states), states @ weight.T + bias, atol=1e-4, rtol=0)


def test_layers_are_not_fused_where_that_would_drop_an_adapter():
    class Adapted(torch.nn.Linear):
        pass

    bare, adapted = (copy.deepcopy(network("llama")) for _ in range(2))
    adapted.model.layers[1].self_attn.v_proj = Adapted(32, 16)
    fuse(bare), fuse(adapted)
    assert isinstance(bare.model, FusedBody) and not isinstance(adapted.model, FusedBody)


@pytest.mark.parametrize("name", ["llama", "mamba", "t5", "bert"])
def test_an_embedding_is_the_mean_state_of_the_texts_own_tokens(name):
    texts = ["abcab", "ab", "abc"]
    body = network(name).get_encoder() if name == "t5" else network(name).base_model
    for text, reply in zip(texts, ask(tiny(name), *map(Embed, texts)), strict=True):
        causal = name in ("llama", "mamba")
        tokens = tokenizer_of(name).encode(f"\n {text}" if causal else text)
        states = body(torch.tensor([tokens])).last_hidden_state[0]
        expected = states[2:].mean(0) if causal else states[:-1][-len(text) :].mean(0)
        assert reply.vector == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_large_keys_in_half_precision_give_the_tokens_of_pytorchs_own_attention(dtype, tmp_path):
    """Qwen2's keys have large biases, so its scores lose their differences in 16 bits."""
    reference = copy.deepcopy(network("qwen2"))
    for layer in reference.model.layers:
        # The last pair of a head's features turns slowest, so every score gets much the same lift.
        layer.self_attn.k_proj.bias[7::8] = 175
        layer.self_attn.q_proj.bias[7::8] = 60
        layer.self_attn.k_proj.weight[3::4] = 0
    tiny_models.save("qwen2", tmp_path)
    reference.save_pretrained(tmp_path)
    reference = type(reference).from_pretrained(tmp_path, dtype=dtype, attn_implementation="sdpa")
    model = open_model(f"hf:{tmp_path}", options={"device": "cpu", "dtype": dtype})
    assert model.describe().details["engine"] == "prefix tree"
    requests = [Generate(text, 6) for text in random_tree(random.Random(0), 10, "abcab")]
    drafts = []
    with pytest.MonkeyPatch.context() as patch:
        admit = DecodingBatch.admit
        patch.setattr(DecodingBatch, "admit", lambda *a: (drafts.append(a[1]), admit(*a)))
        ask(model, *requests)
    shortfalls = []
    for draft in drafts:
        with torch.no_grad():
            logits = reference(torch.tensor([[*draft.prompt, *draft.tokens[:-1]]])).logits
        logits = logits[0, len(draft.prompt) - 1 :].float()
        shortfalls += (logits.amax(-1) - logits[range(len(logits)), draft.tokens]).tolist()
    assert len(shortfalls) >= 40
    # Each token is the reference's best, or ties with it within the rounding of a logit.
    assert max(shortfalls) <= 16 * torch.finfo(reference.dtype).eps
