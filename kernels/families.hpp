#pragma once

#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

// Returns every family, in the order in which suites run them. kernels/CMakeLists.txt generates the
// definition.
std::vector<Family> all_families();

}  // namespace memstrata
