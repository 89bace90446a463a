"""A feature's many values, pooled into a few ranges that a person can read."""

import numpy as np

Ends = list[tuple[float, float]]  # each range's lowest and highest value


def range_starts(x: np.ndarray, mass: np.ndarray, most: int) -> np.ndarray:
    """Each range takes an even part of the mass that is left, so that one common value does not use up the ranges."""
    if len(x) <= most:
        return np.arange(len(x))
    total, starts = np.cumsum(mass), [0]
    for left in range(most, 1, -1):
        before = total[starts[-1] - 1] if starts[-1] else 0
        end = int(np.searchsorted(total, before + (total[-1] - before) / left)) + 1
        starts.append(max(starts[-1] + 1, min(end, len(x) - left + 1)))
    return np.array(starts)


def range_ends(x: np.ndarray, starts: np.ndarray) -> Ends:
    firsts = starts.tolist()
    return [(x.item(first), x.item(end - 1)) for first, end in zip(firsts, [*firsts[1:], len(x)], strict=True)]


def range_names(ends: Ends) -> list[str]:
    """Name ranges by their ends, with the fewest digits that tell all the ends apart."""
    distinct = {end for pair in ends for end in pair}
    digits = next(digits for digits in range(3, 18) if len({_value(end, digits) for end in distinct}) == len(distinct))
    texts = [dict.fromkeys(_value(end, digits) for end in pair) for pair in ends]
    return [(" to " if any("-" in text for text in pair) else "–").join(pair) for pair in texts]


def _value(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e10 else f"{value:.{digits}g}"
