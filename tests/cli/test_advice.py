"""SpMV and --advise."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import median

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401
from test_meshes import MESH, POINTS, QUICK, per_pass, write_matrix

pytestmark = pytest.mark.usefixtures("idle_cores")


@pytest.fixture
def one_entry(tmp_path):
    return write_matrix(tmp_path / "one.mtx", 1, 1, [(0, 0)])


@pytest.fixture
def elasticity(tmp_path):
    """A chain of 40 nodes in a scrambled order, with three unknowns each."""
    place = [7 * node % 40 for node in range(40)]
    pairs = [(place[a], place[b]) for a in range(40) for b in range(40) if abs(a - b) <= 1]
    entries = [(3 * i + c, 3 * j + d) for i, j in pairs for c in range(3) for d in range(3)]
    return write_matrix(tmp_path / "elasticity.mtx", 120, 120, entries)


def numbers_in(path):
    lines = Path(path).read_text().splitlines()
    return [int(line) for line in lines if not line.startswith("%") and " " not in line]


@pytest.mark.parametrize("variant", ["tuned", "plain", "kokkos_kernels", "vendor"])
def test_every_variant_of_spmv_does_the_same_work(bench, context, variant):
    line = f"SpMV matrix={MESH} copies=5 S=1,2 order=file,rcm variant={variant}"
    if variant == "vendor" and context["backend"] != "cuda":
        assert "cuSPARSE, which needs the cuda backend" in bench(line, code=2).stderr
        return
    if "this build" in bench(line, "--list").stdout:
        pytest.skip(f"this build lacks variant={variant}")
    rows = bench.verified(line)
    assert [per_pass(row, "flops_per_second") for row in rows] == [2 * 5 * 206] * 4
    if variant != "tuned":
        csr_bytes = [5 * (206 * (s + 4) + 36 * (2 * s + 4)) for s in (4, 4, 8, 8)]
        assert [per_pass(row, "bytes_per_second") for row in rows] == csr_bytes


def test_the_harness_waits_for_cusparse(bench, context):
    if context["backend"] != "cuda" or "this build" in bench("SpMV variant=vendor --list").stdout:
        pytest.skip("this build does not run cuSPARSE")
    (row,) = bench.verified("SpMV variant=vendor")
    assert row["above_peak"] == 0


def test_spmv_has_a_synthetic_matrix(bench):
    rows = bench.verified("SpMV side=1,5 variant=tuned,plain")
    assert [row["matrix_entries"] for row in rows] == [1, 1, 13**3, 13**3]
    assert rows[2]["row_length_max"] == 27 and rows[2]["index_distance_max"] == 31


def test_spmv_stores_the_unknowns_of_a_node_as_blocks(bench, elasticity):
    rows = bench.verified(f"SpMV matrix={elasticity} copies=50 layout=auto,tiles,blocks")
    assert [row["block_size"] for row in rows] == [3, 1, 3]
    assert per_pass(rows[2], "bytes_per_second") < per_pass(rows[1], "bytes_per_second")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SpMV order=rcm", "give matrix= too"),
        ("SpMV matrix={mesh} side=4", "synthetic"),
        ("SpMV side=4 layout=csr", "variant=tuned takes layout=auto"),
        ("SpMV side=4 variant=plain layout=tiles", "the others take csr"),
        ("SpMV matrix={one} copies=1 layout=blocks", "block"),
        ("--advise={mesh} Stream", "chooses its own cases"),
        ("--advise={mesh} layout=sell", "takes only coords="),
        ("--advise={mesh} copies=1,2", "give one value"),
        ("--advise={mesh} order=", "with their values"),
        ("--advise={mesh} operation=gahter", "did you mean gather"),
        ("--advise={mesh} operation=spmv components=3", "for gather and scatter"),
        ("--advise={mesh} --benchmark_repetitions=1", "two repetitions"),
        ("--advise={mesh} --suite=quick", "leave out --suite"),
        ("--advise={one} --advise-out={one}", "would replace"),
        ("--advise={mesh} --advise-out={one}.new --benchmark_out={one}.new", "the same file"),
        ("--advise={mesh} --advise-out={one}/order.mtx", "cannot write"),
        ("--advise-out={one}", "needs --advise"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(bench, one_entry, line, cause):
    before = one_entry.read_text()
    assert cause in bench(line.format(mesh=MESH, one=one_entry), code=2).stderr
    assert one_entry.read_text() == before


def test_advice_ranks_what_was_measured_and_writes_a_permutation(bench, tmp_path):
    order = tmp_path / "order.mtx"
    document = bench.document(f"--advise={MESH} coords={POINTS} copies=7 --advise-out={order}")
    advice = document["context"]["advice"]
    times = defaultdict(lambda: ([], []))
    for row in document["benchmarks"]:
        if row["run_type"] == "iteration" and row.get("verified"):
            times[row["run_name"]][bool(row.get("disturbed"))].append(row["seconds_per_pass"])
    medians = {name: median(clean or disturbed) for name, (clean, disturbed) in times.items()}
    assert [ranking["subject"] for ranking in advice["rankings"]] == ["spmv", "gather", "scatter"]
    entries = [entry for ranking in advice["rankings"] for entry in ranking["entries"]]
    assert {e["name"]: 7 * e["seconds"] for e in entries} == pytest.approx(medians)
    assert any("order=hilbert" in entry["choice"] for entry in entries)
    for ranking in advice["rankings"]:
        seconds = {entry["choice"]: entry["seconds"] for entry in ranking["entries"]}
        chosen = seconds[ranking["recommended"]]
        assert ranking["recommended"].startswith(f"order={advice['order']} ")
        assert ranking["baseline"] == f"order=file {ranking['gains'][0]['over']}"
        for gain in ranking["gains"]:
            before = seconds[f"order=file {gain['over']}"]
            after = seconds[f"order={advice['order']} {gain['over']}"]
            assert before >= seconds[ranking["baseline"]]
            measured = before / after, after / chosen, before / chosen
            assert (gain["renumbering"], gain["layout"], gain["gain"]) == pytest.approx(measured)
    banner, comment, matrix = order.read_text().splitlines()[:3]
    assert banner == "%%MatrixMarket matrix array integer general"
    assert comment.startswith(f"% order={advice['order']}")
    assert matrix == "% matrix=" + re.search(r"matrix:([^/]+)", entries[0]["name"])[1]
    assert sorted(numbers_in(order)) == list(range(1, 37))
    assert advice["recommendation"].startswith(
        "Keep" if advice["order"] == "file" else f"Use order={advice['order']}"
    )
    assert advice["steps"][0] == f"The order is in {order}."


def test_advice_is_for_one_copy_and_the_operations_that_are_named(bench):
    document = bench.document(f"--advise={MESH} operation=Scatter,gather components=2 order=rcm")
    rankings = document["context"]["advice"]["rankings"]
    assert [ranking["subject"] for ranking in rankings] == ["gather", "scatter"]
    assert all("/copies:1/" in row["name"] for row in document["benchmarks"])
    assert any("fields=interleaved" in entry["choice"] for entry in rankings[1]["entries"])


def test_advice_tries_blocks_and_the_users_own_order(bench, elasticity, tmp_path):
    own = tmp_path / "Mine.txt"
    own.write_text("".join(f"{7 * node % 40}\n" for node in range(40)))
    advice = bench.document(f"--advise={elasticity} operation=spmv order={own}")["context"][
        "advice"
    ]
    choices = " ".join(entry["choice"] for entry in advice["rankings"][0]["entries"])
    assert re.search(r"order=Mine\.txt@\w+ layout=blocks", choices) and "layout=tiles" in choices


def test_a_row_that_is_too_long_for_gather_in_float_leaves_the_other_advice(bench, tmp_path):
    hub = write_matrix(tmp_path / "hub.mtx", 1025, 1025, [(0, j) for j in range(1025)])
    advice = bench.document(f"--advise={hub} S=1 order=rcm")["context"]["advice"]
    assert [ranking["subject"] for ranking in advice["rankings"]] == ["spmv", "scatter"]
    assert re.search("No advice for gather, since .* too long a sum", advice["recommendation"])
    assert "at most 1024" in bench(f"--advise={hub} S=1 operation=spmv,gather", code=2).stderr


def test_a_table_of_elements_gets_an_order_for_its_nodes_and_one_for_its_elements(bench, tmp_path):
    corners = [
        (3 * element % 20, 7 * (element + k) % 22) for element in range(20) for k in range(3)
    ]
    table = write_matrix(tmp_path / "elements.mtx", 20, 22, corners)
    text = bench(f"--advise={table} --advise-out={tmp_path}/order.mtx {QUICK}").stdout
    assert "order=rcm variant=" in text and "and that of the elements in" in text
    assert "One scatter over one copy" in text and "GB/s  " not in text
    assert sorted(numbers_in(tmp_path / "order.mtx")) == list(range(1, 23))
    assert sorted(numbers_in(tmp_path / "order.elements.mtx")) == list(range(1, 21))


@pytest.mark.parametrize(
    "text",
    [
        MESH.read_text(),
        "%%MatrixMarket matrix array integer general\n%\n2 1\n7\n9\n",
        '{"context": {}, "benchmarks": []}\n',
    ],
)
def test_an_order_replaces_no_file_of_another_kind(bench, one_entry, tmp_path, text):
    other = tmp_path / "order.mtx"
    other.write_text(text)
    done = bench(f"--advise={one_entry} --advise-out={other}", code=2)
    assert "is not an order" in done.stderr and done.stdout == ""
    assert other.read_text() == text


def test_an_order_replaces_one_that_names_no_matrix(bench, one_entry, tmp_path):
    order = tmp_path / "order.mtx"
    order.write_text("%%MatrixMarket matrix array integer general\n% order=rcm: entry i\n1 1\n1\n")
    text = bench(f"--advise={one_entry} --advise-out={order} {QUICK}").stdout
    assert "\n% matrix=one.mtx@" in order.read_text()
    assert "it leaves the matrix as the file has it" in text and "Keep the file's order" in text


def test_advice_names_the_cache_that_holds_the_mesh(bench, on_gpu):
    if on_gpu:
        pytest.skip("the caches are synthetic ones of a CPU")
    caches = "pack:1 l3:1(size=1536) l2:1(size=1024) l1d:1(size=512) core:1 pu:2"
    machine = {"HWLOC_SYNTHETIC": caches, "HWLOC_THISSYSTEM": "1"}
    text = bench(f"--advise={MESH} operation=gather {QUICK}", env=machine).stdout
    assert "takes 1.832 kB, and would fit L3 (1.5 KiB) together with L2;" in text
    assert "take 864 B, and would fit L2 (1 KiB)." in text
