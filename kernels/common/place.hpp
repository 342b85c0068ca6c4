#pragma once

#include "core/family/family.hpp"
#include "core/kokkos/placed.hpp"
#include "core/machine/topology.hpp"

// Which of the host's CPUs and memory a case uses, for the families that let the user choose.
namespace memstrata::node {

// Each of these axes is in a case's name only if it was given or follows from one that was.
namespace axis {
inline constexpr Axis space{.name = "space",
                            .meaning = "host measures the host's CPUs and memory in a GPU build",
                            .words = {"device", "host"},
                            .default_rule = "the backend's device; host with the next three"};
inline constexpr Axis threads{.name = "threads",
                              .meaning = "host threads, each bound to a CPU",
                              .max = 65'536,
                              .default_rule = "all that the backend and the CPUs allow"};
inline constexpr Axis cpu_node{.name = "cpu_node",
                               .meaning = "the NUMA node whose CPUs run the threads",
                               .min = 0,
                               .max = 65'536,
                               .default_rule = "all in turn"};
inline constexpr Axis memory_node{.name = "memory_node",
                                  .meaning = "the NUMA node that holds the host's data",
                                  .min = 0,
                                  .max = 65'536,
                                  .default_rule = "the nearest"};
}  // namespace axis

struct Place {
  Machine machine;  // It has the case's device and threads.
  Placement placement;
  Problem obstacle;
  bool is_own = true;                      // The case runs on the backend's whole device.
  std::optional<std::int64_t> node_bytes;  // It is set if one NUMA node holds all data.

  // Adds this place's device and obstacle to a plan that the family made for `machine`.
  Plan complete(Plan plan) const;
};

enum class Threads {
  all,         // They share the work, and are bound only if the point places them.
  one_a_core,  // They are always bound, by default each to a core of its own.
  one,
};

// Returns whether the point runs on the host's CPUs.
bool is_on_host(const Point& point, const Machine& machine);

// Returns where the point runs, and gives it the values that follow from those that it has.
Place locate(Point& point, const Machine& machine, Threads threads = Threads::all);

// Returns why the point's memory_node cannot hold data, if so.
Problem memory_node_obstacle(const Point& point, const Machine& machine);

// Takes the share of a case's data that lies in the huge pages which it asked for. Throws
// Unavailable if that is known to be too small.
void require_huge_pages(std::optional<double> share);

}  // namespace memstrata::node
