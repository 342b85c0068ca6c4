import os
import subprocess
import sys


def test_every_kind_of_skip_is_logged_with_its_reason(tmp_path):
    (tmp_path / "test_module.py").write_text(
        "import pytest\npytest.skip('no library', allow_module_level=True)\n"
    )
    (tmp_path / "test_cases.py").write_text(
        "import pytest\n"
        "def test_runs(): pass\n"
        "def test_inside(): pytest.skip('no card')\n"
        "@pytest.mark.skipif(True, reason='no browser')\n"
        "def test_marked(): pass\n"
    )
    log = tmp_path / "log"
    environment = {**os.environ, "SKIP_LOG": str(log), "TEST_NAME": "suite", "PYTEST_ADDOPTS": ""}
    command = [sys.executable, "-m", "pytest", "-p", "log_skips"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert log.read_text().splitlines() == [
        "suite: test_module.py: no library",
        "suite: test_cases.py::test_inside: no card",
        "suite: test_cases.py::test_marked: no browser",
    ]
