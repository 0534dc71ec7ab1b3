"""Photos' grey levels, made comparable across cameras and lighting."""

import torch
from torch import Tensor


def grey(photos: Tensor) -> Tensor:
    """Drops the axis of (..., RGB, height, width)."""
    red, green, blue = photos.unbind(-3)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def standardise(photos: Tensor) -> Tensor:
    """Removes exposure and contrast, judged on the face alone so that no background sways them."""
    tones = photos.float()
    face = tones[..., 105:195, 62:138]
    centre, spread = face.mean((-2, -1), keepdim=True), face.std((-2, -1), keepdim=True)
    return 2.5 * torch.asinh((tones - centre) / (spread + 4) / 2.5)
