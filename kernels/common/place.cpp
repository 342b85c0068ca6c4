#include "kernels/common/place.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/errors.hpp"
#include "core/base/units.hpp"
#include "core/machine/topology.hpp"

namespace memstrata::node {
namespace {

using Nodes = std::vector<NumaNode>;

struct Cpu {
  int number;
  const NumaNode* node;
};

bool has_cpus(const NumaNode& node) { return !node.cpus.empty(); }
bool has_memory(const NumaNode& node) { return node.has_memory; }

const NumaNode* named_by(const Axis& axis, const Point& point, const Nodes& nodes) {
  if (!point.has(axis)) return nullptr;
  const auto found = std::ranges::find(nodes, point.number<int>(axis), &NumaNode::number);
  return found == nodes.end() ? nullptr : &*found;
}

Problem node_obstacle(const Axis& axis, const Point& point, const Nodes& nodes,
                      bool (*serves)(const NumaNode&), const char* what) {
  const NumaNode* named = named_by(axis, point, nodes);
  if (!point.has(axis) || (named != nullptr && serves(*named))) return {};
  std::vector<int> numbers;
  for (const NumaNode& node : nodes) {
    if (serves(node)) numbers.push_back(node.number);
  }
  return fmt::format("NUMA node {} has no {} that this process may use; {} takes {}",
                     point.number(axis), what, axis.name, fmt::join(numbers, ", "));
}

// A CPU of each node in turn.
std::vector<Cpu> cpus_in_turn(const Nodes& nodes) {
  std::vector<Cpu> cpus;
  for (std::size_t turn = 0, before = 1; cpus.size() != before; ++turn) {
    before = cpus.size();
    for (const NumaNode& node : nodes) {
      if (turn < node.cpus.size()) cpus.push_back({node.cpus[turn], &node});
    }
  }
  return cpus;
}

Device describe(const Machine& machine, const std::vector<int>& cpus) {
  return machine.topology->describe(fmt::format("{}", fmt::join(cpus, ",")));
}

// Nodes with CPUs are taken to have equal shares of the DIMMs. Other memory has no known peak.
std::optional<double> peak_of(const NumaNode& node, const Nodes& nodes, const Device& host) {
  if (!host.peak_bytes_per_second || node.cores == 0 || shares_channels(node, nodes)) return {};
  const auto shares = std::ranges::count_if(
      nodes, [](const NumaNode& other) { return other.cores > 0 && other.memory_bytes != 0; });
  return *host.peak_bytes_per_second / static_cast<double>(shares);
}

bool is_placed(const Point& point) {
  return point.has(axis::threads) || point.has(axis::cpu_node) || point.has(axis::memory_node);
}

Problem bind(Place& place, Point& point, Threads threads) {
  Machine& machine = place.machine;
  const Nodes nodes = machine.topology->nodes(machine.binding);
  if (Problem problem = node_obstacle(axis::cpu_node, point, nodes, has_cpus, "CPU"))
    return problem;
  if (Problem problem = memory_node_obstacle(point, machine)) return problem;
  const NumaNode* const home = named_by(axis::cpu_node, point, nodes);
  if (home != nullptr && has_memory(*home)) point.set_default({axis::memory_node, home->number});
  const NumaNode* const memory = named_by(axis::memory_node, point, nodes);

  std::vector<Cpu> cpus = cpus_in_turn(nodes);
  const auto others = std::stable_partition(
      cpus.begin(), cpus.end(), [home](Cpu cpu) { return home == nullptr || cpu.node == home; });
  const auto there = static_cast<int>(others - cpus.begin());
  const int most = std::min(there, machine.host_threads);
  int cores = 0;
  for (const NumaNode& node : nodes)
    cores += home == nullptr || home == &node ? node.usable_cores : 0;
  if (threads == Threads::all) point.set_default({axis::threads, most});
  if (threads == Threads::one_a_core) point.set_default({axis::threads, std::min(most, cores)});
  const int workers = threads == Threads::one ? 1 : point.number<int>(axis::threads);
  if (workers > most) {
    return fmt::format("threads takes up to {} here: the {} backend has {}, and the CPUs are {}",
                       most, machine.host_backend, machine.host_threads, there);
  }
  // A node's workers are neighbours, so that its share of an array is one piece. Idle threads spin,
  // so each gets a CPU of its own, on another node where it can.
  std::stable_sort(cpus.begin(), cpus.begin() + workers,
                   [](Cpu a, Cpu b) { return a.node < b.node; });
  std::rotate(cpus.begin() + workers, others, cpus.end());
  cpus.resize(std::min<std::size_t>(cpus.size(), machine.host_threads));

  Placement& placement = place.placement;
  placement.workers = workers;
  for (const Cpu& cpu : cpus) placement.cpus.push_back(cpu.number);
  std::set<const NumaNode*> holders;
  for (int w = 0; w < workers; ++w) {
    const NumaNode* holder = memory != nullptr ? memory : cpus[w].node;
    holders.insert(holder);
    placement.nodes.push_back(holder->number);
  }
  if (!std::ranges::all_of(holders, [](auto* node) { return has_memory(*node); })) {
    return "some of these CPUs have no memory of their own; give memory_node";
  }

  const Device& host = machine.host;
  Device device = describe(machine, {placement.cpus.begin(), placement.cpus.begin() + workers});
  // Default sizes change neither with the number of threads nor with a cpuset.
  if (home != nullptr) device.machine_cache_bytes = home->cache_bytes;
  device.memory_bytes = host.memory_bytes;
  device.free_bytes = host.free_bytes;
  device.limit_note = host.limit_note;
  device.peak_bytes_per_second = host.peak_bytes_per_second;
  if (holders.size() == 1) {
    const NumaNode& holder = **holders.begin();
    place.node_bytes = holder.memory_bytes;
    device.memory_bytes =
        std::min(host.memory_bytes, holder.memory_bytes.value_or(host.memory_bytes));
    device.peak_bytes_per_second = peak_of(holder, nodes, host);
  }
  machine.device = device;
  machine.threads = workers;
  return {};
}

}  // namespace

Plan Place::complete(Plan plan) const {
  if (!is_own) plan.device = machine.device;
  if (obstacle) plan.obstacle = obstacle;
  if (!plan.obstacle && node_bytes && plan.footprint.total() > *node_bytes) {
    plan.obstacle = fmt::format("needs {}, and its NUMA node has {}",
                                format_bytes(plan.footprint.total()), format_bytes(*node_bytes));
  }
  return plan;
}

Problem memory_node_obstacle(const Point& point, const Machine& machine) {
  if (!point.has(axis::memory_node)) return {};
  return node_obstacle(axis::memory_node, point, machine.topology->nodes(machine.binding),
                       has_memory, "memory");
}

void require_huge_pages(std::optional<double> share) {
  if (!share || *share >= 0.9) return;
  throw Unavailable(
      fmt::format("Linux gave huge pages for only {:.0f}% of the table", 100 * *share));
}

bool is_on_host(const Point& point, const Machine& machine) {
  return !machine.device.is_gpu || point.is(axis::space["host"]) || is_placed(point);
}

Place locate(Point& point, const Machine& machine, Threads threads) {
  Place place{machine};
  const bool bound = threads == Threads::one_a_core || is_placed(point);
  if (bound && machine.device.is_gpu && point.is(axis::space["device"])) {
    place.obstacle = "only the host's threads can be placed; give space=host";
    return place;
  }
  const bool beside_gpu = machine.device.is_gpu && (bound || point.is(axis::space["host"]));
  point.erase(axis::space);
  if (beside_gpu) {
    point.set(axis::space["host"]);
    place.machine.device = machine.host;
    place.machine.backend = machine.host_backend;
    place.machine.threads = machine.host_threads;
  }
  place.is_own = !bound && !beside_gpu;
  if (bound) place.obstacle = bind(place, point, threads);
  return place;
}

}  // namespace memstrata::node
