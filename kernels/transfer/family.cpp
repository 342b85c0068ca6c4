#include "kernels/transfer/family.hpp"

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "kernels/transfer/create.hpp"

namespace memstrata::transfer {
namespace {

constexpr std::int64_t large = 512 * mib;

// Both in the order of their enumerations.
const std::vector<std::string> directions = {"h2d", "d2h", "both", "d2d", "peer"};
const std::vector<std::string> memories = {"pinned", "pageable", "managed", "device"};

bool crosses_link(const Point& point) {
  return !point.is("direction", "d2d") && !point.is("direction", "peer");
}

std::vector<Axis> axes() {
  return {{.name = "direction",
           .meaning = "host to device, back, both at once, within the GPU, or to another GPU",
           .kind = Axis::Kind::word,
           .words = directions,
           .defaults = {directions.begin(), directions.end()},
           .sweep =
               [](const Point& point, const Machine&) {
                 const auto first = directions.begin() + (point.is("memory", "device") ? 3 : 0);
                 const bool on_host = point.has("memory") && !point.is("memory", "device");
                 return std::vector<Value>(first, on_host ? first + 3 : directions.end());
               }},
          {.name = "size",
           .meaning = "of one copy",
           .kind = Axis::Kind::bytes,
           .max = tib,
           .defaults = {1, 32, kib, 32 * kib, mib, 32 * mib, gib}},
          {.name = "engine",
           .meaning = "cudaMemcpyAsync, or a kernel's loads and stores",
           .kind = Axis::Kind::word,
           .words = {"copy", "kernel"},
           .defaults = {"copy"}},
          {.name = "memory",
           .meaning = "of the host's buffer; d2d and peer have none, and are named device",
           .kind = Axis::Kind::word,
           .words = memories,
           .default_rule = "pinned"}};
}

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  if (suite == Suite::quick) return {{{"size", 16 * mib}}};
  if (suite == Suite::health) {
    return {{{"direction", "h2d"}, {"size", large}}, {{"direction", "d2h"}, {"size", large}}};
  }
  std::vector<Point> points = {{{"size", large}}, {{"size", large}, {"engine", "kernel"}}};
  for (const char* direction : {"h2d", "d2h"}) {
    points.push_back({{"direction", direction}, {"size", 1}});
    for (const char* memory : {"pageable", "managed"}) {
      points.push_back({{"direction", direction}, {"size", 32 * mib}, {"memory", memory}});
    }
  }
  if (suite == Suite::full) {
    points.insert(points.end(),
                  {{}, {{"engine", "kernel"}}, {{"memory", "pageable"}}, {{"memory", "managed"}}});
  }
  return points;
}

void resolve(Point& point, const Machine& /*machine*/) {
  // So that memory=pinned,pageable can be swept with every direction.
  if (!crosses_link(point)) point.set("memory", "device");
  point.set_default("memory", "pinned");
  if (crosses_link(point) && point.is("memory", "device")) {
    throw UsageError("memory=device goes with direction=d2d or peer");
  }
}

Problem obstacle(const Point& point, const Machine& machine) {
  const Device& gpu = machine.device;
  if (point.is("direction", "peer") && !gpu.peer) return "this GPU can address no other GPU";
  if (point.is("memory", "pageable") && point.is("engine", "kernel") && !gpu.pageable_access) {
    return "this GPU cannot address pageable memory";
  }
  if (point.is("memory", "managed") && !gpu.concurrent_managed_access) {
    return "without concurrent managed access, managed pages cannot be kept on the host";
  }
  return {};
}

Footprint footprint(const Point& point) {
  const std::int64_t size = point.number("size");
  if (!crosses_link(point)) return {.device = point.is("direction", "d2d") ? 2 * size : size};
  const std::int64_t side = point.is("direction", "both") ? 2 * size : size;
  const auto in = [&](const char* memory) { return point.is("memory", memory) ? side : 0; };
  return {
      .device = side, .managed = in("managed"), .pinned = in("pinned"), .pageable = in("pageable")};
}

std::unique_ptr<Workload> create([[maybe_unused]] const Point& point,
                                 [[maybe_unused]] const Machine& machine,
                                 [[maybe_unused]] std::uint64_t seed) {
  if constexpr (has_native_cuda) {
    return create_workload({point.choice<Direction>("direction", directions), point.number("size"),
                            point.is("engine", "kernel"), point.choice<Memory>("memory", memories),
                            machine.device, seed});
  }
  return nullptr;
}

}  // namespace

Family family() {
  return {.name = "Transfer",
          .summary = "Copies over the host link, within the GPU and between GPUs.",
          .axes = axes(),
          .columns = {{"h2d_bytes_per_second", "h2d GB/s", 1e-9},
                      {"d2h_bytes_per_second", "d2h GB/s", 1e-9},
                      {"call_seconds", "call and wait", 1, Column::Format::seconds}},
          .native = [](const Point&) { return true; },
          .suite = suite,
          .resolve = resolve,
          .obstacle = obstacle,
          .footprint = footprint,
          .create = create};
}

}  // namespace memstrata::transfer
