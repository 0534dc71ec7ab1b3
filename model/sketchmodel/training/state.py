"""A run's resumable state: weights, optimiser moments, and what the run was."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn

from sketchmodel.errors import BadCheckpoint

STATE_FILE = "training-state.safetensors"
Optimisers = Sequence[torch.optim.Optimizer]


def save_state(
    out: Path,
    model: nn.Module,
    optimisers: Optimisers,
    run: Mapping[str, Any],
    step: int,
    steps: int,
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    partial = (out / STATE_FILE).with_suffix(".partial")
    metadata = {"run": json.dumps(run, sort_keys=True), "step": str(step), "steps": str(steps)}
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, partial, metadata)
    partial.replace(out / STATE_FILE)


def load_state(
    out: Path, model: nn.Module, optimisers: Optimisers, run: Mapping[str, Any]
) -> tuple[int, int] | None:
    """Returns the iterations done and planned, or None if `out` holds no state."""
    if not (out / STATE_FILE).exists():
        return None
    with safe_open(out / STATE_FILE, "pt") as file:
        metadata = file.metadata()
        tensors = {tuple(name.split("/")): file.get_tensor(name) for name in file.offset_keys()}
    if metadata["run"] != json.dumps(run, sort_keys=True):
        raise BadCheckpoint(
            f"{out} holds a run with other data or settings. Delete it, or use another folder."
        )
    model.load_state_dict({key[1]: value for key, value in tensors.items() if key[0] == "model"})
    for number, optimiser in enumerate(optimisers):
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        for key, value in tensors.items():
            if key[0] == str(number):
                parameter = parameters[int(key[1])]
                # Fused optimisers need each moment laid out in memory like its parameter.
                like_parameter = value.shape == parameter.shape
                optimiser.state[parameter][key[2]] = (
                    torch.empty_like(parameter).copy_(value)
                    if like_parameter
                    else value.to(parameter.device)
                )
    return int(metadata["step"]), int(metadata["steps"])


def load_finished(out: Path, model: nn.Module, run: Mapping[str, Any]) -> bool:
    progress = load_state(out, model, [], run)
    if progress and progress[0] < progress[1]:
        raise BadCheckpoint(f"{out} is unfinished. Run that step too.")
    return progress is not None
