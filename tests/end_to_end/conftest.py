import os
import tempfile
from pathlib import Path

import pytest

from harness import Fabric, processes_of, wait_for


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
