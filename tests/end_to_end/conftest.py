import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import Fabric, processes_of, wait_for, weft
from pods import Daemons, PodFabric


def pytest_configure():
    # A background job or nohup inherits these as ignored, and Weft's programs respect that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """A private TMPDIR, which every test must leave with no file and no process."""
    for name in list(os.environ):
        if name.startswith("WEFT_") and name != "WEFT_BUILD":
            monkeypatch.delenv(name)
    with tempfile.TemporaryDirectory(prefix="wt") as directory:
        monkeypatch.setenv("TMPDIR", directory)
        yield Path(directory)
        assert processes_of(directory) == {}
        assert os.listdir(directory) == []


@pytest.fixture
def start_fabric(tmp_path, scratch):
    fabrics = []

    def start(*flags):
        fabrics.append(Fabric(flags, tmp_path / "stop"))
        return fabrics[-1]

    yield start
    for fabric in fabrics:
        fabric.close()
    wait_for(lambda: not processes_of(scratch))  # The agents of killed ranks.


@pytest.fixture
def start_lab(tmp_path, scratch):
    """A lab of `weft lab up`, whose controller stores its state and is restarted."""
    fabrics = []

    def start(*flags):
        lab = json.loads(weft("lab", "up", "pods", "--json", *flags).stdout)
        fabrics.append(PodFabric({"WEFT_CONTROLLER": lab["controller"]}, tmp_path / "stop"))
        fabrics[-1].at_start = fabrics[-1].holdings()
        return fabrics[-1]

    yield start
    for fabric in fabrics:
        fabric.close()
        weft("lab", "down", "pods")
    wait_for(lambda: not processes_of(scratch))
    shutil.rmtree(scratch / f"weft-labs-{os.getuid()}", ignore_errors=True)


@pytest.fixture
def daemons(tmp_path, scratch):
    (scratch / "d").mkdir()
    started = Daemons(scratch / "d")
    started.fabric = PodFabric({"WEFT_CONTROLLER": started.address}, tmp_path / "stop")
    yield started
    started.fabric.close()
    started.stop()
    wait_for(lambda: not processes_of(scratch))
    shutil.rmtree(scratch / "d")
