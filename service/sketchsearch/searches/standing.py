"""How far a score stands out from the other scores of the same search.

The highest scores of strangers thin out about exponentially. The rate is estimated from the
ranks just below the top, and gives the number of strangers expected at or above any score.
"""

import math
from collections.abc import Sequence
from typing import Literal

Standing = Literal["far-above", "above", "in-line", "too-few"]

DEPTH = 50
FEWEST = 20
# The true person and their lookalikes may hold the ranks above this one.
ANCHOR_RANK = 5
MOST_EXPECTED: dict[Standing, float] = {"far-above": 0.003, "above": 0.05}
WORDS: dict[Standing, str] = {
    "far-above": "Scores far above the rest",
    "above": "Scores above the rest",
    "in-line": "In line with the rest",
    "too-few": "Too few people to compare",
}


def standings(scores: Sequence[float]) -> list[Standing]:
    """`scores` are a search's best, in order, and at least DEPTH of them where there are."""
    if len(scores) < FEWEST:
        return ["too-few"] * len(scores)
    gaps = [
        rank * (scores[rank - 1] - scores[rank])
        for rank in range(ANCHOR_RANK, min(DEPTH, len(scores)))
    ]
    scale = max(sum(gaps) / len(gaps), 1e-3)
    heights = (max(0.0, score - scores[ANCHOR_RANK - 1]) / scale for score in scores)
    return [
        next(
            (
                name
                for name, most in MOST_EXPECTED.items()
                if ANCHOR_RANK * math.exp(-height) < most
            ),
            "in-line",
        )
        for height in heights
    ]
