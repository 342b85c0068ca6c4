#include "kernels/node/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace memstrata::node {
namespace {

std::string part_of(const NumaNode& node, const char* what) {
  return fmt::format("the {} node {}{}", what, node.number,
                     node.socket ? fmt::format(" (socket {})", *node.socket) : "");
}

}  // namespace

Checks::Checks(const Machine& machine, Threads threads)
    : nodes_(machine.topology->nodes(machine.binding)),
      is_threaded_(threads != Threads::one),
      threads_(machine.host_threads) {
  if (machine.device.is_gpu) gpu_memory_ = Evidence::gpu_memory(machine, machine.device);
  std::vector<int> cores;
  for (const NumaNode& node : nodes_) {
    if (node.usable_cores > 0) cores.push_back(node.usable_cores);
  }
  const auto [fewest, most] = std::ranges::minmax(cores);
  threads_ = std::min(threads_, fewest);
  if (10 * fewest < 9 * most) {
    unlike_ =
        fmt::format("the process may use {} cores of one node and {} of another", fewest, most);
  }
}

Point Checks::on(const NumaNode& node, Point point) const {
  point.set({axis::cpu_node, node.number});
  if (is_threaded_) point.set_default({axis::threads, threads_});
  return point;
}

void Checks::of_gpu_memory(const Point& point, const std::string& test) {
  if (gpu_memory_) checks_.push_back({point, Evidence{*gpu_memory_, "GPU " + test}});
}

void Checks::of_cores(const Point& point, const std::string& test) {
  for (const NumaNode& node : nodes_) {
    if (node.cores > 0)
      checks_.push_back(
          {on(node, point),
           Evidence{.part = part_of(node, "cores of"), .test = test, .doubt = unlike_}});
  }
}

void Checks::of_memory(const Point& point, const std::string& test, double tolerance) {
  for (const NumaNode& node : nodes_) {
    if (node.cores == 0) continue;
    Evidence evidence{part_of(node, "memory of"), test, tolerance, unlike_};
    if (node.memory_bytes == 0) evidence.fault = "this node has cores and no memory";
    if (is_threaded_ && 2 * threads_ < node.cores) {
      evidence.doubt = fmt::format("{} of {} cores cannot show a lost channel; use OpenMP on all",
                                   threads_, node.cores);
    } else if (is_threaded_ && shares_channels(node, nodes_)) {
      evidence.doubt = "so small a node shares its channels, and cannot show a lost one";
    }
    Point local = on(node, point);
    local.set({axis::memory_node, node.number});
    checks_.push_back({local, evidence});
  }
}

void Checks::of_paths(const Point& point, const std::string& test) {
  const bool all_pairs = nodes_.size() <= 4;
  for (const NumaNode& from : nodes_) {
    for (const NumaNode& to : nodes_) {
      if (&from == &to || from.cpus.empty() || !to.has_memory) continue;
      const auto [first, second] = std::minmax(from.number, to.number);
      if (!all_pairs && first != nodes_.front().number) continue;
      Point remote = on(from, point);
      remote.set({axis::memory_node, to.number});
      // By their end, since slow memory slows the paths to it.
      checks_.push_back(
          {remote, Evidence{.part = part_of(to, "paths to"),
                            .test = fmt::format("{} between nodes {} and {}", test, first, second),
                            .doubt = unlike_}});
    }
  }
}

void Checks::on_gpu(const Point& point, const std::string& test) {
  if (gpu_memory_)
    checks_.push_back({point, {.part = *gpu_memory_, .test = test, .only_informs = true}});
}

void Checks::at_home(Point point, const std::string& test) {
  const auto home = std::ranges::find_if(
      nodes_, [](const NumaNode& node) { return !node.cpus.empty() && node.has_memory; });
  if (home == nodes_.end()) return;
  checks_.push_back({on(*home, std::move(point)),
                     {.part = part_of(*home, "memory of"), .test = test, .only_informs = true}});
}

void Checks::for_each_count_of_threads(Point point) {
  // 1, 2, 4, 8, 12, 16, 24, 32, 48...
  for (int count = 1; count < threads_;
       count += count < 8 ? count : count / (count % 3 == 0 ? 3 : 2)) {
    point.set({axis::threads, count});
    at_home(point, fmt::format("threads={}", count));
  }
}

}  // namespace memstrata::node
