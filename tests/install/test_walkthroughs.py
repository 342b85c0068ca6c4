"""The manual's own commands, as they stand in the installed pages, with short timings."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401
from support import ONCE, cached, run

pytestmark = pytest.mark.skipif(
    cached("MEMSTRATA_ANALYSIS") != "ON", reason="this build has no analysis"
)

FEW_CASES = "--benchmark_filter=Bandwidth/level:l2/.*op:read"

# The manual has each node run bench. Here the other nodes are copies of this one.
OTHER_NODES = """
bench-fleet() {
  for host in a b c; do
    sed 's/"host_name": *"[^"]*"/"host_name": "'$host'"/' results/*_*.json >results/$host.json
  done
  rm results/*_*.json
  command bench-fleet "$@"
}
"""


@pytest.fixture
def follow(installed: Path, tmp_path: Path, idle_cores):
    """Runs the first blocks of commands of `page` or `page#heading`, and gives what they print."""
    manual = installed / "share/memstrata"
    (tmp_path / "examples").symlink_to(manual / "examples")

    def commands(page: str, blocks: int, *options: str, before: str = "") -> str:
        name, _, heading = page.partition("#")
        text = (manual / "docs" / name).read_text(encoding="utf-8")
        text = text[text.index(heading) :]
        found = re.findall(r"```sh\n(.*?)```", text, re.S)[:blocks]
        assert len(found) == blocks
        quick = f'bench() {{ command bench "$@" {shlex.join([*ONCE, *options])}; }}'
        python = f'python3() {{ command {shlex.quote(cached("MEMSTRATA_TEST_PYTHON"))} "$@"; }}'
        script = "\n".join([quick, python, before, *found])
        path = {"PATH": f"{installed / 'bin'}:{os.environ['PATH']}"}
        return run("bash", "-e", "-c", script, cwd=tmp_path, env=path).stdout

    return commands


def test_accepting_a_node(follow, tmp_path: Path) -> None:
    # Whether this machine's parts can be judged, and are sound, is not the manual's fault.
    verdicts = "trap 'code=$?; exit $((code == 2 || code == 3 ? 0 : code))' EXIT"
    assert "\nVerdict\n" in follow("node.md", 1, FEW_CASES, before=verdicts)
    assert json.loads((tmp_path / "accept.json").read_text())["context"]["verdict"]


def test_watching_a_fleet(follow) -> None:
    assert "among 3 hosts" in follow("fleet.md", 1, FEW_CASES, before=OTHER_NODES)


def test_choosing_a_layout(follow, tmp_path: Path) -> None:
    # A smaller mesh than the manual's, and one copy of it.
    smaller = """
        eval "full_$(declare -f python3)"
        python3() { [[ $2 != grid ]] || set -- "$1" grid 8; full_python3 "$@"; }
    """
    assert "One scatter over one copy" in follow("advice.md", 3, "copies=1", before=smaller)
    assert "Advice for gather" in (tmp_path / "advice.html").read_text(encoding="utf-8")
    assert "\n512 512 10648\n" in (tmp_path / "renumbered.mtx").read_text()


def test_predicting(follow) -> None:
    smaller = """
        eval "full_$(declare -f python3)"
        python3() { full_python3 "$1" grid 8; }
    """
    printed = follow("prediction.md", 1, before=smaller)
    assert "Predicted, not measured" in printed and "tiles" in printed


def test_comparing_machines(follow, tmp_path: Path) -> None:
    only_dram = "--benchmark_filter=Bandwidth/level:dram"
    assert "in common" in follow("compare.md#Between machines", 1, only_dram)
    follow("analysis.md", 1, only_dram)
    assert "H100" in (tmp_path / "report.html").read_text(encoding="utf-8")
    follow("analysis.md#For a paper", 1)
    assert "tabular" in (tmp_path / "paper/machines.tex").read_text(encoding="utf-8")
    assert (tmp_path / "paper/gather-cases.pdf").read_bytes().startswith(b"%PDF")
