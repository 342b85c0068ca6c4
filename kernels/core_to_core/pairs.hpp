#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/machine/topology.hpp"

// Chooses the pairs of CPUs between which a cache line travels.
namespace memstrata::core_to_core {

// The smallest part of the host that two CPUs share.
enum class Distance { core, l2, l3, numa, socket, host };

// A hardware thread, with the numbers of the parts that hold it. A part that is absent is -1.
struct Cpu {
  int number = 0;
  int core = -1;
  int l2 = -1;
  int l3 = -1;
  int numa = -1;
  int socket = -1;
};

struct CpuPair {
  int first = 0;
  int second = 0;
};

Distance distance_between(const Cpu& a, const Cpu& b);

// Returns the CPUs of a list such as "0-23,96-119", with neighbours in the topology side by side.
std::vector<Cpu> locate_cpus(const Topology& topology, const std::string& list);

// Returns `count` of the CPUs, or all if there are no more, in their order. The sample has a pair
// at each distance that occurs, even if that takes more than `count`. The others are evenly spaced.
std::vector<Cpu> sample_cpus(const std::vector<Cpu>& cpus, std::size_t count);

std::vector<CpuPair> pairs_at(Distance distance, const std::vector<Cpu>& cpus);

}  // namespace memstrata::core_to_core
