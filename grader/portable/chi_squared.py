"""The chi-squared distribution for whole degrees of freedom, where it has a closed form. Sheets have no SciPy."""

from __future__ import annotations

import math


def upper_tail(stat: float, df: int) -> float:
    if stat <= 0:
        return 1.0
    half = stat / 2
    tail = math.erfc(math.sqrt(half)) if df % 2 else 0.0
    for twice_power in range(df % 2, df - 1, 2):
        power = twice_power / 2
        tail += math.exp(power * math.log(half) - half - math.lgamma(power + 1))
    return min(tail, 1.0)


def quantile(level: float, df: int) -> float:
    low, high = 0.0, 200.0 + 10 * df
    for _ in range(100):
        middle = (low + high) / 2
        if upper_tail(middle, df) > 1 - level:
            low = middle
        else:
            high = middle
    return high
