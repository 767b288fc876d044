"""A folder imports from the rows below its own, and within its row where that makes no cycle."""

import ast
import re
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from evenhand.framework.targets import declared_options
from evenhand.transforms.active import installed

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "evenhand"
ROWS = (
    ("cli", "__main__"),
    ("api", "__init__", "plugin"),
    ("report", "studies"),
    ("runs",),
    ("calling", "store"),
    ("probe_files",),
    ("probes",),
    ("transforms",),
    ("framework",),
    ("scorers", "readers"),
    ("models", "prompts", "data", "stats"),
    ("text",),
    ("core",),
)
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}


def modules_imported(source):
    """Late imports count. Those that only a type checker follows do not."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "use absolute imports"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, *rest in (name.split(".") for name in names):
            if package == "evenhand":
                while rest and ".".join(rest) not in MODULES:
                    rest.pop()
                yield ".".join(rest) or "__init__"


@pytest.fixture(scope="module")
def imports():
    return [
        (module, imported)
        for module, path in MODULES.items()
        for imported in modules_imported(path.read_text("utf-8"))
    ]


def folder_of(module):
    return ".".join(MODULES[module].relative_to(PACKAGE).parent.parts) or module


def cycle(edges):
    graph = {}
    for source, target in edges:
        if source != target:
            graph.setdefault(source, set()).add(target)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def as_siblings(one, other):
    """Two folders, cut where their paths part. A folder's own files may import its subfolders
    and be imported by them, so that pair is left to the test of modules."""
    one, other = one.split("."), other.split(".")
    for depth, (ours, theirs) in enumerate(zip(one, other, strict=False), 1):
        if ours != theirs:
            return ".".join(one[:depth]), ".".join(other[:depth])
    return "", ""


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("def late():\n    from evenhand.store.run_store import Store", "store.run_store"),
        ("from evenhand.runs.compare import gate", "runs.compare.gate"),
        ("from evenhand import report", "report"),
        ("import evenhand", "__init__"),
    ],
)
def test_every_form_of_import_is_seen(source, module):
    assert list(modules_imported(source)) == [module]


def test_a_cycle_between_subfolders_is_seen():
    edges = [("probes.bias", "probes.values.raft"), ("probes.values", "probes.bias")]
    assert set(cycle(as_siblings(*edge) for edge in edges)) == {"probes.bias", "probes.values"}


def test_no_folder_imports_from_a_row_above(imports):
    row = {module: ROW_OF[module.partition(".")[0]] for module in MODULES}
    assert [(module, to) for module, to in imports if row[to] < row[module]] == []


def test_no_folders_import_each_other_at_any_depth(imports):
    assert cycle(as_siblings(folder_of(one), folder_of(other)) for one, other in imports) is None


def test_no_modules_import_each_other(imports):
    assert cycle(imports) is None


GENERAL = [module for module in MODULES if module.partition(".")[0] in ("runs", "report", "core")]
OTHER_SENSES = {
    ("runs.results", "sensitivity"),  # the smallest gap that a run could detect
    ("runs.scorer_check.labelled", "identity"),  # the group that a labelled text is about
    ("runs.scorer_check.own_table", "identity"),
}


def names_in(source):
    """Its texts that are one name, and what it reads from `options`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value).endswith("options"):
            yield node.attr


def test_a_name_is_seen_as_text_and_as_an_option():
    assert set(names_in("probe.options.shots or where['attack']")) >= {"shots", "attack"}


def test_the_runner_and_the_report_name_no_transformation(imports):
    kinds = installed()
    names = {name for kind in kinds for name in (kind.condition, *declared_options(kind))}
    assert {"shots", "trials", "perturbation", "mitigation_text"} <= names
    named = {(m, n) for m in GENERAL for n in names_in(MODULES[m].read_text("utf-8")) if n in names}
    assert named <= OTHER_SENSES
    imported = {to for module, to in imports if module in GENERAL and to.startswith("transforms")}
    assert imported == {"transforms.active", "transforms.base"}


def test_every_library_that_the_source_imports_is_declared():
    def plain(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((PACKAGE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
    declared = {plain(each) for group in (project["dependencies"], *extras) for each in group}
    statement = re.compile(r"(?m)^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)")
    found = (m for path in MODULES.values() for m in statement.findall(path.read_text("utf-8")))
    imported = {"".join(names) for names in found} - {"evenhand", *sys.stdlib_module_names}
    provided = packages_distributions()
    assert "nltk" in imported
    assert not {
        name for name in imported if declared.isdisjoint(map(plain, provided.get(name, [name])))
    }


def test_tests_mirror_the_source():
    tests = Path(__file__).parent
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    assert {str(f) for f in folders if not (PACKAGE / f).is_dir()} == {"examples", "release"}
