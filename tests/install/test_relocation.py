import json
import subprocess
from pathlib import Path

import pytest
from support import BUILD, ONCE, SOURCE, run

# In a mount namespace of its own, so that an interrupted test leaves nothing hidden.
UNSHARE = "unshare", "--map-root-user", "--mount"
HIDE = """
set -e
mount -t tmpfs hidden "$1"
mount -t tmpfs hidden "$2"
test ! -e "$1/CMakeCache.txt"
test ! -e "$2/CMakeLists.txt"
shift 2
exec "$@"
"""


def run_without_the_checkout(*command: str | Path, cwd: Path) -> str:
    if subprocess.run([*UNSHARE, "mount", "-t", "tmpfs", "probe", cwd]).returncode != 0:
        pytest.skip("hiding the build folder needs user namespaces")
    return run(*UNSHARE, "sh", "-c", HIDE, "hide", BUILD, SOURCE, *command, cwd=cwd).stdout


@pytest.mark.parametrize(
    ("copy", "cases"), [("installed", ["--suite=quick"]), ("unpacked", ["Stream", "size=1MiB"])]
)
def test_bench_runs_without_the_checkout(
    request: pytest.FixtureRequest, copy: str, cases: list[str], tmp_path: Path
) -> None:
    bench = request.getfixturevalue(copy) / "bin/bench"
    run_without_the_checkout(bench, *cases, *ONCE, "--benchmark_out=run.json", cwd=tmp_path)
    rows = json.loads((tmp_path / "run.json").read_text())["benchmarks"]
    assert {row.get("verified") for row in rows if not row.get("skipped")} == {1}


def test_bench_profile_finds_its_library_in_a_moved_installation(
    installed: Path, tmp_path: Path
) -> None:
    command = installed / "bin/bench", "Stream", "op=triad", "size=1MiB", *ONCE
    run(installed / "bin/bench-profile", "--no-limits", "-o", "p.json", *command, cwd=tmp_path)
    rows = json.loads((tmp_path / "p.json").read_text())["benchmarks"]
    assert {"Kernel", "Memory"} < {row["family"] for row in rows}
