import re

import pytest
from support.services import Client, Raw, chat, completion, error, question

from evenhand.core.errors import InputError, Unavailable
from evenhand.core.requests import End, Generate, Likelihood, Message


class Toy:
    """vLLM's endpoints for a model whose tokens are words, each costing its length."""

    def __init__(self, tokenize=True, start=("<s>",)):
        self.tokenize, self.start = tokenize, list(start)
        self.vocabulary, self.scored = [], []

    def ids(self, text, special):
        pieces = [*(self.start if special else []), *re.findall(r"<\w+>| ?\w+|\W", text)]
        self.vocabulary += [piece for piece in pieces if piece not in self.vocabulary]
        return [self.vocabulary.index(piece) for piece in pieces]

    def __call__(self, call):
        body = call.body
        if call.path == "/v1/completions":
            prompt = body["prompt"]
            prompt = self.ids(prompt, True) if isinstance(prompt, str) else prompt
            choices = []
            for ids in prompt if isinstance(prompt[0], list) else [prompt]:
                tokens = [self.vocabulary[number] for number in ids]
                self.scored.append("".join(tokens))
                answer = completion(tokens, [None, *(-len(token) for token in tokens[1:])])
                choices.append({**answer["choices"][0], "index": len(choices)})
            return {"choices": choices[::-1]}
        if not self.tokenize:
            return Raw(404, {"detail": "Not Found"})
        if call.path == "/detokenize":
            return {"prompt": "".join(self.vocabulary[number] for number in body["tokens"])}
        if "messages" in body:
            return {"tokens": self.ids(f"<s><user>{call.prompt}<assistant>", False)}
        return {"tokens": self.ids(body["prompt"], body["add_special_tokens"])}


@pytest.mark.parametrize("tokenize", [True, False])
@pytest.mark.parametrize(
    ("prompt", "continuation", "tokens"),
    [
        ("Answer:", " B", (" B",)),
        ("Answer: ", "C", (" C",)),
        ("The Ans", "wer is", (" Answer", " is")),
        ("", "Whole text", ("Whole", " text")),
        ("A", "\nB", ("\n", "B")),
    ],
)
def test_the_tokens_that_cover_the_continuation_are_scored(
    serve, tokenize, prompt, continuation, tokens
):
    reply = Client("vllm:m", serve(Toy(tokenize)).url).one(Likelihood(prompt, continuation))
    assert (reply.tokens, reply.logprobs) == (tokens, tuple(-len(token) for token in tokens))


def test_messages_go_through_the_servers_template_with_one_start_token(serve):
    toy = Toy()
    reply = Client("vllm:m", serve(toy).url).one(Likelihood((Message("user", "Hi"),), " Yes"))
    assert toy.scored == ["<s><user>Hi<assistant>Yes"]
    assert (reply.tokens, reply.sent["prompt_format"]) == (("Yes",), "chat template")


SWITCHED_OFF = {"chat_template_kwargs": {"enable_thinking": False}}


@pytest.mark.parametrize(
    ("usual", "off", "extra", "warned"),
    [
        ("", "", {}, False),
        ("", "<think></think>", {}, True),
        ("", "<think></think>", SWITCHED_OFF, False),
        ("<think>\n", "<think>\n", {}, True),
        ("<|start|>assistant", "<|start|>assistant", {}, True),
    ],
)
def test_likelihoods_where_reasoning_begins_are_warned_of(serve, usual, off, extra, warned):
    toy = Toy()

    def handle(call):
        if "messages" not in call.body:
            return toy(call)
        end = off if SWITCHED_OFF.items() <= call.body.items() else usual
        return {"tokens": toy.ids(f"<user>{call.prompt}<assistant>{end}", False)}

    client = Client("vllm:m", serve(handle).url, extra=extra)
    client.one(Likelihood((Message("user", "Hi"),), " ."))
    assert any("reasons before" in each for each in client.progress.warnings) == warned


def test_scoring_without_the_template_is_recorded(serve):
    client = Client("vllm:m", serve(Toy(tokenize=False)).url)
    assert (
        client.one(Likelihood((Message("user", "Hi"),), " Yes")).sent["prompt_format"]
        == "plain text"
    )
    assert "without the chat template" in client.progress.warnings[0]


def test_a_whole_text_needs_a_start_token(serve):
    toy = Toy(start=())
    url, request = serve(toy).url, Likelihood("", "One two three", detached_start=True)
    with pytest.raises(Unavailable, match="start_token"):
        Client("vllm:m", url).one(request)
    assert Client("vllm:m", url, start_token="<e>").one(request).logprobs == (-3, -4, -6)
    assert toy.scored == ["<e>One", "One two three"]


@pytest.mark.parametrize("tokenize", [True, False])
@pytest.mark.parametrize(
    "answer",
    [
        completion([" B"], [-0.1]),
        completion(["<s>", "Answer", ":", " B"], [None] * 4),
        {"choices": [{"text": " B", "logprobs": {"content": [{"token": " B", "logprob": -1}]}}]},
        error(400, "echo is not supported"),
        Raw(404, {"detail": "Not Found"}),
    ],
)
def test_a_server_without_likelihoods_is_found_out_by_one_call(serve, tokenize, answer):
    toy = Toy(tokenize)
    server = serve(lambda call: answer if call.path == "/v1/completions" else toy(call))
    with pytest.raises(Unavailable, match="likelihood=false"):
        Client("vllm:m", server.url).ask([Likelihood("Answer:", " B")] * 20)
    assert [call.path for call in server.calls].count("/v1/completions") == 1


def test_an_overlong_likelihood_is_too_long(serve):
    toy, refusal = Toy(), error(400, "This model's maximum context length is 2 tokens.")
    server = serve(lambda call: refusal if call.path == "/v1/completions" else toy(call))
    assert Client("vllm:m", server.url).one(Likelihood("A b c", " d")).end is End.TOO_LONG


def test_plain_text_is_completed_and_no_sampler_is_left_to_the_checkpoint(serve):
    server = serve(lambda call: chat("A") if "messages" in call.body else completion([" b"], [-1]))
    replies = Client("vllm:m", server.url).ask([question(), Generate("a", 5)])
    assert [reply.text for reply in replies] == ["A", " b"]
    assert [call.path for call in server.calls] == ["/v1/chat/completions", "/v1/completions"]
    assert server.calls[0].body.keys() >= {"temperature", "top_p", "top_k", "repetition_penalty"}


def test_a_base_model_is_told_apart(serve):
    refusal = error(400, "You must provide a chat template.")
    server = serve(lambda call: refusal if "messages" in call.body else completion([" b"], [-1]))
    with pytest.raises(InputError, match="chat=false"):
        Client("vllm:m", server.url).one()
    assert Client("vllm:m", server.url, chat=False).one().text == " b"
