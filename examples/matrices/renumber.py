#!/usr/bin/env python3
"""Applies an order that bench wrote with --advise-out or --order-out to its matrix."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from matrix_files import (
    Field,
    InputError,
    MarketFile,
    are_indices,
    read_market,
    read_market_or_list,
    require_replaceable,
    run,
    write_market,
)
from numpy.typing import NDArray

# These give the field that is written for each one that is read, and the numbers in a value.
FIELDS: dict[str, tuple[Field, int]] = {
    "pattern": ("pattern", 0),
    "integer": ("integer", 1),
    "unsigned-integer": ("integer", 1),
    "real": ("real", 1),
    "double": ("real", 1),
    "complex": ("complex", 2),
}
MIRRORS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "symmetric": np.copy,
    "skew-symmetric": np.negative,
    "hermitian": np.conj,
}
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
Words = NDArray[np.uint64]


def split_mix(x: Words) -> Words:
    x = x + GOLDEN_RATIO
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def digest_of(matrix: Any) -> str:
    """Returns the digest that bench has for the matrix's structure; see core/base/digest.hpp."""

    def bits(seed: Words, sequence: Words, index: Words) -> Words:
        return split_mix(split_mix(split_mix(seed) + sequence) + index * GOLDEN_RATIO)

    rows, columns = matrix.shape
    row_offsets = np.concatenate([[0], np.cumsum(np.bincount(matrix.row, minlength=rows))])
    column_indices = np.sort(matrix.row.astype(np.int64) * columns + matrix.col) % columns
    zero = np.zeros(1, np.uint64)
    state = bits(zero, zero, np.array([columns], np.uint64))
    for numbers in row_offsets, column_indices:
        places = np.arange(1, len(numbers) + 1, dtype=np.uint64)
        state = bits(state, zero, bits(zero, places, numbers.astype(np.uint64)).sum(keepdims=True))
    return f"{int(state[0]):016x}"[::-1][:8]


def read_matrix(file: MarketFile) -> Any:
    """Returns the matrix with its symmetry expanded. Stored zeros and repeats stay, as in bench."""
    if file.format != "coordinate":
        file.refuse("it is no sparse matrix in coordinate format; give MATRIX ORDER OUTPUT")
    if file.field not in FIELDS or file.symmetry not in ("general", *MIRRORS):
        file.refuse(f"{file.field!r} {file.symmetry!r} are not a known field and symmetry")
    rows, columns, entries = file.sizes
    if rows != columns and file.symmetry != "general":
        file.refuse(f"a {file.symmetry} matrix is square, not {rows} by {columns}")
    field, width = FIELDS[file.field]
    table = file.table(entries, 2 + width)
    for name, indices, count in ("row", table[:, 0], rows), ("column", table[:, 1], columns):
        if not are_indices(indices, count):
            file.refuse(f"a {name} index is not a whole number from 1 to {count}")
    i, j = table[:, :2].T.astype(np.int64) - 1
    values: NDArray[Any] = table[:, 2] if width > 0 else np.ones(entries)
    if field == "complex":
        values = table[:, 2:].copy().view(complex).ravel()
    if field == "integer":
        if not are_indices(np.abs(values) + 1, 2**53 - 1):
            file.refuse("a value of this integer matrix is not a whole number within 2^53")
        values = values.astype(np.int64)
    if file.symmetry in MIRRORS:
        off = i != j
        values = np.concatenate([values, MIRRORS[file.symmetry](values[off])])
        i, j = np.concatenate([i, j[off]]), np.concatenate([j, i[off]])
    return sp.coo_matrix((values, (i, j)), shape=(rows, columns))


def read_order(file: MarketFile) -> NDArray[np.int64]:
    """Returns the old number, from 0, that becomes each number."""
    if file.format != "array" or min(file.sizes) != 1:
        file.refuse("it is no order, which is an array of one column; give MATRIX ORDER OUTPUT")
    count = max(file.sizes)
    old = file.table(count, 1).ravel()
    first = 0 if 0 in old else 1
    if not np.array_equal(np.sort(old), np.arange(count) + first):
        last = count - 1 + first
        file.refuse(f"it is no permutation: each number from {first} to {last} must appear once")
    return old.astype(np.int64) - first


def order_of(path: Path, axis: int, matrix: Any, args: argparse.Namespace) -> NDArray[np.int64]:
    """Reads the order of the matrix's rows (axis 0) or columns, and refuses any other's."""
    order = read_market_or_list(path)
    old = read_order(order)
    if len(old) != matrix.shape[axis]:
        what = "rows" if axis == 0 else "columns"
        order.refuse(f"it orders {len(old)} {what}, but {args.matrix} has {matrix.shape[axis]}")
    named = re.search(r"%\s*matrix=(\S*@([0-9a-f]{8}))\b", order.header, re.IGNORECASE)
    if named and named[2].lower() != (digest := digest_of(matrix)):
        order.refuse(
            f"it belongs to {named[1]!r}, and {args.matrix} is another matrix, with the digest "
            f"{digest}; run bench --advise on that one"
        )
    if not named and not args.unchecked:
        order.refuse(
            "it does not name its matrix; run bench --advise again, or give --unchecked if you "
            f"know that it belongs to {args.matrix}"
        )
    return old


def renumbered_points(path: Path, old_columns: NDArray[np.int64]) -> NDArray[np.float64]:
    """Returns the points in the new order. The file has one for each column, or for each node."""
    file = read_market(path)
    if file.format != "array" or file.symmetry != "general":
        file.refuse("it is no general Matrix Market array of points")
    count, dimensions = file.sizes
    points = file.table(count * dimensions, 1).reshape(dimensions, count).T
    if count <= 3 < dimensions:
        points, count = points.T, dimensions
    if len(old_columns) % count == 0:
        by_node = old_columns.reshape(count, -1)
        per_node = by_node.shape[1]
        interleaved, by_field = np.divmod(by_node, per_node), np.divmod(by_node, count)[::-1]
        for nodes, unknowns in interleaved, by_field:
            if np.all(unknowns == np.arange(per_node)) and np.all(nodes == nodes[:, :1]):
                return points[nodes[:, 0]]
    file.refuse(f"its {count} points are neither the columns nor the nodes of this order")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", type=Path)
    parser.add_argument("order", type=Path, help="of the columns, and of a square matrix's rows")
    parser.add_argument("output", type=Path, help="compressed if it ends in .gz, .bz2 or .xz")
    parser.add_argument(
        "--elements",
        type=Path,
        metavar="ORDER",
        help="of a rectangular matrix's rows; for order.mtx, order.elements.mtx by default",
    )
    parser.add_argument(
        "--coords", type=Path, nargs=2, metavar=("POINTS", "OUTPUT"), help="renumber the points too"
    )
    parser.add_argument(
        "--unchecked", action="store_true", help="accept an order that names no matrix"
    )
    args = parser.parse_args()
    beside = args.order.parent / f"{args.order.stem}.elements{args.order.suffix}"
    elements = args.elements or beside
    inputs = [args.matrix, args.order, elements, *(args.coords or [])[:1]]
    require_replaceable(args.output, inputs)
    if args.coords:
        require_replaceable(args.coords[1], inputs)
        if os.path.realpath(args.coords[1]) == os.path.realpath(args.output):
            raise InputError("the matrix and the points need an output each")

    matrix_file = read_market(args.matrix)
    matrix = read_matrix(matrix_file)
    is_square = matrix.shape[0] == matrix.shape[1]
    if is_square and args.elements:
        matrix_file.refuse("it is square, so one order serves; leave out --elements")
    old_columns = order_of(args.order, 0 if is_square else 1, matrix, args)
    old_rows = old_columns if is_square else order_of(elements, 0, matrix, args)
    points = renumbered_points(args.coords[0], old_columns) if args.coords else None

    i, j = np.argsort(old_rows)[matrix.row], np.argsort(old_columns)[matrix.col]
    # An element's nodes keep the file's sequence, which gives its orientation.
    by_row = np.lexsort((j, i)) if is_square else np.argsort(i, kind="stable")
    renumbered = sp.coo_matrix((matrix.data[by_row], (i[by_row], j[by_row])), shape=matrix.shape)
    write_market(args.output, renumbered, FIELDS[matrix_file.field][0])
    if points is not None:
        write_market(args.coords[1], points, "real")


if __name__ == "__main__":
    run(main)
