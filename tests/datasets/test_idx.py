import gzip
import hashlib
import struct

import numpy as np
import pytest

from mlbench.datasets.idx import read_idx
from mlbench.schema import UserError

RAW = b"\0\0\x08\x03" + struct.pack(">3I", 2, 3, 4) + bytes(range(24))
CHECKSUM = hashlib.sha256(RAW).hexdigest()


@pytest.mark.parametrize("name, pack", [("a.gz", gzip.compress), ("a", bytes)])
def test_reads_plain_and_gzipped(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(RAW))
    assert np.array_equal(read_idx(tmp_path / name, CHECKSUM), np.arange(24).reshape(2, 3, 4))


@pytest.mark.parametrize(
    "raw, cause",
    [
        (b"", "does not start like"),
        (b"\0\0\x0d\x01" + RAW[4:], "does not start like"),
        (b"\0\0\x08\xff" + RAW[4:], "does not start like"),
        (RAW[:9], "inside its header"),
        (RAW[:4] + struct.pack(">3I", 2**32 - 1, 1000, 1000), "claims"),
        (RAW[:4] + struct.pack(">3I", 2**31, 2**31, 4), "claims"),  # 0 in 64-bit arithmetic
        (RAW[:4] + struct.pack(">3I", 0, 2**31, 2**31), "claims"),
        (RAW[:4] + struct.pack(">3I", 2**30, 1, 1), "ends after 0"),
        (RAW[:-1], "ends after 23"),
        (RAW + b"x", "longer"),
        (RAW[:-1] + b"x", "checksum"),
    ],
)
def test_names_the_damage(tmp_path, raw, cause):
    (tmp_path / "a.gz").write_bytes(gzip.compress(raw))
    with pytest.raises(UserError, match=cause):
        read_idx(tmp_path / "a.gz", CHECKSUM)


@pytest.mark.parametrize(
    "name, whole", [("a.gz", gzip.compress(RAW, mtime=0)), ("a", RAW)], ids=["gz", "plain"]
)
def test_any_cut_or_changed_byte_is_refused_or_harmless(tmp_path, name, whole):
    cuts = [whole[:i] for i in range(len(whole))]
    flips = [
        whole[:i] + bytes([whole[i] ^ bit]) + whole[i + 1 :] for i in range(len(whole)) for bit in (1, 8, 128)
    ]
    for damaged in cuts + flips:
        (tmp_path / name).write_bytes(damaged)
        try:
            values = read_idx(tmp_path / name, CHECKSUM)
        except UserError:
            continue
        assert values.tobytes() == RAW[16:] and damaged not in cuts
