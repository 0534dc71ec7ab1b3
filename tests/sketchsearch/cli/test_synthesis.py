import pytest
import typer
from typer.testing import CliRunner

from sketchmodel.errors import BadList
from sketchmodel.mrnf.model import load_sketch_model
from sketchsearch.cli import synthesis, training
from sketchsearch.demo import FACES
from tests.pictures import blank, opened, photo, saved, sketch


def synthesize(*arguments):
    app = typer.Typer()
    app.command()(synthesis.synthesize)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def names(folder):
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.png"))


def test_from_an_agencys_pairs_to_drawings_of_unaligned_photos(tmp_path):
    pairs, model, out = tmp_path / "pairs", tmp_path / "model", tmp_path / "out"
    write(pairs, {"photos/a.jpg": photo(1), "photos/b.jpg": photo(2), "photos/c.png": blank()})
    write(pairs, {f"sketches/{name}.jpg": sketch(n) for n, name in enumerate("abc", 1)})
    arguments = ["mrnf", "--data", pairs, "--out", model, "--iterations", 2]
    assert CliRunner().invoke(training.app, list(map(str, arguments))).exit_code == 0
    assert len(load_sketch_model(model).exemplars) == 2

    tilted = saved(opened(photo(3)).resize((400, 500)).rotate(15, expand=True))
    write(tmp_path / "in", {"a.png": tilted, "empty.png": blank(), "notes.txt": b"no picture"})
    result = synthesize(tmp_path / "in", "--out", out, "--model", model)

    assert (result.exit_code, names(out)) == (1, ["a.png"])
    assert "empty.png: No face" in result.stderr
    assert "Drew 1 of 3" in result.stdout
    drawing = opened((out / "a.png").read_bytes())
    assert (drawing.size, drawing.info["Description"][:9]) == ((200, 250), "Synthetic")


def test_a_list_of_aligned_frames(tmp_path):
    listed = f"photo\n{FACES / 'photos' / 'demo-001.jpg'}\nlarge.png\n"
    write(tmp_path, {"list.csv": listed.encode(), "large.png": blank()})
    result = synthesize(tmp_path / "list.csv", "--out", tmp_path / "out", "--aligned")
    assert names(tmp_path / "out") == ["demo-001.png"]
    assert "must be 200x250" in result.stderr


def test_photos_of_one_name_keep_their_folders_and_a_second_run_skips_the_drawings(tmp_path):
    write(tmp_path, {"a/front.jpg": photo(1), "b/front.jpg": photo(2)})
    for _ in range(2):
        assert synthesize(tmp_path, "--out", tmp_path / "out").exit_code == 0
        assert names(tmp_path / "out") == ["a/front.png", "b/front.png"]


@pytest.mark.parametrize("others", [{}, {"a.jpg": photo(2)}])
def test_no_photo_is_overwritten(tmp_path, others):
    original = saved(opened(photo(1)))
    write(tmp_path, {"a.png": original, **others})
    with pytest.raises(BadList, match=r"a\.png"):
        synthesize(tmp_path, "--out", tmp_path)
    assert (tmp_path / "a.png").read_bytes() == original
