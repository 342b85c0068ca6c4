#!/usr/bin/env -S sh -c 'exec "${MEMSTRATA_PYTHON:-python3}" "$0" "$@"'
"""Reads a Gmsh, VTK or Exodus mesh, or a SciPy matrix, and writes it to standard output.

bench runs this by itself. By hand it serves a machine that lacks the libraries, or another program.
"""

import argparse
import mmap
import os
import re
import resource
import shlex
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

MAX_SIZE = 2**31 - 2
# The start of an Exodus block's element type gives its dimension.
EXODUS_TYPES = {
    3: ("HEX", "TET", "WEDGE", "PYR", "NFACED"),
    2: ("QUAD", "TRI", "SHELL", "NSIDED"),
    1: ("BAR", "BEAM", "TRUSS", "EDGE", "ROD", "LINE", "SHELL2", "SHELL3"),
    0: ("SPHERE", "CIRCLE", "PARTICLE", "POINT"),
}
# NumPy is imported only once a message can say that it is missing.
Array = Any
np: Any = None


class InputError(Exception):
    """The file cannot be converted. The message names the cause."""


@dataclass
class Table:
    """A matrix's pattern in compressed rows, or with `points` the nodes of a mesh's elements."""

    columns: int
    lengths: Array
    indices: Array  # They count from 0.
    points: Array = None  # It has a row for each node.

    def entry_rows(self) -> Array:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


def require(holds: object, cause: str) -> None:
    if not holds:
        raise InputError(cause)


@contextmanager
def importing(*packages: str) -> Iterator[None]:
    """Turns a failed import of the first package into a message that says to install them all."""
    package = packages[0]
    try:
        yield
    except ModuleNotFoundError:
        raise InputError(
            f"reading it needs the Python package {package}. Install it with "
            f"'{shlex.quote(sys.executable)} -m pip install {' '.join(packages)}', or name a "
            "Python that has it in MEMSTRATA_PYTHON"
        ) from None
    except (ImportError, OSError) as error:
        hint = "; on Debian, apt install libgl1 libglu1-mesa libxcursor1 libxft2 libxinerama1"
        raise InputError(
            f"{sys.executable} cannot load the package {package}: {error}"
            + (hint if package == "gmsh" else "")
        ) from None


def descriptor_path(file: BinaryIO) -> str:
    """Returns a name for the open file that has no ending, no neighbours and no look of a URL."""
    return f"/dev/fd/{file.fileno()}"


def read_gmsh(_file: BinaryIO, data: mmap.mmap) -> Table:
    start = data.find(b"$MeshFormat")
    require(start >= 0, "the Gmsh file has no $MeshFormat; save it in format 2.2 or 4.1")
    is_whole = data.rfind(b"$EndElements") > 0 and re.search(rb"\$End\w+\s*$", data[-4096:])
    require(data.find(b"$Elements") > 0, "the Gmsh file has no elements; is it truncated?")
    require(is_whole, "the Gmsh file ends inside a section; is it truncated?")
    with importing("gmsh"):
        import gmsh
    # Gmsh runs as a script whatever it does not know for a mesh, and also FILE.opt and the user's
    # option files. So it gets a private copy that starts as a mesh does, and no configuration.
    os.environ["HOME"] = os.devnull  # Its GUI toolkit would write a file of preferences there.
    with tempfile.TemporaryFile() as copy:
        mesh = memoryview(data)[start:]
        has_returns = re.match(rb"\S+\s+\S+\s+0", mesh) and data.find(b"\r") >= 0
        copy.write(re.sub(rb"\r\n?", b"\n", mesh) if has_returns else mesh)
        copy.flush()
        gmsh.initialize([], False)
        gmsh.merge(descriptor_path(copy))
    tags, coordinates, _ = gmsh.model.mesh.getNodes(returnParametricCoord=False)
    tags, first = np.unique(tags, return_index=True)
    for dimension in 3, 2, 1, 0:
        _, element_tags, node_tags = gmsh.model.mesh.getElements(dimension)
        if element_tags:
            break
    require(element_tags, "the mesh has no elements")
    pairs = zip(element_tags, node_tags)  # noqa: B905 (Python 3.9 lacks strict.)
    lengths = np.concatenate([np.full(len(e), len(n) // len(e)) for e, n in pairs])
    nodes = np.concatenate(node_tags)
    # The search is slow, and needless where the tags are 1, 2, 3 and so on.
    nodes = nodes - 1 if (tags[0], tags[-1]) == (1, len(tags)) else np.searchsorted(tags, nodes)
    table = Table(len(tags), lengths, nodes, coordinates.reshape(-1, 3)[first])
    # A partitioned mesh lists its ghost elements again.
    return select_rows(table, np.unique(np.concatenate(element_tags), return_index=True)[1])


def select_rows(table: Table, rows: Array) -> Table:
    if np.array_equal(rows, np.arange(len(table.lengths))):
        return table
    lengths = table.lengths[rows]
    shifts = np.cumsum(table.lengths)[rows] - np.cumsum(lengths)
    indices = table.indices[np.repeat(shifts, lengths) + np.arange(lengths.sum())]
    return Table(table.columns, lengths, indices, table.points)


def read_vtk(file: BinaryIO, data: mmap.mmap) -> Table:
    kind = re.search(rb"<VTKFile[^>]*?\stype\s*=\s*[\"'](\w+)", data[:65536])
    if not kind or kind[1] != b"UnstructuredGrid":
        found = f"a VTK {kind[1].decode()}" if kind else "no VTK file in XML"
        raise InputError(f"it is {found}; save the mesh as one unstructured grid (.vtu)")
    require(b"</VTKFile>" in data[-4096:], "the file ends before </VTKFile>; is it truncated?")
    with importing("vtk"):
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
        from vtkmodules.vtkCommonDataModel import vtkGenericCell
        from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader
    # VTK raises nothing. It prints its errors, and returns what it has.
    messages = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(messages)
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(descriptor_path(file))
    reader.UpdateInformation()
    reader.GetPointDataArraySelection().DisableAllArrays()
    reader.GetCellDataArraySelection().DisableAllArrays()
    reader.Update()
    if error := re.search(r"ERROR: .*\n\w+ \(\w+\): (.*)", messages.GetOutput()):
        raise ValueError(error[1])
    grid = reader.GetOutput()
    require(grid.GetNumberOfCells() and grid.GetNumberOfPoints(), "the mesh has no elements")
    # VTK 9.6 renamed this method.
    types = vtk_to_numpy(getattr(grid, "GetCellTypesArray", grid.GetCellTypes)())
    dimensions = np.zeros(256, np.int8)
    for number in np.unique(types).tolist():
        cell = vtkGenericCell()
        cell.SetCellType(number)
        require(cell.GetCellType() == number, f"VTK does not know the cell type {number}")
        dimensions[number] = cell.GetCellDimension()
    table = Table(
        grid.GetNumberOfPoints(),
        np.diff(vtk_to_numpy(grid.GetCells().GetOffsetsArray())),
        vtk_to_numpy(grid.GetCells().GetConnectivityArray()).copy(),
        vtk_to_numpy(grid.GetPoints().GetData()).copy(),
    )
    return select_rows(table, np.flatnonzero(dimensions[types] == dimensions.max()))


def exodus_dimension(element_type: str) -> int:
    name = element_type.upper()
    for dimension, starts in sorted(EXODUS_TYPES.items()):
        if name.startswith(starts):
            return dimension
    raise InputError(f"the Exodus element type {element_type!r} is not known")


def numbered(variables: dict[str, Any], prefix: str) -> list[int]:
    return sorted(int(m[1]) for name in variables if (m := re.fullmatch(prefix + r"(\d+)", name)))


def exodus_block(variables: dict[str, Any], name: str, counts: str) -> Table:
    """Reads a block whose rows are equally long, or else have their lengths in `counts`."""
    indices = variables[name][:].astype(np.int64) - 1
    if indices.ndim == 1:
        return Table(0, variables[counts][:], indices)
    return Table(0, np.full(len(indices), indices.shape[1]), indices.ravel())


def stacked(blocks: list[Table], points: Array) -> Table:
    lengths = np.concatenate([block.lengths for block in blocks])
    return Table(len(points), lengths, np.concatenate([b.indices for b in blocks]), points)


def read_exodus(_file: BinaryIO, data: mmap.mmap) -> Table:
    with importing("netCDF4"):
        import netCDF4
    # From a path, netCDF would read the missing end of a truncated file as zeros.
    dataset = netCDF4.Dataset("mesh", memory=memoryview(data))
    dataset.set_auto_mask(False)
    variables = dataset.variables
    require("num_nodes" in dataset.dimensions, "this netCDF or HDF5 file is no Exodus mesh")
    # One variable holds all the axes, or each has its own.
    axes = [""] if "coord" in variables else list("xyz"[: len(dataset.dimensions["num_dim"])])
    points = np.vstack([variables["coord" + axis][:] for axis in axes]).T
    blocks: dict[int, tuple[int, Table]] = {}
    for b in numbered(variables, "connect"):
        dimension = exodus_dimension(variables[f"connect{b}"].getncattr("elem_type"))
        blocks[b] = dimension, exodus_block(variables, f"connect{b}", f"ebepecnt{b}")
    # A polyhedron lists its faces, and each face its nodes.
    for b in set(numbered(variables, "facconn")) - set(blocks):
        face_blocks = numbered(variables, "fbconn")
        faces = [exodus_block(variables, f"fbconn{f}", f"fbepecnt{f}") for f in face_blocks]
        cells = exodus_block(variables, f"facconn{b}", f"ebepecnt{b}")
        require(cells.indices.min() >= 0, "an element names a face that the mesh lacks")
        sides = select_rows(stacked(faces, points), cells.indices)
        require_valid(sides)
        pairs = np.unique(np.repeat(cells.entry_rows(), sides.lengths) << 32 | sides.indices)
        lengths = np.bincount(pairs >> 32, minlength=len(cells.lengths))
        blocks[b] = 3, Table(0, lengths, pairs & 0xFFFFFFFF)
    require(blocks, "the mesh has no elements")
    highest = max(dimension for dimension, _ in blocks.values())
    return stacked([blocks[b][1] for b in sorted(blocks) if blocks[b][0] == highest], points)


def read_scipy(file: BinaryIO, _data: mmap.mmap) -> Table:
    with importing("scipy"):
        import scipy.sparse
    with np.load(descriptor_path(file), allow_pickle=False) as arrays:
        require("format" in arrays, "it holds no sparse matrix from scipy.sparse.save_npz")
    matrix: Any = scipy.sparse.load_npz(descriptor_path(file))  # It too refuses pickles.
    require(matrix.ndim == 2, f"the array has {matrix.ndim} dimensions, and a matrix has 2")
    require(max(matrix.shape) <= MAX_SIZE, f"the matrix has more than {MAX_SIZE} rows or columns")
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()
    # Through coordinates, repeated entries and stored zeros stay, as in a Matrix Market file.
    entries = matrix.tocoo()
    lengths = np.bincount(entries.row, minlength=matrix.shape[0])
    return Table(matrix.shape[1], lengths, entries.col[np.argsort(entries.row, kind="stable")])


READERS: list[tuple[bytes, str, str, Callable[[BinaryIO, mmap.mmap], Table]]] = [
    (rb"(\xef\xbb\xbf)?\s*\$", "Gmsh", "gmsh", read_gmsh),
    (rb"(\xef\xbb\xbf)?\s*(<|# vtk)", "VTK", "vtk", read_vtk),
    (rb"CDF|\x89HDF", "netCDF", "netCDF4", read_exodus),
    (rb"PK", "SciPy", "scipy", read_scipy),
]


def require_valid(table: Table) -> None:
    sizes = len(table.lengths), table.columns, len(table.indices)
    require(min(sizes) > 0, "it has no entries, so there is nothing to gather")
    require(max(sizes) <= MAX_SIZE, f"it has more than {MAX_SIZE} rows, columns or entries")
    adds_up = table.lengths.min() >= 0 and table.lengths.sum() == len(table.indices)
    require(adds_up, "the elements' lengths do not add up to their nodes; is it damaged?")
    in_range = table.indices.min() >= 0 and table.indices.max() < table.columns
    require(in_range, f"an element names a node that is not among its {table.columns}")
    if table.points is not None:
        require(1 <= table.points.shape[1] <= 3, "its points must have 1 to 3 coordinates")
        bad = np.flatnonzero(~np.isfinite(table.points).all(axis=1))
        require(len(bad) == 0, f"node {bad[:1].sum() + 1}, counted from 1, has no finite position")


def read(file: BinaryIO) -> Table:
    global np
    require(file.seekable(), "it must be a file, and not a pipe")
    size = file.seek(0, os.SEEK_END)
    require(size > 0, "the file is empty")
    data = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
    found = [reader for reader in READERS if re.match(reader[0], data[:65536])]
    require(found, "it is no Gmsh .msh, VTK .vtu, Exodus or SciPy .npz file; is it compressed?")
    _, library, package, reader = found[0]
    # A damaged count must neither fill the machine's memory nor leave a core file.
    for kind, most in (resource.RLIMIT_DATA, 2**32 + 1000 * size), (resource.RLIMIT_CORE, 0):
        soft, hard = resource.getrlimit(kind)
        if soft == resource.RLIM_INFINITY or soft > most:
            resource.setrlimit(kind, (most, hard))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with importing("numpy", package):
        import numpy as np
    try:
        table = reader(file, data)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Gmsh raises this very class, and the others a dozen kinds.
        cause = re.sub(r"/dev/fd/\d+", "the file", str(error))[:300]
        if "Operation not permitted" in cause:  # netCDF says this of a read past the end.
            cause = "it ends before all that its header lists"
        raise InputError(f"{library} cannot read it; is it damaged? ({cause})") from None
    require_valid(table)
    return table


def write_converted(table: Table, output: BinaryIO) -> None:
    """Writes what `read_converted` in converter.cpp reads."""
    dimensions = 0 if table.points is None else table.points.shape[1]
    sizes = len(table.lengths), table.columns, len(table.indices), dimensions
    output.write(b"memstrata mesh 1" + struct.pack("=4q", *sizes))
    output.write(np.concatenate([[0], np.cumsum(table.lengths)]).astype(np.uint32))
    output.write(np.ascontiguousarray(table.indices, np.uint32))
    if dimensions:
        output.write(np.ascontiguousarray(table.points.T, np.float64))


def write_pattern(table: Table, output: BinaryIO) -> None:
    sizes = f"{len(table.lengths)} {table.columns} {len(table.indices)}"
    header = f"%%MatrixMarket matrix coordinate pattern general\n{sizes}"
    entries = np.column_stack([table.entry_rows(), table.indices.astype(np.int64)]) + 1
    np.savetxt(output, entries, "%d", header=header, comments="")


def write_points(table: Table, output: BinaryIO) -> None:
    require(table.points is not None, "it holds a matrix, and no points")
    header = " ".join("xyz"[: table.points.shape[1]])
    np.savetxt(output, table.points, "%.17g", header=header, comments="")


WRITERS = {"bench": write_converted, "pattern": write_pattern, "points": write_points}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench-convert", description=__doc__)
    parser.add_argument("file", help="- is standard input")
    meanings = (
        "bench (default): all of it, in a binary form that bench reads without Python; "
        "pattern: the matrix, or the elements by nodes, in Matrix Market; points: columns of text"
    )
    parser.add_argument("--write", choices=WRITERS, default="bench", help=meanings)
    args = parser.parse_args()
    if args.write == "bench" and os.isatty(1):
        parser.error("the output is binary; redirect it to a file")
    # The libraries print to both streams, so only copies of them are kept.
    with open(os.dup(1), "wb") as output, open(os.dup(2), "w", errors="replace") as messages:
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            with open(0 if args.file == "-" else args.file, "rb") as file:
                WRITERS[args.write](read(file), output)
            output.flush()
            return 0
        except InputError as error:
            cause = str(error)
        except OSError as error:
            cause = str(error.strerror)
        except MemoryError:
            cause = "reading it needs more memory than this process may use; is it damaged?"
        line = f"bench-convert: {args.file}: {cause}"
        print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=messages)
        return 2


if __name__ == "__main__":
    sys.exit(main())
