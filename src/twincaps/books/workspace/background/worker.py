"""What to do next for a workspace, and doing it."""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from twincaps.books.learning.corpus import corpus_of
from twincaps.books.learning.learner import Learner
from twincaps.books.workspace import groups
from twincaps.books.workspace.background.training_data import can_learn, sources_of, stamp_of
from twincaps.books.workspace.context import is_outgrown
from twincaps.books.workspace.previews import Previews
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.snapshots import work_on
from twincaps.books.workspace.storage.records import Contents, Page
from twincaps.errors import TwincapsError

READING_SECONDS = 45  # after learning, before it learns again


@dataclass(frozen=True)
class Status:
    """`results` counts what has been finished. `faults` are the last learning's."""

    doing: str = ""
    done: int = 0
    total: int = 0
    results: int = 0
    faults: list[str] = field(default_factory=list)


class Outdated(Exception):
    """The work in hand is of no use any more."""


class Worker:
    """`contents` gives the workspace as it is now."""

    def __init__(
        self,
        readings: Readings,
        contents: Callable[[], Contents],
        learner: Learner,
        tell: Callable[[Status], object],
    ) -> None:
        self._readings, self._contents, self._learner = readings, contents, learner
        self._tell, self._status, self._learnt_at = tell, Status(), -float("inf")
        self._failed: set[object] = set()
        self._done_with: Contents | None = None

    def do_next(self, may_learn: bool = True) -> bool:
        """Whether there was anything to do."""
        readings, contents = self._readings, self._contents()
        if contents is self._done_with:
            return False
        stamp = stamp_of(contents)
        has_news = bool(stamp) and stamp not in {readings.contexts.learnt_from(), *self._failed}
        lacks_groups = bool(contents.pages) and not groups.are_current(readings, contents)
        pages = list(contents.pages.values())
        stale = [page for page in pages if not readings.current(contents, page)]
        stale = [page for page in stale if self._attempt(contents, page) not in self._failed]
        # With no reader, only the slow first reading could read the pages.
        is_urgent = has_news and readings.contexts.of(contents).state is None
        is_rested = is_urgent or time.monotonic() > self._learnt_at + READING_SECONDS
        if lacks_groups and not is_urgent:
            self._say("Grouping the symbols")
            groups.find_groups(readings, contents)
        elif has_news and (is_rested or not stale):
            if not may_learn:
                return False
            self._learn(contents, stamp)
        elif stale:
            self._say("Reading the pages", len(pages) - len(stale), len(pages))
            self._read(contents, min(stale, key=lambda page: self._age(contents, page)))
        else:
            self._say("")
            self._done_with = contents
            return False
        self._status = replace(self._status, results=self._status.results + 1)
        self._tell(self._status)
        return True

    def _learn(self, contents: Contents, stamp: str) -> None:
        faults: list[str] = []
        labels, done = list(contents.classes), 0

        def check() -> None:
            now = self._contents()
            if not can_learn(now) or is_outgrown(labels or list(now.classes), now):
                raise Outdated

        def on_step() -> None:
            nonlocal done
            if (done := done + 1) % 5 == 0:
                self._say("Learning", done, steps)
                check()

        try:
            self._say("Looking at the pages")
            sources = sources_of(self._readings, contents, check)
            if not sources.pages and not sources.typed:
                self._failed.add(stamp)
                return
            corpus = corpus_of(sources, faults.append)
            labels, steps = corpus.book.labels, self._learner.steps_for(corpus)
            state = self._learner.fit(sources, corpus, on_step)
            self._readings.contexts.keep(state, stamp, contents)
            self._learnt_at = time.monotonic()
        except Outdated:
            return
        except Exception as error:  # the next change gets another try, and the pages are still read
            self._failed.add(stamp)
            faults.append(_worded(error))
        self._status = replace(self._status, faults=faults[:20])

    def _read(self, contents: Contents, page: Page) -> None:
        with suppress(Exception):  # the person is told when they open it
            self._readings.snapshot(contents, page)
            Previews(self._readings).reduced(page)
        if not self._readings.current(contents, page):
            self._failed.add(self._attempt(contents, page))

    def _attempt(self, contents: Contents, page: Page) -> object:
        return work_on(contents, page), self._readings.contexts.of(contents).stamp(page.direction)

    def _age(self, contents: Contents, page: Page) -> tuple[bool, int]:
        """Those that a person has changed come first, and then the one that has waited longest."""
        snapshot = self._readings.cached(page)
        is_changed = snapshot and snapshot.work != work_on(contents, page)
        return not is_changed, self._readings.read_at(page)

    def _say(self, doing: str, done: int = 0, total: int = 0) -> None:
        if (status := replace(self._status, doing=doing, done=done, total=total)) != self._status:
            self._status = status
            self._tell(status)


def _worded(error: Exception) -> str:
    if isinstance(error, TwincapsError):
        return str(error)
    traceback.print_exception(error)
    return f"your latest work, since learning failed ({error!r}). The terminal has the details."
