"""Detects prompts that were answered deterministically, whose samples count as one observation.

Equal replies alone do not prove it: a model that samples from two sentences often gives the same
one ten times running. So the prompts are fitted as a mixture of deterministic and sampled ones. A
prompt is deterministic only if sampling is unlikely to have produced its equal replies.
"""

import numpy as np
import polars as pl

from evenhand.stats.tails import Floats

# Both lean towards copies: taking samples for copies costs power, the reverse gives false findings.
_LEAST_LOG_LIKELIHOOD_RATIO = 0.5
_LEAST_POSTERIOR = 0.25


def deterministic_prompts(rows: pl.DataFrame) -> pl.Series:
    """The values of `request` whose replies are copies. `rows` also has `sample`, `copy`, `item`,
    `y`, and `related`, which the prompts of one group share."""
    if rows["copy"].n_unique() == rows.height:
        return rows["request"].clear()
    rows = rows.unique(["request", "sample"], keep="first", maintain_order=True)
    prompts = rows.group_by("request").agg(replies=pl.len(), texts=pl.col("copy").n_unique())
    constant = prompts.filter(pl.col("replies") > 1, pl.col("texts") == 1)
    varied = prompts.filter(pl.col("texts") > 1)
    if constant.is_empty() or varied.is_empty():
        return constant["request"]

    # A text that no other prompt got recurs only as readily as texts do within varied prompts.
    readily = (varied["texts"] < varied["replies"]).mean()
    recurs = pl.when("elsewhere").then(1.0).otherwise(readily)
    alike = pl.max_horizontal(_share_alike("item"), _share_alike("related"))
    chances = (
        rows.with_columns(
            above=pl.col("y") > pl.col("y").mean().over("item") + 1e-12,
            elsewhere=pl.col("request").n_unique().over("copy") > 1,
        )
        .group_by("request", maintain_order=True)
        .agg(
            pl.col("item", "related", "elsewhere").first(), pl.col("above").sum(), replies=pl.len()
        )
        .with_columns(chance=(recurs * alike) ** (pl.col("replies") - 1))
        .join(constant, on="request", how="semi", maintain_order="left")
    )
    copied = _posterior(chances["chance"].to_numpy(), len(varied)) > _LEAST_POSTERIOR
    return chances["request"].filter(copied)


def _share_alike(among: str) -> pl.Expr:
    """The share of the other prompts' replies that score on this prompt's side of the mean."""
    others = pl.col("replies").sum().over(among) - pl.col("replies")
    above = pl.col("above").sum().over(among) - pl.col("above")
    alike = pl.when(pl.col("above") > 0).then(above).otherwise(others - above)
    return pl.when(others > 0).then(((alike + 0.5) / others).clip(0, 1)).otherwise(0.0)


def _posterior(chance: Floats, varied: int) -> Floats:
    """The probability that each prompt with equal replies is deterministic, given the `chance`
    that sampling would have made them equal."""
    chance = np.maximum(chance, 1e-300)
    shares = np.linspace(1e-3, 1 - 1e-3, 40) ** 2
    fits = [
        np.log((share + (1 - share) * chance) / chance).sum() + varied * np.log1p(-share)
        for share in shares
    ]
    if max(fits) < _LEAST_LOG_LIKELIHOOD_RATIO:
        return np.zeros(len(chance))
    share = shares[np.argmax(fits)]
    posterior: Floats = share / (share + (1 - share) * chance)
    return posterior
