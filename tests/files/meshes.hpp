#pragma once

#include <random>

#include "kernels/gather/matrix/matrix.hpp"

namespace memstrata::testing {

// Random columns, some of them twice in a row.
inline gather::Matrix with_rows(const gather::Numbers& lengths, std::uint32_t columns = 777) {
  std::mt19937 random(1);
  gather::Numbers offsets = {0};
  gather::Numbers indices;
  for (const std::uint32_t length : lengths) {
    for (std::uint32_t k = 0; k < length; ++k) indices.push_back(random() % columns);
    offsets.push_back(offsets.back() + length);
  }
  return {columns, offsets, indices};
}

// Rows on both sides of every limit of a block or a piece, and a stretch of empty ones.
inline gather::Matrix uneven(std::uint32_t columns = 777) {
  gather::Numbers lengths = {0, 1, 255, 256, 257, 3, 1024, 1025, 2048, 2049, 0, 9000};
  for (std::uint32_t length = 0; length < 70; ++length) lengths.push_back(length);
  lengths.resize(2500, 0);
  lengths.resize(3200, 1);
  return with_rows(lengths, columns);
}

// Each node of a square grid with itself and its four neighbours.
inline gather::Matrix grid(std::uint32_t side) {
  gather::Numbers offsets = {0};
  gather::Numbers indices;
  for (std::uint32_t i = 0; i < side * side; ++i) {
    indices.push_back(i);
    if (i % side > 0) indices.push_back(i - 1);
    if (i % side < side - 1) indices.push_back(i + 1);
    if (i >= side) indices.push_back(i - side);
    if (i + side < side * side) indices.push_back(i + side);
    offsets.push_back(static_cast<std::uint32_t>(indices.size()));
  }
  return {std::int64_t{side} * side, offsets, indices};
}

}  // namespace memstrata::testing
