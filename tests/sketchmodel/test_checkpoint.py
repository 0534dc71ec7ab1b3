import pytest
import torch

from sketchmodel.checkpoint import BUILT_IN, load_checkpoint
from sketchmodel.devices import choose_device
from sketchmodel.errors import BadCheckpoint, DeviceUnavailable


def test_the_built_in_checkpoint_is_small_and_has_nothing_to_unpickle():
    files = list(BUILT_IN.iterdir())
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in files) < 30e6


def test_the_id_survives_saving_and_follows_the_weights(tmp_path):
    load_checkpoint().save(tmp_path)
    assert load_checkpoint(tmp_path).model_id == load_checkpoint().model_id
    for part in ("finder", "encoder", "space"):
        changed = load_checkpoint()
        next(iter(changed.parts[part].state_dict().values())).add_(0.01)
        assert changed.model_id != load_checkpoint().model_id


def test_the_id_follows_the_preprocessing(monkeypatch):
    before = load_checkpoint().model_id
    monkeypatch.setattr("sketchmodel.checkpoint.PREPROCESSING_VERSION", -1)
    assert load_checkpoint().model_id != before


def test_a_damaged_checkpoint_is_named(tmp_path):
    load_checkpoint().save(tmp_path)
    (tmp_path / "encoder.safetensors").write_bytes(b"half")
    with pytest.raises(BadCheckpoint, match=tmp_path.name):
        load_checkpoint(tmp_path)


@pytest.mark.parametrize("name", [f"cuda:{torch.cuda.device_count()}", "abacus"])
def test_a_missing_device_is_an_error(name):
    with pytest.raises(DeviceUnavailable):
        choose_device(name)
