#include "bench/accept/cases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/judge/selection.hpp"
#include "core/base/text.hpp"
#include "core/machine/topology.hpp"

namespace memstrata::accept {
namespace {

// A DIMM channel is 8% or more of a node's bandwidth.
constexpr double channel_tolerance = 0.05;

// A GPU and its links repeat closely, so a short timing serves. A case that only informs also keeps
// its buffers for all repetitions, since preparing them takes longer than the timing.
constexpr Effort on_host{.time_share = 0.5};
constexpr Effort on_gpu{.time_share = 0.4};
constexpr Effort on_link{.time_share = 0.2};
constexpr Effort informing{.time_share = 0.3, .rounds = 1};

using Kind = judge::Part;
using Role = PartTest::Role;

// Copies over PCIe scatter far more than those over NVLink.
PartTest link_test(const NodePart& part, const std::string& name, bool by_nvlink = false) {
  PartTest test{part, name};
  if (!by_nvlink) test.wider_tolerance = judge::default_tolerance_of(Kind::link, true);
  return test;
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

  void test_gpu_memory(const Benchmark& benchmark, double tolerance = 0.1) {
    if (!machine_.device.is_gpu) return;
    add_on_every_gpu(benchmark.command, {own_gpu_memory(), "GPU " + benchmark.test, tolerance},
                     on_gpu);
  }

  void test_cores(const Benchmark& benchmark) {
    for (const NumaNode& node : nodes_) {
      if (node.cores == 0) continue;
      add(run_on(node, benchmark), {.part = part_of_node(node, "cores of", Kind::cores),
                                    .test = benchmark.test,
                                    .doubt = why_not_comparable_});
    }
  }

  void test_memory(const Benchmark& benchmark, double tolerance) {
    for (const NumaNode& node : nodes_) {
      if (node.cores == 0) continue;
      PartTest test{part_of_node(node, "memory of"), benchmark.test, tolerance,
                    why_not_comparable_};
      if (benchmark.is_threaded) {
        test.wider_tolerance = judge::default_tolerance_of(Kind::socket_memory, true);
      }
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
            {.part = part_of_node(to, "paths to"),
             .test = fmt::format("{} between nodes {} and {}", benchmark.test, first, second),
             .doubt = why_not_comparable_});
      }
    }
  }

  void inform_on_gpu(const Benchmark& benchmark) {
    add(benchmark.command,
        {.part = own_gpu_memory(), .test = benchmark.test, .role = Role::informs}, informing);
  }

  void inform_on_first_node(const Benchmark& benchmark) {
    const auto first = std::ranges::find_if(
        nodes_, [](const NumaNode& node) { return !node.cpus.empty() && node.has_memory; });
    if (first == nodes_.end()) return;
    add(run_on(*first, benchmark),
        {.part = part_of_node(*first, "memory of"), .test = benchmark.test, .role = Role::informs},
        informing);
  }

  // The counts are 1, 2, 4, 8, 12, 16, 24, 32, 48 and so on.
  void inform_on_thread_counts(const Benchmark& benchmark) {
    for (int count = 1; count < threads_;
         count += count < 8 ? count : count / (count % 3 == 0 ? 3 : 2)) {
      const std::string threads = fmt::format("threads={}", count);
      inform_on_first_node({benchmark.command + ' ' + threads, threads, false});
    }
  }

  // Every bit of each GPU's memory, and of a sample of each NUMA node's, is checked at 0 and at 1.
  void test_for_errors() {
    constexpr Effort on_same_buffers{.rounds = 1};
    const std::string pass = "Integrity pattern=stress passes=1";
    const auto test_of = [](const NodePart& part) {
      return PartTest{.part = part, .test = "the test for errors", .role = Role::finds_errors};
    };
    if (machine_.device.is_gpu) add_on_every_gpu(pass, test_of(own_gpu_memory()), on_same_buffers);
    for (const NumaNode& node : nodes_) {
      if (!node.has_memory) continue;
      add(fmt::format("{} size=sample memory_node={}", pass, node.number),
          test_of(part_of_node(node, node.cores > 0 ? "memory of" : "paths to")), on_same_buffers);
    }
  }

  void test_copy_within_gpus(double tolerance) {
    if (!machine_.gpu) return;
    add_on_every_gpu(transfer_by(*machine_.gpu) + " direction=d2d size=1GiB",
                     {own_gpu_memory(), "a copy within the GPU", tolerance}, on_gpu);
  }

  // A switch that several GPUs share shows only while they all copy.
  void test_host_link(const Device& gpu) {
    const NodePart link = part_of_gpu(Kind::link, gpu.ordinal);
    for (const char* direction : {"h2d", "d2h"}) {
      const std::string copy = fmt::format("{} direction={}", transfer_by(gpu), direction);
      for (const NumaNode& host : nodes_) {
        if (!host.has_memory) continue;
        add(fmt::format("{} size=256MiB memory_node={}", copy, host.number),
            link_test(link, direction), on_link);
      }
      if (machine_.other_gpus.empty()) continue;
      add(copy + " size=32MiB traffic=all",
          link_test(link, fmt::format("{} of all GPUs at once", direction)), on_link);
    }
  }

  void test_peer_links(const Device& gpu) {
    const NodePart links = part_of_gpu(Kind::peer_link, gpu.ordinal);
    for (const int peer : gpu.peers) {
      const bool by_nvlink =
          peer < std::ssize(gpu.path_kinds) && gpu.path_kinds[peer].starts_with("NVLink");
      const std::string copy = fmt::format("{} size=256MiB peer={}", transfer_by(gpu), peer);
      add(copy, link_test(links, "a copy", by_nvlink), on_link);
      if (peer > gpu.ordinal)
        add(copy + " direction=exchange", link_test(links, "an exchange", by_nvlink), on_link);
    }
    if (gpu.peers.size() < 2) return;
    add(transfer_by(gpu) + " direction=peer size=32MiB traffic=all",
        link_test(links, "copies between all pairs at once"), on_link);
  }

  TestPlan take() { return std::move(plan_); }

 private:
  std::string run_on(const NumaNode& node, const Benchmark& benchmark) const {
    const std::string command = fmt::format("{} cpu_node={}", benchmark.command, node.number);
    return benchmark.is_threaded ? fmt::format("{} threads={}", command, threads_) : command;
  }

  std::string transfer_by(const Device& gpu) const {
    return machine_.other_gpus.empty() ? "Transfer" : fmt::format("Transfer gpu={}", gpu.ordinal);
  }

  NodePart own_gpu_memory() const {
    return part_of_gpu(Kind::gpu_memory, machine_.native().device.ordinal);
  }

  void add(const std::string& command, PartTest test, Effort effort = on_host) {
    plan_.requests.push_back({.words = split(command, ' '), .effort = effort});
    plan_.tests.push_back(std::move(test));
  }

  void add_on_every_gpu(const std::string& command, PartTest test, Effort effort) {
    add(command, std::move(test), effort);
    plan_.requests.back().on_every_gpu = true;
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
  const double card_tolerance = judge::default_tolerance_of(Kind::gpu_memory, true);
  const Benchmark triad{"Stream op=triad", "triad"};
  planner.test_gpu_memory(triad, card_tolerance);
  planner.test_memory(triad, channel_tolerance);

  const Benchmark l2_read{"Bandwidth level=l2", "L2 read"};
  const Benchmark dram_read{"Bandwidth level=dram", "DRAM read"};
  planner.test_gpu_memory(l2_read);
  planner.test_gpu_memory(dram_read, card_tolerance);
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

  planner.test_for_errors();
  planner.test_copy_within_gpus(card_tolerance);
  for (const Device& gpu : machine.all_gpus()) planner.test_host_link(gpu);
  for (const Device& gpu : machine.all_gpus()) planner.test_peer_links(gpu);
  return planner.take();
}

// The links are measured in turn, so their copies are smaller and briefer than the suite's own.
std::vector<Request> health_of_every_gpu(const Machine& machine) {
  std::vector<Request> requests = {{.on_every_gpu = true}};
  const auto add = [&requests](const Device& gpu, const char* copies) {
    requests.push_back({.words = split(fmt::format("Transfer gpu={} {}", gpu.ordinal, copies), ' '),
                        .effort = {.time_share = 0.1}});
  };
  for (const Device& gpu : machine.all_gpus()) add(gpu, "direction=h2d,d2h size=64MiB");
  for (const Device& gpu : machine.other_gpus) add(gpu, "direction=peer size=256MiB");
  return requests;
}

}  // namespace memstrata::accept
