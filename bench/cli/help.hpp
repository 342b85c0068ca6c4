#pragma once

#include <string>
#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

std::string program_help(const std::string& program, const std::vector<Family>& families);
std::string family_help(const Family& family);

}  // namespace memstrata
