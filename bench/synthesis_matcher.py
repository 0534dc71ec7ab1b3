"""Does the matcher gain from synthetic sketches? Fine-tunes it with and without them.

Usage: python -m bench.synthesis_matcher DATA CELEBA.csv OUT
"""

import csv
import sys
from pathlib import Path

from tqdm import tqdm

from bench.protocols import validation_lists
from sketchmodel.bcsn.recipe import load_recipe
from sketchmodel.bcsn.trainer import prepare, train_bcsn
from sketchmodel.checkpoint import load_checkpoint
from sketchmodel.devices import choose_device
from sketchmodel.errors import InputError
from sketchmodel.mrnf.artist import load_artist, synthetic_png
from sketchmodel.mrnf.framing import finder_unless, read_frame
from sketchmodel.training.dataset import Example, read_examples

PEOPLE, SEEDS = 400, (0, 1)
# As in the built-in checkpoint's own training: no generators, and often another photo.
SETTINGS = ["step3.similarity=0", "step3.gan=0", "step3.other_photo=0.5"]


def draw_each_person(photos: list[Example], out: Path) -> list[Example]:
    device = choose_device()
    artist, finder = load_artist(None, device), finder_unless(False, device)
    out.mkdir(parents=True, exist_ok=True)
    pairs = []
    for person, photo in tqdm({each.person: each.photo for each in photos}.items(), disable=None):
        try:
            sketch = artist.draw(read_frame(photo, finder))
        except InputError:
            continue
        (out / f"{person}.png").write_bytes(synthetic_png(sketch, captioned=False))
        pairs.append(Example(person, photo, out / f"{person}.png"))
    return pairs


def main(data: Path, celeba: Path, out: Path) -> None:
    photos = read_examples(celeba)
    people = set(sorted({each.person for each in photos})[:PEOPLE])
    photos = [each for each in photos if each.person in people]
    real = [each for each in read_examples(data / "train.csv") if each.sketch] + photos
    arms = {"without": real, "with": real + draw_each_person(photos, out / "drawings")}
    device, materials = choose_device(), {}
    recipes = [load_recipe("finetune", [*SETTINGS, f"seed={seed}"]) for seed in SEEDS]
    for arm, examples in arms.items():
        with (out / f"{arm}.csv").open("w", newline="") as file:
            rows = [(each.person, each.photo, each.sketch) for each in examples]
            csv.writer(file).writerows([("person", "photo", "sketch"), *rows])
        materials[arm] = prepare(
            [out / f"{arm}.csv"], validation_lists(data), recipes[0], load_checkpoint(), device
        )
    for recipe in recipes:
        for arm, material in materials.items():
            trained = train_bcsn(material, recipe, out / f"{arm}-{recipe.seed}", device)
            record = trained.training["encoder"]
            print(arm, recipe.seed, record["validation"], flush=True)
    print("built-in", record["base_validation"])


if __name__ == "__main__":
    main(*(Path(each).resolve() for each in sys.argv[1:]))
