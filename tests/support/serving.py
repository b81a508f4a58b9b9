"""A workspace behind its routes, in this process or as `twincaps serve`."""

import time
from contextlib import closing, contextmanager
from pathlib import Path

from fastapi.testclient import TestClient

from tests.support.composing import SANS, printed
from tests.support.harness import PATIENCE, started
from twincaps.books.layout.network import LineFinder
from twincaps.books.learning.learner import Learner
from twincaps.books.network import load_network
from twincaps.books.web.app import application
from twincaps.books.workspace.background.process import Background, Settings
from twincaps.books.workspace.background.worker import Worker
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.storage.workspace import Workspace
from twincaps.images.decoding import encoded
from twincaps.models import load_model

SECRET = "0" * 48


class Tab:
    """It sends each change with the revision that it saw last, as the page does."""

    def __init__(self, client):
        self.client = client
        self.seen = self.get("workspace")["revision"]

    def get(self, path):
        return self.client.get(path).raise_for_status().json()

    def send(self, path, file=None, **fields):
        body = {"json": fields} if file is None else {"files": {"file": file}, "data": fields}
        answer = self.client.post(path, params={"seen": self.seen}, **body)
        if answer.is_success:
            self.seen = (answer.json() or {}).get("revision", self.seen)
        return answer

    def post(self, path, file=None, **fields):
        answer = self.send(path, file, **fields)
        assert answer.is_success, answer.text
        return answer.json()

    def refused(self, phrase, path, file=None, **fields):
        before = self.get("workspace")
        answer = self.send(path, file, **fields)
        assert answer.is_client_error and phrase in answer.json()["error"], answer.text
        assert self.get("workspace") == before

    def add_font(self, characters):
        self.post("alphabet/font", SANS.read_bytes(), name="sans.ttf", characters=characters)

    def add_page(self, text, name="page.png", **fields):
        self.post("pages", encoded(printed(text, shift=3)), name=name, **fields)

    def classes(self):
        return {each["label"]: len(each["pictures"]) for each in self.get("workspace")["classes"]}

    def lines(self, page=1):
        return self.get(f"pages/{page}")["lines"]

    def symbols(self, page=1):
        return [symbol for line in self.lines(page) for symbol in line["symbols"]]

    def text(self):
        return self.client.get("export/text?plain=true").raise_for_status().text

    def catch_up(self, steps=5, may_learn=True):
        """Do here what the background would. It gives each status on the way."""
        book, told = self.client.app.state.manuscript, []
        learner = Learner(book.readings.finder, steps=steps)
        worker = Worker(book.readings, lambda: book.contents, learner, told.append)
        while worker.do_next(may_learn):
            pass
        return told

    def boxes(self):
        return [symbol["box"] for symbol in self.symbols()]

    def labels(self, page=1):
        return "".join(" " * each["space"] + each["label"] for each in self.symbols(page))

    def confirm(self, place, label):
        self.post("pages/1/confirm", symbols=[(self.boxes()[place], label)])


@contextmanager
def opened(folder="work", model=None):
    with closing(Workspace(Path(folder))) as workspace:
        manuscript = Manuscript(workspace, load_model(model), load_network(LineFinder))
        app = application(manuscript, Background(Settings(folder)), 8000, SECRET)
        with TestClient(
            app, base_url="http://127.0.0.1:8000/api/", cookies={"twincaps-8000": SECRET}
        ) as client:
            yield Tab(client)


def without_background():
    Background.start = lambda self: None


@contextmanager
def serving(*arguments, background=False):
    """The background takes seconds to start, and changes the readings when it has learnt."""
    prepare = None if background else without_background
    with started("serve", "--no-browser", "--port=0", *arguments, prepare=prepare) as server:
        deadline, (out, _) = time.monotonic() + PATIENCE, server.streams
        while not (out.exists() and out.read_text().endswith("\n")):
            assert server.process.is_alive() and time.monotonic() < deadline, server.result()
            time.sleep(0.02)
        server.address = out.read_text().strip()
        yield server
