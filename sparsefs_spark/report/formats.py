"""Numbers and names as the page prints them."""

import math

LONGEST_TEXT = 200


def count(value: float) -> str:
    return f"{value:,.0f}"


def figure(value: float) -> str:
    """Three significant digits, with an exponent only for the very large and the very small."""
    if 99.95 <= abs(value) < 1e7:
        return count(value)
    return f"{value:#.3g}" if 1e-4 <= abs(value) < 100 else f"{value:.2e}" if value else "0"


def ratio(value: float) -> str:
    return f"{value:.2f}" if value < 1 else figure(value)


def percent(share: float) -> str:
    """A share, which reads 0% or 100% only if it is."""
    if 0.9995 <= share < 1:
        return ">99.9%"
    if 0 < share < 0.01:
        return f"{share * 100:.{1 - math.floor(math.log10(share * 100))}f}%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def clipped(text: str, length: int = LONGEST_TEXT) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
