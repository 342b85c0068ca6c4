#include <fmt/format.h>

#include <algorithm>

#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/units.hpp"
#include "core/kokkos/backend.hpp"
#include "core/machine/pages.hpp"
#include "kernels/common/place.hpp"
#include "kernels/integrity/workload.hpp"

namespace memstrata::integrity {
namespace {

constexpr std::int64_t page_bytes = page_words * word_bytes;

constexpr Axis pattern{
    .name = "pattern", .meaning = "what is written and checked", .words = names_of(test_patterns)};
constexpr Axis size{.name = "size",
                    .meaning =
                        "all is a GPU's free memory, or 80% of what the host has free within the "
                        "job's limits; sample takes a moment",
                    .kind = Axis::Kind::bytes,
                    .min = page_bytes,
                    .max = 1024 * tib,
                    .words = {"all", "sample"},
                    .defaults = "all"};
constexpr Axis passes{.name = "passes",
                      .meaning = "how often stress checks and inverts the memory",
                      .max = 1'000'000,
                      .default_rule = "100"};
constexpr Axis wait{.name = "wait",
                    .meaning = "the seconds for which retention leaves zeros alone, and then ones",
                    .min = 0,
                    .max = 86'400,
                    .default_rule = "2"};

std::vector<NumaNode> nodes_of(const Machine& machine) {
  return machine.topology ? machine.topology->nodes(machine.binding) : std::vector<NumaNode>();
}

// A host with several NUMA nodes is tested node by node, unless the user places the case.
std::vector<Value> nodes_to_test(const Point& point, const Setup& setup) {
  if (!node::is_on_host(point, setup.machine) || point.has(node::axis::cpu_node)) return {};
  std::vector<Value> numbers;
  for (const NumaNode& node : nodes_of(setup.machine)) {
    if (node.has_memory) numbers.emplace_back(std::int64_t{node.number});
  }
  return numbers.size() > 1 ? numbers : std::vector<Value>();
}

// A NUMA node is tested by its own CPUs, if it has any.
node::Place locate_test(Point& point, const Machine& machine) {
  for (const NumaNode& node : nodes_of(machine)) {
    if (point.has(node::axis::memory_node) &&
        point.number(node::axis::memory_node) == node.number && !node.cpus.empty()) {
      point.set_default({node::axis::cpu_node, node.number});
    }
  }
  return node::locate(point, machine);
}

// Returns the memory of the GPU, the NUMA node or the host, whatever the job's limits are.
std::int64_t capacity_of(const node::Place& place) {
  const Device& device = place.machine.device;
  if (device.is_gpu || place.node_bytes) return place.node_bytes.value_or(device.memory_bytes);
  std::int64_t bytes = 0;
  for (const NumaNode& node : nodes_of(place.machine)) bytes += node.memory_bytes.value_or(0);
  return std::max(bytes, device.memory_bytes);
}

// Returns the allocation that tests `bytes`, rounded down to whole pages.
Allocation allocation_for(std::int64_t bytes, const node::Place& place) {
  const Device& device = place.machine.device;
  const std::int64_t eviction = round_up(beyond_cache * device.last_cache_bytes(), page_bytes);
  const bool flushes = cpu_flushes_lines && !device.is_gpu && bytes <= eviction;
  return {.words = std::max<std::int64_t>(bytes / page_bytes, 1) * page_words,
          .eviction_words = flushes ? 0 : eviction / word_bytes,
          .placement = place.placement};
}

// Returns the largest allocation that takes at most `budget` bytes with its eviction span.
Allocation allocation_within(std::int64_t budget, const node::Place& place) {
  return allocation_for(budget - allocation_for(budget, place).eviction_words * word_bytes, place);
}

std::int64_t bytes_of(const Allocation& allocation) {
  return (allocation.words + allocation.eviction_words) * word_bytes;
}

std::unique_ptr<Workload> create_test(const Allocation& allocation, TestParameters parameters,
                                      bool is_on_gpu) {
  AllocateMemory* allocate = for_cpu::allocate_memory;
  if constexpr (has_gpu_backend) {
    if (is_on_gpu) allocate = for_gpu::allocate_memory;
  }
  const Stopwatch stopwatch;
  std::unique_ptr<TestedMemory> memory = allocate(allocation);
  parameters.allocation_seconds = stopwatch.seconds();
  return std::make_unique<MemoryTest>(std::move(memory), parameters);
}

// The case takes what is free at its turn. It is not tested if others hold more than the driver and
// this process can account for.
void plan_whole_gpu(Plan& plan, const node::Place& place, const TestParameters& parameters) {
  const std::int64_t capacity = place.machine.device.memory_bytes;
  plan.footprint.device = std::max(capacity - std::max(2 * gib, capacity / 20), capacity / 2);
  plan.create_in_free_memory = [=](std::int64_t free_bytes) {
    // The runtime needs some memory to load kernels, and so may a display.
    constexpr std::int64_t reserve = 256 * mib;
    return create_test(allocation_within(free_bytes - reserve, place), parameters, true);
  };
}

void plan_fixed_size(Plan& plan, const Point& point, const node::Place& place,
                     const TestParameters& parameters) {
  const Device& device = place.machine.device;
  std::int64_t free = device.free_bytes;
  if (device.is_gpu && device.shares_host_memory)
    free = std::min(free, place.machine.host.free_bytes);
  // Linux takes pages from another node before it drops a node's page cache.
  std::int64_t node_free = overflowed;
  if (place.node_bytes && nodes_of(place.machine).size() > 1) {
    node_free = read_free_bytes_of_node(place.placement.nodes.front()).value_or(overflowed);
  }
  // The rest is left for page tables and other processes, so that none is killed for lack of
  // memory.
  const std::int64_t safe = std::min(free, node_free) / 5 * 4;

  Allocation allocation;
  std::int64_t least = 0;
  if (point.is(size["all"])) {
    allocation = allocation_within(safe, place);
    least = device.memory_bytes / 8 * 5;
  } else if (point.is(size["sample"])) {
    const std::int64_t wanted = device.is_gpu ? 2 * gib : 128 * mib * place.machine.threads;
    allocation = allocation_for(
        std::min(wanted, allocation_within(safe / 2, place).words * word_bytes), place);
  } else {
    allocation = allocation_for(point.number(size), place);
  }
  plan.footprint.device = std::max(least, bytes_of(allocation));
  if (node_free < plan.footprint.device) {
    plan.obstacle = fmt::format("needs {}, and its NUMA node has {} free beside the page cache",
                                format_bytes(plan.footprint.device), format_bytes(node_free));
  }
  plan.create = [=, is_on_gpu = device.is_gpu] {
    return create_test(allocation, parameters, is_on_gpu);
  };
}

// Returns the value of an axis that only one pattern has, and removes it from the others' names.
std::int64_t option_of(AxisWord owner, const Axis& axis, std::int64_t fallback, Point& point) {
  point.set_default({axis, fallback});
  const std::int64_t value = point.number(axis);
  if (!point.is(owner)) point.erase(axis);
  return value;
}

Plan plan_test(Point& point, const Setup& setup) {
  const node::Place place = locate_test(point, setup.machine);
  const TestParameters parameters{
      .pattern = test_patterns.at(point.choice(pattern)),
      .seed = setup.seed,
      .passes = option_of(pattern["stress"], passes, 100, point),
      .wait_seconds = static_cast<double>(option_of(pattern["retention"], wait, 2, point)),
      .capacity_bytes = capacity_of(place)};
  Plan plan{.part = Part::memory, .is_fault_test = true};
  const Device& device = place.machine.device;
  if (point.is(size["all"]) && device.is_gpu && !device.shares_host_memory) {
    plan_whole_gpu(plan, place, parameters);
  } else {
    plan_fixed_size(plan, point, place, parameters);
  }
  return place.complete(plan);
}

std::string remark_on_ecc(const std::vector<Sample>& samples, const Machine& /*machine*/) {
  const auto has_counts = [](const Sample& sample) {
    return sample.counters.contains("ecc_corrected");
  };
  if (std::ranges::all_of(samples, has_counts)) return {};
  return "  No ECC counter could be read, so errors that ECC corrected would go unseen.\n";
}

}  // namespace

Family family() {
  using Format = Column::Format;
  return {.name = "Integrity",
          .summary = "Memory test: writes patterns, reads them back and counts ECC errors.",
          .axes = {pattern, size, passes, wait, node::axis::space, node::axis::threads,
                   node::axis::cpu_node, node::axis::memory_node.swept_by(nodes_to_test)},
          .columns = {{"tested_bytes", "tested GB", 1e-9},
                      {"tested_fraction", "% of memory", 100},
                      {"wrong_words", "wrong words", 1, Format::integer},
                      {"ecc_corrected", "ECC corrected", 1, Format::integer}},
          // It takes all memory and much time, so it runs only if it is asked for.
          .suite = [](Suite, const Machine&) { return std::vector<Point>(); },
          .plan = plan_test,
          .remarks = remark_on_ecc};
}

}  // namespace memstrata::integrity
