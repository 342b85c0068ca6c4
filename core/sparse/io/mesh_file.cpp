#include "core/sparse/io/mesh_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/base/digest.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/sparse/io/readers.hpp"

namespace memstrata::sparse {
namespace {

bool has_market_banner(const input::File& file) {
  return lower_case(file.first_bytes()).find("matrixmarket") != std::string::npos;
}

// Without this, a damaged mesh would be refused for lacking a Matrix Market banner.
void refuse_false_ending(const input::File& file) {
  constexpr std::array<std::pair<const char*, const char*>, 8> format_by_ending{
      {{".msh", "a Gmsh mesh"},
       {".vtu", "a VTK mesh"},
       {".e", "an Exodus mesh"},
       {".exo", "an Exodus mesh"},
       {".g", "an Exodus mesh"},
       {".gen", "an Exodus mesh"},
       {".petsc", "a PETSc binary file"},
       {".npz", "a SciPy matrix"}}};
  for (const auto& [ending, format] : format_by_ending) {
    if (!lower_case(file.name()).ends_with(ending) || has_market_banner(file)) continue;
    file.refuse(fmt::format("it is named as {}, but does not start as one: {}", format,
                            quoted_input(file.first_bytes().substr(0, 24))));
  }
}

}  // namespace

std::optional<std::string> size_problem(const DeclaredSize& size, const MemoryCheck& shortage) {
  const std::string promise = size.mesh_bytes > 0
                                  ? fmt::format("a mesh of {} nodes", size.rows)
                                  : fmt::format("a matrix of {} by {} with {} entries", size.rows,
                                                size.columns, size.stored);
  if (const auto problem = shortage(size)) return promise + ' ' + *problem;
  if (std::max({size.rows, size.columns, size.stored}) <= max_matrix_size) return {};
  return fmt::format("{} is too large; the most of each is {}", promise, max_matrix_size);
}

Coordinates points_from(int dimensions, std::vector<double> by_axis) {
  input::Digest digest;
  digest.add(dimensions);
  for (double& value : by_axis) {
    value += 0.0;  // This gives -0 the digest of 0.
    digest.add(std::bit_cast<std::int64_t>(value));
  }
  return {std::ssize(by_axis) / dimensions, dimensions, std::move(by_axis), digest.text()};
}

Mesh read_mesh(input::File& file, const MemoryCheck& shortage) {
  if (is_petsc(file.first_bytes())) return Mesh(read_petsc(file, shortage));
  if (!is_for_converter(file.first_bytes())) {
    refuse_false_ending(file);
    return Mesh(read_matrix_market(file, shortage));
  }
  auto [pattern, points] = read_through_converter(file, shortage);
  if (!points) return Mesh(Matrix(std::move(pattern)));
  try {
    return {std::move(pattern), std::move(points)};
  } catch (const UsageError& too_large) {
    file.refuse(too_large.what());
  }
}

Coordinates read_coordinates(input::File& file) {
  if (is_for_converter(file.first_bytes())) {
    auto points =
        read_through_converter(file, [](const DeclaredSize&) { return std::nullopt; }).points;
    if (!points) file.refuse("it holds a matrix, and no points");
    return std::move(*points);
  }
  refuse_false_ending(file);
  return has_market_banner(file) ? read_point_array(file) : read_point_columns(file);
}

}  // namespace memstrata::sparse
