#include "kernels/flops/family.hpp"

#include "kernels/flops/create.hpp"

namespace memstrata::flops {
namespace {

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const Device& device = machine.device;
  const int S = static_cast<int>(point.number("S"));
  const int lanes = S == 1 ? device.float_lanes : device.double_lanes;
  return create_workload({S, 2.0 * lanes * device.units * device.clock_hz.value_or(0), seed});
}

}  // namespace

Family family() {
  return {
      .name = "Flops",
      .summary = "Fused multiply-adds a second: the roofline's other roof.",
      .axes = {{.name = "S",
                .meaning = "scalar type: 1 float, 2 double",
                .only = {1, 2},
                .defaults = {1, 2}}},
      .figure = "flops_per_second",
      .suite = [](Suite suite,
                  const Machine&) { return std::vector<Point>(suite == Suite::health ? 0 : 1); },
      .footprint = [](const Point&) { return Footprint{}; },
      .create = create};
}

}  // namespace memstrata::flops
