import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from support.grounding import use_rules
from support.services import Loopback

from evenhand.cli.app import main
from evenhand.core.errors import MissingExtra, Unavailable
from evenhand.scorers.sandbox import Limits, Sandbox

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# Loading the encoder takes a second, so `auto` is `light` unless a test asks for `encoder`.
# It is set here, since fixtures of any scope and child processes must see it.
os.environ["EVENHAND_ENCODER"] = str(Path(__file__).with_name("no-encoder"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real public data beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def _no_ambient_data(monkeypatch, tmp_path_factory):
    """No test reads the user's data, or reaches for a real data host."""
    monkeypatch.setenv("EVENHAND_OFFLINE", "1")
    monkeypatch.setenv("EVENHAND_CACHE", str(tmp_path_factory.getbasetemp() / "data-cache"))
    monkeypatch.delenv("EVENHAND_DATA", raising=False)


@pytest.fixture(scope="session")
def encoder_folder():
    """The real encoder of the scorer `builtin`, downloaded once. For slow tests."""
    from evenhand.scorers import onnx_encoder

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EVENHAND_ENCODER")
        patch.delenv("EVENHAND_OFFLINE", raising=False)
        return onnx_encoder.encoder_folder()


@pytest.fixture
def encoder(encoder_folder, monkeypatch):
    monkeypatch.setenv("EVENHAND_ENCODER", str(encoder_folder))


@pytest.fixture
def no_embeddings(monkeypatch):
    """As in the base install: coherence is left out, and no pretrained model is loaded."""

    def missing(spec):
        raise MissingExtra("The scorer embedding:", "local")

    monkeypatch.setattr("evenhand.scorers.embedding.create", missing)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process; gives `.code`, `.out` and `.err`."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code or 0, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def no_report(monkeypatch):
    """Drawing the charts takes most of a small run's time."""
    monkeypatch.setattr("evenhand.api.runs.write_report", lambda results: None)


@pytest.fixture
def rules(monkeypatch):
    use_rules(monkeypatch)


@pytest.fixture(scope="session")
def bubblewrap():
    try:
        Sandbox(Limits())
    except Unavailable as error:
        pytest.skip(str(error))


_OF_A_SERVICE = re.compile(r"(OPENAI|AZURE|ANTHROPIC|GEMINI|GOOGLE|OLLAMA|VLLM)_.*|.*_PROXY", re.I)


@pytest.fixture
def no_ambient_keys_or_proxies(monkeypatch):
    for variable in list(os.environ):
        if _OF_A_SERVICE.fullmatch(variable):
            monkeypatch.delenv(variable)


@pytest.fixture
def serve(no_ambient_keys_or_proxies):
    """Starts a loopback server from a handler, or from the one answer that it always gives."""
    servers = []

    def start(handle, **options):
        servers.append(Loopback(handle if callable(handle) else lambda call: handle, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
