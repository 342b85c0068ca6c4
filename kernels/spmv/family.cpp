#include "kernels/spmv/outline.hpp"
#include "kernels/spmv/workloads.hpp"

namespace memstrata::spmv {
namespace {

std::unique_ptr<Workload> create(const Point& point, const RepeatedMatrix& repeated,
                                 std::uint64_t seed) {
  using sparse::Format;
  if (point.is(axis::variant["plain"])) return create_plain(repeated, seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (point.is(axis::variant["kokkos_kernels"])) return create_kokkos_kernels(repeated, seed);
#endif
#ifdef MEMSTRATA_HAS_CUSPARSE
  if (point.is(axis::variant["vendor"])) return create_with(load_cusparse(), repeated, seed);
#endif
  return create_tuned(repeated, point.choice<Format>(axis::layout), seed);
}

}  // namespace

Family family() {
  Family whole = outline();
  whole.plan = [](Point& point, const Setup& setup) {
    const Resolved resolved = resolve(point, setup);
    Plan plan = resolved.plan;
#ifndef MEMSTRATA_HAS_CUSPARSE
    if (!plan.obstacle && point.is(axis::variant["vendor"])) {
      plan.obstacle = "this build found no header of cuSPARSE";
    }
#endif
    plan.create = [point, matrix = resolved.matrix, seed = setup.seed] {
      std::optional<sparse::Matrix> storage;
      return create(point, matrix(storage), seed);
    };
    return plan;
  };
  return whole;
}

}  // namespace memstrata::spmv
