#pragma once

#include <memstrata/sparse.hpp>

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

// Matrices and vectors for the tests of memstrata::sparse.
namespace memstrata::sparse::library_test {

using Numbers = std::vector<double>;

template <class T, class From = T>
Vector<T> to_device(const std::vector<From>& items) {
  const Vector<T> view("test", items.size());
  const auto host = Kokkos::create_mirror_view(view);
  std::transform(items.begin(), items.end(), host.data(), [](From item) { return T(item); });
  Kokkos::deep_copy(view, host);
  return view;
}

template <class View>
Numbers to_host(const View& view) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  return {host.data(), host.data() + host.size()};
}

inline Numbers random_numbers(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Numbers numbers(count);
  for (double& number : numbers) number = static_cast<int>(random() % 10) * 2 - 9;
  return numbers;
}

struct TestMatrix {
  int columns = 0;
  std::vector<int> offsets = {0};
  std::vector<int> indices;

  int rows() const { return static_cast<int>(offsets.size()) - 1; }
  void end_row() { offsets.push_back(static_cast<int>(indices.size())); }
  CsrPattern pattern() const { return {columns, to_device<int>(offsets), to_device<int>(indices)}; }

  Numbers times(const Numbers& values, const Numbers& x) const {
    Numbers y(rows());
    for (int row = 0; row < rows(); ++row) {
      for (int e = offsets[row]; e < offsets[row + 1]; ++e) y[row] += values[e] * x[indices[e]];
    }
    return y;
  }
};

// A row's columns lie within `window` of its diagonal. They are unsorted, and some repeat.
inline TestMatrix scattered(int rows, int columns, int window,
                            const std::function<int(int)>& length_of) {
  std::mt19937 random(rows);
  TestMatrix matrix = {columns};
  for (int row = 0; row < rows; ++row) {
    for (int n = length_of(row); n > 0; --n) {
      matrix.indices.push_back(
          static_cast<int>((std::int64_t{row} * columns / rows + random() % window) % columns));
    }
    matrix.end_row();
  }
  return matrix;
}

// Makes each entry a block. With `gaps`, one place in so many is left out.
inline TestMatrix in_blocks(const TestMatrix& nodes, int size, int gaps = 0) {
  std::mt19937 random(size);
  TestMatrix matrix = {nodes.columns * size};
  for (int row = 0; row < nodes.rows() * size; ++row) {
    std::vector<int> others(nodes.indices.begin() + nodes.offsets[row / size],
                            nodes.indices.begin() + nodes.offsets[row / size + 1]);
    std::ranges::sort(others);
    others.erase(std::unique(others.begin(), others.end()), others.end());
    for (const int other : others) {
      for (int c = 0; c < size; ++c) {
        if (gaps == 0 || random() % gaps != 0) matrix.indices.push_back(other * size + c);
      }
    }
    matrix.end_row();
  }
  return matrix;
}

}  // namespace memstrata::sparse::library_test
