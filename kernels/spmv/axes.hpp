#pragma once

#include "kernels/common/indexed/axes.hpp"

// These are SpMV's own axes. It shares those of a matrix and its order with Gather.
namespace memstrata::spmv::axis {

inline constexpr Axis S{
    .name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = "2"};
inline constexpr Axis variant{
    .name = "variant",
    .meaning = "tuned is memstrata::sparse, plain a loop over CSR rows, and vendor cuSPARSE",
    .words = {"tuned", "plain", "kokkos_kernels", "vendor"},
    .defaults = "tuned"};
inline constexpr Axis R{.name = "R",
                        .meaning = "passes per iteration",
                        .max = indexed::axis::R.max,
                        .default_rule = "10 on a GPU, and 1 on a CPU"};
// The first three words are in the order of sparse::Format.
inline constexpr Axis layout{
    .name = "layout",
    .meaning = "the storage format; the variants other than tuned take csr",
    .words = {"auto", "tiles", "blocks", "csr"},
    .default_rule = "auto for tuned, and otherwise csr",
    .unnamed = "csr"};
inline constexpr Axis side{.name = "side",
                           .meaning = "without a matrix: nodes along an edge of a synthetic cube",
                           .max = 430,
                           .default_rule = "enough to exceed the caches"};

}  // namespace memstrata::spmv::axis
