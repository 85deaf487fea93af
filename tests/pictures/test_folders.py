import csv
import io
import multiprocessing
import os
import shutil
import signal
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from mlbench.cache import Cache
from mlbench.datasets.images import read_images
from mlbench.datasets.load import load
from mlbench.pictures import decode
from mlbench.pictures.decode import open_picture
from mlbench.results.model_file import load_model
from mlbench.schema import Component, UserError

pytestmark = pytest.mark.usefixtures("in_process")


def spec(folder, **params):
    return Component("images", "mlbench.datasets.images.read_images", {"path": str(folder), **params})


def gap(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "P"),
        ("a.png", "RGBA"),
        ("a.tif", "CMYK"),
        ("a.webp", "RGB"),
        ("a.bmp", "RGB"),
        ("a.gif", "P"),
    ],
)
def test_every_mode_and_format_gives_the_same_picture(tmp_path, picture, name, mode):
    original = picture(0)
    original.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
    assert gap(open_picture(str(tmp_path / name)), original) < 5


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.pgm"])
def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path, picture, name):
    grey = picture(0).convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / name)
    assert gap(open_picture(str(tmp_path / name)), grey.convert("RGB")) == 0


def test_what_is_transparent_is_white_whatever_lies_under_it(tmp_path):
    Image.new("RGBA", (4, 4), (9, 99, 9, 0)).save(tmp_path / "a.png")
    Image.new("LA", (4, 4), (0, 0)).save(tmp_path / "b.png")
    assert all((np.asarray(open_picture(str(file))) == 255).all() for file in tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff", "a.webp"])
def test_a_picture_is_turned_as_its_camera_says(tmp_path, picture, name):
    exif = Image.Exif()
    for exif[ExifTags.Base.Orientation] in range(1, 9):
        picture(0).save(tmp_path / name, exif=exif)
        with Image.open(tmp_path / name) as saved:
            assert gap(open_picture(str(tmp_path / name)), ImageOps.exif_transpose(saved)) == 0


def test_a_camera_tag_of_the_wrong_type_spoils_no_picture(tmp_path, picture):
    tags = struct.pack(">HHHIHH", 2, 0x0112, 3, 1, 6, 0) + struct.pack(">HHI4sI", 0x0128, 2, 3, b"in", 0)
    picture(0).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=b"Exif\0\0MM\0*\0\0\0\x08" + tags)
    assert gap(open_picture(str(tmp_path / "a.jpg")), picture(0)) < 4


def png_claiming(side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"") + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda whole: whole[: len(whole) // 2], "is damaged"),
        (lambda whole: b"", "is damaged"),
        (lambda whole: b"<html>404</html>", "is not a picture"),
        (lambda whole: png_claiming(10_000), "decompression bomb"),
        (lambda whole: png_claiming(100_000), "decompression bomb"),
    ],
)
def test_a_bad_picture_is_named(cli, album, spoil, words):
    file = album() / "red" / "3.png"
    file.write_bytes(spoil(file.read_bytes()))
    status, _, err = cli("run", "dataset=images", "dataset.path=album")
    assert status == 2 and "red/3.png" in err and words in err


def test_stray_files_change_nothing(album):
    folder = album("outer/album")
    clean = read_images(str(folder))
    for name in (
        ".DS_Store",
        "red/._0.png",
        "__MACOSX/red/._0.png",
        "green/Thumbs.db",
        "LICENSE.txt",
        "red/a.heic",
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"stray")
    (folder / "red" / "again").symlink_to(folder / "red")
    (folder / "red" / "0.png").rename(folder / "red" / "0.PNG")
    messy = read_images(str(folder.parent))
    assert np.array_equal(messy.X_train, clean.X_train) and np.array_equal(messy.y_train, clean.y_train)
    assert ".heic (1), .txt (1)" in messy.notes[-1]


def test_train_and_test_folders_are_the_split_and_share_no_picture(album):
    album("set/Train")
    test = album("set/test", 4, first=9)  # 9.png is in both
    (test / "red").rename(test / "Red")
    data = load(spec(test.parent, train_size=6))
    assert (
        sorted(data.y_test) == ["green"] * 4 + ["red"] * 4
        and sorted(data.y_train) == ["green"] * 3 + ["red"] * 3
    )
    assert all("/test/" in path for path in data.paths(data.test_ids))
    everything = load(spec(test.parent))
    assert len(everything.y_train) == 18 and not any(
        "9.png" in p for p in everything.paths(everything.train_ids)
    )


def test_copies_stay_on_one_side_even_resized_and_recompressed(tmp_path, picture):
    for i in range(40):
        (folder := tmp_path / "set" / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        picture(i, size=(200, 150)).save(folder / f"{i}-0.png")
        shutil.copy(folder / f"{i}-0.png", folder / f"{i}-1.png")
        picture(i, size=(200, 150)).resize((120, 90)).save(folder / f"{i}-2.jpg", quality=70)
    assert len(set(read_images(str(tmp_path / "set")).groups_train)) == 40
    for fold in range(3):
        data = load(spec(tmp_path / "set", folds=3), fold=fold)
        train, test = ({path[:-6] for path in data.paths(ids)} for ids in (data.train_ids, data.test_ids))
        assert train and test and not train & test


def test_a_class_that_looks_alike_is_not_taken_for_copies(tmp_path, picture):
    for i in range(20):
        (folder := tmp_path / "ab"[i % 2]).mkdir(exist_ok=True)
        noise = np.random.default_rng(i).integers(0, 8, (64, 96, 3), np.uint8)
        Image.fromarray(np.asarray(picture(i % 2)) // 2 + noise).save(folder / f"{i}.png")
    assert read_images(str(tmp_path)).groups_train is None


def test_a_second_reading_decodes_nothing_and_an_edit_is_seen(album, picture, monkeypatch):
    folder = album()
    first, opened = read_images(str(folder)), []
    monkeypatch.setattr(decode, "open_picture", lambda *args: opened.append(args[0]) or open_picture(*args))
    assert np.array_equal(read_images(str(folder)).X_train, first.X_train) and not opened
    picture(99).save(folder / "red" / "0.png")
    assert (read_images(str(folder)).X_train != first.X_train).any(axis=1).sum() == len(opened) == 1


def test_a_class_may_be_called_train(album):
    folder = album()
    (folder / "red").rename(folder / "train")
    assert set(read_images(str(folder)).y_train) == {"green", "train"}
    (folder / "green").rename(folder / "test")
    assert set(read_images(str(folder)).y_train) == {"test", "train"}


def test_one_class_is_refused(album):
    with pytest.raises(UserError, match="two classes or more, and has red"):
        read_images(str(album(colours=["red"])))


def test_a_saved_model_labels_a_folder_and_learns_a_new_class(cli, album, records):
    album()
    assert cli("run", "dataset=images", "dataset.path=album", "model=nn_euclidean", "save_model=true")[0] == 0
    model = f"results/runs/{records()[0].id}/model.mlbench"
    album("lesson", 3, ["blue"])
    assert "New classes: blue" in cli("predict", model, "lesson", "--learn")[2]
    new = album("new", 2, ["blue", "green", "red"], first=50)
    rows = list(csv.DictReader(io.StringIO(cli("predict", model, "new")[1])))
    assert len(rows) == 6 and all(row["file"].startswith(row["predicted"]) for row in rows)
    pipeline, _ = load_model(model)
    assert pipeline.predict(new).tolist() == [row["predicted"] for row in rows]
    nearest = pipeline["model"].explain(pipeline[:-1].transform([new / "blue" / "50.png"]))[0].winner
    assert "lesson/blue" in pipeline["pictures"].training_files[nearest.rows[0]]


def write_until_killed(started):
    def items():
        yield from ((bytes([i]), bytes(100_000), 1.0) for i in range(1, 100))
        started.set()
        signal.pause()

    cache = Cache("test", 0)
    with cache.filling():
        cache.put(items())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_cache_survives_kill_9_in_the_middle_of_a_write():
    cache, context = Cache("test", 0), multiprocessing.get_context("fork")
    cache.put([(b"\0", b"kept", 2.0)])
    writer = context.Process(target=write_until_killed, args=[started := context.Event()])
    writer.start()
    assert started.wait(60)
    os.kill(writer.pid, signal.SIGKILL)
    writer.join()
    with cache.filling():
        assert (
            cache.missing([b"\0", b"\1"]) == {b"\1"} and cache.rows([b"\0"], np.uint8)[0].tobytes() == b"kept"
        )
