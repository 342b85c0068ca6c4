#include "bench/accept/cases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/results/gpu_state.hpp"
#include "core/base/text.hpp"
#include "core/machine/topology.hpp"

namespace memstrata::accept {
namespace {

// A DIMM channel is 8% or more of a node's bandwidth.
constexpr double channel_tolerance = 0.05;

std::string part_of(const NumaNode& node, const char* what) {
  return fmt::format("the {} node {}{}", what, node.number,
                     node.socket ? fmt::format(" (socket {})", *node.socket) : "");
}

// A benchmark as it is written on the command line, without its placement.
struct Benchmark {
  std::string command;
  std::string test;         // The verdict calls it by this name.
  bool is_threaded = true;  // It runs with the same number of threads on every NUMA node.
};

class TestPlanner {
 public:
  explicit TestPlanner(const Machine& machine)
      : machine_(machine),
        nodes_(machine.topology->nodes(machine.binding)),
        threads_(machine.host_threads) {
    std::vector<int> cores;
    for (const NumaNode& node : nodes_) {
      if (node.usable_cores > 0) cores.push_back(node.usable_cores);
    }
    const auto [fewest, most] = std::ranges::minmax(cores);
    threads_ = std::min(threads_, fewest);
    if (10 * fewest < 9 * most) {
      why_not_comparable_ =
          fmt::format("the process may use {} cores of one node and {} of another", fewest, most);
    }
  }

  void test_gpu_memory(const Benchmark& benchmark) {
    if (!machine_.device.is_gpu) return;
    add(benchmark.command, {gpu_memory_name(machine_, machine_.device), "GPU " + benchmark.test});
  }

  void test_cores(const Benchmark& benchmark) {
    for (const NumaNode& node : nodes_) {
      if (node.cores == 0) continue;
      add(run_on(node, benchmark), {.part = part_of(node, "cores of"),
                                    .test = benchmark.test,
                                    .doubt = why_not_comparable_});
    }
  }

  void test_memory(const Benchmark& benchmark, double tolerance) {
    for (const NumaNode& node : nodes_) {
      if (node.cores == 0) continue;
      PartTest test{part_of(node, "memory of"), benchmark.test, tolerance, why_not_comparable_};
      if (node.memory_bytes == 0) test.fault = "this node has cores and no memory";
      if (benchmark.is_threaded && 2 * threads_ < node.cores) {
        test.doubt = fmt::format("{} of {} cores cannot show a lost channel; use OpenMP on all",
                                 threads_, node.cores);
      } else if (benchmark.is_threaded && shares_channels(node, nodes_)) {
        test.doubt = "so small a node shares its channels, and cannot show a lost one";
      }
      add(fmt::format("{} memory_node={}", run_on(node, benchmark), node.number), test);
    }
  }

  // Tests the path from each node to each other. Among more than four nodes, only the first node's
  // paths are tested. Only the two directions between one pair need be alike.
  void test_paths(const Benchmark& benchmark) {
    const bool all_pairs = nodes_.size() <= 4;
    for (const NumaNode& from : nodes_) {
      for (const NumaNode& to : nodes_) {
        if (&from == &to || from.cpus.empty() || !to.has_memory) continue;
        const auto [first, second] = std::minmax(from.number, to.number);
        if (!all_pairs && first != nodes_.front().number) continue;
        // A path is named by its end, since slow memory slows every path to it.
        add(fmt::format("{} memory_node={}", run_on(from, benchmark), to.number),
            {.part = part_of(to, "paths to"),
             .test = fmt::format("{} between nodes {} and {}", benchmark.test, first, second),
             .doubt = why_not_comparable_});
      }
    }
  }

  void inform_on_gpu(const Benchmark& benchmark) {
    add(benchmark.command, {.part = gpu_memory_name(machine_, machine_.device),
                            .test = benchmark.test,
                            .only_informs = true});
  }

  void inform_on_first_node(const Benchmark& benchmark) {
    const auto first = std::ranges::find_if(
        nodes_, [](const NumaNode& node) { return !node.cpus.empty() && node.has_memory; });
    if (first == nodes_.end()) return;
    add(run_on(*first, benchmark),
        {.part = part_of(*first, "memory of"), .test = benchmark.test, .only_informs = true});
  }

  // The counts are 1, 2, 4, 8, 12, 16, 24, 32, 48 and so on.
  void inform_on_thread_counts(const Benchmark& benchmark) {
    for (int count = 1; count < threads_;
         count += count < 8 ? count : count / (count % 3 == 0 ? 3 : 2)) {
      const std::string threads = fmt::format("threads={}", count);
      inform_on_first_node({benchmark.command + ' ' + threads, threads, false});
    }
  }

  // GPUs of one model are compared with each other, each on the way to its nearest node.
  void test_copies(const Device& gpu) {
    const std::string copy =
        machine_.other_gpus.empty() ? "Transfer" : fmt::format("Transfer gpu={}", gpu.ordinal);
    add(copy + " direction=d2d size=1GiB",
        {gpu_memory_name(machine_, gpu), "a copy within the " + gpu.name});
    const bool one_host_node = std::ranges::count(nodes_, true, &NumaNode::has_memory) == 1;
    for (const NumaNode& host : nodes_) {
      if (!host.has_memory) continue;
      for (const char* direction : {"h2d", "d2h"}) {
        const std::string test =
            one_host_node || gpu.numa_node == host.number
                ? fmt::format("{} of the {} with its nearest node", direction, gpu.name)
                : fmt::format("{} of GPU {} with node {}", direction, gpu.ordinal, host.number);
        add(fmt::format("{} direction={} size=256MiB memory_node={}", copy, direction, host.number),
            {gpu_link_name(machine_, gpu), test});
      }
    }
    for (const int peer : gpu.peers) {
      const auto [first, second] = std::minmax(gpu.ordinal, peer);
      add(fmt::format("{} size=256MiB peer={}", copy, peer),
          {fmt::format("the paths from GPU {}", gpu.ordinal),
           fmt::format("a copy between GPUs {} and {}", first, second)});
    }
  }

  TestPlan take() { return std::move(plan_); }

 private:
  std::string run_on(const NumaNode& node, const Benchmark& benchmark) const {
    const std::string command = fmt::format("{} cpu_node={}", benchmark.command, node.number);
    return benchmark.is_threaded ? fmt::format("{} threads={}", command, threads_) : command;
  }

  void add(const std::string& command, PartTest test) {
    plan_.requests.push_back({split(command, ' ')});
    plan_.tests.push_back(std::move(test));
  }

  const Machine& machine_;
  std::vector<NumaNode> nodes_;
  int threads_;
  Problem why_not_comparable_;
  TestPlan plan_;
};

}  // namespace

TestPlan plan_tests(const Machine& machine) {
  TestPlanner planner(machine);
  const Benchmark triad{"Stream op=triad", "triad"};
  planner.test_gpu_memory(triad);
  planner.test_memory(triad, channel_tolerance);

  const Benchmark l2_read{"Bandwidth level=l2", "L2 read"};
  const Benchmark dram_read{"Bandwidth level=dram", "DRAM read"};
  planner.test_gpu_memory(l2_read);
  planner.test_gpu_memory(dram_read);
  planner.test_cores({"Bandwidth level=l1", "L1 read"});
  planner.test_cores(l2_read);
  planner.inform_on_thread_counts(dram_read);
  planner.test_memory(dram_read, channel_tolerance);
  planner.test_memory({"Bandwidth level=dram op=write", "DRAM write"}, channel_tolerance);
  planner.test_paths(dram_read);

  const Benchmark dram_latency{"Latency level=dram", "DRAM latency", false};
  planner.test_gpu_memory({"Latency level=l2", "L2 latency", false});
  planner.test_gpu_memory(dram_latency);
  planner.test_memory(dram_latency, 0.1);
  planner.test_paths(dram_latency);
  for (const int percent : {25, 50, 75, 90, 100}) {
    const Benchmark loaded{fmt::format("Latency level=dram load={}", percent), "latency under load",
                           false};
    if (machine.device.is_gpu && machine.device.bypasses_l1) planner.inform_on_gpu(loaded);
    if (machine.host_threads > 1) planner.inform_on_first_node(loaded);
  }

  for (const Device& gpu : machine.all_gpus()) planner.test_copies(gpu);
  return planner.take();
}

}  // namespace memstrata::accept
