"""The grid of patches, each of which overlaps its four neighbours by half."""

import torch
from torch import Tensor
from torch.nn import functional

STRIDE = 5
PATCH = 2 * STRIDE


def cut(pictures: Tensor, size: int = PATCH, stride: int = STRIDE) -> Tensor:
    """A view of (..., height, width) as (..., rows, columns, size, size)."""
    return pictures.unfold(-2, size, stride).unfold(-2, size, stride)


def join(patches: Tensor) -> Tensor:
    """Averages overlaps, trusting a patch most at its middle so that no seam shows."""
    rows, columns = patches.shape[:2]
    taper = torch.sin((torch.arange(PATCH).to(patches) + 0.5) * torch.pi / PATCH) ** 2
    trust = (taper[:, None] * taper).expand_as(patches)
    sums = functional.fold(
        torch.stack([patches * trust, trust]).view(2, rows * columns, -1).mT,
        ((rows + 1) * STRIDE, (columns + 1) * STRIDE),
        PATCH,
        stride=STRIDE,
    )
    return sums[0, 0] / sums[1, 0]
