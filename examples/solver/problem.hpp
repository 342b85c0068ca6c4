#pragma once

// Makes a linear system on the host. In your solver, your own assembly takes the place of this.

#include <algorithm>
#include <memstrata/sparse_files.hpp>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

using memstrata::sparse::MatrixFile;

// Returns a cube of side^3 nodes whose cells are cut into six tetrahedra each. Its nodes are
// numbered at random, as they nearly are after a mesh generator or adaptive refinement.
inline MatrixFile cube_mesh(int side) {
  const int nodes = side * side * side;
  std::vector<int> place_of(nodes);
  std::iota(place_of.begin(), place_of.end(), 0);
  std::shuffle(place_of.begin(), place_of.end(), std::mt19937(1));
  std::vector<int> node_at(nodes);
  for (int node = 0; node < nodes; ++node) node_at[place_of[node]] = node;

  MatrixFile mesh{nodes, nodes, {0}, {}, 3, {}};
  for (const int stride : {1, side, side * side}) {
    for (const int place : place_of) mesh.coordinates.push_back(place / stride % side);
  }
  for (int node = 0; node < nodes; ++node) {
    mesh.column_indices.push_back(node);
    // An edge goes one step forwards, or one step backwards, along any set of the three axes.
    for (int axes = 1; axes < 8; ++axes) {
      for (const int step : {-1, 1}) {
        const int x = place_of[node] % side + step * (axes & 1);
        const int y = place_of[node] / side % side + step * (axes >> 1 & 1);
        const int z = place_of[node] / side / side + step * (axes >> 2);
        if (std::min({x, y, z}) < 0 || std::max({x, y, z}) >= side) continue;
        mesh.column_indices.push_back(node_at[(z * side + y) * side + x]);
      }
    }
    std::sort(mesh.column_indices.begin() + mesh.row_offsets.back(), mesh.column_indices.end());
    mesh.row_offsets.push_back(static_cast<int>(mesh.column_indices.size()));
  }
  return mesh;
}

// A square matrix in compressed sparse rows.
struct HostCsr {
  std::vector<int> offsets{0};
  std::vector<int> columns;
  std::vector<double> values;

  // Appends a row, given as pairs of a column and a value.
  void add_row(std::vector<std::pair<int, double>>& entries) {
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, value] : entries) {
      columns.push_back(column);
      values.push_back(value);
    }
    offsets.push_back(static_cast<int>(columns.size()));
    entries.clear();
  }
};

// Returns the matrix of one implicit step of heat conduction along the mesh's edges. It is
// symmetric and positive definite, as conjugate gradients require.
inline HostCsr heat_matrix(const MatrixFile& mesh) {
  if (mesh.rows != mesh.columns) throw std::invalid_argument("the matrix must be square");
  constexpr double heat_capacity = 0.05;
  const auto row_start = [&](int i) { return mesh.column_indices.begin() + mesh.row_offsets[i]; };
  HostCsr matrix;
  std::vector<std::pair<int, double>> row;
  for (int i = 0; i < mesh.rows; ++i) {
    double diagonal = heat_capacity;
    for (auto entry = row_start(i); entry != row_start(i + 1); ++entry) {
      const int j = *entry;
      if (j == i || (!row.empty() && row.back().first == j)) continue;
      if (!std::binary_search(row_start(j), row_start(j + 1), i))
        throw std::invalid_argument("conjugate gradients need a matrix whose pattern is symmetric");
      const double conductance = 1 + ((i ^ j) & 7) / 8.0;
      row.emplace_back(j, -conductance);
      diagonal += conductance;
    }
    row.emplace_back(i, diagonal);
    matrix.add_row(row);
  }
  return matrix;
}

// Returns the matrix with its rows and its columns in a new order.
inline HostCsr renumbered(const HostCsr& matrix, const int* old_of_new, const int* new_of_old) {
  HostCsr result;
  std::vector<std::pair<int, double>> row;
  for (std::size_t i = 0; i + 1 < matrix.offsets.size(); ++i) {
    const int old = old_of_new[i];
    for (int entry = matrix.offsets[old]; entry < matrix.offsets[old + 1]; ++entry)
      row.emplace_back(new_of_old[matrix.columns[entry]], matrix.values[entry]);
    result.add_row(row);
  }
  return result;
}

inline std::vector<double> heat_sources(int nodes) {
  std::vector<double> sources(nodes);
  std::mt19937 random(2);
  std::uniform_real_distribution<double> source(-1, 1);
  std::generate(sources.begin(), sources.end(), [&] { return source(random); });
  return sources;
}
