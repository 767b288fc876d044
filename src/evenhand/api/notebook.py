"""Gives results their display in a notebook. `runs` lies below `report`, so it cannot."""

from evenhand.runs.results import Results

__all__ = ["Results"]


def _as_html(results: Results) -> str:
    from evenhand.report.notebook import results_html

    return results_html(results)


Results._repr_html_ = _as_html  # type: ignore[attr-defined]
