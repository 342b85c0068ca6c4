#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/sparse/io/mesh_file.hpp"

// The entries of a Matrix Market file in coordinate format.
namespace memstrata::sparse {

// The banner and the sizes.
struct MarketHeader : DeclaredSize {
  std::string field;
  std::size_t values = 0;  // This many numbers follow an entry's row and column.
  std::int64_t line = 0;   // The sizes are on this line.
};

// The row and the column of an entry, counted from 0.
struct Position {
  std::uint32_t row;
  std::uint32_t column;
};

// The first lines that have an entry below the diagonal and an entry above it, or 0.
struct TriangleLines {
  std::int64_t below = 0;
  std::int64_t above = 0;
};

// Parses the lines after the header, on all cores, into the `header.stored` places of `entries`.
// The values are checked and dropped, since the benchmark brings its own. Of several faults, the
// first in the file is named.
TriangleLines read_market_entries(input::File& file, const MarketHeader& header,
                                  std::span<Position> entries);

}  // namespace memstrata::sparse
