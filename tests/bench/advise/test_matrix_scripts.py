"""The scripts in examples/matrices, and the order files that renumber.py takes from bench."""

import bz2
import gzip
import io
import lzma
import os
import re
import runpy
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

SCRIPTS = Path(__file__).parents[3] / "examples" / "matrices"
BANNER = "%%MatrixMarket matrix coordinate "
ARRAY = "%%MatrixMarket matrix array integer general\n"
# It has a repeated entry, a stored zero, and a value that needs 17 digits.
MESH = BANNER + "real general\n3 3 5\n1 2 0.30000000000000004\n3 1 -2.5\n3 1 4\n2 2 0\n3 3 1e-100\n"
RENUMBERED = [(0, 0, 1e-100), (0, 1, -2.5), (0, 1, 4), (1, 2, 0.30000000000000004), (2, 2, 0)]


def bench(*words):
    command = [os.environ["BENCH"], *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_order(*words):
    quick = "--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"
    bench("Gather", *words, "copies=1", "--order-out=order.mtx", *quick)


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch, capsys):
    """Runs a script in this process, where any traceback fails the test. Returns its messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(SCRIPTS)

    def run(line, code=0):
        monkeypatch.setattr(sys, "argv", line.split())
        with pytest.raises(SystemExit) as ending:
            runpy.run_path(str(SCRIPTS / sys.argv[0]), run_name="__main__")
        message = capsys.readouterr().err
        assert ending.value.code == code, message
        return message

    return run


def write_mesh_and_order(text=MESH):
    """Writes a.mtx, and an order that names it as bench does."""
    Path("a.mtx").write_text(text)
    name = re.search(r"matrix:([^/]+)", bench("--benchmark_list_tests", "Gather", "matrix=a.mtx"))
    Path("order.mtx").write_text(f"{ARRAY}% order=rcm\n% matrix={name[1]}\n3 1\n3\n1\n2\n")


def entries_of(data):
    matrix = scipy.io.mmread(io.BytesIO(data))
    return sorted(zip(matrix.row, matrix.col, matrix.data, strict=True))


def test_benchs_order_fits_its_own_matrix_and_no_other(script):
    script("make_grid.py small 3")
    script("make_grid.py large 4")
    script("make_delaunay.py same_size 2 27")
    write_order("matrix=small.mtx", "order=rcm")
    assert "orders 27 rows, but large.mtx has 64" in script("renumber.py large.mtx order.mtx b", 2)
    assert "belongs to 'small.mtx@" in script("renumber.py same_size.mtx order.mtx b", 2)
    assert "belongs to" in script("renumber.py same_size.mtx order.mtx b --unchecked", 2)
    assert not Path("b").exists()
    Path("small.mtx").rename("renamed.mtx")
    script("renumber.py renamed.mtx order.mtx b")
    old = scipy.io.mmread("order.mtx").ravel() - 1
    expected = scipy.io.mmread("renamed.mtx").toarray()[old][:, old]
    assert np.array_equal(scipy.io.mmread(io.BytesIO(Path("b").read_bytes())).toarray(), expected)


def test_an_order_that_names_no_matrix_needs_the_users_word(script):
    Path("a.mtx").write_text(MESH)
    comment = "% order=rcm: entry i is the old row, from 1, that becomes row i\n"
    Path("order.mtx").write_text(f"{ARRAY}{comment}3 1\n3\n1\n2\n")
    assert "does not name its matrix" in script("renumber.py a.mtx order.mtx b.mtx", 2)
    script("renumber.py a.mtx order.mtx b.mtx --unchecked")
    assert entries_of(Path("b.mtx").read_bytes()) == RENUMBERED


@pytest.mark.parametrize("text", ["2\n0\n1\n", "3.0e+00\r\n1\r\n\r\n2"])
def test_an_order_may_be_a_plain_list(script, text):
    Path("a.mtx").write_text(MESH)
    Path("mine.txt").write_text(text)
    script("renumber.py a.mtx mine.txt b.mtx --unchecked")
    assert entries_of(Path("b.mtx").read_bytes()) == RENUMBERED


def test_renumbered_elements_have_the_same_corners_in_the_same_sequence(script):
    points = np.random.default_rng(1).random((6, 2))
    cells = np.array([[5, 0, 3], [2, 4, 1], [3, 0, 2], [4, 2, 0]])
    lines = "".join(f"{i // 3 + 1} {node + 1}\n" for i, node in enumerate(cells.ravel()))
    Path("a.mtx").write_text(f"{BANNER}pattern general\n4 6 12\n{lines}")
    scipy.io.mmwrite("points.mtx", points, precision=17)
    write_order("matrix=a.mtx", "order=random")
    script("renumber.py a.mtx order.mtx b.mtx --coords points.mtx moved.mtx")
    old_elements = scipy.io.mmread("order.elements.mtx").ravel() - 1
    corners = scipy.io.mmread("moved.mtx")[scipy.io.mmread("b.mtx").col.reshape(4, 3)]
    assert np.array_equal(corners, points[cells[old_elements]])
    assert "orders 4 columns" in script("renumber.py a.mtx order.elements.mtx c.mtx", 2)
    assert "would replace" in script("renumber.py a.mtx order.mtx order.elements.mtx", 2)
    Path("order.elements.mtx").rename("rows.mtx")
    assert "cannot read order.elements.mtx" in script("renumber.py a.mtx order.mtx c.mtx", 2)
    script("renumber.py a.mtx order.mtx c.mtx --elements rows.mtx")
    assert Path("c.mtx").read_text() == Path("b.mtx").read_text()


@pytest.mark.parametrize("old_rows", ["4 5 0 1 2 3", "2 5 0 3 1 4"])
def test_points_by_node_follow_their_unknowns(script, old_rows):
    Path("a.mtx").write_text(f"{BANNER}pattern general\n6 6 1\n1 1\n")
    Path("points.mtx").write_text(f"{ARRAY}3 1\n10\n20\n30\n")
    Path("mine.txt").write_text(old_rows.replace(" ", "\n"))
    line = "renumber.py a.mtx mine.txt b.mtx --unchecked --coords points.mtx moved.mtx"
    script(line)
    assert scipy.io.mmread("moved.mtx").ravel().tolist() == [30, 10, 20]
    Path("mine.txt").write_text(old_rows[::-1].replace(" ", "\n"))
    assert "neither the columns nor the nodes" in script(line, 2)


def in_tar(data):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a/a_coord.mtx"), io.BytesIO())
        member = tarfile.TarInfo("a/a.mtx")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def in_zip(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.mtx", data)
    return packed.getvalue()


def test_a_matrix_is_the_same_however_it_is_saved(script):
    write_mesh_and_order()
    texts = [
        MESH,
        "\ufeff" + MESH.replace("\n", "\r\n"),
        MESH.replace("\n", "\r").upper(),
        "\n% é\n" + MESH.replace(" ", " \t").replace("\n", " % note\n\n# more\n"),
        MESH.replace("3 1 -2.5", "+3 1.0 -.25D+01").replace("1e-100", "1.0-100").rstrip(),
    ]
    packers = gzip.compress, bz2.compress, lzma.compress, in_tar, in_zip
    files = [*map(str.encode, texts), MESH.encode("utf-16"), *(p(MESH.encode()) for p in packers)]
    for data in files:
        Path("saved").write_bytes(data)
        script("renumber.py saved order.mtx b.mtx")
        assert entries_of(Path("b.mtx").read_bytes()) == RENUMBERED, data


@pytest.mark.parametrize(
    "rest",
    [
        "pattern symmetric\n3 3 2\n2 2\n3 1\n",
        "integer skew-symmetric\n3 3 2\n2 1 7\n3 1 -4\n",
        "complex hermitian\n3 3 2\n2 2 1 0\n3 1 1 -1\n",
    ],
)
def test_every_symmetry_keeps_its_values_and_field(script, rest):
    write_mesh_and_order(BANNER + rest)
    script("renumber.py a.mtx order.mtx b.mtx")
    expected = scipy.io.mmread("a.mtx").toarray()[[2, 0, 1]][:, [2, 0, 1]]
    assert np.array_equal(scipy.io.mmread("b.mtx").toarray(), expected)
    assert Path("b.mtx").read_text().startswith(f"{BANNER}{rest.split()[0]} general\n")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.mtx", "", "lacks the banner"),
        ("a.mtx", BANNER + "real general\n", "ends before the line of sizes"),
        ("a.mtx", BANNER + "real general\n3 3 1e15\n", "expected sizes from 1"),
        ("a.mtx", BANNER + "real lopsided\n3 3 1\n1 1 1\n", "'lopsided'"),
        ("a.mtx", BANNER + "real symmetric\n3 4 1\n1 1 1\n", "is square, not 3 by 4"),
        ("a.mtx", BANNER + "integer general\n3 3 1\n1 1 1.5\n", "not a whole number"),
        ("a.mtx", MESH[: MESH.index("2 2 0")], "promises 5 entries, but it has 3; is it truncated"),
        ("a.mtx", MESH[: MESH.index(" 1e-100")], "line 7: expected 3 number"),
        ("a.mtx", MESH + "1 1 1\n", "promises 5 entries, but it has 6"),
        ("a.mtx", MESH.replace("-2.5", "-2,5"), "line 4: expected 3 number"),
        ("a.mtx", MESH.replace("2 2 0", "2 0 0"), "index is not a whole number from 1 to 3"),
        ("order.mtx", ARRAY + "3 1\n1\n1\n2\n", "no permutation"),
        ("order.mtx", ARRAY + "3 1\n0\n1\n3\n", "no permutation"),
        ("order.mtx", "1\n2\nthree\n", "line 3: expected 1 number"),
        ("order.mtx", ARRAY + "3 1\n", "is it truncated"),
        ("order.mtx", ARRAY + "3 2\n1\n2\n3\n1\n2\n3\n", "no order"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(script, name, text, cause):
    write_mesh_and_order()
    Path(name).write_text(text)
    message = script("renumber.py a.mtx order.mtx b.mtx --unchecked", 2)
    assert name in message and cause in message
    assert not Path("b.mtx").exists()


@pytest.mark.parametrize("pack", [gzip.compress, in_tar])
def test_a_damaged_or_truncated_archive_is_refused(script, pack):
    write_mesh_and_order()
    data = pack(MESH.encode())
    for bad in data[:-3], data[:-6] + bytes([data[-6] ^ 1]) + data[-5:]:
        Path("a.gz").write_bytes(bad)
        assert "truncated or damaged" in script("renumber.py a.gz order.mtx b.mtx", 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("renumber.py none.mtx order.mtx b.mtx", "cannot read none.mtx"),
        ("renumber.py . order.mtx b.mtx", "cannot read ."),
        ("renumber.py order.mtx a.mtx b.mtx", "give MATRIX ORDER OUTPUT"),
        ("renumber.py a.mtx a.mtx b.mtx", "give MATRIX ORDER OUTPUT"),
        ("renumber.py a.mtx order.mtx a.mtx", "would replace a.mtx"),
        ("renumber.py a.mtx order.mtx link", "would replace order.mtx"),
        ("renumber.py a.mtx order.mtx notes_coord.mtx", "will not replace"),
        ("renumber.py a.mtx order.mtx none/b.mtx", "cannot write"),
        ("renumber.py a.mtx order.mtx b.tar.gz", "cannot write"),
        ("renumber.py a.mtx order.mtx b.mtx --coords notes_coord.mtx a.mtx", "would replace a.mtx"),
        ("renumber.py a.mtx order.mtx b.mtx --coords notes_coord.mtx b.mtx", "an output each"),
        ("make_grid.py a 3", "will not replace a.mtx"),
        ("make_grid.py notes 3", "will not replace notes_coord.mtx"),
        ("make_grid.py b 0", "side takes 1 to"),
        ("make_grid.py b 100000", "side takes 1 to"),
        ("make_grid.py none/b 3", "cannot write"),
        ("make_delaunay.py a 2 9", "will not replace a.mtx"),
        ("make_delaunay.py b 3 3", "points takes 4 to"),
    ],
)
def test_bad_arguments_change_no_file(script, line, cause):
    write_mesh_and_order()
    Path("link").symlink_to("order.mtx")
    Path("notes_coord.mtx").write_text("my notes\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in script(line, 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_mesh_that_scipy_or_another_script_wrote_is_not_replaced(script):
    write_mesh_and_order()
    scipy.io.mmwrite("own.mtx", scipy.sparse.eye(3), field="pattern", symmetry="general")
    script("make_grid.py grid 2")
    for line in (
        "make_grid.py own 2",
        *(f"renumber.py a.mtx order.mtx {n}.mtx" for n in ("own", "grid")),
    ):
        assert "will not replace" in script(line, 2)


def test_an_output_has_the_name_that_was_asked_for_and_can_be_written_again(script):
    write_mesh_and_order()
    for _ in range(2):
        script("renumber.py a.mtx order.mtx plain")
        script("renumber.py a.mtx order.mtx packed.GZ")
        script("make_grid.py grid 2")
    names = "a.mtx grid.mtx grid_coord.mtx order.mtx packed.GZ plain"
    assert sorted(os.listdir()) == names.split()
    assert gzip.decompress(Path("packed.GZ").read_bytes()) == Path("plain").read_bytes()
