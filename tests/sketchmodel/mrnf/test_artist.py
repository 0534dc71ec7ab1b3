import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image

from sketchmodel.errors import BadCheckpoint
from sketchmodel.mrnf.artist import load_artist
from sketchmodel.mrnf.framing import read_frame
from sketchmodel.mrnf.model import BUILT_IN, load_sketch_model
from sketchmodel.mrnf.training import Recipe, read_pairs, train_mrnf
from sketchsearch.demo import FACES

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def artist():
    return load_artist(None, CPU)


@pytest.fixture(scope="module")
def frame(matcher):
    return read_frame(FACES / "photos" / "demo-050.jpg", matcher.finder)


def likeness(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


def test_the_built_in_model_is_small_and_stores_only_the_demos_faces(matcher):
    demo = read_pairs([FACES / "pairs.csv"], matcher.finder)
    for stored, own in zip(load_sketch_model().exemplars, demo, strict=True):
        assert likeness(stored[0], own[1]) > 0.9
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) < 5e6


def test_a_grey_dim_photo_is_drawn_like_the_original(artist, frame):
    dim = np.asarray(Image.fromarray(frame // 2).convert("L").convert("RGB"))
    assert likeness(artist.draw(dim), artist.draw(frame)) > 0.9


def test_threads_that_share_an_artist_get_their_own_drawings(artist, frame):
    frames = [frame, frame[:, ::-1].copy(), np.zeros_like(frame)]
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_allclose(
            list(pool.map(artist.draw, frames)), list(map(artist.draw, frames)), atol=1
        )


def test_a_damaged_model_is_refused(tmp_path):
    shutil.copytree(BUILT_IN, tmp_path, dirs_exist_ok=True)
    (tmp_path / "field.safetensors").write_bytes(b"cut short")
    with pytest.raises(BadCheckpoint, match="not a usable sketch model"):
        load_artist(tmp_path, CPU)


def test_training_teaches_the_field_the_sketches(tmp_path):
    pairs = read_pairs([FACES / "pairs.csv"], None)[:2]
    recipe = Recipe(iterations=100, batch=1, field={"widths": (16, 16)})
    train_mrnf(pairs, pairs, recipe, tmp_path, CPU)
    drawn = load_artist(tmp_path, CPU).target(pairs[0, :3].permute(1, 2, 0).numpy())[1]
    assert likeness(drawn, pairs[0, 3]) > 0.3
