#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/machine/machine.hpp"

struct hwloc_topology;

namespace memstrata {

// A part of the host's memory, with the CPUs that are next to it. It can lack either.
struct NumaNode {
  int number = 0;
  std::optional<int> socket;
  std::optional<std::int64_t> memory_bytes;
  bool has_memory = false;  // that this process may use
  int cores = 0;            // even those that a cgroup hides
  int usable_cores = 0;
  // This sums the last-level caches of all its cores, with the shares of other nodes in them.
  std::int64_t cache_bytes = 0;
  // The usable ones, in the order in which threads take them: a core of each L3 in turn, and the
  // cores' second hardware threads last.
  std::vector<int> cpus;
};

// Whether the node is one of more than a socket has groups of memory channels, as when an EPYC
// makes a node of each L3.
bool shares_channels(const NumaNode& node, const std::vector<NumaNode>& nodes);

// The CPUs and caches of a machine, as hwloc sees them. `cpus` is a list such as "0-23,96-119".
class Topology {
 public:
  // This machine's, or the one that hwloc's variables name.
  static const Topology& own();

  // Makes a synthetic topology, from XML or from a description such as "pack:2 l3:12 core:8 pu:2".
  explicit Topology(const std::string& description);

  // Returns the model, cores and caches of those CPUs alone, and nothing of memory. Under sub-NUMA
  // clustering a node's memory uses only its share of L3, so each share counts as one instance.
  Device describe(const std::string& cpus) const;

  std::vector<int> sockets(const std::string& cpus) const;

  // Returns the nodes in the order of their numbers, without those that are empty or a GPU's
  // memory.
  std::vector<NumaNode> nodes(const std::string& cpus) const;

  // These two describe the whole machine, whatever a cgroup hides.
  int cpu_count() const;
  std::optional<std::int64_t> memory_bytes() const;

  hwloc_topology* get() const { return raw_.get(); }

 private:
  std::shared_ptr<hwloc_topology> raw_;
  std::shared_ptr<hwloc_topology> whole_;  // with what a cgroup hides
};

}  // namespace memstrata
