import os
import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_FOLDER"]).resolve()
CMAKE = os.environ.get("CMAKE", "cmake")
CPACK = os.environ.get("CPACK", "cpack")
ONCE = ("--benchmark_min_time=1x", "--benchmark_min_warmup_time=0")
LIKE_THE_HARNESS = "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS", "CMAKE_EXE_LINKER_FLAGS"


def run(
    *command: str | Path, code: int = 0, cwd: Path | None = None, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env={**os.environ, **(env or {})}
    )
    assert done.returncode == code, done.stdout[-4000:] + done.stderr[-4000:]
    return done


def cached(name: str) -> str:
    """The value of a CMake variable in the build under test, or an empty string."""
    found = re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return found[1] if found else ""
