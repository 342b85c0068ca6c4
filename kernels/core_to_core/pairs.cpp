#include "kernels/core_to_core/pairs.hpp"

#include <hwloc.h>

#include <map>
#include <set>

namespace memstrata::core_to_core {

Distance distance_between(const Cpu& a, const Cpu& b) {
  const auto share = [&](int Cpu::*part) { return a.*part >= 0 && a.*part == b.*part; };
  if (a.socket != b.socket) return Distance::host;
  // Under sub-NUMA clustering, Linux reports one L3 for all nodes of a socket.
  if (a.numa != b.numa) return Distance::socket;
  if (share(&Cpu::core)) return Distance::core;
  if (share(&Cpu::l2)) return Distance::l2;
  return share(&Cpu::l3) ? Distance::l3 : Distance::numa;
}

std::vector<Cpu> locate_cpus(const Topology& topology, const std::string& list) {
  std::map<int, int> node_of;
  for (const NumaNode& node : topology.nodes(list)) {
    for (const int cpu : node.cpus) node_of[cpu] = node.number;
  }
  std::vector<Cpu> cpus;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_PU, 0);
       thread != nullptr; thread = thread->next_cousin) {
    const auto node = node_of.find(static_cast<int>(thread->os_index));
    if (node == node_of.end()) continue;
    const auto part = [&](hwloc_obj_type_t type) {
      hwloc_obj_t found = hwloc_get_ancestor_obj_by_type(topology.get(), type, thread);
      return found != nullptr ? static_cast<int>(found->logical_index) : -1;
    };
    cpus.push_back({node->first, part(HWLOC_OBJ_CORE), part(HWLOC_OBJ_L2CACHE),
                    part(HWLOC_OBJ_L3CACHE), node->second, part(HWLOC_OBJ_PACKAGE)});
  }
  return cpus;
}

std::vector<Cpu> sample_cpus(const std::vector<Cpu>& cpus, std::size_t count) {
  if (cpus.size() <= count) return cpus;
  std::set<std::size_t> chosen;
  std::set<Distance> covered;
  for (std::size_t a = 0; a < cpus.size(); ++a) {
    for (std::size_t b = a + 1; b < cpus.size(); ++b) {
      if (covered.insert(distance_between(cpus[a], cpus[b])).second) chosen.insert({a, b});
    }
  }
  std::vector<std::size_t> others;
  for (std::size_t place = 0; place < cpus.size(); ++place) {
    if (!chosen.contains(place)) others.push_back(place);
  }
  const std::size_t missing = count > chosen.size() ? count - chosen.size() : 0;
  for (std::size_t n = 0; n < missing; ++n) {
    chosen.insert(others[(2 * n + 1) * others.size() / (2 * missing)]);
  }
  std::vector<Cpu> sample;
  sample.reserve(chosen.size());
  for (const std::size_t place : chosen) sample.push_back(cpus[place]);
  return sample;
}

std::vector<CpuPair> pairs_at(Distance distance, const std::vector<Cpu>& cpus) {
  std::vector<CpuPair> pairs;
  for (auto a = cpus.begin(); a != cpus.end(); ++a) {
    for (auto b = a + 1; b != cpus.end(); ++b) {
      if (distance_between(*a, *b) == distance) pairs.push_back({a->number, b->number});
    }
  }
  return pairs;
}

}  // namespace memstrata::core_to_core
