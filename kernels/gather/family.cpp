#include "kernels/gather/layout/gather.hpp"
#include "kernels/gather/outline.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {
namespace {

std::unique_ptr<Workload> create_on_window(const Resolved& one, const Setup& setup) {
  if (one.variant == Variant::plain) return create_plain(one.shape, setup.seed);
  if (one.variant == Variant::paired) return create_paired(one.shape, setup.machine, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (one.variant == Variant::spmv) return create_spmv(one.shape, setup.seed);
#endif
  return create_tuned(one.shape, setup.machine, setup.seed);
}

std::unique_ptr<Workload> create_on_matrix(const Resolved& one, const MatrixChoice& choice,
                                           const Setup& setup) {
  const MatrixCase ordered = choice.ordered();
  const bool paired = one.variant == Variant::paired;
  if (one.sliced) {
    return create_sliced(ordered, one.slices(setup.machine), choice.fields, paired, setup.seed);
  }
  if (one.variant == Variant::plain) return create_plain(ordered, setup.seed);
#if MEMSTRATA_HAS_KOKKOS_KERNELS
  if (one.variant == Variant::spmv) return create_spmv(ordered, setup.seed);
#endif
  const Device& device = setup.machine.device;
  const BlockLimits limits = block_limits(*ordered.matrix, device);
  const std::vector<int> packed_teams =
      packed_teams_for(ordered, limits, setup.machine.max_team_size);
  if (paired) return create_paired(ordered, limits, packed_teams, device, setup.seed);
  return create_tuned(ordered, limits, packed_teams, device, setup.seed);
}

}  // namespace

Family family() {
  Family whole = outline();
  whole.plan = [](Point& point, const Setup& setup) {
    const Resolved one = resolve(point, setup);
    Plan plan = one.plan;
    plan.create = [one, setup] {
      return one.matrix ? create_on_matrix(one, *one.matrix, setup) : create_on_window(one, setup);
    };
    return plan;
  };
  return whole;
}

}  // namespace memstrata::gather
