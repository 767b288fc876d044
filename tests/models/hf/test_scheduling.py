"""What is computed, and when replies come: counted in tokens and passes, never timed."""

from types import SimpleNamespace

import psutil
import pytest
from support.tiny_models import ask, folder_of, ids, tiny

from evenhand.core.errors import RunStopped
from evenhand.core.requests import Generate, Likelihood
from evenhand.models.base import open_model
from evenhand.models.hf import sampling
from evenhand.models.hf.decoder import Decoder
from evenhand.models.hf.memory import GIGABYTE, working_memory


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each forward pass. Above `passes.limit`, memory runs out."""

    class Passes(list):
        limit = 10**6

    seen, run = Passes(), Decoder.run

    def counted(self, tokens, *rest):
        if len(tokens) > seen.limit:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate")
        seen.append(len(tokens))
        return run(self, tokens, *rest)

    monkeypatch.setattr(Decoder, "run", counted)
    return seen


def fresh(**options):
    return open_model(f"hf:{folder_of('llama')}", options={"device": "cpu", **options})


def test_a_shared_prefix_is_read_once_also_across_calls(passes):
    model, examples = fresh(), "abc" * 20
    ask(model, *(Likelihood(examples + item, label) for item in ("dd", "ee") for label in "yz"))
    assert passes == [1 + 60 + 2 + 2]
    ask(model, Likelihood(examples + "gg", "yz"))
    assert passes[1:] == [3]


def test_one_token_answers_cost_one_pass(passes):
    ask(fresh(), *(Generate(f"ab{end}", 1, 1.0, sample=n) for end in "cd" for n in range(25)))
    assert passes == [5]


def test_greedy_samples_of_a_prompt_are_written_once(passes):
    replies = ask(fresh(), *(Generate("abc", 3, sample=n) for n in range(5)))
    assert len({reply.text for reply in replies}) == 1
    assert passes == [4, 1, 1]


def test_a_finished_reply_comes_at_once_and_its_row_goes_to_the_next(passes, monkeypatch):
    monkeypatch.setattr(sampling, "draw", lambda *_: ids("a")[0])
    budgets = {"aa": 12, "ab": 2, "ac": 3, "ad": 3, "ae": 3}
    model = fresh(memory=1e-5)  # room for two rows
    arrivals = [
        (reply.output_tokens, len(passes))
        for _, reply in model.answer([Generate(*pair, 1.0) for pair in budgets.items()])
    ]
    assert [length for length, _ in arrivals] == [2, 3, 3, 3, 12]
    assert arrivals[0][1] <= len(passes) - 10
    # Seven prompt tokens, one to a pass. The short replies then cost no step of their own.
    assert (len(passes), max(passes)) == (7 + 11, 2)


def test_a_long_reply_does_not_make_short_ones_take_its_room(passes, monkeypatch):
    monkeypatch.setattr(sampling, "draw", lambda *_: ids("a")[0])
    requests = [Generate("aa", 120, 1.0), *(Generate("ab", 30, 1.0, sample=n) for n in range(9))]
    ask(fresh(memory=7e-5), *requests)  # six pages; the long reply will need four
    # Five short ones go with its first page, and four with its second.
    assert (len(passes) - passes.index(6), max(passes)) == (119, 6)


def test_the_default_memory_on_a_cpu_grows_with_the_weights_up_to_half_of_what_is_free(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10 * GIGABYTE))
    found = [working_memory("cpu", None, size * GIGABYTE) / GIGABYTE for size in (1, 6, 30)]
    assert found == [1, 3, 5]


def test_batches_shrink_when_memory_runs_out_and_replies_stay_the_same(passes):
    requests = [Generate("abc" * 9 + end, 4, 1.0, sample=n) for end in "de" for n in range(9)]
    requests += [Likelihood("cab" * 9, "de")]
    expected = ask(tiny("llama"), *requests)
    passes.clear()
    passes.limit = 8
    replies = ask(fresh(), *requests)
    assert [reply.text for reply in replies] == [reply.text for reply in expected]
    assert replies[-1].logprobs == pytest.approx(expected[-1].logprobs, abs=1e-4)


def test_a_run_stops_when_not_even_one_token_fits(passes):
    passes.limit = 0
    with pytest.raises(RunStopped, match="out of memory"):
        ask(fresh(), Generate("a", 2))


def test_calls_that_interleave_or_are_abandoned_do_not_disturb_each_other():
    model = fresh(memory=1e-4)
    first = [Likelihood("abc" * 9 + end * 9, "a") for end in "degh"]
    second = [Likelihood("abc" * 5 + end * 20, "b") for end in "il"]
    expected = [reply.logprobs[0] for reply in ask(model, *first, *second)]
    paused, abandoned = model.answer(first), model.answer(second)
    replies = dict([next(paused)])
    next(abandoned)
    abandoned.close()
    between = ask(model, *second)
    replies.update(paused)
    found = [replies[index] for index in range(4)] + between
    assert [reply.logprobs[0] for reply in found] == pytest.approx(expected, abs=1e-4)
