#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/sparse/matrix.hpp"
#include "core/sparse/reorder/unknowns.hpp"

// Reorderings of a matrix's rows and columns. Entry i of an order is the old row that becomes i.
// They run on all cores, and their results do not depend on the number of threads.
namespace memstrata::sparse {

// `given` is the user's own permutation.
enum class Order { file, random, rcm, partition, hilbert, given };

struct Ordering {
  Order order = Order::file;
  // Only hilbert needs them. There is a point for each row, for each node, or for each column.
  const Coordinates* coordinates = nullptr;
  std::uint64_t seed = 0;        // Only random uses it.
  std::int64_t part_rows = 512;  // A part of partition has about this many rows.
  // The nodes are ordered, and each one's unknowns end up together and in order.
  Unknowns unknowns;
  // This is the order of `given`. It has an entry for each row, for each node, or for each column.
  const IndexVector* given = nullptr;
  // METIS is stopped after this much CPU time, rounded up to whole seconds. 0 allows far more than
  // a mesh of that size needs.
  double most_seconds = 0;
};

// Returns why this matrix or this build cannot have the order, or nothing if it can.
std::optional<std::string> order_skip_reason(Order order, const Totals& matrix);

// Returns the most host memory that finding the order takes.
std::int64_t ordering_bytes(Order order, const Totals& matrix);

// Returns about how long finding and applying the order takes, if the matrix is a mesh's.
double estimated_seconds(const Ordering& ordering, const Totals& matrix);

// Returns whether that many points, or entries of a given order, suit the matrix.
bool fits_matrix(std::int64_t count, const Sparsity& matrix, Unknowns unknowns);

// The two are equal for a square matrix. In a table of elements by nodes, they are the order of the
// elements and that of the nodes.
struct Orders {
  IndexVector old_rows;
  IndexVector old_columns;
};

// Finds the order of any pattern. Its rows need not be sorted, nor its entries symmetric or unique.
// Throws UsageError for points or a given order that do not fit, and Unavailable if METIS fails.
Orders find_orders(const Sparsity& pattern, const Ordering& ordering);

struct Reordered : Orders {
  Matrix matrix;
  double seconds = 0;  // Finding the order and applying it took this long.
};

// Renumbers the matrix. A square matrix's columns are numbered as its rows are.
Reordered reorder(const Matrix& matrix, const Ordering& ordering);

// Returns the order of the elements that follows an order of their nodes.
IndexVector rows_following(const Sparsity& elements, const IndexVector& old_nodes);

// Returns some of the points that the mesh joins to this one.
using NeighboursOf = std::function<std::span<const std::uint32_t>(std::uint32_t point)>;

// Returns the points in the order in which a Hilbert curve meets them. The curve is fitted to the
// points' ranks along each axis, so their distances do not matter. The neighbours let it follow a
// long or flat mesh.
IndexVector hilbert_order(const Coordinates& coordinates, const NeighboursOf& neighbours = {});

// Returns the reverse Cuthill-McKee order of a symmetric pattern. Kokkos Kernels' version needs a
// running Kokkos, and so in a GPU build a GPU, which bench-predict does without.
IndexVector rcm_order(const Sparsity& graph);

// Returns the vertices of a result of `graph_of` part by part, with about `part_size` in each.
// Throws Unavailable after `most_seconds`. Only a build with METIS defines it.
IndexVector partition_order(const Sparsity& graph, std::int64_t part_size, double most_seconds);

}  // namespace memstrata::sparse
