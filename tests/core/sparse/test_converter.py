"""The formats that bench reads through bench-convert.

Gmsh 4.15, VTK 9.7 and the Exodus library 6.02 wrote data/mixed_*. Each holds ELEMENTS on POINTS,
and a boundary face.
"""

import functools
import gzip
import os
import struct
import subprocess
from pathlib import Path

import pytest

DATA = Path(__file__).with_name("data")
PYTHON = os.environ.get("MESH_PYTHON") or "python3"
PACKAGES = {".msh": "gmsh", ".vtu": "vtkmodules", ".npz": "scipy"}
# These are a tetrahedron, a hexahedron, a wedge and a pyramid. Nodes count from 1.
ELEMENTS = [[6, 10, 5, 7], [8, 3, 12, 1, 6, 10, 4, 11], [3, 2, 12, 10, 9, 4], [6, 10, 4, 11, 5]]
POINTS = ["0 1 0", "2 0.5 0", "1 0 0", "1 1 1", "0.5 0.5 2", "0 0 1", "0.5 -1 1.5", "0 0 0"]
POINTS += ["2 0.5 1", "1 0 1", "0 1 1", "1 1 0"]
BANNER = "%%MatrixMarket matrix coordinate pattern general"
SCRIPT = b'SystemCall "touch ran";\n'


@functools.cache
def has(package):
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    return subprocess.run([PYTHON, "-c", probe, package]).returncode == 0


def need(name):
    if not has(package := PACKAGES.get(Path(name).suffix, "netCDF4")):
        pytest.skip(f"the Python of the mesh tests lacks {package}")


def run(*command, code=0, cwd=None, **env):
    env = {**os.environ, "MEMSTRATA_PYTHON": PYTHON, **env}
    done = subprocess.run(command, capture_output=True, cwd=cwd, env=env, timeout=300)
    assert done.returncode == code, done.stderr
    return (done.stderr if code else done.stdout).decode("latin-1")


def convert(*arguments, **options):
    return run(os.environ["BENCH_CONVERT"], *arguments, **options)


def case_name(*axes, **options):
    return run(os.environ["BENCH"], "--benchmark_list_tests", "Gather", *axes, **options)


def digest(path, **options):
    return case_name(f"matrix={path}", **options).partition("@")[2][:8]


def write_pattern(path, rows, columns, entries):
    lines = [BANNER, f"{rows} {columns} {len(entries)}", *(f"{i} {j}" for i, j in entries)]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The digest that the mesh must have. It covers the elements and the points."""
    nodes = [node - 1 for element in ELEMENTS for node in element]
    offsets = [sum(map(len, ELEMENTS[:e])) for e in range(5)]
    by_axis = [float(point.split()[axis]) for axis in range(3) for point in POINTS]
    path = tmp_path_factory.mktemp("mixed") / "mixed.bin"
    numbers = 4, 12, 23, 3, *offsets, *nodes, *by_axis
    path.write_bytes(b"memstrata mesh 1" + struct.pack("=4q5I23I36d", *numbers))
    return digest(path, MEMSTRATA_PYTHON="none")


@pytest.mark.parametrize(
    "name", sorted(path.name for path in DATA.glob("mixed_*") if "polyhedron" not in path.name)
)
def test_every_tool_gives_the_same_mesh(name, mixed):
    need(name)
    assert digest(DATA / name) == mixed


def test_by_hand_it_writes_the_elements_and_the_points():
    path = DATA / "mixed_polyhedron.gen"
    need(path)
    _, sizes, *entries = convert(path, "--write=pattern").splitlines()
    assert sizes == "4 12 23"
    assert sorted(entries) == sorted(f"{e + 1} {n}" for e in range(4) for n in ELEMENTS[e])
    assert convert(path, "--write=points").splitlines() == ["x y z", *POINTS]


def test_by_hand_it_starts_the_chosen_python():
    assert convert("a b.msh", MEMSTRATA_PYTHON="echo") == f"{os.environ['BENCH_CONVERT']} a b.msh\n"


def test_a_mesh_gives_the_points_of_a_matrix(tmp_path):
    need(".e")
    matrix = write_pattern(tmp_path / "a.mtx", 12, 12, [(1, 12), (12, 1)])
    (tmp_path / "points.txt").write_text("\n".join(POINTS))
    first, second = (
        case_name(f"matrix={matrix}", f"coords={path}").rpartition("@")[2]
        for path in (DATA / "mixed_64bit.e", tmp_path / "points.txt")
    )
    assert first == second


def test_gmsh_tags_with_gaps_count_in_ascending_order(tmp_path):
    need(".msh")
    nodes = "$Nodes\n4\n70 3 0 0\n5 1 0 0\n900 4 1 0\n8 2 1 0\n$EndNodes\n"
    elements = "$Elements\n2\n9 2 2 1 1 900 70 8\n4 2 2 1 1 5 8 70\n$EndElements\n"
    path = tmp_path / "gaps.msh"
    path.write_text(f"\ufeff$MeshFormat\n2.2 0 8\n$EndMeshFormat\n{nodes}{elements}", newline="\r")
    entries = convert(path, "--write=pattern").splitlines()[2:]
    assert entries == ["1 1", "1 2", "1 3", "2 4", "2 3", "2 2"]


def test_a_mesh_runs_nothing_and_leaves_nothing(tmp_path, mixed):
    need(".msh")
    mesh = (DATA / "mixed_41_text.msh").read_bytes()
    for name in "a.msh.opt", ".gmshrc", ".gmsh-options":
        (tmp_path / name).write_bytes(SCRIPT)
    (tmp_path / "gmsh.py").write_text("open('ran', 'w')")
    (tmp_path / "a.msh").write_bytes(b"$Comments\n" + SCRIPT + b"$EndComments\n" + mesh)
    (tmp_path / "script.msh").write_bytes(SCRIPT + mesh)
    before = set(tmp_path.iterdir())
    here = {"cwd": tmp_path, "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    assert digest("a.msh", **here) == mixed
    assert "does not start as one" in case_name("matrix=script.msh", code=2, **here)
    assert "it is no Gmsh" in convert("script.msh", code=2, **here)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.skipif(os.environ["UNPACKS"] != "1", reason="this build has no libarchive")
def test_a_mesh_may_be_compressed(tmp_path, mixed):
    need(".e")
    (tmp_path / "a.e.gz").write_bytes(gzip.compress((DATA / "mixed_64bit.e").read_bytes()))
    assert digest(tmp_path / "a.e.gz") == mixed


def test_scipy_gives_the_matrix_and_never_a_pickle(tmp_path):
    need(".npz")
    write = """
import numpy, scipy.sparse as sp
matrix = sp.coo_matrix(([1, 0, 2], ([2, 0, 0], [1, 3, 0])), shape=(3, 4))
for form in "coo", "csc":
    sp.save_npz(form, matrix.asformat(form))
numpy.savez("dense", numpy.eye(2))
numpy.savez("pickle", format=numpy.array([{}], object))
"""
    run(PYTHON, "-c", write, cwd=tmp_path)
    expected = digest(write_pattern(tmp_path / "a.mtx", 3, 4, [(1, 1), (1, 4), (3, 2)]))
    assert digest(tmp_path / "coo.npz") == digest(tmp_path / "csc.npz") == expected
    assert "no sparse matrix" in convert(tmp_path / "dense.npz", code=2)
    assert "allow_pickle=False" in convert(tmp_path / "pickle.npz", code=2)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("mixed_41_binary.msh", b"$EndElements\n", b"", "ends inside a section"),
        ("mixed_22_text.msh", b" 6 10 5 7", b" 6 10 5 77", "Gmsh cannot read it"),
        ("mixed_raw_lz4.vtu", b"</VTKFile>", b"", "ends before </VTKFile>"),
        ("mixed_ascii.vtu", b"UnstructuredGrid", b"PolyData", "it is a VTK PolyData"),
        ("mixed_ascii.vtu", b'NumberOfPoints="12"', b'NumberOfPoints="13"', "VTK cannot read it"),
        ("mixed_ascii.vtu", b"5 9 4 6", b"5 9 4 12", "a node that is not among its 12"),
        ("mixed_classic.g", b"num_nodes", b"num_moles", "is no Exodus mesh"),
        ("mixed_classic.g", b"\0\0\0\x0b\0\0\0\x05", b"", "netCDF cannot read it"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, name, old, new, cause):
    need(name)
    whole = (DATA / name).read_bytes()
    assert old in whole
    (tmp_path / name).write_bytes(whole.replace(old, new))
    errors = case_name(f"matrix={name}", code=2, cwd=tmp_path)
    assert f"{name}: " in errors and cause in errors and errors.count("\n") == 1


def test_what_is_missing_is_named(tmp_path):
    (tmp_path / "vtkmodules.py").write_text("raise ModuleNotFoundError")
    (tmp_path / "numpy.py").touch()
    axis = f"matrix={DATA / 'mixed_ascii.vtu'}"
    assert " -m pip install vtk'" in case_name(axis, code=2, PYTHONPATH=str(tmp_path))
    (tmp_path / "numpy.py").write_text("raise ModuleNotFoundError")
    assert " -m pip install numpy vtk'" in case_name(axis, code=2, PYTHONPATH=str(tmp_path))
    assert "no-python cannot be started" in case_name(axis, code=2, MEMSTRATA_PYTHON="no-python")
