"""The parts of a paper without drawing its figures, which takes most of the time."""

from unittest.mock import patch

from evenhand.report.paper.choice import choose
from evenhand.report.paper.contents import paper_of
from evenhand.report.paper.figures import print_size
from evenhand.report.paper.files import paper_files


def undrawn():
    return patch("evenhand.report.paper.files.drawn", return_value=({"svg": b""}, (241.0, 99.0)))


def paper(runs, probes=(), metrics=()):
    return paper_of(runs, choose((run.audit for run in runs), probes, metrics), print_size(85))


def files_of(runs, probes=(), metrics=()):
    with undrawn():
        return paper_files(paper(runs, probes, metrics))
