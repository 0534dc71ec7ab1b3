import math
from collections.abc import Sequence

import numpy as np

from sketchmodel.evaluation.ranking import Trial

RESAMPLES = 2000
Z_95 = 1.96


def rate(trials: Sequence[Trial], k: int) -> float:
    return round(100 * sum(trial.rank <= k for trial in trials) / len(trials), 2)


def interval(trials: Sequence[Trial], k: int) -> tuple[float, float]:
    """95%, as the wider of two: a bootstrap over people, because one person's sketches succeed
    or fail together, and Wilson's, because a bootstrap collapses near 0% and 100%."""
    _, people = np.unique([trial.person for trial in trials], return_inverse=True)
    hits = np.bincount(people, [trial.rank <= k for trial in trials])
    totals = np.bincount(people)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(totals), size=len(totals)) for _ in range(RESAMPLES))
    low, high = np.percentile(
        [hits[draw].sum() / totals[draw].sum() for draw in draws], (2.5, 97.5)
    )
    n, share = len(trials), hits.sum() / len(trials)
    centre = (share + Z_95**2 / (2 * n)) / (1 + Z_95**2 / n)
    half = Z_95 * math.sqrt(share * (1 - share) / n + Z_95**2 / (4 * n**2)) / (1 + Z_95**2 / n)
    return round(100 * max(0.0, min(low, centre - half)), 1), round(
        100 * max(high, centre + half), 1
    )


def rate_in_smaller_gallery(trials: Sequence[Trial], k: int, people: int, size: int) -> float:
    """The exact mean over all galleries of `size` that keep the probe's person: a hit needs
    fewer than k of those who outranked them to be drawn, which is hypergeometric."""

    def chance(ahead: int) -> float:
        behind, drawn = people - 1 - ahead, size - 1
        return sum(
            math.exp(
                _log_choose(ahead, n)
                + _log_choose(behind, drawn - n)
                - _log_choose(people - 1, drawn)
            )
            for n in range(max(0, drawn - behind), min(k - 1, ahead, drawn) + 1)
        )

    found = [int(trial.rank) - 1 for trial in trials if trial.rank < math.inf]
    return round(100 * sum(map(chance, found)) / len(trials), 2)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
