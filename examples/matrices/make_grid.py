#!/usr/bin/env python3
"""Writes NAME.mtx and NAME_coord.mtx: a cube of hexahedra whose nodes are numbered at random."""

import argparse

import numpy as np
import scipy.io
import scipy.sparse as sp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name")
parser.add_argument("side", type=int, help="nodes along an edge")
args = parser.parse_args()

line = sp.csr_matrix(np.abs(np.subtract.outer(*[np.arange(args.side)] * 2)) <= 1)
neighbours = sp.kron(sp.kron(line, line, "csr"), line, "csr")
points = np.indices([args.side] * 3, float).reshape(3, -1).T
order = np.random.default_rng(1).permutation(len(points))
scipy.io.mmwrite(
    f"{args.name}.mtx", neighbours[order][:, order].astype(int), field="pattern", symmetry="general"
)
scipy.io.mmwrite(f"{args.name}_coord.mtx", points[order])
