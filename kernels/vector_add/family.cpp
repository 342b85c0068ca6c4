#include "kernels/vector_add/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/base/sizes.hpp"
#include "kernels/vector_add/create.hpp"

namespace memstrata::vector_add {
namespace {

constexpr std::int64_t million = 1'000'000;
constexpr std::int64_t bytes_per_element = 12;

// Kokkos counts teams in an int, and steps past the last one by as many again.
constexpr std::int64_t max_grid = std::int64_t{1} << 30;

std::vector<Axis> axes() {
  return {
      {.name = "millions",
       .meaning = "millions of floats in each array",
       .max = 10 * million,
       .default_rule = "200 on a GPU, and at least four times the last cache"},
      {.name = "grid",
       .meaning = "teams",
       .max = max_grid,
       .words = {"auto"},
       .defaults = {"auto"}},
      {.name = "block",
       .meaning = "threads in a team; on a CPU, at most the backend's threads",
       .max = 1024,
       .words = {"auto"},
       .defaults = {"auto"}},
      {.name = "memory",
       .meaning = "where the arrays live; managed and pinned need a GPU",
       .kind = Axis::Kind::word,
       .words = {"device", "managed", "pinned"},
       .defaults = {"device"}},
  };
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) return {{{"millions", 50}}};
  std::vector<Point> points = {{{"memory", "device"}}};
  if (!machine.device.is_gpu) return points;
  points.insert(points.end(), {{{"memory", "managed"}}, {{"memory", "pinned"}}});
  if (suite != Suite::full) return points;
  for (const char* memory : {"device", "managed"}) {
    points.push_back({{"millions", 1}, {"grid", 1}, {"block", 1}, {"memory", memory}});
    points.push_back({{"millions", 1}, {"grid", 1}, {"block", 256}, {"memory", memory}});
    for (const std::int64_t millions : {1, 10, 100}) {
      points.push_back({{"millions", millions}, {"memory", memory}});
    }
  }
  return points;
}

void resolve(Point& point, const Machine& machine) {
  const Device& device = machine.device;
  const std::int64_t beyond = divide_up(beyond_cache * device.last_cache_bytes(), 4 * million);
  const std::int64_t wanted = std::max<std::int64_t>(device.is_gpu ? 200 : 50, beyond);
  const std::int64_t budget = std::min(default_budget(device), default_budget(machine.host));
  point.set_default("millions",
                    std::clamp(budget / (bytes_per_element * million), std::int64_t{1}, wanted));
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (!machine.device.is_gpu && !point.is("memory", "device")) {
    return fmt::format("{} memory needs a GPU; on the {} backend, memory takes only device",
                       point.word("memory"), machine.backend);
  }
  if (!point.is("block", "auto") && point.number("block") > machine.max_team_size) {
    return fmt::format("on the {} backend here, block takes 1 to {} or auto", machine.backend,
                       machine.max_team_size);
  }
  return {};
}

Footprint footprint(const Point& point) {
  const std::int64_t bytes = point.number("millions") * million * bytes_per_element;
  if (point.is("memory", "managed")) return {.managed = bytes};
  if (point.is("memory", "pinned")) return {.pinned = bytes};
  return {.device = bytes};
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const std::int64_t count = point.number("millions") * million;
  const bool auto_grid = point.is("grid", "auto");
  std::int64_t block = 0;
  if (!point.is("block", "auto")) {
    block = point.number("block");
  } else if (machine.device.is_gpu) {
    block = auto_grid ? 256 : machine.max_team_size;
  } else {
    // The threads that the teams leave over.
    const std::int64_t spare = auto_grid ? 1 : machine.threads / point.number("grid");
    block = std::clamp<std::int64_t>(spare, 1, machine.max_team_size);
  }
  const std::int64_t filling = machine.device.is_gpu
                                   ? divide_up(count, block * gpu_floats_per_thread)
                                   : machine.threads / block;
  const std::int64_t grid = auto_grid ? std::min(filling, max_grid) : point.number("grid");
  const Placement placement = point.is("memory", "managed")  ? Placement::managed
                              : point.is("memory", "pinned") ? Placement::pinned
                                                             : Placement::device;
  return create_workload({count, static_cast<int>(grid), static_cast<int>(block), placement, seed});
}

}  // namespace

Family family() {
  return {.name = "VectorAdd",
          .summary = "c = a + b on floats, by launch shape and kind of memory.",
          .axes = axes(),
          .columns = {{"first_pass_seconds", "first pass", 1, Column::Format::seconds},
                      {"teams", "teams", 1, Column::Format::integer},
                      {"team_size", "team size", 1, Column::Format::integer}},
          .suite = suite,
          .resolve = resolve,
          .obstacle = obstacle,
          .footprint = footprint,
          .create = create};
}

}  // namespace memstrata::vector_add
