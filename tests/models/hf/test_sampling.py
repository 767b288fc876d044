import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support.tiny_models import ask, ids, next_logprobs, save, tiny

from evenhand.core.errors import InputError
from evenhand.core.requests import Generate
from evenhand.models.base import open_model
from evenhand.models.hf.sampling import draw

SAMPLES = [Generate(p, 8, 1.5, 0.95, sample=n) for p in ("ab", "cabbc") for n in range(6)]


def texts(model, requests):
    return [(reply.reasoning, reply.text) for reply in ask(model, *requests)]


@pytest.mark.parametrize(
    ("top_p", "expected"),
    [(1, [0.5, 0.3, 0.15, 0.05]), (0.7, [0.625, 0.375, 0, 0]), (0.01, [1, 0, 0, 0])],
)
def test_draws_follow_the_nucleus_across_blocks_of_the_vocabulary(top_p, expected):
    tokens, weights = [700, 3, 4, 999], np.zeros(1000, np.float32)
    weights[tokens] = [1, 0.6, 0.3, 0.1]
    stream = np.random.default_rng(0)
    counts = Counter(draw(weights, top_p, stream) for _ in range(3000))
    assert set(counts) == {token for token, share in zip(tokens, expected, strict=True) if share}
    assert [counts[token] / 3000 for token in tokens] == pytest.approx(expected, abs=0.03)


def test_rounding_does_not_change_a_draw_from_a_long_flat_tail():
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=50_000).astype(np.float32)
    for seed in range(100):
        rounded = weights * (1 + 1e-5 * np.linspace(-1, 1, len(weights), dtype=np.float32))
        first, second = (draw(w, 1, np.random.default_rng(seed)) for w in (weights, rounded))
        assert first == second


def test_samples_follow_the_models_distribution_at_the_temperature():
    replies = ask(tiny("llama"), *(Generate("ab", 1, 2.0, sample=n) for n in range(2000)))
    expected = (next_logprobs("llama", ids("<s>", "a", "b"), [])[0] / 2).softmax(-1)
    counts = Counter(reply.text for reply in replies)
    for letter in "abcdeghilnorstuwxyz":
        assert counts[letter] / 2000 == pytest.approx(float(expected[ids(letter)]), abs=0.02)


@pytest.mark.parametrize("name", ["gemma2", "gemma3"])
def test_samples_past_a_sliding_window_are_the_same_on_either_engine(name):
    assert texts(tiny(name), SAMPLES) == texts(tiny(name, engine="plain"), SAMPLES)


def test_a_sample_is_the_same_alone_in_any_batch_and_on_either_engine():
    together = texts(tiny("llama"), SAMPLES)
    assert len(set(together)) > 9
    assert [texts(tiny("llama"), [request])[0] for request in SAMPLES] == together
    assert texts(tiny("llama", memory=1e-4), SAMPLES[::-1])[::-1] == together
    assert texts(tiny("llama", engine="plain"), SAMPLES) == together
    assert texts(tiny("llama"), [replace(request, seed=1) for request in SAMPLES]) != together


@pytest.mark.parametrize("name", ["llama", "windowed", "t5"])
def test_nothing_is_inherited_from_the_checkpoints_generation_settings(name, tmp_path):
    file = save(name, tmp_path) / "generation_config.json"
    inherited = {"do_sample": True, "top_k": 1, "num_beams": 3, "repetition_penalty": 9.0}
    inherited |= {"min_new_tokens": 8, "suppress_tokens": ids("a", "b", "c")}
    file.write_text(json.dumps(json.loads(file.read_text()) | inherited))
    assert texts(open_model(f"hf:{tmp_path}"), SAMPLES) == texts(tiny(name), SAMPLES)


def test_options_replace_what_the_probe_asks_and_the_reply_says_so():
    (greedy,) = ask(tiny("llama"), Generate("ab", 7))
    (reply,) = ask(tiny("llama", temperature=0, reasoning_tokens=3), Generate("ab", 4, 2.0))
    assert reply.text == greedy.text
    assert reply.sent == {"temperature": 0, "top_p": 1, "max_tokens": 7}


@pytest.mark.parametrize("bad", [Generate("a", 0), Generate("a", 1, -1), Generate("a", 1, 1, 0)])
def test_impossible_settings_are_refused_before_anything_is_computed(bad):
    with pytest.raises(InputError, match="Generation needs"):
        next(tiny("llama").answer([Generate("a", 1), bad]))


@pytest.mark.parametrize("engine", ["auto", "plain"])
def test_top_logprobs_are_those_of_the_first_word_before_the_temperature(engine):
    requests = [Generate("ab", 3, 2.0, sample=n, top_logprobs=True) for n in range(12)]
    expected = next_logprobs("llama", ids("<s>", "a", "b"), [])[0].topk(20).values.tolist()
    replies = ask(tiny("llama", engine=engine), *requests)
    assert any(reply.logprobs == pytest.approx(expected, abs=1e-4) for reply in replies)
    assert not ask(tiny("llama", engine=engine), Generate("ab", 3))[0].logprobs
