"""What a saved model of pictures takes from Python."""

import numpy as np
import pytest

from mlbench.models.common.pictures import PictureReader
from mlbench.schema import UserError


def test_folders_and_files_may_be_named_in_any_usual_way(album, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder, reader = album(count=1), PictureReader((4, 4, 3))
    files = [folder / "green" / "0.png", folder / "red" / "0.png"]
    rows = reader.transform(files)
    assert rows.shape == (2, 48) and rows[0, 1] > rows[1, 1]
    for given in (folder, "~/album", iter(files), [folder / "green", str(files[1])], np.array(files, str)):
        assert np.array_equal(reader.transform(given), rows)
    assert np.array_equal(reader.transform(files[1]), rows[1:])


def test_a_folder_without_pictures_is_named(tmp_path):
    with pytest.raises(UserError, match=f"no pictures in .*{tmp_path.name}"):
        PictureReader((4, 4, 3)).transform(tmp_path)
