#include "kernels/memory_type/family.hpp"

#include <cmath>

#include "core/base/sizes.hpp"
#include "kernels/memory_type/create.hpp"

namespace memstrata::memory_type {
namespace {

std::vector<std::string> type_names() {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const Type& type : types) names.emplace_back(type.name);
  return names;
}

const Type& type_of(const Point& point) {
  return types.at(point.choice<std::size_t>("type", type_names()));
}

std::int64_t side_of(const Point& point) {
  if (point.is("workload", "add")) return 0;
  return static_cast<std::int64_t>(std::sqrt(static_cast<double>(point.number("size")) / 4));
}

std::vector<Value> default_sizes(const Point& point, const Machine& /*machine*/) {
  const bool adds = point.is("workload", "add");
  std::vector<Value> sizes;
  for (std::int64_t size = 4 * kib; size <= (adds ? gib : 16 * mib); size *= adds ? 8 : 4) {
    sizes.emplace_back(size);
  }
  return sizes;
}

std::vector<Axis> axes() {
  const std::vector<std::string> names = type_names();
  return {{.name = "type",
           .meaning = "how the buffers are held and moved",
           .kind = Axis::Kind::word,
           .words = names,
           .defaults = {names.begin(), names.end()}},
          {.name = "size",
           .meaning = "of each of the three buffers, rounded down to whole floats or a square",
           .kind = Axis::Kind::bytes,
           .min = 4,
           .max = 256 * gib,
           .default_rule = "4KiB..16MiBx4 for matmul, 4KiB..1GiBx8 for add",
           .sweep = default_sizes},
          {.name = "workload",
           .meaning = "a matrix product, which reads its inputs again and again, or an addition",
           .kind = Axis::Kind::word,
           .words = {"matmul", "add"},
           .defaults = {"matmul"}}};
}

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) return {{{"size", mib}}};
  if (suite == Suite::standard) return {{}};
  return {{}, {{"workload", "add"}}};
}

void resolve(Point& point, const Machine& /*machine*/) {
  const std::int64_t side = side_of(point);
  point.set("size", 4 * (side > 0 ? side * side : point.number("size") / 4));
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (point.is("type", "system") && !machine.device.pageable_access) {
    return "this GPU cannot address pageable memory";
  }
  if (type_of(point).move == Type::Move::advise && !machine.device.concurrent_managed_access) {
    return "advice needs concurrent managed access, which this GPU lacks";
  }
  return {};
}

Footprint footprint(const Point& point) {
  const Type& type = type_of(point);
  const std::int64_t size = point.number("size");
  Footprint footprint{.device = type.move == Type::Move::copy ? 3 * size : 0, .pageable = size};
  // A GPU that addresses pageable memory may move it to its own, like managed memory.
  const bool migrates = type.host == Type::Host::managed || point.is("type", "system");
  (migrates                            ? footprint.managed
   : type.host == Type::Host::pageable ? footprint.pageable
                                       : footprint.pinned) += 3 * size;
  return footprint;
}

std::unique_ptr<Workload> create([[maybe_unused]] const Point& point,
                                 [[maybe_unused]] const Machine& machine,
                                 [[maybe_unused]] std::uint64_t seed) {
  if constexpr (has_native_cuda) {
    return create_workload({type_of(point), point.number("size") / 4, side_of(point),
                            machine.device.concurrent_managed_access, seed});
  }
  return nullptr;
}

}  // namespace

Family family() {
  constexpr auto seconds = Column::Format::seconds;
  return {.name = "MemoryType",
          .summary = "A round trip from the host through a kernel and back, by type of memory.",
          .axes = axes(),
          .columns = {{"host_seconds", "host", 1, seconds},
                      {"to_device_seconds", "to device", 1, seconds},
                      {"launch_seconds", "launch", 1, seconds},
                      {"to_host_seconds", "to host", 1, seconds},
                      {"sync_seconds", "sync", 1, seconds}},
          .figure = "overall_seconds",
          .grid = {{"type", "size"}},
          .native = [](const Point&) { return true; },
          .suite = suite,
          .resolve = resolve,
          .obstacle = obstacle,
          .footprint = footprint,
          .create = create};
}

}  // namespace memstrata::memory_type
