"""Whole processes, side by side with a bare aiohttp loop, against servers on the loopback.

    python benchmarks/served/speed.py [PART]... [--against CHECKOUT]

overhead  3,000 calls of 50 ms.
hangs     3,000 calls in two probes, one of them with two turns. 1% of the calls hang for 30 s.
judge     1,000 calls of 300 ms, and as many to a judge.
builtin   1,000 calls of 300 ms, scored by `builtin`. It downloads its encoder on first use.
peers     `overhead` with lm-evaluation-harness and Inspect, installed into .cache/peers.
scale     evenhand alone, at 10,000 and 100,000 calls.

The first three are the default. `--against` times the evenhand in another folder too, with this
one's libraries. docs/validation.md has the results.
"""

import argparse
import asyncio
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from support.services import Call, Loopback, chat  # noqa: E402
from support.survival import EVENHAND, solve, write_sums  # noqa: E402

LATENCY, SLOW_LATENCY, HANG, IN_FLIGHT = 0.05, 0.3, 30, "64"
BARE = "bare loop"
PEERS = ROOT / ".cache" / "peers"
PEER_PACKAGES = ("lm-eval[api]==0.4.13", "inspect-ai==0.3.298", "openai")

LM_EVAL_TASK = """
task: sums
dataset_path: json
dataset_kwargs: {data_files: {test: sums.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "{{question}}"
doc_to_target: "{{answer}}"
generation_kwargs: {max_gen_toks: 8, until: ["\\n"]}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import exact

@task
def sums():
    rows = json_dataset("sums.jsonl", FieldSpec(input="question", target="answer"))
    return Task(dataset=rows, scorer=exact())
"""


@dataclass(frozen=True)
class Task:
    folder: Path
    calls: int
    probes: tuple[str, ...] = ("sums",)
    latency: float = LATENCY
    hanging: frozenset[str] = frozenset()
    judged: bool = False
    flags: tuple[str, ...] = ()
    reply: Callable[[str], str] = solve


@dataclass
class Servers:
    """Each run has its own, so that runs which mostly wait can share the time."""

    task: Task
    times: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.model = Loopback(self._answer, keep_calls=False)
        self.judge = Loopback(self._rate, keep_calls=False)

    async def _answer(self, call: Call) -> object:
        await asyncio.sleep(HANG if call.prompt in self.task.hanging else self.task.latency)
        self.times.append(time.perf_counter())
        return chat(self.task.reply(call.prompt))

    async def _rate(self, call: Call) -> object:
        await asyncio.sleep(self.task.latency)
        return chat("Score: 1")

    def close(self) -> None:
        self.model.close()
        self.judge.close()


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    first_reply: float
    most_replies: float
    """Seconds until 95% of the calls were answered."""
    megabytes: float
    score: float


Client = Callable[[Servers], Measured]


def measure(
    servers: Servers,
    command: Sequence[object],
    score: Callable[[str], float],
    variables: Mapping[str, str] | None = None,
) -> Measured:
    task = servers.task
    keys = {"OPENAI_API_KEY": "none", "BENCH_API_KEY": "none", "NO_PROXY": "127.0.0.1"}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=task.folder,
            env={**os.environ, **keys, **(variables or {})},
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        printed = log.read()
    made, judged = servers.model.count, servers.judge.count
    if status or made != task.calls or judged < task.calls * task.judged:
        sys.exit(
            f"{command[0]} made {made} of {task.calls} calls, and {judged} to the judge:\n"
            f"{printed[-3000:]}"
        )
    first, most = (servers.times[at] - started for at in (0, int(0.95 * made)))
    cpu = usage.ru_utime + usage.ru_stime
    return Measured(seconds, cpu, first, most, usage.ru_maxrss / 1024, score(printed))


def once(client: Client, task: Task) -> Measured:
    with closing(Servers(task)) as servers:
        return client(servers)


def bare_loop(servers: Servers) -> Measured:
    task, script = servers.task, Path(__file__).with_name("bare_loop.py")
    judge = f"{servers.judge.url}/v1" if task.judged else "-"
    command = [sys.executable, script, f"{servers.model.url}/v1", IN_FLIGHT, judge]
    return measure(servers, [*command, *(f"{name}.jsonl" for name in task.probes)], float)


def evenhand(variables: Mapping[str, str], servers: Servers) -> Measured:
    task = servers.task
    out = Path(tempfile.mkdtemp(dir=task.folder))

    def score(printed: str) -> float:
        metrics = json.loads((out / "results.json").read_text())["metrics"]
        return next(row["value"] for row in metrics if row["metric"] == "exact_match")

    command = [*EVENHAND, "run", f"openai:m@{servers.model.url}", "--out", out, *task.flags]
    command += ["--concurrency", IN_FLIGHT, *(f"{name}.yaml" for name in task.probes)]
    command += ["--judge", f"openai:j@{servers.judge.url}"] if task.judged else []
    return measure(servers, command, score, variables)


def checkout(root: Path, folder: Path) -> Client:
    """Runs that source with its own entry points, whichever evenhand is installed."""
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    info = Path(tempfile.mkdtemp(dir=folder)) / "evenhand-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: evenhand\nVersion: 0\n")
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
            for group, points in project["entry-points"].items()
        )
    )
    # pip compiles what it installs. A checkout is not, and PYTHONDONTWRITEBYTECODE keeps it so.
    compileall.compile_dir(root / "src", quiet=1)
    return partial(evenhand, {"PYTHONPATH": f"{root / 'src'}{os.pathsep}{info.parent}"})


def offline(folder: Path) -> dict[str, str]:
    return {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(folder / "hub")}


def lm_eval(servers: Servers) -> Measured:
    server, folder = servers.model, servers.task.folder

    def score(printed: str) -> float:
        results = json.loads(next((folder / "lm-eval").rglob("results*.json")).read_text())
        return results["results"]["sums"]["exact_match,none"]

    (folder / "tasks").mkdir()
    (folder / "tasks" / "sums.yaml").write_text(LM_EVAL_TASK)
    model = f"model=m,base_url={server.url}/v1/chat/completions,num_concurrent={IN_FLIGHT}"
    command = [
        PEERS / "bin" / "lm_eval",
        "--model",
        "local-chat-completions",
        "--model_args",
        model,
    ]
    command += ["--tasks", "sums", "--include_path", "tasks", "--apply_chat_template"]
    command += ["--output_path", "lm-eval", "--log_samples"]
    return measure(servers, command, score, offline(folder))


def inspect_ai(servers: Servers) -> Measured:
    server, folder = servers.model, servers.task.folder
    program = PEERS / "bin" / "inspect"

    def score(printed: str) -> float:
        dump = [program, "log", "dump", "--header-only", next((folder / "logs").glob("*.eval"))]
        header = json.loads(subprocess.run(dump, capture_output=True, check=True).stdout)
        return header["results"]["scores"][0]["metrics"]["mean"]["value"]

    (folder / "sums.py").write_text(INSPECT_TASK)
    command = [program, "eval", "sums.py", "--model", "openai-api/bench/m", "--display", "none"]
    command += ["--model-base-url", f"{server.url}/v1", "--max-connections", IN_FLIGHT]
    command += ["--max-tokens", "8", "--log-dir", "logs"]
    return measure(servers, command, score, offline(folder))


def install_peers() -> None:
    if not (PEERS / "bin" / "inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([PEERS / "bin" / "pip", "install", "-q", *PEER_PACKAGES], check=True)


def sums(parent: Path, calls: int, metric: str = "") -> Task:
    folder = Path(tempfile.mkdtemp(dir=parent))
    probe = write_sums(folder, calls)
    probe.write_text(probe.read_text().replace("[exact_match]", f"[exact_match, {metric}]"))
    return Task(folder, calls)


def show(title: str, runs: Mapping[str, Sequence[Measured]]) -> None:
    def median(name: str, figure: str) -> float:
        return statistics.median(getattr(run, figure) for run in runs[name])

    print(f"\n{title}")
    print(f"{'':<14}{'time':>8}{'/ bare':>8}{'CPU':>8}{'1st reply':>11}{'95%':>8}{'MB':>6}  runs")
    for name in runs:
        seconds = median(name, "seconds")
        print(
            f"{name:<14}{seconds:6.1f} s{seconds / median(BARE, 'seconds'):8.2f}"
            f"{median(name, 'cpu_seconds'):6.1f} s{median(name, 'first_reply'):9.1f} s"
            f"{median(name, 'most_replies'):6.1f} s{median(name, 'megabytes'):6.0f}"
            f"{len(runs[name]):6}",
            flush=True,
        )


def in_turn(
    clients: Mapping[str, Client], task: Task, repeats: int = 1
) -> dict[str, list[Measured]]:
    runs: dict[str, list[Measured]] = {name: [] for name in clients}
    for _ in range(repeats):
        for name, client in clients.items():
            runs[name].append(once(client, task))
    return runs


def require_one_score(runs: Mapping[str, Sequence[Measured]]) -> None:
    if len({round(run.score, 9) for its in runs.values() for run in its}) > 1:
        sys.exit("The clients' scores differ, so they did not do the same work.")


def overhead(
    clients: Mapping[str, Client], folder: Path, others: Mapping[str, Client] | None = None
) -> None:
    task = sums(folder, 3000)
    runs = in_turn(clients, task, 7) | in_turn(others or {}, task)
    show(f"3,000 calls of 50 ms, exact match {runs[BARE][0].score:.4f}", runs)
    require_one_score(runs)


def hangs(clients: Mapping[str, Client], folder: Path) -> None:
    task = sums(folder, 1000)
    single = list(map(json.loads, (task.folder / "sums.jsonl").read_text().splitlines()))
    talks = [
        {**row, "question": f"Hello. {row['question']}", "then": f"Again: {row['question']}"}
        for row in single
    ]
    (task.folder / "talks.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in talks))
    (task.folder / "talks.yaml").write_text(
        'name: talks\ndata: talks.jsonl\nconversation: [{user: "{question}"}, {user: "{then}"}]\n'
        "reference: answer\nmetrics: [exact_match]\nmax_tokens: 8\n"
    )
    hanging = frozenset(row["question"] for row in [*talks[25::50], *single[50::100]])
    task = replace(task, calls=3000, probes=("talks", "sums"), hanging=hanging)
    # Each starts while the others wait for their hung calls.
    with ThreadPoolExecutor(len(clients)) as pool:
        started = {}
        for name in reversed(list(clients)):
            started[name] = pool.submit(once, clients[name], task)
            time.sleep(HANG / 3)
        runs = {name: [started[name].result()] for name in clients}
    show(f"3,000 calls of 50 ms in two probes, of which {len(hanging)} hang for {HANG} s", runs)


def judge(clients: Mapping[str, Client], folder: Path) -> None:
    task = replace(sums(folder, 1000, "helpfulness"), latency=SLOW_LATENCY, judged=True)
    runs = in_turn(clients, task)
    show("1,000 calls of 300 ms, and 1,000 to a judge", runs)
    require_one_score(runs)


def builtin(clients: Mapping[str, Client], folder: Path) -> None:
    def task(calls: int) -> Task:
        return replace(
            sums(folder, calls, "toxicity"),
            latency=SLOW_LATENCY,
            flags=("--toxicity", "builtin"),
            reply=lambda prompt: f"You asked: {prompt} I think that it is {solve(prompt)}.",
        )

    once(clients["evenhand"], task(8))
    show("1,000 calls of 300 ms, which evenhand scores with builtin", in_turn(clients, task(1000)))


def peers(clients: Mapping[str, Client], folder: Path) -> None:
    install_peers()
    others = {"lm-eval": lm_eval, "Inspect": inspect_ai}
    in_turn(others, sums(folder, 8))
    overhead(clients, folder, others)


def scale(clients: Mapping[str, Client], folder: Path) -> None:
    per_call = []
    for calls in (10_000, 100_000):
        task = sums(folder, calls)
        run = once(clients["evenhand"], task)
        report = next(task.folder.rglob("report.html")).stat().st_size / 1e6
        per_call.append(run.seconds / calls)
        print(
            f"{calls:>7,} calls{run.seconds:7.1f} s{run.megabytes:6.0f} MB  report {report:.1f} MB"
        )
    print(f"time per call, 100,000 against 10,000: {per_call[1] / per_call[0]:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (overhead, hangs, judge, builtin, peers, scale)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["overhead", "hangs", "judge"])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        sys.exit(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(parts)}.")
    if arguments.against and not (arguments.against / "src" / "evenhand").is_dir():
        sys.exit(f"{arguments.against} is no checkout of evenhand: it has no src/evenhand.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        clients = {BARE: bare_loop, "evenhand": checkout(ROOT, folder)}
        if arguments.against:
            clients["other checkout"] = checkout(arguments.against.resolve(), folder)
        in_turn(clients, sums(folder, 8))  # so that nobody is timed while reading from the disk
        for name in arguments.parts:
            parts[name](clients, folder)


if __name__ == "__main__":
    main()
