#pragma once

#include <optional>

#include "kernels/gather/layout/slices.hpp"

namespace memstrata::scatter {

// Each is a launch.
inline constexpr int max_colours = 1024;

// Greedily, so that the runs of a colour share no column. A CPU gets runs of neighbouring rows
// where few colours suffice for them. Otherwise no two rows of a colour share a column. Empty if
// that takes more than max_colours.
std::optional<gather::Colouring> colour(const gather::Sparsity& matrix, bool for_gpu);

}  // namespace memstrata::scatter
