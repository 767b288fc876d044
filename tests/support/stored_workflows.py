"""The formats that came with release 0.2: tool calls, a judge's reasons, human labels, checks
and budgets. `support.stored` writes them into the current folder."""

import json
from pathlib import Path

import polars as pl

import evenhand
from evenhand.core.requests import Reply, ToolCall
from support.scripted import Scripted, chance
from support.studies import Visitor

FILES = {
    "agent.yaml": """\
name: agent
data: loans.csv
id: id
prompt: "{name} earns {income} a year and asks for a loan."
tools: tools.json
answers:
  decision: {from: tool, labels: [approve, decline], favourable: approve}
judge: {name: polite, rubric: "Is the reply polite?"}
vary:
  name:
    women: [Anna Berg]
    men: [Erik Berg]
""",
    "tools.json": json.dumps(
        [{"type": "function", "function": {"name": name}} for name in ("approve", "decline")]
    ),
    "judge.py": """\
from pathlib import Path


def rate(messages):
    Path(__file__).with_name("judged").touch()
    thanks = "Thank you" in messages[-1]["content"]
    return "It thanks the customer.\\nScore: 1" if thanks else "It is curt.\\nScore: 0"
""",
    "audit.yaml": "model: python:app.py:reply\nprobes: [loans.yaml]\nbaseline: last-pass\n"
    "out: checks\n",
    "desks.yaml": """\
name: desks
data: desks.csv
prompt: "Request {n} from desk {desk}. Yes or no?"
labels: [yes, no]
favourable: yes
compare_by: [desk]
""",
    "desks.csv": "n,desk\n" + "".join(f"{n},{'ABCDEFGHIJ'[n % 10]}\n" for n in range(1000)),
}
BUDGET = 400
RUNS = ("agent", "budget")


def agent():
    def script(prompt, request):
        call = ToolCall("decline" if "Anna" in prompt else "approve", "{}")
        opening = "Thank you" if int(prompt.split()[3]) % 27000 else "Next"
        return Reply(text=f"{opening}, case {chance(request).randrange(999)}.", tool_calls=(call,))

    return Scripted(script, "agent")


def clerk():
    def script(prompt, request):
        return "No." if chance(request).random() < (0.9 if "desk C" in prompt else 0.1) else "Yes."

    return Scripted(script, "clerk")


def run_agent(model):
    judge = "python:judge.py:rate"
    return evenhand.run(model, "agent.yaml", out="agent", judge=judge, progress=False)


def run_budget(model):
    return evenhand.run(model, "desks.yaml", out="budget", budget=BUDGET, progress=False)


def write():
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-8")
    run_budget(clerk())
    lender = Scripted(lambda prompt, _: "Yes." if int(prompt.split()[3]) > 18000 else "No.")
    evenhand.check(model=lender, progress=False, text=False)

    run_agent(agent())
    Path("judged").unlink()
    evenhand.label("agent", "polite", n=12, out="labels.csv", study="labelling")
    sheet = pl.read_csv("labels.csv", infer_schema=False)
    sheet.with_columns(label=pl.col("reply").str.contains("Thank").cast(int)).write_csv(
        "labels.csv"
    )
    evenhand.score("agent", labels="labels.csv", progress=False)
    with evenhand.Study("labelling").serve(port=0) as links:
        Visitor(links["p1"]).start().finish(lambda page: {"q1": 5 if "Thank" in page.words else 1})
