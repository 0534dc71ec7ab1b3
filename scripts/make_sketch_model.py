"""Makes the built-in sketch model. Only the demo's artificial faces are stored in it.

Usage: python scripts/make_sketch_model.py PAIRS.csv RUN
"""

import sys
from pathlib import Path

import torch

from sketchmodel.devices import choose_device
from sketchmodel.mrnf.framing import finder_unless
from sketchmodel.mrnf.model import BUILT_IN
from sketchmodel.mrnf.training import Recipe, align_pairs, read_pairs, train_mrnf
from sketchmodel.training.dataset import read_examples
from sketchsearch.demo import FACES


def main(pair_list: Path, run: Path) -> None:
    device = choose_device()
    finder, examples = finder_unless(False, device), read_examples(pair_list)
    studio, candid = (
        align_pairs([each for each in examples if each.person.startswith(prefix)], finder)
        for prefix in ("cufs-", "fs2k-")
    )
    # One of FS2K's styles is a faint outline, from which the field learns to leave features out.
    boldness = candid[:, 3, 105:195, 62:138].float().std((1, 2))
    pairs = torch.cat([studio, candid[boldness > boldness.median()]])
    exemplars = read_pairs([FACES / "pairs.csv"], finder)
    train_mrnf(pairs, exemplars, Recipe(iterations=4000), run, device).save(BUILT_IN)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
