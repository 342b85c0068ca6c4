import json
from pathlib import Path

import pytest
from support import CMAKE, ONCE, SOURCE, cached, run


@pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="this is no git checkout")
def test_an_archive_builds_and_knows_its_commit(tmp_path: Path) -> None:
    run("git", "archive", "--prefix=source/", "-o", tmp_path / "source.tar", "HEAD", cwd=SOURCE)
    run("tar", "-xf", "source.tar", cwd=tmp_path)
    assert not (tmp_path / "source/.git").exists()

    same = "CMAKE_CXX_COMPILER", "CMAKE_PREFIX_PATH", "Kokkos_DIR", "MEMSTRATA_BACKEND"
    # Unoptimized and without nvcc, which is the quickest.
    cheap = "-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG", "-DMEMSTRATA_CUDA=OFF", "-DBUILD_TESTING=OFF"
    options = [*cheap, "-DCMAKE_UNITY_BUILD=ON", *(f"-D{name}={cached(name)}" for name in same)]
    run(CMAKE, "-S", "source", "-B", "build", *options, cwd=tmp_path)
    # It must build all that is installed.
    folder = {"MEMSTRATA_BUILD_DIR": str(tmp_path / "build"), "MEMSTRATA_BACKEND": ""}
    run(tmp_path / "source/run", "--help", env=folder)
    run(CMAKE, "--install", "build", "--prefix", tmp_path / "prefix", cwd=tmp_path)

    case = "Stream", "op=triad", "size=1MiB", "--benchmark_format=json"
    results = json.loads(run(tmp_path / "prefix/bin/bench", *case, *ONCE).stdout)
    assert results["benchmarks"][0]["verified"] == 1
    head = run("git", "rev-parse", "--short", "HEAD", cwd=SOURCE).stdout.strip()
    assert results["context"]["memstrata_commit"] == head
