#!/usr/bin/env python3
"""Writes the matrices on which bench-predict is judged into this folder, and prints their cases.

The model is developed on other matrices. Do not look at these while you change it.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from matrix_files import mesh_outputs, own_mark, run
from numpy.random import RandomState  # Unlike the newer generators, its stream never changes.
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

Points = NDArray[np.float64]
Mesh = tuple[Any, Points | None]  # This is a sparse matrix, with its nodes' points if it has any.


def linked(rows: Any, columns: Any, count: int) -> Any:
    """Returns the symmetric pattern with these links and a diagonal."""
    links = sp.csr_matrix((np.ones(len(rows)), (rows, columns)), (count, count))
    return links + links.T + sp.identity(count)


def delaunay(points: Points) -> Any:
    offsets, neighbours = Delaunay(points).vertex_neighbor_vertices
    return linked(np.repeat(np.arange(len(points)), np.diff(offsets)), neighbours, len(points))


def line(count: int) -> Any:
    return linked(np.arange(count - 1), np.arange(1, count), count)


def lattice(*sides: int) -> Points:
    return np.indices(sides, float).reshape(len(sides), -1).T


def renumbered(matrix: Any, points: Points, order: Any) -> Mesh:
    return matrix.tocsr()[order][:, order], points[order]


def by_patches(matrix: Any, points: Points, side: float, random: RandomState) -> Mesh:
    """Numbers the nodes patch by patch, as a partitioned mesh has them."""
    cells = (points // side).astype(int).T
    patch = np.ravel_multi_index(tuple(cells), cells.max(axis=1) + 1)
    rank = random.permutation(patch.max() + 1)[patch]
    return renumbered(matrix, points, np.argsort(rank, kind="stable"))


def prisms(random: RandomState, columns: int) -> Mesh:
    """Triangles are extruded into 20 layers, as in an ocean model."""
    surface = random.rand(columns, 2) * round(columns**0.5)
    points = np.c_[np.repeat(surface, 20, axis=0), np.tile(np.arange(20), columns)]
    return sp.kron(delaunay(surface), line(20), "csr"), points


def foam(random: RandomState, side: int) -> Mesh:
    """Each cube has six tetrahedra. A fifth of the nodes is missing, and the rest are shuffled."""
    step = sp.identity(side) + sp.eye(side, k=1)
    upper = sp.kron(sp.kron(step, step, "csr"), step, "csr")
    kept = random.permutation(side**3)[: side**3 * 4 // 5]
    return renumbered(upper + upper.T, lattice(side, side, side), kept)


def tetrahedra(random: RandomState, count: int) -> Mesh:
    """The points are denser towards a wall."""
    points = random.rand(count, 3)
    points[:, 2] *= points[:, 2]
    return delaunay(points), points * 100


def biquadratic(_: RandomState, side: int) -> Mesh:
    """Quadrilaterals have nine nodes, so rows have 9, 15 or 25 entries."""
    vertices = np.arange(0, side - 2, 2)
    edge = line(side) + linked(vertices, vertices + 2, side)
    return sp.kron(edge, edge, "csr"), lattice(side, side)


def volumes(random: RandomState, side: int) -> Mesh:
    """Each triangle of a plane is linked to its three neighbours."""
    step = sp.eye(side, k=1)
    faces = sp.identity(side**2) + sp.kronsum(step, step)
    matrix = sp.bmat([[None, faces], [faces.T, None]]) + sp.identity(2 * side**2)
    corners = lattice(side, side)
    return by_patches(matrix, np.r_[corners + 2 / 3, corners + 1 / 3], 40, random)


def flow(random: RandomState, nodes: int) -> Mesh:
    """Each node of a plane's triangles has four unknowns."""
    points = random.rand(nodes, 2) * 1000
    return sp.kron(delaunay(points), np.ones((4, 4)), "csr"), points


def shell(random: RandomState, side: int) -> Mesh:
    """Each node of a plate's quadrilaterals has six unknowns."""
    matrix, points = by_patches(sp.kron(line(side), line(side)), lattice(side, side), 12, random)
    return sp.kron(matrix, np.ones((6, 6)), "csr"), points


def droplets(random: RandomState, count: int) -> Mesh:
    """Particles gather in drops, so their lists of neighbours differ widely in length."""
    centres = random.rand(count // 2000, 3) * round((count / 4) ** (1 / 3)) + 9
    points = centres[random.randint(len(centres), size=count)]
    points += 3 * (random.rand(count, 3) - random.rand(count, 3))
    pairs = KDTree(points).query_pairs(0.8, output_type="ndarray")
    return by_patches(linked(pairs[:, 0], pairs[:, 1], count), points, 2, random)


def cloud(random: RandomState, count: int) -> Mesh:
    """Each point has its 20 nearest, as in a meshless method. The pattern is not symmetric."""
    points = random.rand(count, 3) * 100
    nearest = KDTree(points).query(points, 20)[1].ravel()
    rows = np.repeat(np.arange(count), 20)
    return sp.csr_matrix((np.ones(len(rows)), (rows, nearest)), (count, count)), points


def network(random: RandomState, count: int) -> Mesh:
    """A circuit has about five entries a row, and a few buses have 300 to 900."""
    near = random.randint(count, size=2 * count)
    reach = 2 ** random.randint(2, 13, size=len(near))
    buses = random.randint(count, size=max(count // 8000, 3))
    taps = np.repeat(buses, random.randint(300, 900, size=len(buses)))
    ends = np.r_[near + 1 + random.randint(reach), random.randint(count, size=len(taps))]
    return linked(np.r_[near, taps], ends % count, count), None


def citations(random: RandomState, count: int) -> Mesh:
    """Each paper cites up to 24 earlier ones, and the oldest are cited most."""
    rows = np.repeat(np.arange(count), random.randint(25, size=count))
    cited = (rows * random.rand(len(rows)) * random.rand(len(rows))).astype(int)
    return sp.csr_matrix((np.ones(len(rows)), (rows, cited)), (count, count)), None


@dataclass(frozen=True)
class Subject:
    make: Callable[[RandomState, int], Mesh]
    size: int
    orders: str
    settings: tuple[str, ...]  # Without copies=, there are enough to exceed the caches.


ALL_ORDERS = "file,rcm,hilbert"
SUBJECTS = {
    "prisms": Subject(prisms, 22_000, ALL_ORDERS, ("copies=1",)),
    "foam": Subject(foam, 96, ALL_ORDERS, ("",)),
    "biquadratic": Subject(biquadratic, 801, "file,hilbert", ("copies=1",)),
    "volumes": Subject(volumes, 900, ALL_ORDERS, ("",)),
    "flow": Subject(flow, 60_000, ALL_ORDERS, ("",)),
    "shell": Subject(shell, 160, "file,rcm", ("copies=1",)),
    "droplets": Subject(droplets, 120_000, ALL_ORDERS, ("",)),
    "cloud": Subject(cloud, 200_000, "file,hilbert", ("S=1",)),
    "network": Subject(network, 600_000, "file,rcm", ("",)),
    "citations": Subject(citations, 450_000, "file,rcm", ("copies=1",)),
    "small_tetrahedra": Subject(tetrahedra, 6000, "file,hilbert", ("", "copies=1")),
    "small_shell": Subject(shell, 18, "file", ("",)),
    "small_network": Subject(network, 20_000, "file,rcm", ("",)),
}
KERNELS = [
    "Gather variant=plain",
    "Gather layout=csr,sell,tiles",
    "Scatter variant=atomic layout=csr,tiles",
    "Scatter variant=transposed layout=csr,sell,tiles",
    "SpMV variant=tuned",
    "SpMV variant=plain",
]
WITHOUT_MATRIX = [
    "Gather S=2 N=9e6 K=3 D=20000 R=1 variant=plain,tuned",
    "Gather S=2 N=6e6 K=14 D=150 R=1 variant=plain,tuned",
    "Gather S=2 N=1.5e7 K=7 D=1.5e7 R=1 variant=plain,tuned",
    "Gather S=2 N=3e6 K=40 D=400000 R=1 variant=plain,tuned",
    "Gather S=1 N=8e6 K=18 D=2500 R=1 variant=plain,tuned",
    "Gather S=4 N=4e6 K=24 D=600 R=1 variant=plain,tuned",
    "Scatter S=2 N=2e6 K=10 D=300 R=1 variant=atomic,tuned",
    "Scatter S=1 N=3e6 K=5 D=80000 R=1 variant=atomic,tuned",
    "Stream op=copy,dot size=640MiB variant=plain,tuned",
]


def table_text(numbers: Any) -> bytes:
    """Spells whole numbers, a line for each row. SciPy's writer would take a minute for them."""
    width = len(str(numbers.max()))
    text = np.full((*numbers.shape, width + 1), ord(" "), np.uint8)
    for digit in range(width):
        left = numbers.astype(np.uint32) // np.uint32(10**digit)
        text[..., width - 1 - digit] = np.where(left > 0, ord("0") + left % 10, ord(" "))
    text[:, -1, -1] = ord("\n")
    return text.tobytes()


def write(name: str) -> list[str]:
    """Writes a subject's files, and returns its selections."""
    subject = SUBJECTS[name]
    paths = mesh_outputs(name)
    matrix, points = subject.make(RandomState(subject.size), subject.size)
    entries = np.stack(matrix.nonzero(), axis=1) + 1
    head = "%%MatrixMarket matrix {} general\n%" + own_mark() + "\n{} {}"
    sizes = head.format("coordinate pattern", *matrix.shape) + f" {len(entries)}\n"
    paths[0].write_bytes(sizes.encode() + table_text(entries))
    files = f"matrix={paths[0]}"
    if points is not None:
        sizes = head.format("array real", *points.shape) + "\n"
        paths[1].write_bytes(sizes.encode() + table_text(1 + 1024 * points.T.reshape(-1, 1) // 1))
        files += f" coords={paths[1]}"
    return [
        f"{kernel} {files} order={subject.orders} {settings}".rstrip()
        for settings in subject.settings
        for kernel in KERNELS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="only the three small matrices")
    only_small = parser.parse_args().small
    names = [name for name in SUBJECTS if name.startswith("small") or not only_small]
    with ProcessPoolExecutor() as pool:
        for selections in pool.map(write, names):
            print(*selections, sep="\n")
    if not only_small:
        print(*WITHOUT_MATRIX, sep="\n")


if __name__ == "__main__":
    run(main)
