from pathlib import Path

import pytest
from manual import Reader
from support import BUILD, CMAKE, CPACK, run


@pytest.fixture(scope="session")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """What cmake --install gives, moved from where it was put."""
    folder = tmp_path_factory.mktemp("installed")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The folder in CPack's archive."""
    folder = tmp_path_factory.mktemp("unpacked")
    run(CPACK, "--config", BUILD / "CPackConfig.cmake", "-B", folder / "work")
    (archive,) = (folder / "work").glob("memstrata-*.tar.gz")
    run("tar", "-xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


@pytest.fixture(scope="session")
def reader(installed: Path, tmp_path_factory: pytest.TempPathFactory) -> Reader:
    return Reader(installed, tmp_path_factory.mktemp("manual"))


@pytest.fixture(params=["installed", "unpacked"])
def prefix(request: pytest.FixtureRequest) -> Path:
    return request.getfixturevalue(request.param)
