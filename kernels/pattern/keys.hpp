#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/family/axis.hpp"
#include "kernels/pattern/indices.hpp"

namespace memstrata::pattern {

// Spatter's keys. Each is an axis too, and a file is held to the same limits.
const std::vector<Axis>& keys();

// Spatter's values for the keys that are left out. 0 is no pattern-size, and the default boundary.
const Point& default_values();

inline bool is_pattern(const Axis& key) { return key.kind == Axis::Kind::text; }

// The keys given by one object of a file, or on the command line.
struct Entry {
  Point values;
  std::map<std::string, std::shared_ptr<const Indices>> patterns;
};

}  // namespace memstrata::pattern
