#pragma once

#include <cstdint>

#include "core/base/portable.hpp"

namespace memstrata::gather {

inline constexpr int max_components = 8;

// Where an array keeps component c of item i.
struct Strides {
  std::uint32_t item = 1;
  std::uint32_t component = 0;

  MEMSTRATA_PORTABLE std::uint32_t operator()(std::uint32_t i, int c) const {
    return i * item + c * component;
  }
};

// Fields of several components: each item's together, or an array for each component.
struct Fields {
  int components = 1;
  bool interleaved = false;

  Strides strides(std::int64_t items) const {
    if (interleaved) return {static_cast<std::uint32_t>(components), 1};
    return {1, static_cast<std::uint32_t>(items)};
  }
};

}  // namespace memstrata::gather
