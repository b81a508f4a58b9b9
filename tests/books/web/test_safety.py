"""Nothing is lost, and no one is let in."""

import mimetypes
import os
import shutil
import signal
import socket
import sqlite3
import time
import webbrowser
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.support.composing import printed
from tests.support.harness import ROOT, call, started, wait_for
from tests.support.serving import Tab, opened, serving, without_background
from twincaps.images.decoding import encoded
from twincaps.models import load_model, save_model


def tab_on(server):
    routes = httpx2.URL(server.address).join("api/")
    client = httpx2.Client(base_url=routes, timeout=120, trust_env=False)
    client.get(server.address).raise_for_status()
    return Tab(client)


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


@pytest.mark.parametrize("version", [1, 2, 3])
def test_workspace_1_opens_whole_with_any_preparation(version):
    model = load_model()
    model.preparation = replace(model.preparation, version=version)
    save_model(model, "model.safetensors")
    shutil.copytree(ROOT / "tests/books/fixtures/workspace/v1", "work")
    with opened(model="model.safetensors") as tab:
        assert tab.classes() == {"a": 1, "b": 1, "o": 1, "t": 1, "zero": 1}
        assert tab.client.get("export/text").text == "ab0a\n"
        tab.post("undo")
        assert tab.client.get("export/text").text == "ab0at\n"
        tab.post("redo")
        assert tab.client.get("export/text").text == "ab0a\n"


def killed_in_the_migration(statement):
    connect = sqlite3.connect

    def traced(*arguments, **options):
        def trace(text):
            if statement in text:
                os.kill(os.getpid(), signal.SIGKILL)

        (connection := connect(*arguments, **options)).set_trace_callback(trace)
        return connection

    sqlite3.connect = traced


@pytest.mark.parametrize("statement", ["COLUMN is_undoing", "user_version = ", "COMMIT"])
def test_a_kill_leaves_no_migration_half_done(statement):
    def dump(folder):
        with closing(sqlite3.connect(Path(folder, "workspace.sqlite3"))) as database:
            return list(database.iterdump()), database.execute("PRAGMA user_version").fetchone()

    for folder in ("work", "untouched"):
        shutil.copytree(ROOT / "tests/books/fixtures/workspace/v1", folder)
    with started("serve", "work", prepare=partial(killed_in_the_migration, statement)) as server:
        assert server.result().code == -signal.SIGKILL
    assert dump("work") == dump("untouched")
    with opened() as tab:
        assert len(tab.classes()) == 5 and dump("work")[1] == (3,)


def test_workspace_2_opens_whole():
    shutil.copytree(ROOT / "tests/books/fixtures/workspace/v2", "work")
    with opened() as tab:
        assert tab.text() == "typed ſo\na b0at\n"
        assert [line["is_left_out"] for line in tab.lines()] == [False, False, True]
        tab.post("redo")
        assert tab.text() == "typed ſo\na b0a\n"


def test_workspace_3_opens_whole():
    shutil.copytree(ROOT / "tests/books/fixtures/workspace/v3", "work")
    with opened() as tab:
        assert tab.text() == "typed ſo\na b0ath\n"
        tab.post("undo")
        assert tab.text() == "typed ſo\na b0at\n"


def test_scripts_have_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    with opened() as tab:
        answer = tab.client.get("http://127.0.0.1:8000/main.js")
    assert answer.headers["content-type"].startswith("text/javascript")


def test_with_no_secret_no_route_shows_or_changes_the_work(tab):
    tab.add_font("ab")
    routes = tab.client.app.openapi()["paths"]
    assert len(routes) > 20
    for cookies, token in [({}, None), ({"twincaps-8000": "0"}, "é"), ({}, "1" * 48)]:
        tab.client.cookies = cookies
        for path, methods in routes.items():
            for method in methods:
                address = "http://127.0.0.1:8000" + path.format_map(defaultdict(lambda: 1))
                answer = tab.client.request(method, address, params={"token": token, "seen": 1})
                assert answer.status_code == 403 and "set-cookie" not in answer.headers, path
    assert "set-cookie" not in tab.client.get("http://127.0.0.1:8000/").headers


def noting_the_browsers_address():
    without_background()
    webbrowser.open = lambda address: Path("opened").write_text(address)


def test_the_browser_gets_the_secret_through_a_private_file_and_tabs_outlive_a_restart(free_port):
    with started(
        "serve", "work", f"--port={free_port}", prepare=noting_the_browsers_address
    ) as server:
        wait_for("opened", server)
        while not (given := Path("opened").read_text()):
            time.sleep(0.02)
        server.address = server.streams[0].read_text().strip()
        file = Path(urlsplit(given).path)
        assert given.startswith("file:") and server.address.split("=")[1] not in given
        assert server.address in file.read_text() and file.stat().st_mode & 0o077 == 0
        tab = tab_on(server)
    with serving("work", f"--port={free_port}"):
        assert tab.get("workspace")["revision"] == 0


def test_a_workspace_old_or_new_is_its_owners_alone():
    shutil.copytree(ROOT / "tests/books/fixtures/workspace/v1", "old")
    Path("shared").mkdir(0o755)
    Path("shared/notes.txt").touch(0o644)
    for folder in ("old", "new", "shared"):
        with opened(folder) as tab:
            tab.add_page("a bat")
            tab.lines()
    public = [str(path) for path in Path().rglob("*") if path.stat().st_mode & 0o077]
    assert sorted(public) == ["shared", "shared/notes.txt"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_scans_with_no_database_are_no_empty_workspace(damage):
    shutil.copytree(ROOT / "tests/books/fixtures/workspace/v1", "work")
    damage(Path("work/workspace.sqlite3"))
    for _ in range(2):
        call("serve", "work").failed(1, "has scans, but its workspace.sqlite3 is empty or missing")


def test_an_alphabet_names_no_page_and_erasing_leaves_no_trace_of_a_deleted_one(tab):
    def stored():
        return b"".join(path.read_bytes() for path in Path("work").rglob("*") if path.is_file())

    tab.add_font("abot")
    tab.add_page("a boat", name="kept.png")
    tab.add_page("to bat", name="telltale.png")
    tab.post("pages/2/confirm", symbols=[(tab.symbols(2)[0]["box"], "t")])
    drawing = encoded(printed("k"))
    tab.post("alphabet/drawing", drawing, label="unwanted")
    tab.post("classes/delete", label="unwanted")
    tab.post("pages/2/lines/1/type", text="a secret line")
    tab.lines(2)
    tab.post("pages/2/delete")
    assert b"telltale" not in tab.client.get("export/alphabet").content
    traces = (
        b"telltale",
        b"unwanted",
        b"a secret line",
        drawing[100:200],
        encoded(printed("to bat", shift=3)),
    )
    assert all(trace in stored() for trace in traces)
    tab.post("erase")
    assert not any(trace in stored() for trace in traces)
    assert (tab.labels(), tab.classes()["t"]) == ("a boat", 2)
    tab.refused("nothing to undo", "undo")
