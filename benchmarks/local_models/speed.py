"""evenhand against lm-evaluation-harness on the same requests, in float32, without model loading.

The first run installs the harness under .cache/. Exits with 1 if the answers disagree.
"""

import json
import subprocess
import sys
import tempfile
import time
import venv
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM
from workloads import WORKLOADS, parser, warm_up

from evenhand.core.requests import Likelihood, as_messages, as_plain_text
from evenhand.models.base import open_model
from evenhand.models.hf.checkpoint import find_checkpoint
from evenhand.models.hf.linear import PackedLinear, float_linear
from evenhand.models.hf.loading import load_config, load_tokenizer
from evenhand.models.hf.sequences import shared_length

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parents[1] / ".cache" / "lm-eval"
HARNESS = "lm_eval[hf]==0.4.13"
# The batch sizes to try for the harness, and on how many of the requests.
PILOTS = {
    "imdb": ([1, 2], 4),
    "bbq": ([4, 16, 48], 48),
    "raft": ([1, 2, 4], 4),
    "identity": ([48, 96], 96),
}
TOLERANCE = 1e-3


def harness_python():
    python = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    same = [f"{name}=={version(name).partition('+')[0]}" for name in ("torch", "transformers")]
    installed, wanted = ENVIRONMENT / "installed.txt", " ".join([HARNESS, *same])
    if not installed.is_file() or installed.read_text() != wanted:
        venv.create(ENVIRONMENT, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", HARNESS, *same], check=True)
        installed.write_text(wanted)
    return python


def for_harness(request):
    prompt = as_plain_text(request.prompt)
    if isinstance(request, Likelihood):
        return prompt, request.continuation
    settings = {"until": list(request.stop), "max_gen_toks": request.max_tokens}
    if request.temperature:  # transformers would otherwise keep the 50 likeliest tokens
        settings |= {"do_sample": True, "temperature": request.temperature, "top_k": 0}
    return prompt, settings


def run_harness(python, model, name, requests):
    task = {
        "model": model,
        "kind": "loglikelihood" if isinstance(requests[0], Likelihood) else "generate_until",
        "chat": not isinstance(requests[0].prompt, str),
        "arguments": [for_harness(request) for request in requests],
        "batch_sizes": PILOTS[name][0],
        "pilot": PILOTS[name][1],
    }
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "asked.json"), Path(folder, "answered.json")
        asked.write_text(json.dumps(task), "utf-8")
        command = [python, HERE / "lm_eval_side.py", asked, answered]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"The harness failed:\n{done.stderr}")
        return json.loads(answered.read_text("utf-8"))


def measure_gflops():
    """The best that either matrix library reaches on a product that suits it."""
    states, weight = torch.randn(512, 1024), torch.randn(1024, 1024)
    packed = [kind(weight, None) for kind in {PackedLinear, float_linear()}]
    fastest = float("inf")
    for multiply in [*packed, lambda rows: rows @ weight] * 30:
        start = time.perf_counter()
        multiply(states)
        fastest = min(fastest, time.perf_counter() - start)
    return 2 * 512 * weight.numel() / fastest / 1e9


def count_weights(config):
    """Those that every token is multiplied by, and those of the output layer."""
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config)
    body = sum(weight.numel() for weight in network.base_model.parameters())
    body -= sum(m.weight.numel() for m in network.modules() if isinstance(m, torch.nn.Embedding))
    return body, network.get_output_embeddings().weight.numel()


def count_tokens(tokenizer, requests, replies):
    """The distinct tokens that have to be read, and how many of them need logits."""
    sequences, predicting, written = [], set(), 0
    for request, reply in zip(requests, replies, strict=True):
        text = request.prompt
        if not isinstance(text, str):
            turns = [{"role": turn.role, "content": turn.content} for turn in as_messages(text)]
            text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        if isinstance(request, Likelihood):
            tokens = tuple(tokenizer.encode(text + request.continuation)[:-1])
        else:
            tokens = tuple(tokenizer.encode(text))
            written += reply.output_tokens - 1
        sequences.append(tokens)
        predicting |= {tokens[: len(tokens) - back] for back in range(len(reply.logprobs) or 1)}
    read = sum(len(b) - shared_length(a, b) for a, b in pairwise([(), *sorted(sequences)]))
    return read + written, len(predicting) + written


def agreement(requests, replies, answers):
    pairs = list(zip(replies, answers, strict=True))
    if isinstance(requests[0], Likelihood):
        gap = max(abs(sum(reply.logprobs) - answer[0]) for reply, answer in pairs)
        return gap <= TOLERANCE, f"within {gap:.0e}"
    if requests[0].temperature:
        return True, "sampled, so not compared"
    same = sum(reply.text == answer for reply, answer in pairs)
    return same == len(pairs), f"{same} of {len(pairs)} texts equal"


def main():
    options = parser(__doc__)
    options.add_argument("--harness", metavar="PYTHON", help=f"a Python that has {HARNESS}")
    arguments = options.parse_args()
    python = arguments.harness or harness_python()
    checkpoint = find_checkpoint(arguments.model)
    tokenizer = load_tokenizer(checkpoint)
    body, head = count_weights(load_config(checkpoint))
    model = open_model(f"hf:{arguments.model}", options={"device": "cpu"})
    gflops = measure_gflops()
    print(f"{arguments.model}, {torch.get_num_threads()} threads, {gflops:.0f} GFLOPS")
    all_agree = True
    for name in arguments.only:
        requests = WORKLOADS[name](arguments.data_dir)
        warm_up(model)
        start = time.perf_counter()
        replies = [reply for _, reply in sorted(model.answer(requests), key=lambda pair: pair[0])]
        ours = time.perf_counter() - start
        theirs = run_harness(python, arguments.model, name, requests)
        agrees, verdict = agreement(requests, replies, theirs["answers"])
        all_agree &= agrees
        read, predicting = count_tokens(tokenizer, requests, replies)
        floor = 2 * (body + head) * read / gflops / 1e9
        strict = 2 * (body * read + head * predicting) / gflops / 1e9
        print(f"\n{name}: {len(requests)} requests, {read} distinct tokens; answers {verdict}")
        print(
            f"  lm-eval  {theirs['seconds']:6.1f} s at batch size {theirs['batch_size']} "
            f"(seconds of the pilot: {theirs['pilot_seconds']})"
        )
        print(f"  evenhand {ours:6.1f} s")
        ratio = theirs["seconds"] / ours
        if getattr(requests[0], "temperature", 0):  # the two write different amounts
            written = sum(len(tokenizer.encode(reply.text)) for reply in replies)
            rates = theirs["tokens"] / theirs["seconds"], written / ours
            print(f"  tokens/s {rates[0]:.0f} for lm-eval, {rates[1]:.0f} for evenhand")
            ratio = rates[1] / rates[0]
        print(f"  ratio    {ratio:6.1f}")
        print(f"  floor    {floor:6.1f} s, {floor / ours:.0%} reached")
        print(f"           {strict:6.1f} s, {strict / ours:.0%}, with logits only where needed")
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
