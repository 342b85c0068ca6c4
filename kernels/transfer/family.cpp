#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "core/machine/topology.hpp"
#include "kernels/common/place.hpp"
#include "kernels/transfer/config.hpp"

namespace memstrata::transfer {
namespace {

// Words are in the order of their enumerations.
namespace axis {
constexpr Axis direction{
    .name = "direction",
    .meaning = "host to device, back, both at once, within the GPU, or to another GPU",
    .words = {"h2d", "d2h", "both", "d2d", "peer"}};
constexpr Axis size{.name = "size",
                    .meaning = "of one copy",
                    .kind = Axis::Kind::bytes,
                    .max = tib,
                    .defaults = "1..1GiBx32"};
constexpr Axis engine{.name = "engine",
                      .meaning = "cudaMemcpyAsync, or a kernel's loads and stores",
                      .words = {"copy", "kernel"},
                      .defaults = "copy"};
constexpr Axis memory{
    .name = "memory",
    .meaning = "of the host's buffer; d2d and peer have none, and are named device",
    .words = {"pinned", "pageable", "managed", "device"},
    .default_rule = "pinned"};
using node::axis::memory_node;
constexpr Axis peer{.name = "peer",
                    .meaning = "the other GPU of direction=peer, among those visible",
                    .min = 0,
                    .max = 1023,
                    .default_rule = "the next that this GPU can address"};
constexpr Axis gpu{.name = "gpu",
                   .meaning = "the GPU that copies, among those visible",
                   .min = 0,
                   .max = 1023,
                   .default_rule = "that of --device"};
}  // namespace axis

// Those that go with the memory.
std::vector<Value> directions(const Point& point, const Setup& /*setup*/) {
  if (point.has(axis::peer)) return {std::string(axis::direction["peer"].word)};
  const auto* first = axis::direction.words.begin();
  const auto* end = axis::direction.words.end();
  const auto* d2d = first + static_cast<int>(Direction::d2d);
  if (point.has(axis::memory) || point.has(axis::memory_node))
    (point.is(axis::memory["device"]) ? first : end) = d2d;
  const std::vector<std::string> words(first, end);
  return {words.begin(), words.end()};
}

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  using namespace axis;
  const Setting large(size, 512 * mib);
  if (suite == Suite::quick) return {{{size, 16 * mib}}};
  if (suite == Suite::health) return {{direction["h2d"], large}, {direction["d2h"], large}};
  std::vector<Point> points = {{large}, {large, engine["kernel"]}};
  for (const AxisWord way : {direction["h2d"], direction["d2h"]}) {
    points.push_back({way, {size, 1}});
    for (const AxisWord host : {memory["pageable"], memory["managed"]})
      points.push_back({way, {size, 32 * mib}, host});
  }
  if (suite == Suite::full) {
    points.insert(points.end(),
                  {{}, {engine["kernel"]}, {memory["pageable"]}, {memory["managed"]}});
  }
  return points;
}

Problem obstacle(const CopyConfig& copy) {
  const Device& gpu = copy.device;
  if (gpu.peer && !gpu.peers.empty() && std::ranges::count(gpu.peers, *gpu.peer) == 0) {
    return fmt::format("this GPU cannot address GPU {}; peer takes {}", *gpu.peer,
                       fmt::join(gpu.peers, ", "));
  }
  if (copy.direction == Direction::peer && !gpu.peer) return "this GPU can address no other GPU";
  if (copy.memory == Memory::pageable && copy.by_kernel && !gpu.pageable_access) {
    return "this GPU cannot address pageable memory";
  }
  if (copy.memory == Memory::managed && !gpu.concurrent_managed_access) {
    return "without concurrent managed access, managed pages cannot be kept on the host";
  }
  return {};
}

Plan plan(Point& point, const Setup& setup) {
  const auto direction = point.choice<Direction>(axis::direction);
  if (direction == Direction::d2d || direction == Direction::peer) {
    // So that memory=pinned,pageable can be swept with every direction.
    point.set(axis::memory["device"]);
    point.erase(axis::memory_node);
  } else if (point.is(axis::memory["device"])) {
    throw UsageError("memory=device goes with direction=d2d or peer");
  }
  point.set_default(axis::memory["pinned"]);
  if (direction != Direction::peer) point.erase(axis::peer);
  CopyConfig copy{direction,
                  point.number(axis::size),
                  point.is(axis::engine["kernel"]),
                  point.choice<Memory>(axis::memory),
                  setup.machine.native().device,
                  setup.seed};
  copy.home_gpu = copy.device.ordinal;
  Problem no_gpu;
  copy.names_gpu = point.has(axis::gpu);
  if (copy.names_gpu) {
    const std::vector<Device> gpus = setup.machine.all_gpus();
    const auto named = std::ranges::find(gpus, point.number<int>(axis::gpu), &Device::ordinal);
    if (named != gpus.end()) {
      copy.device = *named;
    } else if (!gpus.empty()) {
      no_gpu = fmt::format("the visible GPUs are 0 to {}", gpus.size() - 1);
    }
  }
  if (copy.device.peer && point.has(axis::peer)) copy.device.peer = point.number<int>(axis::peer);
  const Problem no_node = node::memory_node_obstacle(point, setup.machine);
  // With one node there is no choice, and the system need not tell where a page lies.
  if (point.has(axis::memory_node) && setup.machine.topology->nodes("").size() > 1) {
    copy.device.numa_node = copy.memory_node = point.number<int>(axis::memory_node);
  }
  const std::int64_t bytes =
      (direction == Direction::both || direction == Direction::d2d ? 2 : 1) * copy.size;
  const auto in = [&](Memory memory) { return copy.memory == memory ? bytes : 0; };
  Plan plan{.obstacle = no_gpu    ? no_gpu
                        : no_node ? no_node
                                  : obstacle(copy),
            .footprint = {bytes, in(Memory::managed), in(Memory::pinned), in(Memory::pageable)},
            .native = true,
            .device = copy.device,
            .part = direction == Direction::d2d ? Part::memory : Part::link};
  if constexpr (has_native_cuda) plan.create = [copy] { return create_workload(copy); };
  return plan;
}

}  // namespace

Family family() {
  return {.name = "Transfer",
          .summary = "Copies over the host link, within the GPU and between GPUs.",
          .axes = {axis::direction.swept_by(directions), axis::size, axis::engine, axis::memory,
                   axis::memory_node, axis::peer, axis::gpu},
          .columns = {{"h2d_bytes_per_second", "h2d GB/s", 1e-9},
                      {"d2h_bytes_per_second", "d2h GB/s", 1e-9},
                      {"call_seconds", "call and wait", 1, Column::Format::seconds}},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::transfer
