import pytest
from profiling import Profiler


@pytest.fixture
def profiler(tmp_path):
    return Profiler(tmp_path)
