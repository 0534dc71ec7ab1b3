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
WORDS: dict[Standing, str] = {
    "far-above": "Scores far above the rest",
    "above": "Scores above the rest",
    "in-line": "In line with the rest",
    "too-few": "Too few people to compare",
}


def standings(scores: Sequence[float], people_searched: int) -> list[Standing]:
    """`scores` are a search's best, in order, and at least DEPTH of them where there are."""
    if len(scores) < FEWEST:
        return ["too-few"] * len(scores)
    # Only the top tenth of a gallery is its tail.
    depth = min(DEPTH, max(FEWEST, people_searched // 10))
    gaps = [rank * (scores[rank - 1] - scores[rank]) for rank in range(ANCHOR_RANK, depth)]
    scale = max(sum(gaps) / len(gaps), 1e-3)
    return [_standing(max(0.0, score - scores[ANCHOR_RANK - 1]) / scale) for score in scores]


def _standing(height: float) -> Standing:
    strangers_expected = ANCHOR_RANK * math.exp(-height)
    if strangers_expected < 0.003:
        return "far-above"
    return "above" if strangers_expected < 0.05 else "in-line"
