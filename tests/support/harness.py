"""Run the product's commands, in this process or in a new one."""

import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from twincaps.cli.main import main
from twincaps.progress import log

ROOT = Path(__file__).parents[2]
AWKWARD = ROOT / "tests/fixtures/awkward"
PATIENCE = 300
BLANK_FIGURES = "TESTS_BLANK_FIGURES"  # tells the processes that a test starts
FEW_GLYPHS = (
    *("data.train_alphabets=2", "data.held_out_alphabets=2"),
    *("data.characters=5", "data.drawers=4"),
)
SHORT = ("trainer.max_steps=4", "trainer.validations=2", "evaluation.trials=40")
TINY = (*FEW_GLYPHS, *SHORT)
# With none of the curves, a run draws fewer figures.
BARE = ("evaluation.protocols=[verification]", "evaluation.baselines=[]")
# The least that trains. The steps are left to the test.
MICRO = (
    *(*FEW_GLYPHS, *BARE, "evaluation.trials=20", "model.height=16", "model.width=16"),
    *("model.encoder.widths=[8,8]", "model.encoder.depths=[0,1]", "model.encoder.cell_dim=4"),
)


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
    """`twincaps ...` in this process, for a command that starts no other."""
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


def cold(*arguments, **options):
    """`twincaps ...` in a new interpreter, as a user starts it."""
    return run(sys.executable, "-m", "twincaps", *arguments, **options)


def twincaps(*arguments, **options):
    with started(*arguments, **options) as process:
        return process.result()


@dataclass
class Started:
    process: multiprocessing.Process
    streams: list[Path]

    def result(self):
        self.process.join(PATIENCE)
        return Result(self.process.exitcode, *(path.read_text() for path in self.streams))

    def send_signal(self, number):
        os.kill(self.process.pid, number)


@contextmanager
def started(*arguments, env=None, prepare=None):
    """`twincaps ...` in a process of its own, forked from one that has imported Lightning.

    That takes a tenth of a second, where a new interpreter takes ten. `prepare` is called first.
    """
    multiprocessing.set_forkserver_preload(["twincaps.jobs.preload", "hydra", __name__])
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("out", "err")]
        process = multiprocessing.get_context("forkserver").Process(
            target=_as_twincaps,
            args=([*map(str, arguments)], os.environ | (env or {}), streams, prepare),
        )
        process.start()
        try:
            yield Started(process, streams)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()


def _as_twincaps(arguments, environment, streams, prepare):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    # Its own processes are forked from it in turn. The tests that start cold have the other ways.
    multiprocessing.set_start_method("fork", force=True)
    multiprocessing.set_start_method = lambda *args, **kwargs: None
    sys.argv = ["twincaps", *arguments]
    if BLANK_FIGURES in environment:
        blank_figures().start()
    if prepare:
        prepare()
    main()


def blank_figures():
    """Figures are built and not drawn, which saves a quarter of a tiny job's time."""
    # pyplot reads the name and signature of savefig when it is first imported.
    return patch("matplotlib.figure.Figure.savefig", autospec=True)


def wait_for(pattern, job):
    deadline = time.monotonic() + PATIENCE
    while not any(Path().glob(pattern)):
        assert job.process.is_alive(), job.result()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def metrics(folder):
    return json.loads((Path(folder) / "metrics.json").read_text())


def rows(folder, **wanted):
    """By default, the model's own overall rows."""
    wanted = {"baseline": None, "group": None, "block": None} | wanted
    found = metrics(folder)["results"]
    return [row for row in found if all(row.get(key) == value for key, value in wanted.items())]
