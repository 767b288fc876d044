"""A paper's parts as files, and as a page."""

import base64
from collections.abc import Mapping

from evenhand.core.summary import Table
from evenhand.report import overview
from evenhand.report.html import render
from evenhand.report.paper.contents import Paper
from evenhand.report.paper.figures import drawn
from evenhand.report.paper.floats import PACKAGES, figure_float, sentence, table_float
from evenhand.report.tables import as_markdown, markdown_text
from evenhand.report.unseen import missing_lines

_PARTS_BETWEEN_BREAKS = 6


def paper_files(paper: Paper) -> dict[str, str | bytes]:
    """Each file's content, by its path inside the output folder."""
    files: dict[str, str | bytes] = {}
    captions = ["## Figures\n"]
    for name, part in paper.parts.items():
        stem = name.partition("/")[2]
        if isinstance(part, Table):
            files[f"{name}.md"] = as_markdown(part)
            files[f"{name}.tex"] = table_float(part, f"tab:{stem}")
            continue
        pictures, points = drawn(part, paper.size)
        files |= {f"{name}.{ending}": content for ending, content in pictures.items()}
        files[f"{name}.tex"] = figure_float(
            f"{name}.pdf", f"fig:{stem}", part.title, part.caption, points
        )
        caption = markdown_text(f"{sentence(part.title)} {part.caption}")
        captions.append(f"![]({name}.svg)\n\n`{name}`: {caption}\n")
    return files | {
        "figures.md": "\n".join(captions),
        "methods.md": paper.methods.as_markdown(),
        "methods.tex": paper.methods.as_latex(),
        "all-parts.tex": _document(paper),
    }


def _document(paper: Paper) -> str:
    lines = [r"\documentclass{article}", PACKAGES, r"\begin{document}", r"\sloppy\input{methods}"]
    for place, name in enumerate(paper.parts):
        lines += [r"\clearpage"] * (not place % _PARTS_BETWEEN_BREAKS) + [rf"\input{{{name}}}"]
    return "\n".join([*lines, r"\end{document}", ""])


def chosen_page(paper: Paper, files: Mapping[str, str | bytes]) -> str:
    """The chosen parts as they are exported, below the verdict of each whole run."""
    pictures = {
        name.removesuffix(".svg"): base64.b64encode(content).decode()
        for name, content in files.items()
        if name.endswith(".svg") and isinstance(content, bytes)
    }
    return render(
        "paper.html", paper=paper, pictures=pictures, overview=overview, missing_lines=missing_lines
    )
