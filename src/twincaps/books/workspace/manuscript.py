"""A workspace together with its readings."""

from twincaps.books.layout.network import LineFinder
from twincaps.books.workspace.context import Context
from twincaps.books.workspace.open_page import OpenPage
from twincaps.books.workspace.previews import Previews
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.snapshots import Snapshot
from twincaps.books.workspace.storage.records import Contents, Page
from twincaps.books.workspace.storage.workspace import Workspace
from twincaps.models.siamese import Siamese


class Manuscript:
    def __init__(self, workspace: Workspace, model: Siamese, finder: LineFinder) -> None:
        self.workspace, self.model = workspace, model
        self.readings = Readings(workspace.folder, workspace.picture, model, finder)
        self.previews = Previews(self.readings)

    @property
    def contents(self) -> Contents:
        return self.workspace.contents

    @property
    def context(self) -> Context:
        return self.readings.contexts.of(self.contents)

    def snapshot(self, page: Page) -> Snapshot:
        return self.readings.snapshot(self.contents, page)

    def opened(self, page: Page) -> OpenPage:
        return self.readings.opened(self.contents, page)
