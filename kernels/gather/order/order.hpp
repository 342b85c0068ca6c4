#pragma once

#include "kernels/gather/matrix/matrix.hpp"
#include "kernels/gather/order/coordinates.hpp"

// Other numberings of a matrix's rows and columns.
namespace memstrata::gather {

enum class Order { file, random, rcm, partition, hilbert };

struct Ordering {
  Order order = Order::file;
  const Coordinates* coordinates = nullptr;  // for hilbert
  std::uint64_t seed = 0;                    // for random
};

// Why this matrix or this build cannot have the order, if so.
Problem order_obstacle(Order order, const Totals& matrix);

// Of host memory, while the order is found.
std::int64_t ordering_bytes(Order order, const Totals& matrix);

struct Reordered {
  Numbers old_rows;
  Matrix matrix;  // Its facts have `order_seconds`.
};

// A square matrix's columns are numbered as its rows are.
Reordered reorder(const Matrix& matrix, const Ordering& ordering);

}  // namespace memstrata::gather
