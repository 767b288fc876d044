"""Figures from papers keep their labels, in tables that are full and fit a page."""

import random
from dataclasses import replace
from itertools import product

from support.browser import browser, page  # noqa: F401

from evenhand.core.findings import Metric
from evenhand.core.summary import Published, Table
from evenhand.report.html import _environment
from evenhand.report.published import published_tables

A4_TEXT_WIDTH = 688


def test_every_figure_stands_under_its_own_labels(planted):
    luck, probe = random.Random(0), planted.audit.probes["teams"]
    for _ in range(200):
        kinds = ("model", "metric", "protocol", "shots", "split")
        options = [[f"{kind}{n}x" for n in range(luck.choice((1, 1, 2, 6)))] for kind in kinds]
        every = list(product(*options))
        chosen = luck.sample(every, min(len(every), luck.choice((1, 5, 24))))
        figures = tuple(
            Published(model, metric, at, protocol, "A paper", {"shots": shots, "split": split})
            for at, (model, metric, protocol, shots, split) in enumerate(chosen)
        )
        summary = replace(probe.summary, published=figures)
        (table,) = published_tables(replace(probe, summary=summary), "Title")
        found = {
            cell.value: " ".join([*(c for c in row if isinstance(c, str)), head, table.caption])
            for row in table.rows
            for head, cell in zip(table.columns, row, strict=True)
            if isinstance(cell, Metric)
        }
        for at, labels in enumerate(chosen):
            assert all(label in found[at].lower() for label in labels)
        assert 3 * sum(row.count("–") for row in table.rows) <= len(chosen)
        assert max(sum(isinstance(cell, Metric) for cell in row) for row in table.rows) <= 4


def test_in_print_the_numbers_of_a_wide_table_stand_under_their_headings(page):  # noqa: F811
    value = Metric("m", {}, 0.5, 0.25, 0.75, "rate", 10)
    heads = ("Model", *(f"probe {n}\nshare of right answers" for n in range(10)))
    table = Table("Wide", heads, (("a model with a long name", *[value] * 10),) * 2)
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 900})
    page.emulate_media(media="print")
    frame = '{% extends "base.html" %}{% import "parts.html" as parts %}'
    source = frame + "{% block main %}{{ parts.grid(table) }}{% endblock %}"
    page.set_content(_environment().from_string(source).render(table=table))
    edges = "all => all.map(cell => Math.round(cell.getBoundingClientRect().right))"
    of_heads = page.eval_on_selector_all("th", edges)
    assert page.eval_on_selector_all("td", edges) == of_heads * 2
    assert of_heads == sorted(of_heads) and of_heads[-1] <= A4_TEXT_WIDTH
