#!/usr/bin/env python3
"""Applies the order that bench --advise-out wrote to a square matrix."""

import argparse

import numpy as np
import scipy.io
import scipy.sparse as sp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("matrix")
parser.add_argument("order")
parser.add_argument("output")
args = parser.parse_args()

old = np.ravel(scipy.io.mmread(args.order)) - 1  # row i was row old[i]
matrix = sp.csr_matrix(scipy.io.mmread(args.matrix))
scipy.io.mmwrite(args.output, matrix[old][:, old], symmetry="general")
