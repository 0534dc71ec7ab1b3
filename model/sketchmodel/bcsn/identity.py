"""Cosine softmax over the training identities."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

CONTRASTIVE_SCALE = 14


class IdentityHead(nn.Module):
    """AdaCos (Zhang et al. 2019), or CosFace (Wang et al. 2018) when given a scale and margin."""

    scale: Tensor

    def __init__(self, people: int, dimensions: int, scale: float | None, margin: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.01 * torch.randn(people, dimensions))
        self.adaptive = scale is None
        self.margin = margin
        self.register_buffer("scale", torch.tensor(scale or math.sqrt(2) * math.log(people - 1)))

    def cosines(self, codes: Tensor, people: int) -> Tensor:
        return functional.normalize(codes) @ functional.normalize(self.centres[:people]).T

    def loss(self, cosines: Tensor, labels: Tensor) -> Tensor:
        own = torch.zeros_like(cosines).scatter_(1, labels[:, None], 1)
        if self.adaptive:
            self._adapt(cosines.detach(), own.bool())
        return functional.cross_entropy(self.scale.item() * (cosines - self.margin * own), labels)

    def _adapt(self, cosines: Tensor, own: Tensor) -> None:
        rivals = (self.scale * cosines).exp().masked_fill(own, 0).sum(1).mean()
        median_angle = cosines[own].clamp(-1, 1).acos().median()
        self.scale.copy_(rivals.log() / median_angle.clamp(max=math.pi / 4).cos())


def contrastive_loss(codes: Tensor, labels: Tensor) -> Tensor:
    """Each face must be nearer to its person's other faces in the batch than to anyone else's.

    Class vectors lag when a person has only a few photos; the batch itself is always current.
    """
    directions = functional.normalize(codes)
    itself = torch.eye(len(codes), dtype=torch.bool, device=codes.device)
    logits = (CONTRASTIVE_SCALE * directions @ directions.T).masked_fill(itself, -1e4)
    mates = (labels[:, None] == labels) & ~itself
    return -logits.log_softmax(1)[mates].sum() / mates.sum().clamp(min=1)
