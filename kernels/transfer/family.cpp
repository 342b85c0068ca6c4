#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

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
    .meaning =
        "host to device, back, both at once, within the GPU, to another GPU, or to and from one",
    .words = {"h2d", "d2h", "both", "d2d", "peer", "exchange"}};
constexpr Axis size{.name = "size",
                    .meaning = "the size of one copy",
                    .kind = Axis::Kind::bytes,
                    .max = tib,
                    .defaults = "1..1GiBx32"};
constexpr Axis engine{.name = "engine",
                      .meaning = "cudaMemcpyAsync, or a kernel's loads and stores",
                      .words = {"copy", "kernel"},
                      .defaults = "copy"};
constexpr Axis memory{.name = "memory",
                      .meaning = "the kind of host buffer; copies without one are named device",
                      .words = {"pinned", "pageable", "managed", "device"},
                      .default_rule = "pinned"};
constexpr Axis traffic{
    .name = "traffic",
    .meaning = "all: every other GPU makes the same copies meanwhile, and peer copies to all peers",
    .words = {"alone", "all"},
    .default_rule = "alone",
    .unnamed = "alone"};
using node::axis::memory_node;
constexpr Axis peer{.name = "peer",
                    .meaning = "the other GPU of peer and exchange, among those visible",
                    .min = 0,
                    .max = 1023,
                    .default_rule = "the next that this GPU can address"};
constexpr Axis gpu{.name = "gpu",
                   .meaning = "the GPU that copies, among those visible",
                   .min = 0,
                   .max = 1023,
                   .default_rule = "that of --device"};
}  // namespace axis

constexpr const char* nearest_node = "nearest node";

// Returns the directions that go with the other axes. Exchange runs only on request.
std::vector<Value> directions(const Point& point, const Setup& /*setup*/) {
  if (point.has(axis::peer)) return {std::string(axis::direction["peer"].word)};
  const auto* first = axis::direction.words.begin();
  const auto* end = first + static_cast<int>(Direction::exchange);
  const auto* d2d = first + static_cast<int>(Direction::d2d);
  if (point.has(axis::memory) || point.has(axis::memory_node))
    (point.is(axis::memory["device"]) ? first : end) = d2d;
  const std::vector<std::string> words(first, end);
  return {words.begin(), words.end()};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  using namespace axis;
  const Setting large(size, 512 * mib);
  if (suite == Suite::quick) return {{{size, 16 * mib}}};
  if (suite == Suite::health) {
    std::vector<Point> points = {{direction["h2d"], large}, {direction["d2h"], large}};
    // Beside a CPU backend, no other case measures the GPU's memory.
    if (machine.gpu && !machine.device.is_gpu) points.push_back({direction["d2d"], large});
    if (!machine.other_gpus.empty()) points.push_back({direction["peer"], {size, 256 * mib}});
    return points;
  }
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

bool is_between_gpus(Direction direction) {
  return direction == Direction::peer || direction == Direction::exchange;
}

Problem obstacle(const CopyConfig& copy, bool all_at_once) {
  const Device& gpu = copy.device;
  if (is_between_gpus(copy.direction)) {
    if (gpu.peers.empty()) return "this GPU can address no other GPU";
    if (gpu.peer && std::ranges::count(gpu.peers, *gpu.peer) == 0) {
      return fmt::format("this GPU cannot address GPU {}; peer takes {}", *gpu.peer,
                         fmt::join(gpu.peers, ", "));
    }
  }
  if (all_at_once) {
    if (copy.busy_gpus.empty()) return "traffic=all needs several GPUs";
    if (copy.direction == Direction::exchange) return "for all pairs at once, give direction=peer";
    if (copy.memory == Memory::pageable || copy.memory == Memory::managed) {
      return "traffic=all needs pinned or device memory";
    }
  }
  if (copy.memory == Memory::pageable && copy.by_kernel && !gpu.pageable_access) {
    return "this GPU cannot address pageable memory";
  }
  if (copy.memory == Memory::managed && !gpu.concurrent_managed_access) {
    return "without concurrent managed access, managed pages cannot be kept on the host";
  }
  return {};
}

// Drops the axes that do not apply, so that they can be swept together with every direction.
void resolve_axes(Point& point) {
  const auto direction = point.choice<Direction>(axis::direction);
  if (direction == Direction::d2d || is_between_gpus(direction)) {
    point.set(axis::memory["device"]);
    point.erase(axis::memory_node);
  } else if (point.is(axis::memory["device"])) {
    throw UsageError("memory=device goes with direction=d2d, peer or exchange");
  }
  point.set_default(axis::memory["pinned"]);
  if (point.is(axis::traffic["alone"])) point.erase(axis::traffic);
  if (point.has(axis::traffic)) point.erase(axis::memory_node);
  if (point.has(axis::traffic) || !is_between_gpus(direction)) point.erase(axis::peer);
}

// Gives the copy the GPUs that the point names. Returns why it cannot, if so.
Problem choose_gpus(CopyConfig& copy, const Point& point, const Machine& machine) {
  const std::vector<Device> gpus = machine.all_gpus();
  if (point.has(axis::gpu) && !gpus.empty()) {
    const auto named = std::ranges::find(gpus, point.number<int>(axis::gpu), &Device::ordinal);
    if (named == gpus.end()) return fmt::format("the visible GPUs are 0 to {}", gpus.size() - 1);
    copy.device = *named;
  }
  if (point.has(axis::peer)) copy.device.peer = point.number<int>(axis::peer);
  if (point.has(axis::traffic)) {
    std::ranges::copy_if(gpus, std::back_inserter(copy.busy_gpus),
                         [&copy](const Device& gpu) { return gpu.ordinal != copy.device.ordinal; });
    copy.device.peer.reset();
  }
  return {};
}

// Returns the kinds of all of a GPU's paths to other GPUs.
std::multiset<std::string> all_paths_of(const Device& gpu) {
  std::multiset<std::string> kinds;
  for (const int peer : gpu.peers) {
    kinds.insert(peer < std::ssize(gpu.path_kinds) ? gpu.path_kinds[peer] : "");
  }
  return kinds;
}

// While all GPUs copy, their rates need only be alike where they are connected alike.
std::string path_among_all(const CopyConfig& copy) {
  const Device& gpu = copy.device;
  if (!is_between_gpus(copy.direction)) {
    return gpu.ordinal < std::ssize(gpu.path_kinds) ? gpu.path_kinds[gpu.ordinal] : "";
  }
  const bool are_alike = std::ranges::all_of(copy.busy_gpus, [&gpu](const Device& other) {
    return all_paths_of(other) == all_paths_of(gpu);
  });
  return are_alike ? "" : fmt::format("as GPU {} is connected", gpu.ordinal);
}

std::string path_to_node(const Device& gpu, int number, const std::vector<NumaNode>& nodes) {
  if (nodes.size() == 1 || gpu.numa_node == number) return nearest_node;
  const auto near = std::ranges::find(nodes, gpu.numa_node, &NumaNode::number);
  const auto far = std::ranges::find(nodes, number, &NumaNode::number);
  // Nothing is known to be as fast as such a path, so it is a kind of its own.
  if (near == nodes.end() || far == nodes.end() || far->cores == 0) {
    return fmt::format("GPU {} with node {}", gpu.ordinal, number);
  }
  return near->socket == far->socket ? "node of its socket" : "node of another socket";
}

std::string path_of(const CopyConfig& copy, const Point& point,
                    const std::vector<NumaNode>& nodes) {
  const Device& gpu = copy.device;
  if (point.has(axis::memory_node)) {
    return path_to_node(gpu, point.number<int>(axis::memory_node), nodes);
  }
  if (point.has(axis::traffic)) return path_among_all(copy);
  const bool is_known = gpu.peer && *gpu.peer < std::ssize(gpu.path_kinds);
  return is_between_gpus(copy.direction) && is_known ? gpu.path_kinds[*gpu.peer] : "";
}

// A large copy by the copy engine fills the memory or link that it has to itself, on a short path.
bool saturates(const CopyConfig& copy, const std::string& path) {
  if (copy.by_kernel || copy.size < 64 * mib || !copy.busy_gpus.empty()) return false;
  if (copy.direction == Direction::d2d) return copy.size >= 512 * mib;
  if (copy.direction == Direction::peer) return path.starts_with("NVLink");
  const bool is_far = copy.device.numa_node && !path.empty() && path != nearest_node;
  const bool one_way = copy.direction == Direction::h2d || copy.direction == Direction::d2h;
  return one_way && copy.memory == Memory::pinned && !is_far;
}

// The footprint's `device` is what the copying GPU holds, and the host holds buffers for all GPUs.
Footprint footprint_of(const CopyConfig& copy) {
  const bool has_two_buffers = copy.direction == Direction::both ||
                               copy.direction == Direction::d2d ||
                               copy.direction == Direction::exchange;
  const std::int64_t bytes = (has_two_buffers ? 2 : 1) * copy.size;
  const std::int64_t others = std::ssize(copy.busy_gpus);
  const auto in = [&](Memory memory) { return copy.memory == memory ? bytes * (1 + others) : 0; };
  return {copy.direction == Direction::peer ? bytes * (1 + others) : bytes, in(Memory::managed),
          in(Memory::pinned), in(Memory::pageable)};
}

Plan plan(Point& point, const Setup& setup) {
  const Machine& machine = setup.machine;
  resolve_axes(point);
  CopyConfig copy{.direction = point.choice<Direction>(axis::direction),
                  .size = point.number(axis::size),
                  .by_kernel = point.is(axis::engine["kernel"]),
                  .memory = point.choice<Memory>(axis::memory),
                  .device = machine.native().device,
                  .seed = setup.seed,
                  .keeps_contexts = point.has(axis::gpu)};
  copy.home_gpu = copy.device.ordinal;
  Problem problem = choose_gpus(copy, point, machine);
  if (!problem) problem = node::memory_node_obstacle(point, machine);
  const std::vector<NumaNode> nodes = machine.topology->nodes("");
  const std::string path = path_of(copy, point, nodes);
  const bool is_saturating = saturates(copy, path);
  // With one node there is no choice, and the system need not tell where a page lies.
  if (point.has(axis::memory_node) && nodes.size() > 1) {
    copy.device.numa_node = copy.memory_node = point.number<int>(axis::memory_node);
  }
  Plan plan{.obstacle = problem ? problem : obstacle(copy, point.has(axis::traffic)),
            .footprint = footprint_of(copy),
            .native = true,
            .device = copy.device,
            .part = copy.direction == Direction::d2d  ? Part::memory
                    : is_between_gpus(copy.direction) ? Part::peer_link
                                                      : Part::link,
            .saturates = is_saturating,
            .path = path};
  // The harness would put the buffers of all GPUs on this one's node.
  if (!copy.busy_gpus.empty()) plan.device->numa_node.reset();
  if constexpr (has_native_cuda) plan.create = [copy] { return create_workload(copy); };
  return plan;
}

// Each GPU starts with the peer that follows it, so that no two copy to the same one at a time.
std::vector<int> peers_in_turn(const Device& gpu) {
  std::vector<int> peers = gpu.peers;
  std::ranges::sort(peers);
  std::ranges::rotate(peers, std::ranges::upper_bound(peers, gpu.ordinal));
  return peers;
}

std::vector<Route> routes_from(const Device& gpu, const CopyConfig& copy) {
  const auto route = [&gpu](Direction direction, std::vector<int> peers = {}) {
    return Route{direction, gpu.ordinal, std::move(peers), gpu.numa_node};
  };
  if (copy.direction == Direction::both) return {route(Direction::h2d), route(Direction::d2h)};
  if (!is_between_gpus(copy.direction)) return {route(copy.direction)};
  if (!copy.busy_gpus.empty()) {
    if (gpu.peers.empty()) return {};
    return {route(Direction::peer, peers_in_turn(gpu))};
  }
  const int peer = gpu.peer.value();
  if (copy.direction == Direction::peer) return {route(Direction::peer, {peer})};
  return {route(Direction::peer, {peer}), {Direction::peer, peer, {gpu.ordinal}}};
}

}  // namespace

Routes routes_of(const CopyConfig& transfer) {
  Routes routes{.timed = routes_from(transfer.device, transfer)};
  for (const Device& gpu : transfer.busy_gpus) {
    std::ranges::move(routes_from(gpu, transfer), std::back_inserter(routes.background));
  }
  return routes;
}

Family family() {
  return {.name = "Transfer",
          .summary = "Copies over PCIe or NVLink, and within the GPU.",
          .axes = {axis::direction.swept_by(directions), axis::size, axis::engine, axis::memory,
                   axis::traffic, axis::memory_node, axis::peer, axis::gpu},
          .columns = {{"h2d_bytes_per_second", "h2d GB/s", 1e-9},
                      {"d2h_bytes_per_second", "d2h GB/s", 1e-9},
                      {"call_seconds", "call and wait", 1, Column::Format::seconds}},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::transfer
