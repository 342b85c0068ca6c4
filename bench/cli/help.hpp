#pragma once

#include <string>
#include <vector>

#include "bench/plan/case.hpp"

namespace memstrata {

std::string program_help(const std::vector<Family>& families);
std::string family_help(const Family& family);
std::string case_list(const std::vector<Case>& cases, bool names_only);

}  // namespace memstrata
