"""A fixture for tests of verdicts, which must not depend on the state of this machine's GPU."""

import os

import pytest


@pytest.fixture(scope="module", autouse=True)
def nvml_hidden(tmp_path_factory):
    """Hides the card's errors, throttling and other users from the module that imports this. The
    loader stops at the first file with NVML's name, and this one is empty."""
    folder = tmp_path_factory.mktemp("no_nvml")
    (folder / "libnvidia-ml.so.1").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)
        yield
