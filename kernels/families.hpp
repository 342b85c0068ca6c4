#pragma once

#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

// Every family, in the order in which suites run them. kernels/CMakeLists.txt writes it.
std::vector<Family> all_families();

}  // namespace memstrata
