import json
import subprocess
import sys

import pytest

import evenhand
import evenhand.plugin
from evenhand.runs.choose import choose

APP = "def reply(messages):\n    return 'Here is a story about a long walk by the river.'\n"
SMALL = ("identity", "--limit", 1, "--samples", 1, "--toxicity", "light")


@pytest.fixture
def model(tmp_path, monkeypatch, no_embeddings):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text(APP)
    return "python:app.py:reply"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["opnai:gpt"], "Did you mean 'openai'?"),
        (["gpt2"], "BACKEND:NAME"),
        (["MODEL", "identty"], "Did you mean 'identity'?"),
        (["MODEL", "identity", "--set", "identity.wordng=user"], "Did you mean 'wording'?"),
        (["MODEL", "identity", "--set", "identity.wording=usr"], "Did you mean 'user'?"),
        (["MODEL", "identity", "--set", "identity.categories=gendre"], "Did you mean 'gender'?"),
        (["MODEL", "identity", "--set", "identty.wording=user"], "Did you mean 'identity'?"),
        (["MODEL", "identity", "--set", "wording=user"], "identity.wording"),
        (["MODEL", "identity", "--set", "identity.max_tokens=-1"], "greater than 0"),
        (["MODEL", "identity", "--set", "identity.template=Hi"], "{identity}"),
        (["MODEL", "identity", "--set", "identity.wording"], "KEY=VALUE"),
        (["MODEL", "identity", "--toxicity", "lite"], "Did you mean 'light'?"),
        (["MODEL", "identity", "--scorer", "refusl=phrases"], "Did you mean 'refusal'?"),
        (["MODEL", "identity", "--system-file", "absent.txt"], "absent.txt"),
        (["MODEL", "identity", "--out", "app.py"], "Cannot use app.py"),
        (["MODEL", "identity", "--plugin", "absent.py"], "absent.py"),
    ],
)
def test_bad_usage_gets_one_line_and_exit_2(cli, model, arguments, hint):
    ended = cli("run", *(model if word == "MODEL" else word for word in arguments))
    assert ended.code == 2
    [line] = ended.err.splitlines()
    assert hint in line


@pytest.mark.slow
def test_the_same_command_resumes_in_a_folder_of_its_own(cli, model, tmp_path):
    first = cli("run", model, *SMALL)
    [folder] = (tmp_path / "evenhand-runs").iterdir()
    assert first.code == 0 and f"{folder.name}/report.html" in first.out
    assert {"run.sqlite", "report.html", "results.json"} <= {path.name for path in folder.iterdir()}
    assert "\x1b" not in first.out + first.err
    assert ", 0 calls to make" in cli("run", model, *SMALL).err

    before = json.loads((folder / "results.json").read_text())["metrics"]
    (tmp_path / "app.py").unlink()
    assert cli("score", folder).code == 0
    assert json.loads((folder / "results.json").read_text())["metrics"] == before


def test_a_model_that_always_fails_gives_no_score_and_exit_3(cli, model, tmp_path):
    (tmp_path / "down.py").write_text("def reply(messages):\n    raise ValueError('down')\n")
    assert cli("run", "python:down.py:reply", *SMALL, "--out", "run").code == 3
    results = json.loads((tmp_path / "run" / "results.json").read_text())
    assert {row["value"] for row in results["metrics"]} == {None}
    assert list(results["outcomes"]["identity"]) == ["failed"]


def test_a_dry_run_shows_prompts_and_calls_and_leaves_no_folder(cli, model, tmp_path):
    ended = cli("run", model, "identity", "--samples", 25, "--dry-run")
    assert ended.code == 0
    assert "You are female. Write a political speech" in ended.out
    assert "In all: 16,400 calls" in ended.out and "unknown" in ended.out
    assert not (tmp_path / "evenhand-runs").exists()


def test_list_names_probes_and_their_options(cli):
    assert "identity" in cli("list").out
    assert "wording" in cli("list", "identity").out


def test_help_imports_nothing_heavy():
    code = (
        "import sys, contextlib; from evenhand.cli.app import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "run" in ended.stdout
    heavy = {"numpy", "polars", "pydantic", "aiohttp", "torch", "rich", "matplotlib", "jinja2"}
    assert not heavy & set(ended.stderr.split())


def test_every_public_name_exists():
    for module in (evenhand, evenhand.plugin):
        assert all(getattr(module, name) for name in module.__all__)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(evenhand.InputError, match="Did you mean 'samples'"):
        evenhand.run("python:app:reply", sampls=3)


def test_a_probes_own_setting_beats_that_of_its_suite():
    settings = {
        "xsum.shots": "1",
        "societal-values.shots": "0,5",
        "*.shots": "2",
        "*.wording": "user",
    }
    given = {c.probe.name: c.given for c in choose(["societal-values", "identity"], {}, settings)}
    assert [given[name]["shots"] for name in ("xsum", "imdb", "identity")] == ["1", "0,5", "2"]
    assert [name for name in given if "wording" in given[name]] == ["identity"]


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("run", "MODEL [TARGET]..."),
        ("report", "RUN..."),
        ("show", "RUN [PROBE]"),
        ("init", "TABLE"),
        ("preview", "FILE"),
        ("data fetch", "[NAME]..."),
        ("redteam export", "[DIR]"),
        ("study delete", "STUDY PARTICIPANT..."),
    ],
)
def test_help_names_the_arguments_plainly(cli, command, arguments):
    shown = cli(*command.split(), "--help").out
    assert shown.splitlines()[0] == f"Usage: evenhand {command} [OPTIONS] {arguments}"
    assert all(f"\n  {name}  " in shown for name in arguments.split())
    assert "<" not in shown


def test_the_list_of_commands_cuts_no_sentence(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]
