"""Finds, for each patch of a photo, the likest patches of the training pairs."""

import torch
from pydantic import BaseModel, Field
from torch import Tensor
from torch.nn import functional

from sketchmodel.mrnf.patches import PATCH, STRIDE, cut

# Patches searched at a time, so that their windows stay in a CPU's cache.
CPU_CHUNK = 128


class Blending(BaseModel, frozen=True, extra="forbid"):
    # The paper's rho and tau: how closely a blend must follow the field's sketch, and the photo.
    sketch_weight: float = Field(4, ge=0)
    photo_weight: float = Field(0.1, gt=0)
    # The field's own patch is a candidate too, at this cost, so it fills in only where no
    # exemplar fits, as for glasses. None leaves it out, as the paper does.
    field_cost: float | None = Field(0.5, gt=0)
    candidates: int = Field(6, ge=1)
    # How many pairs are searched at every shift, of those that are likest with no shift.
    shortlist: int = Field(12, ge=1)
    radius: int = Field(5, ge=0)
    iterations: int = Field(40, ge=1)

    def scale(self, layers: Tensor) -> Tensor:
        """Makes squared distances between (..., photo and sketch, y, x) the fidelity cost."""
        weights = layers.new_tensor([self.photo_weight, self.sketch_weight])
        return layers * weights.sqrt()[:, None, None]


class Exemplars:
    def __init__(self, pairs: Tensor, blending: Blending) -> None:
        """`pairs` is (pairs, photo and sketch, height, width)."""
        self._blending = blending
        self._padded = functional.pad(pairs, (blending.radius,) * 4, mode="replicate")
        # (patches, pairs, features)
        self._outlines = torch.stack([self._outline(pair) for pair in pairs], 1)
        self._outline_norms = torch.linalg.vector_norm(self._outlines, dim=2).square()

    def candidates(self, target: Tensor) -> Tensor:
        """(rows, columns, candidates, 2, PATCH, PATCH) for a target laid out like one pair.

        Each comes from a different pair, because one stroke at several shifts blends to a smear.
        """
        wanted = cut(target).permute(1, 2, 0, 3, 4)
        rows, columns = wanted.shape[:2]
        products = (self._outline(target)[:, None] @ self._outlines.mT)[:, 0]
        count = min(self._blending.shortlist, len(self._padded))
        shortlists = (2 * products - self._outline_norms).topk(count).indices
        places = torch.arange(rows * columns, device=target.device)[:, None]
        chunk = CPU_CHUNK if target.is_cpu else len(places)
        parts = (shortlists, places // columns, places % columns, wanted.flatten(0, 1))
        found = [self._search(*each) for each in zip(*(p.split(chunk) for p in parts), strict=True)]
        return torch.unflatten(torch.cat(found), 0, (rows, columns))

    def _outline(self, pair: Tensor) -> Tensor:
        """Each patch at half size."""
        patches = cut(self._blending.scale(pair)).permute(1, 2, 0, 3, 4).flatten(0, 1)
        return functional.avg_pool2d(patches, 2).flatten(1)

    def _search(self, pairs: Tensor, row: Tensor, column: Tensor, wanted: Tensor) -> Tensor:
        blending = self._blending
        shifts = 2 * blending.radius + 1
        # (patches, shortlist, 2, side, side)
        windows = cut(self._padded, PATCH + shifts - 1)[pairs, :, row, column]
        windows = blending.scale(windows)
        # |window - wanted|^2, less the constant |wanted|^2, at every shift.
        scaled = blending.scale(wanted)
        maps = windows.transpose(0, 1).flatten(1, 2).contiguous(memory_format=torch.channels_last)
        cross = functional.conv2d(maps, scaled.flatten(0, 1)[:, None], groups=maps.shape[1])
        cross = torch.unflatten(cross, 1, (-1, 2)).sum(2).transpose(0, 1)
        band = wanted.new_ones(shifts, PATCH + shifts - 1).triu().tril(PATCH - 1)
        energy = band @ windows.square().sum(2) @ band.T
        costs, shift = (energy - 2 * cross).flatten(2).min(2)
        best = costs.topk(min(blending.candidates, costs.shape[1]), largest=False).indices
        shift = shift.gather(1, best)
        y, x = row * STRIDE + shift // shifts, column * STRIDE + shift % shifts
        return cut(self._padded, stride=1)[pairs.gather(1, best), :, y, x]
