"""Nothing is lost, and no one is let in."""

import shutil
import signal
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.harness import ROOT, call
from tests.serving import Tab, opened, serving


def tab_on(server):
    return Tab(httpx2.Client(base_url=f"{server.address}api/", timeout=120, trust_env=False))


def test_a_change_survives_a_kill_and_a_second_server_is_refused():
    with serving("work") as server:
        tab = tab_on(server)
        tab.add_font("abot")
        tab.add_page("a boat")
        call("serve", "work", "--no-browser", "--port=0").failed(1, "Another `twincaps serve`")
        port = urlsplit(server.address).port
        call("serve", "other", "--no-browser", f"--port={port}").failed(1, f"port {port}")
        with pytest.raises(OSError):  # which a server on every address would answer
            socket.create_connection(("127.0.0.2", port), timeout=2)
        tab.confirm(2, "0")
        server.send_signal(signal.SIGKILL)
        server.result()
    with serving("work") as server:
        tab = tab_on(server)
        assert tab.labels() == "a b0at"
        tab.post("undo")
        assert tab.labels() == "a boat"
        server.send_signal(signal.SIGINT)
        server.result().failed(130)


def test_a_tab_that_has_not_seen_a_change_cannot_overwrite_or_undo_it(tab):
    tab.add_font("abot")
    tab.add_page("a boat")
    other, box = Tab(tab.client), tab.boxes()[0]
    tab.confirm(0, "mine")
    other.refused("another tab", "pages/1/confirm", symbols=[(box, "theirs")])
    other.refused("another tab", "undo")
    other.refused("another tab", "classes/delete", label="a")
    assert tab.symbols()[0]["label"] == "mine"
    Tab(tab.client).confirm(0, "theirs")
    assert tab.symbols()[0]["label"] == "theirs"


def test_a_change_that_cannot_be_written_is_not_made(tab):
    tab.add_font("ab")
    with closing(sqlite3.connect("work/workspace.sqlite3")) as database:
        database.execute(
            "CREATE TRIGGER fail BEFORE INSERT ON steps BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
    tab.refused("disk full", "classes/delete", label="a")
    with closing(sqlite3.connect("work/workspace.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM records").fetchone() == (2,)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example:8000"},
        {"Host": "127.0.0.1.elsewhere.example:8000"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_change(tab, headers):
    assert tab.client.get("workspace", headers=headers).status_code == 403
    assert tab.client.post("example", headers=headers).status_code == 403
    ours = {"Host": "localhost:8000", "Origin": "http://localhost:8000"}
    assert tab.client.get("workspace", headers=ours).json()["revision"] == 0


def test_no_name_in_a_request_reaches_a_file(tab):
    Path("secret.png").write_bytes((ROOT / "examples/pages/chart.png").read_bytes())
    for path in ("api/scans/..%2F..%2Fsecret.png/1", "..%2Fapp.py", "%2E%2E/example/chart.png"):
        assert tab.client.get(f"http://127.0.0.1:8000/{path}").is_client_error
    page = tab.client.get("http://127.0.0.1:8000/")
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_an_oversized_upload_is_refused_before_it_is_read(tab):
    answer = tab.client.post("pages", headers={"Content-Length": str(10**9)})
    assert answer.status_code == 413 and "200 MB" in answer.json()["error"]
    assert tab.client.post("pages", content=iter([b"endless"])).status_code == 411


def test_a_workspace_that_cannot_be_used_is_named_and_left_alone():
    Path("file").write_text("mine")
    call("serve", "file").failed(1, "Cannot use the workspace file")
    with opened():
        pass
    with closing(sqlite3.connect("work/workspace.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    call("serve", "work").failed(1, "Upgrade twincaps")
    Path("work/workspace.sqlite3").write_text("damaged " * 50)
    call("serve", "work").failed(1, "not a database")
    assert Path("work/workspace.sqlite3").read_text() == "damaged " * 50


@pytest.mark.parametrize("model", ["pretrained", "pretrained_v1"])
def test_workspace_1_opens_whole_with_either_preparation(model):
    shutil.copytree(ROOT / "tests/fixtures/format1/workspace", "work")
    with opened(model=model) as tab:
        assert tab.classes() == {"a": 1, "b": 1, "o": 1, "t": 1, "zero": 1}
        assert tab.client.get("export/text").text == "ab0a\n"
        tab.post("undo")
        assert tab.client.get("export/text").text == "ab0at\n"
