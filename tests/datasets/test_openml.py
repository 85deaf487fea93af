"""OpenML, from a server on this machine that stands in for the real one."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from mlbench.datasets.load import load
from mlbench.schema import Component, UserError

ROWS = "".join(f"{i / 7},{i % 3 + 1},{'ab'[i % 2]}\n" for i in range(40))
HEAD = "@relation r\n@attribute x real\n@attribute site {1,2,3}\n@attribute kind {a,b}\n@data\n"
ARFF = (HEAD + ROWS).encode()
ABOUT = {"name": "trees", "version": "1", "status": "active", "format": "ARFF", "description": ""}
ABOUT |= {"url": "https://www.openml.org/data/7.arff", "md5_checksum": hashlib.md5(ARFF).hexdigest()}
FEATURES = [
    {"index": str(i), "name": name, "data_type": kind, "is_target": str(name == "kind").lower()}
    | {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    for i, (name, kind) in enumerate([("x", "numeric"), ("site", "nominal"), ("kind", "nominal")])
]
PAGES = {
    "/api/v1/json/data/7": {"data_set_description": ABOUT},
    "/api/v1/json/data/features/7": {"data_features": {"feature": FEATURES}},
    "/api/v1/json/data/qualities/7": {
        "data_qualities": {"quality": [{"name": "NumberOfInstances", "value": "40"}]}
    },
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in PAGES or self.path == "/data/7.arff" else 412)
        self.end_headers()
        self.wfile.write(json.dumps(PAGES[self.path]).encode() if self.path in PAGES else ARFF)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    http = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, args=(0.005,), daemon=True).start()
    local, opener = f"http://127.0.0.1:{http.server_port}", build_opener(ProxyHandler({}))
    monkeypatch.setattr(
        "sklearn.datasets._openml.urlopen", lambda ask: opener.open(local + urlsplit(ask.full_url).path)
    )
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    yield lambda: (http.shutdown(), http.server_close())
    http.shutdown()
    http.server_close()


def fetch(**params):
    return load(Component("openml", "mlbench.datasets.openml.openml", params))


def test_downloads_once_with_its_target_and_categories(server):
    for _ in range(2):
        data = fetch(id=7, target=None, folds=None)
        assert data.notes[0] == "Read OpenML's trees (id 7): 40 rows, 3 columns"
        assert data.X_train.site.dtype == "category" and data.y_test.tolist() == [
            "ab"[i % 2] for i in data.test_ids
        ]
        server()
    assert fetch(id=7, target="site", drop="kind").feature_names == ("x",)


def test_errors_name_their_cause(server):
    with pytest.raises(UserError, match=r"needs dataset\.id"):
        fetch(id=None)
    with pytest.raises(UserError, match="8 not found"):
        fetch(id=8)
    server()
    with pytest.raises(UserError, match="cannot download"):
        fetch(id=7)
