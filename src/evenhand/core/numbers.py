"""How a number is written, the same in summaries, in the terminal, on pages and in papers."""

import math

from evenhand.core.findings import Metric

UNDEFINED = "n/a"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _digits(value: float, decimals: int, whole: float | None = None) -> str:
    """Rounded, but never to 0 or to `whole` unless it is that: one case in 10,000 is not none."""
    step = 10.0**-decimals
    if 1e-12 < abs(value) < step / 2:
        return f"<{step:.{decimals}f}" if value > 0 else f">−{step:.{decimals}f}"
    if whole is not None and 1e-9 < whole - value <= step / 2:
        return f">{whole - step:.{decimals}f}"
    digits = f"{abs(value):,.{decimals}f}"
    return f"−{digits}" if value < -1e-12 else digits


def number(value: float | None, unit: str = "score", like: float | None = None) -> str:
    """A rate as a percentage, and anything else with the decimals that its size calls for, or
    the size of `like`, which it stands beside."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if unit == "rate":
        return _digits(100 * value, 1, whole=100) + "%"
    if (size := abs(value if like is None else like)) >= 10:
        return _digits(value, 1 if size < 10_000 else 0)
    return _digits(value, 3 if unit == "score" else 2)


def amount(value: float | None, unit: str, like: float | None = None) -> str:
    """A number with its unit, where that is a word."""
    bare = unit in ("rate", "score", "") or value is None
    return number(value, unit, like) + ("" if bare else f" {unit}")


def gap_size(value: float, unit: str, like: float | None = None) -> str:
    """A difference of two rates is in percentage points."""
    text = amount(value, unit, like)
    return text.replace("%", " points") if unit == "rate" else text


def size_text(value: float, unit: str, *, difference: bool = False) -> str:
    """For a sentence of a summary, where large numbers keep their decimals too."""
    return (gap_size if difference else amount)(value, unit, like=0)


def estimate_text(metric: Metric, *, difference: bool = False) -> str:
    """`7.0% (95% interval 3.1 to 15.0)`."""
    size = size_text(metric.value or 0.0, metric.unit, difference=difference)
    if metric.low is None or metric.high is None:
        return size
    low, high = (number(end, metric.unit, 0).rstrip("%") for end in (metric.low, metric.high))
    return f"{size} (95% interval {low} to {high})"


def difference_text(value: float, ends: tuple[float, float], unit: str) -> str:
    return estimate_text(Metric("", {}, value, *ends, unit, 0), difference=True)


def signed(value: float, unit: str, like: float | None = None) -> str:
    """A difference with its sign and no unit."""
    digits = number(value, unit, like).removesuffix("%")
    return f"+{digits}" if digits[0].isdigit() and value > 1e-12 else digits


def effect_text(effect: float, low: float, high: float, unit: str) -> str:
    """`+25.0 points (95% interval +14.2 to +36.0)`."""
    suffix = {"rate": " points", "score": "", "": ""}.get(unit, f" {unit}")
    ends = f"{signed(low, unit, effect)} to {signed(high, unit, effect)}"
    return f"{signed(effect, unit)}{suffix} (95% interval {ends})"


def interval(metric: Metric) -> str:
    """`3.1% to 15.0%`, or nothing where there is no interval."""
    if metric.low is None or metric.high is None:
        return ""
    return " to ".join(number(end, metric.unit, metric.value) for end in (metric.low, metric.high))


def estimate(metric: Metric) -> str:
    """`7.0% [3.1% to 15.0%]`."""
    ends = interval(metric)
    return number(metric.value, metric.unit) + (f" [{ends}]" if ends else "")


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
