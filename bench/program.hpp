#pragma once

#include <string>
#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

// The whole program, over the given families. Returns its exit code.
int run_program(const std::vector<std::string>& command_line, const std::vector<Family>& families);

}  // namespace memstrata
