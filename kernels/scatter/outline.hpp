#pragma once

#include <optional>

#include "kernels/common/indexed/axes.hpp"
#include "kernels/common/indexed/matrix_choice.hpp"
#include "kernels/scatter/assembly.hpp"

// Scatter without its kernels.
namespace memstrata::scatter {

// These are Scatter's own axes. It shares the others with Gather.
namespace axis {
inline constexpr Axis S{
    .name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = "2"};
inline constexpr Axis K{.name = "K",
                        .meaning = "indices per entity",
                        .max = indexed::max_indices,
                        .default_rule = indexed::axis::from_preset};
inline constexpr Axis variant{
    .name = "variant",
    .meaning = "how conflicting additions to one output are resolved",
    .words = {"atomic", "scatter_view", "coloured", "transposed", "tuned"},
    .defaults = "tuned"};
inline constexpr Axis preset{.name = "preset",
                             .meaning = "gives N, K, D and R, as in Gather, and labels the case",
                             .kind = Axis::Kind::label,
                             .words = indexed::axis::preset.words,
                             .default_rule = indexed::axis::preset.default_rule};
inline constexpr Axis layout{
    .name = "layout",
    .meaning = "the storage format of the indices",
    .words = indexed::axis::layout.words,
    .default_rule = "csr for a matrix; for a window sell, or what suits tuned on a GPU"};
}  // namespace axis

// What a point asks for.
struct Resolved {
  Plan plan;  // It has no `create`.
  Assembly in_file_order;
  std::optional<indexed::MatrixChoice> matrix;
  std::vector<Method> methods;  // The fastest of these counts.

  Assembly ordered() const {
    Assembly assembly = in_file_order;
    if (!matrix) return assembly;
    const indexed::RepeatedMatrix repeated = matrix->ordered();
    assembly.matrix = repeated.matrix;
    assembly.order_seconds = repeated.order_seconds;
    return assembly;
  }
};

// Fills in the point. Throws UsageError.
Resolved resolve(Point& point, const Setup& setup);

// Returns the family, with plans that create nothing.
Family outline();

}  // namespace memstrata::scatter
