"""Tests the BCSN paper's claims on validation data. Every arm takes the same number of iterations.

Usage: python -m bench.ablations DATA CELEBA.csv OUT [ARM...]
"""

import sys
from pathlib import Path

from bench.protocols import validation_lists
from sketchmodel.bcsn.recipe import load_recipe
from sketchmodel.bcsn.trainer import prepare, train_bcsn
from sketchmodel.checkpoint import load_checkpoint
from sketchmodel.devices import choose_device

RECIPE = Path(__file__).with_name("ablation.toml")
# A step that is left out hands its iterations to the next one.
ARMS = {
    "full": [],
    "full, another seed": ["seed=1"],
    "no generator": ["synthesis.generators=[]"],
    "sketch generator only": ["synthesis.generators=['sketch']"],
    "photo generator only": ["synthesis.generators=['photo']"],
    "no collaborative loss": ["step1.collaborative=0", "step3.collaborative=0"],
    "no step 1": ["step1.iterations=0", "step2.iterations=600"],
    "no steps 1 and 2": ["step1.iterations=0", "step2.iterations=0", "step3.iterations=750"],
}


def main(data: Path, celeba: Path, out: Path, arms: list[str]) -> None:
    device = choose_device()
    lists = [data / "train.csv", celeba]
    material = prepare(
        lists, validation_lists(data), load_recipe(str(RECIPE)), load_checkpoint(), device
    )
    for arm in arms or ARMS:
        checkpoint = train_bcsn(material, load_recipe(str(RECIPE), ARMS[arm]), out / arm, device)
        print(arm, checkpoint.training["encoder"]["validation"], flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
