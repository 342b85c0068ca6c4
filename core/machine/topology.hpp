#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/machine/machine.hpp"

struct hwloc_topology;

namespace memstrata {

// The CPUs and caches of a machine, as hwloc sees them. `cpus` is a list such as "0-23,96-119".
class Topology {
 public:
  // This machine's, or the one that hwloc's variables name.
  static const Topology& own();

  // A made-up one, from XML or from a description such as "pack:2 l3:12 core:8 pu:2".
  explicit Topology(const std::string& description);

  // The model, cores and caches of those CPUs alone. It says nothing of memory.
  Device describe(const std::string& cpus) const;

  std::vector<int> sockets(const std::string& cpus) const;

  hwloc_topology* get() const { return raw_.get(); }

 private:
  std::shared_ptr<hwloc_topology> raw_;
};

}  // namespace memstrata
