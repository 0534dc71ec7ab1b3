"""PatchGAN (Isola et al. 2017) with instance normalisation, judging a photo-sketch pair."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from sketchmodel.bcsn.generator import instance_norm


class Discriminator(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        # (N, 2, H, W) to one logit per patch.
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([2, *widths]):
            self.layers.extend(
                [nn.Conv2d(inputs, outputs, 4, 2, 1), instance_norm(outputs), nn.LeakyReLU(0.2)]
            )
        # The authors normalise the logits too, which removes their mean and most of the signal.
        self.layers.extend([nn.ZeroPad2d((1, 2, 1, 2)), nn.Conv2d(widths[-1], 1, 4)])

    def forward(self, source: Tensor, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
        """The generator's loss and the discriminator's. Each reaches only its own side's weights,
        so one backward pass updates both."""
        genuine, forged = torch.cat([source, real], 1), torch.cat([source, fake], 1)
        frozen = {name: weight.detach() for name, weight in self.layers.named_parameters()}
        fooling = functional.softplus(-functional_call(self.layers, frozen, forged).float()).mean()
        on_real, on_fake = self.layers(torch.cat([genuine, forged.detach()])).float().chunk(2)
        return fooling, functional.softplus(-on_real).mean() + functional.softplus(on_fake).mean()
