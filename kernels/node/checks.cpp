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
      has_gpu_(machine.device.is_gpu),
      is_threaded_(threads != Threads::one),
      threads_(machine.host_threads) {
  for (const NumaNode& node : nodes_) {
    // Second hardware threads add no bandwidth, and one node may have more of them than another.
    const int usable = std::min(static_cast<int>(node.cpus.size()), node.cores);
    if (usable > 0) threads_ = std::min(threads_, usable);
  }
}

Point Checks::on(const NumaNode& node, Point point) const {
  point.set({axis::cpu_node, node.number});
  if (is_threaded_) point.set_default({axis::threads, threads_});
  return point;
}

void Checks::of_gpu_memory(const Point& point, const std::string& test) {
  if (has_gpu_) checks_.push_back({point, Evidence{Evidence::gpu_memory, "GPU " + test}});
}

void Checks::of_cores(const Point& point, const std::string& test) {
  for (const NumaNode& node : nodes_) {
    if (node.cores > 0)
      checks_.push_back({on(node, point), Evidence{part_of(node, "cores of"), test}});
  }
}

void Checks::of_memory(const Point& point, const std::string& test, double tolerance) {
  for (const NumaNode& node : nodes_) {
    if (node.cores == 0 || node.memory_bytes == 0) continue;
    Evidence evidence{part_of(node, "memory of"), test, tolerance};
    if (is_threaded_ && 2 * threads_ < node.cores) {
      evidence.doubt = fmt::format("{} of {} cores cannot show a lost channel; use OpenMP on all",
                                   threads_, node.cores);
    }
    checks_.push_back({on(node, point), evidence});
  }
}

void Checks::of_paths(const Point& point, const std::string& test) {
  for (const NumaNode& from : nodes_) {
    for (const NumaNode& to : nodes_) {
      if (&from == &to || from.cpus.empty() || to.memory_bytes == 0) continue;
      Point remote = on(from, point);
      remote.set({axis::memory_node, to.number});
      const auto [first, second] = std::minmax(from.number, to.number);
      checks_.push_back(
          {remote, Evidence{part_of(from, "paths from"),
                            fmt::format("{} between nodes {} and {}", test, first, second)}});
    }
  }
}

void Checks::at_home(Point point) {
  const auto home = std::ranges::find_if(
      nodes_, [](const NumaNode& node) { return !node.cpus.empty() && node.memory_bytes > 0; });
  if (home != nodes_.end()) checks_.push_back({on(*home, std::move(point))});
}

void Checks::for_each_count_of_threads(Point point) {
  // 1, 2, 4, 8, 12, 16, 24, 32, 48...
  for (int count = 1; count < threads_;
       count += count < 8 ? count : count / (count % 3 == 0 ? 3 : 2)) {
    point.set({axis::threads, count});
    at_home(point);
  }
}

}  // namespace memstrata::node
