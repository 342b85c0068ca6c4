#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/base/file.hpp"
#include "core/sparse/mesh.hpp"

// Reads a user's matrix, mesh or points, in the format that the file's first bytes show. A refusal
// is a UsageError that names the file and the cause.
namespace memstrata::sparse {

// The size of a matrix as its file's header gives it.
struct DeclaredSize {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stored = 0;      // The file lists this many entries.
  bool mirrored = false;        // An entry off the diagonal stands for two.
  std::int64_t mesh_bytes = 0;  // A mesh's elements and points take this much more.

  // Returns the most memory that reading the entries takes.
  std::int64_t reading_bytes() const {
    return 8 * stored + 4 * (mirrored ? 2 * stored : stored) + 8 * rows + columns / 8 + mesh_bytes;
  }
};

// Returns why memory cannot hold a matrix of that size, or nothing if it can.
using MemoryCheck = std::function<std::optional<std::string>(const DeclaredSize&)>;

// Reads a matrix or a mesh. Calls `shortage` before it allocates the matrix.
Mesh read_mesh(input::File& file, const MemoryCheck& shortage);

// Reads a Matrix Market array, columns of text, or the points of a mesh.
Coordinates read_coordinates(input::File& file);

}  // namespace memstrata::sparse
