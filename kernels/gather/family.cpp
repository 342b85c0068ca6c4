#include "kernels/gather/outline.hpp"
#include "kernels/gather/workloads.hpp"

namespace memstrata::gather {
namespace {

std::unique_ptr<Workload> create_on_window(const Resolved& resolved, const Setup& setup) {
  if (resolved.variant == Variant::plain) return create_plain(resolved.shape, setup.seed);
  if (resolved.variant == Variant::paired)
    return create_paired(resolved.shape, setup.machine, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (resolved.variant == Variant::spmv) return create_spmv(resolved.shape, setup.seed);
#endif
  return create_tuned(resolved.shape, setup.machine, setup.seed);
}

std::unique_ptr<Workload> create_on_matrix(const Resolved& resolved,
                                           const indexed::MatrixChoice& choice,
                                           const Setup& setup) {
  const RepeatedMatrix ordered = choice.ordered();
  const bool paired = resolved.variant == Variant::paired;
  if (resolved.sliced) {
    return create_sliced(ordered, resolved.slices(setup.machine), choice.fields, paired,
                         setup.seed);
  }
  if (resolved.variant == Variant::plain) return create_plain(ordered, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (resolved.variant == Variant::spmv) return create_spmv(ordered, setup.seed);
#endif
  const Device& device = setup.machine.device;
  const BlockLimits limits = block_limits(*ordered.matrix, device);
  return create_tuned(ordered, limits, row_plans(ordered, setup.machine), device, paired,
                      setup.seed);
}

}  // namespace

Family family() {
  Family whole = outline();
  whole.plan = [](Point& point, const Setup& setup) {
    const Resolved resolved = resolve(point, setup);
    Plan plan = resolved.plan;
    plan.create = [resolved, setup] {
      return resolved.matrix ? create_on_matrix(resolved, *resolved.matrix, setup)
                             : create_on_window(resolved, setup);
    };
    return plan;
  };
  return whole;
}

}  // namespace memstrata::gather
