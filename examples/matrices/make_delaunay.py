#!/usr/bin/env python3
"""Writes NAME.mtx and NAME_coord.mtx: the Delaunay mesh of random points, in their own order."""

import argparse

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.spatial

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name")
parser.add_argument("dimensions", type=int, choices=(2, 3))
parser.add_argument("points", type=int)
args = parser.parse_args()

points = np.random.default_rng(1).random((args.points, args.dimensions))
starts, neighbours = scipy.spatial.Delaunay(points).vertex_neighbor_vertices
edges = sp.csr_matrix((np.ones(len(neighbours)), neighbours, starts))
scipy.io.mmwrite(
    f"{args.name}.mtx", edges + sp.identity(args.points), field="pattern", symmetry="general"
)
scipy.io.mmwrite(f"{args.name}_coord.mtx", points)
