"""The second structure: each patch is a convex blend of exemplars that agrees with its neighbours.

Weights sum to one, so once the target is subtracted from the candidates the cost is w'Mw, and M
has only a small block for each patch and each edge.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from sketchmodel.mrnf.exemplars import Blending
from sketchmodel.mrnf.patches import STRIDE, cut, join


class Blocks(NamedTuple):
    own: Tensor  # (rows, columns, K, K)
    right: Tensor  # (rows, columns - 1, K, K)
    below: Tensor  # (rows - 1, columns, K, K)


def blend(candidates: Tensor, target: Tensor, blending: Blending) -> Tensor:
    if blending.field_cost:
        candidates = torch.cat([candidates, _patches(target)], 2)
    blocks = cost_blocks(candidates, target, blending)
    blocks.own[..., -1, -1] += blending.field_cost or 0
    weights = solve(blocks, blending.iterations)
    return join((weights[..., None, None] * candidates[:, :, :, 1]).sum(2))


def cost_blocks(candidates: Tensor, target: Tensor, blending: Blending) -> Blocks:
    errors = candidates - _patches(target)
    misfit, drawn = blending.scale(errors).flatten(3), errors[:, :, :, 1]
    own = misfit @ misfit.mT
    left, right = drawn[:, :-1, :, :, STRIDE:].flatten(3), drawn[:, 1:, :, :, :STRIDE].flatten(3)
    upper, lower = drawn[:-1, :, :, STRIDE:].flatten(3), drawn[1:, :, :, :STRIDE].flatten(3)
    own[:, :-1] += left @ left.mT
    own[:, 1:] += right @ right.mT
    own[:-1] += upper @ upper.mT
    own[1:] += lower @ lower.mT
    return Blocks(own, -left @ right.mT, -upper @ lower.mT)


def solve(blocks: Blocks, iterations: int) -> Tensor:
    """Accelerated projected gradient on all patches at once. Returns (rows, columns, K)."""
    own, right, below = blocks
    # Each patch's rows of M: towards itself, then right, left, down and up.
    couplings = torch.cat(
        [
            own,
            functional.pad(right, (0, 0, 0, 0, 0, 1)),
            functional.pad(right.mT, (0, 0, 0, 0, 1, 0)),
            functional.pad(below, (0, 0, 0, 0, 0, 0, 0, 1)),
            functional.pad(below.mT, (0, 0, 0, 0, 0, 0, 1, 0)),
        ],
        3,
    )
    # M is at most twice its diagonal blocks, and a step keeps the weights' sum, so what the
    # candidates have in common does not limit it. The Frobenius norm bounds the rest.
    spread = own - own.mean(2, keepdim=True)
    curvature = 2 * torch.linalg.matrix_norm(spread - spread.mean(3, keepdim=True)) + 1e-6
    couplings = (couplings - couplings.mean(2, keepdim=True)) / curvature[..., None, None]
    weights = ahead = torch.full_like(own[..., 0], 1 / own.shape[2])
    for step in range(iterations):
        neighbours = [ahead.roll(shift, axis) for axis in (1, 0) for shift in (-1, 1)]
        descent = (couplings * torch.cat([ahead, *neighbours], 2)[:, :, None]).sum(3)
        previous, weights = weights, onto_simplex(ahead - descent)
        ahead = weights + step / (step + 3) * (weights - previous)
    return weights


def _patches(target: Tensor) -> Tensor:
    """Laid out like a single candidate."""
    return cut(target).permute(1, 2, 0, 3, 4)[:, :, None]


def onto_simplex(points: Tensor) -> Tensor:
    """The nearest points, along the last axis, that are non-negative and sum to one."""
    counts = torch.arange(1, points.shape[-1] + 1, device=points.device)
    excess = (points.sort(descending=True).values.cumsum(-1) - 1) / counts
    return (points - excess.amax(-1, keepdim=True)).clamp_min(0)
