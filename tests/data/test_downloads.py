import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from twincaps.data.sources.downloads import Download
from twincaps.errors import TwincapsError

CONTENT = bytes(range(256)) * 400
MD5 = hashlib.md5(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if "absent" in self.path else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        body = CONTENT[::-1] if "wrong" in self.path else CONTENT
        self.server.requests += 1
        drops = "cut" in self.path or ("flaky" in self.path and self.server.requests == 1)
        self.wfile.write(body[:999] if drops else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests = 0
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_jobs_may_download_the_same_file_at_once(server, tmp_path):
    with ThreadPoolExecutor(3) as jobs:
        paths = set(jobs.map(Download(f"{server}/set.zip", MD5).fetch, [tmp_path / "new"] * 3))
    assert paths == set((tmp_path / "new").iterdir())
    assert paths.pop().read_bytes() == CONTENT


@pytest.mark.parametrize("name", ["cut.zip", "wrong.zip", "absent.zip"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, tmp_path, name):
    with pytest.raises(TwincapsError) as error:
        Download(f"{server}/{name}", MD5).fetch(tmp_path)
    assert f"{server}/{name} and put it in {tmp_path}" in str(error.value)
    assert not list(tmp_path.iterdir())


def test_a_file_that_was_packed_again_is_kept(server, tmp_path):
    (tmp_path / "set.zip").write_bytes(b"mine")
    assert Download(f"{server}/set.zip", MD5).fetch(tmp_path).read_bytes() == b"mine"


def test_a_dropped_connection_is_tried_again(server, tmp_path):
    assert Download(f"{server}/flaky.zip", MD5).fetch(tmp_path).read_bytes() == CONTENT
