"""Run the product's commands, in this process or in a new one."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from twincaps.cli.main import main
from twincaps.progress import log

ROOT = Path(__file__).parents[1]
PATIENCE = 300
FEW_GLYPHS = (
    *("data.train_alphabets=2", "data.held_out_alphabets=2"),
    *("data.characters=5", "data.drawers=4"),
)
SHORT = ("trainer.max_steps=4", "trainer.validations=2", "evaluation.trials=40")
TINY = (*FEW_GLYPHS, *SHORT)
# With none of the curves, a run draws fewer figures.
BARE = ("evaluation.protocols=[verification]", "evaluation.baselines=[]")


@dataclass
class Result:
    code: int
    out: str
    err: str

    def succeeded(self):
        assert self.code == 0, self.out + self.err
        return self

    def failed(self, code, *phrases):
        assert self.code == code, self.out + self.err
        assert "Traceback" not in self.err, self.err
        for phrase in phrases:
            assert phrase in self.err, self.err
        return self

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def call(*arguments):
    """`twincaps ...` in this process, which spares the time to import Lightning."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    code = 0
    with (
        patch.object(sys, "argv", ["twincaps", *map(str, arguments)]),
        patch.object(sys, "path", list(sys.path)),
        patch.multiple(log, handlers=[], propagate=True),
        patch.dict(os.environ),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ending:
            code = ending.code
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    return Result(code, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)


def twincaps(*arguments, **options):
    return run(sys.executable, "-m", "twincaps", *arguments, **options)


@contextmanager
def started(*arguments, log_file="log.txt", **options):
    with Path(log_file).open("w") as file:
        command = [sys.executable, "-m", "twincaps", *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=file, stderr=file, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(pattern, process):
    deadline = time.monotonic() + PATIENCE
    while not any(Path().glob(pattern)):
        assert process.poll() is None, Path("log.txt").read_text()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def metrics(folder):
    return json.loads((Path(folder) / "metrics.json").read_text())


def rows(folder, **wanted):
    """By default, the model's own overall rows."""
    wanted = {"baseline": None, "group": None, "block": None} | wanted
    found = metrics(folder)["results"]
    return [row for row in found if all(row.get(key) == value for key, value in wanted.items())]
