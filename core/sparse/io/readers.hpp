#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/sparse/io/mesh_file.hpp"

// The reader of each format, among which mesh_file.cpp chooses.
namespace memstrata::sparse {

// Returns why a matrix of that size cannot be read, or nothing if it can.
std::optional<std::string> size_problem(const DeclaredSize& size, const MemoryCheck& shortage);

// Reads a Matrix Market file in coordinate format, and expands its symmetry.
Matrix read_matrix_market(input::File& file, const MemoryCheck& shortage);

// Reads the first matrix of a file that PETSc's binary viewer wrote.
bool is_petsc(std::string_view first_bytes);
Matrix read_petsc(input::File& file, const MemoryCheck& shortage);

// What bench-convert makes of a file: a matrix, or a mesh's elements by nodes and its points.
struct Converted {
  Sparsity pattern;
  std::optional<Coordinates> points;
};

// Reads bench-convert's own output, or runs it on a file that needs another project's library.
bool is_for_converter(std::string_view first_bytes);
Converted read_through_converter(input::File& file, const MemoryCheck& shortage);

// Reads a Matrix Market array that has a row for each point, or a column for each.
Coordinates read_point_array(input::File& file);

// Reads text that has a point on each line.
Coordinates read_point_columns(input::File& file);

// Returns the points with their digest. `by_axis` has every x, then every y, then every z.
Coordinates points_from(int dimensions, std::vector<double> by_axis);

}  // namespace memstrata::sparse
