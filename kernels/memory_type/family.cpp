#include <cmath>

#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "core/family/family.hpp"
#include "kernels/memory_type/types.hpp"

namespace memstrata::memory_type {
namespace {

namespace axis {
constexpr Axis type{
    .name = "type", .meaning = "how the buffers are held and moved", .words = names_of(types)};
constexpr Axis size{
    .name = "size",
    .meaning = "the size of each of the three buffers, rounded down to whole floats or a square",
    .kind = Axis::Kind::bytes,
    .min = 4,
    .max = 256 * gib,
    .default_rule = "4KiB..16MiBx4 for matmul, 4KiB..1GiBx8 for add"};
constexpr Axis workload{
    .name = "workload",
    .meaning = "a matrix product, which reads its inputs again and again, or an addition",
    .words = {"matmul", "add"},
    .defaults = "matmul"};
}  // namespace axis

std::vector<Value> default_sizes(const Point& point, const Setup& /*setup*/) {
  const bool adds = point.is(axis::workload["add"]);
  std::vector<Value> sizes;
  for (std::int64_t size = 4 * kib; size <= (adds ? gib : 16 * mib); size *= adds ? 8 : 4) {
    sizes.emplace_back(size);
  }
  return sizes;
}

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) return {{{axis::size, mib}}};
  if (suite == Suite::standard) return {{}};
  return {{}, {axis::workload["add"]}};
}

Plan plan(Point& point, const Setup& setup) {
  const Device gpu = setup.machine.native().device;
  const Type& type = types.at(point.choice(axis::type));
  const std::int64_t floats = point.number(axis::size) / 4;
  const auto side =
      static_cast<std::int64_t>(point.is(axis::workload["add"]) ? 0 : std::sqrt(floats));
  const TripConfig trip{type, side > 0 ? side * side : floats, side, gpu.concurrent_managed_access,
                        setup.seed};
  const std::int64_t size = 4 * trip.count;
  point.set({axis::size, size});

  Plan plan{.footprint = {.device = type.move == Type::Move::copy ? 3 * size : 0, .pageable = size},
            .native = true,
            .part = Part::link};
  // A GPU that addresses pageable memory may move it to its own, like managed memory.
  const bool system = point.is(axis::type["system"]);
  (type.host == Type::Host::managed || system ? plan.footprint.managed
   : type.host == Type::Host::pageable        ? plan.footprint.pageable
                                              : plan.footprint.pinned) += 3 * size;
  if (system && !gpu.pageable_access) plan.obstacle = "this GPU cannot address pageable memory";
  const bool advises = type.move == Type::Move::advise || type.move == Type::Move::never;
  if (advises && !gpu.concurrent_managed_access) {
    plan.obstacle = "advice needs concurrent managed access, which this GPU lacks";
  }
  if constexpr (has_native_cuda) plan.create = [trip] { return create_workload(trip); };
  return plan;
}

}  // namespace

Family family() {
  constexpr auto seconds = Column::Format::seconds;
  const Figure there{"to_device_bytes_per_second", "GB/s", 1e-9};
  const Figure back{"to_host_bytes_per_second", "GB/s", 1e-9};
  const Figure movement{"movement_seconds", "s", 1, Figure::Better::lower};
  return {.name = "MemoryType",
          .summary = "A round trip from the host through a kernel and back, by type of memory.",
          .axes = {axis::type, axis::size.swept_by(default_sizes), axis::workload},
          .figure = {"overall_seconds", "s", 1, Figure::Better::lower},
          .columns = {{"overall_seconds", "overall", 1, seconds},
                      {"host_seconds", "host", 1, seconds},
                      {"to_device_seconds", "to device", 1, seconds},
                      {"launch_seconds", "launch", 1, seconds},
                      {"to_host_seconds", "to host", 1, seconds},
                      {"sync_seconds", "sync", 1, seconds},
                      {"migrated_fraction", "% migrated", 100, Column::Format::brief},
                      {there.counter, "GB/s there", there.scale},
                      {back.counter, "GB/s back", back.scale}},
          .grids = Grids{axis::type,
                         axis::size,
                         "--view",
                         {{"time", time_figure},
                          {"bandwidth", bandwidth_figure},
                          {"movement", movement},
                          {"to_device", there},
                          {"to_host", back},
                          {"phases", std::nullopt}}},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::memory_type
