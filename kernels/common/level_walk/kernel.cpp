#include "kernels/common/level_walk/cpu_kernel.hpp"
#include "kernels/common/level_walk/gpu_kernel.hpp"

namespace memstrata::bandwidth {
inline namespace MEMSTRATA_FORM {
namespace {

template <Op op>
Kernel kernel_for(Plan::Access access) {
  using Access = Plan::Access;
  if constexpr (on_gpu) {
    if (access == Access::scratch) return gpu_pass<op, Access::scratch>;
    // A GPU's L1 writes through, so only reads can stay there.
    if (access == Access::cached) return gpu_pass<Op::read, Access::cached>;
    if (access == Access::sliced) return sliced_pass<Op::read>;
    return gpu_pass<op, Access::bypassing>;
  } else {
    return access == Access::bypassing ? cpu_pass<op, true> : cpu_pass<op, false>;
  }
}

}  // namespace

Kernel choose_kernel(const Plan& plan) {
  if (plan.op == Op::read) return kernel_for<Op::read>(plan.access);
  if (plan.op == Op::write) return kernel_for<Op::write>(plan.access);
  if (plan.op == Op::triad && !on_gpu)
    return kernel_for < on_gpu ? Op::copy : Op::triad > (plan.access);
  return kernel_for<Op::copy>(plan.access);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::bandwidth
