#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kernels/common/plateaus.hpp"

namespace memstrata::random_access {

enum class Op { load, update, atomic, atomic_double };

struct Accesses {
  Op kind;
  std::int64_t words;  // This is a power of two.
  std::int64_t walkers;
  int steps;
  bool huge_pages;
  std::uint64_t seed;
  bool own_tables = false;
  bool takes_any_pages = false;
  // A pass works through this many parts of the table in turn. Without a number, the parts are as
  // large as the reach.
  std::optional<int> phases = 1;
  // The reach is sought among the parts of the table that have at least this many bytes. With 0, it
  // is not sought.
  std::int64_t least_probed_bytes = 0;

  std::int64_t all_words() const { return words * (own_tables ? walkers : 1); }
};

// The largest part of a table in which random loads keep their rate.
struct Reach {
  std::int64_t bytes = 0;
  double speedup = 0;  // Loads are this many times as fast there as over the whole table.
};

// Takes the rates of loads that keep to parts of a table, of which the largest is all of it.
// Returns nothing unless the rate is level at first, and clearly lower for the whole table.
std::optional<Reach> find_reach(const hierarchy::Curve& rates);

std::unique_ptr<Workload> create_workload(const Accesses& accesses);

}  // namespace memstrata::random_access
