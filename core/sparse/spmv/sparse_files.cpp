#include <memstrata/sparse_files.hpp>
#include <utility>

#include "core/sparse/io/mesh_file.hpp"
#include "core/sparse/reorder/order_file.hpp"

namespace memstrata::sparse {
namespace {

// Every index is at most max_matrix_size, which an int holds.
std::vector<int> signed_copy(const IndexVector& indices) {
  return {indices.begin(), indices.end()};
}

}  // namespace

MatrixFile read_matrix_file(const std::string& path) {
  return input::File(path, ".mtx").read_with([](input::File& file) {
    // The library knows nothing of the machine, so memory runs out only when an allocation fails.
    Mesh mesh = read_mesh(file, [](const DeclaredSize& /*size*/) { return std::nullopt; });
    MatrixFile result{.rows = static_cast<int>(mesh.matrix.rows()),
                      .columns = static_cast<int>(mesh.matrix.columns),
                      .row_offsets = signed_copy(mesh.matrix.row_offsets),
                      .column_indices = signed_copy(mesh.matrix.column_indices)};
    if (mesh.coordinates) {
      result.dimensions = mesh.coordinates->dimensions;
      result.coordinates = std::move(mesh.coordinates->values);
    }
    return result;
  });
}

std::vector<int> read_order_file(const std::string& path, int rows) {
  return input::File(path, ".mtx").read_with([rows](input::File& file) {
    return signed_copy(read_order(file, {rows}).old_numbers);
  });
}

}  // namespace memstrata::sparse
