"""A fixture for tests of conclusions, which must not depend on other work on this machine."""

import os

import pytest


@pytest.fixture
def idle_cores(monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", os.environ["IDLE_CORES"], prepend=os.pathsep)
