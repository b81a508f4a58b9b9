import os
import socket
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from tests.support.harness import BLANK_FIGURES, TINY, blank_figures, call

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

REAL_DATA = os.environ.get("TWINCAPS_DATA") and Path(os.environ["TWINCAPS_DATA"]).resolve()


def pytest_configure():
    """Workers start after this, and libraries read it only as they load."""
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test writes to the user's folders. Workers share one cache, as a sweep's jobs do."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    os.environ.update(
        TWINCAPS_CACHE=str(shared / "cache"),
        TWINCAPS_DATA=str(own / "no-data"),
        WANDB_MODE="offline",
        WANDB_ERROR_REPORTING="false",
        CUDA_VISIBLE_DEVICES="",
        **{f"WANDB_{kind}_DIR": str(own / "wandb") for kind in ("DATA", "CACHE", "CONFIG")},
    )
    os.environ.pop("WANDB_API_KEY", None)
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def not_about_figures(monkeypatch):
    monkeypatch.setenv(BLANK_FIGURES, "1")
    with blank_figures():
        yield


@pytest.fixture
def real_data(monkeypatch):
    needed = ("omniglot/images_background.zip", "omniglot/all_runs.zip", "mnist")
    if not REAL_DATA or not all((REAL_DATA / name).exists() for name in needed):
        pytest.skip("needs Omniglot and MNIST in the folder that TWINCAPS_DATA names")
    monkeypatch.setenv("TWINCAPS_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A short run with every protocol. Tests copy it before they change it."""
    folder = tmp_path_factory.mktemp("run")
    call("train", *TINY, "evaluation=full", f"hydra.run.dir={folder}").succeeded()
    return folder
