"""Pictures of a training run, rewritten as it goes."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor


def plot_losses(log: Path, out: Path) -> None:
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in [name for name in entries[-1] if name != "step"]:
        axes.plot(
            [entry["step"] for entry in entries],
            [entry[name] for entry in entries],
            ".-",
            label=name,
        )
    axes.set(xlabel="iteration", ylabel="weighted loss", yscale="log")
    figure.legend(loc="outside right upper")
    figure.savefig(out, dpi=110)


def save_grid(rows: Sequence[Tensor], out: Path) -> None:
    """Each row is (N, 1, H, W) in [-1, 1]."""
    grid = torch.cat([torch.cat(list(row[:, 0]), dim=1) for row in rows])
    Image.fromarray((127.5 * (grid + 1)).byte().cpu().numpy()).save(out)
