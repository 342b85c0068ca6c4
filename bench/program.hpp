#pragma once

#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

// The whole program, over the given families. Returns its exit code.
int run_program(int argc, char** argv, const std::vector<Family>& families);

}  // namespace memstrata
