#pragma once

#include "kernels/common/place.hpp"
#include "kernels/stream/plan.hpp"

// This is Stream without its kernels, so that bench-predict can plan its cases too.
namespace memstrata::stream {

namespace axis {
inline constexpr Axis op{.name = "op", .meaning = "the operation", .words = names_of(operations)};
inline constexpr Axis size{
    .name = "size",
    .meaning = "the size of each array; a share of memory is for all arrays together",
    .kind = Axis::Kind::bytes,
    .min = 4,
    .max = 64 * tib,
    .default_rule = "at least four times the last-level cache; 2 GiB on a GPU"};
inline constexpr Axis S{
    .name = "S", .meaning = "scalar type: 1 float, 2 double", .only = {1, 2}, .defaults = "2"};
inline constexpr Axis variant{.name = "variant",
                              .meaning = "the kernel",
                              .words = {"plain", "tuned", "kokkos_kernels"},
                              .defaults = "tuned"};
}  // namespace axis

// Says what a point asks for.
struct Resolved {
  Plan plan;  // It has no `create`.
  Parameters stream;
  Machine machine;  // It has the case's device and threads.
};

// Fills in the point's default values. Throws UsageError.
Resolved resolve(Point& point, const Setup& setup);

// Returns the family with plans that create no workload.
Family outline();

}  // namespace memstrata::stream
