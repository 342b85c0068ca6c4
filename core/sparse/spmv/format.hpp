#pragma once

#include <cstdint>

// The formats of memstrata::sparse::DeviceMatrix and their sizes. This header needs no Kokkos.
namespace memstrata::sparse {

enum class Format {
  automatic,  // This is whichever of the others a multiplication reads fewer bytes of.
  tiles,      // Each entry has an index, of 16 bits where neighbouring rows share columns.
  blocks      // Each square block of entries has an index.
};

inline constexpr int max_block_size = 5;

// What was built for a matrix.
struct FormatInfo {
  Format format = Format::tiles;  // It is never `automatic`.
  int block_size = 1;
  std::int64_t bytes = 0;            // A multiplication reads this much, besides the vectors.
  std::int64_t allocated_bytes = 0;  // This includes the map that update_values needs.
  std::int64_t padding = 0;          // A multiplication reads this many values that are no entries.
  double staged_share = 0;           // This share of the tiles has 16-bit indices.
};

// Estimates the most device memory that a DeviceMatrix takes, also while it is built. The CSR
// arrays and the vectors are not included. A block_size that leaves the blocks less than 80% full
// can take more.
std::int64_t device_matrix_bytes(std::int64_t rows, std::int64_t entries, int scalar_bytes);

}  // namespace memstrata::sparse
