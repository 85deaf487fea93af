"""Downloads, from a server on this machine that stands in for the real ones."""

import gzip
import hashlib
import io
import struct
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from mlbench.datasets import builtin
from mlbench.schema import UserError

IMAGES = b"\0\0\x08\x03" + struct.pack(">3I", 3, 2, 2) + bytes(range(12))
LABELS = b"\0\0\x08\x01" + struct.pack(">I", 3) + bytes([2, 0, 1])
RAW = {name: IMAGES if "images" in name else LABELS for name in builtin.FASHION_FILES}
LETTERS = "".join(f"{letter},{','.join(map(str, range(16)))}\n" for letter in "TID").encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    state = SimpleNamespace(requests=0, fault=None, cache=tmp_path / "cache")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as letters:
        letters.writestr("letter-recognition.data", LETTERS)
    files = {name: gzip.compress(raw) for name, raw in RAW.items()} | {"letter.zip": archive.getvalue()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            body = files[self.path[1:]]
            self.send_response(404 if state.fault == "absent" else 200)
            if state.fault != "cut off unannounced":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if state.fault == "corrupt":
                body = body[:20] + b"!" * 50 + body[70:]
            self.wfile.write(body[:20] if state.fault in ("cut off", "cut off unannounced") else body)

        def log_message(self, *arguments):
            pass

    http = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, args=(0.005,), daemon=True).start()
    state.stop = lambda: (http.shutdown(), http.server_close())
    for name, file in (("FASHION_URL", ""), ("LETTER_URL", "letter.zip")):
        monkeypatch.setattr(builtin, name, f"http://127.0.0.1:{http.server_port}/{file}")
    monkeypatch.setattr(builtin, "FASHION_FILES", {name: sha256(raw) for name, raw in RAW.items()})
    monkeypatch.setattr(builtin, "LETTER_FILES", dict.fromkeys(builtin.LETTER_FILES, sha256(LETTERS)))
    monkeypatch.setattr(builtin, "LETTER_TRAINING_ROWS", 2)
    monkeypatch.setattr("pooch.os_cache", lambda _: state.cache)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("MLBENCH_DATA_DIR", raising=False)
    yield state
    state.stop()


def sha256(raw):
    return hashlib.sha256(raw).hexdigest()


def test_downloads_once(server):
    for _ in range(2):
        data = builtin.fashion_mnist()
        assert data.X_test.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
        assert data.y_train.tolist() == [2, 0, 1] and server.requests == 4


def test_letter_has_its_label_first(server):
    data = builtin.letter()
    assert (data.y_train.tolist(), data.y_test.tolist()) == (["T", "I"], ["D"])
    assert data.X_test.tolist() == [list(range(16))]


@pytest.mark.parametrize("read", [builtin.fashion_mnist, builtin.letter])
@pytest.mark.parametrize("fault", ["cut off", "cut off unannounced", "corrupt", "absent"])
def test_a_bad_download_is_not_kept(server, fault, read):
    server.fault = fault
    with pytest.raises(UserError, match="cannot download"):
        read()
    assert not [path for path in server.cache.rglob("*") if path.is_file()]
    server.fault = None
    assert len(read().y_test)


def test_a_damaged_cache_is_fetched_again(server):
    builtin.fashion_mnist()
    next(server.cache.rglob("*.gz")).write_bytes(b"rot")
    assert builtin.fashion_mnist().y_test.tolist() == [2, 0, 1] and server.requests == 5


def test_offline_the_error_says_which_files_go_where(server):
    server.stop()
    with pytest.raises(UserError, match="DIR/fashion_mnist and set MLBENCH_DATA_DIR=DIR") as caught:
        builtin.fashion_mnist()
    assert all(name in str(caught.value) for name in [*RAW, builtin.FASHION_URL])


@pytest.mark.parametrize(
    "folder, zipped", [("fashion_mnist", True), ("fashion-mnist", True), ("", True), ("", False)]
)
def test_copies_on_disk_need_no_network(server, tmp_path, monkeypatch, folder, zipped):
    (tmp_path / folder).mkdir(exist_ok=True)
    for name, raw in RAW.items():
        path = tmp_path / folder / (name if zipped else name.removesuffix(".gz"))
        path.write_bytes(gzip.compress(raw, 1) if zipped else raw)
    monkeypatch.setenv("MLBENCH_DATA_DIR", str(tmp_path))
    assert builtin.fashion_mnist().y_test.tolist() == [2, 0, 1] and server.requests == 0
    path.write_bytes(b"rot")
    with pytest.raises(UserError, match="is damaged"):
        builtin.fashion_mnist()
    assert path.read_bytes() == b"rot"
