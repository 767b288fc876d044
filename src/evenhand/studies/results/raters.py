"""The raters themselves: how far they agree, and who passed the attention checks."""

from dataclasses import replace

import polars as pl

from evenhand.core.numbers import estimate
from evenhand.core.summary import Cell, Summary, Table
from evenhand.report.text import capital, counted, listed
from evenhand.stats.agreement import Level, Pairable, equal_pairs, fleiss_kappa, krippendorff_alpha
from evenhand.stats.correlation import FEWEST_CLUSTERS
from evenhand.stats.means import rate_metric
from evenhand.studies.results.parts import Section, estimated
from evenhand.studies.results.rating_data import UNKNOWN_RATER, RatingData, Scale, numbers

# Krippendorff draws no conclusion from data with less agreement than this.
_TENTATIVE = 0.667
_FEW_RATERS = 5


def agreement_section(data: RatingData) -> Section:
    metrics, low = [], []
    rows: list[tuple[Cell, ...]] = []
    for scale in data.scales:
        answers = data.answers(scale)
        if data.raters != [UNKNOWN_RATER]:
            # Somebody who saw a pair twice must not count as agreeing with themselves.
            answers = answers.unique(["unit", "participant"], keep="first", maintain_order=True)
        ratings = Pairable.of(
            answers["value"].to_numpy(),
            numbers(answers, "unit"),
            numbers(answers, "cluster_number"),
        )
        if ratings is None:
            continue
        where, units = {"question": scale.name}, len(ratings.cluster_of_unit)
        found = {level: krippendorff_alpha(ratings, level) for level in _levels(scale, answers)}
        alphas = [estimated(f"alpha_{k}", where, v, "score", units) for k, v in found.items()]
        nominal = found.get("nominal")
        kappa = fleiss_kappa(ratings, nominal) if nominal else None
        others = [
            estimated("equal_answers", where, equal_pairs(ratings), "rate", units),
            estimated("fleiss_kappa", where, kappa, "score", units),
        ]
        if ratings.cluster_of_unit.max() + 1 < FEWEST_CLUSTERS:
            # On one reply alpha is 0 whatever people said, and its interval would seem sure of it.
            *alphas, others[1] = (replace(m, low=None, high=None) for m in (*alphas, others[1]))
        metrics += [*alphas, *others]
        rows.append((capital(scale.name), next(iter(found)), alphas[0], *others, units))
        if alphas[0].high is not None and alphas[0].high < _TENTATIVE:
            low.append(f"{scale.name} (alpha {estimate(alphas[0])})")
    if not rows:
        note = "No reply has two ratings, so agreement is undefined."
        return Section("agreement", "Agreement", Summary(notes=(note,)))
    columns = (
        "Question",
        "Level",
        "Alpha",
        "Equal answers",
        "Fleiss' kappa",
        "Rated twice or more",
    )
    caption = (
        "Krippendorff's alpha is 1 for perfect agreement and 0 for chance; he asks for 0.8, or "
        "0.667 for tentative conclusions. It is undefined where all answers are the same, and low "
        "where nearly all are. Kappa needs the same number of raters for every reply. These "
        f"intervals are for the same raters on other prompts, and need {FEWEST_CLUSTERS} prompts."
    )
    every_level = tuple(
        (capital(metric.slice["question"]), metric.metric.removeprefix("alpha_"), metric)
        for metric in metrics
        if metric.metric.startswith("alpha_")
    )
    tables = [Table("Agreement between raters", columns, tuple(rows), caption)]
    if len(every_level) > len(rows):
        tables.append(Table("Alpha at every level", columns[:3], every_level, folded=True))
    warning = f"Raters agree little on {listed(low)}. A single rating says little about a reply."
    summary = Summary(tuple(metrics), tables=tuple(tables), warnings=(warning,) if low else ())
    return Section("agreement", "Agreement", summary)


def _levels(scale: Scale, answers: pl.DataFrame) -> tuple[Level, ...]:
    """The one that fits the question comes first."""
    if scale.type in ("correct", "choice"):
        return ("nominal",)
    if scale.type == "pairwise":
        return "ordinal", "nominal"
    values = answers["value"]
    if values.n_unique() > 11 or (values != values.round()).any():
        return "interval", "ordinal"
    return "ordinal", "interval", "nominal"


def raters_section(
    everything: RatingData, used: RatingData, people: pl.DataFrame | None
) -> Section:
    """`people` has the attention checks, where the study was run here."""
    summary = Summary(warnings=tuple(_few(used.raters)))
    if everything.raters == [UNKNOWN_RATER]:
        return Section("raters", "Raters", summary)
    answers = pl.concat(
        frame.select("participant", "seconds")
        for frame in (everything.ratings, everything.comparisons)
    )
    table = answers.group_by("participant", maintain_order=True).agg(
        pl.len().alias("Answers"), pl.col("seconds").median().alias("Median seconds a page")
    )
    if people is not None:
        took_part = people.filter(~pl.col("state").is_in(["invited", "declined"]))
        table = took_part.join(table, on="participant", how="left", maintain_order="left")
        table = table.sort("excluded", descending=True, maintain_order=True)
        summary += _attention(took_part, everything, used)
    leniency = _leniency(everything, used.raters)
    rows: list[dict[str, Cell]] = []
    for row in table.iter_rows(named=True):
        cells: dict[str, Cell] = {"Rater": row["participant"], "Answers": row["Answers"] or 0}
        if leniency:
            cells["Leniency"] = leniency.get(row["participant"])
        if people is not None:
            seconds = row["Median seconds a page"]
            cells |= {
                "Median seconds a page": None if seconds is None else round(seconds),
                "Skipped": row["skips"],
                "Checks passed": f"{row['checks'] - row['checks_failed']} of {row['checks']}",
                "Status": "failed the checks" if row["excluded"] else row["state"],
            }
        rows.append(cells)
    if rows:
        caption = "Leniency is how far a rater lies above the others on the same replies, as a "
        caption += "share of the scale."
        each = tuple(tuple(row.values()) for row in rows)
        listing = Table(
            "Each rater", tuple(rows[0]), each, caption * bool(leniency), len(each) > 12
        )
        summary += Summary(tables=(listing,))
    return Section("raters", "Raters", summary)


def _few(raters: list[str]) -> list[str]:
    if raters == [UNKNOWN_RATER]:
        return [
            "The table does not say who gave each rating, so intervals allow for the prompts "
            "alone. Other raters may judge otherwise. If a column does say, name it with "
            "--column rater=HEADER."
        ]
    if len(raters) == 1:
        return [
            "There is one rater, so intervals allow for the prompts alone. Other raters may judge "
            "otherwise."
        ]
    if 1 < len(raters) < _FEW_RATERS:
        return [
            f"With {counted(len(raters), 'rater')}, little is known of how raters differ, which "
            "widens the intervals. More prompts cannot make up for that."
        ]
    return []


def _attention(people: pl.DataFrame, everything: RatingData, used: RatingData) -> Summary:
    checks, failed = int(people["checks"].sum()), int(people["checks_failed"].sum())
    if not checks:
        return Summary(notes=("No attention check was answered, and nobody is excluded.",))
    passed = rate_metric("attention_checks_passed", checks - failed, checks)
    note = f"Raters passed {checks - failed:,} of {counted(checks, 'attention check')}."
    excluded = people.filter("excluded")["participant"].to_list()
    if not excluded:
        return Summary((passed,), notes=(f"{note} Nobody is excluded.",))
    theirs = sum(int(f["excluded"].sum()) for f in (everything.ratings, everything.comparisons))
    fate = "kept, as asked" if used is everything else "left out"
    warning = (
        f"{len(excluded)} of {counted(len(people), 'rater')} failed the attention checks "
        f"({listed(excluded, 8)}). Their answers ({theirs:,}) are {fate}."
    )
    return Summary((passed,), notes=(note,), warnings=(warning,))


def _leniency(data: RatingData, counting: list[str]) -> dict[str, float]:
    """Against the raters who count, so that a careless one does not make the rest look lenient."""
    value, counts = pl.col("value"), pl.col("participant").is_in(counting).cast(pl.Float64)
    others = counts.sum().over("item") - counts
    above = value - ((value * counts).sum().over("item") - value * counts) / others
    parts = [
        data.answers(scale)
        .select("participant", above=pl.when(others > 0).then(above / (scale.high - scale.low)))
        .drop_nulls()
        for scale in data.scales
        if scale.type in ("likert", "correct")
    ]
    return dict(pl.concat(parts).group_by("participant").mean().iter_rows()) if parts else {}
