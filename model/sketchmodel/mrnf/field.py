"""The first structure: a Gaussian field over sketch pixels, whose potentials a network sets.

With neurons h and edge neurons e, the energy of a sketch z is

    sum_i sum_c alpha_c (z_i - h_ci)^2 + beta sum_ij (z_j - z_i - e_ij)^2

over pixels i and 4-neighbour edges ij. The paper has e = 0, which can only blur.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn
from torch.nn import functional

from sketchmodel.mrnf.tones import grey, standardise


class FieldShape(BaseModel, frozen=True):
    # Channels at a half of the picture's size, a quarter, and so on.
    widths: tuple[int, ...] = Field((32, 48, 64, 96), min_length=1, max_length=6)
    neurons: int = Field(2, ge=1)


class Potentials(NamedTuple):
    neurons: Tensor  # (pictures, neurons, height, width)
    across: Tensor  # (pictures, height, width - 1)
    down: Tensor  # (pictures, height - 1, width)


class NeuralField(nn.Module):
    def __init__(self, shape: FieldShape) -> None:
        super().__init__()
        self.shape = shape
        widths = shape.widths
        steps = list(pairwise(widths))
        self.stem = nn.Conv2d(7, widths[0], 4, stride=2, padding=1)
        self.descent = nn.ModuleList(
            nn.Sequential(nn.Conv2d(fine, coarse, 3, stride=2, padding=1), _Residual(coarse))
            for fine, coarse in steps
        )
        self.lifts = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.ascent = nn.ModuleList(_Residual(fine) for fine, _ in steps[::-1])
        self.head = nn.Conv2d(widths[0], 4 * (shape.neurons + 2), 3, padding=1)
        # Near where training ends, since these few numbers move slowly.
        self.log_alpha = nn.Parameter(torch.full((shape.neurons,), math.log(2 / shape.neurons)))
        self.log_beta = nn.Parameter(torch.tensor(math.log(60.0)))

    def forward(self, photos: Tensor) -> Potentials:
        """`photos` is (pictures, RGB, height, width), from 0 to 255."""
        height, width = photos.shape[2:]
        multiple = 2 ** len(self.shape.widths)
        inputs = functional.pad(
            _inputs(photos), (0, -width % multiple, 0, -height % multiple), mode="replicate"
        )
        maps = [self.stem(inputs.contiguous(memory_format=torch.channels_last))]
        for level in self.descent:
            maps.append(level(maps[-1]))
        features = maps.pop()
        for lift, level in zip(self.lifts, self.ascent, strict=True):
            features = level(maps.pop() + functional.interpolate(lift(features), scale_factor=2))
        outputs = functional.pixel_shuffle(self.head(features), 2)[..., :height, :width]
        outputs = outputs.float().contiguous()
        return Potentials(
            torch.sigmoid(outputs[:, 2:] + 1.5),
            0.25 * outputs[:, 0, :, :-1],
            0.25 * outputs[:, 1, :-1],
        )

    def mean(self, potentials: Potentials) -> Tensor:
        """The likeliest sketch. The DCT diagonalises the precision matrix, so this is exact."""
        pull = torch.einsum("c,nchw->nhw", self.log_alpha.exp(), potentials.neurons)
        across = functional.pad(potentials.across, (1, 1)).diff(dim=2)
        down = functional.pad(potentials.down, (0, 0, 1, 1)).diff(dim=1)
        linear = 2 * (pull - self.log_beta.exp() * (across + down))
        rows, columns = (_dct_matrix(size).to(linear) for size in linear.shape[1:])
        return rows.T @ (rows @ linear @ columns.T / self._precisions(linear)) @ columns

    def log_likelihood(self, means: Tensor, sketches: Tensor) -> Tensor:
        """Of each whole sketch."""
        errors = sketches - means
        roughness = sum(errors.diff(dim=axis).square().sum((1, 2)) for axis in (1, 2))
        energy = (
            self.log_alpha.exp().sum() * errors.square().sum((1, 2))
            + self.log_beta.exp() * roughness
        )
        return (self._precisions(errors) / (2 * math.pi)).log().sum() / 2 - energy

    def _precisions(self, like: Tensor) -> Tensor:
        """The precision matrix's eigenvalues, by frequency."""
        down, across = (
            2 - 2 * torch.cos(torch.arange(size).to(like) * math.pi / size)
            for size in like.shape[1:]
        )
        return 2 * (self.log_alpha.exp().sum() + self.log_beta.exp() * (down[:, None] + across))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(features.relu()).relu())
        return features + change


def _inputs(photos: Tensor) -> Tensor:
    """Tone, fine detail, hue, and each pixel's place in the face."""
    tones = standardise(grey(photos))[:, None]
    hues = 2 * (photos + 16).log().diff(dim=1)
    detail = 5 * (tones - _around(tones))
    # Strands in dark hair are faint in a photo and plain in a sketch.
    strands = detail / (_around(detail.abs()) + 0.15)
    places = torch.meshgrid(
        *(torch.linspace(-2, 2, size).to(photos) for size in photos.shape[2:]), indexing="ij"
    )
    layers = [tones, detail, strands, hues, *(each.expand_as(tones) for each in places)]
    return torch.cat(layers, 1)


def _around(layers: Tensor) -> Tensor:
    return functional.avg_pool2d(functional.pad(layers, (2, 2, 2, 2), mode="replicate"), 5, 1)


def _dct_matrix(size: int) -> Tensor:
    """The orthonormal DCT-II, a frequency to a row."""
    steps = torch.arange(size, dtype=torch.float64)
    return functional.normalize(torch.cos(steps[:, None] * (steps + 0.5) * math.pi / size), dim=1)
