"""A checkpoint is a folder of safetensors files and one JSON card. Nothing is unpickled."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from sketchmodel.embedding import Measurement
from sketchmodel.encoder import Encoder, EncoderShape
from sketchmodel.errors import BadCheckpoint
from sketchmodel.finder.networks import FinderNetworks
from sketchmodel.space import Space, SpaceShape

BUILT_IN = Path(__file__).parent / "weights"
CARD_FILE = "checkpoint.json"
# Raise this with any change to decoding, face finding or alignment that moves vectors.
# It is part of the model id, so galleries are then encoded again rather than left stale.
PREPROCESSING_VERSION = 1


class Card(BaseModel):
    format: Literal[1] = 1
    encoder: EncoderShape
    space: SpaceShape
    # How each part was trained, on what, and what it scored on validation data.
    training: dict[str, Any]
    # Test results by description, which search reports quote.
    measured: dict[str, Measurement] = {}


@dataclass(frozen=True)
class Checkpoint:
    finder: FinderNetworks
    encoder: Encoder
    space: Space
    training: dict[str, Any]
    measured: dict[str, Measurement] = field(default_factory=dict)

    @property
    def card(self) -> Card:
        return Card(
            encoder=self.encoder.shape,
            space=self.space.shape,
            training=self.training,
            measured=self.measured,
        )

    @property
    def parts(self) -> dict[str, nn.Module]:
        return {"finder": self.finder, "encoder": self.encoder, "space": self.space}

    @cached_property
    def model_id(self) -> str:
        shapes = self.card.model_dump_json(include={"encoder", "space"})
        digest = hashlib.sha256(f"{PREPROCESSING_VERSION} {shapes}".encode())
        for part in self.parts.values():
            for _, tensor in sorted(_stored(part).items()):
                digest.update(tensor.numpy().tobytes())
        return digest.hexdigest()[:16]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The card goes last, so a folder that has one is whole.
        (folder / CARD_FILE).unlink(missing_ok=True)
        for name, part in self.parts.items():
            (folder / f"{name}.safetensors").write_bytes(save(_stored(part)))
        self.save_card(folder)

    def save_card(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.card.model_dump_json(indent=2) + "\n", "utf-8")


def load_checkpoint(folder: Path | None = None) -> Checkpoint:
    folder = folder or BUILT_IN
    try:
        card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
        space = Space(card.encoder, card.space)
        checkpoint = Checkpoint(
            FinderNetworks(), Encoder(card.encoder), space, card.training, card.measured
        )
        for name, part in checkpoint.parts.items():
            part.eval().load_state_dict(load_file(folder / f"{name}.safetensors"))
    except (OSError, ValidationError, SafetensorError, RuntimeError) as error:
        raise BadCheckpoint(f"{folder} is not a usable checkpoint: {error}") from None
    return checkpoint


def _stored(part: nn.Module) -> dict[str, Tensor]:
    """Weight matrices are kept in half precision; statistics, whose range is wider, in full."""
    return {
        name: tensor.to("cpu", torch.float16 if tensor.ndim > 1 else tensor.dtype).contiguous()
        for name, tensor in part.state_dict().items()
    }
