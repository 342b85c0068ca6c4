#pragma once

#include "kernels/gather/axes.hpp"

// Scatter's own axes. It shares the others with Gather.
namespace memstrata::scatter::axis {

inline constexpr Axis S{
    .name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = "2"};
inline constexpr Axis K{.name = "K",
                        .meaning = "indices per entity",
                        .max = gather::max_indices,
                        .default_rule = gather::axis::from_preset};
inline constexpr Axis variant{
    .name = "variant",
    .meaning = "how additions to one output are kept apart",
    .words = {"atomic", "scatter_view", "coloured", "transposed", "tuned"},
    .defaults = "tuned"};
inline constexpr Axis preset{.name = "preset",
                             .meaning = "gives N, K, D and R, as in Gather, and labels the case",
                             .kind = Axis::Kind::label,
                             .words = gather::axis::preset.words,
                             .default_rule = gather::axis::preset.default_rule};
inline constexpr Axis layout{
    .name = "layout",
    .meaning = "of the indices",
    .words = gather::axis::layout.words,
    .default_rule = "csr for a matrix; for a window sell, or tiles if tuned on a GPU can use them"};

}  // namespace memstrata::scatter::axis
