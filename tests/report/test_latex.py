import random
import re
import shutil
import subprocess

import pytest

import evenhand
from evenhand.core.findings import Metric
from evenhand.core.summary import Table
from evenhand.report.latex import latex_text
from evenhand.report.paper.floats import PACKAGES, table_float

HALF = Metric("m", {}, 0.5, 0.25, 0.75, "rate", 8)
WIDE = Table(
    "Which?",
    ("Group", *(f"Metric {n}" for n in range(12))),
    tuple((f"group {n}", *[HALF] * 12) for n in range(40)),
    "A long note. " * 400,
)
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def test_commands_are_escaped_and_symbols_are_set():
    assert latex_text(r"\input{x} 5% a_b & $^~#") == (
        r"\textbackslash{}input\{x\} 5\% a\_b \& \$\textasciicircum{}\textasciitilde{}\#"
    )
    assert latex_text("μ ↓") == r"$\mu$~$\downarrow$"
    assert latex_text("Nguyễn --limit") == r"Nguy\~{\^{e}}n -{}-limit"
    assert "[U+4ECA]" in latex_text("今")


def test_a_small_table_fits_a_column_and_keeps_the_interval():
    latex = table_float(Table("T", ("Model", "Score"), (("[a]", HALF),), "A note."), "tab:t")
    assert r"{[}a] & 50.0\% \mbox{{[}25.0, 75.0]} \\" in latex
    assert "\\caption{T.}\n\\label{tab:t}" in latex and r"\begin{table}" in latex
    assert latex.index("A note.") > latex.index(r"\bottomrule")


def test_a_large_table_is_split_and_loses_no_cell():
    latex = table_float(WIDE, "tab:wide")
    assert latex.count(r"50.0\%") == 12 * 40 and latex.count("note.") == 400
    assert latex.count("group 39 &") > 1 and latex.count(r"\label") == 1
    assert "Which? (continued)" in latex


def compiled(folder, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", name]
    ended = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = (folder / f"{name}.log").read_text(errors="replace")
    assert ended.returncode == 0, re.findall("(?m)^!.*", log)
    assert "Float too large" not in log


@needs_latex
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_any_text_and_any_size_compiles(tmp_path, layout):
    luck = random.Random(0)
    letters = [*map(chr, range(0x400)), *"今🙂→−“”\u202e\ud800", *"\\{}[]$&%#_^~*-` " * 20]
    texts = ["".join(luck.choices(letters, k=40)) for _ in range(90)]
    tables = [Table(t, (t, "v"), ((t, HALF), ("", None)), t) for t in texts[:4]]
    tables += [WIDE, Table("Texts", ("a", "b"), tuple(zip(texts[::2], texts[1::2], strict=True)))]
    body = "\\clearpage\n".join(table_float(t, f"tab:{n}") for n, t in enumerate(tables))
    start = rf"\documentclass[{layout}]{{article}}{PACKAGES}\begin{{document}}"
    (tmp_path / "all.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    compiled(tmp_path, "all")


@needs_latex
@pytest.mark.slow
def test_a_paper_on_awkward_text_compiles(awkward, tmp_path):
    evenhand.write_report(awkward, probes=["teams"], out=tmp_path)
    compiled(tmp_path, "all-parts")
