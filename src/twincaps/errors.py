"""The errors that a user can mend. Commands print them without a traceback."""


class TwincapsError(Exception):
    """Bad input or a failed job. The message says what was found and what to do."""

    exit_code = 1


class UsageError(TwincapsError):
    """Arguments or settings that cannot work."""

    exit_code = 2


class OutputRefused(UsageError):
    """Writing a file would lose someone's work."""


class ImageError(TwincapsError):
    """One image cannot be used; others may be fine."""


class PagesLeft(UserWarning):
    """A file has more pages than the one that was used."""


class AlreadyReported(TwincapsError):
    """Another process of the job has said what went wrong."""


class Stopped(TwincapsError):
    """A signal ended the work. The exit code is the shell's for that signal."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number

    def __str__(self) -> str:
        return "Stopped."


class StoppedAlone(Stopped):
    """One job was interrupted, as by W&B's Stop button, and its sweep was not."""
