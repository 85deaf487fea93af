"""With the real default encoders, which are downloaded once."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from mlbench.models.pretrained import PretrainedFeatures, hub  # noqa: E402
from mlbench.models.pretrained.encoder import Encoder  # noqa: E402
from mlbench.pictures.files import file_digest, pictures_under  # noqa: E402
from mlbench.results.model_file import load_model  # noqa: E402
from mlbench.runner import frozen  # noqa: E402
from mlbench.schema import UserError  # noqa: E402

pytestmark = pytest.mark.usefixtures("in_process")
PICTURES = (
    "dataset=images",
    "dataset.path=album",
    "features=pretrained",
    "features.size=56",
    "hardware.threads=1",
)


@pytest.fixture
def encoded_here(monkeypatch):
    """Encoding stays in this process, which has loaded torch. The list gets each request's size."""
    counts = []

    def here(work, watcher):
        encoder, items, keys = pickle.loads(pickle.dumps(work))
        counts.append(len(items))
        encoder.fill_cache(items, keys)

    monkeypatch.setattr(frozen, "_in_child", here)
    return counts


def test_picture_vectors_equal_a_plain_transformers_loop(album):
    from PIL import Image

    files = pictures_under(album(count=1))
    processor = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    with torch.no_grad():
        plain = model(**processor([Image.open(file) for file in files], return_tensors="pt")).pooler_output
    plain = torch.nn.functional.normalize(plain).numpy()
    for precision, least in (("float32", 0.99999), ("auto", 0.99)):
        encoder = PretrainedFeatures(precision=precision).select("pictures")
        vectors, seconds = encoder.encode(files, list(map(file_digest, files)))
        assert ((vectors * plain).sum(axis=1) > least).all() and (seconds > 0).all()


def test_folds_and_models_encode_each_picture_once_and_report_its_cost(cli, album, records, encoded_here):
    album()
    status, out, _ = cli(
        "run", "-m", *PICTURES, "model=logistic,nn_euclidean", "dataset.folds=2", "refit=true"
    )
    first, *_, last = found = records()
    assert status == 0 and encoded_here == [20] and min(record.accuracy for record in found) >= 0.8
    assert last.details["encoder_seconds"] == pytest.approx(first.details["encoder_seconds"])
    assert last.details["encoder_parameters"] == 22_056_576 and last.model_bytes < 100_000
    assert "facebook/dinov2-small" in out

    pipeline, _ = load_model(f"results/runs/{first.id}/model.mlbench")
    assert pipeline["pictures"].encoder.revision_ == first.details["encoder_revision"]
    assert len(first.details["encoder_revision"]) == 40
    assert pipeline.predict(album("new", 2, first=30)).tolist() == ["green", "green", "red", "red"]


@pytest.mark.parametrize("protocol", ["class_incremental", "few_shot", "stream"])
def test_every_protocol_takes_the_vectors(cli, album, records, encoded_here, protocol):
    album()
    assert cli("run", *PICTURES, "model=nn_euclidean", f"protocol={protocol}")[0] == 0
    assert records()[0].accuracy > 0.7 and records()[0].details["encoder_seconds"] > 0


def test_texts_are_known_by_their_meaning_beside_the_other_columns(cli, records):
    """The new texts share no word with the old, and the child process does the encoding."""
    animals = ["dog", "cat", "horse", "sheep", "goat", "rabbit", "cow", "pig", "mouse", "deer"]
    vehicles = ["car", "bus", "truck", "train", "tram", "van", "taxi", "scooter", "tractor", "jeep"]
    texts = [f"{start} {word}" for start in ("I saw a", "there is a") for word in animals + vehicles]
    table = pd.DataFrame(
        {"note": texts, "hour": np.arange(40) % 7, "kind": (["animal"] * 10 + ["vehicle"] * 10) * 2}
    )
    table.to_csv("notes.csv", index=False)
    data = "dataset=file", "dataset.path=notes.csv", "dataset.target=kind", "dataset.text=note"
    assert cli("run", *data, "features=pretrained", "model=logistic", "save_model=true")[0] == 0
    [record] = records()
    assert record.details["encoder"].endswith("all-MiniLM-L6-v2") and record.parameters == 384 + 1 + 1
    pipeline, _ = load_model(f"results/runs/{record.id}/model.mlbench")
    new = pd.DataFrame({"note": ["wild foxes", "motorcycles", None], "hour": 3})
    assert pipeline.predict(new).tolist()[:2] == ["animal", "vehicle"]


def test_a_table_of_numbers_is_skipped(cli, records):
    assert cli("run", "dataset=iris", "features=pretrained")[0] == 0
    assert records()[0].status == "skipped" and "pictures or a column of text" in records()[0].error


def test_without_a_network_the_error_says_what_to_put_where(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(hub, "snapshot_download", offline)
    with pytest.raises(UserError, match=r"model\.safetensors.*features\.name=FOLDER"):
        PretrainedFeatures("someone/encoder").check_params()


def test_a_folder_needs_safetensors_runs_no_code_and_is_known_by_its_content(tmp_path, album):
    folder, marker = tmp_path / "encoder", tmp_path / "ran"
    config = transformers.Dinov2Config(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=28
    )
    transformers.Dinov2Model(config).save_pretrained(folder)
    transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small").save_pretrained(folder)
    files = pictures_under(album(count=1))
    encoder = PretrainedFeatures(str(folder)).select("pictures")
    assert encoder.encode(files, list(map(file_digest, files)))[0].shape == (2, 8)

    Path(folder, "own.py").write_text(f"open({str(marker)!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    Path(folder, "config.json").write_text(json.dumps(own))
    hub.locate.cache_clear()
    with pytest.raises(UserError, match="has changed"):
        encoder.encode(files, [b"new", b"keys"])
    with pytest.raises(UserError, match="cannot be loaded"):
        Encoder(folder, None, "float32", "cpu")
    assert not marker.exists()
    Path(folder, "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"no model\.safetensors"):
        PretrainedFeatures(str(folder)).check_params()
