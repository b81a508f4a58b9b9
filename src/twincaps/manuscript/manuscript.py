"""A workspace together with its readings."""

from twincaps.formats.workspace import Workspace
from twincaps.formats.workspace_records import Contents, Page
from twincaps.manuscript.knowledge import Knowledge
from twincaps.manuscript.open_page import OpenPage
from twincaps.manuscript.previews import Previews
from twincaps.manuscript.readings import Readings
from twincaps.manuscript.sheets import Sheet
from twincaps.models.line_finder import LineFinder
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
    def knowledge(self) -> Knowledge:
        return self.readings.memory.of(self.contents)

    def sheet(self, page: Page) -> Sheet:
        return self.readings.sheet(self.contents, page)

    def opened(self, page: Page) -> OpenPage:
        return self.readings.opened(self.contents, page)
