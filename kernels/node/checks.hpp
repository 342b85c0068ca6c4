#pragma once

#include <string>
#include <vector>

#include "kernels/node/place.hpp"

namespace memstrata::node {

// Collects a family's cases of --suite=accept. A point is run on each NUMA node with the same
// number of threads, so that the nodes can be compared. `test` names it in the verdict.
class Checks {
 public:
  explicit Checks(const Machine& machine, Threads threads = Threads::all);

  // If the backend is a GPU's.
  void of_gpu_memory(const Point& point, const std::string& test);

  void of_cores(const Point& point, const std::string& test);
  void of_memory(const Point& point, const std::string& test, double tolerance);

  // From each node to each other one; among more than four, those of the first node. Only the two
  // directions between a pair need be alike.
  void of_paths(const Point& point, const std::string& test);

  // For information only: on the GPU, or on the first node.
  void on_gpu(const Point& point, const std::string& test);
  void at_home(Point point, const std::string& test);
  void for_each_count_of_threads(Point point);

  // A DIMM channel is 8% or more of a node's bandwidth.
  static constexpr double channel_tolerance = 0.05;

  std::vector<Check> take() { return std::move(checks_); }

 private:
  Point on(const NumaNode& node, Point point) const;

  std::vector<NumaNode> nodes_;
  std::optional<std::string> gpu_memory_;
  bool is_threaded_;
  int threads_;
  Problem unlike_;  // why the nodes cannot be compared
  std::vector<Check> checks_;
};

}  // namespace memstrata::node
