import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

COLOURS = {"red": (200, 40, 40), "green": (40, 180, 60), "blue": (50, 60, 210)}


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """An empty cache of mlbench's own. Hugging Face's stays where it is."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder / "mlbench"


@pytest.fixture
def picture():
    def make(seed, colour=(128, 128, 128), size=(96, 64)):
        """Smooth blotches around a colour, different for each seed."""
        blotches = np.random.default_rng(seed).normal(colour, 35, (4, 5, 3)).clip(0, 255).astype(np.uint8)
        return Image.fromarray(blotches).resize(size, Image.Resampling.BICUBIC)

    return make


@pytest.fixture
def album(tmp_path, picture):
    def make(name="album", count=10, colours=("red", "green"), first=0):
        for k, colour in enumerate(colours):
            (tmp_path / name / colour).mkdir(parents=True, exist_ok=True)
            for i in range(first, first + count):
                picture([k, i], COLOURS[colour], (60 + i, 50)).save(tmp_path / name / colour / f"{i}.png")
        return tmp_path / name

    return make
