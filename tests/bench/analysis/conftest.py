import json
import os
import resource
import subprocess
from pathlib import Path

import pytest


def program(name, folder):
    def start(*arguments, code=0, env=None, limits=None):
        def restrict():
            for kind, value in limits.items():
                resource.setrlimit(kind, (value, value))

        done = subprocess.run(
            [Path(os.environ["TOOLS"], name), *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=600,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": ""} | (env or {}),
            preexec_fn=restrict if limits else None,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr and "Warning" not in done.stderr
        return done

    return start


@pytest.fixture
def compare(tmp_path):
    return program("bench-compare", tmp_path)


@pytest.fixture
def report(tmp_path):
    return program("bench-report", tmp_path)


@pytest.fixture
def save(tmp_path):
    def write(name, document):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document, indent=1))
        return path

    return write


@pytest.fixture
def load(save):
    from memstrata.reading import read_runs

    return lambda *documents: read_runs(
        [save(f"{name}.json", document) for name, document in zip("abcd", documents, strict=False)]
    )
