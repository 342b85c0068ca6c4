#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "core/base/file.hpp"
#include "core/base/output_file.hpp"
#include "core/sparse/matrix.hpp"

// The files that hold an order. bench writes and reads them, and examples/matrices/renumber.py
// applies them.
namespace memstrata::sparse {

struct GivenOrder {
  IndexVector old_numbers;  // These count from 0.
  std::string digest;       // It does not depend on the file's form.
};

// Reads a Matrix Market array or a plain list, whose numbers count from 0 or from 1. Refuses the
// file unless it holds a permutation with one of these `lengths`.
GivenOrder read_order(input::File& file, const std::set<std::int64_t>& lengths);

// What an order file says about its numbers.
struct OrderHeader {
  std::string order;
  std::string subject;  // This is "row", "column" or "element".
  // This is the matrix's `name@digest`, by which renumber.py refuses any other matrix.
  std::string matrix;
  int unknowns = 1;  // Each node has this many consecutive entries.
};

// Returns the order as a Matrix Market array.
std::string order_file_text(const IndexVector& old_numbers, const OrderHeader& header);

// Recognizes an order file, whether or not it names its matrix.
FileKind order_file_kind();

}  // namespace memstrata::sparse
